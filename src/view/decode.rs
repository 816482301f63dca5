//! Turns messages back into a run's states.

use std::collections::VecDeque;
use std::sync::Arc;

use serde::Deserialize;

use super::format::{Details, RunOutline, VERSION, ViewMessage};
use super::state::TickState;

const KEPT_OUTLINES: usize = 16;
const KEPT_EARLY_BATCHES: usize = 50;

/// One frame's effect.
pub struct DecodedFrame<'a> {
    pub outline: &'a Arc<RunOutline>,
    /// Blank at the first step that is seen of a run.
    pub before: &'a TickState,
    pub after: &'a TickState,
    pub details: &'a Details,
    pub first: bool,
    /// How many ticks just before this one are unknown. The other ticks since `before` repeated it.
    pub lost: u64,
    /// Whether frames just before this one are unknown, even if no whole tick is.
    pub is_after_gap: bool,
}

struct Position {
    run: String,
    state: TickState,
    batch: u64,
}

/// Follows a stream of messages. After joining late or losing a batch it picks up at the next key frame.
#[derive(Default)]
pub struct RunDecoder {
    outlines: VecDeque<(String, Arc<RunOutline>)>,
    /// Outlines and batches travel on two topics, so either may overtake the other.
    early: VecDeque<ViewMessage>,
    position: Option<Position>,
}

impl RunDecoder {
    /// Applies one message. The error is the reason why it cannot be read.
    pub fn read(&mut self, json: &[u8], visit: &mut impl FnMut(DecodedFrame<'_>)) -> Result<(), String> {
        let mut message = parse(json)?;
        let Some(outline) = message.outline.take() else { return self.batch(message, visit) };
        check(&outline)?;
        self.outlines.retain(|(run, _)| *run != message.run);
        self.outlines.truncate(KEPT_OUTLINES - 1);
        self.outlines.push_front((message.run, Arc::new(outline)));
        std::mem::take(&mut self.early).into_iter().try_for_each(|batch| self.batch(batch, visit))
    }

    fn batch(
        &mut self,
        message: ViewMessage,
        visit: &mut impl FnMut(DecodedFrame<'_>),
    ) -> Result<(), String> {
        let number = message.batch.ok_or("it has neither an outline nor a batch")?;
        let Some((_, outline)) = self.outlines.iter().find(|(run, _)| *run == message.run) else {
            if self.early.len() == KEPT_EARLY_BATCHES {
                self.early.pop_front();
            }
            self.early.push_back(message);
            return Ok(());
        };
        let known = self.position.as_ref().filter(|position| position.run == message.run);
        let mut first = known.is_none();
        let mut in_order = known.is_some_and(|position| position.batch.checked_add(1) == Some(number));
        if !in_order && !message.frames.first().is_some_and(|frame| frame.key) {
            return Ok(());
        }
        let mut before =
            known.map_or_else(|| TickState::blank(outline.nodes.len()), |known| known.state.clone());
        for mut frame in message.frames {
            let between = frame.tick.saturating_sub(before.tick).saturating_sub(1);
            let lost = if in_order { frame.lost.min(between) } else { between };
            let details = std::mem::take(&mut frame.details);
            let repeated = details.repeats.iter().map(|repeat| repeat.node);
            let mut named = details.events.iter().filter_map(|event| event.node).chain(repeated);
            if let Some(node) = named.find(|&node| node >= outline.nodes.len()) {
                return Err(format!("the tree has no node {node}"));
            }
            let after = before.after(frame, outline)?;
            let is_after_gap = lost > 0 || !(in_order || first);
            visit(DecodedFrame {
                outline,
                before: &before,
                after: &after,
                details: &details,
                first,
                lost,
                is_after_gap,
            });
            (before, first, in_order) = (after, false, true);
        }
        self.position = Some(Position { run: message.run, state: before, batch: number });
        Ok(())
    }
}

fn parse(json: &[u8]) -> Result<ViewMessage, String> {
    #[derive(Deserialize)]
    struct Versioned {
        bt_exec: u64,
    }
    let parsed = serde_json::from_slice::<ViewMessage>(json);
    let version = match &parsed {
        Ok(message) => message.version,
        Err(_) => serde_json::from_slice::<Versioned>(json).map_or(VERSION, |message| message.bt_exec),
    };
    if version > VERSION {
        return Err(format!("format version {version} needs a newer bt_exec; this one reads {VERSION}"));
    }
    // A message is one line, so the parser's line number would only mislead.
    parsed.map_err(|error| {
        format!("not a bt_exec message: {error}").replace(" at line 1 column ", " at column ")
    })
}

fn check(outline: &RunOutline) -> Result<(), String> {
    let mut open: Vec<usize> = Vec::new();
    for (index, node) in outline.nodes.iter().enumerate() {
        while open.pop_if(|last| Some(*last) != node.parent).is_some() {}
        if open.last().copied() != node.parent || node.parent.is_none() != (index == 0) {
            return Err(format!("node {index} is not in pre-order"));
        }
        open.push(index);
    }
    if open.is_empty() { Err("the tree has no nodes".into()) } else { Ok(()) }
}
