//! Faults in how nodes are combined: errors for what is unsafe, and warnings for what is likely wrong.

use super::definition::{Definition, Role};
use crate::blackboard::{FromValue, Value};
use crate::catalog::{Built, Latency};
use crate::source::{Fault, Faults, Place};
use crate::tree::control::threshold;
use crate::tree::{Category, NodeId, NodeInfo};

/// How the IDs of the decorators that tick their child again and again begin.
const LOOPS: [&str; 5] = ["KeepRunningUntilFailure", "Repeat", "RetryUntilSuccessful", "Loop", "While"];

/// The first node of each sort in a branch.
#[derive(Clone, Copy, Default)]
pub(super) struct BranchSummary {
    /// One that is known to return RUNNING before the branch can succeed.
    delays_success: Option<NodeId>,
    /// Likewise, before it can fail.
    delays_failure: Option<NodeId>,
    /// One that may return RUNNING.
    lasting: Option<NodeId>,
    worker: Option<NodeId>,
    /// Whether it has a loop, which is RUNNING even over instant nodes.
    loops: bool,
    /// Whether its top node starts the others only now and then.
    is_occasional: bool,
    /// A RosSubscribe that may not be a guard, since it has no `max_age`.
    ageless: Option<(NodeId, Place)>,
}

impl BranchSummary {
    pub fn of(id: NodeId, definition: &Definition, built: &Built) -> Self {
        let waits = matches!(built.latency, Latency::Waiting | Latency::Worker);
        let may_last =
            waits || (built.latency == Latency::Unknown && definition.category == Category::Action);
        Self {
            delays_success: waits.then_some(id),
            delays_failure: waits.then_some(id),
            lasting: may_last.then_some(id),
            worker: (built.latency == Latency::Worker).then_some(id),
            loops: definition.category == Category::Decorator
                && LOOPS.iter().any(|name| definition.id.starts_with(name)),
            is_occasional: built.latency == Latency::Occasional,
            ageless: built.lacks_max_age.then_some((id, definition.place)),
        }
    }

    fn or(self, other: &Self) -> Self {
        Self {
            delays_success: self.delays_success.or(other.delays_success),
            delays_failure: self.delays_failure.or(other.delays_failure),
            lasting: self.lasting.or(other.lasting),
            worker: self.worker.or(other.worker),
            loops: self.loops || other.loops,
            ageless: self.ageless.or(other.ageless),
            ..self
        }
    }

    fn may_run(&self) -> bool {
        self.lasting.is_some() || self.loops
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
    let mut branch = children.iter().fold(own, BranchSummary::or);
    let Role::Node(kind) = definition.role else { return branch };
    let name = |node: NodeId| &infos[node.index()].name;
    let last_running = children.iter().rposition(BranchSummary::may_run);
    let is_guard = |index: usize| match kind.id.as_str() {
        "ReactiveSequence" | "ReactiveFallback" | "PipelineSequence" => Some(index) < last_running,
        "WhileDoElse" => index == 0 && Some(index) < last_running,
        "Parallel" => {
            definition.children[index].id == "KeepRunningUntilFailure"
                && children.iter().enumerate().any(|(other, summary)| other != index && summary.may_run())
        }
        _ => false,
    };
    branch.ageless = None;
    if own.is_occasional {
        (branch.delays_success, branch.delays_failure) = (None, None);
    }
    for (index, (node, place)) in
        children.iter().enumerate().filter_map(|(index, child)| Some((index, child.ageless?)))
    {
        if is_guard(index) {
            let message = format_args!(
                "`{}` guards a running branch, so it needs a `max_age`: a publisher that hangs or is killed would keep its last message in force. Give the seconds after which a message is too old, or `inf` for no limit",
                name(node)
            );
            faults.error(Fault::at(place, message));
        } else {
            branch.ageless.get_or_insert((node, place));
        }
    }
    // A first child that decides keeps the others from being ticked.
    let first = children.first().copied().unwrap_or_default();
    match kind.id.as_str() {
        "Fallback" | "ReactiveFallback" => branch.delays_success = first.delays_success,
        "Sequence" | "ReactiveSequence" => branch.delays_failure = first.delays_failure,
        "Inverter" => std::mem::swap(&mut branch.delays_success, &mut branch.delays_failure),
        _ => {}
    }
    match kind.id.as_str() {
        "ReactiveSequence" | "ReactiveFallback" => {
            let mut later = None;
            for (child, summary) in definition.children.iter().zip(children).rev() {
                let waiting = if kind.id == "ReactiveSequence" {
                    summary.delays_success
                } else {
                    summary.delays_failure
                };
                if let Some((guard, action)) =
                    waiting.zip(later).map(|(guard, action)| (name(guard), name(action)))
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
        "RunOnce" => {
            return BranchSummary { delays_success: None, delays_failure: None, ageless: None, ..branch };
        }
        // Its child's result decides nothing.
        "ForceSuccess" | "ForceFailure" => branch.ageless = None,
        _ => {}
    }
    branch
}

fn literal<T: FromValue>(definition: &Definition, port: &str) -> Option<T> {
    T::from_value(&Value::Text(definition.attribute(port)?.value.clone())).ok()
}
