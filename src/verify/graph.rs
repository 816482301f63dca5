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
}

pub(super) struct States {
    pub machine: Machine,
    /// In the order in which they were found, which is that of their distance from the first.
    pub keys: Store,
    pub infos: Vec<StateInfo>,
    /// Those that steps have led to, and that have yet to be looked for among the others.
    batch: Store,
    /// Each with the latest step that has led to it.
    batch_infos: Vec<(StateInfo, u32)>,
}

pub(super) struct StateGraph {
    pub states: States,
    pub branches: Branches,
    /// How many states have been explored.
    explored: usize,
    /// How many branches have their states' final numbers.
    filed: usize,
    /// Why it cannot grow, though there is more.
    pub gap: Option<String>,
}

impl States {
    /// Adds the machine's `key` to the batch, and gives its index there. Without a `view`, that is the state that the
    /// machine is in.
    fn add(&mut self, view: Option<u32>) -> usize {
        let (index, is_new) = self.batch.insert(&self.machine.key.0);
        if is_new {
            let (phase, is_idle) = (self.machine.key.phase(), self.machine.is_idle());
            let view = view.unwrap_or_else(|| self.machine.view());
            self.batch_infos.push((StateInfo { first: None, view, phase, is_idle }, u32::MAX));
        }
        index as usize
    }

    /// The number that a state of the batch has until that is [filed](StateGraph::file_batch).
    fn provisional(&self, index: usize) -> u32 {
        (self.infos.len() + index) as u32
    }
}

impl StateGraph {
    pub fn new(mut machine: Machine) -> Self {
        let first = machine.save(RunPhase::default());
        let mut states = States {
            machine,
            keys: Store::default(),
            infos: Vec::new(),
            batch: Store::default(),
            batch_infos: Vec::new(),
        };
        let gap = first.map(|()| states.add(None)).err();
        let mut branches = Branches::default();
        branches.merges.may_share = states.machine.is_all_tree();
        let mut graph = Self { states, branches, explored: 0, filed: 0, gap };
        graph.file_batch();
        graph
    }

    /// Moves the batch to the known states, and gives the branches that lead there their final numbers.
    fn file_batch(&mut self) {
        let States { keys, infos, batch, batch_infos, .. } = &mut self.states;
        let (first, mut numbers) = (infos.len() as u32, Vec::with_capacity(batch.len()));
        keys.extend(batch, |index, is_new| {
            infos.extend(is_new.then_some(batch_infos[numbers.len()].0));
            numbers.push(index);
        });
        self.branches.renumber(self.filed, |provisional| numbers[(provisional - first) as usize]);
        self.filed = self.branches.len();
        batch.clear();
        batch_infos.clear();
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
            if self.states.batch.len() >= Store::BATCH || self.explored == self.len() {
                self.file_batch();
            }
        }
        self.file_batch();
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
            self.states
                .machine
                .key
                .set_over(RunPhase { has_ended: true, is_stopped: true, is_over: true, ..phase }, view);
            let end = self.states.add(Some(view));
            self.branches.end(first + 1, self.states.provisional(end));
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
                meter
                    .check(states.infos.len().max(states.batch.len()), count + 2 * ways, false)
                    .map_err(Some)?;
                ways += 1;
                if !merges && ways > 32 + 16 * ends {
                    return Err(None);
                }
                if !states.machine.step(from, is_stop).map_err(Some)? {
                    return Ok(0);
                }
                let index = states.add(None);
                ends += usize::from(std::mem::replace(&mut states.batch_infos[index].1, branch) != branch);
                Ok(states.provisional(index))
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
