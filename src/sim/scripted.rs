//! The world that an outcomes file describes.

use std::time::Duration;

use rustc_hash::{FxHashMap, FxHashSet};

use super::fields;
use super::file::Named;
use super::outcomes::{AnswerList, Outcomes};
use super::steps::{Span, Step};
use super::stub::Stub;
use super::world::{Answer, Ask, Manner, Question, Reply, World};
use crate::blackboard::{Text, Value};
use crate::catalog::RosOperation;
use crate::load::Candidate;
use crate::names;
use crate::tree::{NodeId, Outline, State};
use crate::worker::Memo;
use crate::yaml::Error;

/// Gives each call the next of its leaf's answers. The leaves that one name means share a list.
#[derive(Default)]
pub(super) struct Scripted {
    /// The last part of each name that has answers.
    names: FxHashMap<Text, Manner>,
    plays_others: bool,
    leaves: FxHashMap<NodeId, LeafAnswers>,
    /// For each list, the answer that is next, and how often that has been given.
    cursors: Vec<(usize, usize)>,
}

/// One leaf's answers, each with its data in that leaf's types.
struct LeafAnswers {
    list: usize,
    steps: Vec<(Step, Answer)>,
}

impl Scripted {
    /// It knows whom it plays, and can answer once it has been [bound](Self::bind).
    pub fn new(outcomes: &Outcomes) -> Self {
        let mut names = FxHashMap::default();
        for (name, outcome) in &outcomes.scripts {
            let AnswerList::Answers(steps) = &outcome.script else { continue };
            let lasts =
                |step: &Step| step.takes.or(step.halt_takes).is_some() || step.reply == Reply::Running;
            for name in
                [name, name.rsplit(['/']).next().and_then(|last| last.split('#').next()).unwrap_or(name)]
            {
                let manner = names.entry(name.into()).or_insert(Manner::Natural);
                *manner = if steps.iter().any(lasts) { Manner::Worker } else { *manner };
            }
        }
        let has_letters_for_all = outcomes.scripts.contains_key("*") && !names.contains_key("*");
        Self {
            plays_others: !has_letters_for_all && (outcomes.has_defaults || !names.is_empty()),
            names,
            ..Self::default()
        }
    }

    /// Finds each leaf's answers, and checks them against its ports. `used` gains the outcomes that name a leaf.
    pub fn bind<'a>(
        outcomes: &Outcomes,
        outline: &Outline,
        played: impl Iterator<Item = &'a Stub>,
        used: &mut FxHashSet<usize>,
    ) -> Result<(Self, Vec<NodeId>), Error> {
        let mut world = Self { cursors: vec![(0, 0); outcomes.scripts.len()], ..Self::default() };
        let mut unscripted = Vec::new();
        for leaf in played {
            let mut best: Option<(usize, usize, &Vec<Step>)> = None;
            for (list, (name, outcome)) in outcomes.scripts.iter().enumerate() {
                let AnswerList::Answers(steps) = &outcome.script else { continue };
                let is_server = leaf.has_server(name) && leaf.operation != Some(RosOperation::Publish);
                let rank = names::closeness(outline, leaf.node, name)
                    .map(|rank| rank + 2)
                    .or(is_server.then_some(1));
                used.extend(rank.map(|_| list));
                // A scenario's own names come before those that it shares.
                let rank = rank.map(|rank| if outcome.is_optional { rank } else { rank + 1000 });
                let rank = rank.or((name == "*").then_some(0));
                best = rank
                    .filter(|rank| best.is_none_or(|(known, ..)| *rank >= known))
                    .map(|rank| (rank, list, steps))
                    .or(best);
            }
            let Some((rank, list, steps)) = best else {
                unscripted.extend((leaf.operation != Some(RosOperation::Publish)).then_some(leaf.node));
                continue;
            };
            let bind = |step: &Step| Ok((step.clone(), answer(step, leaf, rank > 0)?));
            world.leaves.insert(
                leaf.node,
                LeafAnswers { list, steps: steps.iter().map(bind).collect::<Result<_, _>>()? },
            );
        }
        Ok((world, unscripted))
    }
}

