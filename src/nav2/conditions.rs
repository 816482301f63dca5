//! The conditions that compare with their past, and need no ROS.

use std::time::Duration;

use super::memory::{Continuity, GoalWatch, Seen};
use crate::tree::Input;
use crate::{Built, Failure, Kind, Leaf, LeafContext, Port, State, Status, Value};

pub(super) fn kinds() -> [Kind; 4] {
    let seconds = || Port::input::<Duration>("seconds").default("1.0");
    [
        Kind::action("GoalUpdated", GoalWatch::ports(), |spec| {
            Ok(Built::leaf(GoalUpdated { goal: GoalWatch::new(spec)?, continuity: Continuity::new(spec) }))
        })
        .describe("Succeeds when the goal changes while it is being ticked"),
        Kind::action("GlobalUpdatedGoal", GoalWatch::ports(), |spec| {
            Ok(Built::leaf(GlobalUpdatedGoal { goal: GoalWatch::new(spec)?, has_started: false }))
        })
        .describe("Succeeds at first, and if the goal has changed since its last tick"),
        Kind::action("TimeExpired", [seconds()], |spec| {
            let timer = PeriodTimer { period: spec.input("seconds")?, due: Duration::ZERO };
            Ok(Built::leaf(TimeExpired { timer, continuity: Continuity::new(spec) }))
        })
        .describe("Succeeds once in each period"),
        Kind::action("PathExpiringTimer", [seconds(), Port::input::<Value>("path").optional()], |spec| {
            let timer = PeriodTimer { period: spec.input("seconds")?, due: Duration::ZERO };
            let path = spec.optional("path")?;
            Ok(Built::leaf(PathExpiringTimer { timer, path, seen: Seen::default(), has_started: false }))
        })
        .describe("Succeeds when the path has not changed for a period"),
    ]
    .map(Kind::as_condition)
}

struct GoalUpdated {
    goal: GoalWatch,
    continuity: Continuity,
}

impl Leaf for GoalUpdated {
    fn reports_events(&self) -> bool {
        true
    }

    fn tick(&mut self, cx: &mut LeafContext) -> Result<Status, Failure> {
        let is_fresh = self.continuity.is_fresh(cx);
        Ok((self.goal.update(cx.blackboard()) && !is_fresh).into())
    }

    fn state(&mut self, state: &mut State) {
        if self.continuity.state(state) {
            self.goal.state(state);
        }
    }
}

struct GlobalUpdatedGoal {
    goal: GoalWatch,
    has_started: bool,
}

impl Leaf for GlobalUpdatedGoal {
    fn reports_events(&self) -> bool {
        true
    }

    fn tick(&mut self, cx: &mut LeafContext) -> Result<Status, Failure> {
        let has_started = std::mem::replace(&mut self.has_started, true);
        Ok((self.goal.update(cx.blackboard()) || !has_started).into())
    }

    fn state(&mut self, state: &mut State) {
        state.field(&mut self.has_started);
        self.goal.state(state);
    }
}

struct PeriodTimer {
    period: Input<Duration>,
    due: Duration,
}

impl PeriodTimer {
    /// SUCCESS if it is due. Then, and with `restart`, it starts again.
    fn poll(&mut self, restart: bool, cx: &mut LeafContext) -> Result<Status, Failure> {
        let is_due = !restart && cx.now() >= self.due;
        if restart || is_due {
            self.due = cx.now() + cx.get(&self.period)?;
        }
        cx.wake_at(self.due);
        Ok(is_due.into())
    }
}

struct TimeExpired {
    timer: PeriodTimer,
    continuity: Continuity,
}

impl Leaf for TimeExpired {
    fn reports_events(&self) -> bool {
        true
    }

    fn tick(&mut self, cx: &mut LeafContext) -> Result<Status, Failure> {
        self.timer.poll(self.continuity.is_fresh(cx), cx)
    }

    fn state(&mut self, state: &mut State) {
        if self.continuity.state(state) {
            state.timer(&mut self.timer.due);
        }
    }
}

struct PathExpiringTimer {
    timer: PeriodTimer,
    path: Option<Input<Value>>,
    seen: Seen,
    has_started: bool,
}

impl Leaf for PathExpiringTimer {
    fn reports_events(&self) -> bool {
        true
    }

    fn tick(&mut self, cx: &mut LeafContext) -> Result<Status, Failure> {
        let blackboard = &*cx.blackboard();
        let is_changed = self.seen.update(self.path.as_ref().and_then(|path| path.peek(blackboard)));
        self.timer.poll(!std::mem::replace(&mut self.has_started, true) || is_changed, cx)
    }

    fn state(&mut self, state: &mut State) {
        state.field(&mut self.has_started);
        state.field(&mut self.seen.0);
        state.timer(&mut self.timer.due);
    }
}
