"""Nothing that other nodes send can block the tick, hold up a stop or take the node's memory."""

import time

import pytest
from action_msgs.msg import GoalStatus, GoalStatusArray
from action_msgs.srv import CancelGoal
from bt_exec_test_interfaces.action import Work
from harness import WORK, Graph, Script, wait_for, work
from rcl_interfaces.srv import GetParameters, SetParameters, SetParametersAtomically
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, qos_profile_action_status_default
from std_srvs.srv import Trigger

MIB = 2**20
GET_RESULT = Work.Impl.GetResultService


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
        (GET_RESULT, "job/_action/get_result", GET_RESULT.Request()),
        (CancelGoal, "job/_action/cancel_goal", CancelGoal.Request()),
    ],
    ids=["start", "get", "set", "goal", "result", "cancel"],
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
    # Every client of a service gets the answers to all, so this one needs a long queue.
    client = node.graph.node.create_client(
        Trigger, "bt_exec/stop", qos_profile=QoSProfile(depth=2000)
    )
    wait_for(client.service_is_ready, "~/stop")
    first = client.call_async(Trigger.Request())
    goal = server.wait_goal(0, "canceling")
    flood(stranger, Trigger, "bt_exec/stop", Trigger.Request(), 1000)
    reply = node.stop()
    assert not reply.success and "64 earlier requests" in reply.message
    server.finish(goal, "canceled")
    assert wait_for(first.result, "the first answer").success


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


def test_a_served_action_keeps_only_its_latest_goals(executor, graph):
    executor("<AlwaysSuccess/>", {"serve.action": "job", "serve.type": WORK}, name="inner")
    listed = graph.record(GoalStatusArray, "job/_action/status", qos_profile_action_status_default)
    outer = executor(f'<Repeat num_cycles="150">{work("job")}</Repeat>')
    assert outer.run(60).run.state == "SUCCESS"
    assert max(len(status.status_list) for status in listed) <= 100
