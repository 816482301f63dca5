//! The readable, tick-by-tick log of a rehearsal.

use std::io::{self, Write};

use rustc_hash::FxHashMap;

use crate::blackboard::{Scope, Text, Value};
use crate::sim::Sim;
use crate::text::printable;
use crate::tree::Status;

/// Writes a line for each tick, with the leaves' events and the entries that changed. Ticks that are alike are folded.
pub(super) struct TickLog<'a, W> {
    out: &'a mut W,
    entries: FxHashMap<(Scope, Text), Value>,
    previous: String,
    /// The last of the ticks that have repeated `previous`.
    folded: Option<u64>,
}

impl<'a, W: Write> TickLog<'a, W> {
    pub fn new(out: &'a mut W, sim: &Sim) -> Self {
        let entries = sim.run().tree().blackboard().entries();
        let entries = entries.map(|(scope, key, value)| ((scope, key.clone()), value.clone())).collect();
        Self { out, entries, previous: String::new(), folded: None }
    }

    pub fn tick(&mut self, sim: &mut Sim, status: Status) -> io::Result<()> {
        let (tick, line) = (sim.run().tree().ticks(), format!("{status:7}  {}", self.changes(sim)));
        if line == self.previous {
            self.folded = Some(tick);
            return Ok(());
        }
        self.unfold()?;
        writeln!(self.out, "tick {tick:<5} {:8.3} s  {}", sim.now().as_secs_f64(), line.trim_end())?;
        self.previous = line;
        Ok(())
    }

    /// Ends the log with what has happened since the last tick.
    pub fn halt(mut self, sim: &mut Sim) -> io::Result<()> {
        self.unfold()?;
        let changes = self.changes(sim);
        if changes.is_empty() { Ok(()) } else { writeln!(self.out, "{:32}{changes}", "halt") }
    }

    fn unfold(&mut self) -> io::Result<()> {
        self.folded.take().map_or(Ok(()), |tick| writeln!(self.out, "     the same up to tick {tick}"))
    }

    fn changes(&mut self, sim: &mut Sim) -> String {
        let event = |event: crate::sim::LeafEvent| {
            format!("{} {}", event.leaf, event.status.map_or("halted", Status::as_str))
        };
        let mut changes: Vec<_> = sim.take_events().into_iter().map(event).collect();
        for (scope, key, value) in sim.run().tree().blackboard().entries() {
            if self.entries.insert((scope, key.clone()), value.clone()).as_ref() != Some(value) {
                changes.push(format!("{key} = {}", value.abridged(60)));
            }
        }
        printable(&changes.join(", ")).into_owned()
    }
}
