"""Times scripts on long lists, beside the same work in CPython. Usage: lists.py BT_EXEC"""

import math
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path
from types import SimpleNamespace

# Each task as a script, and as Python's quickest plain way to do it.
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


def run(binary: str, count: int, code: str, ticks: int) -> float:
    """The least of five times that `sim` takes to make lists of `count` items and run `code` once a tick."""
    start = f"numbers := {list(range(count))}; path := map(numbers, x -> pose(x, 0, 0)); list := []"
    with tempfile.TemporaryDirectory() as folder:
        tree = Path(folder, "tree.xml")
        tree.write_text(f"""<root BTCPP_format="4"><BehaviorTree ID="Main"><Sequence>
            <RunOnce><Script code="{start}"/></RunOnce><Script code="{code}"/></Sequence></BehaviorTree></root>""")
        command = [binary, "sim", str(tree), "--quiet", "--ticks", str(ticks)]
        return min(timeit.repeat(lambda: subprocess.run(command, check=True), repeat=5, number=1))


def per_tick(binary: str, count: int, code: str, ticks: int) -> float:
    return (run(binary, count, code, ticks + 1) - run(binary, count, code, 1)) / ticks


def main(binary: str) -> None:
    print(f"{'ns an item':24}{'items':>8}{'bt_exec':>10}{'CPython':>10}")
    for count in (1_000, 100_000):
        numbers = [float(x) for x in range(count)]
        path = [SimpleNamespace(position=SimpleNamespace(x=x, y=0.0, z=0.0)) for x in numbers]
        names = {"numbers": numbers, "path": path, "math": math}

        def report(task: str, ours: float, python: str, count: int = count, names: dict[str, object] = names) -> None:
            theirs = min(timeit.repeat(python, number=1, repeat=2_000_000 // count if count < 2000 else 3, globals=names))
            print(f"{task:24}{count:>8}{ours / count * 1e9:>10.1f}{theirs / count * 1e9:>10.1f}")

        for task, (code, python) in TASKS.items():
            report(task, per_tick(binary, count, code, 10_000_000 // count), python)
        # One item a tick, so the time includes the ticks. Python's `list + [x]` copies, and its `+=` does not.
        code = f"len(list) == {count} ? list = [] : 0; list = list + [1]"
        report("append", per_tick(binary, 0, code, 2_000_000) * count, "out = []\nfor x in numbers: out += [x]")


if __name__ == "__main__":
    main(sys.argv[1])
