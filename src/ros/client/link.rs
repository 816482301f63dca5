//! Reaching a server: waiting for it to appear, and not overrunning it.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, sleep, timeout_at};

use super::{Caller, Terms};
use crate::ros::rcl::{Name, Qos};

/// How long a server is out of the graph before it counts as lost. Its last reply can arrive after the news.
pub(super) const LOSS_GRACE: Duration = Duration::from_millis(250);

/// Matching follows discovery without an event of its own, so a leaf that waits for its server looks this often.
pub(super) const CONNECT_PERIOD: Duration = Duration::from_millis(10);

/// The time after `span`, however long that is.
pub(super) fn after(start: Instant, span: Duration) -> Instant {
    start + span.min(Duration::from_secs(u32::MAX.into()))
}

pub(super) fn seconds(span: Duration) -> String {
    format!("{} s", span.as_secs_f64())
}

/// What both kinds of client can say of their server.
pub(super) trait Link {
    /// `action` or `service`.
    const KIND: &str;
    fn name(&self) -> &Name;
    fn type_name(&self) -> &str;
    fn is_connected(&self) -> bool;
    /// The types under which the name is in the graph.
    fn types_in_graph(&self) -> Vec<String>;

    fn server(&self) -> String {
        format!("{} server {}", Self::KIND, self.name())
    }
}

/// Waits for the server, for `limit` at most.
pub(super) async fn connect(link: &impl Link, caller: &impl Caller, limit: Duration) -> Result<(), String> {
    if link.is_connected() {
        return Ok(());
    }
    caller.note(format!("waiting for {}", link.server()));
    let deadline = after(Instant::now(), limit);
    while !link.is_connected() {
        if Instant::now() >= deadline {
            let other = link.types_in_graph().into_iter().find(|ty| ty != link.type_name());
            return Err(match other {
                Some(other) => format!(
                    "{} has the type {}, not {}",
                    link.server(),
                    other.escape_debug(),
                    link.type_name()
                ),
                None => format!("{} did not appear within {}", link.server(), seconds(limit)),
            });
        }
        sleep(CONNECT_PERIOD).await;
    }
    Ok(())
}

/// Limits the unanswered requests to one service. By default a server queues ten, and drops the oldest for a new one.
pub(super) struct Window {
    places: Semaphore,
    last_answer: Mutex<Instant>,
}

impl Window {
    pub(super) fn new() -> Self {
        Self { places: Semaphore::new(Qos::DEFAULT.depth), last_answer: Mutex::new(Instant::now()) }
    }

    /// Waits for a place, in the order of arrival.
    pub(super) async fn place(&self) -> SemaphorePermit<'_> {
        self.places.acquire().await.expect("the semaphore is never closed")
    }

    /// Waits for a place as long as the server keeps answering. An urgent request needs none.
    pub(super) async fn enter(
        &self,
        link: &impl Link,
        caller: &impl Caller,
        terms: Terms,
    ) -> Result<Option<SemaphorePermit<'_>>, String> {
        match self.places.try_acquire() {
            Ok(place) => return Ok(Some(place)),
            Err(_) if terms.urgent => return Ok(None),
            Err(_) => caller.note(format!("waiting for {} to answer earlier requests", link.server())),
        }
        let mut place = std::pin::pin!(self.place());
        let mut since = Instant::now();
        loop {
            if let Ok(place) = timeout_at(after(since, terms.server_timeout), &mut place).await {
                return Ok(Some(place));
            }
            let last_answer = *self.last_answer.lock();
            if last_answer <= since {
                return Err(format!(
                    "{} answered no earlier request within {}",
                    link.server(),
                    seconds(terms.server_timeout)
                ));
            }
            since = last_answer;
        }
    }

    pub(super) fn answered(&self) {
        *self.last_answer.lock() = Instant::now();
    }
}
