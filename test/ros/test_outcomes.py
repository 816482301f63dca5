"""What a RosAction or a RosService leaves in its keys, however it ends."""

import pytest
from harness import Script, work
from std_srvs.srv import SetBool

KEYS = {"result.error_code": "{code}", "result.success": "{ok}", "outcome": "{how}"}


def logging(leaf):
    """Runs the leaf over keys that an earlier answer has filled."""
    return f"""<Sequence><Script code="code := 99; ok := false; how := 'earlier'"/>
      <ForceSuccess>{leaf}</ForceSuccess>
      <Log message="left: {{how}} {{code}} {{ok}}."/></Sequence>"""


def ending(outcome="succeeded", **result):
    return Script(duration=0, outcome=outcome, result={"error_code": 5, **result})


@pytest.mark.parametrize(
    ("script", "attributes", "left"),
    [
        (ending(), {}, "succeeded 5 true"),
        (ending(success=False), {}, "failed 5 false"),
        (ending(), {"condition": "result.error_code == 0"}, "failed 5 true"),
        (ending("aborted"), {}, "aborted 5 true"),
        (ending("canceled"), {}, "cancelled 5 true"),
        (Script(reject=True), {}, "rejected 0 true"),
        (Script(accept_after=None), {"halt_timeout": 0.1}, "timed_out 0 true"),
        (Script(duration=0, deliver_result=False), {}, "timed_out 0 true"),
        (None, {}, "timed_out 0 true"),
        (ending(), {"goal.amount": "{unset}"}, "error 0 true"),
        (ending(), {"goal.amount": "{how}"}, "error 0 true"),
    ],
)
def test_an_action_s_keys(executor, action_server, script, attributes, left):
    if script:
        action_server("move", script=script)
    timeout = 2 if "timed_out" in left else 30
    node = executor(logging(work("move", server_timeout=timeout, **KEYS, **attributes)))
    node.run()
    node.wait_log(f"left: {left}.")


def test_a_goal_whose_server_leaves_is_lost(executor, action_server):
    server = action_server("move")
    node = executor(logging(work("move", **KEYS)))
    node.start()
    server.wait_goal(0, "executing")
    server.close()
    node.wait_log("left: lost 0 true.")


def test_a_halt_changes_only_the_outcome(executor, action_server):
    action_server("move")
    node = executor(logging(f'<Timeout msec="200">{work("move", **KEYS)}</Timeout>'))
    node.run()
    node.wait_log("left: halted 99 0.")


def test_a_list_and_its_items_keep_nothing_of_an_earlier_result(executor, action_server):
    from bt_exec_test_interfaces.action import Follow

    full = Script(duration=0, outcome="aborted", result={"sequence": [7, 8]})
    scripts = iter([full, Script(reject=True), full, Script(duration=0, result={"sequence": [1]})])
    action_server("follow", Follow, lambda _: next(scripts))
    node = executor("""<Repeat num_cycles="4"><Sequence>
      <ForceSuccess><RosAction action="follow" type="bt_exec_test_interfaces/Follow"
                               result.sequence="{all}" result.sequence[1]="{second}"/>
      </ForceSuccess>
      <Log message="left: {all} {second}"/></Sequence></Repeat>""")
    node.run()
    node.wait_log("left: [1] 0")
    left = [line.partition("left: ")[2] for line in node.log.splitlines() if "left: " in line]
    assert left == ["[7, 8] 8", "[] 0", "[7, 8] 8", "[1] 0"]


@pytest.mark.parametrize(
    ("delay", "success", "left"),
    [(0, True, "succeeded hi"), (0, False, "failed hi"), (None, True, "timed_out ")],
)
def test_a_service_s_keys(executor, service_server, delay, success, left):
    service_server("ask", SetBool, {"success": success, "message": "hi"}, delay)
    node = executor(f"""<Sequence><Script code="said := 'earlier'"/><ForceSuccess>
      <RosService service="ask" type="std_srvs/SetBool"
                  server_timeout="{2 if delay is None else 30}"
                  response.message="{{said}}" outcome="{{how}}"/>
    </ForceSuccess><Log message="left: {{how}} {{said}}."/></Sequence>""")
    node.run()
    node.wait_log(f"left: {left}.")
