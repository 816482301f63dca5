//! The ROS leaves.
