//! A rehearsal's calls, as the events that a real run would have.

use super::Sim;
use super::stub::{Stub, message_ports};
use super::world::{Answer, Reply};
use crate::blackboard::{Excerpt, Text, Value};
use crate::catalog::RosOperation;
use crate::worker::{EventKind, Job, RunEvent};

impl Sim {
    /// Keeps each goal, result, request and reply from now on, for [`take_calls`](Self::take_calls).
    pub fn keep_calls(&mut self) {
        self.tracker.events().set_detailed(true);
    }

    /// Those since the previous call, with the latest step's tick and time.
    pub fn take_calls(&mut self) -> Vec<RunEvent> {
        let (tick, elapsed) = (self.run.tree().ticks(), self.now);
        let (events, _) = self.tracker.events().take(self.run.outline(), tick);
        events.into_iter().map(|event| RunEvent { tick, elapsed, ..event }).collect()
    }

    pub(super) fn note_launch(&self, leaf: &Stub, job: &Job, read: &Value) {
        self.note_call(leaf, job, [EventKind::Goal, EventKind::Request], || {
            let server = leaf.server.as_ref().and_then(|name| name.get(self.run.tree().blackboard()).ok());
            let sent = leaf.message(read, self.now).ok();
            (server.unwrap_or(leaf.name.clone()), Some(part(sent, message_ports(leaf.operation).0)))
        });
    }

    pub(super) fn note_end(&self, leaf: &Stub, job: &Job, answer: &Answer, is_halted: bool) {
        let is_action = leaf.operation == Some(RosOperation::Action);
        self.note_call(leaf, job, [EventKind::Result, EventKind::Reply], || {
            let word = match answer.reply {
                Reply::Rejected | Reply::TimedOut | Reply::Lost => return (answer.reply.word().into(), None),
                _ if leaf.operation == Some(RosOperation::Service) => "answered",
                // The world says only that a halted worker has ended, and not how.
                _ if is_halted => "cancelled",
                // It is the leaf that fails, and not the goal.
                Reply::Failed if is_action => "succeeded",
                Reply::Succeeded if !is_action => "answered",
                reply => reply.word(),
            };
            (word.into(), Some(part(answer.data.clone(), message_ports(leaf.operation).1)))
        });
    }

    /// The first of `kinds` is an action's.
    fn note_call(
        &self,
        leaf: &Stub,
        job: &Job,
        kinds: [EventKind; 2],
        describe: impl FnOnce() -> (Text, Option<Excerpt>),
    ) {
        let is_topic = matches!(leaf.operation, Some(RosOperation::Publish | RosOperation::Subscribe));
        if self.tracker.events().is_detailed() && !is_topic {
            let (kind, (text, value)) =
                (kinds[usize::from(leaf.operation != Some(RosOperation::Action))], describe());
            let call = job.exchange(|exchange| exchange.serial) + 1;
            self.run.add_event(RunEvent { call, ..RunEvent::new(Some(leaf.node), kind, text, value) });
        }
    }
}

/// The message on `port`, out of a record of ports. Without a port, it is all of them.
fn part(ports: Option<Value>, port: &str) -> Excerpt {
    let message =
        if port.is_empty() { ports } else { ports.and_then(|all| all.part(&format!(".{port}")).cloned()) };
    Excerpt::of(message.unwrap_or_else(|| Value::mapping([])))
}
