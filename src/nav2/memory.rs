//! What nodes remember from one tick to the next.

use std::sync::Arc;

use crate::blackboard::{Blackboard, Slot};
use crate::catalog::Spec;
use crate::geometry::{DVec3, Isometry};
use crate::source::Fault;
use crate::tree::Input;
use crate::{LeafContext, Port, State, Value};

/// The decorators that tick their child only now and then.
const CONTROLLERS: [&str; 4] =
    ["RateController", "DistanceController", "SpeedController", "GoalUpdatedController"];

/// A value, as it was at the last look.
#[derive(Default)]
pub(super) struct Seen(pub Option<Value>);

impl Seen {
    /// Remembers `value`, and returns whether it has changed. It compares parts only once after each write.
    pub fn update(&mut self, value: Option<&Value>) -> bool {
        match (&self.0, value) {
            (Some(Value::Message(old)), Some(Value::Message(new))) if Arc::ptr_eq(old, new) => false,
            (Some(Value::List(old)), Some(Value::List(new))) if Arc::ptr_eq(old, new) => false,
            _ => std::mem::replace(&mut self.0, value.cloned()).as_ref() != value,
        }
    }
}

/// Watches the ports `goal` and `goals`. One that has no value stands for the key of its name, here or in the main tree.
pub(super) struct GoalWatch([(Option<Input<Value>>, [Slot; 2], Seen); 2]);

impl GoalWatch {
    pub fn ports() -> [Port; 2] {
        ["goal", "goals"]
            .map(|name| Port::input::<Value>(name).optional().describe("By default, the key of this name"))
    }

    pub fn new(spec: &mut Spec) -> Result<Self, Fault> {
        let mut watch = |name, in_main| {
            Ok::<_, Fault>((spec.optional(name)?, [spec.key(name), spec.key(in_main)], Seen::default()))
        };
        Ok(Self([watch("goal", "@goal")?, watch("goals", "@goals")?]))
    }

    /// Remembers both, and returns whether either has changed.
    pub fn update(&mut self, blackboard: &Blackboard) -> bool {
        self.0.iter_mut().fold(false, |changed, (port, keys, seen)| {
            let given = port.as_ref().and_then(|port| port.peek(blackboard));
            seen.update(given.or_else(|| keys.iter().find_map(|&key| blackboard.get(key)))) || changed
        })
    }

    pub fn state(&mut self, state: &mut State) {
        self.0.iter_mut().for_each(|(.., seen)| state.field(&mut seen.0));
    }
}

/// Tells when a condition that compares with its past starts afresh. A reset alone does not do that, since a reactive
/// parent resets it at every tick: a tick must also have passed it by. Below a controller it starts only once.
pub(super) struct Continuity {
    is_below_controller: bool,
    has_started: bool,
    ticked: Option<u64>,
}

impl Continuity {
    pub fn new(spec: &Spec) -> Self {
        let is_below_controller = spec.ancestors().any(|id| CONTROLLERS.contains(&id.as_str()));
        Self { is_below_controller, has_started: false, ticked: None }
    }

    /// Call it once in each of the node's ticks.
    pub fn is_fresh(&mut self, cx: &LeafContext) -> bool {
        let follows = self.ticked.replace(cx.tick_number()).is_some_and(|previous| cx.follows(previous));
        let has_started = std::mem::replace(&mut self.has_started, true);
        !(has_started && (follows || self.is_below_controller || cx.previous().is_some()))
    }

    /// Returns whether the node's next tick can depend on its past.
    pub fn state(&mut self, state: &mut State) -> bool {
        if !self.is_below_controller {
            state.latest_tick(&mut self.ticked);
            self.has_started &= self.ticked.is_some() || state.status().is_some();
        }
        state.field(&mut self.has_started);
        self.has_started
    }
}

/// Where the robot was, in the plane.
#[derive(Default)]
pub(super) struct Anchor(pub Option<[f64; 2]>);

impl Anchor {
    pub fn at(robot: Isometry) -> Self {
        Self(Some([robot.translation.x, robot.translation.y]))
    }

    /// How far `robot` is from it, if it is set.
    pub fn distance(&self, robot: Isometry) -> Option<f64> {
        self.0.map(|[x, y]| robot.translation.with_z(0.0).distance(DVec3::new(x, y, 0.0)))
    }

    pub fn state(&mut self, state: &mut State) {
        let (mut is_set, mut position) = (self.0.is_some(), self.0.unwrap_or_default());
        state.field(&mut is_set);
        position.iter_mut().for_each(|coordinate| state.field(coordinate));
        self.0 = is_set.then_some(position);
    }
}
