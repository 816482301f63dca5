"""Times `bt_exec verify` and spin, each from its model to its verdicts, and checks that they agree.

usage: verify.py BT_EXEC [--small] [--no-spin]
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from families import Family, binary_tree, checklist, robot


@dataclass
class Cost:
    seconds: float = 0
    cpu: float = 0
    mebibytes: float = 0

    def run(self, folder: Path, *command: str) -> str:
        began = time.monotonic()
        with subprocess.Popen(
            command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        ) as process:
            output = process.stdout.read() if process.stdout else ""
            usage = os.wait4(process.pid, 0)[2]
        self.seconds += time.monotonic() - began
        self.cpu += usage.ru_utime + usage.ru_stime
        self.mebibytes = max(self.mebibytes, usage.ru_maxrss / 1024)
        return output

    def __str__(self) -> str:
        return f"{self.seconds:7.3f} s, {self.cpu:7.3f} s of CPU, {self.mebibytes:4.0f} MiB"


def by_bt_exec(
    binary: str, family: Family, folder: Path, cost: Cost
) -> tuple[dict[str, bool | None], int]:
    (folder / "tree.xml").write_text(family.tree)
    (folder / "rules.yaml").write_text(family.rules)
    arguments = ["tree.xml", "--rules", "rules.yaml", "--json", "--runs", "runs", "--repeat"]
    report = json.loads(cost.run(folder, binary, "verify", *arguments))
    holds = {"proved": True, "violated": False}
    return {name: holds.get(rule["verdict"]) for name, rule in report["rules"].items()}, report[
        "states"
    ]


def by_spin(family: Family, folder: Path, cost: Cost, is_large: bool) -> dict[str, bool | None]:
    """One verifier is compiled for all claims, and optimized only for a large search."""
    (folder / "model.pml").write_text(family.promela)
    cost.run(folder, "spin", "-a", "model.pml")
    cost.run(folder, "gcc", "-O2" if is_large else "-O0", "-w", "-DNOREDUCE", "-o", "pan", "pan.c")

    def holds(name: str) -> bool | None:
        output = cost.run(
            folder, "./pan", "-a", "-n", "-m100000", "-w24" if is_large else "-w16", "-N", name
        )
        if "errors: 1" in output:
            return False
        return True if "errors: 0" in output and "too small" not in output else None

    return {name: holds(name) for name in family.holds}


def main() -> int:
    binary, small = str(Path(sys.argv[1]).resolve()), "--small" in sys.argv
    has_spin = "--no-spin" not in sys.argv and bool(shutil.which("spin") and shutil.which("gcc"))
    if not has_spin:
        print("spin is not run: it needs `spin` and `gcc`")
    units, depth, cells = (6, 4, 4) if small else (50, 10, 30)
    families = {
        f"checklist, n = {units}": checklist(units),
        f"checklist with Parallel, n = {units}": checklist(units, "Parallel"),
        f"binary tree, d = {depth}": binary_tree(depth),
        f"simple robot, {cells} x {cells}": robot(cells),
    }
    wrong = 0
    for name, family in families.items():
        with tempfile.TemporaryDirectory() as folder:
            ours, theirs = Cost(), Cost()
            verdicts, states = by_bt_exec(binary, family, Path(folder), ours)
            print(f"{name}: {states} states\n  bt_exec {ours}", flush=True)
            all_verdicts = {"bt_exec": verdicts}
            if has_spin:
                all_verdicts["spin"] = by_spin(family, Path(folder), theirs, states > 100_000)
                print(f"  spin    {theirs}", flush=True)
            for tool in (tool for tool, given in all_verdicts.items() if given != family.holds):
                print(f"  {tool} is wrong: {all_verdicts[tool]}")
                wrong += 1
    return min(wrong, 1)


if __name__ == "__main__":
    sys.exit(main())
