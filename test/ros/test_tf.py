"""LookupTransform and TransformPose, against publishers of /tf and /tf_static."""

import math
import os
import time

import pytest
from harness import wait_for, work
from harness.tf import link, stamp, tf_message
from rosgraph_msgs.msg import Clock


@pytest.fixture(scope="module", autouse=True)
def message():
    return tf_message()


@pytest.fixture
def broadcast(graph, message):
    """broadcast(links, topic) publishes what `links()` returns, 50 times a second."""

    def start(links, topic="/tf"):
        publisher = graph.node.create_publisher(message, topic, 100)
        graph.node.create_timer(0.02, lambda: publisher.publish(message(transforms=links())))
        return publisher

    return start


@pytest.fixture
def fix(graph, message):
    """fix(link, topic) latches a static transform, from a publisher of its own."""
    return lambda one, topic="/tf_static": graph.latch(topic, message(transforms=[one]))


def lookup(source="base", **attributes):
    written = "".join(f' {key}="{value}"' for key, value in attributes.items())
    return f'<LookupTransform name="find" target_frame="map" source_frame="{source}"{written}/>'


def holds(leaf, *tests):
    conditions = "".join(f'<ScriptCondition code="{test}"/>' for test in tests)
    return f"<Sequence>{leaf}{conditions}</Sequence>"


def near(key, value):
    return f"1e-6 > abs({key} - ({value}))"


def succeeds(status):
    assert status.run.state == "SUCCESS", status


def test_a_new_node_finds_a_frame_through_many_static_publishers(executor, broadcast, fix):
    broadcast(lambda: [link("/map", "/f0", time.time(), x=1, yaw=math.pi / 2)])
    for index in range(20):
        fix(link(f"f{index}", f"f{index + 1}", x=0.5))
    tree = holds(
        lookup("/f20", pose="{p}", transform="{t}"),
        near("p.pose.position.x", 1),
        near("t.transform.translation.y", 10),
        near("yaw(p)", math.pi / 2),
        "p.header.frame_id + t.child_frame_id == 'mapf20'",
    )
    succeeds(executor(tree, {"autostart": True}, defaults=True).wait_end())


def test_the_end_of_a_burst_is_heard_and_so_is_a_lone_message_after_it(executor, graph, message):
    publisher = graph.node.create_publisher(message, "/tf", 100)
    steps = [f'{lookup(time=at, wait=20)}<Log message="reached {at}"/>' for at in (1, 50, 51)]
    node = executor(f"<Sequence>{''.join(steps)}</Sequence>")
    node.start()

    def send(*times):
        for at in times:
            publisher.publish(message(transforms=[link("map", "base", at)]))

    wait_for(lambda: send(1) or "reached 1" in node.log, "the connection")
    send(*range(2, 51))
    node.wait_log("reached 50")
    node.wait_ticks(5)
    send(51)
    succeeds(node.wait_end())


def test_a_pose_is_transformed_at_its_own_stamp(executor, broadcast):
    links = [link("map", "camera", 100, x=0), link("map", "camera", 104, x=4, yaw=2)]
    broadcast(lambda: links)
    seen = "{header: {frame_id: camera, stamp: {sec: 101}}, pose: {position: {x: 2}}}"
    tree = holds(
        f'<TransformPose pose="{seen}" target_frame="map" result="{{p}}"/>'
        f'<TransformPose pose="{seen}" target_frame="map" result="{{q}}" time="0" max_age="inf"/>',
        near("p.pose.position.x", 1 + 2 * math.cos(0.5)),
        near("yaw(p)", 0.5),
        "p.header.stamp.sec == 101",
        near("q.pose.position.y", 2 * math.sin(2)),
    )
    succeeds(executor(tree).run())


@pytest.mark.parametrize(
    ("leaf", "cause"),
    [
        (lookup("bsae"), "from `bsae` to `map`: the frame `bsae` has not been published"),
        (lookup(), "from `base` to `map`: it is stale"),
        (lookup(time=105), "later than the newest transform of `base`"),
        (lookup(time=99), "earlier than the oldest transform of `base`"),
        (lookup("island"), "nothing gives `sea` or `map` a parent"),
    ],
)
def test_a_failure_names_the_frames(executor, broadcast, leaf, cause):
    broadcast(lambda: [link("map", "base", 100), link("sea", "island", 100)])
    node = executor(
        f"<Sequence>{lookup(time=100, wait=20).replace('find', 'first')}{leaf}</Sequence>"
    )
    found = node.run()["find"]
    assert found.state == "FAILURE"
    assert cause in found.message


