# Nav2's actions. Fields that Humble's types lack are `optional`.
# A `_skipIf` that ends in `false` is a script that runs before the goal is read.

Spin:
  description: Turns on the spot
  tree: |
    <Nav2Request server_name="{server_name}" is_recovery="{is_recovery}">
      <RosAction name="spin" action="{server_name}" type="nav2_msgs/action/Spin"
        goal.target_yaw="{spin_dist}" goal.time_allowance="{time_allowance}"
        result.error_code="{error_code_id}" optional="result.error_code"
        min_server_timeout="{server_timeout}" halt_timeout="{halt_timeout}" urgent="{urgent}" outcome="{outcome}"/>
    </Nav2Request>
  ports:
    spin_dist: {default: 1.57}
    time_allowance: {default: 10.0}
    is_recovery: {type: bool, default: true}
    server_name: {type: string, default: spin, also: action}
    server_timeout: &timeout {unit: ms, default: "{@server_timeout}", description: The least time to wait for the server}
    halt_timeout: &optional {required: false}
    urgent: *optional
    outcome: out
    error_code_id: &error_code {direction: out, also: error_code, description: "The reason for an abort, or 0"}

BackUp:
  description: Reverses in a straight line
  tree: |
    <Nav2Request server_name="{server_name}" is_recovery="true">
      <RosAction name="backup" action="{server_name}" type="nav2_msgs/action/BackUp"
        goal.target.x="{backup_dist}" goal.speed="{backup_speed}" goal.time_allowance="{time_allowance}"
        result.error_code="{error_code_id}" optional="result.error_code"
        min_server_timeout="{server_timeout}" halt_timeout="{halt_timeout}" urgent="{urgent}" outcome="{outcome}"/>
    </Nav2Request>
  ports:
    backup_dist: {default: 0.15}
    backup_speed: {default: 0.025}
    time_allowance: {default: 10.0}
    server_name: {type: string, default: backup, also: action}
    server_timeout: *timeout
    halt_timeout: *optional
    urgent: *optional
    outcome: out
    error_code_id: *error_code

DriveOnHeading:
  description: Drives in a straight line
  tree: |
    <Nav2Request server_name="{server_name}">
      <RosAction name="drive_on_heading" action="{server_name}" type="nav2_msgs/action/DriveOnHeading"
        goal.target.x="{dist_to_travel}" goal.speed="{speed}" goal.time_allowance="{time_allowance}"
        result.error_code="{error_code_id}" optional="result.error_code"
        min_server_timeout="{server_timeout}" halt_timeout="{halt_timeout}" urgent="{urgent}" outcome="{outcome}"/>
    </Nav2Request>
  ports:
    dist_to_travel: {default: 0.15}
    speed: {default: 0.025}
    time_allowance: {default: 10.0}
    server_name: {type: string, default: drive_on_heading, also: action}
    server_timeout: *timeout
    halt_timeout: *optional
    urgent: *optional
    outcome: out
    error_code_id: *error_code

Wait:
  description: Has Nav2 wait
  tree: |
    <Nav2Request server_name="{server_name}" is_recovery="true">
      <RosAction name="wait" action="{server_name}" type="nav2_msgs/action/Wait"
        _skipIf="time := abs(1.0 * wait_duration); false" goal.time="{time}"
        min_server_timeout="{server_timeout}" halt_timeout="{halt_timeout}" urgent="{urgent}" outcome="{outcome}"/>
    </Nav2Request>
  ports:
    wait_duration: {type: double, default: 1.0}
    server_name: {type: string, default: wait, also: action}
    server_timeout: *timeout
    halt_timeout: *optional
    urgent: *optional
    outcome: out

AssistedTeleop:
  description: Lets an operator drive, and avoids obstacles
  tree: |
    <Nav2Request server_name="{server_name}" is_recovery="{is_recovery}">
      <Fallback>
        <RosAction name="assisted_teleop" action="{server_name}" type="nav2_msgs/action/AssistedTeleop"
          goal.time_allowance="{time_allowance}"
          result.error_code="{error_code_id}" optional="result.error_code"
          min_server_timeout="{server_timeout}" halt_timeout="{halt_timeout}" urgent="{urgent}" outcome="{outcome}"/>
        <ScriptCondition code="!is_recovery && exists(outcome) && outcome == 'aborted'"/>
      </Fallback>
    </Nav2Request>
  ports:
    time_allowance: {default: 10.0}
    is_recovery: {type: bool, default: false}
    server_name: {type: string, default: assisted_teleop, also: action}
    server_timeout: *timeout
    halt_timeout: *optional
    urgent: *optional
    outcome: out
    error_code_id: *error_code

