//! The decorators that decide when to plan. Each is RUNNING while it does not tick its child.

use std::time::Duration;

use super::inherited;
use super::located::found;
use super::memory::{Anchor, GoalWatch};
use crate::catalog::Spec;
use crate::source::Fault;
use crate::tree::{Abort, Input, Period};
use crate::{Behavior, Built, Children, Kind, State, Status, ThisNode, TickContext, TickResult, Value};

/// In a piece of tree, a controller's first child takes a measurement, and its second is the user's.
const SENSOR: usize = 0;
const CHILD: usize = 1;

pub(super) fn kinds() -> [Kind; 3] {
    let distance = [inherited::<f64>("distance"), inherited::<Value>("found")];
    let rates = ["min_rate", "max_rate"].map(inherited::<Period>);
    let speeds = ["min_speed", "max_speed"].map(inherited::<f64>);
    let speed =
        rates.into_iter().chain(speeds).chain([inherited::<Value>("velocity")]).chain(GoalWatch::ports());
    [
        Kind::decorator("GoalUpdatedController", GoalWatch::ports(), |spec| {
            Ok(Built::parent(GoalUpdatedController(GoalWatch::new(spec)?)))
        })
        .describe("Ticks its child at first, and when the goal changes"),
        Kind::control("Nav2DistanceController", 2..=2, distance, |spec| {
            let (distance, robot) = (spec.input("distance")?, spec.input("found")?);
            Ok(Built::parent(DistanceController { distance, robot, anchor: Anchor::default() }))
        }),
        Kind::control("Nav2SpeedController", 2..=2, speed, |spec| {
            SpeedController::new(spec).map(Built::parent)
        }),
    ]
}

fn is_fresh(status: Option<Status>) -> bool {
    matches!(status, None | Some(Status::Skipped))
}

/// Whether the goal has changed. If so, work for the old one is halted.
fn take_goal(goal: &mut GoalWatch, this: ThisNode, children: &mut Children, cx: &mut TickContext) -> bool {
    let is_new = goal.update(cx.leaf_context(this).blackboard());
    if is_new {
        children.reset(children.len() - 1, cx);
    }
    is_new
}

/// What the child itself does to the goal, as RemovePassedGoals does, is no new goal.
fn tick_child(
    goal: &mut GoalWatch,
    this: ThisNode,
    mut children: Children,
    cx: &mut TickContext,
) -> TickResult {
    let status = children.tick_and_reset(children.len() - 1, cx)?;
    goal.update(cx.leaf_context(this).blackboard());
    Ok(status)
}

struct GoalUpdatedController(GoalWatch);

impl Behavior for GoalUpdatedController {
    fn tick(&mut self, this: ThisNode, mut children: Children, cx: &mut TickContext) -> TickResult {
        let is_due = take_goal(&mut self.0, this, &mut children, cx) || is_fresh(this.previous());
        if is_due || children.is_running(0) {
            tick_child(&mut self.0, this, children, cx)
        } else {
            Ok(Status::Running)
        }
    }

    fn state(&mut self, state: &mut State) {
        if !is_fresh(state.status()) {
            self.0.state(state);
        }
    }
}

struct DistanceController {
    distance: Input<f64>,
    robot: Input<Value>,
    /// Where the child last succeeded.
    anchor: Anchor,
}

impl Behavior for DistanceController {
    fn tick(&mut self, this: ThisNode, mut children: Children, cx: &mut TickContext) -> TickResult {
        if is_fresh(this.previous()) {
            self.anchor = Anchor::default();
        }
        match children.tick_and_reset(SENSOR, cx)? {
            Status::Success => {}
            status => return Ok(status),
        }
        let robot = found(&self.robot, &mut cx.leaf_context(this)).map_err(|cause| cx.abort(this, cause))?;
        let limit = cx.read(this, &self.distance)?;
        if !children.is_running(CHILD)
            && self.anchor.distance(robot).is_some_and(|travelled| travelled < limit)
        {
            return Ok(Status::Running);
        }
        let status = children.tick_and_reset(CHILD, cx)?;
        if status == Status::Success || self.anchor.0.is_none() {
            self.anchor = Anchor::at(robot);
        }
        Ok(status)
    }

