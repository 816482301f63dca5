//! What takes the place of a worker's task in a rehearsal: plain data, which can be saved and restored.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use super::job::{Job, Mailbox};
use super::mailbox::Phase;
use crate::blackboard::{Text, Value};
use crate::tree::{State, StateField};

/// What the other side remembers of one call. It is part of the saved state, so leave it as it is unless it matters.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Memo {
    /// Free for any use, such as which of its answers the call gets.
    pub index: usize,
    /// The same, such as for counting ticks.
    pub count: usize,
    /// When the call needs a tick.
    pub due: Option<Duration>,
}

impl StateField for Memo {
    fn state(&mut self, state: &mut State) {
        state.field(&mut self.index);
        state.field(&mut self.count);
        state.optional_timer(&mut self.due);
    }
}

/// What a rehearsed worker and its leaf have told each other.
#[derive(Clone)]
pub(crate) struct Exchange {
    /// Grows from one worker to the next.
    pub serial: u64,
    pub request: Option<Value>,
    /// The newest that the leaf has not read.
    pub answer: Option<Value>,
    pub memo: Memo,
}

impl Exchange {
    pub(super) fn new(request: Option<Value>) -> Box<Self> {
        static WORKERS: AtomicU64 = AtomicU64::new(0);
        let serial = WORKERS.fetch_add(1, Ordering::Relaxed);
        Box::new(Self { serial, request, answer: None, memo: Memo::default() })
    }
}

impl Job {
    /// Reads or changes the exchange of a rehearsed worker.
    pub(crate) fn exchange<T>(&self, change: impl FnOnce(&mut Exchange) -> T) -> T {
        self.mailbox.edit(|_, report| change(report.exchange.get_or_insert_with(|| Exchange::new(None))))
    }

    pub(crate) fn phase(&self) -> Phase {
        self.mailbox.peek(|phase, _| phase)
    }

    /// Whether its leaf has a result to read.
    pub(crate) fn has_outcome(&self) -> bool {
        self.mailbox.peek(|_, report| report.outcome.is_some())
    }

    /// Has the leaf read its answer, while the worker goes on in `phase`.
    pub(crate) fn answer_early(&self, phase: Phase) {
        self.conclude(Some(phase), Ok(()));
    }

    /// Ends a rehearsed worker.
    pub(crate) fn end(&self, outcome: super::Outcome) {
        self.conclude(Some(Phase::Ended), outcome);
    }
}

/// Saves a mailbox, or restores it into a new one. What a halted worker has for its leaf is never read.
pub(super) fn pass_mailbox(mailbox: &Mailbox, is_halted: bool, state: &mut State) {
    use Phase::*;
    mailbox.edit(|phase, report| {
        state.one_of(phase, &[Working, Waiting, Silent, Unconfirmed, Detached, Ended]);
        let exchange = report.exchange.get_or_insert_with(|| Exchange::new(None));
        if *phase != Ended {
            state.field(&mut exchange.memo);
        }
        if !is_halted {
            state.field(&mut exchange.request);
            state.field(&mut exchange.answer);
            state.option(&mut report.outcome, Ok(()), |state, outcome| {
                let mut reason = outcome.as_ref().err().map(|failure| failure.reason().clone());
                state.option(&mut reason, Text::new(), State::field);
                *outcome = reason.map_or(Ok(()), |reason| Err(reason.into()));
            });
        }
    });
}
