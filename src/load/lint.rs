//! Warnings of what is legal but likely wrong.

use super::definition::{Definition, Role};
use crate::blackboard::{FromValue, Value};
use crate::catalog::{Built, Latency};
use crate::source::{Fault, Faults};
use crate::tree::control::threshold;
use crate::tree::{Category, NodeId, NodeInfo};

/// The first node of each sort in a branch.
#[derive(Clone, Copy, Default)]
pub(super) struct BranchSummary {
    /// One that is known to return RUNNING.
    waiting: Option<NodeId>,
    /// One that may return RUNNING.
    lasting: Option<NodeId>,
    worker: Option<NodeId>,
}

impl BranchSummary {
    pub fn of(id: NodeId, definition: &Definition, built: &Built) -> Self {
        let waits = matches!(built.latency, Latency::Waiting | Latency::Worker);
        let may_last =
            waits || (built.latency == Latency::Unknown && definition.category == Category::Action);
        Self {
            waiting: waits.then_some(id),
            lasting: may_last.then_some(id),
            worker: (built.latency == Latency::Worker).then_some(id),
        }
    }

    fn or(self, other: &Self) -> Self {
        Self {
            waiting: self.waiting.or(other.waiting),
            lasting: self.lasting.or(other.lasting),
            worker: self.worker.or(other.worker),
        }
    }
}

/// Looks at a node with children, and returns the summary of its branch.
#[inline(never)]
pub(super) fn parent(
    definition: &Definition,
    own: BranchSummary,
    children: &[BranchSummary],
    infos: &[NodeInfo],
    faults: &mut Faults,
) -> BranchSummary {
    let branch = children.iter().fold(own, BranchSummary::or);
    let Role::Node(kind) = definition.role else { return branch };
    let name = |node: NodeId| &infos[node.index()].name;
    match kind.id.as_str() {
        "ReactiveSequence" | "ReactiveFallback" => {
            let mut later = None;
            for (child, summary) in definition.children.iter().zip(children).rev() {
                if let Some((guard, action)) =
                    summary.waiting.zip(later).map(|(guard, action)| (name(guard), name(action)))
                {
                    let message = format_args!(
                        "`{guard}` is an asynchronous guard in a {}: each time it starts again it returns RUNNING, which halts `{action}`",
                        kind.id
                    );
                    faults.warn(Fault::at(child.place, message));
                }
                later = summary.lasting.or(later);
            }
        }
        "TryCatch" if literal(definition, "catch_on_halt") == Some(true) => {
            if let Some((catch, worker)) =
                definition.children.last().zip(children.last().and_then(|last| last.worker))
            {
                let message = format_args!(
                    "`{}` would never launch on a halt, since `catch_on_halt` ticks it once and then halts it",
                    name(worker)
                );
                faults.warn(Fault::at(catch.place, message));
            }
        }
        "Parallel" if definition.attribute("failure_count").is_none() => {
            let count = children.len();
            let needed = literal(definition, "success_count").and_then(|asked| threshold(asked, count).ok());
            if let Some(needed) = needed.filter(|&needed| needed < count) {
                let message = format_args!(
                    "this Parallel fails after {} failures, but in BehaviorTree.CPP after the first; write `failure_count` to say which is meant",
                    count - needed + 1
                );
                faults.warn(Fault::at(definition.place, message));
            }
        }
        // Its child does not start again.
        "RunOnce" => return BranchSummary { waiting: None, ..branch },
        _ => {}
    }
    branch
}

fn literal<T: FromValue>(definition: &Definition, port: &str) -> Option<T> {
    T::from_value(&Value::Text(definition.attribute(port)?.value.clone())).ok()
}
