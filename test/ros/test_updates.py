"""RosAction with update="true": each changed goal is sent, and no replaced one is left running."""

import pytest
from harness import Script, wait_for, work
from std_msgs.msg import Float64

# The newest goal, and those that it has replaced.
MOST_LIVE = 9


def following(**attributes):
    """A tree whose goal follows the topic `amount`."""
    leaf = work("move", update="true", **{"goal.amount": "{amount}"}, **attributes)
    return f"""<ReactiveSequence>
      <RosSubscribe topic="amount" type="std_msgs/Float64" msg.data="{{amount}}" max_age="1000"/>
      {leaf}
    </ReactiveSequence>"""


def counting(**attributes):
    """A tree whose goal changes at every tick."""
    leaf = work("move", update="true", **{"goal.amount": "{amount}"}, **attributes)
    return f"""<Sequence><Script code="amount := 0"/>
      <ReactiveSequence><Script name="count" code="amount += 1"/>{leaf}</ReactiveSequence>
    </Sequence>"""


@pytest.fixture
def amount(graph):
    """amount(value) publishes it. It starts at 1."""
    publisher = graph.latch("amount", Float64(data=1.0))
    return lambda value: publisher.publish(Float64(data=float(value)))


def amounts(server):
    return [goal.request.amount for goal in server.goals]


def test_a_planner_s_every_path_reaches_the_follower(executor, action_server):
    server = action_server("move")
    leaf = work("move", update="true", **{"goal.amount": "{path}"})
    node = executor(f"""<Sequence><Script code="path := 20"/><PipelineSequence>
      <RateController hz="2"><Script code="path += 1"/></RateController>{leaf}
    </PipelineSequence></Sequence>""")
    node.start()
    server.wait_goal(3, "executing")
    assert amounts(server)[1:4] == [amounts(server)[0] + step for step in (1, 2, 3)]
    assert not any(goal.cancels for goal in server.goals)
    assert node.stop().success
    assert not server.live


@pytest.mark.parametrize("outcome", ["succeeded", "aborted", "canceled"])
def test_a_replaced_goal_s_result_and_feedback_are_ignored(
    executor, action_server, amount, outcome
):
    server = action_server("move", script=lambda g: Script(result={"error_code": int(g.amount)}))
    keys = {"result.error_code": "{code}", "feedback.count": "{count}"}
    node = executor(
        f"""<Sequence><Script code="count := 0"/>{following(**keys)}
        <ScriptCondition code="code == 2 &amp;&amp; count == 0"/></Sequence>"""
    )
    node.start()
    old = server.wait_goal(0, "executing")
    amount(2)
    new = server.wait_goal(1, "executing")
    server.send_feedback(old, count=7)
    server.finish(old, outcome)
    assert node.wait_ticks(10)["move"].state == "RUNNING"
    server.finish(new)
    assert node.wait_end().run.state == "SUCCESS"
    assert not old.cancels


@pytest.mark.parametrize("end", ["succeeded", "aborted", "rejected"])
def test_replaced_goals_end_before_the_next_leaf_starts(executor, action_server, amount, end):
    last = Script(reject=True) if end == "rejected" else Script(duration=0, outcome=end)
    server = action_server(
        "move", script=lambda goal: last if goal.amount == 3 else Script(cancel_time=None)
    )
    after = action_server("after", duration=0)
    tree = f"<Sequence><ForceSuccess>{following()}</ForceSuccess>{work('after')}</Sequence>"
    node = executor(tree, {"halt_timeout": 30})
    node.start()
    for index in (0, 1):
        server.wait_goal(index, "executing")
        amount(index + 2)
    for index in (0, 1):
        goal = server.wait_goal(index, "canceling")
        node.wait_ticks(5)
        assert not after.goals
        server.finish(goal, "canceled")
    assert node.wait_end().run.state == "SUCCESS"


def test_a_stop_reports_a_replaced_goal_that_will_not_end(executor, action_server, amount):
    server = action_server(
        "move", script=lambda goal: Script(on_cancel="refuse" if goal.amount == 1 else "accept")
    )
    node = executor(following(), {"halt_timeout": 1})
    node.start()
    server.wait_goal(0, "executing")
    amount(2)
    server.wait_goal(1, "executing")
    reply = node.stop()
    assert not reply.success
    assert "refuses to cancel" in reply.message
    server.wait_goal(1, "canceled")


