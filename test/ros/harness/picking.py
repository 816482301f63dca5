"""The order-picking example, run from the checkout. As a program, it sends one order."""

import sys
import tempfile
from pathlib import Path
from typing import Any

from .action_client import ActionClient
from .builds import ROOT, build_interfaces
from .executor import Executor
from .graph import Graph
from .tf import tf_message
from .waiting import wait_for

EXAMPLE = ROOT / "demo" / "picking"
NAMES = "bt_exec_demo/picking"


def build() -> None:
    """Makes the example's types and servers importable."""
    build_interfaces(EXAMPLE / "interfaces")
    tf_message()
    sys.path.append(str(EXAMPLE.parent))


def mission(graph: Graph, folder: Path) -> Executor:
    """bt_exec with the example's parameter file, as if the checkout were installed."""
    params = folder / "picking.yaml"
    params.write_text((EXAMPLE / "params.yaml").read_text().replace("package://bt_exec", str(ROOT)))
    return Executor(graph, folder, ros_args=["--params-file", params], lease=20)


class Order:
    """An accepted order. `feedback` collects."""

    def __init__(self, graph: Graph, items: list[str]) -> None:
        from bt_exec_picking import action

        self.feedback: list[Any] = []
        client = ActionClient(graph.node, action.Order, f"{NAMES}/order")
        wait_for(client.server_is_ready, "the order's server")
        sent = client.send_goal_async(
            action.Order.Goal(items=items), lambda got: self.feedback.append(got.feedback)
        )
        wait_for(sent.done, "the order to be accepted")
        self.handle = sent.result()
        self._ended = self.handle.get_result_async()

    def wait_end(self) -> Any:
        """The goal's `status` and `result`."""
        wait_for(self._ended.done, "the order to end", 120)
        return self._ended.result()


def main(items: list[str]) -> None:
    build()
    from picking_servers import Robot

    graph = Graph()
    graph.add(Robot(context=graph.context))
    with tempfile.TemporaryDirectory() as folder:
        node = mission(graph, Path(folder))
        try:
            result = Order(graph, items).wait_end().result
        finally:
            node.kill()
            graph.close()
    print()
    for one in result.results:
        print(f"{one.item:8}{'picked' if one.picked else one.reason}")
    sys.exit(0 if result.success else result.message)


if __name__ == "__main__":
    main(sys.argv[1:] or ["bolt", "cup", "gear", "soap", "piano"])
