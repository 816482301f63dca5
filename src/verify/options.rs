//! The answers that the assumptions allow each leaf.

use rustc_hash::FxHashSet;

use super::assumptions::{Assumption, RulesFile};
use super::samples::Samples;
use crate::blackboard::{Scope, Slot, Text, Value};
use crate::catalog::RosOperation;
use crate::choice;
use crate::names;
use crate::rules::{Activity, Monitor, Rule};
use crate::sim::{Answer, Reply, Sim, Stub, fields};
use crate::tree::{Category, Input, NodeInfo, Status};
use crate::yaml::Error;

/// Something that a leaf writes, with the values that it may have.
struct Write {
    /// An output's attribute, or else a key.
    name: Text,
    is_output: bool,
    values: Vec<Value>,
}

/// The entries that played leaves read.
struct ReadByLeaves {
    all: FxHashSet<Slot>,
    /// Those whose changes update a goal.
    watched: FxHashSet<Slot>,
}

/// One kind of answer.
struct ReplyOption {
    reply: Reply,
    /// The indices of what it writes.
    writes: Vec<usize>,
    /// See [`Answer::stays_live`].
    stays_live: bool,
}

/// What one leaf may answer.
#[derive(Default)]
pub(super) struct Options {
    replies: Vec<ReplyOption>,
    /// How many of those can always be given. The rest leave a worker live, or keep a leaf waiting that cannot fail.
    usual: usize,
    writes: Vec<Write>,
    pub may_run: bool,
    pub may_end: bool,
    pub may_fail: bool,
    pub may_get_stuck: bool,
}

impl Options {
    /// Those of every node. An output that no assumption gives is one of its `samples`, or else unknown.
    pub fn of_all(file: &RulesFile, sim: &Sim, samples: &Samples) -> Result<Vec<Self>, Error> {
        let outline = sim.run().outline().clone();
        let mut all: Vec<_> = outline.nodes.iter().map(|_| Self::default()).collect();
        let mut is_used = vec![false; file.leaves.len()];
        let key =
            |(_, input): &(Text, Input<Value>)| if let Input::Key(slot) = input { Some(*slot) } else { None };
        let inputs = |is_meant: fn(&&Stub) -> bool| {
            sim.stubs().filter(is_meant).flat_map(|leaf| &leaf.inputs).filter_map(key).collect()
        };
        let read = ReadByLeaves { all: inputs(|_| true), watched: inputs(|leaf| leaf.updates) };
        for leaf in sim.stubs() {
            let rank = |(index, one): (usize, &Assumption)| {
                let closeness =
                    names::closeness(&outline, leaf.node, &one.name).map(|closeness| closeness + 1);
                let rank = closeness.or((one.name == "*").then_some(0))?;
                is_used[index] = true;
                Some((rank, index))
            };
            let best = file.leaves.iter().enumerate().filter_map(rank).max();
            all[leaf.node.index()] =
                Self::new(leaf, best.map(|(_, index)| &file.leaves[index]), samples, sim, &read);
        }
        for (Assumption { name, offset, set, .. }, is_used) in file.leaves.iter().zip(is_used) {
            let fault = |message| Error { offset: *offset, message };
            if !is_used && name != "*" {
                return Err(fault(match names::nodes(&outline, name).next() {
                    Some(_) => format!("`{name}` is no leaf or subtree that this can stand in for"),
                    None => names::unmatched(&outline, name),
                }));
            }
            for (key, _) in set {
                names::scopes(&outline, key).map_err(fault)?;
                let is_output =
                    |leaf: &Stub| leaf.outputs.iter().any(|(output, _)| *output == leaf.attribute(key));
                let is_in_rule = |script: &Text| script.contains(key.as_str());
                if !sim.stubs().any(is_output) && !file.rules.iter().flat_map(Rule::scripts).any(is_in_rule) {
                    sim.check_key(key).map_err(fault)?;
                }
            }
        }
        Ok(all)
    }

