"""Nothing that other nodes send can block the tick, hold up a stop or take the node's memory."""

import time

import pytest
from action_msgs.msg import GoalStatus, GoalStatusArray
from bt_exec_test_interfaces.action import Work
from harness import WORK, Graph, Script, wait_for, work
from rcl_interfaces.srv import GetParameters, SetParameters, SetParametersAtomically
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_action_status_default
from std_srvs.srv import Trigger

MIB = 2**20


@pytest.fixture
def stranger():
    """Another process, as far as DDS can tell."""
    stranger = Graph("stranger")
    yield stranger
    stranger.close()


def flood(graph, kind, service, request, count=2000):
    """Sends requests without waiting for their answers, at up to 2,000 a second."""
    graph.call_async(kind, service, request)
    send = graph.client(kind, service).handle.send_request
    for _ in range(count):
        send(request)
        time.sleep(0.0005)


def setting(*pairs, kind=SetParameters):
    values = [Parameter(name, value=value).to_parameter_msg() for name, value in pairs]
    return kind.Request(parameters=values)


@pytest.fixture
def unharmed(executor, action_server):
    """Gives a running node, and checks afterwards that it ticks, stops, and has hardly grown.

    It may grow by its `allowance`, in MiB.
    """
    server = action_server("move")
    node = executor(work("move"), {"serve.action": "job", "serve.type": WORK, "tick_rate": 20})
    node.start()
    server.wait_goal(0, "executing")
    before, node.allowance = node.usage(), 20
    yield node
    assert node.wait_ticks(5).run.state == "RUNNING"
    assert node.stop().success and not server.live
    assert node.usage().memory < before.memory + node.allowance
    assert node.usage().threads < before.threads + 10


@pytest.mark.parametrize(
    ("kind", "service", "message"),
    [
        (Trigger, "bt_exec/start", Trigger.Request()),
        (GetParameters, "bt_exec/get_parameters", GetParameters.Request(names=["tree"])),
        (SetParameters, "bt_exec/set_parameters", setting(("blackboard.x", "x" * 10_000))),
        (Work.Impl.SendGoalService, "job/_action/send_goal", Work.Impl.SendGoalService.Request()),
    ],
    ids=["start", "get", "set", "goal"],
)
def test_a_flood_of_requests_does_no_harm(unharmed, stranger, kind, service, message):
    flood(stranger, kind, service, message)


def test_a_flood_of_statuses_does_no_harm(unharmed, stranger):
    qos = qos_profile_action_status_default
    publisher = stranger.node.create_publisher(GoalStatusArray, "move/_action/status", qos)
    wait_for(publisher.get_subscription_count, "the node to listen")
    for _ in range(300):
        publisher.publish(GoalStatusArray(status_list=[GoalStatus(status=2)] * 300))


def test_stops_past_the_limit_are_answered_at_once_and_the_first_one_truly(
    executor, action_server, stranger
):
    server = action_server("move", cancel_time=None)
    node = executor(work("move"), {"halt_timeout": 60})
    node.start()
    server.wait_goal(0, "executing")
    first = node.stop_async()
    goal = server.wait_goal(0, "canceling")
    flood(stranger, Trigger, "bt_exec/stop", Trigger.Request(), 1000)
    reply = node.stop()
    assert not reply.success and "256 earlier requests" in reply.message
    server.finish(goal, "canceled")
    assert first.result(20).success


def test_parameters_past_the_limits_are_refused(unharmed, graph):
    unharmed.allowance = 200

    def set_all(*pairs):
        return graph.call(SetParameters, "bt_exec/set_parameters", setting(*pairs)).results

    assert set_all(("blackboard.a", "x" * 6 * MIB))[0].successful
    assert "16 MiB" in set_all(("blackboard.b", "x" * 11 * MIB))[0].reason
    again = GetParameters.Request(names=["blackboard.a"] * 1000)
    assert not graph.call(GetParameters, "bt_exec/get_parameters", again).values
    many = [(f"blackboard.key{index}", index) for index in range(2001)]
    assert [result.successful for result in set_all(*many)] == [False]
    results = set_all(*many[:2000])
    assert results[0].successful and "2000 parameters" in results[-1].reason
    # A change that is refused in part changes nothing.
    both = setting(("tick_rate", 5), many[-1], kind=SetParametersAtomically)
    reply = graph.call(SetParametersAtomically, "bt_exec/set_parameters_atomically", both)
    rate = graph.call(
        GetParameters, "bt_exec/get_parameters", GetParameters.Request(names=["tick_rate"])
    )
    assert not reply.result.successful and rate.values[0].double_value == 20


def test_huge_results_are_not_kept(executor, action_server):
    action_server("move", script=Script(duration=0, result={"message": "x" * 2 * MIB}))
    leaf = work("move", server_timeout=20, **{"result.message": "{text}"})
    node = executor(f'<Repeat num_cycles="20">{leaf}</Repeat>')
    assert node.run(60).run.state == "SUCCESS"
    before = node.usage().memory
    assert node.run(60).run.state == "SUCCESS"
    assert node.usage().memory < before + 30
