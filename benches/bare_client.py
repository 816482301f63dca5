"""The least that an action client can be in rclpy. Sends COUNT goals on /work in turn."""

import sys

import rclpy
from bt_exec_test_interfaces.action import Work
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor


def main(count: int) -> None:
    rclpy.init(args=[])
    node = rclpy.create_node("bare_client", start_parameter_services=False)
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    client = ActionClient(node, Work, "/work")
    client.wait_for_server(30)
    for _ in range(count):
        accepted = client.send_goal_async(Work.Goal())
        executor.spin_until_future_complete(accepted, 30)
        executor.spin_until_future_complete(accepted.result().get_result_async(), 30)


if __name__ == "__main__":
    main(int(sys.argv[1]))