    fn new(
        leaf: &Stub,
        assumed: Option<&Assumption>,
        samples: &Samples,
        sim: &Sim,
        read: &ReadByLeaves,
    ) -> Self {
        let board = sim.run().tree().blackboard();
        let set = assumed.map_or(&[][..], |assumed| &assumed.set);
        let is_feedback = |attribute: &str| leaf.operation.is_some() && attribute.starts_with("feedback");
        let (mut writes, mut results, mut progress, mut given) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (name, values) in set {
            let (written, attributes) =
                (format!("{{{name}}}"), &sim.run().outline().nodes[leaf.node.index()].attributes);
            let holds_key = |output: &Text| {
                attributes
                    .iter()
                    .any(|(port, text)| text.trim() == written && leaf.attribute(port) == *output)
            };
            let is_meant = |(output, slot): &&(Text, Slot)| {
                *output == leaf.attribute(name)
                    || holds_key(output)
                    || *board.owner(*slot) == (Scope::ROOT, name.clone())
            };
            let outputs: Vec<_> = leaf.outputs.iter().filter(is_meant).map(|(output, _)| output).collect();
            for &name in if outputs.is_empty() { std::slice::from_ref(&name) } else { &outputs } {
                // A field of a ROS leaf's answer is written only if an answer comes, and feedback at any tick.
                let is_output = !outputs.is_empty();
                let list = match is_output && leaf.operation.is_some() {
                    true if is_feedback(name) => &mut progress,
                    true => &mut results,
                    false => &mut given,
                };
                list.push(writes.len());
                let typed = |value| if is_output { leaf.as_given(name, value) } else { Value::clone(value) };
                // Each answer has a copy of the name, which is free once that counts no references.
                let name = Text::from(name.as_str());
                name.leak();
                writes.push(Write { name, is_output, values: values.iter().map(typed).collect() });
            }
        }
        let mut is_narrowed = !results.is_empty();
        // Where only the lack of a value can matter, a run that leaves one out covers the runs that give one.
        let mut opaque = Vec::new();
        for (attribute, slot) in
            leaf.outputs.iter().filter(|(_, slot)| !board.is_opaque(*slot) || read.all.contains(slot))
        {
            if writes.iter().any(|write| write.is_output && write.name == *attribute) {
                continue;
            }
            let is_feedback = is_feedback(attribute);
            if board.is_opaque(*slot) && !read.watched.contains(slot) {
                opaque.push(writes.len());
            } else {
                results.extend((!is_feedback).then_some(writes.len()));
                progress.extend((is_feedback || leaf.operation.is_none()).then_some(writes.len()));
            }
            let values = samples
                .values(arcstr::format!("`{}` of `{}`", board.key(*slot), leaf.name), |value| {
                    board.converted(*slot, value.clone()).is_ok() && leaf.can_give(attribute, value)
                });
            is_narrowed |= !values[0].is_unknown();
            writes.push(Write { name: attribute.clone(), is_output: true, values });
        }
        // Without its type, a goal or a call that gets no answer cannot tell the default of a key that has no value.
        let mut defaults = Vec::new();
        for &index in
            results.iter().filter(|_| leaf.is_worker && leaf.operation.is_some() && !leaf.is_typed())
        {
            let (name, values) = (writes[index].name.clone(), vec![fields::blank(&writes[index].values[0])]);
            defaults.push(writes.len());
            writes.push(Write { name, is_output: true, values });
        }
        let all = [Status::Success, Status::Failure, Status::Running];
        let is_instant = leaf.category == Category::Condition && !leaf.connects;
        let by_default = &all[..if is_instant { 2 } else { 3 }];
        let may = assumed.and_then(|assumed| assumed.may.as_deref()).unwrap_or(by_default);
        let [may_run, may_fail] = [Status::Running, Status::Failure].map(|status| may.contains(&status));
        let may_end = may != [Status::Running];
        let may_get_stuck = leaf.is_worker && assumed.is_some_and(|assumed| assumed.may_get_stuck);
        let mut replies = Vec::new();
        let mut add = |status, (reply, has_results), stays_live| {
            let (own, given) =
                if status == Status::Running { (&[][..], &[][..]) } else { (&results[..], &given[..]) };
            let sure = [
                given,
                if has_results || status == Status::Running { own } else { &defaults },
                if status == Status::Success { &opaque } else { &[] },
            ]
            .concat();
            let more = Vec::from_iter(progress.iter().copied().filter(|index| !own.contains(index)));
            replies.push(ReplyOption { reply, writes: sure.clone(), stays_live });
            if !more.is_empty() && reply != Reply::Rejected {
                replies.push(ReplyOption { reply, writes: [more, sure].concat(), stays_live });
            }
            replies.len()
        };
        let only_connects = leaf.connects && !leaf.has_open_wait && may_end;
        let kinds = |status| Self::replies(leaf, status, !results.is_empty(), is_narrowed);
        let mut usual = 0;
        for &status in may.iter().filter(|&&status| status != Status::Running || !only_connects) {
            kinds(status).into_iter().for_each(|reply| usual = add(status, reply, false));
        }
        if leaf.wait.is_some() && may_run && !may_fail {
            kinds(Status::Failure).into_iter().for_each(|reply| _ = add(Status::Failure, reply, false));
        }
        // A goal that is accepted late is halted. Nothing is known of a call that has timed out, or of a lost server.
        let is_unheard = may_get_stuck && leaf.is_remote();
        for (reply, is_possible) in
            [(Reply::TimedOut, leaf.sends_goal || is_unheard), (Reply::Lost, is_unheard)]
        {
            if is_possible && may_fail {
                add(Status::Failure, (reply, leaf.operation.is_none()), true);
            }
        }
        Self { replies, usual, writes, may_run, may_end, may_fail, may_get_stuck }
    }

