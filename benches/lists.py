"""Times scripts on long lists, beside CPython, in CPU time. Usage: lists.py BT_EXEC"""

import math
import resource
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path
from types import SimpleNamespace

# Each task as a script, and in Python.
TASKS = {
    "map": ("out := map(numbers, x -> x * 2 + 1)", "out = [x * 2 + 1 for x in numbers]"),
    "filter": (
        "out := filter(path, p -> p.position.x > 10)",
        "out = [p for p in path if p.position.x > 10]",
    ),
    "path_length": (
        "out := path_length(path)",
        "points = [(p.position.x, p.position.y, p.position.z) for p in path]\n"
        "out = sum(map(math.dist, points, points[1:]))",
    ),
}


def cpu_time(command: list[str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def per_tick(binary: str, count: int, code: str, ticks: int) -> float:
    """What one more tick of `code` takes in `sim`, with lists of `count` items."""
    start = f"numbers := {list(range(count))}; path := map(numbers, x -> pose(x, 0, 0)); list := []"
    body = (
        f'<Sequence><RunOnce><Script code="{start}"/></RunOnce><Script code="{code}"/></Sequence>'
    )
    with tempfile.TemporaryDirectory() as folder:
        tree = Path(folder, "tree.xml")
        tree.write_text(
            f'<root BTCPP_format="4"><BehaviorTree ID="Main">{body}</BehaviorTree></root>'
        )
        command = [binary, "sim", str(tree), "--quiet", "--ticks"]
        short, long = (
            min(cpu_time([*command, str(run)]) for _ in range(3)) for run in (1, ticks + 1)
        )
    return (long - short) / ticks


def measure(binary: str, count: int) -> None:
    numbers = [float(x) for x in range(count)]
    path = [SimpleNamespace(position=SimpleNamespace(x=x, y=0.0, z=0.0)) for x in numbers]
    names = {"numbers": numbers, "path": path, "half": numbers[: count // 2], "math": math}
    runs = 3_000_000 // count

    def in_python(code: str) -> float:
        return (
            min(timeit.repeat(code, timer=time.process_time, repeat=3, number=runs, globals=names))
            / runs
        )

    def report(task: str, ours: float, theirs: float) -> None:
        print(f"{task:24}{count:>8}{ours * 1e9:>10.1f}{theirs * 1e9:>10.1f}")

    for task, (code, python) in TASKS.items():
        report(task, per_tick(binary, count, code, runs) / count, in_python(python) / count)
    # One item a tick, so the time includes the tick.
    # Python's `+` copies the list, which is half full on average.
    append = per_tick(
        binary, 0, f"len(list) == {count} ? list = [] : 0; list = list + [1]", 1_000_000
    )
    report("list = list + [x]", append, in_python("out = half + [1]"))


if __name__ == "__main__":
    print(f"{'ns an item':24}{'items':>8}{'bt_exec':>10}{'CPython':>10}")
    for items in (1_000, 100_000):
        measure(sys.argv[1], items)
