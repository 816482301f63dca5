# Nav2's nodes that read a topic. As in Nav2, a message never gets too old.

ControllerSelector:
  description: Gives the controller that a topic last named, or else the default
  tree: |
    <Nav2Selector default="{default_controller}" selected="{selected_controller}">
      <RosSubscribe name="controller_selector" topic="{topic_name}" type="std_msgs/msg/String" msg.data="{choice}"
        reliability="reliable" durability="transient_local" depth="1"/>
    </Nav2Selector>
  ports:
    topic_name: {type: string, default: controller_selector}
    default_controller: {type: string, required: false}
    selected_controller: out

PlannerSelector:
  description: Gives the planner that a topic last named, or else the default
  tree: |
    <Nav2Selector default="{default_planner}" selected="{selected_planner}">
      <RosSubscribe name="planner_selector" topic="{topic_name}" type="std_msgs/msg/String" msg.data="{choice}"
        reliability="reliable" durability="transient_local" depth="1"/>
    </Nav2Selector>
  ports:
    topic_name: {type: string, default: planner_selector}
    default_planner: {type: string, required: false}
    selected_planner: out

SmootherSelector:
  description: Gives the smoother that a topic last named, or else the default
  tree: |
    <Nav2Selector default="{default_smoother}" selected="{selected_smoother}">
      <RosSubscribe name="smoother_selector" topic="{topic_name}" type="std_msgs/msg/String" msg.data="{choice}"
        reliability="reliable" durability="transient_local" depth="1"/>
    </Nav2Selector>
  ports:
    topic_name: {type: string, default: smoother_selector}
    default_smoother: {type: string, required: false}
    selected_smoother: out

GoalCheckerSelector:
  description: Gives the goal checker that a topic last named, or else the default
  tree: |
    <Nav2Selector default="{default_goal_checker}" selected="{selected_goal_checker}">
      <RosSubscribe name="goal_checker_selector" topic="{topic_name}" type="std_msgs/msg/String" msg.data="{choice}"
        reliability="reliable" durability="transient_local" depth="1"/>
    </Nav2Selector>
  ports:
    topic_name: {type: string, default: goal_checker_selector}
    default_goal_checker: {type: string, required: false}
    selected_goal_checker: out

ProgressCheckerSelector:
  description: Gives the progress checker that a topic last named, or else the default
  tree: |
    <Nav2Selector default="{default_progress_checker}" selected="{selected_progress_checker}">
      <RosSubscribe name="progress_checker_selector" topic="{topic_name}" type="std_msgs/msg/String" msg.data="{choice}"
        reliability="reliable" durability="transient_local" depth="1"/>
    </Nav2Selector>
  ports:
    topic_name: {type: string, default: progress_checker_selector}
    default_progress_checker: {type: string, required: false}
    selected_progress_checker: out

GoalUpdater:
  description: Replaces a goal with any later one from a topic, and ticks its child
  tree: |
    <Nav2GoalUpdater>
      <RosSubscribe name="goal_update" topic="{@goal_updater_topic}" type="geometry_msgs/msg/PoseStamped"
        msg="{update}" max_age="inf" depth="1"/>
      <Child/>
    </Nav2GoalUpdater>
  ports:
    input_goal: {required: true}
    output_goal: out

SpeedController:
  description: Ticks its child more often the faster the robot drives
  tree: |
    <Nav2SpeedController>
      <RosSubscribe name="odom" topic="{@odom_topic}" type="nav_msgs/msg/Odometry"
        msg.twist.twist.linear="{velocity}" max_age="inf" depth="1"/>
      <Child/>
    </Nav2SpeedController>
  ports:
    min_rate: {type: double, default: 0.1}
    max_rate: {type: double, default: 1.0}
    min_speed: {type: double, default: 0.0}
    max_speed: {type: double, default: 0.5}
    goal: {description: "By default, the main tree's key of this name"}
    goals: {description: "By default, the main tree's key of this name"}

IsBatteryLow:
  description: Succeeds if the battery's charge, or its voltage, is at most `min_battery`
  subscribe: /battery_status
  type: sensor_msgs/msg/BatteryState
  max_age: inf
  condition: "(is_voltage ? msg.voltage : msg.percentage) <= min_battery"
  ports:
    battery_topic: &battery_topic {field: topic, default: /battery_status}
    min_battery: {type: double, default: 0.0}
    is_voltage: {type: bool, default: false}

IsBatteryCharging:
  description: Succeeds while the battery is charging
  subscribe: /battery_status
  type: sensor_msgs/msg/BatteryState
  max_age: inf
  condition: msg.power_supply_status == POWER_SUPPLY_STATUS_CHARGING
  ports:
    battery_topic: *battery_topic

IsStuck:
  description: Succeeds while the robot slows down by more than 10 m/s each second
  tree: |
    <Sequence>
      <RosSubscribe name="odom" topic="{@odom_topic}" type="nav_msgs/msg/Odometry"
        msg.header.stamp="{stamp}" msg.twist.twist.linear.x="{speed}" max_age="inf" depth="1"/>
      <ScriptCondition _failureIf="!exists(stamp)" code="time := stamp.sec + 1e-9 * stamp.nanosec;
        change := !exists(last) ? 0.0 : time > last.time ? (speed - last.speed) / (time - last.time) : last.change;
        last := {time: time, speed: speed, change: change};
        change < -10"/>
    </Sequence>
