//! A served goal and its result, as events of the run that works for it.

use crate::blackboard::{Excerpt, Value};
use crate::executor::{EventKind, RunEvent, RunLog};
use crate::ros::message::excerpt;
use crate::ros::rcl::{GoalStatus, Native};

pub struct ServedCall {
    goal: RunEvent,
    log: Option<RunLog>,
}

impl ServedCall {
    pub fn new(action: &str, goal: &Native) -> Self {
        let goal = RunEvent::new(None, EventKind::Goal, action, Some(excerpt(goal.view())));
        Self { goal: RunEvent { call: RunEvent::next_call(), ..goal }, log: None }
    }

    /// Notes that the run of `log` works for the goal from now on.
    pub fn begin(&mut self, log: &RunLog) {
        log.add(self.goal.clone());
        self.log = Some(log.clone());
    }

    /// Gives the reason too, unless a field of the result has it.
    pub fn end(&self, status: GoalStatus, reason: &str, result: &Native) {
        let Some(log) = &self.log else { return };
        let (word, result) = (status.word(), excerpt(result.view()));
        let text = if has_text(&result, reason) { word.into() } else { format!("{word} ({reason})") };
        log.add(RunEvent {
            call: self.goal.call,
            ..RunEvent::new(None, EventKind::Result, text, Some(result))
        });
    }
}

fn has_text(result: &Excerpt, text: &str) -> bool {
    let is_text = |field: &Value| matches!(field, Value::Text(own) if own == text);
    text.is_empty()
        || matches!(&result.value, Value::Message(all) if all.fields().any(|(_, field)| is_text(field)))
}
