<?xml version="1.0"?>
<!-- Fetches a box while the battery lasts. Needs config/demo_nodes.yaml in `nodes`, and demo/servers.py. -->
<root BTCPP_format="4" main_tree_to_execute="Fetch">
  <BehaviorTree ID="Fetch">
    <!-- The guard is checked on every tick. When it fails, the running goal is cancelled. -->
    <ReactiveSequence>
      <BatteryOk/>
      <Sequence>
        <Drive name="to_shelf" steps="10"/>
        <SubTree ID="Pick"/>
        <Drive name="home" steps="10"/>
      </Sequence>
    </ReactiveSequence>
  </BehaviorTree>

  <BehaviorTree ID="Pick">
    <RetryUntilSuccessful num_attempts="3">
      <Sequence>
        <Timeout msec="5000">
          <Lift/>
        </Timeout>
        <Gripper close="true" said="{state}"/>
        <Log message="the gripper is {state}"/>
      </Sequence>
    </RetryUntilSuccessful>
  </BehaviorTree>
</root>
