//! Publishers, and the thread that builds and sends their messages.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::fields::Draft;
use crate::ros::rcl::{self, Clock, GraphWatcher, MessageType, Name, Node, Publisher, Qos};

/// How many messages can wait to be sent.
const BACKLOG: usize = 100_000;

/// A publisher that leaves with the same QoS share.
pub(super) struct Outlet {
    node: Node,
    pub(super) topic: Name,
    ty: &'static MessageType,
    qos: Qos,
    pub(super) publisher: Publisher,
    pub(super) created: Instant,
    /// How many subscriptions in the graph can hear it, and since when.
    audience: Mutex<(usize, Instant)>,
}

impl Outlet {
    pub(super) fn new(
        node: &Node,
        topic: &Name,
        ty: &'static MessageType,
        qos: Qos,
    ) -> rcl::Result<Arc<Self>> {
        let (publisher, created) = (Publisher::new(node, topic, ty, qos)?, Instant::now());
        let audience = Mutex::new((0, created));
        let outlet = Arc::new(Self {
            node: node.clone(),
            topic: topic.clone(),
            ty,
            qos,
            publisher,
            created,
            audience,
        });
        node.watch_graph(Arc::<Self>::downgrade(&outlet));
        outlet.graph_changed();
        Ok(outlet)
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

impl GraphWatcher for Outlet {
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

/// Sends messages in the order in which they are posted.
pub(super) struct Outbox {
    queue: mpsc::Sender<Post>,
    waiting: Arc<AtomicUsize>,
}

enum Post {
    Message(Arc<Outlet>, Draft),
    Flush(mpsc::Sender<()>),
}

impl Outbox {
    /// The thread ends with the outbox.
    pub(super) fn new(clock: Clock) -> std::io::Result<Self> {
        let (queue, posts) = mpsc::channel();
        let waiting = Arc::new(AtomicUsize::new(0));
        let count = waiting.clone();
        thread::Builder::new().name("ros-publish".into()).spawn(move || {
            for post in posts {
                match post {
                    Post::Message(outlet, draft) => {
                        let sent = draft.build(clock()).and_then(|message| {
                            outlet.publisher.publish(&message).map_err(|error| error.to_string())
                        });
                        count.fetch_sub(1, Ordering::Relaxed);
                        if let Err(error) = sent {
                            tracing::error!("cannot publish on {}: {error}", outlet.topic);
                        }
                    }
                    Post::Flush(done) => drop(done),
                }
            }
        })?;
        Ok(Self { queue, waiting })
    }

    pub(super) fn post(&self, outlet: &Arc<Outlet>, draft: Draft) -> Result<(), String> {
        if self.waiting.load(Ordering::Relaxed) >= BACKLOG {
            return Err(format!(
                "cannot publish on {}: {BACKLOG} messages are waiting to be sent",
                outlet.topic
            ));
        }
        self.waiting.fetch_add(1, Ordering::Relaxed);
        self.queue
            .send(Post::Message(outlet.clone(), draft))
            .map_err(|_| "the publishing thread has ended".into())
    }

    /// Blocks until all that was posted has been sent, for `limit` at most.
    pub(super) fn flush(&self, limit: Duration) {
        let (done, flushed) = mpsc::channel();
        if self.queue.send(Post::Flush(done)).is_ok() {
            // The sender's drop is the signal.
            let _ = flushed.recv_timeout(limit);
        }
    }
}
