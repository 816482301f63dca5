//! Loop, LoopInt, LoopDouble, LoopBool and LoopString.

use std::error::Error;

use crate::blackboard::{FromValue, Mismatch, Text, Type, Value};
use crate::tree::{
    Abort, Behavior, Children, Input, Output, State, Status, ThisNode, TickContext, TickResult,
};
use crate::yaml;

/// A list, or text that spells one: `a;b;c`.
#[derive(Clone)]
pub(crate) struct Queue(Value);

impl Queue {
    /// Makes a queue of `value`. Text may have `limit` bytes, and its items are checked against `item`.
    pub fn new(value: &Value, item: Type, limit: usize) -> Result<Self, Box<dyn Error>> {
        let items = match value {
            Value::Text(text) if text.len() > limit => {
                return Err(format!("the text is larger than the limit of {} KiB", limit >> 10).into());
            }
            Value::Text(text) if item != Type::Text && text.trim_start().starts_with('[') => {
                yaml::parse_value(text, limit)
                    .map_err(|cause| format!("expected a list in YAML flow syntax: {cause}"))?
            }
            Value::Text(text) => text.split_terminator(';').map(Value::from).collect::<Vec<_>>().into(),
            _ => return Ok(Self::from_value(value)?),
        };
        let items = (0..).map_while(|index| Some(item.convert(items.item(index)?)));
        Ok(Self(items.collect::<Result<Vec<_>, _>>()?.into()))
    }
}

impl FromValue for Queue {
    const TYPE: Type = Type::Any;

    fn from_value(value: &Value) -> Result<Self, Mismatch> {
        value.length().map(|_| Self(value.clone())).ok_or_else(|| Mismatch::new(value, "a list"))
    }
}

/// Writes each item of a queue to `value` and runs its child for it, one item a tick at most. It fails when the
/// child does, and returns `if_empty` at the tick after the last item. The queue is read at the start, and not changed.
pub(crate) struct Loop {
    source: Input<Queue>,
    item: Type,
    value: Output,
    if_empty: Input<Status>,
    queue: Option<Value>,
    position: usize,
}

impl Loop {
    pub fn new(source: Input<Queue>, item: Type, value: Output, if_empty: Input<Status>) -> Self {
        Self { source, item, value, if_empty, queue: None, position: 0 }
    }

    fn read_queue(&self, this: ThisNode, cx: &mut TickContext) -> Result<Queue, Abort> {
        match &self.source {
            Input::Literal(queue) => Ok(queue.clone()),
            Input::Key(slot) => {
                let value = cx.read(this, &Input::Key(*slot))?;
                Queue::new(&value, self.item, yaml::TICK_BYTES)
                    .map_err(|cause| cx.abort(this, format_args!("queue: {cause}")))
            }
        }
    }
}

impl Behavior for Loop {
    fn tick(&mut self, this: ThisNode, mut children: Children, cx: &mut TickContext) -> TickResult {
        const EMPTY: Text = arcstr::literal!("the queue is empty");
        if this.previous.is_none() || self.position == 0 {
            (self.queue, self.position) = (Some(self.read_queue(this, cx)?.0), 0);
        }
        let was_running = children.is_running(0);
        if !was_running {
            let Some(item) = self.queue.as_ref().and_then(|queue| queue.item(self.position)) else {
                let status = cx.read(this, &self.if_empty)?;
                return Ok(cx.explain(this, status, &EMPTY));
            };
            self.position += 1;
            let item =
                self.item.convert(item).map_err(|cause| cx.abort(this, format_args!("queue: {cause}")))?;
            if let Some(slot) = self.value.slot() {
                cx.blackboard.set(slot, item).map_err(|cause| cx.abort(this, cause))?;
            }
        }
        Ok(match children.tick_and_reset(0, cx)? {
            Status::Failure => Status::Failure,
            // The next goal need not wait for the next period.
            Status::Success if was_running => cx.yield_now(),
            _ => Status::Running,
        })
    }

    fn state(&mut self, state: &mut State) {
        if state.status().is_some() {
            state.field(&mut self.position);
            if self.position > 0 {
                state.field(&mut self.queue);
            }
        }
    }
}
