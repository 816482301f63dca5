"""Values on their way between leaves, through the blackboard."""

import math
import time

from geometry_msgs.msg import PoseStamped
from harness import WORK, Script, wait_for, work
from nav_msgs.msg import Path
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import BatteryState
from std_msgs.msg import Header

POSE = 'RosPublish topic="pose" type="geometry_msgs/msg/PoseStamped"'


def move(attributes):
    return f'<RosAction name="move" action="move" type="{WORK}" {attributes}/>'


def test_feedback_reaches_the_blackboard_while_the_goal_runs(executor, action_server):
    server = action_server("move")
    leaf = move('feedback.count="{count}" feedback="{all}"')
    guard = '<ScriptCondition code="count == 3 ? all.progress != 0.5 : true"/>'
    node = executor(
        f"<ReactiveSequence>{guard}{leaf}</ReactiveSequence>", {"blackboard": {"count": 0}}
    )
    node.start()
    goal = server.wait_goal(0, "executing")
    server.send_feedback(goal, count=1)
    node.wait_status(lambda status: "count: 1" in status["move"].message, "the feedback")
    server.send_feedback(goal, count=3, progress=0.5)
    assert node.wait_end().run.state == "FAILURE"
    assert goal.state == "canceled"


def test_each_goal_gets_its_own_feedback_up_to_the_last(executor, action_server):
    server = action_server("move")
    leaves = "".join(
        work("move", name=name, **{"feedback.count": f"{{{name}}}"}) for name in ("a", "b")
    )
    check = '<ScriptCondition code="a == 1 && b == 2"/>'
    node = executor(f"<Sequence><Parallel>{leaves}</Parallel>{check}</Sequence>")
    node.start()
    for goal in (server.wait_goal(0, "executing"), server.wait_goal(1, "executing")):
        server.send_feedback(goal, count=99)
        server.send_feedback(goal, count={"a": 1, "b": 2}[goal.request.label])
        server.finish(goal)
    assert node.wait_end().run.state == "SUCCESS"


def test_a_tree_can_branch_on_the_result_of_an_aborted_goal(executor, action_server):
    result = {"error_code": 104, "message": "blocked"}
    action_server("move", duration=0, outcome="aborted", result=result)
    leaf = move('result.error_code="{code}"')
    status = executor(f'<Fallback>{leaf}<ScriptCondition code="code == 104"/></Fallback>').run()
    assert status.run.state == "SUCCESS"
    assert "aborted" in status["move"].message and "blocked" in status["move"].message


def test_a_succeeded_goal_fails_on_a_false_success_or_condition(executor, action_server):
    server = action_server("move", duration=0, result={"error_code": 2})
    node = executor(move('condition="result.error_code < limit"'), {"blackboard": {"limit": 2}})
    assert "result.error_code < limit" in node.run()["move"].message
    server.script = Script(duration=0, result={"error_code": 1})
    assert node.run().run.state == "SUCCESS"
    server.script = Script(duration=0, result={"success": False, "message": "slipped"})
    entry = node.run()["move"]
    assert entry.state == "FAILURE" and "slipped" in entry.message


def test_text_from_the_blackboard_is_read_by_the_fields_type(executor, action_server):
    server = action_server("move", duration=0)
    tree = f"""<Sequence>
      <SetBlackboard output_key="text" value="2.25"/>
      {move('goal.label="{text}" goal.amount="{text}" goal.allowance="{text}"')}
    </Sequence>"""
    assert executor(tree).run().run.state == "SUCCESS"
    goal = server.goals[0].request
    assert (goal.label, goal.amount) == ("2.25", 2.25)
    assert (goal.allowance.sec, goal.allowance.nanosec) == (2, 250_000_000)


def test_a_value_that_is_missing_or_does_not_fit_fails_the_leaf_and_sends_nothing(
    executor, graph, action_server
):
    server, heard = action_server("move", duration=0), graph.record(PoseStamped, "pose")
    tree = f"""<Fallback>
      {work("move", name="unset", **{"goal.amount": "{nothing}"})}
      {work("move", name="unfit", **{"goal.amount": "{word}"})}
      <{POSE} name="publish" msg.pose.position.x="{{word}}"/>
      <{POSE} name="marker" msg.header.frame_id="marker"/>
    </Fallback>"""
    status = executor(tree, {"blackboard": {"word": "far"}}).run()
    assert "`nothing` has no value" in status["unset"].message
    assert "goal.amount" in status["unfit"].message
    assert all("`far` does not fit float64" in status[n].message for n in ("unfit", "publish"))
    assert wait_for(lambda: heard)[0].header.frame_id == "marker"
    assert not server.goals


