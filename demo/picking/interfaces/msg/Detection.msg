geometry_msgs/PoseStamped pose  # The gripper approaches along its x axis.
float64 score
