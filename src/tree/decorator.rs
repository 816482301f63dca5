//! Nodes with one child. Each that a tree can name resets its child as soon as that finishes.

mod blackboard_check;
mod delay;
mod keep_running;
mod loop_queue;
mod map_result;
mod precondition;
mod rate_controller;
mod repeat;
mod run_once;
mod timeout;
mod transparent;
mod updated;
mod while_loop;

pub(crate) use blackboard_check::BlackboardCheck;
pub(crate) use delay::Delay;
pub(crate) use keep_running::KeepRunningUntilFailure;
pub(crate) use loop_queue::{Loop, LoopPorts, Queue};
pub(crate) use map_result::MapResult;
pub(crate) use precondition::Precondition;
pub use rate_controller::Period;
pub(crate) use rate_controller::RateController;
pub(crate) use repeat::Repeat;
pub(crate) use run_once::RunOnce;
pub(crate) use timeout::Timeout;
pub(crate) use transparent::Transparent;
pub(crate) use updated::{EntryWatch, UnlessUpdated};
pub(crate) use while_loop::While;
