//! The publishers and subscriptions of all trees, and when they count as connected.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::feed::Feed;
use super::outlet::{Outbox, Outlet};
use super::qos::Wish;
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
    feeds: Pool<Wish, Feed>,
    outlets: Pool<Qos, Outlet>,
    pub(super) outbox: Arc<Outbox>,
}

impl Topics {
    pub(super) fn new(node: &Node, clock: Clock) -> rcl::Result<Self> {
        let outbox =
            Outbox::new(clock).map_err(|error| rcl::Error::new(format!("cannot start a thread: {error}")))?;
        let (feeds, outlets) = (Pool::new(node, usize::MAX), Pool::new(node, usize::MAX));
        Ok(Self { node: node.clone(), created: Instant::now(), feeds, outlets, outbox: Arc::new(outbox) })
    }

    pub(super) fn feed(&self, topic: &Name, ty: &'static MessageType, wish: Wish) -> rcl::Result<Arc<Feed>> {
        self.outlets.make_way(topic, ty.name())?;
        self.feeds.get(topic, ty.name(), wish, || Feed::new(&self.node, topic, ty, wish))
    }

    pub(super) fn outlet(
        &self,
        topic: &Name,
        ty: &'static MessageType,
        qos: Qos,
    ) -> rcl::Result<Arc<Outlet>> {
        self.feeds.make_way(topic, ty.name())?;
        self.outlets.get(topic, ty.name(), qos, || Outlet::new(&self.node, topic, ty, qos))
    }

    /// Says whether a feed has a message, or is not likely to get one.
    pub(super) fn feed_readiness(feed: &Arc<Feed>) -> impl FnMut() -> bool + Send + 'static {
        let (feed, loaded) = (feed.clone(), Instant::now());
        move || feed.silence().is_none() || (!feed.has_publishers() && is_alone(feed.created, loaded))
    }

    /// Says whether a message would reach all of an outlet's subscribers.
    pub(super) fn outlet_readiness(&self, outlet: &Arc<Outlet>) -> impl FnMut() -> bool + Send + 'static {
        let (outlet, joined, loaded) = (outlet.clone(), self.created, Instant::now());
        move || match outlet.has_subscribers() {
            true => joined.elapsed() >= INTRODUCTIONS && outlet.reaches_all(SETTLING),
            false => is_alone(outlet.created, loaded),
        }
    }

    /// Waits while an entity has no peer and the node may not have found them all.
    pub(super) async fn discovered(&self) {
        let all_have_peers = || {
            self.feeds.all().iter().all(|feed| feed.has_publishers())
                && self.outlets.all().iter().all(|outlet| outlet.has_subscribers())
        };
        while self.node.is_discovering() && !all_have_peers() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }

    pub(super) fn release_unused(&self) {
        self.feeds.sweep();
        self.outlets.sweep();
    }

    /// Blocks until all that was published has been received, for `limit` at most.
    pub(super) fn flush(&self, limit: Duration) {
        let deadline = Instant::now() + limit;
        self.outbox.flush(limit);
        for outlet in self.outlets.all() {
            if outlet.publisher.acknowledged(deadline.saturating_duration_since(Instant::now())) != Ok(true) {
                tracing::debug!("a subscriber of {} has not confirmed the last message", outlet.topic);
            }
        }
    }
}

/// Whether an entity without a peer has waited long enough for one.
fn is_alone(created: Instant, loaded: Instant) -> bool {
    created.elapsed() >= DISCOVERY && loaded.elapsed() >= SETTLING
}
