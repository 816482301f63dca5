//! When `~/status` is published: on every tick, and once a second between runs, while anyone subscribes.

mod encode;

use std::sync::Arc;
use std::time::{Duration, Instant};

use r2r::{PublisherUntyped, QosProfile};
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;
use tokio::time::{MissedTickBehavior, interval};

use self::encode::Encoder;
use super::clock::RosClock;
use super::endpoints::Endpoints;
use super::runner::{Feed, Runner};
use crate::executor::Snapshot;

const REPEAT: Duration = Duration::from_secs(1);
/// r2r has no event for a new subscriber.
const SUBSCRIBER_POLL: Duration = Duration::from_millis(50);
/// How many messages are kept for a subscriber that has not acknowledged them.
const DEPTH: usize = 256;

/// The task that publishes the topic.
pub struct StatusTopic {
    close: oneshot::Sender<()>,
    task: JoinHandle<()>,
}

impl StatusTopic {
    pub fn start(
        endpoints: &mut Endpoints,
        runner: Arc<Runner>,
        starts: mpsc::UnboundedReceiver<Feed>,
        clock: RosClock,
    ) -> r2r::Result<Self> {
        let qos = QosProfile::default().reliable().keep_last(DEPTH);
        let publisher = endpoints.raw_publisher("~/status", "diagnostic_msgs/msg/DiagnosticArray", qos)?;
        let encoder = Encoder::new(&endpoints.name().full);
        let reporter = Reporter { publisher, encoder, runner, clock, feed: None, subscribers: 0, sent: None };
        let (close, closed) = oneshot::channel();
        Ok(Self { close, task: tokio::spawn(reporter.work(starts, closed)) })
    }

    /// Publishes the snapshots that are still queued, and ends.
    pub async fn close(self) {
        drop(self.close);
        let _ = self.task.await;
    }
}

struct Reporter {
    publisher: PublisherUntyped,
    encoder: Encoder,
    runner: Arc<Runner>,
    clock: RosClock,
    /// Held only while there are subscribers, since it makes the executor take snapshots.
    feed: Option<Feed>,
    subscribers: usize,
    /// When the last message went out, unless a subscriber has come since.
    sent: Option<Instant>,
}

impl Reporter {
    async fn work(mut self, mut starts: mpsc::UnboundedReceiver<Feed>, mut closed: oneshot::Receiver<()>) {
        let mut poll = interval(SUBSCRIBER_POLL);
        poll.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                biased;
                // Whoever subscribed just before a start still gets its first tick.
                Some(feed) = starts.recv() => self.count_subscribers(|_| feed),
                _ = poll.tick() => {
                    self.count_subscribers(|runner| runner.executor.subscribe());
                    self.repeat();
                }
                snapshot = next(&mut self.feed) => match snapshot {
                    Ok(snapshot) => self.publish(&snapshot, self.clock.at(snapshot.time)),
                    Err(cause) => tracing::warn!("~/status cannot keep up with the ticks: {cause}"),
                },
                _ = &mut closed => return,
            }
        }
    }

    fn count_subscribers(&mut self, open: impl FnOnce(&Runner) -> Feed) {
        let count = self.publisher.get_inter_process_subscription_count().unwrap_or(0);
        if count > std::mem::replace(&mut self.subscribers, count) {
            self.sent = None;
        }
        self.feed = (count > 0).then(|| self.feed.take().unwrap_or_else(|| open(&self.runner)));
    }

    /// Never during a start, where the last run's result would pass for the new one's.
    fn repeat(&mut self) {
        let due = self.sent.is_none_or(|sent| sent.elapsed() + SUBSCRIBER_POLL / 2 >= REPEAT);
        if !due || !self.feed.as_ref().is_some_and(Feed::is_empty) || self.runner.is_busy() {
            return;
        }
        let now = self.clock.now();
        match (self.runner.executor.latest(), self.runner.fault()) {
            (Some(snapshot), None) => self.publish(&snapshot, now),
            (Some(snapshot), _) if snapshot.run > 0 => self.publish(&snapshot, now),
            (_, Some(fault)) => {
                self.encoder.unloadable(&fault, now);
                self.send();
            }
            (None, None) => {}
        }
    }

    fn publish(&mut self, snapshot: &Snapshot, stamp: Duration) {
        self.encoder.snapshot(snapshot, stamp);
        self.send();
    }

    fn send(&mut self) {
        self.sent = Some(Instant::now());
        if let Err(cause) = self.publisher.publish_raw(self.encoder.message()) {
            tracing::debug!("cannot publish ~/status: {cause}");
        }
    }
}

async fn next(feed: &mut Option<Feed>) -> Result<Arc<Snapshot>, RecvError> {
    match feed {
        Some(feed) => feed.recv().await,
        None => std::future::pending().await,
    }
}
