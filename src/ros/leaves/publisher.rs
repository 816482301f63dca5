//! A publisher, whose messages are built and sent off the tick thread.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::fields::Draft;
use crate::ros::client::CONNECTING;
use crate::ros::rcl::{self, Clock, GraphWatcher, MessageType, Name, Node, Publisher, Qos};
use crate::runtime;
use crate::tree::BranchFlag;
use crate::worker::RunHold;

/// How many messages, and about how many bytes of them, can wait to be sent.
const MAX_MESSAGES: usize = 100_000;
const MAX_BYTES: usize = 256 << 20;
/// The time that a subscription needs to match a publisher of ours, once that has matched it.
const SETTLING: Duration = Duration::from_millis(100);

/// A message that has not gone out.
pub(super) struct Outgoing {
    pub(super) draft: Draft,
    pub(super) bytes: usize,
    pub(super) branch: BranchFlag,
    pub(super) _hold: Arc<RunHold>,
}

/// A publisher that leaves with the same QoS share.
pub(super) struct TopicPublisher {
    node: Node,
    pub(super) topic: Name,
    ty: &'static MessageType,
    qos: Qos,
    pub(super) publisher: Publisher,
    /// Before this time, the subscribers that the node has found may not be all.
    introduced: Instant,
    /// How many subscriptions in the graph can hear it, and when the newest was found.
    audience: Mutex<(usize, Instant)>,
    clock: Clock,
    queue: Mutex<SendQueue>,
}

#[derive(Default)]
struct SendQueue {
    messages: VecDeque<Outgoing>,
    bytes: usize,
    is_sending: bool,
}

impl TopicPublisher {
    pub(super) fn new(
        node: &Node,
        topic: &Name,
        ty: &'static MessageType,
        qos: Qos,
        clock: &Clock,
        introduced: Instant,
    ) -> rcl::Result<Arc<Self>> {
        let publisher = Arc::new(Self {
            node: node.clone(),
            topic: topic.clone(),
            ty,
            qos,
            publisher: Publisher::new(node, topic, ty, qos)?,
            introduced,
            audience: Mutex::new((0, Instant::now())),
            clock: clock.clone(),
            queue: Mutex::default(),
        });
        publisher.graph_changed();
        node.watch_graph(Arc::<Self>::downgrade(&publisher));
        Ok(publisher)
    }

    /// Has the message sent after those that came before it. One that is sent in a halt has room of its own,
    /// since the queue may be full of those that the halt drops.
    pub(super) fn post(self: &Arc<Self>, message: Outgoing, is_halting: bool) -> Result<(), String> {
        let (mut queue, room) = (self.queue.lock(), 1 + usize::from(is_halting));
        if queue.messages.len() >= room * MAX_MESSAGES || queue.bytes >= room * MAX_BYTES {
            let (topic, count, size) = (&self.topic, queue.messages.len(), queue.bytes >> 20);
            return Err(format!(
                "cannot publish on {topic}: {count} messages ({size} MiB) are waiting to be sent"
            ));
        }
        queue.bytes += message.bytes;
        queue.messages.push_back(message);
        if !std::mem::replace(&mut queue.is_sending, true) {
            let this = self.clone();
            runtime::handle().spawn_blocking(move || this.send_all());
        }
        Ok(())
    }

    fn next(&self) -> Option<Outgoing> {
        let mut queue = self.queue.lock();
        let next = queue.messages.pop_front().inspect(|message| queue.bytes -= message.bytes);
        queue.is_sending = next.is_some();
        next
    }

    fn send_all(&self) {
        // The first counts as being sent from the tick that posted it, however late this thread starts.
        let mut is_first = true;
        while let Some(message) = self.next() {
            let publish = |message| self.publisher.publish(&message).map_err(|error| error.to_string());
            if (std::mem::take(&mut is_first) || !message.branch.is_set())
                && let Err(error) = message.draft.build((self.clock)()).and_then(publish)
            {
                tracing::error!("cannot publish on {}: {error}", self.topic);
            }
        }
    }

    pub(super) fn is_sending(&self) -> bool {
        self.queue.lock().is_sending
    }

    /// Whether a leaf that was first ticked at `since` should wait, because a subscriber could miss its message.
    pub(super) fn is_connecting(&self, since: Instant) -> bool {
        let ((count, found), now) = (*self.audience.lock(), Instant::now());
        if count == 0 {
            return self.node.is_discovering();
        }
        let is_matched = || self.publisher.matched().is_ok_and(|matched| matched >= count);
        now < since.max(self.node.discovery_end()) + CONNECTING
            && (now < self.introduced.max(found + SETTLING) || (now < found + CONNECTING && !is_matched()))
    }
}

impl GraphWatcher for TopicPublisher {
    fn graph_changed(&self) {
        let subscriptions = self.node.subscriptions(&self.topic).unwrap_or_default();
        let count = subscriptions
            .iter()
            .filter(|other| other.type_name == self.ty.name() && self.qos.satisfies(other.qos))
            .count();
        let mut audience = self.audience.lock();
        *audience = (count, if count > audience.0 { Instant::now() } else { audience.1 });
    }
}
