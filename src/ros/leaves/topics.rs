//! The publishers and subscriptions of all trees, and when they count as connected.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::publisher::TopicPublisher;
use super::qos::QosChoice;
use super::subscription::TopicSubscription;
use crate::ros::client::Pool;
use crate::ros::rcl::{self, Clock, MessageType, Name, Node, Qos};

/// An entity that has found no peer in this time is not waited for in full again at each start.
const DISCOVERY: Duration = Duration::from_secs(1);
/// The time that a peer needs to be discovered, or to match an entity of ours, once its process is known.
const SETTLING: Duration = Duration::from_millis(100);
/// A new node's first subscriber may not be its only one, so it listens this long before it publishes.
const INTRODUCTIONS: Duration = Duration::from_millis(400);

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
        self.publishers
            .get(topic, ty.name(), qos, || TopicPublisher::new(&self.node, topic, ty, qos, &self.clock))
    }

    /// Says whether a subscription has a message, or is not likely to get one.
    pub(super) fn subscription_readiness(
        subscription: &Arc<TopicSubscription>,
    ) -> impl FnMut() -> bool + Send + 'static {
        let (subscription, loaded) = (subscription.clone(), Instant::now());
        move || {
            subscription.silence().is_none()
                || (!subscription.has_publishers() && is_alone(subscription.created, loaded))
        }
    }

    /// Says whether a message would reach all of an publisher's subscribers.
    pub(super) fn publisher_readiness(
        &self,
        publisher: &Arc<TopicPublisher>,
    ) -> impl FnMut() -> bool + Send + 'static {
        let (publisher, joined, loaded) = (publisher.clone(), self.created, Instant::now());
        move || match publisher.has_subscribers() {
            true => joined.elapsed() >= INTRODUCTIONS && publisher.reaches_all(SETTLING),
            false => is_alone(publisher.created, loaded),
        }
    }

    /// Waits while an entity has no peer and the node may not have found them all.
    pub(super) async fn discovered(&self) {
        let all_have_peers = || {
            self.subscriptions.all().iter().all(|subscription| subscription.has_publishers())
                && self.publishers.all().iter().all(|publisher| publisher.has_subscribers())
        };
        while self.node.is_discovering() && !all_have_peers() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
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

/// Whether an entity without a peer has waited long enough for one.
fn is_alone(created: Instant, loaded: Instant) -> bool {
    created.elapsed() >= DISCOVERY && loaded.elapsed() >= SETTLING
}
