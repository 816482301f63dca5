//! Every state of a tree, with the choices that lead from one to the next. All rules are judged on the same graph.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::limits::Meter;
use super::machine::{Machine, RunPhase, StateKey};
use crate::choice::Branches;

#[derive(Clone, Copy)]
pub(super) struct StateInfo {
    /// The first of its branches, which are a tick and, unless the run has ended, a stop. `None` until it is explored.
    pub first: Option<u32>,
    pub view: u32,
    pub phase: RunPhase,
    is_idle: bool,
    /// The latest step that has led to it.
    step: u32,
}

pub(super) struct States {
    pub machine: Machine,
    /// In the order in which they were found, which is that of their distance from the first.
    pub keys: IndexSet<StateKey, FxBuildHasher>,
    pub infos: Vec<StateInfo>,
}

pub(super) struct StateGraph {
    pub states: States,
    pub branches: Branches,
    /// How many states have been explored.
    explored: usize,
    /// Why it cannot grow, though there is more.
    pub gap: Option<String>,
}

impl States {
    /// Without a `view`, the state is the one that the machine is in.
    fn add(&mut self, key: StateKey, view: Option<u32>) -> u32 {
        let phase = key.phase;
        let (index, is_new) = self.keys.insert_full(key);
        if is_new {
            let view = view.unwrap_or_else(|| self.machine.view());
            self.infos.push(StateInfo {
                first: None,
                view,
                phase,
                is_idle: self.machine.is_idle(),
                step: u32::MAX,
            });
        }
        index as u32
    }
}

impl StateGraph {
    pub fn new(mut machine: Machine) -> Self {
        let first = machine.save(RunPhase::default());
        let mut states = States { machine, keys: IndexSet::default(), infos: Vec::new() };
        let gap = first.map(|key| states.add(key, None)).err();
        let mut branches = Branches::default();
        branches.merges.may_share = states.machine.is_all_tree();
        Self { states, branches, explored: 0, gap }
    }

    pub fn len(&self) -> usize {
        self.states.infos.len()
    }

    /// Whether every tick has finished the root.
    pub fn is_instant(&self) -> bool {
        self.states.infos.iter().all(|info| info.is_idle || info.phase.is_over)
    }

    pub fn is_complete(&self) -> bool {
        self.explored == self.len() && self.gap.is_none()
    }

    /// Explores states, the nearest first, until it knows `count` of them.
    pub fn grow(&mut self, count: usize, meter: &mut Meter) {
        while self.explored < self.len() && self.len() < count && self.gap.is_none() {
            self.gap = self.explore(self.explored, meter).err();
            self.explored += 1;
        }
        self.gap = self.gap.take().or(self.states.machine.check_outputs().err());
    }

    fn explore(&mut self, index: usize, meter: &mut Meter) -> Result<(), String> {
        let StateInfo { view, phase, is_idle, .. } = self.states.infos[index];
        if phase.is_over {
            return Ok(());
        }
        let may_stop = phase.has_begun && !phase.has_ended;
        let first = self.branches.add(1 + u32::from(may_stop));
        self.states.infos[index].first = Some(first);
        let key = self.states.keys[index].clone();
        self.step(&key, first, false, meter)?;
        if may_stop && is_idle {
            let end = self.states.add(StateKey::stopped(view), Some(view));
            self.branches.end(first + 1, end);
        } else if may_stop {
            self.step(&key, first + 1, true, meter)?;
        }
        Ok(())
    }

    /// Finds every way through one step. If most of them lead to the same few states, it starts again and merges them.
    fn step(&mut self, from: &StateKey, branch: u32, is_stop: bool, meter: &mut Meter) -> Result<(), String> {
        let Self { states, branches, .. } = self;
        let (count, mut merges) = (branches.len(), branches.merges.shares);
        loop {
            let (mut ways, mut ends) = (0, 0);
            let result = branches.explore(branch, merges, || {
                meter.check(states.infos.len(), count + 2 * ways, false).map_err(Some)?;
                ways += 1;
                if !merges && ways > 32 + 16 * ends {
                    return Err(None);
                }
                let Some(key) = states.machine.step(from, is_stop).map_err(Some)? else { return Ok(0) };
                let index = states.add(key, None);
                ends +=
                    usize::from(std::mem::replace(&mut states.infos[index as usize].step, branch) != branch);
                Ok(index)
            });
            match result {
                Err(None) => merges = true,
                result => return result.map_err(Option::unwrap_or_default),
            }
            branches.truncate(count);
            states.machine.sim.tree_mut().tell_calls();
        }
    }
}
