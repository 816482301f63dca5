//! Loop, LoopInt, LoopDouble, LoopBool and LoopString.

use std::error::Error;

use crate::blackboard::{FromValue, Mismatch, Slot, Text, Type, Value};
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

pub(crate) struct LoopPorts {
    pub queue: Input<Queue>,
    pub value: Output,
    pub index: Output,
    pub if_empty: Input<Status>,
    pub resume: Input<bool>,
}

/// Writes each item of a queue to `value` and runs its child for it, one item a tick at most. It fails when the
/// child does, and returns `if_empty` at the tick after the last item. The queue is read at the start, and not changed.
///
/// With `resume`, a start after a halt goes on at the interrupted item, unless the queue has been written since it was read.
pub(crate) struct Loop {
    ports: LoopPorts,
    item: Type,
    /// The entry that holds the queue, and how often it had been written when it was read.
    entry: Option<(Slot, u64)>,
    queue: Option<Value>,
    /// The index of the next item.
    position: usize,
    was_halted: bool,
}

impl Loop {
    pub fn new(ports: LoopPorts, item: Type, entry: Option<Slot>) -> Self {
        let entry = entry.map(|slot| (slot, 0));
        Self { ports, item, entry, queue: None, position: 0, was_halted: false }
    }

    fn start(&mut self, this: ThisNode, cx: &mut TickContext) -> Result<(), Abort> {
        let was_written = self.entry.as_mut().is_some_and(|(slot, seen)| {
            let writes = cx.blackboard.writes(*slot);
            std::mem::replace(seen, writes) != writes
        });
        if !(std::mem::take(&mut self.was_halted) && !was_written && cx.read(this, &self.ports.resume)?) {
            self.position = 0;
        }
        let queue = match &self.ports.queue {
            Input::Literal(_) if self.queue.is_some() => return Ok(()),
            Input::Literal(queue) => queue.clone(),
            Input::Key(slot) => {
                let value = cx.read(this, &Input::Key(*slot))?;
                Queue::new(&value, self.item, yaml::TICK_BYTES)
                    .map_err(|cause| cx.abort(this, format_args!("queue: {cause}")))?
            }
        };
        self.queue = Some(queue.0);
        Ok(())
    }
}

impl Behavior for Loop {
    fn tick(&mut self, this: ThisNode, mut children: Children, cx: &mut TickContext) -> TickResult {
        static EMPTY: Text = arcstr::literal!("the queue is empty");
        if this.previous.is_none() || self.position == 0 {
            self.start(this, cx)?;
        }
        let was_running = children.is_running(0);
        if !was_running {
            let Some(item) = self.queue.as_ref().and_then(|queue| queue.item(self.position)) else {
                let status = cx.read(this, &self.ports.if_empty)?;
                return Ok(cx.explain(this, status, &EMPTY));
            };
            let item =
                self.item.convert(item).map_err(|cause| cx.abort(this, format_args!("queue: {cause}")))?;
            if let Some(slot) = self.ports.value.slot() {
                cx.blackboard.set(slot, item).map_err(|cause| cx.abort(this, cause))?;
            }
            if self.ports.index.slot().is_some() {
                cx.write(this, self.ports.index, self.position as u64)?;
            }
            self.position += 1;
        }
        Ok(match children.tick_and_reset(0, cx)? {
            Status::Failure => Status::Failure,
            // The next goal need not wait for the next period.
            Status::Success if was_running => cx.yield_now(),
            _ => Status::Running,
        })
    }

    fn halt(&mut self, _: ThisNode, mut children: Children, cx: &mut TickContext) {
        self.position = self.position.saturating_sub(children.is_running(0).into());
        self.was_halted = self.position > 0 && self.ports.resume.literal() != Some(&false);
        children.reset(0, cx);
    }

    fn state(&mut self, state: &mut State) {
        state.field(&mut self.was_halted);
        if state.status().is_none() && !self.was_halted {
            return;
        }
        state.field(&mut self.position);
        if self.position > 0 && state.status().is_some() {
            state.field(&mut self.queue);
        }
        if let Some((slot, seen)) = self.entry.as_mut().filter(|_| self.position > 0) {
            state.writes_seen(*slot, seen);
        }
    }
}
