//! The two topics that the rqt plugin and `bt_exec watch` read.

use std::time::{Duration, Instant};

use super::capture::{Capture, Snapshots, USUAL_RUN_BYTES, drain};
use super::encode::RunEncoder;
use super::task::{Viewer, ViewerTask};
use crate::blackboard::Text;
use crate::executor::{Executor, RunState, Snapshot};

/// The latched topic, under the node's name, that holds the current run's outline.
pub const OUTLINE_TOPIC: &str = "view/outline";
/// The topic, under the node's name, that carries batches of ticks.
pub const TICKS_TOPIC: &str = "view/ticks";

const BATCH_PERIOD: Duration = Duration::from_millis(40);
const UNWATCHED_PERIOD: Duration = Duration::from_millis(250);
/// The longest that a late reader waits to start. Between runs this is the heartbeat.
const KEY_PERIOD: Duration = Duration::from_millis(500);

/// Where the messages go.
pub trait LiveTopics: Send + 'static {
    /// Whether anyone reads the ticks. It must not block.
    fn watched(&self) -> bool;
    /// Publishes on [`OUTLINE_TOPIC`].
    fn outline(&self, json: String);
    /// Publishes on [`TICKS_TOPIC`].
    fn ticks(&self, json: String);
}

/// Publishes the runs of the executor that is called `name`, while `topics` are watched.
pub fn publish_live(executor: &Executor, name: &str, topics: impl LiveTopics) -> ViewerTask {
    let (executor, name) = (executor.clone(), name.into());
    ViewerTask::spawn(LiveView {
        executor,
        name,
        topics,
        subscription: None,
        run: None,
        keyed: Instant::now(),
    })
}

struct LiveView<T> {
    executor: Executor,
    name: Text,
    topics: T,
    subscription: Option<Snapshots>,
    run: Option<(Capture, RunEncoder)>,
    keyed: Instant,
}

impl<T: LiveTopics> Viewer for LiveView<T> {
    fn period(&self) -> Duration {
        if self.subscription.is_some() { BATCH_PERIOD } else { UNWATCHED_PERIOD }
    }

    fn has_work(&self) -> bool {
        match &self.subscription {
            Some(snapshots) => !snapshots.is_empty() || self.keyed.elapsed() >= KEY_PERIOD,
            None => self.topics.watched(),
        }
    }

    fn work(&mut self, _: bool) {
        if !self.topics.watched() {
            self.subscription = None;
            return;
        }
        let joined = self.subscription.is_none();
        let subscription = self.subscription.get_or_insert_with(|| self.executor.subscribe_in_detail());
        let latest = self.executor.latest();
        let mut snapshots: Vec<_> = drain(subscription).collect();
        if joined && snapshots.is_empty() {
            // Unwatched ticks leave no snapshot, so a running tree's latest is out of date.
            snapshots.extend(latest.filter(|latest| latest.state != RunState::Running));
            if snapshots.is_empty() {
                return;
            }
        }
        let key_due = joined || self.keyed.elapsed() >= KEY_PERIOD;
        if let (true, Some((_, encoder))) = (key_due, &mut self.run) {
            encoder.request_key();
            self.keyed = Instant::now();
        }
        for snapshot in &snapshots {
            self.push(snapshot);
        }
        if let (true, Some((_, encoder))) = (key_due || !snapshots.is_empty(), &mut self.run) {
            self.topics.ticks(encoder.batch().json);
        }
    }
}

impl<T: LiveTopics> LiveView<T> {
    fn push(&mut self, snapshot: &Snapshot) {
        if let Some((_, mut ended)) = self.run.take_if(|(capture, _)| !capture.covers(snapshot))
            && ended.has_news()
        {
            self.topics.ticks(ended.batch().json);
        }
        let (capture, encoder) = self.run.get_or_insert_with(|| {
            let capture = Capture::new(snapshot, USUAL_RUN_BYTES);
            let (encoder, outline) = RunEncoder::new(capture.outline(&self.name));
            self.topics.outline(outline);
            (capture, encoder)
        });
        capture.encode(snapshot, encoder);
    }
}
