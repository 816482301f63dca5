//! The QoS attributes of the topic leaves.

use crate::blackboard::Text;
use crate::catalog::Spec;
use crate::ros::rcl::Qos;
use crate::source::Fault;

/// The middleware reserves memory by the depth.
const MAX_DEPTH: u32 = 10_000;

/// The qualities that a leaf asks for. It leaves the others open.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Wish {
    reliable: Option<bool>,
    latched: Option<bool>,
    depth: usize,
}

impl Wish {
    /// Reports each fault to `spec`.
    pub(super) fn of(spec: &mut Spec) -> Self {
        let reliable = choice(spec, "reliability", ["best_effort", "reliable"]);
        let latched = choice(spec, "durability", ["volatile", "transient_local"]);
        let depth = spec.constant::<u32>("depth").and_then(|depth| match depth {
            None | Some(1..=MAX_DEPTH) => Ok(depth),
            Some(_) => Err(spec.fault("depth", format_args!("`depth` must be from 1 to {MAX_DEPTH}"))),
        });
        Self {
            reliable: reliable.map_err(|fault| spec.report(fault)).unwrap_or_default(),
            latched: latched.map_err(|fault| spec.report(fault)).unwrap_or_default(),
            depth: depth
                .map_err(|fault| spec.report(fault))
                .unwrap_or_default()
                .map_or(Qos::DEFAULT.depth, |depth| depth as usize),
        }
    }

    /// The wish, with the qualities of `other` where it is open.
    pub(super) fn or(self, other: Qos) -> Qos {
        Qos {
            reliable: self.reliable.unwrap_or(other.reliable),
            latched: self.latched.unwrap_or(other.latched),
            depth: self.depth,
        }
    }
}

fn choice(spec: &mut Spec, port: &str, [no, yes]: [&str; 2]) -> Result<Option<bool>, Fault> {
    match spec.constant::<Text>(port)? {
        None => Ok(None),
        Some(text) if text.eq_ignore_ascii_case(yes) => Ok(Some(true)),
        Some(text) if text.eq_ignore_ascii_case(no) => Ok(Some(false)),
        Some(text) => Err(spec.fault(port, format_args!("`{port}` is `{yes}` or `{no}`, not `{text:.60}`"))),
    }
}
