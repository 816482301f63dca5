"""Runs the examples of docs/cookbook.md, as they stand on the page."""

import json
import math
import re
import subprocess

import pytest
import rclpy
import yaml
from geometry_msgs.msg import Twist
from harness import ROOT, WORK, binary, document, wait_for
from harness.tf import link, tf_message
from nav_msgs.msg import Odometry
from std_msgs.msg import String

SECTIONS = (ROOT / "docs" / "cookbook.md").read_text().split("\n## ")[1:]
BLOCKS = {
    section.partition("\n")[0]: re.findall(r"```(\w*)\n(.*?)```", section, re.DOTALL)
    for section in SECTIONS
}
TESTED = set()


def recipe(heading):
    """Gives a test's fixtures the examples under this heading."""
    TESTED.add(heading)
    return pytest.mark.parametrize("heading", [heading], ids=[""])


@pytest.fixture
def page(heading, tmp_path):
    """Saves the recipe's YAML, and gives its XML and the paths of its manifests."""
    xml, manifests = "", []
    for language, text in BLOCKS[heading]:
        if language == "xml":
            xml += text
        elif named := re.match(r"# (\w+\.yaml)", text):
            (tmp_path / named[1]).write_text(text)
        else:
            manifests.append(tmp_path / f"nodes{len(manifests)}.yaml")
            manifests[-1].write_text(text)
    return f"<Sequence>{xml}</Sequence>", manifests


@pytest.fixture
def sim(page, tmp_path):
    """sim(outcomes, expect, **entries) gives the last blackboard. `sim.events` tells more."""
    xml, manifests = page

    def sim(outcomes=None, expect="SUCCESS", *options, **entries):
        (tmp_path / "tree.xml").write_text(document(xml))
        command = [binary(), "sim", tmp_path / "tree.xml", "--json", "--expect", expect]
        if outcomes:
            (tmp_path / "outcomes.yaml").write_text(yaml.dump(outcomes))
            command += ["--outcomes", tmp_path / "outcomes.yaml"]
        command += [*options, *(f"--nodes={path}" for path in manifests)]
        command += [f"--set={key}={json.dumps(value)}" for key, value in entries.items()]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert done.returncode == 0 and "warning" not in done.stderr, done.stderr
        run = json.loads(done.stdout)
        sim.events = [event for tick in run["ticks"] for event in tick["events"]]
        return run["blackboard"]

    return sim


@pytest.fixture
def on_ros(page, executor, tmp_path):
    """on_ros(then) gives a node whose tree is the recipe and then that XML. Dock is an action."""
    xml, manifests = page
    (tmp_path / "dock.yaml").write_text(yaml.dump({"Dock": {"action": "dock", "type": WORK}}))
    nodes = [str(path) for path in (*manifests, tmp_path / "dock.yaml")]
    return lambda then="": executor(f"<Sequence>{xml}{then}</Sequence>", {"nodes": nodes})


def planar(pose):
    """x, y and yaw."""
    at, turn = pose["position"], pose["orientation"]
    return pytest.approx((at["x"], at["y"], 2 * math.atan2(turn["z"], turn["w"])), abs=1e-9)


def test_every_recipe_has_a_test():
    assert set(BLOCKS) == TESTED


@recipe("A pose from text or a named place")
def test_places(sim):
    keys = sim()
    assert planar(keys["first"]["pose"]) == (4, 2.5, 0)
    assert planar(keys["second"]["pose"]) == (1.5, 2, 0)
    assert keys["first"]["header"]["frame_id"] == keys["second"]["header"]["frame_id"] == "map"


@recipe("Distance, or near a goal")
def test_distance(sim):
    robot = {"x": 1, "y": 1}
    assert sim(robot=robot, goal={"x": 1.2, "y": 1})["left"] == pytest.approx(0.2)
    far = sim(expect="FAILURE", robot=robot, goal={"x": 1.18, "y": 1.24})
    assert far["left"] == pytest.approx(0.3)


@recipe("Compare, count, set a flag")
def test_counting(sim):
    assert sim({"Dock": "FFS", "*": "S"}) == {"misses": 2, "docked": 1}
    assert "CleanSensor:S" in sim.events
    assert sim({"Dock": "FS", "*": "S"}) == {"misses": 1, "docked": 1}
    assert "CleanSensor:S" not in sim.events
    assert sim({"Dock": "F", "*": "S"}, "FAILURE") == {"misses": 5, "docked": 0}


@recipe("Build, unpack or test a message")
def test_messages(on_ros, graph):
    sent, odometry = graph.record(Twist, "cmd_vel"), Odometry()
    odometry.pose.pose.orientation = link("a", "b", yaw=0.5).transform.rotation
    publisher = graph.node.create_publisher(Odometry, "odom", 10)
    graph.node.create_timer(0.02, lambda: publisher.publish(odometry))
    node = on_ros()
    node.start()
    node.wait_ticks(10)
    assert not sent
    odometry.twist.twist.linear.x = 0.8
    assert node.wait_end().run.state == "SUCCESS"
    (twist,) = wait_for(lambda: sent, "the twist")
    assert (twist.linear.x, twist.angular.z) == pytest.approx((0.4, -0.5))


