"""The order-picking example, judged by what its pretend robot did."""

import math
import subprocess
import sys

import pytest
from action_msgs.msg import GoalStatus
from harness import ROOT, binary, picking, wait_for
from harness.picking import NAMES, Order
from harness.process import Process
from std_msgs.msg import Empty

picking.build()
from picking_servers import BASE, DOCK, Fault, Robot  # noqa: E402

# The goals of an order for a bolt and a cup, which slips once.
BOLT = ["stow", "drive", "detect", "pick", "stow"]
CUP = ["stow", "drive", "detect", "pick", "detect", "pick", "stow"]
GOALS = ["stow", *BOLT, *CUP]
PICKED = [("bolt", True, ""), ("cup", True, "")]
SKIPPED = "skipped by the operator"


class QuickRobot(Robot):
    """Ends each goal at once, except the one that `interrupt` chooses."""

    def __init__(self, graph):
        super().__init__(context=graph.context)
        self.calls, self.requests, self.places = [], [], []
        self._interruptions = {}
        self._skip = self.create_publisher(Empty, f"{NAMES}/skip", 10)
        graph.add(self)

    def interrupt(self, index, cause, finishes=False):
        """Calls `cause` during that goal, which then awaits its cancel, and perhaps `finishes`."""
        self._interruptions[index] = (cause, finishes)

    def drain(self):
        self.charge = 0.1

    def skip(self):
        self._skip.publish(Empty())

    def can_skip(self):
        return self._skip.get_subscription_count()

    async def work(self, name, handle):
        assert len(self.goals) == 1, "two goals overlap"
        cause, finishes = self._interruptions.get(len(self.calls), (None, True))
        self.calls.append(name)
        self.requests.append(handle.request)
        if name == "drive":
            self.places.append((handle.request.x, handle.request.y))
        if cause:
            cause()
            while finishes is not None and not handle.is_cancel_requested:
                await self.next_step()
        return finishes is not False


@pytest.fixture
def robot(graph):
    return QuickRobot(graph)


@pytest.fixture
def node(graph, spawn, robot):
    node = spawn(lambda folder: picking.mission(graph, folder))
    wait_for(robot.can_skip, "the subscription to skip")
    return node


def results(order, status=GoalStatus.STATUS_SUCCEEDED):
    ended = order.wait_end()
    assert ended.status == status, ended.result.message
    return [(one.item, one.picked, one.reason) for one in ended.result.results]


def test_each_item_gets_its_result_and_each_failure_its_reason(graph, robot, node):
    assert "WARN" not in node.log
    order = Order(graph, ["bolt", "gear", "piano", "soap", "cup", "bolt"])
    bolt, gear, piano, soap, cup, second_bolt = results(order)
    assert [bolt, cup] == PICKED and second_bolt == bolt
    assert gear == ("gear", False, "no gear is on the shelf")
    assert piano == ("piano", False, "no shelf holds piano")
    assert soap[:2] == ("soap", False) and "the soap slipped" in soap[2]
    assert robot.tote == ["bolt", "cup", "bolt"] and not robot.arm_is_out
    assert robot.places == [(2, 1), (4, -1), (2, -1), (4, 1), (2, 1)]
    assert robot.calls.count("pick") == 1 + 3 + 2 + 1
    wait_for(lambda: len(order.feedback[-1].results) == 6, "the last feedback")

    assert results(Order(graph, ["gear", "cup"])) == [gear, cup]
    assert results(Order(graph, [])) == []


def test_the_best_detection_is_transformed_and_offset(graph, robot, node):
    assert results(Order(graph, ["bolt", "cup"])) == PICKED
    assert robot.calls == GOALS
    goal = robot.requests[GOALS.index("pick")]
    for stamped, left in ((goal.pre_grasp, 0.35), (goal.grasp, 0.48)):
        at, turn = stamped.pose.position, stamped.pose.orientation
        assert stamped.header.frame_id == BASE
        assert (at.x, at.y, at.z) == pytest.approx((0, left, 0.8))
        assert 2 * math.atan2(turn.z, turn.w) == pytest.approx(math.pi / 2)


