"""Nav2's interface types and stock trees, which are Nav2's own files and no part of this project.

They come from an installed Nav2, or from the folder $NAV2_FILES, which then holds the sources of
`nav2_msgs` and `bond`, and the `trees`.
"""

import importlib.util
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from .builds import IS_HUMBLE, ROOT, build_interfaces

FILES = Path(os.environ.get("NAV2_FILES", ROOT.parent / "shared" / "nav2"))

needs_jazzy = pytest.mark.skipif(
    IS_HUMBLE, reason="it uses types or fields that Humble's Nav2 lacks"
)

PACKAGE_XML = """<package format="3">
  <name>NAME</name><version>0.0.0</version><description>For a test.</description>
  <maintainer email="none@example.invalid">none</maintainer><license>Apache-2.0</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
  <export><build_type>ament_cmake</build_type></export>
</package>"""
CMAKE_LISTS = """cmake_minimum_required(VERSION 3.20)
project(NAME)
foreach(package ament_cmake rosidl_default_generators geometry_msgs nav_msgs)
  find_package(${package} REQUIRED)
endforeach()
file(GLOB files RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} action/* msg/* srv/*)
rosidl_generate_interfaces(NAME ${files} DEPENDENCIES geometry_msgs nav_msgs)
ament_package()
"""


def trees() -> Path:
    """The folder of the stock trees, which need not exist."""
    prefixes = os.environ["AMENT_PREFIX_PATH"].split(os.pathsep)
    installed = (Path(prefix, "share/nav2_bt_navigator/behavior_trees") for prefix in prefixes)
    return next(filter(Path.is_dir, installed), FILES / "trees")


def require(package: str) -> None:
    """Makes `nav2_msgs` or `bond` usable, here and in later children, or skips the test."""
    if importlib.util.find_spec(package):
        return
    if not (FILES / package).is_dir():
        pytest.skip(f"{package} is not installed, and NAV2_FILES does not hold its sources")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(shutil.copytree(FILES / package, Path(name) / package))
        (folder / "package.xml").write_text(PACKAGE_XML.replace("NAME", package))
        (folder / "CMakeLists.txt").write_text(CMAKE_LISTS.replace("NAME", package))
        build_interfaces(folder)
