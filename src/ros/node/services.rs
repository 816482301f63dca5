//! `~/start` and `~/stop`.

use std::sync::Arc;

use r2r::ServiceRequest;
use r2r::std_srvs::srv::Trigger;
use tokio::sync::Semaphore;

use super::endpoints::{Endpoints, respond};
use super::mission::Mission;
use super::starter::StartError;
use crate::executor::{Permit, Refusal, StopReport};
use crate::runtime;
use crate::text::printable;

/// The most replies that may be owed on one service. A further request is answered at once, as failed.
/// They can all fall due at once, and must then fit in the queue of the service.
const PENDING: usize = 64;
/// The most replies that are being sent on one service, each by a thread.
const SENDERS: usize = 4;

/// Each request takes effect in its handler, so in the order of arrival. Only its reply waits.
pub fn offer(endpoints: &mut Endpoints, mission: &Mission) -> r2r::Result<()> {
    let (mission, executor) = (mission.clone(), mission.starter.executor.clone());
    let (starts, stops) = (Replies::new(), Replies::new());
    endpoints.offer("~/start", move |request| {
        let (permit, mission) = (mission.starter.executor.admit(), mission.clone());
        starts.give(request, async move { start(&mission, permit).await.map_err(|error| error.to_string()) });
    })?;
    endpoints.offer("~/stop", move |request| {
        let report = executor.stop();
        stops.give(request, async move { verdict(report.await) });
    })
}

async fn start(mission: &Mission, permit: Result<Permit, Refusal>) -> Result<String, StartError> {
    let (permit, left) = (permit?, mission.starter.executor.left());
    let started = format!("started {}", mission.start(permit, Vec::new()).await?.tree_id);
    Ok(if left.is_empty() { started } else { format!("{started}; left from before: {}", left.join("; ")) })
}

fn verdict(report: StopReport) -> Result<String, String> {
    let done = if report.was_running { "stopped" } else { "no run was on" };
    if report.left.is_empty() {
        Ok(done.into())
    } else {
        Err(format!("{done}, but {}", report.left.join("; ")))
    }
}

/// The replies that one service owes.
struct Replies {
    pending: Arc<Semaphore>,
    senders: Arc<Semaphore>,
}

impl Replies {
    fn new() -> Self {
        Self { pending: Semaphore::new(PENDING).into(), senders: Semaphore::new(SENDERS).into() }
    }

    fn give(
        &self,
        request: ServiceRequest<Trigger::Service>,
        outcome: impl Future<Output = Result<String, String>> + Send + 'static,
    ) {
        let Ok(place) = self.pending.clone().try_acquire_owned() else {
            let message = format!("{PENDING} earlier requests still await their answers");
            return respond(request, Trigger::Response { success: false, message });
        };
        let senders = self.senders.clone();
        runtime::handle().spawn(async move {
            let outcome = outcome.await;
            let (Ok(message) | Err(message)) = &outcome;
            // r2r panics on a NUL.
            let lines: Vec<_> = message.lines().map(printable).collect();
            let response = Trigger::Response { success: outcome.is_ok(), message: lines.join("\n") };
            // The middleware blocks while it looks for a client that it has not matched.
            let turn = senders.acquire_owned().await;
            tokio::task::spawn_blocking(move || (respond(request, response), drop((turn, place))));
        });
    }
}
