"""Cancels, preemptions, deactivations and signals, at the navigator's worst moments."""

import random
import signal
import time
from functools import partial

import pytest
from harness import IS_HUMBLE, Script, document, wait_for
from harness.navigator import action, end_of, plan, pose
from test_navigator import BOTH, FOLLOW, PLAN, TREE

PREEMPTED = "preempted by a newer goal"
RATE = '<RateController hz="0.001">{}</RateController>'
FOLLOW_ONCE = (
    '<RosAction action="follow_path" type="nav2_msgs/FollowPath" goal.path="{path}"'
    ' update="false"/>'
)
COPY = '<Script code="copy := path"/>' + FOLLOW.replace("{path}", "{copy}")
# In none of these does a new goal reach the controller by itself.
DEAF_TREES = {
    "one plan": f"<Sequence>{PLAN}{FOLLOW}</Sequence>",
    "no update": f"<PipelineSequence>{RATE.format(PLAN)}{FOLLOW_ONCE}</PipelineSequence>",
    "a copy of the path": f"""<PipelineSequence>
        {RATE.format(PLAN)}<Sequence>{COPY}</Sequence></PipelineSequence>""",
    "a copy of the goal": f"""<Sequence><Script code="copy := goal"/>
        {TREE.replace("{goal}", "{copy}")}</Sequence>""",
    "a plan only without a path": f"""<PipelineSequence>
        <Fallback><ScriptCondition code="exists(path)"/>{PLAN}</Fallback>{FOLLOW}
        </PipelineSequence>""",
}


def assert_reason(node, navigation, reason, is_whole=True):
    """Humble's result has no field for the reason, so there only the log has it."""
    if IS_HUMBLE:
        node.wait_log(reason)
    elif is_whole:
        assert navigation.result.error_msg == reason
    else:
        assert reason in navigation.result.error_msg


def end(node, navigation, how):
    if how == "cancel":
        navigation.cancel()
    elif how == "deactivate":
        assert node.change("deactivate")
    else:
        node.signal(signal.SIGINT)


@pytest.mark.parametrize("accept_after", [0, 0.5])
@pytest.mark.parametrize(
    ("how", "outcome", "reason"),
    [
        ("cancel", "canceled", ""),
        ("deactivate", "aborted", "the navigator was deactivated"),
        ("signal", "aborted", "the navigator is shutting down"),
    ],
)
def test_a_navigation_ends_only_once_follow_path_has(
    navigator, world, how, outcome, reason, accept_after
):
    world.controller.script = Script(accept_after=accept_after, cancel_time=0.3)
    node = navigator(TREE)
    navigation = node.send(1)
    follow = world.controller.wait_goal()
    end(node, navigation, how)
    assert navigation.wait() == outcome
    assert_reason(node, navigation, reason)
    assert follow.state == "canceled" and not navigation.live


def test_a_stuck_follow_path_keeps_the_goal_open_but_not_the_node_active(navigator, world):
    world.controller.script = Script(on_cancel="refuse")
    node = navigator(TREE, {"halt_timeout": 0.2})
    navigation, follow = node.send(1), world.driving_to(1)
    assert node.change("deactivate") and navigation.outcome is None
    world.controller.finish(follow, "aborted")
    assert navigation.wait() == "aborted"


def test_a_crash_cancels_follow_path(navigator, world):
    node = navigator(TREE)
    node.send(1)
    world.driving_to(1)
    node.crash()
    world.controller.wait_goal(0, "canceled")


def test_a_follow_path_that_someone_else_cancels_is_no_success(navigator, world):
    node = navigator(TREE)
    navigation = node.send(1)
    world.controller.finish(world.driving_to(1), "canceled")
    assert navigation.wait() == "aborted"
    assert_reason(node, navigation, "cancel", is_whole=False)


def test_a_new_goal_is_planned_at_once_and_the_robot_does_not_stop(navigator, world):
    node = navigator(TREE)
    first, old = node.send(1), world.driving_to(1)
    second, new = node.send(2), world.driving_to(2)
    assert first.wait() == "aborted"
    assert_reason(node, first, PREEMPTED)
    assert not old.cancels
    world.controller.finish(new)
    assert second.wait() == "succeeded" and len(world.planner.goals) == 2


@pytest.mark.parametrize("outcome", ["succeeded", "aborted"])
def test_the_old_paths_end_is_not_the_new_goals(navigator, world, outcome):
    node = navigator(TREE)
    first, old = node.send(1), world.driving_to(1)
    world.planner.script = partial(plan, duration=None)
    second = node.send(4)
    world.planner.wait_goal(1, "executing")
    world.planner.script = plan
    world.controller.finish(old, outcome)
    new = world.driving_to(4)
    assert first.wait() == "aborted" and second.outcome is None
    world.controller.finish(new)
    assert second.wait() == "succeeded"


@pytest.mark.parametrize("tree", DEAF_TREES.values(), ids=DEAF_TREES)
def test_a_tree_that_cannot_take_up_a_new_goal_starts_again(navigator, world, tree):
    world.controller.script = Script(cancel_time=0.2)
    node = navigator(tree)
    first, old = node.send(1), world.driving_to(1)
    second, new = node.send(2), world.driving_to(2)
    assert first.wait() == "aborted"
    assert_reason(node, first, PREEMPTED)
    assert old.state == "canceled" and old not in first.live
    world.controller.finish(new)
    assert second.wait() == "succeeded"


