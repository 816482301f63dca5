//! Nav2's RateController.

use std::time::Duration;

use crate::blackboard::{FromValue, Mismatch, Type, Value};
use crate::tree::{Behavior, Children, Context, Input, Me, Status, Tick};

/// A period, written as a rate in hertz.
#[derive(Clone, Copy, Default)]
pub(crate) struct Period(pub Duration);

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
    since: Duration,
}

impl RateController {
    pub fn new(hz: Input<Period>) -> Self {
        Self { hz, period: Period::default(), since: Duration::ZERO }
    }
}

impl Behavior for RateController {
    fn tick(&mut self, me: Me, mut children: Children, cx: &mut Context) -> Tick {
        let due = self.since + self.period.0;
        if matches!(me.previous, None | Some(Status::Skipped)) {
            (self.period, self.since) = (cx.read(me, &self.hz)?, cx.now);
        } else if !children.is_running(0) && cx.now < due {
            cx.wake_at(due);
            return Ok(Status::Running);
        }
        let status = children.tick_and_reset(0, cx)?;
        if status == Status::Success {
            self.since = cx.now;
        }
        Ok(status)
    }
}
