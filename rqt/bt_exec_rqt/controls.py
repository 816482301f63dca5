"""The commands that act on the executor, and when each of them makes sense."""

from collections.abc import Callable
from functools import partial

from python_qt_binding.QtGui import QIcon
from python_qt_binding.QtWidgets import QMenu, QToolBar, QWidget

from . import style
from .bars import Replies
from .commands import Commands, toolbar
from .link import OVERRIDES, OVERRIDES_ARE_OFF, Link
from .run import Run
from .session import Session


class Controls:
    """Has a toolbar for the run, and a toolbar and a menu for one node."""

    def __init__(self, window: QWidget, commands: Commands, link: Link, replies: Replies) -> None:
        self._commands, self._link, self._replies = commands, link, replies
        self._session = Session()
        self._node: int | None = None
        # The latest run at which the executor was asked whether it takes overrides.
        self._asked_at: Run | None = None
        self._tips: dict[str, str] = {}
        # The service that each command needs.
        self._services: dict[str, str] = {}
        self.run_bar, self.node_bar, self.menu = toolbar(), toolbar(), QMenu(window)

        for name, tip, key, icon in (
            ("Start", "Load the tree and run it", "", style.icon("r")),
            ("Stop", "Halt the run", "", style.icon("h")),
            ("Pause", "Cancel the live goals, and keep the tree's place", "F6", style.icon("p")),
            ("Resume", "Go on, and send the interrupted goals again", "F8", style.icon("r")),
            ("Step", "Run until the next leaf would start", "F10", style.icon("step")),
        ):
            send = partial(self._send, name)
            self._add(self.run_bar, name, name.lower(), tip, send, key, icon)

        tip, icon = "Pause the run before the selected node starts", style.breakpoint_icon()
        toggle = self._toggle_breakpoint
        self._add(self.node_bar, "Breakpoint", "set_breakpoints", tip, toggle, "F9", icon)
        commands["Breakpoint"].setCheckable(True)
        clear = partial(self._send, "Clear all breakpoints", "*", False)
        self._add(None, "Clear all breakpoints", "set_breakpoints", "", clear)
        for name, result in (("Force success", "success"), ("Force failure", "failure")):
            tip = f"Cancel the selected node's goal, and make {result} its next result"
            force = partial(self._send_for_node, name, result)
            self._add(self.node_bar, name, "force", tip, force, icon=style.icon(result[0]))
        undo = partial(self._send_for_node, "Take back a forced result", "none")
        self._add(None, "Take back a forced result", "force", "", undo)

    def show_session(self, session: Session, node: int | None) -> None:
        """Enables what makes sense now. `node` is the one that the commands for a node act on."""
        self._session, self._node = session, node
        # A new run may be that of a restarted executor.
        if session.is_present and session.run is not self._asked_at:
            self._asked_at = session.run
            self._link.ask_about_overrides()
        frame, is_fresh = session.frame, session.silence is None
        is_on = is_fresh and frame.is_on and not frame.is_ending
        is_paused = frame.state == "PAUSED" or frame.is_pausing
        makes_sense = {
            "Start": not (is_fresh and frame.is_on),
            "Pause": is_on and not is_paused,
            "Resume": is_on and is_paused,
            "Step": is_on and not frame.is_pausing,
            "Breakpoint": is_fresh and node is not None,
            "Clear all breakpoints": is_fresh,
        }
        for name, service in self._services.items():
            is_due = session.is_present and makes_sense.get(name, is_on and node is not None)
            # Whoever looks at the past must still be able to stop the robot.
            self._commands[name].setEnabled(
                (is_due or name == "Stop") and self._link.offers(service)
            )
            is_off = service in OVERRIDES and self._link.refuses_overrides
            self._commands[name].setToolTip(OVERRIDES_ARE_OFF if is_off else self._tips[name])
        self._commands["Breakpoint"].setChecked(node in frame.breakpoints)

    def _add(
        self,
        bar: QToolBar | None,
        name: str,
        service: str,
        tip: str,
        run: Callable[[], None],
        key: str = "",
        icon: QIcon | None = None,
    ) -> None:
        self._services[name] = service
        action = self._commands.add(bar, name, tip, run, key, icon)
        self._tips[name] = action.toolTip()
        action.setAutoRepeat(False)
        if bar is not self.run_bar:
            self.menu.addAction(action)

    def _toggle_breakpoint(self) -> None:
        self._send_for_node("Breakpoint", self._node not in self._session.frame.breakpoints)

    def _send_for_node(self, command: str, value: bool | str) -> None:
        if self._session.run is not None and self._node is not None:
            self._send(command, self._session.run.outline.path(self._node), value)

    def _send(self, command: str, name: str = "", value: bool | str = "") -> None:
        # Only Stop can be pressed in the past, and its effect is to be seen.
        self._session.position = None
        self._link.call(self._services[command], self._replies.await_reply(command), name, value)