def test_a_wait_ends_when_tf_catches_up(executor, broadcast):
    links = [link("map", "base", 100)]
    broadcast(lambda: links)
    node = executor(holds(lookup(time=101, wait=60, pose="{p}"), near("p.pose.position.x", 1)))
    node.start()
    node.wait_status(lambda s: s.get("find") and "later than" in s["find"].message)
    links.append(link("map", "base", 102, x=2))
    succeeds(node.wait_end())


def test_a_guard_halts_its_goal_when_tf_stops(executor, broadcast, action_server):
    parents, server = ["map"], action_server("move")
    broadcast(lambda: [link(parent, "base", time.time()) for parent in parents])
    node = executor(f"<ReactiveSequence>{lookup()}{work('move')}</ReactiveSequence>")
    node.start()
    goal = server.wait_goal(0, "executing")
    node.wait_ticks(50)
    assert not goal.cancels
    parents.clear()
    assert "stale" in node.wait_end()["find"].message
    assert server.goals == [server.wait_goal(0, "canceled")]


def test_simulated_time_and_its_jump_back(executor, graph, broadcast, fix):
    now = [500]
    clock = graph.node.create_publisher(Clock, "/clock", 1)
    graph.node.create_timer(0.02, lambda: clock.publish(Clock(clock=stamp(now[0]))))
    broadcast(lambda: [link("map", "base", now[0], x=now[0])])
    fix(link("base", "laser", x=0.5))
    log = '<Log message="at {p.pose.position.x}."/>'
    node = executor(
        f"""<KeepRunningUntilFailure><ForceSuccess><Sequence>
          {lookup("laser", pose="{p}")}{log}<Sleep msec="0"/>
        </Sequence></ForceSuccess></KeepRunningUntilFailure>""",
        {"use_sim_time": True, "tick_rate": 10},
    )
    node.start()
    node.wait_log("at 500.5.")
    now[0] = 3
    node.wait_log("at 3.5.")


def test_tf_can_be_remapped_into_a_namespace(executor, broadcast, fix):
    for prefix, x in (("", 100), ("/robot", 1)):
        broadcast(lambda x=x: [link("map", "base", time.time(), x=x)], f"{prefix}/tf")
        fix(link("base", "laser", x=x), f"{prefix}/tf_static")
    tree = holds(lookup("laser", pose="{p}", wait=20), near("p.pose.position.x", 2))
    remaps = ["-r", "/tf:=tf", "-r", "/tf_static:=tf_static"]
    succeeds(executor(tree, namespace="/robot", ros_args=remaps).run())


def test_only_a_tree_that_uses_tf_subscribes(executor, broadcast):
    publisher = broadcast(lambda: [link("map", "base", time.time())])
    node = executor("<AlwaysSuccess/>")
    node.run()
    assert publisher.get_subscription_count() == 0
    node.write_tree(lookup())
    succeeds(node.run())
    assert publisher.get_subscription_count() == 1
    node.write_tree("<AlwaysSuccess/>")
    node.run()
    wait_for(lambda: publisher.get_subscription_count() == 0, "the subscription to go")


def test_a_robot_without_tf2_msgs_is_told_so(executor):
    prefixes = os.environ["AMENT_PREFIX_PATH"].split(os.pathsep)
    others = [prefix for prefix in prefixes if not os.path.isdir(f"{prefix}/share/tf2_msgs")]
    if not any(os.path.isdir(f"{prefix}/share/rcl") for prefix in others):
        pytest.skip("tf2_msgs is installed with the rest of ROS, so it cannot be hidden")
    node = executor("<AlwaysSuccess/>", env={"AMENT_PREFIX_PATH": os.pathsep.join(others)})
    node.write_tree(lookup())
    reply = node.try_start()
    assert not reply.success
    assert "tree.xml:1:" in reply.message
    assert "TF needs the package tf2_msgs" in reply.message
