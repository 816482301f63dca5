//! A piece of the exploration, which needs nothing of the graph while it is done, and so can be done on any thread.

use std::ops::Range;

use super::graph::StateInfo;
use super::limits::Meter;
use super::machine::{Machine, RunPhase, StateKey};
use super::store::{Lists, Store};
use crate::choice::{self, Branches, Deferred};

/// About how many branches a task is to find.
pub(super) const SIZE: usize = 1 << 12;

/// The steps from some states, or only a part of one step from one state.
#[derive(Clone)]
pub(super) struct Task {
    pub states: Range<u32>,
    /// With whether the step is a stop.
    pub part: Option<(Deferred, bool)>,
}

/// What a task has found. Its branches end in indices of `keys`.
pub(super) struct Expansion {
    pub keys: Lists,
    /// Each with the latest step that has led to it.
    pub infos: Vec<(StateInfo, u32)>,
    /// The [first branch](StateInfo::first) of each state that it has come to, or the one that its part hangs from.
    pub firsts: Vec<Option<u32>>,
    /// What it has left for other tasks, in order.
    pub rest: Vec<Task>,
    /// Why it could not go on.
    pub gap: Option<String>,
}

struct Expander<'a, 'm> {
    machine: &'a mut Machine,
    branches: &'a mut Branches,
    meter: &'a mut Meter<'m>,
    keys: Store,
    infos: Vec<(StateInfo, u32)>,
    rest: Vec<Task>,
}

impl Task {
    /// `keys` and `infos` are those of its states.
    pub fn run(
        &self,
        (keys, infos): &(Lists, Vec<StateInfo>),
        machine: &mut Machine,
        branches: &mut Branches,
        meter: &mut Meter,
    ) -> Expansion {
        let (most, mut key, mut firsts, mut gap) =
            (branches.len() + 4 * SIZE, StateKey::default(), Vec::new(), None);
        let found = Store::with_capacity(if self.part.is_some() { SIZE / 4 } else { 2 * infos.len() });
        let mut expander =
            Expander { machine, branches, meter, keys: found, infos: Vec::new(), rest: Vec::new() };
        for (state, info) in self.states.clone().zip(infos) {
            key.set(keys.get(state - self.states.start));
            let may_stop = info.phase.has_begun && !info.phase.has_ended && self.part.is_none();
            let first = (!info.phase.is_over).then(|| expander.branches.add(1 + u32::from(may_stop)));
            firsts.push(first);
            let Some(first) = first else { continue };
            let (given, is_stop) =
                self.part.as_ref().map_or((&[][..], false), |(part, is_stop)| (&part.given, *is_stop));
            let result = expander.step((state, &key), first, given, is_stop);
            gap = result
                .and_then(|()| if may_stop { expander.stop((state, &key), info, first + 1) } else { Ok(()) })
                .err();
            if gap.is_some() || !expander.rest.is_empty() || expander.branches.len() > most {
                break;
            }
        }
        let Expander { keys, infos, mut rest, .. } = expander;
        let Range { start, end } = self.states;
        let size = firsts.len().max(self.states.len() / 8);
        let later = (start + firsts.len() as u32..end).step_by(size);
        rest.extend(later.map(|from| Self { states: from..end.min(from + size as u32), part: None }));
        Expansion { keys: keys.lists, infos, firsts, rest, gap }
    }
}

impl Expander<'_, '_> {
    fn stop(&mut self, from: (u32, &StateKey), info: &StateInfo, branch: u32) -> Result<(), String> {
        if !info.is_idle {
            return self.step(from, branch, &[], true);
        }
        let phase = RunPhase { has_ended: true, is_stopped: true, is_over: true, ..info.phase };
        self.machine.key.set_over(phase, info.view);
        let (end, is_new) = self.keys.insert(&self.machine.key.0);
        self.infos.extend(is_new.then_some((StateInfo { first: None, phase, ..*info }, branch)));
        self.branches.end(branch, end);
        Ok(())
    }

    /// Finds every way through one step that begins with the `given` options. If most of them lead to the same few
    /// states, it starts again and merges them. If they lead to very many, it leaves some to other tasks.
    fn step(
        &mut self,
        (state, from): (u32, &StateKey),
        branch: u32,
        given: &[u32],
        is_stop: bool,
    ) -> Result<(), String> {
        let Self { machine, branches, meter, keys, infos, rest } = self;
        let (count, mut merges) = (branches.len(), branches.merges.shares);
        loop {
            let (mut ways, mut ends) = (0, 0);
            let result = branches.explore(branch, given, merges, || {
                meter.check(infos.len(), count + 2 * ways, false).map_err(Some)?;
                ways += 1;
                if !merges && ways > 32 + 16 * ends {
                    return Err(None);
                }
                // Ways in different tasks cannot be merged.
                if !merges && ways % SIZE == 0 && 2 * ways < 3 * ends {
                    choice::defer();
                }
                if !machine.step(from, is_stop).map_err(Some)? {
                    return Ok(0);
                }
                let (end, is_new) = keys.insert(&machine.key.0);
                infos.extend(is_new.then(|| (StateInfo::of(machine), u32::MAX)));
                ends += usize::from(std::mem::replace(&mut infos[end as usize].1, branch) != branch);
                Ok(end)
            });
            let task = |part| Task { states: state..state + 1, part: Some((part, is_stop)) };
            match result {
                Ok(parts) => {
                    rest.extend(parts.into_iter().map(task));
                    return Ok(());
                }
                Err(Some(gap)) => return Err(gap),
                Err(None) => merges = true,
            }
            branches.truncate(count);
            machine.sim.tree_mut().tell_calls();
        }
    }
}
