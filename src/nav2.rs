//! Nav2's nodes, as a [`Library`]. This module uses only the crate's public API.
//!
//! Whatever needs ROS is a manifest's node, so a rehearsal can script it. Where such a node has logic too, its piece
//! of tree has a node in Rust whose ID starts with `Nav2`.

mod conditions;
mod controllers;
mod decorators;
mod located;
mod memory;
mod messages;
mod overrides;
mod paths;
mod requests;

use crate::blackboard::FromValue;
use crate::catalog::Library;
use crate::tree::Output;
use crate::{Failure, LeafContext, Port, Registry, Status, ThisNode, TickContext, Value};

const ADVICE: &str = "C++ plugins cannot be loaded. Declare a node that calls an action, a service or a topic in a \
    manifest, and list that in `nodes`; write any other as a manifest's script, tree or Python function, or in Rust";

/// The library `nav2`. PipelineSequence, RecoveryNode, RoundRobin and RateController are built in.
pub fn library() -> Library {
    Library::new("nav2")
        .manifest("actions.yaml", include_str!("nav2/actions.yaml"))
        .manifest("services.yaml", include_str!("nav2/services.yaml"))
        .manifest("topics.yaml", include_str!("nav2/topics.yaml"))
        .manifest("logic.yaml", include_str!("nav2/logic.yaml"))
        .kinds(conditions::kinds())
        .kinds(controllers::kinds())
        .kinds(decorators::kinds())
        .kinds(overrides::kinds())
        .kinds(located::kinds())
        .kinds(paths::kinds())
        .kinds(requests::kinds())
        .advise(ADVICE)
}

/// Gives all of Nav2's nodes to every tree that is loaded with `registry`.
pub fn add_nodes(registry: &mut Registry) {
    registry.add_library(library());
}

/// An input of a node in a piece of tree, which is the key of its own name there.
fn inherited<T: FromValue>(name: &str) -> Port {
    Port::input::<T>(name).default("{=}")
}

/// The same for an output.
fn inherited_output(name: &str) -> Port {
    Port::output::<crate::Value>(name).default("{=}")
}

/// A parent's status from a leaf's: an error is FAILURE with its reason.
fn judged(result: Result<Status, Failure>, this: ThisNode, cx: &mut TickContext) -> Status {
    result.unwrap_or_else(|failure| cx.explain(this, Status::Failure, failure.reason()))
}

/// Writes `value` unless the entry holds it already, so that viewers see no change.
fn set_changed(output: Output, value: Value, cx: &mut LeafContext) -> Result<(), Failure> {
    let is_held = output.slot().is_some_and(|slot| cx.blackboard().get(slot) == Some(&value));
    if is_held { Ok(()) } else { Ok(cx.set(output, value)?) }
}
