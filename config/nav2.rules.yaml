# Rules for Nav2's default tree:
# bt_exec verify navigate_to_pose_w_replanning_and_recovery.xml --nodes nav2 --set 'goal={}' --rules config/nav2.rules.yaml
leaves:
  # A new goal can come at any time.
  GoalUpdated: {may: SF}
  ControllerSelector: {may: RS}
  PlannerSelector: {may: RS}
rules:
  never_follows_and_backs_up: {never: "live('FollowPath') && live('BackUp')"}
  plans_before_it_follows: {never: "started('FollowPath') && !ever(succeeded('ComputePathToPose'))"}
  new_goal_ends_a_recovery: {whenever: "succeeded('GoalUpdated')", then: "!running('RecoveryActions')", within: 0}
