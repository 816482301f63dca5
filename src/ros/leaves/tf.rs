//! Listens to `/tf` and `/tf_static`, while a tree needs that.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::blackboard::FromValue;
use crate::geometry::{DQuat, DVec3, Isometry};
use crate::ros::client::CONNECTING;
use crate::ros::rcl::{Clock, MessageType, Node, Qos, Subscription, View};
use crate::tf::{Link, Transforms};

/// The least time between two warnings of ignored transforms on one topic.
const WARNING_PERIOD: Duration = Duration::from_secs(10);
/// The longest that a transform waits to be received with others. It is half a tick at the default rate.
const BATCH_PERIOD: Duration = Duration::from_millis(5);

#[derive(Default)]
pub(super) struct TfListener(Mutex<Option<(Arc<Transforms>, [Subscription; 2])>>);

pub(super) fn message_type() -> Result<&'static MessageType, String> {
    MessageType::load("tf2_msgs/msg/TFMessage").map_err(|cause| {
        format!("TF needs the package tf2_msgs, so install it or source its workspace: {cause}")
    })
}

impl TfListener {
    /// Begins to listen, unless it does already.
    pub fn transforms(&self, node: &Node, clock: &Clock) -> Result<Arc<Transforms>, String> {
        let mut listening = self.0.lock();
        if let Some((transforms, _)) = &*listening {
            return Ok(transforms.clone());
        }
        let (clock, connected) = (clock.clone(), node.discovery_end().max(Instant::now()) + CONNECTING);
        let (ty, transforms) = (message_type()?, Arc::new(Transforms::new(move || clock(), connected)));
        let subscribe = |topic: &'static str, latched, depth| {
            let (transforms, mut warned) = (Arc::downgrade(&transforms), None::<Instant>);
            let qos = Qos { reliable: true, latched, depth };
            let subscription = node.topic_name(topic).and_then(|name| {
                Subscription::batched(node, &name, ty, qos, BATCH_PERIOD, move |messages| {
                    let all = messages.iter().flat_map(|(message, _)| message.view().field(0).items());
                    let links = all.filter_map(|transform| link(transform, latched));
                    if let Some(Err(cause)) = transforms.upgrade().map(|transforms| transforms.insert(links))
                        && warned.is_none_or(|warned| warned.elapsed() >= WARNING_PERIOD)
                    {
                        tracing::warn!("ignored on {topic}: {cause}");
                        warned = Some(Instant::now());
                    }
                })
            });
            subscription.map_err(|cause| format!("cannot listen to {topic}: {cause}"))
        };
        // Each publisher of static transforms sends them once, and all do so at the same moment.
        let subscriptions = [subscribe("/tf", false, 100)?, subscribe("/tf_static", true, 1000)?];
        *listening = Some((transforms.clone(), subscriptions));
        Ok(transforms)
    }

    pub fn release_unused(&self) {
        self.0.lock().take_if(|(transforms, _)| Arc::strong_count(transforms) == 1);
    }
}

/// Reads a TransformStamped, unless its stamp is negative.
fn link(message: View<'_>, is_static: bool) -> Option<Link<'_>> {
    let (header, transform) = (message.field(0), message.field(2));
    let (stamp, at, turn) = (header.field(0), transform.field(0), transform.field(1));
    let count = |index| u32::from_value(&stamp.field(index).scalar()).ok();
    let number = |part: View, index| part.field(index).scalar().as_number();
    Some(Link {
        parent: header.field(1).text(),
        child: message.field(1).text(),
        stamp: Duration::new(count(0)?.into(), count(1)?),
        isometry: Isometry {
            translation: DVec3::new(number(at, 0)?, number(at, 1)?, number(at, 2)?),
            rotation: DQuat::from_xyzw(
                number(turn, 0)?,
                number(turn, 1)?,
                number(turn, 2)?,
                number(turn, 3)?,
            ),
        },
        is_static,
    })
}