def test_a_field_overrides_the_whole_message_whatever_their_order(executor, graph):
    heard = graph.record(PoseStamped, "pose")
    whole = "{header: {frame_id: map}, pose: {position: {x: 1, y: 2}}}"
    fields = 'msg.pose.position.y="5" msg.pose.orientation.yaw="1" msg.header.stamp="now"'
    node = executor(f'<{POSE} {fields} msg="{whole}"/>')
    before = time.time()
    node.run()
    (pose,) = wait_for(lambda: heard)
    assert (pose.header.frame_id, pose.pose.position.x, pose.pose.position.y) == ("map", 1, 5)
    assert math.isclose(pose.pose.orientation.z, math.sin(0.5))
    assert before <= pose.header.stamp.sec + pose.header.stamp.nanosec / 1e9 <= time.time()


def test_now_follows_simulated_time(executor, graph):
    heard, clock = graph.record(Header, "header"), Clock()
    clock.clock.sec = 1234
    publisher = graph.node.create_publisher(Clock, "/clock", 10)
    graph.node.create_timer(0.01, lambda: publisher.publish(clock))
    leaf = '<RosPublish topic="header" type="std_msgs/msg/Header" msg.stamp="now"/>'
    tree = f"<KeepRunningUntilFailure>{leaf}</KeepRunningUntilFailure>"
    executor(tree, {"use_sim_time": True}).start()
    wait_for(lambda: heard and heard[-1].stamp == clock.clock, "a simulated stamp")


def test_constants_can_be_named_in_fields_and_conditions(executor, graph):
    heard = graph.record(BatteryState, "battery")
    typed = 'topic="battery" type="sensor_msgs/msg/BatteryState"'
    tree = f"""<Sequence>
      <RosPublish {typed} msg.power_supply_status="POWER_SUPPLY_STATUS_FULL"/>
      <RosSubscribe {typed} wait="20"
                    condition="msg.power_supply_status == POWER_SUPPLY_STATUS_FULL"/>
    </Sequence>"""
    assert executor(tree).run().run.state == "SUCCESS"
    assert wait_for(lambda: heard)[0].power_supply_status == BatteryState.POWER_SUPPLY_STATUS_FULL


def route(length):
    path = Path(poses=[PoseStamped() for _ in range(length)])
    for index, pose in enumerate(path.poses):
        pose.pose.position.x = float(index)
    return path


def test_a_loop_walks_a_list_of_messages(executor, graph):
    graph.latch("route", route(3))
    heard = graph.record(PoseStamped, "pose")
    tree = f"""<Sequence>
      <RosSubscribe topic="route" type="nav_msgs/msg/Path" msg.poses="{{poses}}"/>
      <Loop queue="{{poses}}" value="{{pose}}"><{POSE} msg="{{pose}}"/></Loop>
    </Sequence>"""
    assert executor(tree).run().run.state == "SUCCESS"
    wait_for(lambda: len(heard) == 3, "every pose")
    assert heard == route(3).poses


def test_a_long_path_passes_from_one_leaf_to_the_next(executor, graph):
    path = route(10_000)
    graph.latch("route", path)
    heard = graph.record(Path, "copy")
    typed = 'type="nav_msgs/msg/Path" msg="{path}"'
    tree = f'<RosSubscribe topic="route" {typed} wait="20"/><RosPublish topic="copy" {typed}/>'
    assert executor(f"<Sequence>{tree}</Sequence>").run().run.state == "SUCCESS"
    assert wait_for(lambda: heard) == [path]


def test_an_item_that_is_not_there_fails_the_leaf(executor, graph):
    graph.latch("route", route(1))
    leaf = '<RosSubscribe topic="route" type="nav_msgs/msg/Path" msg.poses[1]="{pose}"/>'
    entry = executor(leaf).run()["RosSubscribe"]
    assert entry.state == "FAILURE" and "no item [1] in a list of 1" in entry.message


def test_names_can_come_from_the_blackboard(executor, graph, action_server):
    left, right = (action_server(name, duration=0) for name in ("left", "right"))
    leaf = f'<RosAction name="move" action="{{arm}}" type="{WORK}"/>'
    names = ["left", "right", "left", "no such name"]
    turns = "".join(
        f'<Script code="arm := \'{name}\'"/><SubTree ID="Go" arm="{{arm}}"/>' for name in names
    )
    node = executor(
        f"""<root BTCPP_format="4" main_tree_to_execute="Main">
          <BehaviorTree ID="Main"><Sequence>{turns}</Sequence></BehaviorTree>
          <BehaviorTree ID="Go">{leaf}</BehaviorTree>
        </root>"""
    )
    assert "not a valid ROS name" in node.run().nodes[-1].message
    assert (len(left.goals), len(right.goals)) == (2, 1)


def test_a_subtree_can_be_given_its_topic(executor, graph):
    heard = graph.record(Header, "left")
    tree = """<root BTCPP_format="4" main_tree_to_execute="Main">
      <BehaviorTree ID="Main"><SubTree ID="Say" side="left"/></BehaviorTree>
      <BehaviorTree ID="Say"><RosPublish topic="{side}" type="std_msgs/msg/Header"/></BehaviorTree>
    </root>"""
    assert executor(tree).run().run.state == "SUCCESS"
    assert wait_for(lambda: heard) == [Header()]
