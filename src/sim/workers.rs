//! Plays the workers' side between ticks.

use std::sync::atomic::Ordering;

use super::Sim;
use super::context::LeafEventKind;
use super::stub::Stub;
use super::world::{Question, Reply};
use crate::blackboard::Value;
use crate::catalog::RosOperation;
use crate::tree::NodeId;
use crate::worker::{HaltState, Job, Phase, Transition};

impl Sim {
    /// Asks about each live worker, before a tick.
    pub(super) fn poll_workers(&mut self) {
        self.tracker.set_time(self.now);
        let launched = self.tracker.launched();
        let is_given_up = |halt: &_| matches!(halt, Some(HaltState::Unconfirmed | HaltState::Detached));
        for (index, (node, job, halt)) in launched.iter().enumerate() {
            // Of a leaf's workers that nothing waits for, the newest stands for all, which bounds their number.
            if is_given_up(halt)
                && launched[index + 1..].iter().any(|(other, _, halt)| other == node && is_given_up(halt))
            {
                job.end(Ok(()));
                continue;
            }
            let newer = launched[index + 1..].iter().filter(|(other, ..)| other == node).count();
            let question = match (halt, newer) {
                (Some(_), _) => Question::Halting,
                (None, 0) => Question::Working,
                (None, _) => Question::Replaced { twice: newer > 1 },
            };
            self.ask(*node, job, question, halt.is_none_or(HaltState::is_awaited));
        }
    }

    /// Does what a run does after a tick: joins the workers that end at once, and launches what they held up.
    #[inline(never)]
    pub(super) fn join_workers(&mut self) {
        loop {
            let journal = self.tracker.take_journal();
            if journal.is_empty() {
                return;
            }
            self.context.is_root_running.store(self.run.tree().is_running(NodeId(0)), Ordering::Relaxed);
            for (transition, node, job) in &journal {
                let Some(leaf) = self.stub(*node) else { continue };
                match transition {
                    Transition::Launched => self.launch(leaf, job),
                    Transition::Halted => self.context.log(&leaf.name, *node, LeafEventKind::Cancelled),
                    Transition::Refused => {}
                }
                self.is_woken |= *transition != Transition::Halted && job.has_outcome();
            }
            for (_, node, job) in journal.iter().filter(|(transition, ..)| *transition == Transition::Halted)
            {
                self.ask(*node, job, Question::Halt, true);
            }
            self.run.settle();
        }
    }

    fn launch(&self, leaf: &Stub, job: &Job) {
        let read = job.exchange(|exchange| exchange.request.clone()).unwrap_or_else(|| Value::mapping([]));
        // Only by its outcome can the tree tell a misfit from any other failure.
        let fits = if leaf.tells_outcome { self.context.guess_fit(leaf, &read) } else { Ok(()) };
        if let Err(cause) = fits.and_then(|()| self.context.send(leaf, &read, self.now)) {
            return job.end(Err(cause.into()));
        }
        self.note_launch(leaf, job, &read);
        job.exchange(|exchange| self.context.ask(leaf, Question::Launch, self.now, &mut exchange.memo));
        if leaf.operation == Some(RosOperation::Service) {
            job.enter(Phase::Unconfirmed);
        }
    }

    fn ask(&self, node: NodeId, job: &Job, question: Question, is_awaited: bool) {
        let Some(leaf) = self.stub(node) else { return };
        let has_outcome = job.has_outcome();
        let answer = job.exchange(|exchange| {
            let answer = self.context.ask(leaf, question, self.now, &mut exchange.memo);
            if answer.reply.is_end() || !(answer.is_bare() || has_outcome) {
                exchange.answer = Some(answer.to_value());
            }
            answer
        });
        let is_followed = is_awaited && leaf.operation == Some(RosOperation::Action);
        match (answer.reply.is_end(), !question.is_halted()) {
            // A goal that has timed out is waited for, but a lost one or a call is not.
            (true, is_working) if answer.stays_live => {
                let is_awaited = answer.reply == Reply::TimedOut && leaf.sends_goal;
                job.answer_early(if is_awaited { Phase::Working } else { Phase::Detached });
                if !is_working {
                    self.context.log(&leaf.name, node, LeafEventKind::Lost);
                }
            }
            (true, is_working) => {
                self.note_end(leaf, job, &answer, !is_working);
                job.end(Ok(()));
                if !is_working {
                    self.context.log(&leaf.name, node, LeafEventKind::Ended);
                }
            }
            (false, false) if is_followed && job.phase() != Phase::Detached => {
                job.enter(if answer.reply == Reply::Silent { Phase::Silent } else { Phase::Working });
            }
            _ => {}
        }
    }
}
