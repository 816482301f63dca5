//! The built-in leaves. A bad port or script in one of them ends the run.

use std::time::Duration;

use super::decorator::EntryWatch;
use super::{Code, EntryName, Failure, Input, Leaf, LeafContext, State, Status};
use crate::blackboard::{Milliseconds, Text, Value};

/// AlwaysSuccess and AlwaysFailure.
pub(crate) struct Always(pub Status);

impl Leaf for Always {
    #[inline]
    fn tick(&mut self, _: &mut LeafContext) -> Result<Status, Failure> {
        Ok(self.0)
    }

    fn state(&mut self, _: &mut State) {}

    fn forgets(&self) -> bool {
        true
    }
}

/// Script: runs its code and succeeds.
pub(crate) struct RunScript(pub Code);

impl Leaf for RunScript {
    #[inline]
    fn tick(&mut self, cx: &mut LeafContext) -> Result<Status, Failure> {
        let script = self.0.script(cx.blackboard())?;
        script.run(cx.blackboard()).map_err(|cause| Failure::of_script(script, &cause))?;
        Ok(Status::Success)
    }

    fn state(&mut self, _: &mut State) {}

    fn forgets(&self) -> bool {
        true
    }
}

/// Succeeds if its code is true.
pub(crate) struct ScriptCondition {
    code: Code,
    reason: Text,
}

impl ScriptCondition {
    pub fn new(code: Code) -> Self {
        Self { reason: code.when_false(), code }
    }
}

impl Leaf for ScriptCondition {
    #[inline]
    fn tick(&mut self, cx: &mut LeafContext) -> Result<Status, Failure> {
        let script = self.code.script(cx.blackboard())?;
        Ok(if cx.test(script)? { Status::Success } else { cx.explain(Status::Failure, &self.reason) })
    }

    fn state(&mut self, _: &mut State) {}

    fn forgets(&self) -> bool {
        true
    }
}

/// Writes `value` to an entry. Copying from an entry that is declared but empty is FAILURE.
pub(crate) struct SetBlackboard {
    pub output_key: EntryName,
    pub value: Input<Value>,
}

impl Leaf for SetBlackboard {
    #[inline]
    fn tick(&mut self, cx: &mut LeafContext) -> Result<Status, Failure> {
        let slot = self.output_key.resolve(cx.blackboard()).map_err(Failure::of_entry)?;
        let board = cx.blackboard();
        let is_untyped = !matches!(self.value, Input::Key(source) if !board.is_untyped(source));
        if let (Some(Value::Text(text)), Some(held)) = (self.value.peek(board), board.plain_text(slot)) {
            let changed = (!Text::ptr_eq(text, held)).then(|| text.clone());
            board.assign_text(slot, changed, is_untyped);
            return Ok(Status::Success);
        }
        let value = self.value.get(board).map_err(|cause| match self.value {
            Input::Key(source) if board.exists(source) => cause.into(),
            _ => Failure::of_entry(cause),
        })?;
        let replaced = if is_untyped { board.set_untyped(slot, value) } else { board.set(slot, value) };
        cx.discard(replaced.map_err(Failure::of_entry)?);
        Ok(Status::Success)
    }

    fn state(&mut self, _: &mut State) {}

    fn forgets(&self) -> bool {
        true
    }
}

/// Removes an entry.
pub(crate) struct UnsetBlackboard(pub EntryName);

impl Leaf for UnsetBlackboard {
    #[inline]
    fn tick(&mut self, cx: &mut LeafContext) -> Result<Status, Failure> {
        let slot = self.0.resolve(cx.blackboard()).map_err(Failure::of_entry)?;
        cx.blackboard().unset(slot);
        Ok(Status::Success)
    }

    fn state(&mut self, _: &mut State) {}
}

/// Succeeds if the entry has been written since its previous tick.
pub(crate) struct WasEntryUpdated(pub EntryWatch);

impl Leaf for WasEntryUpdated {
    fn reports_events(&self) -> bool {
        true
    }

    #[inline]
    fn tick(&mut self, cx: &mut LeafContext) -> Result<Status, Failure> {
        Ok(self.0.take_update(cx.blackboard()).into())
    }

    fn state(&mut self, state: &mut State) {
        self.0.state(state);
    }
}

/// RUNNING for `msec`, then SUCCESS until it is reset.
pub(crate) struct Sleep {
    msec: Input<Milliseconds>,
    end: Duration,
}

impl Sleep {
    pub fn new(msec: Input<Milliseconds>) -> Self {
        Self { msec, end: Duration::ZERO }
    }
}

impl Leaf for Sleep {
    #[inline]
    fn tick(&mut self, cx: &mut LeafContext) -> Result<Status, Failure> {
        if cx.previous().is_none() {
            self.end = cx.now() + cx.get(&self.msec).map_err(Failure::of_entry)?.0;
        }
        if cx.now() >= self.end {
            return Ok(Status::Success);
        }
        cx.wake_at(self.end);
        Ok(Status::Running)
    }

    fn state(&mut self, state: &mut State) {
        if state.status().is_some() {
            state.timer(&mut self.end);
        }
    }
}
