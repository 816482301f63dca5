"""Nav2's servers park a goal that arrives as the last one ends. Only a further goal frees it."""

import time

import pytest
from harness import Script, nav2
from harness.navigator import action

NODES = {"nodes": ["nav2"]}
RETRY = """<Sequence><Spin/>
    <Fallback><Timeout msec="500"><Spin/></Timeout><Spin/></Fallback></Sequence>"""


@pytest.fixture(scope="module", autouse=True)
def nav2_msgs():
    nav2.require("nav2_msgs")


@pytest.fixture
def parking_server(action_server):
    """parking_server(window, script) parks the goals that come that soon after another's end."""

    def start(window, working):
        def script(_):
            is_ending = any(time.monotonic() < (g.ended or 0) + window for g in server.goals)
            for parked in server.live:
                server.finish(parked, "aborted")
            return Script(cancel_time=None) if is_ending else working

        server = action_server("spin", action("Spin"), script)
        return server

    return start


def test_goals_in_a_row_leave_the_server_time_to_end_each(executor, parking_server):
    parking_server(0.015, Script(duration=0.01))
    node = executor('<Repeat num_cycles="30"><Spin/></Repeat>', NODES)
    assert node.run().run.state == "SUCCESS"


def test_a_parked_goal_does_not_block_the_goal_that_frees_it(executor, parking_server):
    server = parking_server(0.9, Script(duration=0.01))
    node = executor(RETRY, {**NODES, "halt_timeout": 1})
    assert node.run().run.state == "SUCCESS"
    assert [goal.state for goal in server.goals] == ["succeeded", "aborted", "succeeded"]
    assert node.stop().success


def test_a_goal_that_gives_feedback_is_not_taken_for_parked(executor, action_server):
    scripts = iter([Script(duration=0), Script(cancel_time=None, feedback_period=0.05)])
    server = action_server("spin", action("Spin"), lambda _: next(scripts))
    assert "not launched" in repr(executor(RETRY, {**NODES, "halt_timeout": 1}).run())
    assert len(server.goals) == 2
