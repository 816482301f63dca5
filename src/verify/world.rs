//! The other side of the leaves, which gives every answer that the assumptions allow.

use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use super::assumptions::RulesFile;
use super::options::Options;
use crate::blackboard::Text;
use crate::choice::{self, Mark};
use crate::load::Candidate;
use crate::sim::{Answer, Ask, Manner, Question, Reply, Stub, World};
use crate::tree::NodeId;

/// Which elements are played: all leaves that are not built in, and whatever an assumption names.
#[derive(Clone)]
pub(super) struct StubPolicy(Arc<FxHashSet<Text>>);

impl StubPolicy {
    pub fn new(file: &RulesFile) -> Self {
        let whole = file.leaves.iter().map(|leaf| leaf.name.clone());
        Self(Arc::new(whole.collect()))
    }

    pub fn plays(&self, candidate: &Candidate) -> Option<Manner> {
        let is_named = self.0.contains(candidate.name) || self.0.contains(candidate.id);
        (!candidate.is_built_in || is_named).then_some(Manner::Direct)
    }
}

/// What the search shares with its world.
#[derive(Default)]
pub(super) struct WorldState {
    /// By node.
    pub options: Vec<Options>,
    /// Whether a slow halt can only keep a worker waiting, which looks the same as that worker's own RUNNING.
    pub hides_halts: bool,
    /// The answers that have been given, while they are wanted.
    pub log: Option<Vec<(NodeId, Question, Answer)>>,
}

/// It must have no [state](World::state), since the search saves none.
pub(super) struct AnyAnswer {
    pub policy: StubPolicy,
    pub shared: Arc<Mutex<WorldState>>,
}

impl World for AnyAnswer {
    fn plays(&self, candidate: &Candidate) -> Option<Manner> {
        self.policy.plays(candidate)
    }

    fn misfits(&mut self, leaf: &Stub) -> bool {
        let misfits = self.shared.lock().options[leaf.node.index()].may_fail && choice::choose(2) == 1;
        if misfits {
            choice::mark(Mark::Misfit(leaf.node.0));
        }
        misfits
    }

    fn success(&mut self, leaf: &Stub) -> Option<Answer> {
        self.shared.lock().options[leaf.node.index()].choose_success()
    }

    fn answer(&mut self, Ask { leaf, question, now, is_root_running, memo }: Ask) -> Answer {
        let WorldState { options, hides_halts, log } = &mut *self.shared.lock();
        let options = &options[leaf.node.index()];
        if question.is_halted() {
            memo.count = 0;
        }
        let answer = match question {
            Question::Launch => {
                choice::mark(Mark::Begins(leaf.node.0));
                Answer::default()
            }
            Question::Connect if !options.may_run => Reply::Silent.into(),
            Question::Connect if !options.may_end => Reply::Running.into(),
            Question::Connect if choice::choose(2) == 0 => Reply::Succeeded.into(),
            Question::Connect => {
                choice::mark(Mark::Lasts(leaf.node.0));
                Reply::Running.into()
            }
            // One replaced goal that stays live looks the same as many.
            Question::Replaced { twice } if twice || choice::choose(2) == 0 => Reply::Aborted.into(),
            Question::Replaced { .. } => {
                choice::mark(Mark::Lasts(leaf.node.0));
                Reply::Running.into()
            }
            Question::Tick | Question::Waiting | Question::Working => {
                let is_working = question == Question::Working;
                let answer =
                    options.choose(if is_working { !*hides_halts } else { question == Question::Waiting });
                match answer.reply {
                    Reply::TimedOut => choice::mark(Mark::TimesOut),
                    Reply::Rejected if memo.count == 1 => choice::mark(Mark::Impossible),
                    Reply::Running if options.may_end => {
                        choice::mark(Mark::Lasts(leaf.node.0));
                        if !is_working && std::mem::replace(&mut memo.index, 1) == 0 {
                            choice::mark(Mark::Begins(leaf.node.0));
                        }
                    }
                    _ => {}
                }
                // The count says that feedback has shown the goal to be accepted, and the index that it may last.
                if is_working {
                    memo.count |= usize::from(
                        leaf.tells_outcome && answer.reply == Reply::Running && !answer.outputs.is_empty(),
                    );
                    memo.index |= usize::from(answer.stays_live && !options.may_run);
                }
                answer
            }
            Question::Halt | Question::Halting if options.may_get_stuck => {
                // Of two runs that are as short, the one in which less happens is shown.
                let is_first = question == Question::Halt;
                match choice::choose(2 + usize::from(leaf.is_remote())) {
                    2 => Answer { stays_live: true, ..Reply::Lost.into() },
                    option if (option == 0) == is_first => Reply::Cancelled.into(),
                    _ => Reply::Running.into(),
                }
            }
            Question::Halt | Question::Halting => {
                let due = *memo.due.get_or_insert(now.saturating_add(leaf.halt_timeout));
                let is_hidden = question == Question::Halt && is_root_running && *hides_halts;
                let lasts =
                    (options.may_run || memo.index == 1) && !is_hidden && now < due && choice::choose(2) == 1;
                if lasts { Reply::Running } else { Reply::Cancelled }.into()
            }
        };
        log.iter_mut().for_each(|log| log.push((leaf.node, question, answer.clone())));
        answer
    }
}
