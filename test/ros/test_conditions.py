"""Scripts as the conditions of ROS leaves, which convert only the fields that a script reads."""

import pytest
from geometry_msgs.msg import PoseStamped
from harness import wait_for
from nav_msgs.msg import Path
from sensor_msgs.msg import LaserScan


def test_and_protects_an_index_into_an_empty_scan(executor, graph):
    graph.latch("scan", LaserScan())
    node = executor("""<Fallback>
        <RosSubscribe name="clear" topic="scan" type="sensor_msgs/msg/LaserScan"
                      condition="msg.ranges.length > 0 &amp;&amp; msg.ranges[0] > 0.3"/>
        <AlwaysSuccess/></Fallback>""")
    status = node.run()
    assert status.run.state == "SUCCESS"
    assert "is false" in status["clear"].message


@pytest.mark.parametrize(
    "condition",
    [
        "path_length(msg) == 5",
        "msg.header.stamp.sec == 0 && distance(msg.poses[0], msg.poses[len(msg.poses) - 1]) == 5",
        "any(msg.poses, msg -> msg.pose.position.y == 4 && msg.pose.orientation.yaw == 0)",
        "all(['frame_id'], name -> msg.header[name] == 'map') && len(msg['poses']) == 2",
    ],
)
def test_a_part_of_a_message_reaches_functions_lambdas_and_indices(executor, graph, condition):
    path = Path(poses=[PoseStamped(), PoseStamped()])
    path.header.frame_id = "map"
    path.poses[1].pose.position.x, path.poses[1].pose.position.y = 3.0, 4.0
    graph.latch("plan", path)
    node = executor(
        f'<RosSubscribe topic="plan" type="nav_msgs/msg/Path" condition="{condition}"/>'
    )
    assert node.run().run.state == "SUCCESS"


def test_a_pose_that_a_script_and_a_port_have_changed_is_published(executor, graph):
    graph.latch("scan", LaserScan(range_max=8.0))
    heard = graph.record(PoseStamped, "goal")
    executor("""<Sequence>
        <Script code="goal := stamped(pose(1, 2, 0), 'map'); goal.pose.position.y += 1"/>
        <RosSubscribe topic="scan" type="sensor_msgs/msg/LaserScan"
                      msg.range_max="{goal.pose.position.x}"/>
        <RosPublish topic="goal" type="geometry_msgs/msg/PoseStamped" msg="{goal}"/>
        </Sequence>""").run()
    wait_for(lambda: heard, "the pose")
    position = heard[0].pose.position
    assert (heard[0].header.frame_id, position.x, position.y) == ("map", 8.0, 3.0)