/// What `step` has `leaf` told at its end. If it `names` the leaf, it must be something that the leaf can be told.
fn answer(step: &Step, leaf: &Stub, names: bool) -> Result<Answer, Error> {
    use Reply::*;
    let impossible: &[Reply] = match leaf.operation {
        Some(RosOperation::Service) => &[Aborted, Cancelled, Rejected, Silent],
        Some(RosOperation::Subscribe) => &[Aborted, Cancelled, Rejected, TimedOut, Lost],
        Some(RosOperation::Publish) => {
            &[Running, Failed, Aborted, Cancelled, Rejected, TimedOut, Lost, Silent]
        }
        _ => {
            if leaf.is_worker {
                &[Silent]
            } else {
                &[]
            }
        }
    };
    let misfit = match step.reply {
        reply if impossible.contains(&reply) => {
            let possible = Reply::WORDS.iter().filter(|(other, _)| !impossible.contains(other));
            let words: Vec<_> = possible.map(|(_, word)| *word).collect();
            Some(format!("cannot be `{}`; its outcomes are {}", reply.word(), words.join(", ")))
        }
        Rejected | TimedOut | Lost | Silent if !step.data.is_empty() => {
            Some(format!("gets no data when it is `{}`", step.reply.word()))
        }
        _ if step.halt_takes.is_some()
            && (!leaf.is_worker || leaf.operation == Some(RosOperation::Service)) =>
        {
            Some("has no goal to cancel, so `halt_takes` means nothing".into())
        }
        _ => None,
    };
    if let Some(misfit) = misfit.filter(|_| names) {
        return Err(Error { offset: step.offset, message: format!("`{}` {misfit}", leaf.name) });
    }
    if leaf.max_age.is_some_and(|limit| step.age > limit) {
        return Ok(Silent.into());
    }
    let data = (!step.data.is_empty()).then(|| leaf.data(&Named::pairs(&step.data))).transpose();
    let mut data = data.map_err(|(index, cause)| step.data[index].error(cause))?;
    // The type's default for `success` would turn the outcome into a failure.
    if let Some(flag) = leaf.success_flag().filter(|_| step.reply == Succeeded) {
        let gives_flag = |one: &Named| {
            fields::get(&fields::put(None, &leaf.attribute(&one.name), one.value.clone()), &flag).is_some()
        };
        if data.as_ref().is_some_and(|data| fields::get(data, &flag).is_some())
            && !step.data.iter().any(gives_flag)
        {
            data = Some(fields::put(data, &flag, true.into()));
        }
    }
    let stays_live = matches!(step.reply, TimedOut | Lost) && step.halt_takes.is_some() && leaf.sends_goal;
    Ok(Answer { reply: step.reply, data, outputs: Vec::new(), set: Named::pairs(&step.set), stays_live })
}

impl LeafAnswers {
    /// The index of the answer to a call at `now`, if there is one. It moves `cursor` on.
    fn next(&self, cursor: &mut (usize, usize), consumes: bool, now: Duration) -> Option<usize> {
        let is_due =
            |index: usize| self.steps.get(index).is_some_and(|(step, _)| step.at.is_none_or(|at| at <= now));
        let latest = self.steps.iter().rposition(|(step, _)| step.at.is_some_and(|at| at <= now));
        if let Some(latest) = latest.filter(|latest| !consumes && *latest > cursor.0) {
            *cursor = (latest, 0);
        }
        let index = cursor.0;
        if !is_due(index) {
            return index.checked_sub(1).filter(|_| !consumes);
        }
        *cursor =
            if cursor.1 + 1 < self.steps[index].0.times { (index, cursor.1 + 1) } else { (index + 1, 0) };
        Some(index)
    }
}

/// Starts the count for something that takes `span`.
fn begin(span: Span, now: Duration, memo: &mut Memo) {
    (memo.count, memo.due) = match span {
        Span::Time(time) => (0, Some(now + time)),
        Span::Ticks(count) => (count, None),
        Span::Forever | Span::Silent => (usize::MAX, None),
    };
}

