//! Takes one step of a rehearsal from a saved state, and finds the state that it leads to.

use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexSet;
use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use super::Problem;
use super::clocks::Clocks;
use super::options::Options;
use super::samples::Samples;
use super::views::Views;
use super::world::{AnyAnswer, StubPolicy, WorldState};
use crate::blackboard::{Slot, Text};
use crate::catalog::RosOperation;
use crate::choice::{self, Branches, Mark};
use crate::numbering::Numbering;
use crate::rules::Monitor;
use crate::sim::{Move, Sim, Stub, World};
use crate::tree::{Input, NodeId, Status, TickError};

/// The time of every tick.
const NOW: Duration = Duration::from_secs(1000);

/// How far a run has come.
#[derive(Clone, Copy, Default)]
pub(super) struct RunPhase {
    /// There has been a tick, before which no stop counts.
    pub has_begun: bool,
    /// The root is not ticked again.
    pub has_ended: bool,
    pub is_stopped: bool,
    /// Neither is any cleanup.
    pub is_over: bool,
}

impl RunPhase {
    /// One word for it and `number`.
    pub fn with(self, number: u32) -> u64 {
        let flags = [self.has_begun, self.has_ended, self.is_stopped, self.is_over].map(u8::from);
        u64::from(u32::from_le_bytes(flags)) << 32 | u64::from(number)
    }

    pub fn next_move(self, is_stop: bool) -> Move {
        match (is_stop, self.has_ended) {
            (true, _) => Move::Stop,
            (_, true) => Move::WindDown,
            _ => Move::Tick,
        }
    }

    /// Takes a step at `now`, and gives the root's status, if it was ticked.
    pub fn advance(
        &mut self,
        sim: &mut Sim,
        is_stop: bool,
        now: Duration,
        repeat: bool,
    ) -> Result<Option<Status>, TickError> {
        let result = match self.next_move(is_stop) {
            Move::Tick => sim.tick_at(now).map(Some),
            Move::Stop => sim.stop().map(|()| None),
            Move::WindDown => sim.wind_down_at(now).map(|()| None),
        };
        self.has_begun = true;
        self.is_stopped |= is_stop;
        self.has_ended = !matches!(result, Ok(Some(status)) if repeat || status == Status::Running);
        self.is_over = self.has_ended && !sim.is_halting();
        result
    }
}

/// Something that must not happen, whatever the rules.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum RunFault {
    /// An error in this node ends the run.
    Error(NodeId),
    /// These leaves both have a goal on this server.
    TwoGoals(NodeId, NodeId, Text),
}

impl RunFault {
    /// Those of the step that has just been taken. `senders` are the [leaves that send goals](senders).
    pub fn after(sim: &Sim, error: Option<&TickError>, senders: &[(NodeId, Input<Text>)]) -> Vec<Self> {
        // A key without a value is reported as that.
        let error = error.filter(|error| !error.is_unset);
        let mut faults = Vec::from_iter(error.map(|error| Self::Error(error.node)));
        if senders.is_empty() {
            return faults;
        }
        let (tree, live) = (sim.run().tree(), Vec::from_iter(sim.live_in_reach()));
        let goal = |(node, server): &(NodeId, Input<Text>)| {
            let is_live =
                if sim.stub(*node)?.is_worker { live.contains(node) } else { tree.is_running(*node) };
            Some((server_name(&is_live.then(|| server.get(tree.blackboard()).ok())??), *node))
        };
        let mut goals: Vec<_> = senders.iter().filter_map(goal).collect();
        goals.sort();
        let pairs = goals.windows(2).filter(|pair| pair[0].0 == pair[1].0);
        faults.extend(pairs.map(|pair| Self::TwoGoals(pair[0].1, pair[1].1, pair[0].0.clone())));
        faults
    }
}

fn server_name(name: &Text) -> Text {
    name.strip_prefix('/').map_or(name.clone(), Text::from)
}

/// The leaves whose goals may go to the same server as another's, each with its server. A leaf that is played whole
/// names that in `server_name`, as Nav2's do.
pub(super) fn senders(sim: &Sim) -> Vec<(NodeId, Input<Text>)> {
    let server =
        |leaf: &Stub| match (leaf.operation, leaf.inputs.iter().find(|(port, _)| port == "server_name")) {
            (Some(RosOperation::Action), _) => leaf.server.clone(),
            (None, Some((_, Input::Literal(name)))) => Some(Input::Literal(name.to_string().into())),
            _ => None,
        };
    let all: Vec<_> = sim.stubs().filter_map(|leaf| Some((leaf.node, server(leaf)?))).collect();
    let may_meet = |one: &Input<Text>, other: &Input<Text>| {
        one.literal().zip(other.literal()).is_none_or(|(one, other)| server_name(one) == server_name(other))
    };
    let has_rival = |(node, one): &&(NodeId, Input<Text>)| {
        all.iter().any(|(rival, other)| rival != node && may_meet(one, other))
    };
    all.iter().filter(has_rival).cloned().collect()
}

