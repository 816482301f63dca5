//! Limits the unanswered requests to one service. By default a server queues ten, and drops the oldest for a new one.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, timeout_at};

use super::progress::{NoAnswer, NoAnswerCause};
use super::timing::{after, seconds};
use crate::ros::rcl::Qos;
use crate::worker::Job;

pub(super) struct Window {
    places: Semaphore,
    last_answer: Mutex<Instant>,
}

/// A request's place in a window, which it keeps until this is dropped.
pub(super) struct WindowPermit<'a> {
    window: &'a Window,
    _permit: Option<SemaphorePermit<'a>>,
}

impl Window {
    pub fn new() -> Self {
        Self { places: Semaphore::new(Qos::DEFAULT.depth), last_answer: Mutex::new(Instant::now()) }
    }

    /// Waits for a place, in the order of arrival.
    pub async fn place(&self) -> SemaphorePermit<'_> {
        self.places.acquire().await.expect("the semaphore is never closed")
    }

    /// Waits for a place as long as `server` answers some request within each `limit`. An urgent request needs none.
    pub async fn enter(
        &self,
        server: impl Fn() -> String,
        job: &Job,
        limit: Duration,
        urgent: bool,
    ) -> Result<WindowPermit<'_>, NoAnswer> {
        let permit = self.places.try_acquire().ok();
        if permit.is_some() || urgent {
            return Ok(WindowPermit { window: self, _permit: permit });
        }
        job.note(format!("waiting for {} to answer earlier requests", server()));
        let (mut place, mut since) = (std::pin::pin!(self.place()), Instant::now());
        loop {
            if let Ok(permit) = timeout_at(after(since, limit), &mut place).await {
                return Ok(WindowPermit { window: self, _permit: Some(permit) });
            }
            let last_answer = *self.last_answer.lock();
            if last_answer <= since {
                let reason = format!("{} answered no earlier request within {}", server(), seconds(limit));
                return Err(NoAnswerCause::TimedOut.because(reason));
            }
            since = last_answer;
        }
    }
}

impl WindowPermit<'_> {
    pub fn answered(self) {
        *self.window.last_answer.lock() = Instant::now();
    }
}
