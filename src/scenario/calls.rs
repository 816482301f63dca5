//! The calls that a scenario expects, in order.

use super::deviation::Deviation;
use super::matching::difference;
use crate::blackboard::{Text, Value};
use crate::names;
use crate::sim::file::{self, Named};
use crate::sim::{LeafEvent, LeafEventKind, Sim, fields};
use crate::tree::{Category, NodeId};
use crate::yaml::{Error, Yaml};

/// Stands for any number of calls.
const GAP: &str = "...";

pub(super) struct ExpectedCall {
    name: Text,
    is_cancel: bool,
    values: Vec<Named>,
    offset: usize,
}

impl ExpectedCall {
    /// Reads `Drive`, `Drive: {x: 1}`, `cancel Drive` or `...`.
    pub fn read(node: &Yaml) -> Result<Self, Error> {
        let (name, values) = match node.entries() {
            Some([(key, values)]) => (&key.name, Named::all(values)?),
            Some(_) => return Err(node.error("expected one call, such as `Drive` or `Drive: {x: 1}`")),
            None => (file::text(node)?, Vec::new()),
        };
        let cancelled = name.strip_prefix("cancel ").map(str::trim);
        if !values.is_empty() && (cancelled.is_some() || name == GAP) {
            return Err(node.error(format_args!("`{name:.60}` takes no values")));
        }
        Ok(Self {
            name: cancelled.unwrap_or(name).into(),
            is_cancel: cancelled.is_some(),
            values,
            offset: node.offset,
        })
    }

    /// Whether it names the leaf at `node`, or a subtree or template around that.
    fn is_of(&self, sim: &Sim, node: NodeId) -> bool {
        let nodes = &sim.run().outline().nodes;
        let above = std::iter::successors(Some(node), |node| nodes[node.index()].parent);
        let mut owners =
            above.filter(|other| *other == node || nodes[other.index()].category == Category::SubTree);
        owners.any(|owner| sim.is_named(owner, &self.name))
    }

    /// Refuses a name that no call can have.
    pub fn check(&self, sim: &Sim) -> Result<(), Error> {
        let (outline, name) = (sim.run().outline(), &self.name);
        let message = match names::nodes(outline, name).next() {
            _ if name == GAP || sim.stubs().any(|leaf| leaf.is_call() && self.is_of(sim, leaf.node)) => {
                return Ok(());
            }
            Some(_) => format!("`{name}` makes no calls: it is a condition, is built in or plays letters"),
            None => names::unmatched(outline, name),
        };
        Err(Error { offset: self.offset, message })
    }

    /// `Err(None)` if it is another call altogether, and otherwise the value that differs.
    fn compare(&self, sim: &Sim, got: &LeafEvent) -> Result<(), Option<String>> {
        let leaf = sim.stub(got.node).filter(|_| self.is_of(sim, got.node)).ok_or(None)?;
        match &got.event {
            LeafEventKind::Sent(sent) if !self.is_cancel => {
                // A port of the subtree or template around the leaf stands for the field that it feeds.
                let written = &sim.run().outline().nodes[got.node.index()].attributes;
                let attribute = |name: &Text| {
                    let is_fed = |(_, value): &&(Text, Text)| *value == format!("{{{name}}}");
                    let fed = written.iter().find(is_fed).filter(|_| !sim.is_named(got.node, &self.name));
                    leaf.attribute(fed.map_or(name, |(attribute, _)| attribute))
                };
                let differs = |Named { name, value, .. }: &Named| {
                    difference(name, value, fields::get(&sent.message, &attribute(name)).as_ref())
                };
                self.values.iter().find_map(differs).map_or(Ok(()), |difference| Err(Some(difference)))
            }
            LeafEventKind::Cancelled if self.is_cancel => Ok(()),
            _ => Err(None),
        }
    }

    fn show(&self) -> String {
        match (self.is_cancel, self.values.is_empty()) {
            (true, _) => format!("cancel {}", self.name),
            (_, true) => self.name.to_string(),
            _ => format!("{} {}", self.name, Value::mapping(Named::pairs(&self.values)).abridged(500)),
        }
    }
}

fn show(LeafEvent { leaf, event, .. }: &LeafEvent) -> String {
    match event {
        LeafEventKind::Sent(sent) if sent.given.is_empty() => leaf.to_string(),
        LeafEventKind::Sent(sent) => format!("{leaf} {sent}"),
        _ => format!("cancel {leaf}"),
    }
}

/// The first place at which the calls cannot be the expected ones. Cancels count only if one is expected.
pub(super) fn compare(expected: &[ExpectedCall], got: &[LeafEvent], sim: &Sim) -> Option<Deviation> {
    let has_cancels = expected.iter().any(|call| call.is_cancel);
    let got: Vec<_> =
        got.iter().filter(|call| has_cancels || call.event != LeafEventKind::Cancelled).collect();
    // How many of the calls the expected ones so far can account for, in rising order.
    let mut counts = vec![0];
    for call in expected {
        let fits = |count: &&usize| got.get(**count).is_some_and(|got| call.compare(sim, got).is_ok());
        let next: Vec<_> = match call.name == GAP {
            true => (counts[0]..=got.len()).collect(),
            false => counts.iter().filter(fits).map(|count| count + 1).collect(),
        };
        if next.is_empty() {
            let near = counts.iter().find_map(|&at| Some((at, call.compare(sim, got.get(at)?).err()??)));
            let (at, found) = match (near, got.get(counts[0])) {
                (Some((at, difference)), _) => (at, format!("{}: {difference}", got[at].leaf)),
                (None, None) => (counts[0], "no more calls".into()),
                (None, Some(_)) if counts.len() > 1 => (counts[0], "no such call from here on".into()),
                (None, Some(other)) => (counts[0], show(other)),
            };
            return Some(Deviation::new(
                format!("call {}", at + 1),
                call.show(),
                found + &place(got.get(at).map(|it| it.node), sim),
            ));
        }
        counts = next;
    }
    let last = *counts.last()?;
    let extra = got.get(last)?;
    Some(Deviation::new(
        format!("call {}", last + 1),
        "no more calls",
        show(extra) + &place(Some(extra.node), sim),
    ))
}

fn place(node: Option<NodeId>, sim: &Sim) -> String {
    let info = node.map(|node| &sim.run().outline().nodes[node.index()]);
    info.map(|info| format!(" ({}:{})", info.file, info.line)).unwrap_or_default()
}
