# A manifest for the servers of demo/servers.py, as trees/fetch.xml uses it.

Drive:
  description: Drives ahead.
  action: bt_exec_demo/drive
  type: test_msgs/action/Fibonacci
  ports:
    steps: {field: goal.order, required: true, description: "How far, in steps of 0.1 s."}
    done: {field: feedback.sequence, description: The steps done so far.}

Lift:
  description: Raises the arm.
  action: bt_exec_demo/lift
  type: test_msgs/action/Fibonacci
  halt_timeout: 2
  ports:
    steps: {field: goal.order, default: 5}

Gripper:
  service: bt_exec_demo/gripper
  type: std_srvs/srv/SetBool
  ports:
    close: request.data
    said: response.message

BatteryOk:
  description: Succeeds while a recent reading is above 20%.
  subscribe: bt_exec_demo/battery
  type: sensor_msgs/msg/BatteryState
  condition: msg.percentage > 0.2
  max_age: 2
