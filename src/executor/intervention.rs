//! What an operator can do to a run besides stopping it, and how that is carried out between ticks.

use tokio::sync::oneshot;

use super::breakpoints::{Breakpoints, named};
use super::entries::{Written, one_of, summary};
use super::run::Run;
use super::snapshot::{INTERRUPTED, RunState, Snapshot};
use crate::tree::{Forced, NodeId, Outline, Status};

/// See [`Executor::intervene`](super::Executor::intervene). A node is given by its name, its ID or its path.
#[derive(Clone, Debug)]
pub enum Intervention {
    /// Stops ticking and ends the workers, while every node keeps its place. It is answered once they have ended.
    Pause,
    /// Ticks again. The work that the pause has interrupted is started again once a tick has reached its leaf.
    Resume,
    /// Goes on until the next leaf would start, and pauses there. It is answered after the first tick.
    Step,
    /// Has this run and later ones pause before the node starts.
    Break(String),
    /// Removes the breakpoints on a node, or with `None` all of them.
    Clear(Option<String>),
    /// Changes nothing, and is answered with the breakpoints.
    ListBreakpoints,
    /// Ends the node's workers, and makes this the result of its next tick. `None` takes that back.
    Force(String, Option<Status>),
    /// Writes an entry, or a part of one.
    Write(String, Written),
}

/// What was done, or why not, in words for the operator.
pub type Acknowledgement = Result<String, String>;

pub(super) type Asker = oneshot::Sender<Acknowledgement>;

/// Whoever asked may not wait for the answer.
pub(super) fn answer(reply: Asker, answer: Acknowledgement) {
    let _ = reply.send(answer);
}

impl Breakpoints {
    /// Carries out an intervention that is about breakpoints, and gives what there is to log. Any other is given back.
    pub fn obey(
        &mut self,
        intervention: Intervention,
        outline: Option<&Outline>,
        is_running: bool,
    ) -> Result<Result<Option<String>, String>, Intervention> {
        Ok(match intervention {
            Intervention::Break(name) => {
                self.add(&name, outline, is_running).map(|()| Some(format!("set a breakpoint at {name}")))
            }
            Intervention::Clear(Some(name)) => {
                self.remove(&name, outline).map(|()| Some(format!("cleared the breakpoint at {name}")))
            }
            Intervention::Clear(None) => {
                self.clear();
                Ok(Some("cleared all breakpoints".into()))
            }
            Intervention::ListBreakpoints => Ok(None),
            other => return Err(other),
        })
    }
}

/// Why a run is paused.
#[derive(Clone, Copy, PartialEq)]
enum Pause {
    Asked,
    Before(NodeId),
}

/// The interventions in one run.
#[derive(Default)]
pub(super) struct Interventions {
    pause: Option<Pause>,
    is_stepping: bool,
    /// Whether another run waits for this one's resume, to take its place.
    is_preempted: bool,
    /// The leaves whose workers the pause has interrupted.
    interrupted: Vec<NodeId>,
    /// The answers that wait for the pause's workers to end.
    pausing: Vec<Asker>,
    /// The answers that wait for a tick.
    resuming: Vec<(Asker, &'static str)>,
    /// The nodes whose results wait for their workers to end.
    forcing: Vec<(NodeId, Status, Asker)>,
}

impl Interventions {
    #[inline]
    pub fn is_paused(&self) -> bool {
        self.pause.is_some()
    }

    pub fn obey(
        &mut self,
        intervention: Intervention,
        reply: Asker,
        run: &mut Run,
        breakpoints: &mut Breakpoints,
    ) {
        let intervention = match breakpoints.obey(intervention, Some(run.outline()), true) {
            Ok(done) => {
                let nodes = breakpoints.nodes(run.outline());
                run.tree_mut().set_breakpoints(nodes);
                let done = done.map(|done| done.map(|done| run.log_intervention(None, &done, None)));
                return answer(reply, done.map(|_| breakpoints.describe(Some(run.outline()))));
            }
            Err(other) => other,
        };
        match intervention {
            Intervention::Pause => {
                self.pause(run);
                self.pausing.retain(|reply| !reply.is_closed());
                self.pausing.push(reply);
            }
            Intervention::Resume => self.resume(reply, false, run),
            Intervention::Step => self.resume(reply, true, run),
            Intervention::Force(name, result) => match the_one_named(&name, run) {
                Ok(node) => self.force(node, result, reply, run),
                Err(cause) => answer(reply, Err(cause)),
            },
            Intervention::Write(name, value) => {
                let done = run.write(&name, value).map(|value| {
                    let done = format!("set {name} to {}", summary(&value));
                    run.log_intervention(None, &done, Some(value));
                    done
                });
                answer(reply, done);
            }
            Intervention::Break(_) | Intervention::Clear(_) | Intervention::ListBreakpoints => {}
        }
    }

