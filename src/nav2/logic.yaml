# Nav2's settings, and its nodes that test an error code or use TF. As in Nav2, a transform never gets too old.

blackboard:
  global_frame: map
  robot_base_frame: base_link
  transform_tolerance: 0.1
  odom_topic: odom
  server_timeout: 20
  goal_updater_topic: goal_update
  goal_reached_tol: 0.25
  number_recoveries: 0
  initial_pose_received: false

WouldAControllerRecoveryHelp:
  description: Succeeds for the controller's errors that a recovery may mend
  script: exists(error_code) && contains([100, 104, 105, 106], error_code)
  ports: &error_code
    error_code: {required: false}
    error_codes_to_check: {description: Has no effect}

WouldAPlannerRecoveryHelp:
  description: Succeeds for the planner's errors that a recovery may mend
  script: exists(error_code) && contains([200, 207, 208, 300, 307, 308], error_code)
  ports: *error_code

WouldASmootherRecoveryHelp:
  description: Succeeds for the smoother's errors that a recovery may mend
  script: exists(error_code) && contains([500, 502, 503, 504], error_code)
  ports: *error_code

AreErrorCodesPresent:
  description: Succeeds if an error code is in a list
  script: "any(split(error_codes_to_check, ';'), code -> number(code) == (exists(error_code) ? error_code : 0))"
  ports:
    error_code: {required: false}
    error_codes_to_check: {type: string, description: Such as 101;107}

InitialPoseReceived:
  description: Succeeds if its port is true
  script: exists(initial_pose_received) && initial_pose_received
  ports:
    initial_pose_received: {type: bool, default: "{@initial_pose_received}"}

GetCurrentPose:
  description: Gives the robot's pose
  tree: |
    <LookupTransform target_frame="{global_frame}" source_frame="{robot_base_frame}" pose="{current_pose}"
      max_age="inf" wait="{@transform_tolerance}"/>
  ports:
    global_frame: &global_frame {type: string, default: "{@global_frame}"}
    robot_base_frame: &robot_base_frame {type: string, default: "{@robot_base_frame}"}
    current_pose: out

DistanceController:
  description: Ticks its child at first, and whenever the robot has moved a distance since that succeeded
  tree: |
    <Nav2DistanceController>
      <LookupTransform target_frame="{global_frame}" source_frame="{robot_base_frame}" pose="{found}"
        max_age="inf" wait="{@transform_tolerance}"/>
      <Child/>
    </Nav2DistanceController>
  ports: &distance
    distance: {type: double, default: 1.0}
    global_frame: *global_frame
    robot_base_frame: *robot_base_frame

RemovePassedGoals:
  description: Drops the first goals of a list while the robot is near them, but never the last
  tree: |
    <Nav2RemovePassedGoals>
      <LookupTransform target_frame="{target}" source_frame="{source}" pose="{found}"
        max_age="inf" wait="{@transform_tolerance}"/>
    </Nav2RemovePassedGoals>
  ports:
    input_goals: {required: true}
    radius: {type: double, default: 0.5}
    robot_base_frame: *robot_base_frame
    global_frame: &unused {description: Has no effect}
    output_goals: out

TruncatePathLocal:
  description: Keeps the part of a path that is around the robot, or around `pose`
  tree: |
    <Nav2TruncatePathLocal>
      <LookupTransform target_frame="{target}" source_frame="{source}" pose="{found}"
        max_age="inf" wait="{transform_tolerance}"/>
    </Nav2TruncatePathLocal>
  ports:
    input_path: {required: true}
    distance_forward: {type: double, default: 8.0}
    distance_backward: {type: double, default: 4.0}
    robot_frame: {type: string, default: base_link}
    transform_tolerance: {type: double, default: 0.2}
    pose: {required: false}
    angular_distance_weight: {type: double, default: 0.0}
    max_robot_pose_search_dist: {type: double, default: inf}
    output_path: out

# The conditions do not wait for a transform, since a guard that is RUNNING halts what it guards.

DistanceTraveled:
  description: Succeeds each time that the robot has moved a distance
  tree: |
    <Nav2DistanceTraveled>
      <LookupTransform target_frame="{target}" source_frame="{source}" pose="{found}" max_age="inf"/>
    </Nav2DistanceTraveled>
  ports: *distance

GoalReached:
  description: Succeeds if the robot is within `goal_reached_tol` of the goal
  tree: |
    <Nav2GoalReached tolerance="{@goal_reached_tol}">
      <LookupTransform target_frame="{target}" source_frame="{source}" pose="{found}" max_age="inf"/>
    </Nav2GoalReached>
  ports:
    goal: {required: true}
    robot_base_frame: *robot_base_frame
    global_frame: *unused

ArePosesNear:
  description: Succeeds if two poses are within a distance of each other
  tree: |
    <Nav2ArePosesNear>
      <LookupTransform target_frame="{target}" source_frame="{source}" pose="{found}" max_age="inf"/>
    </Nav2ArePosesNear>
  ports:
    ref_pose: {required: true}
    target_pose: {required: true}
    tolerance: {type: double, default: 0.5}
    global_frame: *unused

TransformAvailable:
  description: Succeeds once a transform has been found
  tree: |
    <LookupTransform _successIf="exists(found)" target_frame="{child}" source_frame="{parent}" pose="{found}"
      max_age="inf"/>
  ports:
    child: {type: string}
    parent: {type: string}
