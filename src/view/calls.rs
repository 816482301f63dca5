//! Which call each node is in, so that a result or a failure is shown with the goal that led to it.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::decode::DecodedFrame;
use super::format::FrameEvent;
use crate::tree::Shown;

/// A goal or a request, and its answer. It has at least one of them.
#[derive(Clone, Debug)]
pub struct Call {
    pub node: usize,
    pub number: u64,
    pub sent: Option<Arc<FrameEvent>>,
    pub answer: Option<Arc<FrameEvent>>,
}

impl Call {
    pub fn events(&self) -> impl Iterator<Item = &FrameEvent> {
        self.sent.iter().chain(&self.answer).map(|event| &**event)
    }
}

struct Latest {
    call: Call,
    /// Whether the node may have made other calls during a gap.
    is_doubtful: bool,
    /// Whether the node has had its result since, or was halted.
    is_past: bool,
}

/// The latest call of each node.
#[derive(Default)]
pub struct LatestCalls(BTreeMap<usize, Latest>);

impl LatestCalls {
    pub fn add(&mut self, step: &DecodedFrame<'_>) {
        let has_ticked = step.after.tick > step.before.tick;
        for (node, latest) in &mut self.0 {
            latest.is_past |= has_ticked && step.before.nodes[*node].shown != Shown::Running;
            latest.is_doubtful |= step.is_after_gap;
        }
        for event in step.details.events.iter().filter(|event| event.is_sent() || event.is_answer()) {
            let Some(node) = event.node else { continue };
            let (number, kept) = (event.call, Some(Arc::new(event.clone())));
            match self.0.get_mut(&node).filter(|_| event.is_answer()) {
                // It answers a call that was halted or replaced.
                Some(latest) if number < latest.call.number => {}
                Some(latest) if number == latest.call.number => {
                    (latest.call.answer, latest.is_doubtful) = (kept, false);
                }
                _ => {
                    let (sent, answer) = if event.is_sent() { (kept, None) } else { (None, kept) };
                    let call = Call { node, number, sent, answer };
                    self.0.insert(node, Latest { call, is_doubtful: false, is_past: false });
                }
            }
        }
    }

    /// The node's latest call, unless a gap may hide a later one.
    pub fn of(&self, node: usize) -> Option<&Call> {
        self.0.get(&node).filter(|latest| !latest.is_doubtful).map(|latest| &latest.call)
    }

    /// The calls that the `wanted` of these nodes are known to be in. No later result will be put down to them.
    pub fn conclude(&mut self, nodes: RangeInclusive<usize>, wanted: impl Fn(usize) -> bool) -> Vec<Call> {
        let conclude = |(_, latest): (_, &mut Latest)| {
            let was_past = std::mem::replace(&mut latest.is_past, true);
            (!was_past && !latest.is_doubtful).then(|| latest.call.clone())
        };
        self.0.range_mut(nodes).filter(|(node, _)| wanted(**node)).filter_map(conclude).collect()
    }
}
