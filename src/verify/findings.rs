//! What is looked for in every tree, and how it is told.

use std::collections::BTreeSet;

use super::graph::StateGraph;
use super::machine::RunFault;
use super::watcher::Query;
use super::{Example, Finding};
use crate::blackboard::{Slot, Text};
use crate::choice::Mark;
use crate::sim::Sim;
use crate::tree::NodeId;

fn marks(graph: &StateGraph) -> impl Iterator<Item = Mark> {
    graph.branches.labels.iter().flatten().copied()
}

/// The faults that some step of the graph has, in the order in which they were found.
pub(super) fn suspected(graph: &StateGraph) -> impl Iterator<Item = Query> {
    let faults = &graph.states.machine.faults;
    let query = |mark: &Mark| match *mark {
        Mark::Unset(slot) => Some(Query::Unset(slot)),
        Mark::Fault(index) => Some(Query::Fault(faults.all().get_index(index as usize)?.0.clone())),
        _ => None,
    };
    // The faults' indices depend on the threads' timing.
    let of_label = move |marks| BTreeSet::from_iter(<[_]>::iter(marks).filter_map(query));
    graph.branches.labels.iter().map(|marks| &**marks).flat_map(of_label)
}

/// The names of the leaves that have been taken to send a value that does not fit.
pub(super) fn misfits(graph: &StateGraph) -> Vec<Text> {
    let nodes = &graph.states.machine.sim.run().outline().nodes;
    let name =
        |mark| if let Mark::Misfit(node) = mark { Some(nodes[node as usize].name.clone()) } else { None };
    marks(graph).filter_map(name).collect::<indexmap::IndexSet<_>>().into_iter().collect()
}

/// Why runs have been left out, if what is assumed of a leaf cannot hold.
pub(super) fn contradiction(graph: &StateGraph) -> Option<String> {
    let node =
        marks(graph).find_map(|mark| if let Mark::Contradiction(node) = mark { Some(node) } else { None })?;
    Some(format!(
        "{} is assumed never to fail, but it can come to a point where none of its values would let it succeed; check its condition against `set`, or add F to its `may`",
        graph.states.machine.sim.run().outline().locate(NodeId(node))
    ))
}

/// What a graph with every run in it lacks.
pub(super) fn absences(graph: &StateGraph) -> Vec<Finding> {
    let (outline, reached) = (graph.states.machine.sim.run().outline(), graph.reached());
    let warning = |kind, message| Finding { kind, is_error: false, message, example: None };
    let is_outermost = |node: &NodeId| {
        !reached[node.index()]
            && outline.nodes[node.index()].parent.is_none_or(|parent| reached[parent.index()])
    };
    let unreached = (0..reached.len() as u32).map(NodeId).filter(is_outermost);
    let mut findings: Vec<_> = unreached
        .map(|node| warning("never_runs", format!("{} can never run", outline.locate(node))))
        .collect();
    if !marks(graph).any(|mark| mark == Mark::Finishes(true)) {
        findings.push(warning("never_succeeds", "the tree can never succeed".into()));
    }
    findings
}

/// For a `whenever` that has been proved, and whose `cause` no run makes true.
pub(super) fn never_applies(rule: &Text, cause: &Text) -> Finding {
    let message =
        format!("the rule `{rule}` holds only because `{cause}` is never true, unless a stop has come");
    Finding { kind: "never_applies", is_error: false, message, example: None }
}

/// `None` for a rule.
pub(super) fn describe(goal: &Query, example: Option<Example>, sim: &Sim) -> Option<Finding> {
    let outline = sim.run().outline();
    let (kind, message) = match goal {
        Query::Rule(_) => return None,
        Query::Hang => ("can_hang", "the tree can run for ever, even if every action ends".into()),
        Query::Unset(slot) => {
            let key = sim.run().tree().blackboard().key(Slot(*slot));
            ("unset_key", format!("`{key}` can be read while it has no value"))
        }
        Query::Fault(RunFault::Error(node)) => {
            let cause = example.iter().flat_map(|example| &example.error).map(|error| format!(": {error}"));
            (
                "script_error",
                format!(
                    "{} can end the run with an error{}",
                    outline.locate(*node),
                    String::from_iter(cause)
                ),
            )
        }
        Query::Fault(RunFault::TwoGoals(one, other, server)) => {
            let (one, other) = (outline.locate(*one), outline.locate(*other));
            ("two_goals", format!("{one} and {other} can have goals on `{server}` at once"))
        }
    };
    Some(Finding { kind, is_error: *goal != Query::Hang, message, example })
}
