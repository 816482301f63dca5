"""Leaves and publishers for the tests of topics."""

from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy, qos_profile_sensor_data
from std_msgs.msg import Float32

from .graph import Graph
from .waiting import wait_for

LATCHED = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# No regular tick comes while a test waits.
SLOW_TICKS = {"tick_rate": 0.01}


def level(attributes: str = "", name: str = "level") -> str:
    """A RosSubscribe on the topic `level`."""
    return f'<RosSubscribe name="{name}" topic="level" type="std_msgs/msg/Float32" {attributes}/>'


class Sensor:
    """Publishes `value` on the topic `level` at 100 Hz, or nothing while it is None."""

    def __init__(self, graph: Graph, value: float | None, qos: Any = qos_profile_sensor_data):
        self.value, self._graph = value, graph
        self.publisher = graph.node.create_publisher(Float32, "level", qos)
        self._timer = graph.node.create_timer(0.01, self._publish)

    def _publish(self) -> None:
        if self.value is not None:
            self.send(self.value)

    def send(self, *values: float) -> None:
        """Publishes the values at once."""
        for value in values:
            self.publisher.publish(Float32(data=float(value)))

    def connect(self) -> None:
        """Waits until a reliable subscription is the only one, and so gets all that is sent."""

        def is_connected() -> bool:
            found = self._graph.node.get_subscriptions_info_by_topic("level")
            asked = [endpoint.qos_profile.reliability for endpoint in found]
            matched = self.publisher.get_subscription_count()
            return asked == [ReliabilityPolicy.RELIABLE] and matched == 1

        wait_for(is_connected, "a reliable subscription")

    def close(self) -> None:
        node = self._graph.node
        self._graph.between_callbacks(
            lambda: (node.destroy_timer(self._timer), node.destroy_publisher(self.publisher))
        )
