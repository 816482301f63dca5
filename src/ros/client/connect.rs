//! Waiting for a server to appear.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::progress::{NoAnswer, NoAnswerCause};
use super::timing::{CONNECT_PERIOD, after, seconds};
use crate::ros::rcl::Name;
use crate::worker::Job;

/// What both kinds of client can say of their server.
pub(super) trait Connection {
    /// `action` or `service`.
    const ROLE: &str;
    fn name(&self) -> &Name;
    fn type_name(&self) -> &str;
    fn is_connected(&self) -> bool;
    /// The types under which the name is in the graph.
    fn types_in_graph(&self) -> Vec<String>;

    fn server(&self) -> String {
        format!("{} server {}", Self::ROLE, self.name())
    }
}

/// Waits for the server, for `limit` at most.
pub(super) async fn connect(client: &impl Connection, job: &Job, limit: Duration) -> Result<(), NoAnswer> {
    if client.is_connected() {
        return Ok(());
    }
    job.note(format!("waiting for {}", client.server()));
    let deadline = after(Instant::now(), limit);
    while !client.is_connected() {
        if Instant::now() >= deadline {
            let other = client.types_in_graph().into_iter().find(|ty| ty != client.type_name());
            return Err(NoAnswerCause::TimedOut.because(match other {
                Some(other) => format!(
                    "{} has the type {}, not {}",
                    client.server(),
                    other.escape_debug(),
                    client.type_name()
                ),
                None => format!("{} did not appear within {}", client.server(), seconds(limit)),
            }));
        }
        sleep(CONNECT_PERIOD).await;
    }
    Ok(())
}
