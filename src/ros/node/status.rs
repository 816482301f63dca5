//! When `~/status` is published: on every tick, and once a second between runs, while anyone subscribes.

mod encode;

use std::sync::Arc;
use std::time::Duration;

use r2r::{PublisherUntyped, QosProfile};
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep_until};

use self::encode::Encoder;
use super::endpoints::Endpoints;
use super::starter::{SnapshotStream, Starter};
use crate::executor::Snapshot;
use crate::ros::vital;

const REPEAT: Duration = Duration::from_secs(1);
/// How soon a repeat is tried again if there was nothing to repeat.
const RETRY: Duration = Duration::from_millis(50);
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
        starter: Arc<Starter>,
        starts: mpsc::UnboundedReceiver<SnapshotStream>,
    ) -> r2r::Result<Self> {
        let qos = QosProfile::default().reliable().keep_last(DEPTH);
        let publisher = endpoints.raw_publisher("~/status", "diagnostic_msgs/msg/DiagnosticArray", qos)?;
        let subscribers = endpoints.watch_subscribers(publisher.clone());
        let encoder = Encoder::new(&endpoints.name().full);
        let (snapshots, repeat_at) = (None, Instant::now());
        let reporter = StatusPublisher { publisher, encoder, starter, snapshots, subscribers: 0, repeat_at };
        let (close, closed) = oneshot::channel();
        Ok(Self { close, task: vital::spawn_task("~/status", reporter.work(starts, subscribers, closed)) })
    }

    /// Publishes the snapshots that are still queued, and ends.
    pub async fn close(self) {
        drop(self.close);
        let _ = self.task.await;
    }
}

struct StatusPublisher {
    publisher: PublisherUntyped,
    encoder: Encoder,
    starter: Arc<Starter>,
    /// Held only while there are subscribers, since it makes the executor take snapshots.
    snapshots: Option<SnapshotStream>,
    subscribers: usize,
    repeat_at: Instant,
}

impl StatusPublisher {
    async fn work(
        mut self,
        mut starts: mpsc::UnboundedReceiver<SnapshotStream>,
        mut subscribers: watch::Receiver<usize>,
        mut closed: oneshot::Receiver<()>,
    ) {
        loop {
            tokio::select! {
                biased;
                // Whoever subscribed just before a start still gets its first tick.
                Some(snapshots) = starts.recv() => self.count_subscribers(|_| snapshots),
                Ok(()) = subscribers.changed() => self.count_subscribers(|starter| starter.executor.subscribe()),
                snapshot = next(&mut self.snapshots) => match snapshot {
                    Ok(snapshot) => self.publish(&snapshot, self.starter.clock.at(snapshot.time)),
                    Err(cause) => tracing::warn!("~/status cannot keep up with the ticks: {cause}"),
                },
                _ = &mut closed => return,
                () = sleep_until(self.repeat_at), if self.snapshots.is_some() => self.repeat(),
            }
        }
    }

    fn count_subscribers(&mut self, open: impl FnOnce(&Starter) -> SnapshotStream) {
        let count = self.publisher.get_inter_process_subscription_count().unwrap_or(0);
        if count > std::mem::replace(&mut self.subscribers, count) {
            self.repeat_at = Instant::now();
        }
        self.snapshots = (count > 0).then(|| self.snapshots.take().unwrap_or_else(|| open(&self.starter)));
    }

    /// Never during a start, where the last run's result would pass for the new one's.
    fn repeat(&mut self) {
        self.repeat_at = Instant::now() + RETRY;
        if self.starter.executor.is_running()
            || !self.snapshots.as_ref().is_some_and(SnapshotStream::is_empty)
        {
            return;
        }
        let now = self.starter.clock.now();
        let fault = self.starter.fault.lock().clone();
        match (self.starter.executor.latest(), fault) {
            (Some(snapshot), None) => self.publish(&snapshot, now),
            (Some(snapshot), _) if snapshot.run > 0 => self.publish(&snapshot, now),
            (_, Some(fault)) => {
                self.encoder.unloadable(&fault, &self.starter.executor.left(), now);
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
        self.repeat_at = Instant::now() + REPEAT;
        if let Err(cause) = self.publisher.publish_raw(self.encoder.message()) {
            tracing::debug!("cannot publish ~/status: {cause}");
        }
    }
}

async fn next(snapshots: &mut Option<SnapshotStream>) -> Result<Arc<Snapshot>, RecvError> {
    match snapshots {
        Some(snapshots) => snapshots.recv().await,
        None => std::future::pending().await,
    }
}
