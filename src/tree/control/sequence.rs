//! Sequence and Fallback, with their asynchronous forms, and SequenceWithMemory.

use crate::tree::{Behavior, Children, State, Status, ThisNode, TickContext, TickResult};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum SequenceMode {
    /// Goes through instant children in one tick.
    Plain,
    /// Yields after each instant child but the last.
    Async,
    /// Yields, and keeps its position through a failure or a halt.
    WithMemory,
}

/// Ticks its children in order for as long as they return `proceed_on` or are skipped, and resumes at one that was
/// running. The first other result is its own. It is SKIPPED if all children were.
pub(crate) struct Sequence {
    /// SUCCESS for a sequence, FAILURE for a fallback.
    proceed_on: Status,
    mode: SequenceMode,
    position: u32,
    skipped: u32,
}

impl Sequence {
    pub fn new(proceed_on: Status, mode: SequenceMode) -> Self {
        Self { proceed_on, mode, position: 0, skipped: 0 }
    }

    fn rewind(&mut self) {
        self.skipped = 0;
        if self.mode != SequenceMode::WithMemory {
            self.position = 0;
        }
    }
}

impl Behavior for Sequence {
    fn tick(&mut self, _: ThisNode, mut children: Children, cx: &mut TickContext) -> TickResult {
        let count = children.len();
        for index in self.position as usize..count {
            let was_running = children.is_running(index);
            let status = children.tick(index, cx)?;
            if status == self.proceed_on {
                if self.mode != SequenceMode::Plain && !was_running && index + 1 < count {
                    self.position = index as u32 + 1;
                    return Ok(cx.yield_now());
                }
            } else if status == Status::Skipped {
                self.skipped += 1;
            } else {
                self.position = index as u32;
                if status != Status::Running {
                    children.clear(index + 1);
                    self.rewind();
                }
                return Ok(status);
            }
        }
        children.clear(count);
        self.position = 0;
        Ok(if std::mem::take(&mut self.skipped) as usize == count {
            Status::Skipped
        } else {
            self.proceed_on
        })
    }

    fn halt(&mut self, _: ThisNode, mut children: Children, cx: &mut TickContext) {
        children.reset_all(cx);
        self.rewind();
    }

    fn state(&mut self, state: &mut State) {
        state.field(&mut self.position);
        state.field(&mut self.skipped);
    }

    fn forgets(&self) -> bool {
        self.mode != SequenceMode::WithMemory
    }
}
