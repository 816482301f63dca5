//! Sequence and Fallback, with their asynchronous forms, and SequenceWithMemory.

use crate::tree::{Behavior, Children, State, Status, ThisNode, TickContext, TickResult};

/// Ticks its children in order for as long as they succeed, or without `ON_SUCCESS` fail, or are skipped. It resumes at
/// one that was running. The first other result is its own. It is SKIPPED if all children were.
///
/// With `YIELDS`, it yields after each instant child but the last. With `REMEMBERS`, it keeps its position through a
/// failure or a halt.
#[derive(Default)]
pub(crate) struct Sequence<const ON_SUCCESS: bool, const YIELDS: bool, const REMEMBERS: bool> {
    position: u32,
    skipped: u32,
}

impl<const ON_SUCCESS: bool, const YIELDS: bool, const REMEMBERS: bool> Behavior
    for Sequence<ON_SUCCESS, YIELDS, REMEMBERS>
{
    fn tick(&mut self, _: ThisNode, mut children: Children, cx: &mut TickContext) -> TickResult {
        let count = children.len();
        for index in self.position as usize..count {
            let was_running = children.is_running(index);
            let status = children.tick_and_clear(index, cx)?;
            if status == ON_SUCCESS.into() {
                if YIELDS && !was_running && index + 1 < count {
                    self.position = index as u32 + 1;
                    return Ok(cx.yield_now());
                }
            } else if status == Status::Skipped {
                self.skipped += 1;
            } else if status == Status::Running {
                self.position = index as u32;
                return Ok(status);
            } else {
                *self = Self { position: if REMEMBERS { index as u32 } else { 0 }, skipped: 0 };
                return Ok(status);
            }
        }
        Ok(if std::mem::take(self).skipped as usize == count { Status::Skipped } else { ON_SUCCESS.into() })
    }

    fn halt(&mut self, _: ThisNode, mut children: Children, cx: &mut TickContext) {
        children.reset_all(cx);
        *self = Self { position: if REMEMBERS { self.position } else { 0 }, skipped: 0 };
    }

    fn state(&mut self, state: &mut State) {
        state.field(&mut self.position);
        state.field(&mut self.skipped);
    }

    fn forgets(&self) -> bool {
        !REMEMBERS
    }
}
