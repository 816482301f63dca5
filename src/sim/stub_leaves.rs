//! The leaves that the world answers for. They do with an answer what the real leaf does.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::Duration;

use smallvec::{SmallVec, smallvec};

use super::agreement::is_possible;
use super::context::{LeafEventKind, SimContext};
use super::fields;
use super::stub::{Stub, message_ports, setting};
use super::world::{Answer, Question, Reply};
use crate::blackboard::{Scope, Slot, Text, Value, guess_equal};
use crate::catalog::answer::{BadAnswer, explanation, false_condition, waited_in_vain};
use crate::catalog::{Built, RosOperation, Spec};
use crate::choice::{self, Mark};
use crate::names;
use crate::tree::{Condition, Failure, Input, Leaf, LeafContext, Output, State, Status};
use crate::worker::{Action, Host, Job, Memo, Outcome, Phase, Update, Work, WorkerLeaf};

pub(super) fn build(leaf: Arc<Stub>, context: Arc<SimContext>, spec: &mut Spec) -> Built {
    let judge = AnswerTest { leaf: leaf.clone(), context, keys: RefCell::default() };
    if !leaf.is_worker {
        return Built::leaf(Direct { judge, deadline: None, memo: Memo::default(), is_connected: false });
    }
    let is_ros = leaf.operation.is_some();
    let outcome = if is_ros { spec.output("outcome") } else { Output::default() };
    let update_if = spec.condition("update_if", "", |_| None).ok().flatten().filter(|_| is_ros);
    let request = Request { judge, outcome, update_if, job: None };
    let (urgent, halt_timeout) = (setting(spec, "urgent") == Some(true), setting(spec, "halt_timeout"));
    Built::leaf(Working(WorkerLeaf::new(request, urgent, halt_timeout)))
}

/// Writes entries of the main tree and of subtrees.
pub(super) fn write(entries: &[(Text, Value)], cx: &mut LeafContext) -> Result<(), Failure> {
    entries.iter().try_for_each(|(key, value)| write_to(&slots(key, cx)?, value, cx))
}

fn slots(key: &str, cx: &mut LeafContext) -> Result<SmallVec<[Slot; 2]>, Failure> {
    if !key.contains('/') {
        return Ok(smallvec![cx.blackboard().resolve(Scope::ROOT, key)]);
    }
    let outline = cx.host::<Host>()?.outline.clone();
    Ok(names::slots(&outline, cx.blackboard(), key).into())
}

fn write_to(slots: &[Slot], value: &Value, cx: &mut LeafContext) -> Result<(), Failure> {
    slots.iter().try_for_each(|&slot| cx.set(slot.into(), value.clone()).map_err(Failure::fatal))
}

/// The keys that a leaf has set last, each with its entries.
type KnownKeys = Vec<(Text, SmallVec<[Slot; 2]>)>;

struct AnswerTest {
    leaf: Arc<Stub>,
    context: Arc<SimContext>,
    keys: RefCell<KnownKeys>,
}

impl AnswerTest {
    fn server(&self, cx: &LeafContext) -> Text {
        let name = self.leaf.server.as_ref().and_then(|name| cx.get(name).ok());
        name.map_or(self.leaf.name.clone(), |name| {
            if name.starts_with(['/', '~']) { name } else { arcstr::format!("/{name}") }
        })
    }

