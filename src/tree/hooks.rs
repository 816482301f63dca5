//! Pre- and post-conditions: the scripts that any node can carry.

use std::time::Duration;

use super::{Abort, Behavior, Children, Failure, State, Status, ThisNode, TickContext, TickResult};
use crate::blackboard::{Text, Value};
use crate::script::Script;

/// When a script runs. Scripts that run at the same point do so in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Hook {
    FailureIf,
    SuccessIf,
    SkipIf,
    While,
    OnSuccess,
    OnFailure,
    Post,
    OnHalted,
}

impl Hook {
    /// Each hook, under its attribute's name.
    pub const ALL: [(&str, Self); 8] = [
        ("_failureIf", Self::FailureIf),
        ("_successIf", Self::SuccessIf),
        ("_skipIf", Self::SkipIf),
        ("_while", Self::While),
        ("_onSuccess", Self::OnSuccess),
        ("_onFailure", Self::OnFailure),
        ("_post", Self::Post),
        ("_onHalted", Self::OnHalted),
    ];

    pub fn named(attribute: &str) -> Option<Self> {
        Self::ALL.iter().find(|(name, _)| *name == attribute).map(|(_, hook)| *hook)
    }
}

/// A node with hooks. One without any pays nothing for them.
pub(crate) struct Hooked {
    inner: Box<dyn Behavior>,
    before: Box<[(Hook, Script)]>,
    after: Box<[(Hook, Script)]>,
    failure_reason: Text,
    /// Whether a precondition, not the node, gave the latest status.
    preempted: bool,
    /// Whether the hooks are a library's, whose `_onHalted` only writes its node's outputs.
    is_in_library: bool,
}

impl Hooked {
    pub fn new(inner: Box<dyn Behavior>, mut hooks: Vec<(Hook, Script)>, is_in_library: bool) -> Self {
        hooks.sort_by_key(|(hook, _)| *hook);
        let after = hooks.split_off(hooks.partition_point(|(hook, _)| *hook <= Hook::While));
        let failure_reason = match hooks.first() {
            Some((Hook::FailureIf, script)) => arcstr::format!("_failureIf `{}` is true", script.text()),
            _ => Text::new(),
        };
        Self {
            inner,
            before: hooks.into(),
            after: after.into(),
            failure_reason,
            preempted: false,
            is_in_library,
        }
    }

    /// The status that a precondition gives in place of the node's.
    #[inline]
    fn preempt(&self, this: ThisNode, cx: &mut TickContext) -> Result<Option<Status>, Abort> {
        if this.previous.is_some_and(Status::is_finished) {
            return Ok(None);
        }
        for (hook, script) in
            self.before.iter().filter(|(hook, _)| !this.was_running() || *hook == Hook::While)
        {
            let number = script
                .number(&mut cx.blackboard)
                .map_err(|cause| cx.abort_with(this, Failure::of_script(script, &cause)))?;
            if number.is_nan() {
                return Ok(Some(Self::undecided(*hook, script, this, cx)));
            }
            match (hook, number != 0.0) {
                (Hook::FailureIf, true) => {
                    return Ok(Some(cx.explain(this, Status::Failure, &self.failure_reason)));
                }
                (Hook::SuccessIf, true) => return Ok(Some(Status::Success)),
                (Hook::SkipIf, true) | (Hook::While, false) => return Ok(Some(Status::Skipped)),
                _ => {}
            }
        }
        Ok(None)
    }

    /// A precondition that is NaN never lets the node run.
    #[cold]
    #[inline(never)]
    fn undecided(hook: Hook, script: &Script, this: ThisNode, cx: &mut TickContext) -> Status {
        match hook {
            Hook::While => Status::Skipped,
            _ => cx.explain(this, Status::Failure, &arcstr::format!("`{}` is NaN", script.text())),
        }
    }

    /// Runs the post-conditions of a node that has finished.
    #[inline(always)]
    fn finish(&self, status: Status, this: ThisNode, children: Children, cx: &mut TickContext) -> TickResult {
        match status {
            _ if self.after.is_empty() => {}
            Status::Success => self.run(|hook| matches!(hook, Hook::OnSuccess | Hook::Post), this, cx)?,
            Status::Failure => {
                self.on_failure(this, children, cx)?;
                self.run(|hook| hook == Hook::Post, this, cx)?;
            }
            Status::Running | Status::Skipped => {}
        }
        Ok(status)
    }

    /// Runs `_onFailure`, with the reason in `_reason` unless the tree has an entry of that name.
    #[inline(never)]
    fn on_failure(&self, this: ThisNode, children: Children, cx: &mut TickContext) -> Result<(), Abort> {
        let reason = self
            .after
            .iter()
            .find(|(hook, _)| *hook == Hook::OnFailure)
            .and_then(|(_, script)| script.reason());
        let Some(slot) = reason.filter(|&slot| cx.blackboard.get(slot).is_none()) else {
            return self.run(|hook| hook == Hook::OnFailure, this, cx);
        };
        let reason = match cx.exploration {
            // Saved states do not hold the reasons.
            Some(_) => Value::unknown(arcstr::literal!("`_reason`")),
            None => children.failure_reason(this, cx).into(),
        };
        cx.write(this, slot.into(), reason)?;
        let writes = cx.blackboard.writes(slot);
        let result = self.run(|hook| hook == Hook::OnFailure, this, cx);
        if cx.blackboard.writes(slot) == writes {
            cx.blackboard.unset(slot);
        }
        result
    }

    #[inline]
    fn run(&self, wanted: impl Fn(Hook) -> bool, this: ThisNode, cx: &mut TickContext) -> Result<(), Abort> {
        self.after.iter().filter(|(hook, _)| wanted(*hook)).try_for_each(|(_, script)| {
            script
                .run(&mut cx.blackboard)
                .map_err(|cause| cx.abort_with(this, Failure::of_script(script, &cause)))
        })
    }
}

impl Behavior for Hooked {
    fn tick(&mut self, this: ThisNode, mut children: Children, cx: &mut TickContext) -> TickResult {
        let preempted = self.preempt(this, cx)?;
        let previous = this.previous.filter(|_| !self.preempted);
        self.preempted = preempted.is_some();
        let status = match preempted {
            None => self.inner.tick(ThisNode { previous, ..this }, children.reborrow(), cx)?,
            Some(status) => {
                if this.was_running() {
                    self.halt(this, children.reborrow(), cx);
                }
                cx.events.preempted = Some(this.id);
                status
            }
        };
        self.finish(status, this, children, cx)
    }

    #[inline(never)]
    fn halt(&mut self, this: ThisNode, children: Children, cx: &mut TickContext) {
        self.inner.halt(this, children, cx);
        if !(self.is_in_library && cx.is_forcing()) {
            // The context keeps the error, and the halt goes on.
            let _ = self.run(|hook| hook == Hook::OnHalted, this, cx);
        }
    }

    fn deadline(&self) -> Option<Duration> {
        self.inner.deadline()
    }

    fn state(&mut self, state: &mut State) {
        if state.status.is_some() {
            state.field(&mut self.preempted);
        }
        state.status = state.status.filter(|_| !self.preempted);
        self.inner.state(state);
    }

    fn forgets(&self) -> bool {
        self.inner.forgets()
    }

    fn within_hooks(&mut self) -> Option<&mut Box<dyn Behavior>> {
        Some(&mut self.inner)
    }
}
