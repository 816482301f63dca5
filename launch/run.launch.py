"""Runs bt_exec. With no tree, it gets the demo tree and the demo servers."""

from __future__ import annotations

import difflib
import inspect
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath

import yaml
from ament_index_python.packages import get_package_share_path
from launch.action import Action
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, OpaqueFunction
from launch.launch_context import LaunchContext
from launch.launch_description import LaunchDescription
from launch.utilities import normalize_to_list_of_substitutions, perform_substitutions
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

# Launch escalates to SIGTERM, which makes bt_exec give up on its goals, this long after
# `halt_timeout`. The margin leaves room for leaves that have a longer timeout of their own.
ESCALATION_MARGIN_SECONDS = 60.0
DEFAULT_HALT_TIMEOUT_SECONDS = 5.0


def flag(text: str) -> bool:
    """Reads `true` or `false`."""
    if text.lower() not in ("true", "false"):
        raise ValueError("expected true or false")
    return text.lower() == "true"


def verbatim(text: str) -> ParameterValue:
    """Keeps launch from reading a string as YAML."""
    return ParameterValue(text, value_type=str)


def files(text: str) -> ParameterValue:
    """Reads `a.yaml,b.yaml`, with or without brackets."""
    return ParameterValue(
        [name.strip(" '\"") for name in text.strip("[]").split(",")], value_type=list[str]
    )


# Arguments that set the parameter of the same name, if they are given.
PARAMETERS: dict[str, tuple[Callable[[str], object], str]] = {
    "tree": (verbatim, "A path, package://pkg/path, or the XML itself."),
    "main_tree": (verbatim, "The ID of the tree to run, of those in the file."),
    "nodes": (files, "Manifest files, separated by commas."),
    "trees": (files, "Folders in which missing subtrees are looked up, separated by commas."),
    "autostart": (flag, "Run the tree without waiting for ~/start."),
    "tick_rate": (float, "Ticks per second."),
    "server_timeout": (
        float,
        "Seconds for a server to appear, and again to accept a goal or answer.",
    ),
    "halt_timeout": (float, "Seconds for a halted goal to end."),
    "use_sim_time": (flag, "Timer nodes follow /clock."),
    "no_overrides": (flag, "Refuse to force results and to write entries."),
    "record": (verbatim, "A folder to record each run in."),
}
OPTIONS = {
    "params_file": "A parameter file. Arguments that are given override it.",
    "namespace": "The node's namespace.",
    "log_level": "debug, info, warn or error.",
    "package": "A package that builds the node with leaves of its own, to run in its place.",
    "executable": "That package's executable, if it is not named as the package is.",
    "rqt": "Open the live view in rqt.",
}
# Settings that launch itself reads.
LAUNCH_SETTINGS = (
    "launch-prefix",
    "launch-prefix-filter",
    "emulate_tty",
    "ros_namespace",
    "sigkill_timeout",
    "sigterm_timeout",
)


def refuse_unknown_arguments(context: LaunchContext) -> None:
    """Fails on an argument that was passed to this file, and that it does not declare.

    The context mixes those with the arguments of every file that includes this one. Only the
    including action has them apart, and launch offers no way to it but the stack. `ros2 launch`
    includes a file by such an action too.
    """
    callers = (frame.frame.f_locals.get("entity") for frame in inspect.stack(0))
    include = next((one for one in callers if isinstance(one, IncludeLaunchDescription)), None)
    known = [*PARAMETERS, *OPTIONS]
    for written, _ in include.launch_arguments if include else ():
        name = perform_substitutions(context, normalize_to_list_of_substitutions(written))
        if name not in known and name not in LAUNCH_SETTINGS:
            near = difflib.get_close_matches(name, known, 1)
            hint = f"did you mean `{near[0]}`?" if near else f"it takes {', '.join(known)}"
            raise ValueError(f"run.launch.py has no argument `{name}`; {hint}")


def find(document: object, name: str) -> Iterator[object]:
    """Every value that a parameter file gives the parameter `name`, for whichever node."""
    if isinstance(document, dict):
        for key, section in document.items():
            if key != "ros__parameters":
                yield from find(section, name)
            elif isinstance(section, dict) and name in section:
                yield section[name]


def processes(context: LaunchContext) -> list[Action]:
    """What to start, given the arguments."""
    refuse_unknown_arguments(context)
    given = context.launch_configurations

    def read(name: str, convert: Callable[[str], object]) -> object:
        try:
            return convert(given[name])
        except ValueError as error:
            raise ValueError(f"{name}:={given[name]}: {error}") from None

    overrides = {
        name: read(name, convert) for name, (convert, _) in PARAMETERS.items() if given[name]
    }
    # Launch itself only warns about a missing file, and goes on without it.
    params_files = (
        [Path(given["params_file"]).expanduser().resolve()] if given["params_file"] else []
    )
    documents = dict(enumerate(yaml.safe_load(path.read_bytes()) for path in params_files))
    timeouts = [
        DEFAULT_HALT_TIMEOUT_SECONDS,
        overrides.get("halt_timeout"),
        *find(documents, "halt_timeout"),
    ]
    halt_timeout = max(timeout for timeout in timeouts if isinstance(timeout, int | float))
    package = given["package"] or "bt_exec"
    share = get_package_share_path("bt_exec")
    node = partial(
        Node,
        namespace=given["namespace"] or None,
        output="screen",
        # A terminated launch leaves its processes running, so the kernel is asked to tell them.
        prefix=None if given.get("launch-prefix") else "setpriv --pdeathsig TERM",
    )

    actions: list[Action] = []
    if not any(name in overrides or any(find(documents, name)) for name in ("tree", "trees")):
        overrides["tree"] = verbatim(str(share / "trees" / "demo.xml"))
        servers = str(share / "demo" / "servers.py")
        actions.append(node(executable=sys.executable, arguments=[servers], exec_name="demo"))
    actions.append(
        node(
            package=package,
            executable=given["executable"] or package,
            exec_name=package,
            parameters=[*params_files, *([overrides] if overrides else [])],
            ros_arguments=["--log-level", given["log_level"]] if given["log_level"] else [],
            sigterm_timeout=str(halt_timeout + ESCALATION_MARGIN_SECONDS),
        )
    )
    if given["rqt"] and read("rqt", flag):
        # rqt caches its list of plugins for a day.
        plugin = ["--force-discover", "--standalone", "bt_exec_rqt.plugin.TreePlugin"]
        name = PurePosixPath("/", given.get("ros_namespace", ""), given["namespace"], "bt_exec")
        actions.append(
            Node(package="rqt_gui", executable="rqt_gui", arguments=[*plugin, "--args", str(name)])
        )
    return actions


def generate_launch_description() -> LaunchDescription:
    """The entry point for `ros2 launch`."""
    descriptions = {name: description for name, (_, description) in PARAMETERS.items()} | OPTIONS
    arguments = [
        DeclareLaunchArgument(name, default_value="", description=text)
        for name, text in descriptions.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=processes)])
