//! Runs a viewer on the ambient tokio runtime, without blocking it and without a thread while there is no work.

use std::time::Duration;

use tokio::sync::oneshot;
use tokio::task::{JoinHandle, spawn_blocking};
use tokio::time::timeout;

/// How long the exit waits for the last tick to go out. A disk may hang for ever.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);

/// A reader of snapshots that works at intervals.
pub trait Viewer: Send + 'static {
    /// The pause until the next look for work.
    fn period(&self) -> Duration;
    /// Whether to call `work`. It must not block.
    fn has_work(&self) -> bool;
    /// May block. After the `last` call the viewer is dropped.
    fn work(&mut self, last: bool);
}

/// A viewer at work. It also ends when this is dropped, but then nothing waits for the last tick.
#[must_use]
pub struct ViewerTask {
    stop: oneshot::Sender<()>,
    task: JoinHandle<()>,
}

impl ViewerTask {
    pub(super) fn spawn(mut viewer: impl Viewer) -> Self {
        let (stop, mut stopped) = oneshot::channel();
        let task = tokio::spawn(async move {
            let mut last = false;
            loop {
                if viewer.has_work() {
                    let work = move || {
                        viewer.work(last);
                        viewer
                    };
                    let Ok(returned) = spawn_blocking(work).await else { return };
                    viewer = returned;
                }
                if last {
                    return;
                }
                last = timeout(viewer.period(), &mut stopped).await.is_ok();
            }
        });
        Self { stop, task }
    }

    /// Ends the viewer, and waits at most a second for the last tick to be recorded or sent.
    ///
    /// Its work may still hang afterwards, so the runtime must be shut down without waiting for it.
    pub async fn close(self) {
        drop(self.stop);
        if timeout(CLOSE_TIMEOUT, self.task).await.is_err() {
            tracing::warn!("gave up waiting for the last tick to be recorded or sent");
        }
    }
}
