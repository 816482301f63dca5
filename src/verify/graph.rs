//! Every state of a tree, with the choices that lead from one to the next. All rules are judged on the same graph.

use super::limits::Meter;
use super::machine::{Machine, RunPhase, StateKey};
use super::store::Store;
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
    pub keys: Store,
    pub infos: Vec<StateInfo>,
    /// By view, those that are [stopped](Self::stopped).
    stops: Vec<Option<u32>>,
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
    /// Adds the machine's `key`. Without a `view`, that is the state that the machine is in.
    fn add(&mut self, view: Option<u32>) -> u32 {
        let (index, is_new) = self.keys.insert(&self.machine.key.0);
        if is_new {
            let phase = self.machine.key.phase();
            let view = view.unwrap_or_else(|| self.machine.view());
            self.infos.push(StateInfo {
                first: None,
                view,
                phase,
                is_idle: self.machine.is_idle(),
                step: u32::MAX,
            });
        }
        index
    }

    /// The end of a run that a stop has found with nothing to change.
    fn stopped(&mut self, view: u32) -> u32 {
        self.stops.resize(self.stops.len().max(view as usize + 1), None);
        let index = self.stops[view as usize].unwrap_or_else(|| {
            let phase = RunPhase { has_begun: true, has_ended: true, is_stopped: true, is_over: true };
            self.machine.key.set_over(phase, view);
            self.add(Some(view))
        });
        *self.stops[view as usize].insert(index)
    }
}

impl StateGraph {
    pub fn new(mut machine: Machine) -> Self {
        let first = machine.save(RunPhase::default());
        let mut states = States { machine, keys: Store::default(), infos: Vec::new(), stops: Vec::new() };
        let gap = first.map(|()| states.add(None)).err();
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
        let mut key = StateKey::default();
        while self.explored < self.len() && self.len() < count && self.gap.is_none() {
            key.set(self.states.keys.get(self.explored as u32));
            self.gap = self.explore(self.explored, &key, meter).err();
            self.explored += 1;
        }
        self.gap = self.gap.take().or(self.states.machine.check_outputs().err());
    }

    fn explore(&mut self, index: usize, key: &StateKey, meter: &mut Meter) -> Result<(), String> {
        let StateInfo { view, phase, is_idle, .. } = self.states.infos[index];
        if phase.is_over {
            return Ok(());
        }
        let may_stop = phase.has_begun && !phase.has_ended;
        let first = self.branches.add(1 + u32::from(may_stop));
        self.states.infos[index].first = Some(first);
        self.step(key, first, false, meter)?;
        if may_stop && is_idle {
            let end = self.states.stopped(view);
            self.branches.end(first + 1, end);
        } else if may_stop {
            self.step(key, first + 1, true, meter)?;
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
                if !states.machine.step(from, is_stop).map_err(Some)? {
                    return Ok(0);
                }
                let index = states.add(None);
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