    pub fn pause(&mut self, run: &mut Run) {
        if self.pause.is_none() {
            self.begin(Pause::Asked, run);
        }
    }

    /// Whether an operator has the run in hand, so that no goal may take it over.
    pub fn is_held(&self) -> bool {
        self.is_paused() || self.is_stepping
    }

    /// Notes that another run waits for the resume. A step ends here.
    pub fn defer_preemption(&mut self, run: &mut Run) {
        self.is_preempted = true;
        self.pause(run);
    }

    pub fn withdraw_preemption(&mut self) {
        self.is_preempted = false;
    }

    /// Whether a preemption has had to wait for a resume.
    pub fn has_deferred_preemption(&self) -> bool {
        self.is_preempted
    }

    fn begin(&mut self, pause: Pause, run: &mut Run) {
        self.pause = Some(pause);
        self.is_stepping = false;
        // A suspended tick may not have reached the leaves that the last pause interrupted.
        self.interrupted.retain(|node| run.tree().is_partly_ticked() && run.tree().is_running(*node));
        self.interrupted.extend(run.interrupt(NodeId(0)));
        self.interrupted.sort_unstable();
        self.interrupted.dedup();
        run.await_backlogs();
        run.tree_mut().set_stepping(false);
        let node = if let Pause::Before(node) = pause { Some(node) } else { None };
        run.log_intervention(node, &format!("paused{}", self.place(run.outline())), None);
        // A step that has ended is answered as a pause is.
        self.pausing.extend(self.resuming.drain(..).map(|(reply, _)| reply));
    }

    fn place(&self, outline: &Outline) -> String {
        match self.pause {
            Some(Pause::Before(node)) => format!(" before {}", outline.locate(node)),
            _ => String::new(),
        }
    }

    fn resume(&mut self, reply: Asker, is_step: bool, run: &mut Run) {
        if is_step && self.is_preempted {
            return answer(reply, Err(format!("{PREEMPTED}; set a breakpoint for it, and resume")));
        }
        run.tree_mut().set_stepping(is_step);
        let was_stepping = std::mem::replace(&mut self.is_stepping, is_step);
        if self.pause.take().is_none() && !is_step && !was_stepping {
            return answer(reply, Ok("the run was not paused".into()));
        }
        let done = if is_step { "running until the next leaf starts" } else { "resumed" };
        run.log_intervention(None, &format!("{}{done}", if is_step { "step: " } else { "" }), None);
        self.resuming.push((reply, done));
        self.pausing
            .drain(..)
            .for_each(|reply| answer(reply, Err("the run was resumed before its goals had ended".into())));
    }

    fn force(&mut self, node: NodeId, result: Option<Status>, reply: Asker, run: &mut Run) {
        let path = run.outline().path(node);
        match (result, run.tree().forced(node)) {
            (_, Some(Forced::Halting)) => answer(reply, Err(format!("{path} is being forced already"))),
            (Some(status), _) if status.is_finished() => {
                run.log_intervention(Some(node), &format!("forced {path} to {}", status.as_str()), None);
                let forced = if run.tree().is_running(node) { Forced::Halting } else { Forced::Due(status) };
                run.tree_mut().force(node, Some(forced));
                run.interrupt(node);
                self.forcing.push((node, status, reply));
            }
            (Some(_), _) => answer(reply, Err("a node can be forced only to SUCCESS or FAILURE".into())),
            (None, None) => answer(reply, Err(format!("{path} is not forced"))),
            (None, Some(_)) => {
                run.tree_mut().force(node, None);
                run.log_intervention(Some(node), &format!("took back the forced result of {path}"), None);
                answer(reply, Ok(format!("{path} is no longer forced")));
            }
        }
    }

