"""A node that starts among peers which are up waits for nothing that it does not need."""

import os
import re
from pathlib import Path

import pytest
from harness import wait_for, work
from harness.builds import shim
from harness.topics import SLOW_TICKS, Sensor, level
from std_msgs.msg import Empty

# A node that waited for the end of discovery, or for a regular tick, would outlast the test.
PARAMS = {"autostart": True, "discovery_time": 600, **SLOW_TICKS}
GUARD = level('condition="msg.data > 0" max_age="30"')
SAY = '<RosPublish topic="say" type="std_msgs/msg/Empty"/>'
UNHEARD = '<RosSubscribe topic="unheard" type="std_msgs/msg/Empty"/>'
UNSAID = '<RosPublish topic="unsaid" type="std_msgs/msg/Empty"/>'


def test_a_goal_follows_a_guard_whose_publisher_is_up(executor, graph, action_server):
    server = action_server("move")
    Sensor(graph, 1)
    executor(f"<ReactiveSequence>{GUARD}{work('move')}</ReactiveSequence>", PARAMS, watch=False)
    server.wait_goal(0, "executing")


def test_a_goal_follows_a_publish_whose_subscriber_is_up(executor, graph, action_server):
    server, said = action_server("move"), graph.record(Empty, "say")
    executor(f"<Sequence>{SAY}{work('move')}</Sequence>", PARAMS, watch=False)
    server.wait_goal(0, "executing")
    wait_for(lambda: said, "the message")


@pytest.mark.parametrize(
    "tree",
    [
        f"<Parallel>{UNHEARD}{UNSAID}{work('move')}</Parallel>",
        f"<Sequence>{work('move')}{UNHEARD}{UNSAID}</Sequence>",
    ],
    ids=["beside", "later"],
)
def test_topics_without_peers_delay_no_other_leaf(executor, action_server, tree):
    server = action_server("move")
    executor(tree, PARAMS, watch=False)
    server.wait_goal(0, "executing")


@pytest.mark.parametrize(
    "tree",
    [
        f"<Fallback>{level()}<AlwaysSuccess/></Fallback>",
        f"<Fallback>{UNHEARD}<AlwaysSuccess/></Fallback>",
        UNSAID,
    ],
    ids=["silent", "no publisher", "no subscriber"],
)
def test_a_later_run_passes_a_quiet_topic_in_its_first_tick(executor, graph, tree):
    Sensor(graph, None)
    node = executor(tree)
    node.run()
    last = node.run()
    assert (last.run.state, last.tick) == ("SUCCESS", 1)


def test_a_busy_machine_does_not_lose_a_peers_only_answer(executor, tmp_path):
    variables = [f"{name}_DEFAULT_PROFILES_FILE" for name in ("FASTRTPS", "FASTDDS")]
    never_again = """<discovery_config>
        <leaseDuration><sec>1200</sec></leaseDuration>
        <leaseAnnouncement><sec>600</sec></leaseAnnouncement>
        <initialAnnouncements><count>0</count></initialAnnouncements>
        </discovery_config>"""
    profile, usual = tmp_path / "quiet.xml", Path(os.environ[variables[0]]).read_text()
    profile.write_text(re.sub("(?s)<discovery_config>.*</discovery_config>", never_again, usual))
    latch = """<Sequence><RosPublish topic="level" type="std_msgs/msg/Float32" msg.data="1"
        durability="transient_local"/><Sleep msec="600000"/></Sequence>"""
    executor(latch, {"autostart": True}, name="peer", env=dict.fromkeys(variables, str(profile)))

    node = executor(GUARD, PARAMS, env={"LD_PRELOAD": shim("slow_send", tmp_path)})

    assert node.wait_end().run.state == "SUCCESS"
