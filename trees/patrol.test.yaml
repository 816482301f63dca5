# Scenarios for patrol.xml. Run them with `bt_exec test trees/patrol.test.yaml`.
tree: patrol.xml
nodes: ../config/nav2.yaml

leaves:
  battery_state: {msg.percentage: 0.8}
  navigate_to_pose: {takes: 2, halt_takes: 0.3}
  paused: {response.current_state.label: active}

rules:
  one_motion_at_a_time: {never: "live('NavigateToPose') && live('BackUp')"}

scenarios:
  goes round, and round again:
    stop: 7
    expect:
      calls:
        - NavigateToPose: {x: 2, y: 0, yaw: 0, goal.pose.header.frame_id: map}
        - NavigateToPose: {x: 2, y: 2, yaw: 1.57}
        - NavigateToPose: {x: 0, y: 2, yaw: 3.14}
        - NavigateToPose: {x: 2, y: 0}
        - cancel NavigateToPose

  docks when the battery runs low, and leaves when it is full:
    leaves:
      battery_state:
        - {msg.percentage: 0.8}
        - {msg.percentage: 0.15, at: 3}
        - {msg.percentage: 0.95, at: 8}
    stop: 9
    expect:
      calls:
        - leg/NavigateToPose: {x: 2, y: 0}
        - leg/NavigateToPose: {x: 2, y: 2}
        - cancel leg/NavigateToPose
        - dock/NavigateToPose: {x: 0, y: 0}
        - leg/NavigateToPose
        - cancel leg/NavigateToPose

  docks when the battery falls silent:
    leaves:
      battery_state: [{msg.percentage: 0.8}, {outcome: silent, at: 1}]
    stop: 5
    expect:
      calls: [leg/NavigateToPose, cancel leg/NavigateToPose, dock/NavigateToPose]

  recovers when the controller fails:
    leaves:
      navigate_to_pose: [{outcome: aborted, result.error_code: 104}, running]
    stop: 2
    expect:
      calls:
        - NavigateToPose: {x: 2, y: 0}
        - paused
        - ClearLocalCostmap
        - ClearGlobalCostmap
        - BackUp: {backup_dist: 0.15}
        - NavigateToPose: {x: 2, y: 0}

  tries again while Nav2 is not ready:
    leaves:
      navigate_to_pose: [{outcome: rejected, times: 3}, running]
    stop: 5
    expect:
      calls: [leg/NavigateToPose, leg/NavigateToPose, leg/NavigateToPose, leg/NavigateToPose]

  stands still if someone cancels the leg:
    leaves:
      navigate_to_pose: cancelled
    expect: {status: FAILURE, calls: [NavigateToPose]}

  fails if the dock cannot be reached:
    leaves:
      battery_state: {msg.percentage: 0.1}
      navigate_to_pose: {outcome: aborted, result.error_code: 208}
    expect:
      status: FAILURE
      calls: [dock/NavigateToPose, ..., BackUp, dock/NavigateToPose, ..., BackUp, dock/NavigateToPose, paused]
