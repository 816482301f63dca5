//! The two topics that the rqt plugin and `bt_exec watch` read.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::broadcast::Receiver;

use super::Error;
use super::background::Background;
use super::capture::{Capture, drain};
use super::encode::Encoder;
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
pub trait Outlet: Send + 'static {
    /// Whether anyone reads the ticks.
    fn watched(&self) -> bool;
    /// Publishes on [`OUTLINE_TOPIC`].
    fn outline(&self, json: String);
    /// Publishes on [`TICKS_TOPIC`].
    fn ticks(&self, json: String);
}

/// Sends an executor's runs to an outlet while that is watched, until it is dropped.
pub struct Live {
    _thread: Background,
}

impl Live {
    /// Starts the thread.
    pub fn start(executor: &Executor, outlet: impl Outlet) -> Result<Self, Error> {
        let mut stream =
            Stream { executor: executor.clone(), outlet, feed: None, run: None, keyed: Instant::now() };
        let step = move |_| {
            stream.send();
            if stream.feed.is_some() { BATCH_PERIOD } else { UNWATCHED_PERIOD }
        };
        Ok(Self { _thread: Background::repeat("bt_view", step)? })
    }
}

struct Stream<O> {
    executor: Executor,
    outlet: O,
    feed: Option<Receiver<Arc<Snapshot>>>,
    run: Option<(Capture, Encoder)>,
    keyed: Instant,
}

impl<O: Outlet> Stream<O> {
    fn send(&mut self) {
        if !self.outlet.watched() {
            self.feed = None;
            return;
        }
        let joined = self.feed.is_none();
        let feed = self.feed.get_or_insert_with(|| self.executor.subscribe());
        let latest = self.executor.latest();
        let mut snapshots: Vec<_> = drain(feed).collect();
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
            self.outlet.ticks(encoder.batch().json);
        }
    }

    fn push(&mut self, snapshot: &Snapshot) {
        if let Some((_, mut ended)) = self.run.take_if(|(capture, _)| !capture.covers(snapshot))
            && ended.has_news()
        {
            self.outlet.ticks(ended.batch().json);
        }
        let (capture, encoder) = self.run.get_or_insert_with(|| {
            let capture = Capture::new(snapshot);
            let (encoder, outline) = Encoder::new(capture.outline());
            self.outlet.outline(outline);
            (capture, encoder)
        });
        capture.encode(snapshot, encoder);
    }
}