@pytest.mark.parametrize(
    "first", [Script(duration=0), Script(reject=True)], ids=["ends", "rejected"]
)
def test_an_answer_to_an_older_value_is_not_the_leaf_s(executor, action_server, amount, first):
    held = Script(**{**vars(first), "accept_after": None})
    server = action_server("move", script=lambda goal: held if goal.amount == 1 else Script())
    node = executor(following())
    node.start()
    old = server.wait_goal(0, "pending")
    amount(2)
    amount(3)
    node.wait_ticks(20)
    assert amounts(server) == [1]
    server.accept(old)
    server.wait_goal(1, "executing")
    assert node.wait_ticks(5)["move"].state == "RUNNING"
    assert amounts(server) == [1, 3]


def test_a_server_that_comes_late_gets_only_the_newest_goal(executor, action_server, amount):
    node = executor(following(server_timeout=30))
    node.start()
    node.wait_node("move", "RUNNING")
    amount(2)
    node.wait_ticks(20)
    server = action_server("move", duration=0)
    assert node.wait_end().run.state == "SUCCESS"
    assert amounts(server) == [2]


@pytest.mark.parametrize("urgent", ["false", "true"])
@pytest.mark.parametrize("aborts_the_old", [False, True])
def test_a_key_that_changes_at_every_tick_keeps_goals_few_and_in_order(
    executor, action_server, aborts_the_old, urgent
):
    others = []

    def script(_):
        others.append([goal.state for goal in server.live])
        for goal in server.live if aborts_the_old else ():
            server.finish(goal, "aborted")
        return Script(accept_after=0.04, cancel_time=0.05)

    server = action_server("move", script=script)
    node = executor(counting(urgent=urgent), {"tick_rate": 100.0, "halt_timeout": 20})
    node.start()
    server.wait_goal(25)
    assert node.stop().success
    assert not server.live
    assert amounts(server) == sorted(set(amounts(server)))
    assert not any("pending" in states for states in others)
    assert max(map(len, others)) + 1 == (2 if aborts_the_old else MOST_LIVE)


def test_a_server_that_keeps_every_goal_fails_the_leaf(executor, action_server):
    server = action_server("move", on_cancel="refuse")
    node = executor(counting(), {"halt_timeout": 0.5})
    assert "stuck" in node.run()["move"].message
    assert len(server.goals) == MOST_LIVE
    wait_for(lambda: all(goal.cancels for goal in server.goals), "a cancel of each goal")


@pytest.mark.parametrize("is_there", [False, True])
def test_changes_do_not_put_off_a_timeout(executor, action_server, is_there):
    action_server("move" if is_there else "other", accept_after=None)
    node = executor(f"""<Fallback>{counting(server_timeout=1, outcome="{how}", halt_timeout=0.1)}
      <ScriptCondition code="how == 'timed_out'"/></Fallback>""")
    assert node.run().run.state == "SUCCESS"


def test_an_equal_value_and_a_stamp_of_now_are_no_change(executor, action_server):
    from bt_exec_test_interfaces.action import Follow

    server = action_server("follow", Follow)
    node = executor("""<ReactiveSequence><Script code="values := '[1, nan]'; stamp := 'now'"/>
      <RosAction action="follow" type="bt_exec_test_interfaces/Follow" update="true"
                 goal.values="{values}" goal.stamp="now" goal.until="{stamp}"/>
    </ReactiveSequence>""")
    node.start()
    goal = server.wait_goal(0, "executing")
    node.wait_ticks(20)
    assert server.goals == [goal]
    assert goal.request.stamp.sec > 0


def test_a_new_value_that_does_not_fit_fails_the_leaf_and_ends_its_goal(executor, action_server):
    server = action_server("move")
    leaf = work("move", update="true", **{"goal.amount": "{amount}", "feedback.count": "{count}"})
    node = executor(f"""<Sequence><Script code="count := 0"/><ReactiveSequence>
      <Script code="amount := count ? 'far' : '1'"/>{leaf}</ReactiveSequence></Sequence>""")
    node.start()
    server.send_feedback(server.wait_goal(0, "executing"), count=1)
    assert "`far` does not fit" in node.wait_end()["move"].message
    server.wait_goal(0, "canceled")
