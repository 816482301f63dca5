"""The benchmark families of the literature, each as a tree with rules and as a model for spin."""

from collections import deque
from dataclasses import dataclass


@dataclass
class Family:
    """One instance, whose root is repeated. The model has an `ltl` block for each rule."""

    tree: str
    rules: str
    promela: str
    holds: dict[str, bool]


def document(body: str) -> str:
    return f'<root BTCPP_format="4"><BehaviorTree ID="Main">{body}</BehaviorTree></root>'


def checklist(n: int, join: str = "Sequence") -> Family:
    """n checks that may each fail in any tick, each with a backup that succeeds."""
    units = deque(
        f'<Fallback><Condition ID="Check" name="check_{i}"/><Backup name="backup_{i}"/></Fallback>'
        for i in range(n)
    )
    while len(units) > 1:
        units.append(f"<{join}>{units.popleft()}{units.popleft()}</{join}>")
    rules, holds, claims = "leaves:\n  Backup: {may: S}\nrules:\n", {}, ""
    for i in range(n):
        for name, sign in ((f"a{i}", ""), (f"b{i}", "!")):
            cause, then = f"failed('check_{i}')", f"{sign}succeeded('backup_{i}')"
            rules += f'  {name}: {{whenever: "{cause}", then: "{then}", within: 0}}\n'
            claims += f"ltl {name} {{ [] (done && failed{i} -> {sign}backed{i}) }}\n"
            holds[name] = not sign
    # Only one unit, which may be any, sets its flags. That spares spin 2^n states.
    steps = "".join(f"    if :: NOTE{i}(0) :: NOTE{i}(1) fi;\n" for i in range(n))
    notes = "".join(
        f"bit failed{i}, backed{i};\n"
        f"#define NOTE{i}(f) d_step {{ failed{i} = f && unit == {i}; backed{i} = failed{i} }}\n"
        for i in range(n)
    )
    promela = f"""bit done; byte unit;
{notes}active proctype tree() {{
  select(unit : 0 .. {n - 1});
  do :: done = 0;
{steps}    done = 1
  od
}}
{claims}"""
    return Family(document(units[0]), rules, promela, holds)


def binary_tree(depth: int) -> Family:
    """A counter that may step up or down, and a tree with a test for each of its values."""
    top = 2**depth

    def tests(low: int, high: int) -> str:
        if high - low == 1:
            return f'<ScriptCondition code="v == {low}"/>'
        middle = (low + high) // 2
        return f"<Fallback>{tests(low, middle)}{tests(middle, high)}</Fallback>"

    body = (
        '<Sequence><RunOnce><Script code="v := 0"/></RunOnce>'
        f'<Fallback><ScriptCondition name="AtMin" code="v == 0"/>'
        f'<ScriptCondition name="AtMax" code="v == {top}"/>'
        f'<Condition ID="Dec" _onFailure="v -= 1"/></Fallback>{tests(0, top)}'
        f'<Fallback><ScriptCondition code="v == {top}"/>'
        '<Condition ID="Inc" _onSuccess="v += 1"/></Fallback></Sequence>'
    )
    other = "failed('AtMax') || succeeded('AtMin') || started('Dec') || started('Inc')"
    rules = f"""rules:
  a: {{never: "ever(succeeded('AtMax')) && ({other})"}}
  b: {{never: "v >= {top}"}}
"""
    found = " || ".join(f"v == {value}" for value in range(top))
    promela = f"""short v; bit was_max, other, ok;
active proctype tree() {{
  do :: atomic {{
    other = 0;
    if :: v == 0 -> other = 1; ok = 1
       :: v == {top} -> was_max = 1; ok = 1
       :: else -> other = 1; if :: ok = 1 :: v--; ok = 0 fi
    fi;
    ok = ok && ({found});
    if :: ok && v != {top} -> other = 1; if :: v++ :: skip fi
       :: else
    fi;
    ok = 0
  }} od
}}
ltl a {{ [] !(was_max && other) }}
ltl b {{ [] (v < {top}) }}
"""
    return Family(document(body), rules, promela, {"a": True, "b": False})


def robot(n: int) -> Family:
    """A robot on an n by n grid, which goes to three goals, each of which may be anywhere."""
    moves = "".join(
        f'<Sequence><ScriptCondition code="{axis} {test} g{axis}"/>'
        f'<Script code="{axis} {step}= 1"/></Sequence>'
        for axis in "xy"
        for test, step in (("&lt;", "+"), ("&gt;", "-"))
    )
    body = (
        '<Sequence><RunOnce><Place _onSuccess="left := 3"/></RunOnce>'
        '<Sequence _skipIf="left == 0 || x != gx || y != gy"><Script code="left -= 1"/>'
        '<NewGoal _skipIf="left == 0"/></Sequence>'
        f'<Fallback _skipIf="left == 0">{moves}</Fallback></Sequence>'
    )
    cells = list(range(n))
    rules = f"""leaves:
  Place: {{may: S, set: {{x: {cells}, y: {cells}, gx: {cells}, gy: {cells}}}}}
  NewGoal: {{may: S, set: {{gx: {cells}, gy: {cells}}}}}
rules:
  arrives: {{whenever: "left > 0", then: "left == 0"}}
"""

    def pick(*names: str) -> str:
        return "; ".join(
            "if " + " ".join(f":: {name} = {cell}" for cell in cells) + " fi" for name in names
        )

    promela = f"""byte x, y, gx, gy, left = 3;
active proctype tree() {{
  atomic {{ {pick("x", "y", "gx", "gy")} }};
  do :: atomic {{
    left > 0;
    if :: x == gx && y == gy -> left--; if :: left > 0 -> {pick("gx", "gy")} :: else fi :: else fi;
    if :: left > 0 && x < gx -> x++ :: left > 0 && x > gx -> x--
       :: left > 0 && x == gx && y < gy -> y++ :: left > 0 && x == gx && y > gy -> y-- :: else fi
  }} od
}}
ltl arrives {{ <> (left == 0) }}
"""
    return Family(document(body), rules, promela, {"arrives": True})