    fn state(&mut self, state: &mut State) {
        if !is_fresh(state.status()) {
            self.anchor.state(state);
        }
    }
}

struct SpeedController {
    /// At the least and the greatest speed.
    periods: [Input<Period>; 2],
    speeds: [Input<f64>; 2],
    velocity: Input<Value>,
    goal: GoalWatch,
    due: Duration,
    /// The sum of the velocities that have been sampled for the next period, and their count.
    sum: [f64; 2],
    samples: u32,
}

impl SpeedController {
    /// The speed is that of the mean velocity over this time.
    const WINDOW: Duration = Duration::from_millis(300);

    fn new(spec: &mut Spec) -> Result<Self, Fault> {
        Ok(Self {
            periods: [spec.input("min_rate")?, spec.input("max_rate")?],
            speeds: [spec.input("min_speed")?, spec.input("max_speed")?],
            velocity: spec.input("velocity")?,
            goal: GoalWatch::new(spec)?,
            due: Duration::ZERO,
            sum: [0.0; 2],
            samples: 0,
        })
    }

    fn sample(&mut self, this: ThisNode, children: &mut Children, cx: &mut TickContext) -> Result<(), Abort> {
        if children.tick_and_reset(SENSOR, cx)? == Status::Success {
            let velocity =
                found(&self.velocity, &mut cx.leaf_context(this)).map_err(|cause| cx.abort(this, cause))?;
            self.sum = [self.sum[0] + velocity.translation.x, self.sum[1] + velocity.translation.y];
            self.samples += 1;
        }
        Ok(())
    }

    fn period(&self, this: ThisNode, cx: &mut TickContext) -> Result<Duration, Abort> {
        let speed = self.sum[0].hypot(self.sum[1]) / f64::from(self.samples.max(1));
        let (slow, fast) = (cx.read(this, &self.speeds[0])?, cx.read(this, &self.speeds[1])?);
        let (longest, shortest) = (cx.read(this, &self.periods[0])?.0, cx.read(this, &self.periods[1])?.0);
        let [least, most] = [longest, shortest].map(|period| period.as_secs_f64().recip());
        let rate = least + (most - least) * ((speed - slow) / (fast - slow)).clamp(0.0, 1.0);
        // The rate is NaN if the speed is.
        Ok(Duration::try_from_secs_f64(rate.recip()).unwrap_or(shortest))
    }

    fn restart(&mut self, due: Duration) {
        (self.due, self.sum, self.samples) = (due, [0.0; 2], 0);
    }
}

impl Behavior for SpeedController {
    fn tick(&mut self, this: ThisNode, mut children: Children, cx: &mut TickContext) -> TickResult {
        let mut is_due = take_goal(&mut self.goal, this, &mut children, cx) || is_fresh(this.previous());
        if is_due {
            self.restart(cx.now() + cx.read(this, &self.periods[1])?.0);
        } else if cx.now() + Self::WINDOW >= self.due {
            self.sample(this, &mut children, cx)?;
            is_due = cx.now() >= self.due;
            if is_due {
                self.restart(cx.now() + self.period(this, cx)?);
            }
        }
        cx.wake_at(self.due);
        match is_due || children.is_running(CHILD) {
            true => tick_child(&mut self.goal, this, children, cx),
            false => Ok(Status::Running),
        }
    }

    fn state(&mut self, state: &mut State) {
        if !is_fresh(state.status()) {
            self.goal.state(state);
            state.timer(&mut self.due);
            self.sum.iter_mut().for_each(|sum| state.field(sum));
            state.field(&mut self.samples);
        }
    }
}
