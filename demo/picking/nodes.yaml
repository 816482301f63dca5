Drive:
  action: bt_exec_demo/picking/drive
  type: bt_exec_picking/action/Drive
  ports: {to: goal}
Detect:
  action: bt_exec_demo/picking/detect
  type: bt_exec_picking/action/Detect
  ports: {item: goal.item, found: result.detections}
Pick:
  action: bt_exec_demo/picking/pick
  type: bt_exec_picking/action/Pick
  ports: {item: goal.item, pre_grasp: goal.pre_grasp, grasp: goal.grasp}
Stow:
  action: bt_exec_demo/picking/stow
  type: bt_exec_picking/action/Stow
  ports: {in_tote: result.in_tote}
BatteryAbove:
  subscribe: bt_exec_demo/picking/battery
  type: sensor_msgs/msg/BatteryState
  max_age: 5s
  condition: msg.percentage > level
  ports: {level: in}
SkipPressed:
  subscribe: bt_exec_demo/picking/skip
  type: std_msgs/msg/Empty
  consume: true

KeepCharged:
  description: Halts its child when the battery is low, and runs it again after a charge
  ports: {dock: in}
  tree: |
    <ReactiveSequence>
      <Fallback>
        <BatteryAbove level="0.2"/>
        <Sequence name="charge">
          <Stow/>
          <Drive to="{dock}"/>
          <BatteryAbove level="0.9" wait="2h"/>
        </Sequence>
      </Fallback>
      <Child/>
    </ReactiveSequence>
