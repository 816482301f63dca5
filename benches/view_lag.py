"""Measures how far the rqt plugin's picture is behind the executor, at 1,000 nodes and 100 Hz.

With ROS sourced, and rqt and a display at hand:

    PYTHONPATH=rqt:scripts:$PYTHONPATH python benches/view_lag.py target/release/bt_exec
"""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable

import rclpy
from bt_exec_rqt.frame import Frame
from bt_exec_rqt.link import Link
from bt_exec_rqt.widget import TreeWidget
from isolate import isolate
from python_qt_binding.QtCore import QEvent, QEventLoop, QObject, QTimer
from python_qt_binding.QtWidgets import QApplication

SECONDS = 20
# Every node is ticked in every tick, and two thirds of them change their result.
CHECK = '<ForceSuccess><Sequence><ScriptCondition code="{}flip"/></Sequence></ForceSuccess>'
GROUP = "<Sequence>" + (CHECK.format("") + CHECK.format("!")) * 5 + CHECK.format("") + "</Sequence>"
# These count in binary, so that no two recent ticks look alike and each picture has to be painted.
BITS = "".join(
    f'<ForceSuccess><ScriptCondition code="(n &amp; {1 << bit}) != 0"/></ForceSuccess>'
    for bit in range(5)
)
TREE = f"""<root BTCPP_format="4"><BehaviorTree ID="Main"><ReactiveSequence>
  <Script code="flip = !flip; n += 1"/>{GROUP * 29}{BITS}<AlwaysSuccess/><Sleep msec="600000"/>
</ReactiveSequence></BehaviorTree></root>"""


class Meter(QObject):
    """Notes for each tick how long it took until a picture at least as new was painted."""

    def __init__(self, widget: TreeWidget) -> None:
        super().__init__()
        self.lags: list[float] = []
        self._widget, self._painted = widget, widget.graph.frame.moment
        widget.graph.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() != QEvent.Type.Paint or self._widget.session.run is None:
            return False
        watched.event(event)
        now, shown = time.time(), self._widget.graph.frame.moment
        for frame in reversed(self._widget.session.run.frames):
            if frame.moment <= self._painted:
                break
            if frame.moment <= shown:
                self.lags.append(now - frame.wall)
        self._painted = shown
        return True


def pause(seconds: float) -> None:
    loop = QEventLoop()
    QTimer.singleShot(int(seconds * 1000), loop.quit)
    loop.exec()


def pace(first: Frame, last: Frame) -> str:
    ticks, seconds = last.tick - first.tick, last.seconds - first.seconds
    return f"{ticks} ticks in {seconds:.2f} s, {last.overruns - first.overruns} overruns"


def measure(widget: TreeWidget, name: str, prepare: Callable[[], None]) -> None:
    prepare()
    pause(1)
    meter, cpu, first = Meter(widget), time.process_time(), widget.graph.frame
    pause(SECONDS)
    widget.graph.removeEventFilter(meter)
    last, lags = widget.graph.frame, [1000 * lag for lag in meter.lags]
    print(
        f"{name}: {pace(first, last)}, {len(lags)} ticks painted;",
        f"lag median {statistics.median(lags):.0f} ms,",
        f"99% {statistics.quantiles(lags, n=100)[-1]:.0f} ms, most {max(lags):.0f} ms;",
        f"plugin's CPU {(time.process_time() - cpu) / SECONDS:.0%}",
    )


def main() -> None:
    with isolate():
        settings = [
            f"tree:='{TREE}'",
            "blackboard.flip:=false",
            "blackboard.n:=0",
            "autostart:=true",
        ]
        arguments = [word for setting in settings for word in ("-p", setting)]
        node = subprocess.Popen([sys.argv[1], "--ros-args", "--log-level", "warn", *arguments])
        try:
            rclpy.init(args=[])
            application = QApplication([])
            pause(SECONDS)
            widget = TreeWidget(Link(rclpy.get_default_context()))
            widget.show()
            pause(4)
            if widget.session.run is None:
                sys.exit("Nothing was heard from the executor.")
            first = widget.session.run.frames[0]
            print(f"unwatched: {pace(Frame(), first)}")
            measure(widget, "as opened", application.processEvents)
            measure(widget, "all nodes in view", widget.graph.unfold_all)
            measure(
                widget,
                "unfolded, readable",
                lambda: widget.graph.zoom(0.7 / widget.graph.view.scale),
            )
        finally:
            node.terminate()
            node.wait()


if __name__ == "__main__":
    main()
