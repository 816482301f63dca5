# Nav2's services.

ClearEntireCostmap:
  description: Clears every layer of a costmap
  tree: |
    <Nav2Request is_recovery="true">
      <RosService name="clear_costmap" service="{service_name}" type="nav2_msgs/srv/ClearEntireCostmap"
        min_server_timeout="{server_timeout}"/>
    </Nav2Request>
  ports:
    service_name: {type: string}
    server_timeout: &timeout {unit: ms, default: "{@server_timeout}", description: The least time to wait for the server}

ClearCostmapExceptRegion:
  description: Clears a costmap, except around the robot
  tree: |
    <Nav2Request is_recovery="true">
      <RosService name="clear_costmap" service="{service_name}" type="nav2_msgs/srv/ClearCostmapExceptRegion"
        request.reset_distance="{reset_distance}" min_server_timeout="{server_timeout}"/>
    </Nav2Request>
  ports:
    reset_distance: {default: 1.0}
    service_name: {type: string}
    server_timeout: *timeout

ClearCostmapAroundRobot:
  description: Clears a costmap around the robot
  tree: |
    <Nav2Request is_recovery="true">
      <RosService name="clear_costmap" service="{service_name}" type="nav2_msgs/srv/ClearCostmapAroundRobot"
        request.reset_distance="{reset_distance}" min_server_timeout="{server_timeout}"/>
    </Nav2Request>
  ports:
    reset_distance: {default: 1.0}
    service_name: {type: string}
    server_timeout: *timeout

ClearCostmapAroundPose:
  description: Clears a costmap around a pose
  tree: |
    <Nav2Request is_recovery="true">
      <RosService name="clear_costmap" service="{service_name}" type="nav2_msgs/srv/ClearCostmapAroundPose"
        request.pose="{pose}" request.reset_distance="{reset_distance}" min_server_timeout="{server_timeout}"/>
    </Nav2Request>
  ports:
    pose: in
    reset_distance: {default: 1.0}
    service_name: {type: string}
    server_timeout: *timeout

ReinitializeGlobalLocalization:
  description: Has AMCL spread its particles over the map
  service: reinitialize_global_localization
  type: std_srvs/srv/Empty
  ports:
    service_name: service
    server_timeout: &leaf_timeout {field: min_server_timeout, unit: ms, default: "{@server_timeout}"}

IsPathValid:
  description: Asks the planner whether a path is still free
  service: is_path_valid
  type: nav2_msgs/srv/IsPathValid
  condition: response.is_valid
  optional: request.path
  ports:
    path: request.path
    server_timeout: *leaf_timeout
