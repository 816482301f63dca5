<?xml version="1.0"?>
<!-- Patrols three waypoints until it is stopped, and docks when the battery is low.
     Needs config/nav2.yaml in `nodes`. See docs/nav2.md. -->
<root BTCPP_format="4" main_tree_to_execute="Patrol">
  <BehaviorTree ID="Patrol">
    <Repeat num_cycles="-1">
      <Fallback>
        <!-- The guard is checked on every tick. A low or silent battery cancels the leg that is being driven. -->
        <ReactiveSequence name="on_duty">
          <RosSubscribe name="battery_ok" topic="battery_state" type="sensor_msgs/msg/BatteryState"
                        condition="msg.percentage > 0.2" max_age="5"/>
          <Loop queue="[{x: 2, y: 0, yaw: 0}, {x: 2, y: 2, yaw: 1.57}, {x: 0, y: 2, yaw: 3.14}]" value="{point}">
            <SubTree ID="GoTo" name="leg" x="{point.x}" y="{point.y}" yaw="{point.yaw}"/>
          </Loop>
        </ReactiveSequence>
        <!-- A waypoint that cannot be reached leads here too. If the dock cannot be reached, the run fails. -->
        <Sequence name="recharge">
          <SubTree ID="GoTo" name="dock" x="0" y="0" yaw="0"/>
          <RosSubscribe name="charged" topic="battery_state" type="sensor_msgs/msg/BatteryState"
                        condition="msg.percentage > 0.9" max_age="5" wait="14400"/>
        </Sequence>
      </Fallback>
    </Repeat>
  </BehaviorTree>

  <BehaviorTree ID="GoTo">
    <RecoveryNode number_of_retries="2">
      <NavigateToPose x="{x}" y="{y}" yaw="{yaw}"/>
      <Sequence name="recover">
        <ClearLocalCostmap/>
        <ClearGlobalCostmap/>
        <BackUp/>
      </Sequence>
    </RecoveryNode>
  </BehaviorTree>
</root>
