"""TF as a robot publishes it."""

import importlib
import importlib.util
import math
import tempfile
from pathlib import Path
from typing import Any

from builtin_interfaces.msg import Time
from geometry_msgs.msg import TransformStamped

from .builds import build_interfaces

# All of tf2_msgs that goes over /tf, for a ROS that lacks the package.
STAND_IN = {
    "msg/TFMessage.msg": "geometry_msgs/TransformStamped[] transforms\n",
    "package.xml": """<package format="3">
  <name>tf2_msgs</name><version>0.0.0</version><description>For a test.</description>
  <maintainer email="none@example.invalid">none</maintainer><license>Apache-2.0</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
  <export><build_type>ament_cmake</build_type></export>
</package>""",
    "CMakeLists.txt": """cmake_minimum_required(VERSION 3.20)
project(tf2_msgs)
find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
rosidl_generate_interfaces(tf2_msgs msg/TFMessage.msg DEPENDENCIES geometry_msgs)
ament_package()
""",
}


def tf_message() -> Any:
    """The type TFMessage, built if it is not installed. Nodes that start later have it too."""
    if not importlib.util.find_spec("tf2_msgs"):
        with tempfile.TemporaryDirectory() as folder:
            (Path(folder) / "msg").mkdir()
            for name, text in STAND_IN.items():
                (Path(folder) / name).write_text(text)
            build_interfaces(Path(folder))
    return importlib.import_module("tf2_msgs.msg").TFMessage


def stamp(seconds: float) -> Time:
    sec, nanosec = divmod(round(seconds * 1e9), 10**9)
    return Time(sec=sec, nanosec=nanosec)


def link(parent: str, child: str, time: float = 0, x: float = 0, yaw: float = 0) -> Any:
    """The child's place in its parent."""
    message = TransformStamped(child_frame_id=child)
    message.header.frame_id, message.header.stamp = parent, stamp(time)
    message.transform.translation.x = float(x)
    rotation = message.transform.rotation
    rotation.z, rotation.w = math.sin(yaw / 2), math.cos(yaw / 2)
    return message