@pytest.mark.parametrize("finishes", [False, True], ids=["cancelled", "finishes_anyway"])
@pytest.mark.parametrize("index", range(1, len(GOALS)))
def test_a_low_battery_at_any_goal_picks_nothing_twice(graph, robot, node, index, finishes):
    robot.interrupt(index, robot.drain, finishes)
    assert results(Order(graph, ["bolt", "cup"])) == PICKED
    assert robot.tote == ["bolt", "cup"]
    assert robot.calls[index + 1 : index + 3] == ["stow", "drive"]
    assert robot.places.count(DOCK) == 1 and robot.charge > 0.8


@pytest.mark.parametrize("index", range(1, GOALS.index("pick") + 1))
def test_a_skip_skips_exactly_one_item(graph, robot, node, index):
    robot.interrupt(index, robot.skip)
    assert results(Order(graph, ["bolt", "cup"])) == [("bolt", False, SKIPPED), PICKED[1]]
    assert robot.tote == ["cup"]


def test_a_skip_that_comes_too_late_reports_the_item_as_picked(graph, robot, node):
    robot.interrupt(GOALS.index("pick"), robot.skip, finishes=True)
    assert results(Order(graph, ["bolt", "cup"])) == PICKED
    assert robot.tote == ["bolt", "cup"]


def test_a_skip_is_not_forgotten_over_a_charge(graph, robot, node):
    robot.interrupt(GOALS.index("drive"), robot.skip)
    robot.interrupt(GOALS.index("drive") + 1, robot.drain)
    assert results(Order(graph, ["bolt", "cup"])) == [("bolt", False, SKIPPED), PICKED[1]]
    assert robot.places == [(2, 1), DOCK, (4, 1)]


def test_a_skip_on_the_way_to_the_dock_skips_the_interrupted_item(graph, robot, node):
    robot.interrupt(GOALS.index("drive"), robot.drain)
    robot.interrupt(GOALS.index("drive") + 2, robot.skip, finishes=None)
    assert results(Order(graph, ["bolt", "cup"])) == [("bolt", False, SKIPPED), PICKED[1]]
    assert robot.places == [(2, 1), DOCK, (4, 1)]


@pytest.mark.parametrize(
    ("finishes", "result"), [(False, ("bolt", False, "interrupted")), (True, PICKED[0])]
)
def test_a_cancelled_order_stows_the_arm_and_reports_its_item(graph, robot, node, finishes, result):
    robot.interrupt(GOALS.index("pick"), lambda: None, finishes)
    order = Order(graph, ["bolt", "cup"])
    wait_for(lambda: "pick" in robot.calls, "the pick")
    order.handle.cancel_goal_async()
    assert results(order, GoalStatus.STATUS_CANCELED) == [result]
    assert robot.calls == ["stow", *BOLT] and not robot.arm_is_out


def test_an_order_is_aborted_if_the_robot_cannot_dock(graph, robot, node):
    def block():
        raise Fault("the dock is blocked")

    robot.interrupt(GOALS.index("detect"), robot.drain)
    robot.interrupt(GOALS.index("detect") + 2, block)
    order = Order(graph, ["bolt", "cup"])
    assert results(order, GoalStatus.STATUS_ABORTED) == [("bolt", False, "interrupted")]
    assert "the dock is blocked" in order.wait_end().result.message
    assert robot.places == [(2, 1), DOCK]


def test_its_rules_are_proved_with_its_types_installed(tmp_path):
    arguments = (
        "trees/order.xml --trees trees --nodes nodes.yaml --set items=[bolt] --rules rules.yaml"
    )
    command = [binary(), "verify", *arguments.split(), "--runs", tmp_path]
    ended = subprocess.run(command, cwd=ROOT / "demo" / "picking", capture_output=True, text=True)
    assert ended.returncode == 0 and "5 proved" in ended.stdout, ended


def test_the_demo_command_prints_the_results(spawn):
    command = [sys.executable, "-m", "harness.picking", "bolt", "piano"]
    env = {"PYTHONPATH": ":".join(sys.path)}
    demo = spawn(lambda folder: Process(command, folder, env))
    assert demo.wait_exit(120) == 0
    assert "bolt    picked\npiano   no shelf holds piano\n" in demo.log