ComputePathToPose:
  description: Plans a path to a pose
  tree: |
    <RosAction name="compute_path_to_pose" action="{server_name}" type="nav2_msgs/action/ComputePathToPose"
      _skipIf="has_start := use_start && exists(start); false" _onHalted="path := {poses: []}"
      goal.goal="{goal}" goal.start="{start}" goal.use_start="{has_start}" goal.planner_id="{planner_id}"
      update="false" result.path="{path}"
      result.error_code="{error_code_id}" optional="goal.start goal.planner_id result.error_code"
      min_server_timeout="{server_timeout}" halt_timeout="{halt_timeout}" urgent="{urgent}" outcome="{outcome}"/>
  ports:
    goal: in
    start: *optional
    use_start: {type: bool, default: true}
    planner_id: {type: string, default: ""}
    path: out
    server_name: {type: string, default: compute_path_to_pose, also: action}
    server_timeout: *timeout
    halt_timeout: *optional
    urgent: *optional
    outcome: out
    error_code_id: *error_code

ComputePathThroughPoses:
  description: Plans a path through poses
  tree: |
    <RosAction name="compute_path_through_poses" action="{server_name}" type="nav2_msgs/action/ComputePathThroughPoses"
      _skipIf="has_start := exists(start); false" _onHalted="path := {poses: []}"
      goal.goals="{goals}" goal.start="{start}" goal.use_start="{has_start}" goal.planner_id="{planner_id}"
      update="false" result.path="{path}"
      result.error_code="{error_code_id}" optional="goal.start goal.planner_id result.error_code"
      min_server_timeout="{server_timeout}" halt_timeout="{halt_timeout}" urgent="{urgent}" outcome="{outcome}"/>
  ports:
    goals: in
    start: *optional
    planner_id: {type: string, default: ""}
    path: out
    server_name: {type: string, default: compute_path_through_poses, also: action}
    server_timeout: *timeout
    halt_timeout: *optional
    urgent: *optional
    outcome: out
    error_code_id: *error_code

FollowPath:
  description: Follows a path, and any that replaces it
  tree: |
    <Nav2Request server_name="{server_name}">
      <RosAction name="follow_path" action="{server_name}" type="nav2_msgs/action/FollowPath"
        goal.path="{path}" update="true" update_if="!exists(path.poses) || len(path.poses) > 0"
        goal.controller_id="{controller_id}" goal.goal_checker_id="{goal_checker_id}"
        goal.progress_checker_id="{progress_checker_id}"
        result.error_code="{error_code_id}" optional="goal.controller_id goal.goal_checker_id goal.progress_checker_id result.error_code"
        min_server_timeout="{server_timeout}" halt_timeout="{halt_timeout}" urgent="{urgent}" outcome="{outcome}"/>
    </Nav2Request>
  ports:
    path: in
    controller_id: {type: string, default: ""}
    goal_checker_id: {type: string, default: ""}
    progress_checker_id: {type: string, default: ""}
    server_name: {type: string, default: follow_path, also: action}
    server_timeout: *timeout
    halt_timeout: *optional
    urgent: *optional
    outcome: out
    error_code_id: *error_code

