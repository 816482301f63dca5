"""Values as text in YAML's flow syntax, which is how the executor gives and takes them."""

import json
import re
from typing import Any

# A quoted string, a bracket, a comma, or what lies between those.
_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[\[\]{},]|[^"\[\]{},]+|"')
_TYPE_COMMENT = re.compile(r"  # ([\w/]+)$")


def flow(value: Any) -> str:
    """A value from JSON, on one line."""
    if isinstance(value, dict):
        fields = (
            f"{key if key.isidentifier() else flow(key)}: {flow(value[key])}" for key in value
        )
        return "{" + ", ".join(fields) + "}"
    if isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        return "[" + ", ".join(map(flow, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def split_type(reply: str) -> tuple[str, str]:
    """The value in a reply of `~/get_entries`, and its ROS type if it has one."""
    comment = _TYPE_COMMENT.search(reply, max(len(reply) - 300, 0))
    return (reply[: comment.start()], comment[1]) if comment else (reply, "")


def indented(text: str, width: int) -> str:
    """Breaks the lists and messages that do not fit into `width`. Only white space changes."""
    tokens = _TOKEN.findall(text)
    # The length of each list or message, and those that hold others, by their first token.
    lengths: dict[int, int] = {}
    nested: set[int] = set()
    opened: list[tuple[int, int]] = []
    position = 0
    for at, token in enumerate(tokens):
        position += len(token)
        if token in ("[", "{"):
            nested.update(start for start, _ in opened[-1:])
            opened.append((at, position))
        elif token in ("]", "}") and opened:
            start, begin = opened.pop()
            lengths[start] = position - begin + 1

    lines, line = [], ""
    # For each open list or message, the column from which its commas end a line, if they do.
    breaks: list[int | None] = []
    for at, token in enumerate(tokens):
        ends_line = False
        if token in ("[", "{"):
            # The brackets that close the outer ones may follow on the same line.
            room = width - len(line) - len(breaks)
            is_inline = breaks[-1:] == [None] or lengths.get(at, width) < room
            is_plain_list = token == "[" and at not in nested
            breaks.append(None if is_inline else width - 22 if is_plain_list else 0)
            ends_line = not is_inline
        elif token in ("]", "}") and breaks:
            breaks.pop()
        elif token == "," and breaks:
            ends_line = breaks[-1] is not None and len(line) >= breaks[-1]
        line += token.lstrip(" ") if line.isspace() else token
        if ends_line:
            lines.append(line)
            line = "  " * len(breaks)
    return "\n".join([*lines, line])
