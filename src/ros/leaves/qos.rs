//! The QoS attributes of the topic leaves.

use crate::catalog::RosLeaf;
use crate::ros::rcl::{MessageType, Qos};

/// The qualities that a leaf asks for. It leaves the others open.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct QosChoice {
    reliable: Option<bool>,
    latched: Option<bool>,
    depth: usize,
    /// Whether a publisher that is not known yet is expected to be reliable.
    expects_reliable: bool,
}

impl QosChoice {
    fn new(leaf: &RosLeaf, depth: usize) -> Self {
        let depth = leaf.depth.map_or(depth, |depth| depth as usize);
        Self { reliable: leaf.reliable, latched: leaf.latched, depth, expects_reliable: leaf.consume }
    }

    pub(super) fn for_publisher(leaf: &RosLeaf) -> Qos {
        Self::new(leaf, Qos::DEFAULT.depth).or(Qos::DEFAULT)
    }

    /// The default depth lets a burst through, unless the messages can be large.
    pub(super) fn for_subscription(leaf: &RosLeaf, ty: &MessageType) -> Self {
        Self::new(leaf, if ty.has_sequence() { Qos::DEFAULT.depth } else { 1000 })
    }

    /// The choice, with the qualities of `other` where it is open.
    pub(super) fn or(self, other: Qos) -> Qos {
        Qos {
            reliable: self.reliable.unwrap_or(other.reliable),
            latched: self.latched.unwrap_or(other.latched),
            depth: self.depth,
        }
    }

    /// What to ask for while there is no publisher. No publisher finds best effort incompatible, but only a reliable
    /// subscription is sure to get what a publisher sends as soon as it appears.
    pub(super) fn without_publisher(self) -> Qos {
        self.or(Qos { reliable: self.expects_reliable, ..Qos::DEFAULT })
    }
}
