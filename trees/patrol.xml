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
            <SubTree ID="GoTo" name="leg" x="{point.x}" y="{point.y}" yaw="{point.yaw}" how="{how}"/>
          </Loop>
        </ReactiveSequence>
        <!-- A waypoint that cannot be reached leads here too. If the dock cannot be reached, the run fails.
             So it does if someone has cancelled the leg, since they want the robot to stand still. -->
        <Sequence name="recharge" _failureIf="exists(how) &amp;&amp; how == 'cancelled'">
          <SubTree ID="GoTo" name="dock" x="0" y="0" yaw="0" how="{how}"/>
          <RosSubscribe name="charged" topic="battery_state" type="sensor_msgs/msg/BatteryState"
                        condition="msg.percentage > 0.9" max_age="5" wait="14400"/>
        </Sequence>
      </Fallback>
    </Repeat>
  </BehaviorTree>

  <BehaviorTree ID="GoTo">
    <RecoveryNode number_of_retries="2">
      <!-- A try that was not the robot's failure does not count. -->
      <RecoveryNode name="try" number_of_retries="1000000000">
        <Sequence>
          <ForceSuccess name="give_way">
            <KeepRunningUntilFailure><SubTree ID="Busy"/></KeepRunningUntilFailure>
          </ForceSuccess>
          <NavigateToPose x="{x}" y="{y}" yaw="{yaw}" outcome="{how}" error_code_id="{error}"/>
        </Sequence>
        <Delay name="excused" delay_msec="1000" _failureIf="how == 'cancelled'">
          <Fallback>
            <ScriptCondition name="not_ready" code="contains(['rejected', 'timed_out', 'lost'], how)"/>
            <SubTree ID="Busy" name="taken_over"/>
            <RosService name="paused" service="bt_navigator/get_state" type="lifecycle_msgs/srv/GetState"
                        condition="response.current_state.label != 'active'" server_timeout="2"/>
          </Fallback>
        </Delay>
      </RecoveryNode>
      <!-- Only a planner or a controller that has failed gives an error code. -->
      <Sequence name="recover" _failureIf="how == 'cancelled'" _successIf="!exists(error) || error == 0">
        <ClearLocalCostmap/>
        <ClearGlobalCostmap/>
        <BackUp/>
      </Sequence>
    </RecoveryNode>
  </BehaviorTree>

  <!-- Succeeds while the navigator has a goal. -->
  <BehaviorTree ID="Busy">
    <Fallback>
      <RosSubscribe name="to_pose" topic="navigate_to_pose/_action/status" type="action_msgs/msg/GoalStatusArray"
                    condition="any(msg.status_list, goal -> STATUS_SUCCEEDED > goal.status)" durability="transient_local"/>
      <RosSubscribe name="through_poses" topic="navigate_through_poses/_action/status" type="action_msgs/msg/GoalStatusArray"
                    condition="any(msg.status_list, goal -> STATUS_SUCCEEDED > goal.status)" durability="transient_local"/>
    </Fallback>
  </BehaviorTree>
</root>