/// A state, as words: one for its phase and its timers, and then the saved rehearsal. Of a run that is over, only the
/// view counts, which then takes the place of the timers.
#[derive(Clone, Default)]
pub(super) struct StateKey(pub Vec<u64>);

impl StateKey {
    pub fn set(&mut self, words: &[u64]) {
        self.0.clear();
        self.0.extend(words);
    }

    pub fn set_head(&mut self, phase: RunPhase, timers: u32) {
        self.0[0] = phase.with(timers);
    }

    pub fn set_over(&mut self, phase: RunPhase, view: u32) {
        self.set(&[0]);
        self.set_head(phase, view);
    }

    pub fn phase(&self) -> RunPhase {
        let [has_begun, has_ended, is_stopped, is_over] =
            ((self.0[0] >> 32) as u32).to_le_bytes().map(|flag| flag == 1);
        RunPhase { has_begun, has_ended, is_stopped, is_over }
    }

    fn timers(&self) -> u32 {
        self.0[0] as u32
    }
}

pub(super) struct Machine {
    pub sim: Sim,
    /// The state that the latest step has led to.
    pub key: StateKey,
    pub shared: Arc<Mutex<WorldState>>,
    pub clocks: Clocks,
    pub views: Views,
    pub faults: Numbering<RunFault>,
    /// What the errors have said.
    pub causes: FxHashSet<Text>,
    repeat: bool,
    has_workers: bool,
    senders: Vec<(NodeId, Input<Text>)>,
    /// The outputs whose values were taken not to matter.
    opaque: Vec<Slot>,
    /// How many entries the tree had when it was loaded.
    slots: usize,
}

impl Problem<'_> {
    pub(super) fn load(&self, world: impl World, record: bool) -> Result<Sim, String> {
        let keys = self.rules.leaves.iter().flat_map(|leaf| &leaf.set).map(|(key, _)| key.clone());
        let loader = self.loader.clone().supplied_keys(keys);
        let sim = Sim::with_world(&loader, self.tree, world, super::clocks::PROMPTLY, record);
        let mut sim = sim.map_err(|faults| format!("{faults:#}"))?;
        sim.tree_mut().blackboard_mut().surroundings.marks_unset = true;
        Ok(sim)
    }

    pub(super) fn blame(&self, cause: crate::yaml::Error) -> String {
        format!("error: {}", self.rules.file.blame(&cause))
    }
}

impl Machine {
    /// Also gives a monitor for each rule.
    pub fn new(problem: &Problem, is_exact: bool, samples: &Samples) -> Result<(Self, Vec<Monitor>), String> {
        let shared = Arc::<Mutex<WorldState>>::default();
        let mut sim = problem
            .load(AnyAnswer { policy: StubPolicy::new(problem.rules), shared: shared.clone() }, false)?;
        let monitors = problem.rules.rules.iter().map(|rule| Monitor::new(rule, sim.tree_mut()));
        let monitors = monitors.collect::<Result<Vec<_>, _>>().map_err(|cause| problem.blame(cause))?;
        let options = Options::of_all(problem.rules, &sim, samples).map_err(|cause| problem.blame(cause))?;
        *shared.lock() =
            WorldState { hides_halts: Options::hide_halts(&options, &sim, &monitors), options, log: None };
        sim.tree_mut().explore();
        let outputs = sim.stubs().flat_map(|leaf| &leaf.outputs).map(|(_, slot)| *slot);
        let opaque = outputs.filter(|&slot| sim.run().tree().blackboard().is_opaque(slot)).collect();
        let has_workers = sim.stubs().any(|leaf| leaf.is_worker);
        let machine = Self {
            has_workers,
            senders: senders(&sim),
            opaque,
            slots: sim.run().tree().blackboard().slots(),
            key: StateKey::default(),
            sim,
            shared,
            clocks: Clocks::new(is_exact),
            views: Views::new(&monitors),
            faults: Numbering::default(),
            causes: FxHashSet::default(),
            repeat: problem.repeat,
        };
        Ok((machine, monitors))
    }