def test_a_new_goal_interrupts_a_recovery(navigator, world, action_server):
    spin = action_server("spin", action("Spin"), cancel_time=0.2)
    node = navigator(f"<RecoveryNode>{TREE}<Spin/></RecoveryNode>")
    first = node.send(1)
    world.controller.finish(world.driving_to(1), "aborted")
    spinning = spin.wait_goal(0, "executing")
    wait_for(lambda: first.feedback and first.feedback[-1].number_of_recoveries == 1)
    second, new = node.send(2), world.driving_to(2)
    assert spinning.state == "canceled" and spinning.ended <= new.received
    count = len(second.feedback)
    assert wait_for(lambda: second.feedback[count:])[-1].number_of_recoveries == 0


def test_a_stream_of_goals_lets_each_plan_finish(navigator, world):
    node = navigator(TREE)
    node.send(1)
    world.driving_to(1)
    world.planner.script = partial(plan, duration=None)
    node.send(2)
    planning = world.planner.wait_goal(1, "executing")
    passed_over, _ = node.send(3), node.send(4)
    assert passed_over.wait() == "aborted" and not planning.cancels
    world.planner.script = plan
    world.planner.finish(planning)
    world.driving_to(4)
    assert [goal.request.goal.pose.position.x for goal in world.planner.goals] == [1, 2, 4]


def test_a_stream_of_goals_lets_the_first_plan_finish(navigator, world):
    world.planner.script = partial(plan, duration=None)
    node = navigator(TREE)
    first, planning = node.send(1), world.planner.wait_goal(0, "executing")
    second, passed_over, _ = node.send(2), node.send(3), node.send(4)
    assert passed_over.wait() == "aborted" and not planning.cancels
    world.planner.script = plan
    world.planner.finish(planning)
    world.driving_to(4)
    assert (first.wait(), second.wait()) == ("aborted", "aborted")
    assert [goal.request.goal.pose.position.x for goal in world.planner.goals] == [1, 2, 4]
    assert not any(goal.cancels for goal in world.controller.goals)


@pytest.mark.parametrize("planning_time", [0, None])
def test_a_cancel_right_after_a_preemption_is_the_new_goals(navigator, world, planning_time):
    world.controller.script = Script(cancel_time=0.2)
    node = navigator(TREE)
    first = node.send(1)
    world.driving_to(1)
    world.planner.script = partial(plan, duration=planning_time)
    second = node.send(2)
    second.cancel()
    assert (first.wait(), second.wait()) == ("aborted", "canceled") and not second.live


def test_a_cancelled_goal_that_was_waiting_ends_only_with_the_run(navigator, world):
    world.controller.script = Script(cancel_time=None)
    node = navigator(TREE)
    node.send(1)
    old = world.driving_to(1)
    world.planner.script = partial(plan, duration=None)
    node.send(2)
    world.planner.wait_goal(1, "executing")
    world.planner.script = plan
    cancelled = node.send(3)
    cancelled.cancel()
    world.controller.wait_goal(0, "canceling")
    last = node.send(4)
    wait_for(lambda: len(last.feedback) > 5)
    assert cancelled.outcome is None
    world.controller.finish(old, "canceled")
    assert cancelled.wait() == "canceled" and world.driving_to(4)


def test_a_goal_that_follows_a_cancel_waits_for_its_end(navigator, world):
    world.controller.script = Script(cancel_time=None)
    node = navigator(TREE)
    first, old = node.send(1), world.driving_to(1)
    first.cancel()
    world.controller.wait_goal(0, "canceling")
    second = node.send(2)
    wait_for(lambda: second.feedback)
    assert first.outcome is None and len(world.planner.goals) == 1
    world.controller.finish(old, "canceled")
    world.controller.finish(world.driving_to(2))
    assert (first.wait(), second.wait()) == ("canceled", "succeeded")


def test_a_goal_that_cannot_take_over_leaves_the_running_one_alone(navigator, world, tmp_path):
    (tmp_path / "other.xml").write_text(document("<AlwaysSuccess/>"))
    node = navigator(TREE, BOTH)
    first, follow = node.send(1), world.driving_to(1)
    refused = [node.send([2]), node.send(2, tmp_path / "other.xml"), node.send(pose(2, "moon"))]
    assert [navigation.wait() for navigation in refused] == ["aborted"] * 3
    assert_reason(node, refused[0], "navigate_to_pose is running", is_whole=False)
    assert_reason(node, refused[1], "tree.xml is running", is_whole=False)
    world.controller.finish(follow)
    assert first.wait() == "succeeded" and len(world.controller.goals) == 1


def test_cancels_and_preemptions_at_random_moments(navigator, world, soak, pytestconfig):
    dice = random.Random(pytestconfig.getoption("seed"))
    world.planner.script = lambda goal: plan(goal, dice.uniform(0, 0.02))
    world.controller.script = lambda _: Script(
        accept_after=dice.uniform(0, 0.01),
        duration=dice.uniform(0, 0.08),
        cancel_time=dice.uniform(0, 0.02),
    )
    node, outcomes = navigator(TREE), set()
    for lap in range(1000 if soak else 40):
        navigations = {}
        for index in range(dice.randint(1, 3)):
            x = 1 + (3 * lap + index) / 4096
            navigations[x] = last = node.send(x)
            time.sleep(dice.uniform(0, 0.06))
        if dice.random() < 0.5:
            last.cancel()
        for x, navigation in navigations.items():
            outcomes.add(navigation.wait())
            if navigation.outcome == "succeeded":
                goals = world.controller.goals
                assert any(goal.state == "succeeded" and end_of(goal) == x for goal in goals)
        assert last.outcome != "aborted", last.result.error_msg
        assert not last.live and not world.planner.live
    assert outcomes == {"succeeded", "canceled", "aborted"}
