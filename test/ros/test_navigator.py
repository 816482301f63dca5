"""`bt_exec navigator` as a node: its lifecycle, bond, parameters, feedback and topics."""

import importlib
import signal
import subprocess

import pytest
from geometry_msgs.msg import PoseStamped
from harness import Script, binary, document, nav2, wait_for
from harness.navigator import pose
from lifecycle_msgs.msg import Transition, TransitionEvent
from lifecycle_msgs.srv import ChangeState, GetAvailableStates, GetAvailableTransitions
from rcl_interfaces.srv import GetParameters
from std_msgs.msg import String

PLAN = '<ComputePathToPose goal="{goal}" path="{path}" error_code_id="{compute_path_error_code}"/>'
FOLLOW = '<FollowPath path="{path}" error_code_id="{follow_path_error_code}"/>'
# It would plan again only after the test has ended.
TREE = f"""<PipelineSequence>
  <RateController hz="0.001">{PLAN}</RateController>{FOLLOW}
</PipelineSequence>"""
BOTH = {"navigators": ["navigate_to_pose", "navigate_through_poses"]}


def test_it_goes_through_the_lifecycle_and_takes_goals_only_while_active(navigator, graph, world):
    events = graph.record(TransitionEvent, "bt_navigator/transition_event")
    node = navigator(TREE, active=False)
    assert node.state == "unconfigured" and not node.change("activate")
    for _ in range(2):
        assert node.change("configure") and node.state == "inactive"
        assert node.send(1).wait() == "rejected"
        assert node.change("activate") and node.state == "active"
        navigation = node.send(1)
        world.controller.finish(world.driving_to(1))
        assert navigation.wait() == "succeeded"
        assert node.change("deactivate") and node.send(1).wait() == "rejected"
        assert node.change("cleanup") and node.state == "unconfigured"
        wait_for(lambda: not node.clients["navigate_to_pose"].server_is_ready())
    by_label = ChangeState.Request(transition=Transition(label="shutdown"))
    assert graph.call(ChangeState, "bt_navigator/change_state", by_label).success
    wait_for(lambda: events and events[-1].goal_state.label == "finalized")
    assert [event.transition.id for event in events[-6:]] == [4, 40, 2, 20, 5, 50]


def test_it_describes_its_state_machine(navigator, graph):
    navigator(TREE)
    now = graph.call(GetAvailableTransitions, "bt_navigator/get_available_transitions")
    assert [one.transition.label for one in now.available_transitions] == ["deactivate", "shutdown"]
    whole = graph.call(GetAvailableTransitions, "bt_navigator/get_transition_graph")
    states = graph.call(GetAvailableStates, "bt_navigator/get_available_states").available_states
    assert {one.goal_state.id for one in whole.available_transitions} == {s.id for s in states}


def test_the_bond_is_new_for_each_activation_and_broken_after_it(navigator, graph):
    beats = graph.record(importlib.import_module("bond.msg").Status, "bond")
    node = navigator(TREE)
    first = wait_for(lambda: beats)[0]
    assert (first.id, first.active, first.heartbeat_timeout) == ("bt_navigator", True, 4)
    assert node.change("deactivate")
    wait_for(lambda: not beats[-1].active)
    assert node.change("activate")
    wait_for(lambda: beats[-1].active)
    assert beats[-1].instance_id != first.instance_id


def test_a_default_tree_that_does_not_load_fails_the_activation(navigator):
    node = navigator("<MyPlugin/>", active=False)
    assert node.change("configure") and not node.change("activate")
    assert node.state == "inactive"
    node.wait_log("MyPlugin")


def test_a_navigator_plugin_of_ones_own_fails_the_configuration(navigator):
    node = navigator(TREE, {"navigators": ["navigate_coverage"]}, active=False)
    assert not node.change("configure") and node.state == "unconfigured"
    node.wait_log("`navigate_coverage` needs a C++ plugin")


def test_it_can_activate_itself_and_keeps_the_types_of_nav2s_parameters(navigator, graph):
    node = navigator(TREE, {"autostart_node": True, "bt_loop_duration": 20}, active=False)
    wait_for(lambda: node.state == "active")
    request = GetParameters.Request(names=["bt_loop_duration", "global_frame"])
    loop, frame = graph.call(GetParameters, "bt_navigator/get_parameters", request).values
    assert (loop.integer_value, frame.string_value) == (20, "map")


