//! Tells a run in words.

use rustc_hash::FxHashMap;

use super::Example;
use super::machine::RunPhase;
use crate::blackboard::{Scope, Text, Value};
use crate::rules::{Activity, Facts, Monitor};
use crate::sim::{self, Move, Sim};
use crate::tree::{Event, NodeId, NodeInfo, Status, TickError, Tree};

pub(super) struct Story {
    steps: Vec<String>,
    /// The nodes that the rule names, and that are not played.
    named: Vec<NodeId>,
    entries: FxHashMap<(Scope, Text), Value>,
    /// Whether each played leaf is running.
    running: FxHashMap<NodeId, bool>,
}

fn entries(tree: &Tree) -> impl Iterator<Item = ((Scope, Text), Value)> {
    tree.blackboard().entries().map(|(scope, key, value)| ((scope, key.clone()), value.clone()))
}

/// Says what it means that a timer of `node` has expired.
fn expiry(sim: &Sim, node: NodeId) -> String {
    let NodeInfo { name, id, .. } = &sim.run().outline().nodes[node.index()];
    match sim.stub(node) {
        Some(leaf) if leaf.is_worker => format!("the halt_timeout of {name} runs out"),
        _ if id == "Finally" => format!("the cleanup of {name} runs out of time"),
        _ => format!("the timer of {name} expires"),
    }
}

impl Story {
    pub fn new(sim: &mut Sim, monitor: Option<&Monitor>) -> Self {
        let events =
            monitor.into_iter().flat_map(Monitor::events).flat_map(|(_, nodes)| nodes.iter().copied());
        let active = monitor.into_iter().flat_map(Monitor::activities).map(|(_, node)| node);
        let mut named: Vec<_> = events.chain(active).collect();
        named.retain(|&node| sim.stub(node).is_none());
        named.sort();
        named.dedup();
        named.iter().for_each(|&node| sim.tree_mut().observe_events(node));
        Self {
            steps: Vec::new(),
            named,
            entries: entries(sim.run().tree()).collect(),
            running: FxHashMap::default(),
        }
    }

    /// Adds the step that has just been taken.
    pub fn tell(
        &mut self,
        sim: &mut Sim,
        kind: Move,
        result: &Result<Option<Status>, TickError>,
        phase: RunPhase,
        expired: &[NodeId],
    ) {
        let mut parts = Vec::from_iter(expired.iter().map(|&node| expiry(sim, node)));
        let (mut connecting, mut cancelled, mut reasons) = (None, Vec::new(), Vec::new());
        sim.run().tree().observe(&mut Vec::new(), &mut reasons);
        for sim::LeafEvent { leaf, node, event } in sim.take_events() {
            let is_waiting =
                sim.stub(node).is_some_and(|leaf| leaf.is_worker) && !sim.live().contains(&(node, false));
            let mut set_running = |is_running| self.running.insert(node, is_running) == Some(true);
            let verb = match event {
                sim::LeafEventKind::Connecting => {
                    connecting = Some(node);
                    continue;
                }
                sim::LeafEventKind::Ticked(_) if connecting.take() == Some(node) => {
                    set_running(true);
                    "waits for its topic to connect"
                }
                sim::LeafEventKind::Ticked(Status::Running) => {
                    match (set_running(true), is_waiting && sim.run().tree().is_running(node)) {
                        (true, false) => "goes on",
                        (false, false) => "starts",
                        (true, true) => "waits for its launch",
                        (false, true) => "starts and waits for its launch",
                    }
                }
                sim::LeafEventKind::Ticked(status) => {
                    set_running(false);
                    let reason =
                        reasons.iter().find(|(own, reason)| *own == node && reason != "returned FAILURE");
                    match reason {
                        _ if status == Status::Success => "succeeds",
                        Some((_, reason)) => &format!("fails ({reason})"),
                        None => "fails",
                    }
                }
                sim::LeafEventKind::Halted => {
                    set_running(false);
                    "is halted"
                }
                sim::LeafEventKind::Cancelled => {
                    cancelled.push(node);
                    continue;
                }
                sim::LeafEventKind::Lost => "loses its server, so that nothing waits for it",
                sim::LeafEventKind::Ended => "has stopped",
                _ => continue,
            };
            parts.push(format!("{leaf} {verb}"));
        }
        let (tree, outline) = (sim.run().tree(), sim.run().outline());
        cancelled.retain(|&node| tree.is(Activity::Live, node));
        parts.extend(
            cancelled.iter().map(|node| format!("{} has yet to stop", outline.nodes[node.index()].name)),
        );
        for &node in &self.named {
            let verbs = [
                (Event::Halted, "is halted"),
                (Event::Started, "starts"),
                (Event::Succeeded, "succeeds"),
                (Event::Failed, "fails"),
            ];
            let verbs: Vec<_> = verbs
                .iter()
                .filter(|(event, _)| tree.has_event(node, *event))
                .map(|(_, verb)| *verb)
                .collect();
            parts.extend(
                (!verbs.is_empty())
                    .then(|| format!("{} {}", outline.nodes[node.index()].name, verbs.join(" and "))),
            );
        }
        for (place, value) in entries(tree) {
            let change = format!("{} = {}", place.1, value.abridged(40));
            let is_shown = place.0 == Scope::ROOT;
            parts.extend(
                (self.entries.insert(place, value.clone()) != Some(value) && is_shown).then_some(change),
            );
        }
        parts.extend(match result {
            Err(error) => Some(format!("{} has an error: {error}", outline.nodes[error.node.index()].name)),
            Ok(Some(Status::Running) | None) => None,
            Ok(Some(status)) => Some(format!("the tree gives {status}")),
        });
        parts.extend(phase.is_over.then(|| "the run is over".to_owned()));
        let when = match kind {
            Move::Stop => "a stop comes".to_owned(),
            _ => format!("tick {} at {:.3} s", tree.ticks(), sim.now().as_secs_f64()),
        };
        self.steps.push(format!(
            "{when}: {}",
            if parts.is_empty() { "nothing changes".into() } else { parts.join(", ") }
        ));
    }

    pub fn finish(self, sim: &Sim, repeats_from: Option<usize>, error: Option<TickError>) -> Example {
        Example { steps: self.steps, repeats_from, replay: sim.transcript(), error }
    }
}
