//! Every state of a tree, with the choices that lead from one to the next. All rules are judged on the same graph.
//!
//! It grows by [tasks](Task), whose results are added in a fixed order. So it is the same for any number of threads.

use std::collections::VecDeque;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use super::limits::Meter;
use super::machine::{Machine, RunPhase};
use super::store::{Lists, Store};
use super::task::{self, Expansion, Task};
use super::threads::{Finished, Threads};
use crate::choice::Branches;

/// How many tasks may be under way.
const AHEAD: usize = 24;

#[derive(Clone, Copy)]
pub(super) struct StateInfo {
    /// The first of its branches, which are a tick and, unless the run has ended, a stop. `None` until it is explored.
    pub first: Option<u32>,
    pub view: u32,
    pub phase: RunPhase,
    pub is_idle: bool,
}

impl StateInfo {
    /// Of the state that the machine has just saved.
    pub fn of(machine: &mut Machine) -> Self {
        Self { first: None, view: machine.view(), phase: machine.key.phase(), is_idle: machine.is_idle() }
    }
}

pub(super) struct States {
    pub machine: Machine,
    /// In the order in which they were found, which is that of their distance from the first.
    pub keys: Store,
    pub infos: Vec<StateInfo>,
}

pub(super) struct StateGraph {
    pub states: States,
    pub branches: Branches,
    /// How many states have been given to tasks, and how many the next is to have.
    assigned: usize,
    task_size: usize,
    /// `None` until the graph is large enough to be worth them.
    threads: Option<Threads>,
    /// Whether a task has turned out to need the graph's own machine.
    needs_own_machine: bool,
    /// Why it cannot grow, though there is more.
    pub gap: Option<String>,
}

impl StateGraph {
    pub fn new(mut machine: Machine) -> Self {
        let (mut keys, mut infos) = (Store::with_capacity(0), Vec::new());
        let gap = machine.save(RunPhase::default()).err();
        if gap.is_none() {
            keys.insert(&machine.key.0);
            infos.push(StateInfo::of(&mut machine));
        }
        Self {
            branches: machine.branches(),
            states: States { machine, keys, infos },
            assigned: 0,
            task_size: 1,
            threads: None,
            needs_own_machine: false,
            gap,
        }
    }

    pub fn len(&self) -> usize {
        self.states.infos.len()
    }

    /// Whether every tick has finished the root.
    pub fn is_instant(&self) -> bool {
        self.states.infos.iter().all(|info| info.is_idle || info.phase.is_over)
    }

    pub fn is_complete(&self) -> bool {
        self.assigned == self.len() && self.gap.is_none()
    }

    /// For each node, whether any tick has reached it.
    pub fn reached(&self) -> Vec<bool> {
        let reached = |machine: &Machine| machine.sim.run().tree().reached();
        let others =
            self.threads.iter().flat_map(|threads| &threads.machines).map(|other| reached(&other.lock()));
        others.fold(reached(&self.states.machine), |all, more| {
            all.iter().zip(more).map(|(one, other)| one | other).collect()
        })
    }

    /// Explores states, the nearest first, until it knows `count` of them. `load` makes a machine as its own was made.
    pub fn grow(&mut self, count: usize, meter: &mut Meter, load: impl Fn() -> Option<Machine>) {
        let mut tasks = VecDeque::<(Task, Option<Receiver<Finished>>)>::new();
        while self.gap.is_none() {
            while tasks.len() < AHEAD
                && self.len() < count
                && let Some(task) = self.next_task(tasks.is_empty())
            {
                tasks.push_back((task, None));
            }
            self.needs_own_machine |= !self.states.machine.is_replaceable(&self.branches);
            if self.needs_own_machine {
                tasks.iter_mut().take(1).for_each(|(_, result)| *result = None);
            } else if tasks.len() > 1 && meter.limits.threads > 1 && self.branches.len() > task::SIZE {
                let threads = self.threads.get_or_insert_with(|| {
                    let machines = (0..meter.limits.threads).filter_map(|_| load());
                    Threads::new(machines.map(|machine| machine.sharing(&self.states.machine)), meter)
                });
                for (task, result) in tasks.iter_mut().take(AHEAD) {
                    result.get_or_insert_with(|| threads.start(task.clone(), self.states.of(task)));
                }
            }
            let Some((task, result)) = tasks.pop_front() else { break };
            match self.finish(&task, result, meter) {
                Ok(rest) => rest.into_iter().rev().for_each(|task| tasks.push_front((task, None))),
                Err(gap) => self.gap = Some(gap),
            }
        }
        self.gap = self.gap.take().or(self.states.machine.check_outputs().err());
    }

    /// Unless it `must`, it makes no task that is small only because the next states are not known yet.
    fn next_task(&mut self, must: bool) -> Option<Task> {
        let (start, known) = (self.assigned, self.len() - self.assigned);
        let least = self.task_size.div_ceil(8);
        if must || known >= least {
            // Small tasks keep a small graph from growing far past its count.
            self.assigned += (known / 4).clamp(least, self.task_size).min(known).min(1 + self.len() / 256);
        }
        (self.assigned > start).then_some(Task { states: start as u32..self.assigned as u32, part: None })
    }

    /// Waits for a task, or else does it, and adds what it has found. Gives the tasks that it has left.
    fn finish(
        &mut self,
        task: &Task,
        result: Option<Receiver<Finished>>,
        meter: &mut Meter,
    ) -> Result<Vec<Task>, String> {
        let start = self.branches.len();
        let finished = loop {
            meter.check(self.len(), start, false)?;
            match result.as_ref().map(|result| result.recv_timeout(Duration::from_millis(5))) {
                Some(Err(RecvTimeoutError::Timeout)) => {}
                other => break other.and_then(Result::ok),
            }
        };
        let Some(Finished { expansion, branches, uses, causes }) = finished else {
            self.needs_own_machine |= result.is_some();
            let expansion =
                task.run(&self.states.of(task), &mut self.states.machine, &mut self.branches, meter);
            return self.add(task, expansion, start, 0);
        };
        self.branches.append(&branches);
        uses.put_back();
        self.states.machine.causes.extend(causes);
        self.add(task, expansion, start, start as u32)
    }

    /// The task's branches are those from `start` on. They have been moved up by `offset`.
    fn add(
        &mut self,
        task: &Task,
        expansion: Expansion,
        start: usize,
        offset: u32,
    ) -> Result<Vec<Task>, String> {
        let Expansion { keys, infos: found, firsts, mut rest, gap } = expansion;
        let (infos, mut numbers) = (&mut self.states.infos, Vec::with_capacity(found.len()));
        self.states.keys.extend(&keys, |number, is_new| {
            infos.extend(is_new.then_some(found[numbers.len()].0));
            numbers.push(number);
        });
        self.branches.renumber(start, |index| numbers[index as usize]);
        if let Some((part, _)) = &task.part {
            self.branches.copy(start as u32, part.branch);
        } else {
            self.task_size =
                (task::SIZE * firsts.len() / (1 + self.branches.len() - start)).clamp(1, task::SIZE);
            let infos = infos[task.states.start as usize..].iter_mut();
            infos.zip(firsts).for_each(|(info, first)| info.first = first.map(|first| first + offset));
        }
        rest.iter_mut().flat_map(|task| &mut task.part).for_each(|(part, _)| part.branch += offset);
        gap.map_or(Ok(rest), Err)
    }
}

impl States {
    fn of(&self, task: &Task) -> (Lists, Vec<StateInfo>) {
        let range = task.states.start as usize..task.states.end as usize;
        (self.keys.lists.slice(range.clone()), self.infos[range].to_vec())
    }
}
