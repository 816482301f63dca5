"""Drives bt_exec from outside, against real ROS 2 servers. See docs/testing.md."""

from .action_client import ActionClient
from .action_server import ActionServer, Goal, Script
from .builds import IS_HUMBLE, ROOT, binary, build_interfaces, example
from .executor import Entry, Executor, Status, document
from .graph import Graph
from .server_process import ServerProcess
from .service_server import ServiceServer
from .stock_server import StockServer
from .waiting import wait_for

WORK = "bt_exec_test_interfaces/action/Work"

__all__ = [
    "IS_HUMBLE",
    "ROOT",
    "WORK",
    "ActionClient",
    "ActionServer",
    "Entry",
    "Executor",
    "Goal",
    "Graph",
    "Script",
    "ServerProcess",
    "ServiceServer",
    "Status",
    "StockServer",
    "binary",
    "build_interfaces",
    "document",
    "example",
    "wait_for",
    "work",
]


def work(action: str, **attributes: object) -> str:
    """A RosAction leaf that sends a Work goal, labelled with the leaf's name."""
    name = attributes.setdefault("name", action)
    written = "".join(f' {key}="{value}"' for key, value in attributes.items())
    return f'<RosAction action="{action}" type="{WORK}" goal.label="{name}"{written}/>'
