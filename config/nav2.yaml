# Leaves for Nav2's actions, as of Jazzy. Give this file in `nodes`. See docs/nav2.md.
# Lengths are in metres, angles in radians and times in seconds.

NavigateToPose:
  description: Drives to a pose.
  action: navigate_to_pose
  type: nav2_msgs/action/NavigateToPose
  ports:
    x: {field: goal.pose.pose.position.x, required: true, description: The target's x.}
    y: {field: goal.pose.pose.position.y, required: true, description: The target's y.}
    yaw: {field: goal.pose.pose.orientation.yaw, default: 0, description: The heading at the target.}
    frame: {field: goal.pose.header.frame_id, default: map, description: The frame of the target.}
    behavior_tree: {field: goal.behavior_tree, default: "", description: A file for Nav2 to run instead of its default tree.}
    distance_remaining: {field: feedback.distance_remaining, description: The length of the path that is left.}
    error_code: &error_code {field: result.error_code, description: Nav2's reason for an abort. 0 is none.}

NavigateThroughPoses:
  description: Drives through poses without stopping at them.
  action: navigate_through_poses
  type: nav2_msgs/action/NavigateThroughPoses
  ports:
    poses: {field: goal.poses, required: true, description: A list of geometry_msgs/PoseStamped.}
    behavior_tree: {field: goal.behavior_tree, default: "", description: A file for Nav2 to run instead of its default tree.}
    poses_remaining: {field: feedback.number_of_poses_remaining, description: The number of poses not yet passed.}
    distance_remaining: {field: feedback.distance_remaining, description: The length of the path that is left.}
    error_code: *error_code

Spin:
  description: Turns on the spot.
  action: spin
  type: nav2_msgs/action/Spin
  ports:
    spin_dist: {field: goal.target_yaw, default: 1.57, description: The angle to turn by. Positive is to the left.}
    time_allowance: &time_allowance {field: goal.time_allowance, default: 10, description: The time after which Nav2 gives up.}
    error_code: *error_code

BackUp:
  description: Reverses in a straight line.
  action: backup
  type: nav2_msgs/action/BackUp
  ports:
    backup_dist: {field: goal.target.x, default: 0.15, description: The distance to reverse.}
    backup_speed: {field: goal.speed, default: 0.025, description: The speed in metres per second.}
    time_allowance: *time_allowance
    error_code: *error_code

Wait:
  description: Has Nav2 wait.
  action: wait
  type: nav2_msgs/action/Wait
  ports:
    wait_duration: {field: goal.time, default: 1, description: The time to wait.}

ClearLocalCostmap:
  description: Clears every layer of the controller's costmap.
  service: local_costmap/clear_entirely_local_costmap
  type: nav2_msgs/srv/ClearEntireCostmap

ClearGlobalCostmap:
  description: Clears every layer of the planner's costmap.
  service: global_costmap/clear_entirely_global_costmap
  type: nav2_msgs/srv/ClearEntireCostmap
