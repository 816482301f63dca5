//! Sequence and Fallback, with their asynchronous forms, and SequenceWithMemory.

use crate::tree::{Behavior, Children, Context, Me, Status, Tick};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Pace {
    /// Goes through instant children in one tick.
    Eager,
    /// Yields after each instant child but the last.
    Yielding,
    /// Yields, and keeps its position through a failure or a halt.
    Remembering,
}

/// Ticks its children in order for as long as they return `proceed_on` or are skipped, and resumes at one that was
/// running. The first other result is its own. It is SKIPPED if all children were.
pub(crate) struct Sequence {
    /// SUCCESS for a sequence, FAILURE for a fallback.
    proceed_on: Status,
    pace: Pace,
    position: u32,
    skipped: u32,
}

impl Sequence {
    pub fn new(proceed_on: Status, pace: Pace) -> Self {
        Self { proceed_on, pace, position: 0, skipped: 0 }
    }

    fn rewind(&mut self) {
        self.skipped = 0;
        if self.pace != Pace::Remembering {
            self.position = 0;
        }
    }
}

impl Behavior for Sequence {
    fn tick(&mut self, _: Me, mut children: Children, cx: &mut Context) -> Tick {
        let count = children.len();
        for index in self.position as usize..count {
            let was_running = children.is_running(index);
            let status = children.tick(index, cx)?;
            if status == self.proceed_on {
                if self.pace != Pace::Eager && !was_running && index + 1 < count {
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

    fn halt(&mut self, _: Me, mut children: Children, cx: &mut Context) {
        children.reset_all(cx);
        self.rewind();
    }
}