# A failure leaves the outputs alone, since `smoothed_path` is often the key of the input.
SmoothPath:
  description: Smooths a path
  tree: |
    <Nav2Request>
      <Sequence>
        <RosAction name="smooth_path" action="{server_name}" type="nav2_msgs/action/SmoothPath"
          goal.path="{unsmoothed_path}" goal.smoother_id="{smoother_id}" goal.check_for_collisions="{check_for_collisions}"
          goal.max_smoothing_duration="{max_smoothing_duration}" update="false" result="{answer}"
          result.error_code="{error_code_id}" optional="goal.smoother_id result.error_code"
          min_server_timeout="{server_timeout}" halt_timeout="{halt_timeout}" urgent="{urgent}" outcome="{outcome}"/>
        <Script _successIf="!exists(answer)" code="smoothed_path := answer.path; was_completed := answer.was_completed;
          smoothing_duration := answer.smoothing_duration.sec + 1e-9 * answer.smoothing_duration.nanosec"/>
      </Sequence>
    </Nav2Request>
  ports:
    unsmoothed_path: in
    smoother_id: {type: string, default: ""}
    max_smoothing_duration: {default: 3.0}
    check_for_collisions: {type: bool, default: false}
    smoothed_path: out
    smoothing_duration: out
    was_completed: out
    server_name: {type: string, default: smooth_path, also: action}
    server_timeout: *timeout
    halt_timeout: *optional
    urgent: *optional
    outcome: out
    error_code_id: *error_code

ComputeRoute:
  description: Plans a route on a graph
  tree: |
    <RosAction name="compute_route" action="{server_name}" type="nav2_msgs/action/ComputeRoute"
      goal.start="{start}" goal.goal="{goal}" goal.start_id="{start_id}" goal.goal_id="{goal_id}"
      goal.use_start="{use_start}" goal.use_poses="{use_poses}"
      update="false" result.route="{route}" result.path="{path}" result.planning_time="{planning_time}"
      _onHalted="route := {nodes: [], edges: []}; path := {poses: []}; planning_time := {sec: 0, nanosec: 0}"
      result.error_code="{error_code_id}" optional="goal.start goal.goal goal.start_id goal.goal_id result.error_code"
      min_server_timeout="{server_timeout}" halt_timeout="{halt_timeout}" urgent="{urgent}" outcome="{outcome}"/>
  ports:
    start: *optional
    goal: *optional
    start_id: *optional
    goal_id: *optional
    use_start: {type: bool, default: false}
    use_poses: {type: bool, default: false}
    route: out
    path: out
    planning_time: out
    server_name: {type: string, default: compute_route, also: action}
    server_timeout: *timeout
    halt_timeout: *optional
    urgent: *optional
    outcome: out
    error_code_id: *error_code

ComputeAndTrackRoute:
  description: Plans a route on a graph, and tracks the robot along it
  tree: |
    <Nav2Request server_name="{server_name}">
      <Finally>
        <RosAction name="compute_and_track_route" action="{server_name}" type="nav2_msgs/action/ComputeAndTrackRoute"
          goal.start="{start}" goal.goal="{goal}" goal.start_id="{start_id}" goal.goal_id="{goal_id}"
          goal.use_start="{use_start}" goal.use_poses="{use_poses}"
          update="true" result.execution_duration="{execution_duration}"
          feedback.last_node_id="{last_node_id}" feedback.next_node_id="{next_node_id}" feedback.route="{route}"
          feedback.current_edge_id="{current_edge_id}" feedback.path="{path}" feedback.rerouted="{rerouted}"
          result.error_code="{error_code_id}" optional="goal.start goal.goal goal.start_id goal.goal_id result.error_code"
          min_server_timeout="{server_timeout}" halt_timeout="{halt_timeout}" urgent="{urgent}" outcome="{outcome}"/>
        <Script code="last_node_id := 0; next_node_id := 0; current_edge_id := 0; rerouted := false;
          route := {nodes: [], edges: []}; path := {poses: []}"/>
      </Finally>
    </Nav2Request>
  ports:
    start: *optional
    goal: *optional
    start_id: *optional
    goal_id: *optional
    use_start: {type: bool, default: false}
    use_poses: {type: bool, default: false}
    route: out
    path: out
    execution_duration: out
    last_node_id: out
    next_node_id: out
    current_edge_id: out
    rerouted: out
    server_name: {type: string, default: compute_and_track_route, also: action}
    server_timeout: *timeout
    halt_timeout: *optional
    urgent: *optional
    outcome: out
    error_code_id: *error_code