def test_nav2s_short_timeouts_are_lower_bounds(navigator, world):
    world.controller.script = Script(accept_after=0.3, duration=0)
    assert navigator(TREE, {"default_server_timeout": 20}).send(1).wait() == "succeeded"


def test_a_longer_timeout_of_nav2s_is_kept(navigator, world):
    world.controller.script = Script(accept_after=1.5, duration=0)
    node = navigator(TREE, {"default_server_timeout": 15_000, "server_timeout": 0.1})
    assert node.send(1).wait() == "succeeded"


def test_feedback_measures_the_rest_of_the_path(navigator, world):
    navigation = navigator(TREE).send(5)
    world.driving_to(5)
    world.x, world.speed = 2.1, 0.5

    def is_current():
        latest = navigation.feedback[-1:]
        return latest and latest[0].estimated_time_remaining.sec == 6 and latest[0]

    feedback = wait_for(is_current)
    assert feedback.distance_remaining == 3 and feedback.number_of_recoveries == 0
    assert feedback.current_pose.header.frame_id == "map"
    assert feedback.current_pose.pose.position.x == pytest.approx(2.1)
    assert (feedback.navigation_time.sec, feedback.navigation_time.nanosec) > (0, 0)


def test_a_goal_is_transformed_into_the_global_frame(navigator, world):
    navigator(TREE).send(pose(1, "odom"))
    world.driving_to(11)
    assert world.planner.goals[0].request.goal.header.frame_id == "map"


def test_goal_pose_starts_a_navigation(navigator, graph, world):
    node = navigator(TREE)
    publisher = graph.node.create_publisher(PoseStamped, "goal_pose", 1)
    wait_for(lambda: "has a goal" in node.log or publisher.publish(pose(3)))
    world.driving_to(3)


@nav2.needs_jazzy
def test_the_log_has_each_change_of_status(navigator, graph, world):
    kind = importlib.import_module("nav2_msgs.msg").BehaviorTreeLog
    logs, node = graph.record(kind, "behavior_tree_log"), navigator(TREE)
    navigation = node.send(1)

    def changes():
        events = [event for log in logs for event in log.event_log]
        return [
            (e.previous_status, e.current_status) for e in events if e.node_name == "FollowPath"
        ]

    wait_for(changes)
    world.controller.finish(world.driving_to(1))
    assert navigation.wait() == "succeeded"
    wait_for(lambda: len(changes()) == 3)
    assert changes() == [("IDLE", "RUNNING"), ("RUNNING", "SUCCESS"), ("SUCCESS", "IDLE")]
    nodes = sorted({(event.uid, event.node_name) for log in logs for event in log.event_log})
    names = ["PipelineSequence", "RateController", "ComputePathToPose", "FollowPath"]
    assert nodes == list(enumerate(names, 1))


def test_entries_and_nodes_remember_earlier_goals(navigator):
    tree = """<Sequence>
      <RunOnce><Script code="count := 0"/></RunOnce><Script code="count += 1"/>
      <ScriptCondition code="count == goal.pose.position.x"/>
    </Sequence>"""
    node = navigator(tree)
    assert [node.send(x).wait() for x in (1, 2, 2, 4)] == [
        "succeeded",
        "succeeded",
        "aborted",
        "succeeded",
    ]


@pytest.mark.parametrize(("reload", "outcome"), [(False, "succeeded"), (True, "aborted")])
def test_a_goals_own_tree_is_read_again_only_on_request(navigator, tmp_path, reload, outcome):
    node, file = navigator(TREE, {"always_reload_bt_xml": reload}), tmp_path / "own.xml"
    file.write_text(document("<AlwaysSuccess/>"))
    assert node.send(1, file).wait() == "succeeded"
    file.write_text(document("<AlwaysFailure/>"))
    assert node.send(1, file).wait() == outcome


def test_an_event_from_before_the_navigation_does_not_count(navigator, graph):
    wait = '<RosSubscribe topic="go" type="geometry_msgs/PoseStamped" consume="true" wait="0.3"/>'
    node, publisher = navigator(wait), graph.node.create_publisher(PoseStamped, "go", 10)
    wait_for(publisher.get_subscription_count)
    assert node.send(1).wait() == "aborted"
    publisher.publish(pose(0))
    assert node.send(pose(1, "nowhere")).wait() == "aborted"
    assert node.send(1).wait() == "aborted"
    navigation = node.send(1)
    wait_for(lambda: publisher.publish(pose(0)) or navigation.outcome)
    assert navigation.outcome == "succeeded"


