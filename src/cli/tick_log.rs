//! The readable, tick-by-tick log of a rehearsal.

use std::io::{self, Write};

use rustc_hash::FxHashMap;

use super::logged::Logged;
use crate::blackboard::{Scope, Text, Value};
use crate::sim::{LeafEvent, LeafEventKind, Move, Sim};
use crate::text::printable;
use crate::tree::Status;

/// Writes a line for each tick, with the leaves' events, the entries that changed and what was logged.
/// Ticks that are alike are folded.
pub(super) struct TickLog<W> {
    out: W,
    entries: FxHashMap<(Scope, Text), Value>,
    logged: Logged,
    previous: String,
    /// The last of the ticks that have repeated `previous`.
    folded: Option<u64>,
}

impl<W: Write> TickLog<W> {
    pub fn new(out: W, sim: &Sim) -> Self {
        let entries = sim.run().tree().blackboard().entries();
        let entries = entries.map(|(scope, key, value)| ((scope, key.clone()), value.clone())).collect();
        Self { out, entries, logged: Logged::collect(), previous: String::new(), folded: None }
    }

    /// `status` is the root's, if this step ticked it without an error.
    pub fn step(
        &mut self,
        sim: &Sim,
        step: Move,
        status: Option<Status>,
        events: &[LeafEvent],
    ) -> io::Result<()> {
        let changes = self.changes(sim, step, events);
        let line = match step {
            Move::Stop if changes.is_empty() => return Ok(()),
            Move::Stop => {
                self.unfold()?;
                return writeln!(self.out, "{:32}{changes}", "halt");
            }
            Move::WindDown => format!("HALTING  {changes}"),
            Move::Tick => format!("{:7}  {changes}", status.map_or("ERROR", Status::as_str)),
        };
        let tick = sim.run().tree().ticks();
        if line == self.previous {
            self.folded = Some(tick);
            return Ok(());
        }
        self.unfold()?;
        writeln!(self.out, "tick {tick:<5} {:8.3} s  {}", sim.now().as_secs_f64(), line.trim_end())?;
        self.previous = line;
        Ok(())
    }

    /// Ends the log with the workers that are left behind. A replay that breaks off in mid-halt has left none yet.
    pub fn finish(mut self, sim: &Sim) -> io::Result<W> {
        self.unfold()?;
        let left = if sim.is_halting() { Vec::new() } else { sim.run().halted() };
        left.iter().try_for_each(|left| writeln!(self.out, "{:32}{}", "left", printable(left)))?;
        Ok(self.out)
    }

    fn unfold(&mut self) -> io::Result<()> {
        self.folded.take().map_or(Ok(()), |tick| writeln!(self.out, "     the same up to tick {tick}"))
    }

    fn changes(&mut self, sim: &Sim, step: Move, events: &[LeafEvent]) -> String {
        let has_failed = |one: &LeafEvent| one.event == LeafEventKind::Ticked(Status::Failure);
        let mut reasons = Vec::new();
        // The run's own reason does not say why a cleanup failed after it.
        if step != Move::Tick && events.iter().any(has_failed) {
            sim.run().tree().observe(&mut Vec::new(), &mut reasons);
        }
        let explain =
            |one: &LeafEvent| match reasons.iter().find(|(node, _)| *node == one.node && has_failed(one)) {
                Some((_, reason)) => format!("{} ({reason})", describe(one)),
                None => describe(one),
            };
        let mut changes: Vec<_> = events.iter().map(explain).collect();
        for (scope, key, value) in sim.run().tree().blackboard().entries() {
            if self.entries.insert((scope, key.clone()), value.clone()).as_ref() != Some(value) {
                changes.push(format!("{key} = {}", value.abridged(60)));
            }
        }
        changes.extend(self.logged.take());
        printable(&changes.join(", ")).into_owned()
    }
}

fn describe(LeafEvent { leaf, event, .. }: &LeafEvent) -> String {
    match event {
        LeafEventKind::Ticked(status) => format!("{leaf} {status}"),
        LeafEventKind::Connecting => format!("{leaf} connecting"),
        LeafEventKind::Halted => format!("{leaf} halted"),
        LeafEventKind::Sent(sent) if sent.given.is_empty() => format!("{leaf} sent"),
        LeafEventKind::Sent(sent) => format!("{leaf} sent {sent}"),
        LeafEventKind::Cancelled => format!("{leaf} told to stop"),
        LeafEventKind::Lost => format!("{leaf} lost its server"),
        LeafEventKind::Ended => format!("{leaf} ended"),
    }
}
