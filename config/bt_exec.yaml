# Every parameter of bt_exec, with its default. Copy this file, edit it, and give it to the launch file:
#   ros2 launch bt_exec run.launch.py params_file:=my_robot.yaml
# Numbers may be integers or floats. Relative paths start from the node's working directory.

# This matches the node in any namespace.
/**/bt_exec:
  ros__parameters:
    # These are read at each start, so `ros2 param set` changes the next run.

    # The tree: a path, package://pkg/path, or the XML itself.
    tree: ""
    # The ID of the tree to run, of those in the file or in `trees`. Empty for the file's main_tree_to_execute.
    main_tree: ""
    # Manifests, which give ROS leaves names and ports.
    # nodes: ["package://bt_exec/config/nav2.yaml"]
    # Folders in which subtrees that the file lacks are looked up.
    # trees: ["package://bt_exec/trees"]
    # Ticks per second. A tick also comes at once when a goal ends or a timer expires.
    tick_rate: 100
    # Seconds for a server to appear, and again to accept a goal or answer a call. A leaf can set its own.
    server_timeout: 5
    # Seconds for a halted goal to end before it is reported as stuck. A leaf can set its own.
    halt_timeout: 5
    # Timer nodes and `now` stamps follow /clock. The tick rate and network timeouts do not.
    use_sim_time: false
    # The root blackboard's entries at the start of each run.
    # blackboard:
    #   speed: 0.5
    #   dock: {x: 0.0, y: 1.5}

    # These are read once, at start-up.

    # Run the tree once without waiting for ~/start.
    autostart: false
    # Seconds that DDS may take to show a new node the processes that are there already.
    discovery_time: 3.3

    # Refuse to force results and to write entries while a tree runs.
    no_overrides: false

    # A folder to record each run in, for `bt_exec report` and rqt. Empty for none.
    record: ""
    # The most megabytes that one run's recording takes, and that all of them take.
    record_run_mb: 16
    record_total_mb: 512

    # The TCP port on which Groot2 can watch, usually 1667. 0 for none.
    groot2_port: 0
    # The address that it listens on. Anyone who can reach it can read the tree and its blackboard.
    groot2_address: 127.0.0.1

    # Offer the tree as an action: each goal runs it once.
    serve:
      # The action's name and type. Empty for none.
      action: ""
      type: ""
      # A new goal ends the one that is on, instead of being rejected.
      preempt: false
      # The string field of the goal that names its tree, and the IDs that it may name. Empty for the main tree.
      tree_field: ""
      # trees: [Deliver, Patrol]
      # Each maps fields of that message to blackboard keys.
      # goal: {order: "{steps}"}
      # feedback: {sequence: "{progress}"}
      # result: {sequence: "{done}"}
