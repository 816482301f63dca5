# Nav2's nodes, and two names for a mission above Nav2. Give this file in `nodes`. See docs/nav2.md.

libraries: [nav2]

ClearLocalCostmap:
  description: Clears every layer of the controller's costmap.
  service: local_costmap/clear_entirely_local_costmap
  type: nav2_msgs/srv/ClearEntireCostmap

ClearGlobalCostmap:
  description: Clears every layer of the planner's costmap.
  service: global_costmap/clear_entirely_global_costmap
  type: nav2_msgs/srv/ClearEntireCostmap