@nav2.needs_jazzy
def test_every_abort_says_why(navigator, world, tmp_path):
    node = navigator(TREE, BOTH)

    def reason(*goal):
        navigation = node.send(*goal)
        assert navigation.wait() == "aborted"
        return navigation.result.error_msg

    assert "`moon` into `map`" in reason(pose(1, "moon"))
    assert "no frame_id" in reason(pose(1, ""))
    assert "not finite" in reason(pose(float("nan")))
    assert "no poses" in reason([])
    assert "missing.xml" in reason(1, tmp_path / "missing.xml")
    assert "path of its file" in reason(1, document("<AlwaysSuccess/>"))
    world.controller.script = Script(reject=True)
    assert "rejected" in reason(1)


def test_a_malformed_goal_does_not_wait_for_a_transform(navigator):
    node = navigator(TREE, {"transform_tolerance": 1000.0})
    assert node.send(pose(1, "")).wait() == "aborted"
    assert node.send(pose(float("inf"))).wait() == "aborted"


@nav2.needs_jazzy
def test_the_result_has_the_error_code_of_its_own_goal(navigator, world):
    tree = f'<Fallback>{TREE}<ScriptCondition name="worth a try" code="false"/></Fallback>'
    node, result = navigator(tree), {"error_code": 105, "error_msg": "no progress"}
    world.controller.script = Script(duration=0, outcome="aborted", result=result)
    failed = node.send(1)
    assert failed.wait() == "aborted" and failed.result.error_code == 105
    assert failed.result.error_msg.startswith("follow_path: ")
    assert "105 (FAILED_TO_MAKE_PROGRESS); error_msg: no progress" in failed.result.error_msg
    world.planner.script = Script(reject=True)
    later = node.send(1)
    assert later.wait() == "aborted" and later.result.error_code == 0
    assert "follow_path" not in later.result.error_msg


@nav2.needs_jazzy
def test_the_reason_comes_before_the_place_in_the_tree(navigator, world):
    world.controller.script = Script(duration=0, outcome="aborted", result={"error_code": 105})
    failed = navigator(TREE).send(1)
    assert failed.wait() == "aborted"
    reason, place = failed.result.error_msg.split("; the tree gave up at ")
    assert reason.startswith("follow_path: ") and "105 (FAILED_TO_MAKE_PROGRESS)" in reason
    assert "/follow_path (" in place and "tree.xml:" in place and "PROGRESS" not in place


def test_the_log_says_where_each_goal_is(navigator, world):
    node = navigator("<AlwaysSuccess/>", BOTH)
    assert node.send(1.5).wait() == node.send([2, 3]).wait() == "succeeded"
    node.wait_log("navigate_to_pose has a goal at (1.50, 0.00)")
    node.wait_log("navigate_through_poses has a goal of 2 poses, the last at (3.00, 0.00)")


def test_an_optional_topic_is_logged_only_if_its_publisher_cannot_be_heard(navigator, graph):
    node = navigator("""<GoalUpdater input_goal="{goal}" output_goal="{updated}">
      <PlannerSelector default_planner="A" selected_planner="{planner}"/>
    </GoalUpdater>""")
    assert node.send(1).wait() == "succeeded"
    node.wait_log("navigate_to_pose succeeded")
    assert "no message" not in node.log
    graph.node.create_publisher(String, "planner_selector", 1)  # It is not latched.
    node.wait_log("planner_selector, whose publisher does not offer the QoS")


@nav2.needs_jazzy
def test_a_recording_says_why_a_navigation_failed(navigator, world, tmp_path):
    node = navigator(TREE, {"record": str(tmp_path / "runs")})
    world.controller.script = Script(duration=0)
    assert node.send(1).wait() == "succeeded"
    world.controller.script = Script(duration=0, outcome="aborted", result={"error_code": 105})
    assert node.send(2).wait() == "aborted"
    node.signal(signal.SIGINT)
    assert node.wait_exit() == 0
    files = sorted((tmp_path / "runs").glob("*.jsonl"), key=lambda file: file.stat().st_mtime_ns)
    first, second = (
        subprocess.check_output([binary(), "report", file], text=True) for file in files
    )
    assert "SUCCESS" in first
    assert "FAILURE" in second and "aborted" in second
