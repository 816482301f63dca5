//! `~/start` and `~/stop`.

use super::endpoints::Endpoints;
use super::mission::Mission;
use super::outcome::with_faults;
use super::starter::StartError;
use crate::executor::{Permit, Refusal, StopReport};

/// Each request takes effect in its handler, so in the order of arrival.
pub fn offer(endpoints: &mut Endpoints, mission: &Mission) -> r2r::Result<()> {
    let (mission, executor) = (mission.clone(), mission.starter.executor.clone());
    endpoints.offer_trigger("~/start", move || {
        let (permit, mission) = (mission.starter.executor.admit(), mission.clone());
        async move { start(&mission, permit).await.map_err(|error| error.to_string()) }
    })?;
    endpoints.offer_trigger("~/stop", move || {
        let report = executor.stop();
        async move { verdict(report.await) }
    })
}

async fn start(mission: &Mission, permit: Result<Permit, Refusal>) -> Result<String, StartError> {
    let (permit, left) = (permit?, mission.starter.executor.left());
    let started = format!("started {}", mission.start(permit).await?.tree_id);
    Ok(if left.is_empty() { started } else { format!("{started}; left from before: {}", left.join("; ")) })
}

fn verdict(report: StopReport) -> Result<String, String> {
    let done = if report.was_running { "stopped" } else { "no run was on" };
    let has_succeeded = report.left.is_empty();
    let text = with_faults(done, &[report.left, report.cleanup_faults].concat());
    if has_succeeded { Ok(text) } else { Err(text) }
}
