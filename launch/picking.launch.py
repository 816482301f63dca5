"""Runs the order-picking example: its pretend robot, and bt_exec waiting for an order."""

import importlib.util
import sys

from ament_index_python.packages import get_package_share_path
from launch.actions import IncludeLaunchDescription
from launch.launch_description import LaunchDescription
from launch_ros.actions import Node


def generate_launch_description() -> LaunchDescription:
    """The entry point for `ros2 launch`. The arguments of run.launch.py apply, such as `rqt`."""
    share = get_package_share_path("bt_exec")
    example = share / "demo" / "picking"
    if not importlib.util.find_spec("bt_exec_picking"):
        sys.exit(
            "The example's interfaces are not built. In your workspace, run:\n"
            f"  colcon build --paths {example / 'interfaces'} && source install/setup.bash"
        )
    robot = Node(
        executable=sys.executable,
        arguments=[str(share / "demo" / "picking_servers.py")],
        exec_name="robot",
        output="screen",
        prefix="setpriv --pdeathsig TERM",
    )
    mission = IncludeLaunchDescription(
        str(share / "launch" / "run.launch.py"),
        launch_arguments=[("params_file", str(example / "params.yaml"))],
    )
    return LaunchDescription([robot, mission])
