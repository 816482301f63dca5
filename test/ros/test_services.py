"""RosService, and how both kinds of client find and share their servers."""

import pytest
from harness import wait_for, work
from std_srvs.srv import Empty, SetBool
from test_msgs.action import Fibonacci


def call(attributes="", name="grip"):
    return f'<RosService name="{name}" service="grip" type="std_srvs/srv/SetBool" {attributes}/>'


def test_a_call_is_sent_once_and_holds_up_a_sequence_until_its_reply(
    executor, service_server, action_server
):
    service = service_server("grip", SetBool, {"success": True, "message": "held"}, delay=None)
    action = action_server("move", duration=0)
    leaf = call('request.data="true" response.message="{said}" server_timeout="20"')
    after = work("move").replace('goal.label="move"', 'goal.label="{said}"')
    node = executor(f"<Sequence>{leaf}{after}</Sequence>")
    node.start()
    service.wait_call()
    node.wait_ticks(20)
    assert {status["grip"].state for status in node.run_statuses} == {"RUNNING"}
    assert not action.goals
    service.answer(service.calls[0])
    assert node.wait_end().run.state == "SUCCESS"
    assert [made.request.data for made in service.calls] == [True]
    assert action.goals[0].request.label == "held"


def test_a_response_that_reports_no_success_fails_with_its_message(executor, service_server):
    service_server("grip", SetBool, {"success": False, "message": "jammed"})
    leaf = call('response="{all}"')
    check = "<ScriptCondition code=\"all.message == 'jammed'\"/>"
    status = executor(f"<Fallback>{leaf}{check}</Fallback>").run()
    assert status.run.state == "SUCCESS"
    assert status["grip"].state == "FAILURE" and "jammed" in status["grip"].message


@pytest.mark.parametrize(("message", "state"), [("full", "SUCCESS"), ("empty", "FAILURE")])
def test_a_condition_judges_the_response(executor, service_server, message, state):
    service_server("grip", SetBool, {"success": True, "message": message})
    assert executor(call("condition=\"response.message == 'full'\"")).run().run.state == state


def test_a_service_without_fields_can_be_called(executor, service_server):
    service = service_server("reset", Empty)
    status = executor('<RosService service="reset" type="std_srvs/srv/Empty"/>').run()
    assert (status.run.state, len(service.calls)) == ("SUCCESS", 1)


def test_servers_that_appear_within_the_wait_are_used(executor, service_server, action_server):
    node = executor(f"<Parallel>{call()}{work('move')}</Parallel>", {"server_timeout": 20})
    node.start()
    for name in ("grip", "move"):
        node.wait_status(lambda s, name=name: f"server /{name}" in s[name].message, "the wait")
    service_server("grip", SetBool, {"success": True})
    action_server("move", duration=0)
    assert node.wait_end().run.state == "SUCCESS"


def test_a_leafs_timeout_holds_for_that_leaf_alone(executor):
    leaves = call('server_timeout="0.1"', "quick") + work("move", server_timeout=0.2) + call()
    node = executor(f"<Fallback>{leaves}</Fallback>", {"server_timeout": 60})
    node.start()
    assert "/grip did not appear within 0.1 s" in node.wait_node("quick", "FAILURE").message
    assert "/move did not appear within 0.2 s" in node.wait_node("move", "FAILURE").message
    assert node.wait_ticks(50)["grip"].state == "RUNNING"
    assert node.stop().success


def test_a_server_of_another_type_is_named_as_such(executor, service_server, action_server):
    service_server("grip", Empty)
    action_server("move", Fibonacci)
    node = executor(f"<Fallback>{call()}{work('move')}</Fallback>", {"server_timeout": 1})
    status = node.run()
    assert "has the type std_srvs/srv/Empty" in status["grip"].message
    assert "has the type test_msgs/action/Fibonacci" in status["move"].message


def test_leaves_share_one_client_through_reloads(executor, graph, service_server, action_server):
    service_server("grip", SetBool, {"success": True})
    action_server("move", duration=0)
    node = executor(f"<Parallel>{(call() + work('move')) * 5}</Parallel>")
    clients = set()
    for _ in range(5):
        assert node.run().run.state == "SUCCESS"
        found = wait_for(lambda: graph.node.get_subscriptions_info_by_topic("move/_action/status"))
        clients |= {bytes(endpoint.endpoint_gid) for endpoint in found}
    # Humble cannot count a service's clients, but each has a DDS topic for its requests.
    callers = graph.node.get_publishers_info_by_topic("rq/gripRequest", no_mangle=True)
    assert (len(clients), len(callers)) == (1, 1)


def test_a_burst_does_not_overrun_the_queues_of_stock_servers(executor, graph, stock_server):
    graph.node.create_service(SetBool, "grip", lambda *_: SetBool.Response(success=True))
    server = stock_server("move", duration=0)
    tree = f"<Parallel>{(call() + work('move')) * 100}</Parallel>"
    assert executor(tree, {"server_timeout": 20, "tick_rate": 5}).run(60).run.state == "SUCCESS"
    assert len(server.goals) == 100