    /// The replies that give `status` and that the tree can tell apart, each with whether it brings results.
    /// Results that are narrowed to some values do not cover the defaults that a leaf without an answer writes.
    fn replies(leaf: &Stub, status: Status, has_results: bool, is_narrowed: bool) -> Vec<(Reply, bool)> {
        use Reply::*;
        let failures: &[_] = match leaf.operation {
            Some(RosOperation::Action) if leaf.tells_outcome => {
                &[Aborted, Failed, Cancelled, Rejected, TimedOut, Lost]
            }
            Some(RosOperation::Service) if leaf.tells_outcome => &[Failed, TimedOut, Lost],
            Some(RosOperation::Action) if is_narrowed => &[Aborted, TimedOut],
            Some(RosOperation::Service) if is_narrowed => &[Failed, TimedOut],
            Some(RosOperation::Action) => &[Aborted],
            Some(RosOperation::Subscribe) if has_results && !leaf.may_refuse() => &[],
            _ => &[Failed],
        };
        match status {
            Status::Success => vec![(Succeeded, true)],
            Status::Failure => {
                // Only a goal or a call writes its outputs however it ends.
                let may_omit = has_results && !(leaf.is_worker && leaf.operation.is_some());
                let bare =
                    may_omit.then_some((if leaf.operation.is_some() { Silent } else { Failed }, false));
                let is_short = leaf.tells_outcome && is_narrowed && leaf.may_lack_item();
                bare.or(is_short.then_some((Failed, false)))
                    .into_iter()
                    .chain(
                        failures.iter().map(|&reply| (reply, !matches!(reply, Rejected | TimedOut | Lost))),
                    )
                    .collect()
            }
            _ => vec![(Running, false)],
        }
    }

    /// See [`WorldState::hides_halts`](super::world::WorldState::hides_halts).
    pub fn hide_halts(all: &[Self], sim: &Sim, monitors: &[Monitor]) -> bool {
        let sees_halts = |info: &NodeInfo| {
            info.id == "Finally" || info.attributes.iter().any(|(name, _)| name == "urgent")
        };
        !sim.run().outline().nodes.iter().any(sees_halts)
            && monitors.iter().flat_map(Monitor::activities).all(|(activity, _)| activity != Activity::Live)
            && !all.iter().any(|options| options.may_get_stuck)
            && sim.stubs().all(|leaf| !leaf.is_worker || all[leaf.node.index()].may_run)
    }

    /// Why a rule cannot be judged, if it asks whether a leaf is live whose workers are not known.
    pub fn hidden_goal(all: &[Self], sim: &Sim, monitor: &Monitor) -> Option<String> {
        let outline = sim.run().outline();
        let is_asked = |leaf: &&Stub| {
            monitor
                .activities()
                .any(|(activity, node)| activity == Activity::Live && outline.is_within(leaf.node, node))
        };
        let leaf =
            sim.stubs().filter(|leaf| !leaf.is_known && all[leaf.node.index()].may_run).find(is_asked)?;
        Some(format!(
            "it is not known what goals {} has; declare that leaf in a manifest, or let that subtree run",
            outline.locate(leaf.node)
        ))
    }

    /// Whether the leaf's worker ends as soon as it is launched.
    pub fn is_prompt(&self) -> bool {
        !self.may_run
    }

    /// One of the usual answers or, with `any`, of all.
    pub fn choose(&self, any: bool) -> Answer {
        self.choose_among(&self.replies[..if any { self.replies.len() } else { self.usual }])
    }

    /// One of the answers with which it succeeds, unless it may fail.
    pub fn choose_success(&self) -> Option<Answer> {
        let count = self.replies.partition_point(|option| option.reply == Reply::Succeeded);
        (!self.may_fail && count > 0).then(|| self.choose_among(&self.replies[..count]))
    }

    fn choose_among(&self, options: &[ReplyOption]) -> Answer {
        let ReplyOption { reply, ref writes, stays_live } = options[choice::choose(options.len())];
        let mut answer = Answer { stays_live, ..reply.into() };
        for Write { name, is_output, values } in writes.iter().map(|&index| &self.writes[index]) {
            let list = if *is_output { &mut answer.outputs } else { &mut answer.set };
            list.push((name.clone(), values[choice::choose(values.len())].clone()));
        }
        answer
    }
}
