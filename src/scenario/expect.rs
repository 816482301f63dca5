//! What must follow from a scenario.

use super::calls::{self, ExpectedCall};
use super::deviation::Deviation;
use super::matching::difference;
use crate::blackboard::Text;
use crate::names;
use crate::sim::file::{self, Named};
use crate::sim::{Ending, LeafEvent, Sim};
use crate::yaml::{Error, Yaml};

const STATUSES: [&str; 4] = ["SUCCESS", "FAILURE", "STOPPED", "ERROR"];

#[derive(Default)]
pub(super) struct Expectation {
    pub status: Option<&'static str>,
    /// A part of the reason for a failure or an error.
    reason: Option<Text>,
    calls: Option<Vec<ExpectedCall>>,
    blackboard: Vec<Named>,
    /// The leaves whose workers are left behind, each with the offset of its name.
    left: Vec<(Text, usize)>,
}

fn status(node: &Yaml) -> Result<&'static str, Error> {
    let word = file::text(node)?;
    let known = STATUSES.into_iter().find(|known| word.eq_ignore_ascii_case(known));
    known.ok_or_else(|| node.error(file::unknown("status", word, &STATUSES)))
}

impl Expectation {
    /// Reads a status, or a mapping.
    pub fn read(node: &Yaml) -> Result<Self, Error> {
        let mut expectation = Self::default();
        let Some(entries) = node.entries().filter(|_| !node.is_null()) else {
            return Ok(Self { status: Some(status(node)?), ..expectation });
        };
        for (key, value) in entries {
            let (items, name) =
                (file::items(value).iter(), |node: &Yaml| Ok((file::text(node)?.clone(), node.offset)));
            match key.name.as_str() {
                "status" => expectation.status = Some(status(value)?),
                "reason" => expectation.reason = Some(file::text(value)?.clone()),
                "calls" => expectation.calls = Some(items.map(ExpectedCall::read).collect::<Result<_, _>>()?),
                "blackboard" => expectation.blackboard = Named::all(value)?,
                "left" => expectation.left = items.map(name).collect::<Result<_, Error>>()?,
                other => {
                    return Err(key.error(file::unknown(
                        "key",
                        other,
                        &["status", "reason", "calls", "blackboard", "left"],
                    )));
                }
            }
        }
        Ok(expectation)
    }

    /// Refuses the names that mean nothing in the tree.
    pub fn check(&self, sim: &mut Sim) -> Result<(), Error> {
        self.calls.iter().flatten().try_for_each(|call| call.check(sim))?;
        let outline = sim.run().outline();
        let is_unknown = |(name, _): &&(Text, usize)| !sim.stubs().any(|leaf| sim.is_named(leaf.node, name));
        if let Some((name, offset)) = self.left.iter().find(is_unknown) {
            return Err(Error { offset: *offset, message: names::unmatched(outline, name) });
        }
        self.blackboard
            .iter()
            .try_for_each(|one| names::scopes(outline, &one.name).map(drop).map_err(|cause| one.error(cause)))
    }

    pub fn compare(&self, sim: &mut Sim, ending: &Ending, calls: &[LeafEvent]) -> Vec<Deviation> {
        let mut all = Vec::new();
        let status = if ending.last.is_err() { "ERROR" } else { ending.state().as_str() };
        let cause = ending.cause.as_ref().map(|(_, cause)| cause.as_str());
        if let Some(expected) = self.status.filter(|expected| *expected != status) {
            all.push(Deviation::new(
                "the status",
                expected,
                cause.map_or(status.into(), |cause| format!("{status}: {cause}")),
            ));
        }
        if let Some(part) =
            self.reason.as_ref().filter(|part| !cause.is_some_and(|cause| cause.contains(part.as_str())))
        {
            all.push(Deviation::new("the reason", format!("one that has `{part}`"), cause.unwrap_or("none")));
        }
        all.extend(self.calls.as_ref().and_then(|expected| calls::compare(expected, calls, sim)));
        let outline = sim.run().outline().clone();
        for Named { name, value, .. } in &self.blackboard {
            let blackboard = sim.tree_mut().blackboard_mut();
            let slots = names::slots(&outline, blackboard, name);
            let differs = slots.into_iter().find_map(|slot| difference(name, value, blackboard.get(slot)));
            all.extend(
                differs.map(|got| Deviation::new(format!("the entry `{name}`"), value.abridged(500), got)),
            );
        }
        let live = sim.live();
        let is_as_expected =
            live.iter().all(|(node, _)| self.left.iter().any(|(name, _)| sim.is_named(*node, name)))
                && self.left.iter().all(|(name, _)| live.iter().any(|(node, _)| sim.is_named(*node, name)));
        if !is_as_expected {
            let list =
                |items: Vec<String>| if items.is_empty() { "nothing".into() } else { items.join("; ") };
            let expected = list(self.left.iter().map(|(name, _)| name.to_string()).collect());
            all.push(Deviation::new("left behind", expected, list(sim.run().halted())));
        }
        all
    }
}