    /// Lets the forced nodes whose workers have ended give their results. Call it before each tick.
    #[inline]
    pub fn settle_forces(&mut self, run: &mut Run) {
        for (node, status, reply) in std::mem::take(&mut self.forcing) {
            let path = run.outline().path(node);
            if run.tree().forced(node).is_none() {
                answer(reply, Err(format!("{path} was halted before it could be forced")));
            } else if let Some(left) = run.left_within(Some(node)) {
                // The tree must not take a goal that may be live for one that has ended.
                run.tree_mut().force(node, left.is_empty().then_some(Forced::Due(status)));
                let is_now = run.tree().is_running(node) && !self.is_paused();
                let when = if is_now { "" } else { " at its next tick" };
                let verdict = if left.is_empty() {
                    Ok(format!("{path} gives {}{when}", status.as_str()))
                } else {
                    Err(format!("{path} was not forced, since {}", left.join("; ")))
                };
                if let Err(refusal) = &verdict {
                    run.log_intervention(Some(node), refusal, None);
                }
                answer(reply, verdict);
            } else {
                self.forcing.push((node, status, reply));
            }
        }
    }

    /// Pauses the run if its latest tick was suspended before a node.
    #[inline]
    pub fn after_tick(&mut self, run: &mut Run) {
        if let Some(node) = run.tree().suspended_at() {
            self.begin(Pause::Before(node), run);
        }
    }

    /// Gives the answers that have nothing left to wait for. Call it after the run has been shown.
    #[inline]
    pub fn answer(&mut self, is_at_rest: Option<&[String]>, outline: &Outline) {
        self.resuming.drain(..).for_each(|(reply, done)| answer(reply, Ok(done.into())));
        if let Some(left) = is_at_rest {
            let done = format!("paused{}", self.place(outline));
            let verdict =
                if left.is_empty() { Ok(done) } else { Err(format!("{done}, but {}", left.join("; "))) };
            self.pausing.drain(..).for_each(|reply| answer(reply, verdict.clone()));
        }
    }

    /// The run has an ending, which no pause may hold up.
    pub fn end(&mut self, run: &mut Run) {
        (self.pause, self.is_stepping) = (None, false);
        run.tree_mut().clear_debugger();
        let done = if self.is_preempted {
            "resumed, and the run gives way"
        } else {
            "resumed, and the run has come to its end"
        };
        self.resuming.iter_mut().for_each(|(_, said)| *said = done);
        let waiting = self.pausing.drain(..).chain(self.forcing.drain(..).map(|(.., reply)| reply));
        waiting.for_each(|reply| answer(reply, Err(ENDING.into())));
    }

    /// Adds the forced results that are due to the snapshot, and makes it that of a run that is pausing, or that is
    /// paused once it is at rest.
    #[inline]
    pub fn show(&self, snapshot: &mut Snapshot, run: &Run, is_at_rest: bool) {
        if let Some(pause) = self.pause {
            self.show_pause(pause, snapshot, is_at_rest);
        }
        for (node, status) in run.tree().forced_results() {
            snapshot.set_note(node, arcstr::format!("will be forced to {}", status.as_str()));
        }
    }

    fn show_pause(&self, pause: Pause, snapshot: &mut Snapshot, is_at_rest: bool) {
        let place = self.place(&snapshot.outline);
        let (state, mut message) = match is_at_rest {
            true => (RunState::Paused, place.trim_start().to_owned()),
            false => (RunState::Running, format!("pausing{place}")),
        };
        if self.is_preempted {
            message = [message.as_str(), if message.is_empty() { "" } else { "; " }, PREEMPTED].concat();
        }
        (snapshot.state, snapshot.message, snapshot.is_pausing) = (state, message.into(), !is_at_rest);
        self.interrupted.iter().for_each(|node| snapshot.set_note(*node, INTERRUPTED));
        if let Pause::Before(node) = pause {
            snapshot.cause = Some(node);
            snapshot.set_note(node, arcstr::literal!("about to start"));
        }
    }
}

const PREEMPTED: &str = "a new goal has asked this run to give way";
pub(super) const ENDING: &str = "the run is ending";

/// Where a name means several nodes, the leaves count first, and of those the ones that are running.
fn the_one_named(name: &str, run: &Run) -> Result<NodeId, String> {
    let (mut nodes, leaves) = (named(run.outline(), name)?, run.outline().visible_leaves());
    let rank = |node: &NodeId| (leaves.binary_search(node).is_ok(), run.tree().is_running(*node));
    let best = nodes.iter().map(rank).max();
    nodes.retain(|node| Some(rank(node)) == best);
    match nodes[..] {
        [node] => Ok(node),
        _ => Err(one_of(name, nodes.iter().map(|node| run.outline().path(*node)))),
    }
}
