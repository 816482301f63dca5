//! Behavior trees for ROS 2.

pub mod blackboard;
#[cfg(feature = "ros")]
pub mod ros;
pub mod view;
