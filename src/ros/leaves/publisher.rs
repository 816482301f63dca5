//! A publisher, whose messages are built and sent off the tick thread.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::fields::Draft;
use crate::ros::rcl::{self, Clock, GraphWatcher, MessageType, Name, Node, Publisher, Qos};
use crate::runtime;

/// How many messages can wait to be sent.
const BACKLOG: usize = 100_000;

/// A publisher that leaves with the same QoS share.
pub(super) struct TopicPublisher {
    node: Node,
    pub(super) topic: Name,
    ty: &'static MessageType,
    qos: Qos,
    pub(super) publisher: Publisher,
    pub(super) created: Instant,
    /// How many subscriptions in the graph can hear it, and since when.
    audience: Mutex<(usize, Instant)>,
    clock: Clock,
    /// The messages that wait behind the one that is being sent, if one is.
    queue: Mutex<Option<VecDeque<Draft>>>,
}

impl TopicPublisher {
    pub(super) fn new(
        node: &Node,
        topic: &Name,
        ty: &'static MessageType,
        qos: Qos,
        clock: &Clock,
    ) -> rcl::Result<Arc<Self>> {
        let (publisher, created) = (Publisher::new(node, topic, ty, qos)?, Instant::now());
        let audience = Mutex::new((0, created));
        let publisher = Arc::new(Self {
            node: node.clone(),
            topic: topic.clone(),
            ty,
            qos,
            publisher,
            created,
            audience,
            clock: clock.clone(),
            queue: Mutex::default(),
        });
        node.watch_graph(Arc::<Self>::downgrade(&publisher));
        publisher.graph_changed();
        Ok(publisher)
    }

    /// Has the message sent after those that came before it.
    pub(super) fn post(self: &Arc<Self>, draft: Draft) -> Result<(), String> {
        match &mut *self.queue.lock() {
            Some(queue) if queue.len() >= BACKLOG => {
                return Err(format!(
                    "cannot publish on {}: {BACKLOG} messages are waiting to be sent",
                    self.topic
                ));
            }
            Some(queue) => queue.push_back(draft),
            idle => {
                *idle = Some(VecDeque::new());
                let this = self.clone();
                runtime::handle().spawn_blocking(move || this.send_from(draft));
            }
        }
        Ok(())
    }

    fn send_from(&self, first: Draft) {
        let mut next = Some(first);
        while let Some(draft) = next {
            let publish = |message| self.publisher.publish(&message).map_err(|error| error.to_string());
            if let Err(error) = draft.build((self.clock)()).and_then(publish) {
                tracing::error!("cannot publish on {}: {error}", self.topic);
            }
            let mut queue = self.queue.lock();
            next = queue.as_mut().and_then(VecDeque::pop_front);
            queue.take_if(|_| next.is_none());
        }
    }

    pub(super) fn is_sending(&self) -> bool {
        self.queue.lock().is_some()
    }

    pub(super) fn has_subscribers(&self) -> bool {
        self.audience.lock().0 > 0
    }

    /// Whether all subscriptions are matched, and have had `settling` time to match the publisher in turn.
    pub(super) fn reaches_all(&self, settling: Duration) -> bool {
        let (count, since) = *self.audience.lock();
        since.elapsed() >= settling && self.publisher.matched().is_ok_and(|matched| matched >= count)
    }
}

impl GraphWatcher for TopicPublisher {
    fn graph_changed(&self) {
        let mut audience = self.audience.lock();
        let subscriptions = self.node.subscriptions(&self.topic).unwrap_or_default();
        let count = subscriptions
            .iter()
            .filter(|other| other.type_name == self.ty.name() && self.qos.satisfies(other.qos))
            .count();
        *audience = (count, if count > audience.0 { Instant::now() } else { audience.1 });
    }
}
