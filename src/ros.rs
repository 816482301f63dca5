//! The ROS 2 node and the ROS leaves.

mod client;
mod joining;
mod leaves;
mod message;
mod navigator;
mod node;
mod rcl;
mod vital;

pub use leaves::register_checks;
pub(crate) use navigator::navigate;
pub(crate) use node::{cancel_orphans, operate, read_parameter_files, run, watch};
