"""Times `bt_exec check` on large trees, and past the limits. Usage: large_trees.py BINARY"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path


def tree(name: str, body: str) -> str:
    return f'<BehaviorTree ID="{name}"><Sequence>{body}</Sequence></BehaviorTree>'


def leaves(count: int) -> str:
    return tree("Main", "<AlwaysSuccess/>\n" * count)


def scripts(count: int) -> str:
    script = '<Script name="n{0}" code="k{0} := {0} + 1" _skipIf="k0 > 2"/>\n'
    return tree("Main", "".join(map(script.format, range(count))))


def chain(levels: int, copies: int) -> str:
    """Trees that each hold copies of the next."""
    trees = (tree(f"T{level}", f'<SubTree ID="T{level + 1}"/>' * copies) for level in range(levels))
    return (
        tree("Main", '<SubTree ID="T0"/>') + "".join(trees) + tree(f"T{levels}", "<AlwaysSuccess/>")
    )


CASES: dict[str, Callable[[], str]] = {
    "10,000 leaves": partial(leaves, 10_000),
    "100,000 leaves": partial(leaves, 100_000),
    "10,000 scripts": partial(scripts, 10_000),
    "100,000 scripts": partial(scripts, 100_000),
    "too many bytes": partial(leaves, 2_000_000),
    "too many elements": lambda: tree("Main", '<a b="" c=""/>' * 1_000_000),
    "too deep": lambda: tree("Main", "<Inverter>" * 1_000_000),
    "subtrees that multiply": partial(chain, 60, 2),
    "a long chain of subtrees": partial(chain, 80_000, 1),
    "a cycle of subtrees": lambda: tree("Main", '<SubTree ID="Main"/>'),
    "a script too deep at the end of 10 MiB": lambda: tree(
        "Main", f'<Script code="{"a:=-1;" * 1_740_000}{"(" * 300}"/>'
    ),
}


def write(case: str, path: Path) -> None:
    path.write_text(f'<root BTCPP_format="4" main_tree_to_execute="Main">{CASES[case]()}</root>')


def main(binary: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "tree.xml")
        for case in CASES:
            # Written elsewhere, since a child's peak memory starts from its parent's.
            writer = multiprocessing.Process(target=write, args=(case, path))
            writer.start()
            writer.join()
            start = time.monotonic()
            check = subprocess.Popen([binary, "check", path], stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(check.pid, 0)
            verdict = "refused" if status else "loaded"
            milliseconds = (time.monotonic() - start) * 1e3
            print(f"{case}: {verdict} in {milliseconds:.0f} ms, {usage.ru_maxrss / 1024:.0f} MiB")


if __name__ == "__main__":
    main(sys.argv[1])