    /// Writes the outputs that `answer` has data for, and with `resets` gives the rest of its message their defaults.
    /// Returns why an output is missing, if one is.
    fn write(&self, answer: &Answer, resets: bool, cx: &mut LeafContext) -> Result<Option<String>, Failure> {
        let (received, mut gap) = (message_ports(self.leaf.operation).1, None);
        for (attribute, slot) in &self.leaf.outputs {
            let (port, path) = fields::split(attribute);
            let given =
                answer.outputs.iter().find(|(output, _)| output == attribute).map(|(_, value)| value.clone());
            let given = given.or_else(|| fields::get(answer.data.as_ref()?, attribute));
            let value = given.or_else(|| {
                (resets && port == received).then_some(())?;
                let flag = self.leaf.success_flag().filter(|_| answer.reply == Reply::Succeeded);
                if flag.as_ref() == Some(attribute) {
                    return Some(true.into());
                }
                let Some(interface) = self.leaf.interface(port) else {
                    return cx.blackboard().get(*slot).map(fields::blank);
                };
                if answer.data.as_ref().is_some_and(|data| fields::get(data, port).is_some()) {
                    gap.get_or_insert(format!("`{attribute}`: there is no such item"));
                }
                let default = interface.default(path);
                if flag.is_some() && path.is_empty() {
                    return Some(fields::put(default, "success", true.into()));
                }
                default
            });
            value.map_or(Ok(()), |value| cx.set((*slot).into(), value))?;
        }
        let mut keys = self.keys.borrow_mut();
        for (index, (key, value)) in answer.set.iter().enumerate() {
            if keys.get(index).is_none_or(|(known, _)| known != key) {
                keys.truncate(index);
                keys.push((key.clone(), slots(key, cx)?));
            }
            write_to(&keys[index].1, value, cx)?;
        }
        Ok(gap)
    }

    /// Writes the outputs of a call that has ended, and gives the reason to fail, if there is one.
    fn objection(
        &self,
        answer: &Answer,
        may_wait: bool,
        cx: &mut LeafContext,
    ) -> Result<Option<String>, Failure> {
        let received = message_ports(self.leaf.operation).1;
        let subject = answer
            .data
            .as_ref()
            .filter(|_| !received.is_empty())
            .and_then(|data| fields::get(data, received));
        let is_request = self.leaf.is_worker && self.leaf.operation.is_some();
        let gap = self.write(answer, is_request || subject.is_some(), cx)?;
        if subject.is_none()
            && cx.blackboard().surroundings.is_explored
            && !is_possible(&self.leaf, answer, cx)?
        {
            // Some other answer must take this one's place, or all runs would end here unnoticed.
            let has_other = may_wait
                || choice::any(|| {
                    let other = self.context.world.lock().success(&self.leaf);
                    other.is_none_or(|other| is_possible(&self.leaf, &other, cx).unwrap_or(true))
                });
            if !has_other {
                choice::mark(Mark::Contradiction(self.leaf.node.0));
            }
            choice::mark(Mark::Impossible);
        }
        let reason = match (answer.reply, &subject) {
            (Reply::Succeeded, Some(subject)) if is_request && fields::reports_failure(subject) => {
                BadAnswer::Unsuccessful.reason(&self.server(cx))
            }
            (Reply::Succeeded, Some(subject)) => {
                return Ok(match &self.leaf.condition {
                    Some(condition) if gap.is_none() && !condition.holds(subject, cx)? => {
                        Some(false_condition(condition).to_string())
                    }
                    _ => gap,
                });
            }
            (Reply::Succeeded, None) => return Ok(None),
            (Reply::Aborted, _) => BadAnswer::Aborted.reason(&self.server(cx)),
            (Reply::Cancelled, _) => BadAnswer::Cancelled.reason(&self.server(cx)),
            (Reply::Rejected, _) => format!("goal rejected by action server {}", self.server(cx)),
            (Reply::TimedOut, _) => format!("{} timed out", self.server(cx)),
            (Reply::Lost, _) => format!("{} is gone", self.server(cx)),
            (Reply::Silent, _) => format!("no recent message on {}", self.server(cx)),
            (Reply::Failed | Reply::Running, _) => "returned FAILURE".to_owned(),
        };
        let details = explanation(
            |field, limit| Some(fields::get(subject.as_ref()?, field)?.abridged(limit)),
            |code| self.leaf.interface(received)?.constant_name(code),
        );
        Ok(Some(reason + &details))
    }

    fn logged(&self, result: Result<Status, Failure>) -> Result<Status, Failure> {
        self.context.count_tick();
        self.log(LeafEventKind::Ticked(*result.as_ref().unwrap_or(&Status::Failure)));
        result
    }

    fn log(&self, event: LeafEventKind) {
        self.context.log(&self.leaf.name, self.leaf.node, event);
    }
}

/// A leaf that is answered within its tick: a topic's, a condition or a stubbed subtree.
struct Direct {
    judge: AnswerTest,
    /// When its `wait` is over.
    deadline: Option<Duration>,
    memo: Memo,
    is_connected: bool,
}

