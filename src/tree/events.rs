//! What happens to chosen nodes, exactly. A node that is not observed pays nothing.

use std::time::Duration;

use super::{Behavior, Children, NodeId, State, Status, ThisNode, TickContext, TickResult, Tree};
use crate::choice::{self, Mark};

/// Something that happens to a node. Several can in one tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Event {
    /// It was ticked while it was not running, and no precondition answered in its place.
    Started = 1,
    Succeeded = 2,
    Failed = 4,
    Halted = 8,
}

#[derive(Default)]
pub(super) struct Events {
    /// The bits of each node's events, or `None` for a node that is not observed.
    bits: Vec<Option<u8>>,
    /// The nodes that have any.
    nodes: Vec<NodeId>,
    /// The latest node for which a precondition has answered.
    pub preempted: Option<NodeId>,
}

impl TickContext {
    fn add_event(&mut self, node: NodeId, event: Event) {
        if self.exploration.is_some() {
            return choice::mark(Mark::Event(node.0, event as u8));
        }
        let bits = self.events.bits[node.index()].get_or_insert(0);
        self.events.nodes.extend((*bits == 0).then_some(node));
        *bits |= event as u8;
    }
}

struct Observed(Box<dyn Behavior>);

impl Behavior for Observed {
    fn tick(&mut self, this: ThisNode, children: Children, cx: &mut TickContext) -> TickResult {
        cx.events.preempted = None;
        let result = self.0.tick(this, children, cx);
        match (this.was_running(), cx.events.preempted == Some(this.id)) {
            (false, false) => cx.add_event(this.id, Event::Started),
            (true, true) => cx.add_event(this.id, Event::Halted),
            _ => {}
        }
        match result {
            Ok(Status::Success) => cx.add_event(this.id, Event::Succeeded),
            Ok(Status::Failure) => cx.add_event(this.id, Event::Failed),
            _ => {}
        }
        result
    }

    fn halt(&mut self, this: ThisNode, children: Children, cx: &mut TickContext) {
        self.0.halt(this, children, cx);
        cx.add_event(this.id, Event::Halted);
    }

    fn deadline(&self) -> Option<Duration> {
        self.0.deadline()
    }

    fn state(&mut self, state: &mut State) {
        self.0.state(state);
    }

    fn forgets(&self) -> bool {
        self.0.forgets()
    }
}

impl Tree {
    /// Keeps the node's events from now on.
    pub(crate) fn observe_events(&mut self, id: NodeId) {
        let bits = &mut self.context.events.bits;
        bits.resize(self.outline.nodes.len(), None);
        if bits[id.index()].is_none() {
            bits[id.index()] = Some(0);
            self.wrap(id, Observed);
        }
    }

    /// Puts another behavior around the node's own.
    pub(super) fn wrap<B: Behavior>(&mut self, id: NodeId, wrapper: impl FnOnce(Box<dyn Behavior>) -> B) {
        super::node::wrap(&mut super::node::find_mut(&mut self.nodes, id).behavior, wrapper);
    }

    /// Whether this has happened to an observed node since the events were last cleared.
    pub(crate) fn has_event(&self, id: NodeId, event: Event) -> bool {
        self.context.events.bits[id.index()].is_some_and(|bits| bits & event as u8 != 0)
    }

    pub(crate) fn clear_events(&mut self) {
        let Events { bits, nodes, .. } = &mut self.context.events;
        nodes.drain(..).for_each(|node| bits[node.index()] = Some(0));
    }
}