    /// Makes a new machine number things as `other` does, so that each can restore the other's states.
    pub fn sharing(mut self, other: &Self) -> Self {
        self.sim.tree_mut().share_values(other.sim.run().tree());
        Self {
            clocks: other.clocks.clone(),
            views: other.views.clone(),
            faults: other.faults.clone(),
            ..self
        }
    }

    /// Whether a new machine could go on in its place, once it has found these branches.
    pub fn is_replaceable(&self, branches: &Branches) -> bool {
        let has_new_keys = self.sim.run().tree().blackboard().slots() > self.slots;
        !has_new_keys && !branches.merges.shares && self.check_outputs().is_ok()
    }

    /// Takes a tick or a stop. Returns false, and leaves `key` as it is, if the step has been [cut off](choice::is_cut_off).
    pub fn step(&mut self, from: &StateKey, is_stop: bool) -> Result<bool, String> {
        self.clocks.begin(from.timers(), is_stop, self.sim.tree_mut().timers());
        self.sim.restore_words(&from.0[1..], NOW).map_err(unknown_state)?;
        let mut phase = from.phase();
        let result = phase.advance(&mut self.sim, is_stop, NOW, self.repeat);
        if choice::is_cut_off() {
            return Ok(false);
        }
        if let Ok(Some(status @ (Status::Success | Status::Failure | Status::Skipped))) = result {
            choice::mark(Mark::Finishes(status == Status::Success));
        }
        self.causes.extend(result.as_ref().err().map(|error| error.cause.clone()));
        for fault in RunFault::after(&self.sim, result.as_ref().err(), &self.senders) {
            choice::mark(Mark::Fault(self.faults.number(&fault, || ())));
        }
        self.save(phase).map(|()| true)
    }

    pub fn save(&mut self, phase: RunPhase) -> Result<(), String> {
        if phase.is_over {
            self.clocks.latest.next.clear();
            let view = self.view();
            self.key.set_over(phase, view);
            return Ok(());
        }
        self.key.set(&[0]);
        self.key.0.extend(self.sim.save_words().map_err(unknown_state)?);
        let sim = &self.sim;
        let tree = sim.run().tree();
        let is_prompt = || {
            let is_answered = |&(node, is_halted): &(NodeId, bool)| {
                !is_halted && self.shared.lock().options[node.index()].is_prompt()
            };
            sim.wants_tick() || (self.has_workers && sim.live().iter().any(is_answered))
        };
        let timers = tree
            .saved_timers()
            .map_or(0, |timers| self.clocks.end(timers, |left| tree.wakes_at(NOW + left), is_prompt));
        self.key.set_head(phase, timers);
        Ok(())
    }

    /// Fails if a step has looked up, by a name that it worked out, an output that was taken not to matter.
    pub fn check_outputs(&self) -> Result<(), String> {
        let board = self.sim.run().tree().blackboard();
        self.opaque.iter().find(|&&slot| !board.is_opaque(slot)).map_or(Ok(()), |&slot| {
            Err(format!(
                "`{}` is found by its name during the run; give its values with `set`",
                board.key(slot)
            ))
        })
    }

    /// A new record of choices. Steps may share them if a tick depends on nothing but the nodes and the blackboard.
    pub fn branches(&self) -> Branches {
        let mut branches = Branches::default();
        branches.merges.may_share = !self.has_workers && !self.clocks.is_exact;
        branches
    }

    /// The names of the leaves whose halted workers are assumed not to get stuck.
    pub fn assumed_to_halt(&self) -> Vec<Text> {
        let options = &self.shared.lock().options;
        let leaves =
            self.sim.stubs().filter(|leaf| leaf.is_worker && !options[leaf.node.index()].may_get_stuck);
        leaves.map(|leaf| leaf.name.clone()).collect::<IndexSet<_>>().into_iter().collect()
    }

    /// The name of a leaf whose goal may get stuck.
    pub fn stuck_goal(&self) -> Option<Text> {
        let options = &self.shared.lock().options;
        let leaf =
            self.sim.stubs().find(|leaf| leaf.sends_goal && options[leaf.node.index()].may_get_stuck)?;
        Some(leaf.name.clone())
    }

    pub fn view(&mut self) -> u32 {
        self.views.look(self.sim.tree_mut())
    }

    /// Whether a stop would find nothing to halt or to wait for.
    pub fn is_idle(&self) -> bool {
        self.repeat && !self.sim.run().tree().is_running(NodeId(0)) && !self.sim.is_halting()
    }
}

fn unknown_state(cause: crate::tree::UnknownState) -> String {
    format!("{cause}; give that node a `state` method, or name it under `leaves`")
}
