//! `~/start` and `~/stop`.

use std::sync::Arc;

use r2r::ServiceRequest;
use r2r::std_srvs::srv::Trigger;

use super::endpoints::{Endpoints, respond};
use super::starter::{StartError, Starter};
use crate::executor::{Permit, Refusal, StopReport};
use crate::runtime;
use crate::text::printable;

/// Each request takes effect in its handler, so in the order of arrival. Only its reply waits.
pub fn offer(endpoints: &mut Endpoints, starter: &Arc<Starter>) -> r2r::Result<()> {
    let (starter, executor) = (starter.clone(), starter.executor.clone());
    endpoints.offer("~/start", move |request| {
        let (permit, starter) = (starter.executor.admit(), starter.clone());
        reply(request, async move { start(&starter, permit).await.map_err(|error| error.to_string()) });
    })?;
    endpoints.offer("~/stop", move |request| {
        let report = executor.stop();
        reply(request, async move { verdict(report.await) });
    })
}

async fn start(starter: &Starter, permit: Result<Permit, Refusal>) -> Result<String, StartError> {
    let (permit, left) = (permit?, starter.executor.left());
    let started = format!("started {}", starter.start(permit, Vec::new()).await?.tree_id);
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

fn reply(
    request: ServiceRequest<Trigger::Service>,
    outcome: impl Future<Output = Result<String, String>> + Send + 'static,
) {
    runtime::handle().spawn(async move {
        let outcome = outcome.await;
        let (Ok(message) | Err(message)) = &outcome;
        // r2r panics on a NUL.
        let lines: Vec<_> = message.lines().map(printable).collect();
        let response = Trigger::Response { success: outcome.is_ok(), message: lines.join("\n") };
        // The middleware blocks while it looks for a client that it has not matched.
        tokio::task::spawn_blocking(|| respond(request, response));
    });
}