impl Direct {
    /// Whether it has to wait for its topic, which it does only before its first result, and never during a halt.
    fn is_connecting(&mut self, cx: &LeafContext) -> bool {
        let AnswerTest { leaf, context, .. } = &self.judge;
        if !leaf.connects || self.is_connected {
            return false;
        }
        let reply = match cx.is_halting() {
            true => Reply::Succeeded,
            false => context.ask(leaf, Question::Connect, cx.now(), &mut Memo::default()).reply,
        };
        if reply == Reply::Running {
            self.judge.log(LeafEventKind::Connecting);
        }
        self.is_connected = reply.is_end();
        reply == Reply::Running
    }

    fn publish(&mut self, cx: &mut LeafContext) -> Result<Status, Failure> {
        let AnswerTest { leaf, context, .. } = &self.judge;
        let read = leaf.read(cx.blackboard())?;
        context.guess_fit(leaf, &read)?;
        let sent = context.compose(leaf, &read, cx.now())?;
        if self.is_connecting(cx) {
            return Ok(Status::Running);
        }
        sent.into_iter().for_each(|sent| self.judge.log(sent));
        Ok(Status::Success)
    }

    fn step(&mut self, cx: &mut LeafContext) -> Result<Status, Failure> {
        let (AnswerTest { leaf, context, .. }, now) = (&self.judge, cx.now());
        if leaf.operation == Some(RosOperation::Publish) {
            return self.publish(cx);
        }
        if cx.previous() != Some(Status::Running) {
            (self.memo, self.deadline) = (Memo::default(), leaf.wait.map(|wait| now.saturating_add(wait)));
            if leaf.is_call() && (context.record || leaf.operation.is_some() || !leaf.inputs.is_empty()) {
                context.send(leaf, &leaf.read(cx.blackboard())?, now)?;
            }
        }
        if self.is_connecting(cx) {
            return Ok(Status::Running);
        }
        let AnswerTest { leaf, context, .. } = &self.judge;
        let may_wait = self.deadline.is_some_and(|deadline| now < deadline);
        let question = if may_wait { Question::Waiting } else { Question::Tick };
        let mut answer = context.ask(leaf, question, now, &mut self.memo);
        let found = answer
            .data
            .as_ref()
            .filter(|_| leaf.is_transform)
            .and_then(|data| fields::get(data, "transform"));
        if let Some(found) = found {
            answer.data = Some(super::transform::outputs(&leaf.read(cx.blackboard())?, &found)?);
        }
        self.memo.due.filter(|due| *due >= now).inspect(|due| cx.wake_at(*due));
        if answer.reply == Reply::Running {
            return self.judge.write(&answer, false, cx).map(|_| Status::Running);
        }
        self.memo = Memo::default();
        match (self.judge.objection(&answer, may_wait, cx)?, self.deadline.zip(self.judge.leaf.wait)) {
            (None, _) => Ok(Status::Success),
            (Some(reason), None) => Err(reason.into()),
            (Some(reason), Some((deadline, wait))) if now >= deadline => {
                Err(waited_in_vain(wait, &reason).into())
            }
            (_, Some((deadline, _))) => {
                cx.wake_at(deadline);
                Ok(Status::Running)
            }
        }
    }
}

impl Leaf for Direct {
    fn tick(&mut self, cx: &mut LeafContext) -> Result<Status, Failure> {
        let result = self.step(cx);
        self.judge.logged(result)
    }

    fn halt(&mut self, _: &mut LeafContext) {
        self.judge.log(LeafEventKind::Halted);
    }

    fn state(&mut self, state: &mut State) {
        if self.judge.leaf.connects {
            state.field(&mut self.is_connected);
        }
        if state.is_running() {
            state.field(&mut self.memo);
            state.optional_timer(&mut self.deadline);
        }
    }

    fn forgets(&self) -> bool {
        !self.judge.leaf.connects
    }
}

/// The action of a worker whose other side is the world's.
struct Request {
    judge: AnswerTest,
    outcome: Output,
    update_if: Option<Condition>,
    /// The newest worker's, during a tick.
    job: Option<Job>,
}

