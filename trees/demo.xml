<?xml version="1.0"?>
<!-- Three goals at once, on the servers of demo/servers.py. When two have succeeded, the third is cancelled. -->
<root BTCPP_format="4">
  <BehaviorTree ID="Demo">
    <Parallel success_count="2" failure_count="2">
      <RosAction name="drive" action="bt_exec_demo/drive" type="test_msgs/action/Fibonacci" goal.order="20"/>
      <RosAction name="lift" action="bt_exec_demo/lift" type="test_msgs/action/Fibonacci" goal.order="10"/>
      <RosAction name="scan" action="bt_exec_demo/scan" type="test_msgs/action/Fibonacci" goal.order="600"/>
    </Parallel>
  </BehaviorTree>
</root>
