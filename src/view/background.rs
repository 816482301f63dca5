//! The threads that viewers run on, so that none of them can hold up the executor.

use std::io;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};
use tokio::sync::oneshot;

use super::Error;

/// How long a drop waits for the last tick to go out. A disk may hang for ever.
const GRACE: Duration = Duration::from_secs(1);

/// A thread that is told to finish when this is dropped.
pub struct Background {
    stop: Option<oneshot::Sender<()>>,
    finished: parking_lot::Mutex<Receiver<()>>,
}

impl Background {
    /// Runs `work` to its end. Its argument resolves when it should finish.
    pub fn spawn(
        name: &str,
        work: impl AsyncFnOnce(oneshot::Receiver<()>) + Send + 'static,
    ) -> Result<Self, Error> {
        let runtime = runtime().map_err(Error::Start)?;
        let (stop, stopped) = oneshot::channel();
        let (running, finished) = mpsc::channel();
        let thread = std::thread::Builder::new().name(name.into());
        let body = move || {
            runtime.block_on(work(stopped));
            runtime.shutdown_background();
            drop(running);
        };
        thread.spawn(body).map_err(Error::Start)?;
        Ok(Self { stop: Some(stop), finished: finished.into() })
    }

    /// Calls `step(false)` again and again, pausing for as long as it returns, and `step(true)` at the end.
    pub fn repeat(
        name: &str,
        mut step: impl FnMut(bool) -> Duration + Send + 'static,
    ) -> Result<Self, Error> {
        Self::spawn(name, async move |mut stop| {
            while tokio::time::timeout(step(false), &mut stop).await.is_err() {}
            step(true);
        })
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.stop = None;
        if self.finished.get_mut().recv_timeout(GRACE) == Err(RecvTimeoutError::Timeout) {
            tracing::warn!("gave up waiting for the last tick to be recorded or sent");
        }
    }
}

pub fn runtime() -> io::Result<Runtime> {
    Builder::new_current_thread().enable_all().build()
}
