//! Behavior trees for ROS 2 that leave no goal running.
//!
//! The `bt_exec` binary is [`cli::main`] with the built-in nodes. A program with logic of its own registers nodes,
//! and gets the same node and the same commands:
//!
//! ```no_run
//! use std::time::Duration;
//! use bt_exec::{Port, Registry};
//!
//! fn main() -> std::process::ExitCode {
//!     let mut nodes = Registry::new();
//!     nodes.threaded("Settle", [Port::input::<Duration>("seconds")], |call| {
//!         call.wait_for_halt(call.get("seconds")?);
//!         Ok(())
//!     });
//!     bt_exec::cli::main(nodes)
//! }
//! ```
//!
//! Each module uses only those before it: `text`, `ament`, `runtime`, `operate`, `choice`, [`blackboard`], [`yaml`],
//! [`geometry`], [`tf`], [`script`], [`tree`], `names`, [`worker`], [`source`], `python`, [`catalog`], [`nav2`], [`load`],
//! [`executor`], [`rules`], [`sim`], `scenario`, [`verify`], [`view`], `ros`, [`cli`].

mod ament;
pub mod blackboard;
pub mod catalog;
mod choice;
pub mod cli;
pub mod executor;
pub mod geometry;
pub mod load;
mod names;
pub mod nav2;
mod numbering;
mod operate;
mod python;
#[cfg(feature = "ros")]
pub mod ros;
pub mod rules;
mod runtime;
mod scenario;
pub mod script;
pub mod sim;
pub mod source;
mod text;
pub mod tf;
pub mod tree;
pub mod verify;
pub mod view;
pub mod worker;
pub mod yaml;

pub use blackboard::{Text, Value};
pub use catalog::{Built, Call, Kind, Port, Registry};
pub use executor::{Executor, Run};
pub use load::Loader;
pub use tree::{
    Behavior, Children, Concurrent, Failure, Leaf, LeafContext, State, Status, ThisNode, TickContext,
    TickResult,
};
