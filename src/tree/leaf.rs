//! The interface between the tree and its leaves.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use super::failure::{Failure, panic_reason};
use super::{Behavior, Children, Input, NodeId, Output, State, Status, ThisNode, TickContext, TickResult};
use crate::blackboard::{Blackboard, EntryError, FromValue, Text, Value};
use crate::script::Script;

/// A node without children, called on the tick thread. It must not block.
///
/// An error or a panic is FAILURE, with its text as the reason.
pub trait Leaf: Send + 'static {
    /// Does one step of the leaf's work.
    fn tick(&mut self, cx: &mut LeafContext) -> Result<Status, Failure>;

    /// Stops a leaf that is running. Its next tick is a fresh start.
    fn halt(&mut self, _cx: &mut LeafContext) {}

    /// Passes `state` each field that a later tick or halt depends on. Without this, its tree cannot be saved.
    fn state(&mut self, state: &mut State) {
        state.unknown();
    }

    /// Whether its SUCCESS tells of an event, which its next tick would not see again. If a breakpoint suspends that
    /// tick, the resume does not ask it again.
    fn reports_events(&self) -> bool {
        false
    }

    /// Whether it has no state once it has been reset.
    #[doc(hidden)]
    fn forgets(&self) -> bool {
        false
    }
}

/// What a leaf can reach during its tick.
pub struct LeafContext<'a> {
    pub(super) this: ThisNode,
    pub(super) cx: &'a mut TickContext,
}

impl LeafContext<'_> {
    /// The leaf's place in the tree.
    pub fn node(&self) -> NodeId {
        self.this.id
    }

    /// What the leaf's previous tick returned, or `None` if it has been reset since.
    #[inline]
    pub fn previous(&self) -> Option<Status> {
        self.this.previous
    }

    /// The time of this tick, on the tree's clock.
    pub fn now(&self) -> Duration {
        self.cx.now
    }

    /// How many ticks the tree has had, this one included.
    pub fn tick_number(&self) -> u64 {
        self.cx.tick
    }

    /// Asks for a tick at `time`, on the tree's clock. The request lasts until the next tick.
    pub fn wake_at(&mut self, time: Duration) {
        self.cx.wake_at(time);
    }

    /// What the tree's owner has given it for its leaves.
    pub(crate) fn host<T: Any>(&self) -> Result<&T, Failure> {
        self.cx.host.downcast_ref().ok_or_else(|| Failure::fatal("the tree is not part of a run"))
    }

    /// The tree's entries.
    pub fn blackboard(&mut self) -> &mut Blackboard {
        &mut self.cx.blackboard
    }

    /// Reads an input port.
    #[inline]
    pub fn get<T: FromValue>(&self, input: &Input<T>) -> Result<T, EntryError> {
        input.get(&self.cx.blackboard)
    }

    /// Writes an output port. Does nothing if the XML leaves the port out.
    pub fn set(&mut self, output: Output, value: impl Into<Value>) -> Result<(), EntryError> {
        if let Some(slot) = output.slot() {
            let replaced = self.cx.blackboard.set(slot, value.into())?;
            self.discard(replaced);
        }
        Ok(())
    }

    /// Frees a value that has been replaced, off the tick thread if it is large.
    #[inline(always)]
    pub(super) fn discard(&mut self, replaced: Option<Value>) {
        if let Some(large) = replaced.filter(Value::is_large) {
            self.cx.garbage.push(large);
        }
    }

    /// Evaluates a condition. An error in it is [fatal](Failure::fatal).
    #[inline]
    pub fn test(&mut self, script: &Script) -> Result<bool, Failure> {
        script.test(&mut self.cx.blackboard).map_err(|cause| Failure::of_script(script, &cause))
    }

    /// Returns `status`, with a text that viewers show beside it: why the leaf failed, or what it is doing.
    /// Unlike an error, a text that is kept and given again costs no allocation.
    #[inline]
    pub fn explain(&mut self, status: Status, text: &Text) -> Status {
        self.cx.explain(self.this, status, text)
    }
}

/// Adapts a leaf, so that ticking it takes one virtual call.
pub(crate) struct LeafNode<L>(pub L);

impl<L: Leaf> Behavior for LeafNode<L> {
    fn tick(&mut self, this: ThisNode, _: Children, cx: &mut TickContext) -> TickResult {
        // A failure is dealt with inside, so that the result stays in a register.
        let tick = || match self.0.tick(&mut LeafContext { this, cx }) {
            Ok(status) => Ok(status),
            Err(failure) => fail(this, failure, cx),
        };
        catch_unwind(AssertUnwindSafe(tick)).unwrap_or_else(|panic| fail(this, panic_reason(panic), cx))
    }

    fn halt(&mut self, this: ThisNode, _: Children, cx: &mut TickContext) {
        // The other nodes must still be halted.
        if let Err(panic) = catch_unwind(AssertUnwindSafe(|| self.0.halt(&mut LeafContext { this, cx }))) {
            cx.explain(this, Status::Failure, panic_reason(panic).reason());
        }
    }

    fn state(&mut self, state: &mut State) {
        self.0.state(state);
    }

    fn reports_events(&self) -> bool {
        self.0.reports_events()
    }

    fn forgets(&self) -> bool {
        self.0.forgets()
    }
}

#[cold]
#[inline(never)]
fn fail(this: ThisNode, failure: Failure, cx: &mut TickContext) -> TickResult {
    if failure.fatal {
        Err(cx.abort_with(this, failure))
    } else {
        Ok(cx.explain(this, Status::Failure, &failure.reason))
    }
}
