//! A halted worker, from its halt to its end.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Work;
use super::job::Mailbox;
use super::mailbox::Phase;
use crate::blackboard::Text;
use crate::tree::{NodeId, Outline};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Standing {
    /// Being waited for, until this time.
    Halting(Instant),
    Stuck,
    Detached,
}

/// A worker that has been halted and has not ended.
#[derive(Clone)]
pub(crate) struct Straggler {
    pub(super) outline: Arc<Outline>,
    pub(super) node: NodeId,
    pub(super) mailbox: Arc<Mailbox>,
    pub(super) server: Option<Text>,
    pub(super) halt_timeout: Duration,
    pub(super) standing: Standing,
    /// Whether an earlier run left it.
    pub(super) inherited: bool,
}

impl Straggler {
    pub(super) fn path(&self) -> String {
        self.outline.path(self.node)
    }

    pub fn has_ended(&self) -> bool {
        self.mailbox.peek(|phase, _| phase == Phase::Ended)
    }

    pub fn is_halting(&self) -> bool {
        matches!(self.standing, Standing::Halting(_))
    }

    /// The node that shows this worker as HALTING, and what it says. A detached worker holds up nothing to show.
    pub fn shown(&self) -> Option<(NodeId, Option<Text>)> {
        let note = self.mailbox.peek(|_, report| report.note.clone());
        match self.standing {
            _ if self.inherited => None,
            Standing::Detached => None,
            Standing::Halting(_) => Some((self.node, note)),
            Standing::Stuck => {
                Some((self.node, Some(note.map_or("stuck".into(), |note| arcstr::format!("stuck: {note}")))))
            }
        }
    }

    /// Catches up with the worker and the time. Returns false once the worker has ended.
    pub(super) fn refresh(&mut self, now: Instant) -> bool {
        let standing = match (self.mailbox.peek(|phase, _| phase), self.standing) {
            (Phase::Ended, _) => {
                if !self.is_halting() {
                    tracing::info!("{} has ended at last", self.path());
                }
                return false;
            }
            (Phase::Detached, _) => Standing::Detached,
            (_, Standing::Detached) => Standing::Halting(now + self.halt_timeout),
            (_, Standing::Halting(deadline)) if now >= deadline => Standing::Stuck,
            (_, standing) => standing,
        };
        if std::mem::replace(&mut self.standing, standing) != standing && !self.is_halting() {
            tracing::error!("{self}");
        }
        true
    }

    /// Whether `work` must wait for this worker, or fail if it is stuck.
    pub(super) fn blocks(&self, work: &Work) -> bool {
        !self.inherited || (self.server.is_some() && self.server == work.server)
    }
}

impl fmt::Display for Straggler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.path())?;
        if let Some(server) = &self.server {
            write!(f, " on {server}")?;
        }
        match self.standing {
            Standing::Halting(_) => f.write_str(" is still halting")?,
            Standing::Stuck => {
                write!(f, " is stuck: it did not end within {:?} of its halt", self.halt_timeout)?
            }
            Standing::Detached => f.write_str(" is not known to have ended")?,
        }
        self.mailbox.peek(|_, report| report.note.clone()).map_or(Ok(()), |note| write!(f, " ({note})"))
    }
}