NavigateToPose:
  description: Has the navigator drive to `goal`, or to `x` and `y`
  tree: |
    <RosAction name="navigate_to_pose" action="{server_name}" type="nav2_msgs/action/NavigateToPose"
      _failureIf="!(exists(goal) || exists(x) && exists(y))"
      _skipIf="target := exists(goal) ? goal : {header: {frame_id: @global_frame}}; false"
      goal.pose="{target}" goal.pose.pose.position.x="{x}" goal.pose.pose.position.y="{y}"
      goal.pose.pose.orientation.yaw="{yaw}" goal.pose.header.frame_id="{frame}"
      goal.behavior_tree="{behavior_tree}" feedback.distance_remaining="{distance_remaining}"
      result.error_code="{error_code_id}" optional="goal.behavior_tree result.error_code"
      min_server_timeout="{server_timeout}" halt_timeout="{halt_timeout}" urgent="{urgent}" outcome="{outcome}"/>
  ports:
    goal: *optional
    x: *optional
    y: *optional
    yaw: *optional
    frame: {type: string, required: false}
    behavior_tree: {type: string, default: ""}
    distance_remaining: out
    server_name: {type: string, default: navigate_to_pose, also: action}
    server_timeout: *timeout
    halt_timeout: *optional
    urgent: *optional
    outcome: out
    error_code_id: *error_code

NavigateThroughPoses:
  description: Has the navigator drive through poses
  tree: |
    <RosAction name="navigate_through_poses" action="{server_name}" type="nav2_msgs/action/NavigateThroughPoses"
      goal.poses="{goals}" goal.behavior_tree="{behavior_tree}"
      feedback.distance_remaining="{distance_remaining}" feedback.number_of_poses_remaining="{poses_remaining}"
      result.error_code="{error_code_id}" optional="goal.behavior_tree result.error_code"
      min_server_timeout="{server_timeout}" halt_timeout="{halt_timeout}" urgent="{urgent}" outcome="{outcome}"/>
  ports:
    goals: {also: poses}
    behavior_tree: {type: string, default: ""}
    distance_remaining: out
    poses_remaining: out
    server_name: {type: string, default: navigate_through_poses, also: action}
    server_timeout: *timeout
    halt_timeout: *optional
    urgent: *optional
    outcome: out
    error_code_id: *error_code

DockRobot:
  description: Docks the robot
  tree: |
    <RosAction name="dock_robot" action="{server_name}" type="nav2_msgs/action/DockRobot"
      goal.use_dock_id="{use_dock_id}" goal.dock_id="{dock_id}" goal.dock_pose="{dock_pose}" goal.dock_type="{dock_type}"
      goal.max_staging_time="{max_staging_time}" goal.navigate_to_staging_pose="{navigate_to_staging_pose}"
      result.success="{success}" result.num_retries="{num_retries}" _onFailure="success := false"
      result.error_code="{error_code_id}" optional="goal.dock_id goal.dock_pose goal.dock_type result.error_code"
      min_server_timeout="{server_timeout}" halt_timeout="{halt_timeout}" urgent="{urgent}" outcome="{outcome}"/>
  ports:
    use_dock_id: {type: bool, default: true}
    dock_id: {type: string, default: ""}
    dock_pose: *optional
    dock_type: {type: string, default: ""}
    max_staging_time: {default: 1000.0}
    navigate_to_staging_pose: {type: bool, default: true}
    success: out
    num_retries: out
    server_name: {type: string, default: dock_robot, also: action}
    server_timeout: *timeout
    halt_timeout: *optional
    urgent: *optional
    outcome: out
    error_code_id: *error_code

UndockRobot:
  description: Undocks the robot
  tree: |
    <RosAction name="undock_robot" action="{server_name}" type="nav2_msgs/action/UndockRobot"
      goal.dock_type="{dock_type}" goal.max_undocking_time="{max_undocking_time}"
      result.success="{success}" _onFailure="success := false"
      result.error_code="{error_code_id}" optional="goal.dock_type result.error_code"
      min_server_timeout="{server_timeout}" halt_timeout="{halt_timeout}" urgent="{urgent}" outcome="{outcome}"/>
  ports:
    dock_type: {type: string, default: ""}
    max_undocking_time: {default: 30.0}
    success: out
    server_name: {type: string, default: undock_robot, also: action}
    server_timeout: *timeout
    halt_timeout: *optional
    urgent: *optional
    outcome: out
    error_code_id: *error_code
