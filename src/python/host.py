"""Imports one function for bt_exec, and calls it on request.

Its arguments are the manifest's folder, the function's dotted name, and the names of its outputs.
It starts with the socket for calls as stdin, the one for halts as stdout, and the log as stderr.
"""

import sys

# The working directory is no place to look for modules.
sys.path[:] = [folder for folder in sys.path if folder]
# A cached module would hide an edit that is made within the same second.
sys.dont_write_bytecode = True

import faulthandler  # noqa: E402
import importlib  # noqa: E402
import inspect  # noqa: E402
import os  # noqa: E402
import pickle  # noqa: E402
import threading  # noqa: E402
from collections.abc import Callable, Iterator, Mapping, MutableMapping  # noqa: E402
from typing import Any  # noqa: E402

DEPTH = 64
SCALARS = (bool, int, float, str, bytes)


class Record(MutableMapping):
    """A message or a record. `pose.x` and `pose["x"]` are the same."""

    def __getitem__(self, name: str) -> Any:
        return self.__dict__[name]

    def __setitem__(self, name: str, value: Any) -> None:
        self.__dict__[name] = value

    def __delitem__(self, name: str) -> None:
        del self.__dict__[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.__dict__)

    def __len__(self) -> int:
        return len(self.__dict__)

    def __eq__(self, other: object) -> bool:
        return self.__dict__ == (other.__dict__ if isinstance(other, Record) else other)

    def __repr__(self) -> str:
        return repr(self.__dict__)


def readable(value: Any) -> Any:
    """An input, with a Record for each dict."""
    if type(value) is dict:
        record = Record()
        record.__dict__ = {name: readable(field) for name, field in value.items()}
        return record
    return [readable(item) for item in value] if type(value) is list else value


def fields_of(value: Any) -> Mapping | None:
    if hasattr(value, "get_fields_and_field_types"):
        return {name: getattr(value, name) for name in value.get_fields_and_field_types()}
    if hasattr(value, "__dataclass_fields__"):
        return {name: getattr(value, name) for name in value.__dataclass_fields__}
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return value._asdict()
    if isinstance(value, Record) or type(value).__name__ == "SimpleNamespace":
        return vars(value)
    return value if isinstance(value, Mapping) else None


def plain(value: Any, depth: int = 0) -> Any:
    """An output, made of only what the blackboard can hold."""
    if type(value) in SCALARS:
        return value
    if depth > DEPTH:
        raise ValueError(f"it nests deeper than the limit of {DEPTH}")
    if (fields := value if type(value) is dict else fields_of(value)) is not None:
        return {str(name): plain(field, depth + 1) for name, field in fields.items()}
    if isinstance(value, list | tuple | range):
        return [plain(item, depth + 1) for item in value]
    if isinstance(value, bytearray) or getattr(value, "typecode", "") == "B":
        return bytes(value)
    if hasattr(value, "tolist"):
        return plain(value.tolist(), depth + 1)
    if hasattr(value, "_value_"):
        return plain(value._value_, depth + 1)
    raise TypeError(f"the blackboard cannot hold {type(value).__name__}")


def reply_to(result: Any, outputs: list[str]) -> dict[str, Any]:
    if not isinstance(result, Mapping):
        verdict = result.tolist() if hasattr(result, "tolist") else result
        if verdict is None or verdict is True:
            return {}
        found = f"{type(result).__name__}, and not a dict of outputs, a bool or None"
        return {"failure": f"returned {False if verdict is False else found}"}
    values = {}
    for name in result:
        if name not in outputs:
            return {"failure": f"returned `{name}`, which is not one of its output ports"}
        try:
            if result[name] is not None:
                values[name] = plain(result[name])
        except (TypeError, ValueError) as error:
            return {"failure": f"the output `{name}`: {error}"}
    return {"outputs": values}


def report(error: BaseException, locate: bool = False) -> dict[str, Any]:
    """The reply for an exception. Its traceback leaves out this file and the import system."""
    import traceback

    summary = traceback.TracebackException.from_exception(error)
    summary.stack[:] = [
        frame
        for frame in summary.stack
        if not frame.filename.startswith("<") and frame.filename != importlib.__file__
    ]
    failure = type(error).__name__ + (f": {text}" if (text := str(summary)) else "")
    if locate and summary.stack:
        failure += f", at {summary.stack[-1].filename}:{summary.stack[-1].lineno}"
    reply = {"failure": failure[:1000], "traceback": "".join(summary.format())[-20_000:]}
    return {key: text.encode(errors="replace").decode() for key, text in reply.items()}


def describe(function: Callable) -> dict[str, Any]:
    is_lazy = (inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction)
    if any(test(function) for test in is_lazy):
        raise TypeError("a leaf is a plain function, without `async` or `yield`")
    found = inspect.signature(function).parameters.values()
    if any(one.kind is one.POSITIONAL_ONLY and one.default is one.empty for one in found):
        raise TypeError("a leaf takes its arguments by name")
    named = [one for one in found if one.kind in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY)]
    return {
        "arguments": [one.name for one in named],
        "required": [one.name for one in named if one.default is one.empty],
        "takes_any": any(one.kind is one.VAR_KEYWORD for one in found),
    }


class Host:
    """The two sockets. Each call has a number, by which its halt names it."""

    def __init__(self) -> None:
        os.closerange(3, 65_536)
        self.calls, self.replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(0), "wb")
        self.halts = os.fdopen(os.dup(1), "rb")
        self.events: dict[int, threading.Event] = {}
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)

    def send(self, data: bytes) -> None:
        self.replies.write(len(data).to_bytes(8, "big") + data)
        self.replies.flush()

    def watch_halts(self) -> None:
        while number := self.halts.read(8):
            self.events.setdefault(int.from_bytes(number, "big"), threading.Event()).set()

    def serve(self, function: Callable, outputs: list[str], wants_halt: bool) -> None:
        if wants_halt:
            threading.Thread(target=self.watch_halts, daemon=True).start()
        number = 0
        while size := self.calls.read(8):
            number += 1
            inputs = vars(readable(pickle.loads(self.calls.read(int.from_bytes(size, "big")))))
            if wants_halt:
                inputs["halt"] = self.events.setdefault(number, threading.Event())
            try:
                reply = pickle.dumps(reply_to(function(**inputs), outputs), 3)
            except BaseException as error:
                reply = pickle.dumps(report(error), 3)
            self.events.pop(number, None)
            self.send(reply)


def main() -> None:
    host = Host()
    faulthandler.enable()
    _, folder, name, *outputs = sys.argv
    sys.argv[:] = [name]
    sys.path.insert(0, folder)
    module, _, attribute = name.rpartition(".")
    try:
        function = getattr(importlib.import_module(module), attribute)
        signature = describe(function)
    except BaseException as error:
        host.send(pickle.dumps(report(error, locate=True), 3))
        return
    host.send(pickle.dumps({"signature": signature}, 3))
    host.serve(function, outputs, "halt" in signature["arguments"])


if __name__ == "__main__":
    main()
