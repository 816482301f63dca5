//! The publishers and subscriptions of all trees.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::publisher::TopicPublisher;
use super::qos::QosChoice;
use super::subscription::TopicSubscription;
use crate::ros::client::Pool;
use crate::ros::rcl::{self, Clock, MessageType, Name, Node, Qos};

/// A new node's first subscriber may not be its only one, so it listens this long before it publishes.
const INTRODUCTIONS: Duration = Duration::from_millis(300);

pub(super) struct Topics {
    node: Node,
    created: Instant,
    subscriptions: Pool<QosChoice, TopicSubscription>,
    publishers: Pool<Qos, TopicPublisher>,
    clock: Clock,
}

impl Topics {
    pub(super) fn new(node: &Node, clock: Clock) -> Self {
        let (subscriptions, publishers) = (Pool::new(node, usize::MAX), Pool::new(node, usize::MAX));
        Self { node: node.clone(), created: Instant::now(), subscriptions, publishers, clock }
    }

    pub(super) fn subscription(
        &self,
        topic: &Name,
        ty: &'static MessageType,
        choice: QosChoice,
    ) -> rcl::Result<Arc<TopicSubscription>> {
        self.publishers.make_way(topic, ty.name())?;
        self.subscriptions
            .get(topic, ty.name(), choice, || TopicSubscription::new(&self.node, topic, ty, choice))
    }

    pub(super) fn publisher(
        &self,
        topic: &Name,
        ty: &'static MessageType,
        qos: Qos,
    ) -> rcl::Result<Arc<TopicPublisher>> {
        self.subscriptions.make_way(topic, ty.name())?;
        self.publishers.get(topic, ty.name(), qos, || {
            TopicPublisher::new(&self.node, topic, ty, qos, &self.clock, self.created + INTRODUCTIONS)
        })
    }

    pub(super) fn release_unused(&self) {
        self.subscriptions.sweep();
        self.publishers.sweep();
    }

    /// Blocks until all that was published has been received, for `limit` at most.
    pub(super) fn flush(&self, limit: Duration) {
        let deadline = Instant::now() + limit;
        for publisher in self.publishers.all() {
            while publisher.is_sending() && Instant::now() < deadline {
                std::thread::sleep(Duration::from_millis(1));
            }
            if publisher.publisher.acknowledged(deadline.saturating_duration_since(Instant::now()))
                != Ok(true)
            {
                tracing::debug!("a subscriber of {} has not confirmed the last message", publisher.topic);
            }
        }
    }
}
