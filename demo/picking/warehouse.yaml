# Where the robot stands, in metres and radians on the map.
dock: {x: 0.0, y: 0.0, yaw: 3.14}
shelves:
  bolt: {x: 2.0, y: 1.0, yaw: 1.57}
  cup: {x: 4.0, y: 1.0, yaw: 1.57}
  gear: {x: 4.0, y: -1.0, yaw: -1.57}
  soap: {x: 2.0, y: -1.0, yaw: -1.57}
