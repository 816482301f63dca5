"""The files that the package installs."""

import re
import sys
from xml.etree import ElementTree

import pytest
import yaml
from harness import ROOT, binary
from harness.process import Process
from rcl_interfaces.srv import GetParameters, ListParameters

CONFIG = ROOT / "config" / "bt_exec.yaml"


def flatten(mapping, prefix=""):
    for key, value in mapping.items():
        yield from flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else [prefix + key]


def test_the_configuration_file_has_every_parameter_with_its_default(executor, graph):
    executor(name="plain", defaults=True)
    configured = executor(ros_args=["--params-file", CONFIG])
    names = graph.call(ListParameters, "/plain/list_parameters").result.names
    in_file = flatten(yaml.safe_load(CONFIG.read_text())["/**/bt_exec"]["ros__parameters"])
    # Other nodes that read the same file would fail on an empty list, so lists are comments.
    assert sorted([*in_file, "nodes", "trees", "serve.trees"]) == sorted(names)
    request = GetParameters.Request(names=names)
    values = [
        graph.call(GetParameters, f"/{n}/get_parameters", request) for n in ("plain", "bt_exec")
    ]
    assert values[0] == values[1]
    assert "WARN" not in configured.log


def test_the_manifest_agrees_with_cargo():
    package = ElementTree.parse(ROOT / "package.xml")
    assert f'\nversion = "{package.findtext("version")}"' in (ROOT / "Cargo.toml").read_text()
    compiled_in = re.search('FILTER = "(.*)"', (ROOT / ".cargo" / "config.toml").read_text())[1]
    assert set(compiled_in.split(";")) <= {entry.text for entry in package.iter("depend")}


def test_the_demo_sees_the_third_goal_cancelled(spawn):
    command = [sys.executable, ROOT / "demo" / "run_demo.py", binary()]
    demo = spawn(lambda folder: Process(command, folder))
    assert demo.wait_exit(60) == 0
    assert "scan cancelled" in demo.log


@pytest.mark.parametrize("tree", ["fetch.xml", "hello.xml"])
def test_an_example_tree_succeeds_on_the_demo_servers(tree, executor, spawn):
    spawn(lambda folder: Process([sys.executable, ROOT / "demo" / "servers.py"], folder))
    manifests = {"nodes": [str(ROOT / "config" / "demo_nodes.yaml")], "server_timeout": 20}
    node = executor(ROOT / "trees" / tree, manifests)
    assert node.run().run.state == "SUCCESS"
    assert "WARN" not in node.log