impl Request {
    fn work(&mut self, cx: &mut LeafContext) -> Result<Work, Failure> {
        self.judge.leaf.server.as_ref().map(|name: &Input<Text>| cx.get(name)).transpose()?;
        let work = Work::rehearsed(Some(self.judge.leaf.read(cx.blackboard())?));
        Ok(if self.judge.leaf.server.is_some() { work.on_server(self.judge.server(cx)) } else { work })
    }

    fn end(&self, outcome: &str, cx: &mut LeafContext) {
        // The port has made it a key for text.
        let _ = cx.set(self.outcome, outcome);
    }

    fn without_answer(&self, cx: &mut LeafContext) {
        // A key that cannot take the default could not have taken an answer either.
        let _ = self.judge.write(&Reply::Failed.into(), true, cx);
        self.end("error", cx);
    }

    fn take_answer(&self) -> Option<Answer> {
        Answer::from_value(&self.job.as_ref()?.exchange(|exchange| exchange.answer.take())?)
    }
}

impl Action for Request {
    fn prepare(&mut self, cx: &mut LeafContext) -> Result<Work, Failure> {
        self.work(cx).inspect_err(|_| self.without_answer(cx))
    }

    fn update(&mut self, cx: &mut LeafContext) -> Result<Update, Failure> {
        let Some(job) = self.job.clone() else { return Ok(Update::Keep) };
        if self.judge.leaf.updates {
            let read = Some(self.judge.leaf.read(cx.blackboard()).inspect_err(|_| self.without_answer(cx))?);
            let (is_same, answer) =
                job.exchange(|it| (it.request == read, it.answer.as_ref().and_then(Answer::from_value)));
            // An unknown value may have been written anew.
            let unknown =
                read.iter().flat_map(fields::entries).map(|(_, value)| value).find(Value::is_unknown);
            let is_same = is_same && unknown.and_then(|value| guess_equal(&value, &0.into())).unwrap_or(true);
            match (job.phase(), answer.map(|answer| answer.reply)) {
                _ if is_same
                    || !self.update_if.as_ref().map_or(Ok(true), |test| cx.test(&test.script))? => {}
                (Phase::Waiting, _) => job.exchange(|exchange| exchange.request = read),
                (Phase::Ended, None) | (_, Some(Reply::TimedOut | Reply::Lost)) => {}
                _ => {
                    job.exchange(|exchange| (exchange.request, exchange.answer) = (None, None));
                    return self.prepare(cx).map(Update::Replace);
                }
            }
        }
        if let Some(feedback) = (!job.has_outcome()).then(|| self.take_answer()).flatten() {
            self.judge.write(&feedback, false, cx)?;
        }
        Ok(Update::Keep)
    }

    fn conclude(&mut self, outcome: Outcome, cx: &mut LeafContext) -> Result<Status, Failure> {
        outcome.inspect_err(|_| self.without_answer(cx))?;
        let answer = self.take_answer().unwrap_or_default();
        let objection = self.judge.objection(&answer, false, cx)?;
        let is_refused = objection.is_some() && answer.reply == Reply::Succeeded;
        self.end(if is_refused { Reply::Failed } else { answer.reply }.word(), cx);
        objection.map_or(Ok(Status::Success), |reason| Err(reason.into()))
    }

    fn halted(&mut self, cx: &mut LeafContext) {
        self.end("halted", cx);
    }
}

/// The real leaf of a worker, with its events logged and its state saved.
struct Working(WorkerLeaf<Request>);

impl Leaf for Working {
    fn tick(&mut self, cx: &mut LeafContext) -> Result<Status, Failure> {
        let (request, job) = self.0.parts();
        request.job = job;
        let result = self.0.tick(cx);
        self.0.parts().0.judge.logged(result)
    }

    fn halt(&mut self, cx: &mut LeafContext) {
        self.0.halt(cx);
        self.0.parts().0.judge.log(LeafEventKind::Halted);
    }

    fn state(&mut self, state: &mut State) {
        let (request, job) = self.0.parts();
        // Once it is sent, only a leaf that updates its goal depends on it.
        if let Some(job) = job.filter(|job| !request.judge.leaf.updates && job.phase() != Phase::Waiting) {
            job.exchange(|exchange| exchange.request = None);
        }
        let node = request.judge.leaf.node;
        self.0.pass_workers(node, state);
    }

    fn forgets(&self) -> bool {
        true
    }
}
