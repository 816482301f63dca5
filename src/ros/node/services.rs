//! `~/start` and `~/stop`.

use std::sync::Arc;

use r2r::std_srvs::srv::Trigger;
use tokio::runtime::Handle;

use super::endpoints::{Endpoints, respond};
use super::runner::{Refusal, Runner, Ticket};
use crate::executor::StopReport;
use crate::text::printable;

/// Each request takes effect in its handler, so in the order of arrival. Only its reply waits.
pub fn offer(endpoints: &mut Endpoints, runner: &Arc<Runner>) -> r2r::Result<()> {
    let (runtime, starter) = (Handle::current(), runner.clone());
    endpoints.offer::<Trigger::Service>("~/start", move |request| {
        let (ticket, runner) = (starter.reserve(), starter.clone());
        runtime.spawn(async move {
            respond(request, reply(start(&runner, ticket).await.map_err(|refusal| refusal.to_string())));
        });
    })?;
    let (runtime, runner) = (Handle::current(), runner.clone());
    endpoints.offer::<Trigger::Service>("~/stop", move |request| {
        let report = runner.stop();
        runtime.spawn(async move { respond(request, reply(verdict(report.await))) });
    })
}

async fn start(runner: &Runner, ticket: Result<Ticket, Refusal>) -> Result<String, Refusal> {
    let ticket = ticket?;
    let left = runner.left();
    let started = format!("started {}", runner.start(ticket, Vec::new()).await?.tree_id);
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

fn reply(outcome: Result<String, String>) -> Trigger::Response {
    let (Ok(message) | Err(message)) = &outcome;
    // r2r panics on a NUL.
    let lines: Vec<_> = message.lines().map(printable).collect();
    Trigger::Response { success: outcome.is_ok(), message: lines.join("\n") }
}
