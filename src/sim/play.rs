//! Takes a rehearsal from its first tick to its end.

use std::time::Duration;

use super::{Move, Replay, Sim};
use crate::executor::RunState;
use crate::tree::{NodeId, Status, TickError};

/// Where a run without a set length is cut off, since a tree may never finish.
pub const MAX_TICKS: u64 = 100_000;

/// How long a rehearsal goes on. A tree that still runs after that is stopped.
#[derive(Clone, Copy)]
pub enum Length<'a> {
    /// Until the root finishes, for this many ticks at most, and for no longer than this time.
    Until(u64, Option<Duration>),
    /// Exactly this many ticks. The root starts again when it finishes.
    Ticks(u64),
    /// The steps of a file.
    Replay(&'a Replay),
}

/// How a rehearsal ended.
pub struct Ending {
    /// What the root gave at its last tick, if it had one.
    pub last: Result<Option<Status>, TickError>,
    /// The node that made the run fail, and why.
    pub cause: Option<(NodeId, String)>,
    /// Whether it is that of a replay which ends before the run does.
    pub is_cut_off: bool,
}

impl Ending {
    /// As an executor would show it.
    pub fn state(&self) -> RunState {
        match self.last {
            Ok(_) if self.is_cut_off => RunState::Running,
            Ok(Some(Status::Success | Status::Skipped)) => RunState::Success,
            Ok(Some(Status::Running) | None) => RunState::Stopped,
            Ok(Some(Status::Failure)) | Err(_) => RunState::Failure,
        }
    }
}

impl Sim {
    /// Ticks, stops and winds down the run. `observe` is called after each step, with the root's status if that was
    /// ticked. Its error ends the rehearsal at once.
    #[inline]
    pub fn play<E>(
        &mut self,
        length: Length,
        mut observe: impl FnMut(&mut Self, Move, Option<Status>) -> Result<(), E>,
    ) -> Result<Ending, E> {
        let mut ending = Ending { last: Ok(None), cause: None, is_cut_off: false };
        let (ticks, until) = match length {
            Length::Until(ticks, until) => (ticks, until),
            Length::Ticks(ticks) => (ticks, None),
            Length::Replay(replay) => {
                for (step, now) in replay.moves() {
                    self.take(step, now, &mut ending, &mut observe)?;
                    self.explain(&mut ending);
                }
                ending.is_cut_off = self.run.tree().is_running(NodeId(0)) || self.is_halting();
                return Ok(ending);
            }
        };
        let activity = |sim: &Sim| (sim.leaf_ticks(), sim.run.tree().blackboard().revision());
        let mut before = activity(self);
        for _ in 0..ticks {
            if let Some(until) = until.filter(|until| self.next > *until) {
                self.now = until;
                break;
            }
            match self.tick() {
                Ok(status) => {
                    ending.last = Ok(Some(status));
                    observe(self, Move::Tick, Some(status))?;
                    if matches!(length, Length::Ticks(_)) {
                        continue;
                    } else if status != Status::Running {
                        break;
                    }
                }
                Err(error) => {
                    ending.last = Err(error);
                    observe(self, Move::Tick, None)?;
                    break;
                }
            }
            if std::mem::replace(&mut before, activity(self)) == before && self.live().is_empty() {
                self.skip_to_timer();
            }
        }
        self.explain(&mut ending);
        self.take(Move::Stop, self.now, &mut ending, &mut observe)?;
        while self.is_halting() {
            self.take(Move::WindDown, self.next, &mut ending, &mut observe)?;
        }
        self.explain(&mut ending);
        Ok(ending)
    }

    fn take<E>(
        &mut self,
        step: Move,
        now: Duration,
        ending: &mut Ending,
        observe: &mut impl FnMut(&mut Self, Move, Option<Status>) -> Result<(), E>,
    ) -> Result<(), E> {
        let result = match step {
            Move::Tick => self.tick_at(now).map(Some),
            Move::Stop => self.stop().map(|()| None),
            Move::WindDown => self.wind_down_at(now).map(|()| None),
        };
        let status = result.as_ref().ok().copied().flatten();
        if ending.last.is_ok() && !matches!(result, Ok(None)) {
            (ending.last, ending.cause) = (result, None);
        }
        observe(self, step, status)
    }

    fn explain(&self, ending: &mut Ending) {
        ending.cause = ending.cause.take().or_else(|| match &ending.last {
            Ok(Some(Status::Failure)) => Some(self.run.failure()),
            Err(error) => {
                Some((error.node, format!("{}: {}", self.run.outline().locate(error.node), error.cause)))
            }
            Ok(_) => None,
        });
    }
}
