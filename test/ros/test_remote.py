"""GetParameter, SetParameter and Lifecycle against rclpy's own nodes, and LoadYaml in the node."""

import os
import threading

import pytest
from harness import wait_for, work
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.executors import SingleThreadedExecutor
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn


class Managed(LifecycleNode):
    """Records its transitions. One waits while `go` is clear, and fails if it is `failing`."""

    def __init__(self, context):
        super().__init__("managed", context=context)
        self.seen, self.failing, self.go = [], None, threading.Event()
        self.go.set()
        values = {
            "speed": 0.5,
            "count": 3,
            "label": "a",
            "on": False,
            "gains": [1.0],
            "names": ["a"],
        }
        for name, value in values.items():
            self.declare_parameter(name, value)
        self.declare_parameter("any", 0.5, ParameterDescriptor(dynamic_typing=True))
        self.declare_parameter("fixed", 1, ParameterDescriptor(read_only=True))
        self.add_on_set_parameters_callback(
            lambda new: SetParametersResult(successful=new[0].value != 99, reason="too fast")
        )

    def _transition(self, name):
        self.seen.append(name)
        self.go.wait()
        result = TransitionCallbackReturn
        return result.FAILURE if name == self.failing else result.SUCCESS

    def on_configure(self, _):
        return self._transition("configure")

    def on_activate(self, _):
        return self._transition("activate")

    def on_deactivate(self, _):
        return self._transition("deactivate")

    def on_cleanup(self, _):
        return self._transition("cleanup")

    def on_shutdown(self, _):
        return self._transition("shutdown")


@pytest.fixture
def managed(graph):
    node = Managed(graph.node.context)
    spinner, done = SingleThreadedExecutor(context=graph.node.context), threading.Event()
    spinner.add_node(node)

    def spin():
        while not done.is_set():
            spinner.spin_once(0.05)

    thread = threading.Thread(target=spin)
    thread.start()
    yield node
    node.go.set()
    done.set()
    thread.join()
    node.destroy_node()


def setting(parameter, value):
    return f'<SetParameter node="managed" parameter="{parameter}" value="{value}"/>'


def to(*states):
    return "".join(f'<Lifecycle node="/managed" state="{state}"/>' for state in states)


def test_a_value_takes_its_parameter_s_type_and_is_read_back(executor, managed):
    node = executor("<AlwaysSuccess/>")
    for name, written, value, shown in [
        ("speed", "2", 2.0, "2"),
        ("speed", "{three}", 3.0, "3"),
        ("count", "7", 7, "7"),
        ("label", "007", "007", "007"),
        ("on", "true", True, "true"),
        ("gains", "[1, 2.5]", [1.0, 2.5], "[1, 2.5]"),
        ("names", "b;c", ["b", "c"], '["b", "c"]'),
        ("any", "4", 4.0, "4"),
        ("any", "[1, 2]", [1, 2], "[1, 2]"),
        ("any", "left", "left", "left"),
    ]:
        node.write_tree(f"""<Sequence><Script code="three := 3; who := 'managed'"/>
          {setting(name, written)}<GetParameter node="{{who}}" parameter="{name}" value="{{v}}"/>
          <Log message="{name} is {{v}}."/></Sequence>""")
        assert node.run().run.state == "SUCCESS", node.status
        held = managed.get_parameter(name).value
        assert repr(list(held) if isinstance(value, list) else held) == repr(value)
        node.wait_log(f"{name} is {shown}.")


def test_a_refusal_is_a_failure_with_its_reason(executor, managed):
    node = executor("<AlwaysSuccess/>")
    for leaf, reason in [
        (setting("speed", 99), "cannot set `speed` of managed: it refused: too fast"),
        (setting("fixed", 2), "read-only"),
        (setting("count", 1.5), "`1.5` does not fit int64"),
        (setting("sped", 1), "cannot set `sped` of managed: it refused"),
        ('<GetParameter node="managed" parameter="sped"/>', "no value for the parameter `sped`"),
        ('<GetParameter node="nobody" parameter="a" server_timeout="0.2"/>', "did not appear"),
    ]:
        node.write_tree(leaf)
        [entry] = node.run().nodes
        assert entry.state == "FAILURE"
        assert reason in entry.message
    assert managed.get_parameter("speed").value == 0.5


def test_a_node_reads_its_own_parameter(executor):
    leaf = '<GetParameter node="~" parameter="halt_timeout" value="{v}"/>'
    node = executor(f'<Sequence>{leaf}<Log message="is {{v}}."/></Sequence>', {"halt_timeout": 7.5})
    node.run()
    node.wait_log("is 7.5.")


def test_a_state_is_reached_by_as_many_transitions_as_it_takes(executor, managed):
    states = to("active", "active", "unconfigured", "inactive", "finalized", "active")
    last = executor(f"<Sequence>{states}</Sequence>").run().nodes[-1]
    assert managed.seen == [
        "configure",
        "activate",
        "deactivate",
        "cleanup",
        "configure",
        "shutdown",
    ]
    assert "/managed is finalized" in last.message


def test_a_failed_transition_is_named(executor, managed):
    managed.failing = "activate"
    assert "FAILURE: /managed failed to activate" in executor(to("active")).run().nodes[0].message
    assert managed.seen == ["configure", "activate"]


def test_a_halt_waits_for_the_transition_and_begins_no_other(executor, managed, action_server):
    managed.go.clear()
    guard, after = action_server("guard"), action_server("after", duration=0)
    node = executor(
        f"""<Sequence><Parallel success_count="1" failure_count="1">{work("guard")}{to("active")}
        </Parallel>{work("after")}</Sequence>""",
        {"halt_timeout": 30, "server_timeout": 30},
    )
    node.start()
    wait_for(lambda: managed.seen, "the transition to begin")
    guard.finish(guard.wait_goal(0, "executing"))
    node.wait_node("after", "RUNNING")
    node.wait_ticks(10)
    assert not after.goals
    managed.go.set()
    assert node.wait_end().run.state == "SUCCESS"
    assert managed.seen == ["configure"]


def test_a_yaml_file_is_loaded_from_a_package_each_time(executor, tmp_path):
    share = tmp_path / "share"
    for file in ("ament_index/resource_index/packages/shop", "shop/shelves.yaml"):
        (share / file).parent.mkdir(parents=True)
        (share / file).write_text("A1: {x: 1.5}\n")
    node = executor(
        """<Sequence><LoadYaml name="load" file="package://shop/shelves.yaml" value="{shelves}"/>
        <ScriptCondition code="shelves['A1'].x == 1.5"/></Sequence>""",
        env={"AMENT_PREFIX_PATH": f"{tmp_path}:{os.environ['AMENT_PREFIX_PATH']}"},
    )
    assert node.run().run.state == "SUCCESS"
    (share / "shop/shelves.yaml").write_text("A1: {x: 1.5}\nA1: {x: 2}\n")
    assert "shelves.yaml:2: " in node.run()["load"].message
