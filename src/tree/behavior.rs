//! The interface between the tree and its control nodes and decorators.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use super::{Abort, Children, NodeId, State, Status, TickContext, panic_reason};

/// A node's status, or the sign that an error has ended the run.
pub type TickResult = Result<Status, Abort>;

/// The node whose behavior is being called.
#[derive(Clone, Copy)]
pub struct ThisNode {
    pub(super) id: NodeId,
    pub(super) previous: Option<Status>,
}

impl ThisNode {
    /// What its previous tick returned, or `None` if it has been reset since.
    #[inline]
    pub fn previous(self) -> Option<Status> {
        self.previous
    }

    /// Whether this tick continues its work, and does not start it.
    #[inline]
    pub fn was_running(self) -> bool {
        self.previous == Some(Status::Running)
    }
}

/// What a control node or a decorator does. It is called on the tick thread, and must not block.
pub trait Behavior: Send + 'static {
    /// Ticks some of the children. No child stays running unless the result is RUNNING.
    fn tick(&mut self, this: ThisNode, children: Children, cx: &mut TickContext) -> TickResult;

    /// Stops a node that is running, and its children.
    fn halt(&mut self, _this: ThisNode, mut children: Children, cx: &mut TickContext) {
        children.reset_all(cx);
    }

    /// When the children of this running node are to be halted, even if the tick at that time does not reach it.
    fn deadline(&self) -> Option<Duration> {
        None
    }

    /// Passes `state` each field that a later tick or halt depends on. The children's statuses are already in it.
    fn state(&mut self, state: &mut State);

    /// Whether its SUCCESS tells of an event, which its next tick would not see again. If a breakpoint suspends that
    /// tick, the resume does not ask it again.
    fn reports_events(&self) -> bool {
        false
    }

    /// Whether, while it is not running, its fields are as at first and no child of it runs or keeps a result.
    #[doc(hidden)]
    fn forgets(&self) -> bool {
        false
    }

    /// The node's own behavior, if this one only adds the pre- and post-conditions.
    #[doc(hidden)]
    fn within_hooks(&mut self) -> Option<&mut Box<dyn Behavior>> {
        None
    }
}

/// Holds a program's own node to the contract that the built-in ones keep by themselves: it halts the children that
/// the node leaves running, and makes a panic the run's error.
pub(crate) struct Supervised<B>(pub B);

impl<B: Behavior> Behavior for Supervised<B> {
    fn tick(&mut self, this: ThisNode, mut children: Children, cx: &mut TickContext) -> TickResult {
        let had_error = cx.has_error();
        let tick = || Ok((self.0.tick(this, children.reborrow(), cx)?, self.0.deadline()));
        let (status, deadline) = catch_unwind(AssertUnwindSafe(tick))
            .unwrap_or_else(|panic| Err(cx.abort(this, panic_reason(panic).reason())))?;
        if cx.has_error() && !had_error {
            // The node has ignored an error.
            return Err(Abort(()));
        }
        if status != Status::Running || deadline.is_some_and(|deadline| cx.now >= deadline) {
            children.reset_all(cx);
        } else if let Some(deadline) = deadline {
            cx.expire_at(deadline);
        }
        Ok(status)
    }

    fn halt(&mut self, this: ThisNode, mut children: Children, cx: &mut TickContext) {
        if let Err(panic) = catch_unwind(AssertUnwindSafe(|| self.0.halt(this, children.reborrow(), cx))) {
            cx.abort(this, panic_reason(panic).reason());
        }
        children.reset_all(cx);
    }

    fn deadline(&self) -> Option<Duration> {
        // After a panic the children are halted, and the node's next tick reports it.
        catch_unwind(AssertUnwindSafe(|| self.0.deadline())).unwrap_or(Some(Duration::ZERO))
    }

    fn state(&mut self, state: &mut State) {
        self.0.state(state);
    }

    fn reports_events(&self) -> bool {
        self.0.reports_events()
    }
}