@recipe("Filter or select from a list")
def test_selecting(sim):
    rows = [("cup", 0.6, 2), ("bolt", 1.0, 1), ("cup", 0.9, 3), ("cup", 0.4, 0)]
    found = [{"label": label, "score": score, "at": {"x": x, "y": 0}} for label, score, x in rows]
    keys = sim(found=found, robot={"x": 0, "y": 0})
    assert (keys["best"], keys["nearest"]) == (found[2], found[0])
    assert "best" not in sim(expect="FAILURE", found=found[1::2], robot={"x": 0, "y": 0})


@recipe("TF")
def test_tf(on_ros, graph):
    graph.latch(
        "/tf_static", tf_message()(transforms=[link("map", "base_link", 0, 2, math.pi / 2)])
    )
    right = "distance(robot, stamped(pose(2, 0, 0), 'map')) + distance(goal, pose(2, 1, 0)) == 0"
    assert on_ros(f'<ScriptCondition code="{right}"/>').run().run.state == "SUCCESS"


@recipe("Pose arithmetic")
def test_pose_arithmetic(sim):
    quarter = math.pi / 2
    keys = sim(shelf={"x": 2, "y": 3, "yaw": -quarter}, robot={"x": 2, "y": 4, "yaw": -quarter})
    assert planar(keys["approach"]) == (2, 3.5, -quarter)
    assert planar(keys["turned"]) == (2, 3, quarter)
    assert planar(keys["seen_from_robot"]) == (1, 0, 0)


@recipe("Push, pop, insert")
def test_lists(sim):
    assert sim(jobs=["mop", "dust"]) == {"job": "mop", "jobs": ["charge", "dust", "sweep"]}
    assert sim(jobs=[]) == {"job": "sweep", "jobs": ["charge"]}


@recipe("Has the goal changed")
def test_a_changed_goal(sim):
    def recover(new):
        return {"Recover": {"play": "RF", "set": {"goal": {"x": new}}}}

    # The root starts again after Recover has failed, and has written the goal.
    sim(recover(1), "FAILURE", "--ticks=3", goal={"x": 1})
    sim(recover(2), "SUCCESS", "--ticks=3", goal={"x": 1})


@recipe("Elapsed time, cooldown, retry until a timeout")
def test_time(sim):
    assert sim({"Knock": "S", "DoorIsOpen": "FFS"})["took"] == pytest.approx(3, abs=0.01)
    assert sim.events.count("Knock:S") == 1
    assert sim({"Knock": "S", "DoorIsOpen": "F"}, "FAILURE")["took"] == pytest.approx(10, abs=0.01)
    assert sim.events.count("Knock:S") == 3


@recipe("Angles, roots, random numbers")
def test_numbers(sim):
    rooms = ["hall", "lab", "store"]
    keys = sim(robot={"x": 1, "y": 1, "yaw": -3}, goal={"x": -2, "y": 5}, rooms=rooms)
    assert (keys["range"], keys["speed"]) == pytest.approx((5, 1))
    assert keys["turn"] == pytest.approx(math.atan2(4, -3) + 3 - math.tau)
    assert keys["room"] in rooms


@recipe("Get or set parameters")
def test_parameters(on_ros, action_server, graph):
    controller = graph.add(rclpy.create_node("controller", context=graph.context))
    controller.declare_parameter("max_speed", 0.7)
    dock, node = action_server("dock"), on_ros()
    node.start()
    dock.wait_goal(0, "executing")
    assert controller.get_parameter("max_speed").value == 0.1
    assert node.stop().success
    assert controller.get_parameter("max_speed").value == 0.7


@recipe("Publish for a time")
def test_publishing(on_ros, graph):
    sent, node = graph.record(Twist, "cmd_vel"), on_ros()

    def speeds():
        wait_for(lambda: sent and sent[-1].linear.x == 0, "a zero speed")
        return [sent.pop(0).linear.x for _ in range(len(sent))]

    assert node.run().run.state == "SUCCESS"
    assert speeds() == [-0.1] * 20 + [0]
    node.start()
    wait_for(lambda: sent, "the first speed")
    assert node.stop().success
    assert set(speeds()[:-1]) == {-0.1}


@recipe("Ask the operator")
def test_asking(on_ros, graph):
    asked, answers = (
        graph.record(String, "question"),
        graph.node.create_publisher(String, "answer", 1),
    )
    node = on_ros()
    wait_for(answers.get_subscription_count, "the subscription")
    for answer, status in (("yes", "SUCCESS"), ("no", "FAILURE")):
        node.start()
        wait_for(lambda: asked, "the question")
        assert asked.pop().data == "May I enter?"
        assert node.wait_ticks(5).run.state == "RUNNING"
        answers.publish(String(data=answer))
        assert node.wait_end().run.state == status


@recipe("For each, loop until")
def test_loops(sim):
    keys = sim({"Dig": "RS*"}, rooms=["hall", "lab"], labels=[], depth=0.0)
    assert (keys["labels"], keys["depth"]) == (["0: hall", "1: lab"], 0.375)


@recipe("Read YAML files")
def test_yaml(sim):
    assert sim()["seconds"] == pytest.approx(17.5)