/// Whether that is over. With `has_ticked`, one more tick has passed.
fn is_over(has_ticked: bool, now: Duration, memo: &mut Memo) -> bool {
    if has_ticked && memo.count != usize::MAX {
        memo.count = memo.count.saturating_sub(1);
    }
    memo.count == 0 && memo.due.is_none_or(|due| due <= now)
}

impl World for Scripted {
    fn plays(&self, candidate: &Candidate) -> Option<Manner> {
        let named = [candidate.name, candidate.id].into_iter().find_map(|name| self.names.get(name));
        let others = self.names.get("*").or(Some(&Manner::Natural));
        named.or(others.filter(|_| self.plays_others && !candidate.is_built_in)).copied()
    }

    fn answer(&mut self, Ask { leaf, question, now, memo, .. }: Ask) -> Answer {
        if question == Question::Connect {
            return Reply::Silent.into();
        }
        let usual = || Answer::from(if leaf.is_call() { Reply::Succeeded } else { Reply::Silent });
        let Some(bound) = self.leaves.get(&leaf.node) else { return usual() };
        let (cursor, is_first) = (&mut self.cursors[bound.list], memo.index == 0);
        let is_service = leaf.operation == Some(RosOperation::Service);
        let limit = leaf.server_timeout;
        // A leaf with no tolerance for age sees a message only as it arrives.
        let sees_arrivals = leaf.max_age.is_some_and(|limit| limit.is_zero());
        let consumes = leaf.consumes || sees_arrivals;
        if is_first {
            memo.index = bound.next(cursor, consumes, now).map_or(usize::MAX, |index| index + 1);
        }
        let given = bound.steps.get(memo.index - 1);
        // A topic's next change brings a tick at once.
        let change = || bound.steps.iter().filter_map(|(step, _)| step.at).filter(|at| *at > now).min();
        let Some((step, answer)) = given else {
            memo.due = change().filter(|_| !leaf.is_worker);
            return usual();
        };
        let takes = match (step.takes, step.reply) {
            (_, Reply::Running) => Span::Forever,
            (None, Reply::TimedOut) => Span::Time(limit),
            (takes, _) => takes.unwrap_or(Span::Ticks(0)),
        };
        let is_late = is_service
            && !matches!(takes, Span::Ticks(_))
            && !matches!(takes, Span::Time(time) if time <= limit);
        match question {
            _ if is_first => begin(if is_late { Span::Time(limit) } else { takes }, now, memo),
            Question::Halt if !is_service => begin(step.halt_takes.unwrap_or(Span::Ticks(0)), now, memo),
            _ => {}
        }
        let is_over = is_over(!is_first && question != Question::Halt, now, memo);
        match question {
            Question::Halt | Question::Halting if is_over => Reply::Cancelled.into(),
            Question::Halt | Question::Halting if step.halt_takes == Some(Span::Silent) => {
                Reply::Silent.into()
            }
            Question::Halt | Question::Halting | Question::Launch => Reply::Running.into(),
            _ if is_over && is_late => Reply::TimedOut.into(),
            Question::Tick | Question::Waiting if is_over => {
                let has_more = consumes && cursor.0 < bound.steps.len();
                memo.due = if has_more { Some(now) } else { change() };
                if sees_arrivals && step.at.is_some_and(|at| at < now) { usual() } else { answer.clone() }
            }
            _ if is_over => answer.clone(),
            _ if step.reply == Reply::Running => answer.clone(),
            _ => {
                let feedback = answer.data.as_ref().and_then(|data| fields::get(data, "feedback"));
                Answer {
                    data: feedback.map(|feedback| Value::mapping([("feedback".into(), feedback)])),
                    ..Reply::Running.into()
                }
            }
        }
    }

    fn state(&mut self, state: &mut State) {
        for (index, given) in &mut self.cursors {
            state.field(index);
            state.field(given);
        }
    }
}
