//! The ROS 2 node and the ROS leaves.

pub mod leaves;
pub mod rcl;
