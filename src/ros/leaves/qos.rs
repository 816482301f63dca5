//! The QoS attributes of the topic leaves.

use crate::catalog::RosLeaf;
use crate::ros::rcl::Qos;

/// The qualities that a leaf asks for. It leaves the others open.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct QosChoice {
    reliable: Option<bool>,
    latched: Option<bool>,
    depth: usize,
}

impl QosChoice {
    pub(super) fn of(leaf: &RosLeaf) -> Self {
        let depth = leaf.depth.map_or(Qos::DEFAULT.depth, |depth| depth as usize);
        Self { reliable: leaf.reliable, latched: leaf.latched, depth }
    }

    /// The choice, with the qualities of `other` where it is open.
    pub(super) fn or(self, other: Qos) -> Qos {
        Qos {
            reliable: self.reliable.unwrap_or(other.reliable),
            latched: self.latched.unwrap_or(other.latched),
            depth: self.depth,
        }
    }
}
