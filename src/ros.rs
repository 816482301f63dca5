//! The ROS 2 node and the ROS leaves.

pub mod client;
pub mod leaves;
pub mod message;
mod node;
pub mod rcl;

pub use node::{run, watch};
