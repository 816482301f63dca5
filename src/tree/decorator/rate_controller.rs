//! Nav2's RateController.

use std::time::Duration;

use crate::blackboard::{FromValue, Mismatch, Type, Value};
use crate::tree::{Behavior, Children, Input, State, Status, ThisNode, TickContext, TickResult};

/// A period, written as a rate in hertz.
#[derive(Clone, Copy, Default)]
pub struct Period(pub Duration);

impl FromValue for Period {
    const TYPE: Type = Type::Float;

    fn from_value(value: &Value) -> Result<Self, Mismatch> {
        let period = Duration::from_value(&Value::Float(1.0 / f64::from_value(value)?));
        period.map(Self).map_err(|_| Mismatch::new(value, "a rate above 0"))
    }
}

/// Ticks its child when it is fresh itself, while the child runs, and once a period has passed since the child last
/// succeeded. In between it is RUNNING.
pub(crate) struct RateController {
    hz: Input<Period>,
    period: Period,
    due: Duration,
}

impl RateController {
    pub fn new(hz: Input<Period>) -> Self {
        Self { hz, period: Period::default(), due: Duration::ZERO }
    }
}

impl Behavior for RateController {
    fn tick(&mut self, this: ThisNode, mut children: Children, cx: &mut TickContext) -> TickResult {
        if matches!(this.previous, None | Some(Status::Skipped)) {
            self.period = cx.read(this, &self.hz)?;
            self.due = cx.now + self.period.0;
        } else if !children.is_running(0) && cx.now < self.due {
            cx.wake_at(self.due);
            return Ok(Status::Running);
        }
        let status = children.tick_and_reset(0, cx)?;
        if status == Status::Success {
            self.due = cx.now + self.period.0;
        }
        Ok(status)
    }

    fn state(&mut self, state: &mut State) {
        if !matches!(state.status(), None | Some(Status::Skipped)) {
            state.field(&mut self.period.0);
            state.timer(&mut self.due);
        }
    }
}
