"""The programs under test, and interface packages built on demand."""

import ctypes
import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import rclpy

ROOT = Path(__file__).resolve().parents[3]
TARGET = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")
IS_HUMBLE = os.environ["ROS_DISTRO"] == "humble"


def binary() -> Path:
    """The bt_exec under test: $BT_EXEC, or the debug build."""
    return Path(os.environ.get("BT_EXEC", TARGET / "debug" / "bt_exec")).absolute()


def example(name: str) -> Path:
    """A program from examples/, built beside the binary."""
    return binary().parent / "examples" / name


def shim(name: str, folder: Path) -> str:
    """Builds one of the harness's C files in `folder`, and returns the path to preload."""
    source, library = Path(__file__).with_name(f"{name}.c"), folder / f"{name}.so"
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library, "-ldl"], check=True)
    return str(library)


def build_interfaces(package: Path) -> Path:
    """Builds an interface package, and makes it usable in this process and its later children.

    Returns the install prefix. A build is reused until the sources or the ROS installation change.
    """
    digest = hashlib.sha256(rclpy.__file__.encode())
    for file in sorted(path for path in package.rglob("*") if path.is_file()):
        digest.update(bytes(file.relative_to(package)) + file.read_bytes())
    workspace = (TARGET / "interfaces" / digest.hexdigest()[:16]).resolve()
    workspace.mkdir(parents=True, exist_ok=True)
    with (workspace / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (workspace / "built").exists():
            _colcon_build(package, workspace)
            (workspace / "built").touch()
    _use(workspace / "install")
    return workspace / "install"


def _colcon_build(package: Path, workspace: Path) -> None:
    ignore = shutil.ignore_patterns("COLCON_IGNORE")
    shutil.copytree(package, workspace / "src", ignore=ignore, dirs_exist_ok=True)
    command = ["colcon", "build", "--merge-install", "--base-paths", "src", "--cmake-args"]
    command += ["-DBUILD_TESTING=OFF", f"-DPython3_EXECUTABLE={sys.executable}"]
    subprocess.run([*command, "-DCMAKE_INSTALL_RPATH=$ORIGIN"], cwd=workspace, check=True)


def _use(prefix: Path) -> None:
    site = next(prefix.glob("**/python3*/*-packages"))
    paths = {"AMENT_PREFIX_PATH": prefix, "LD_LIBRARY_PATH": prefix / "lib", "PYTHONPATH": site}
    for name, path in paths.items():
        os.environ[name] = os.pathsep.join(filter(None, [str(path), os.environ.get(name)]))
    sys.path.insert(0, str(site))
    # A running process does not see a new LD_LIBRARY_PATH, but finds loaded libraries by name.
    for library in prefix.glob("lib/*.so"):
        ctypes.CDLL(str(library))
