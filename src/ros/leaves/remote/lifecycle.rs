//! Brings a managed node to a state.

use std::time::Duration;

use tokio::time::{Instant, timeout};

use super::{RemoteClient, ServiceName, field};
use crate::blackboard::Text;
use crate::catalog::LifecycleState::{self, Active, Finalized, Inactive, Unconfigured};
use crate::tree::Failure;
use crate::worker::Outcome;

pub(super) const GET_STATE: ServiceName = ("get_state", "lifecycle_msgs/srv/GetState");
pub(super) const CHANGE_STATE: ServiceName = ("change_state", "lifecycle_msgs/srv/ChangeState");

/// How often a node that is in a transition is asked whether that has ended.
const POLL_PERIOD: Duration = Duration::from_millis(50);
/// No state is more than two transitions away, so a node that needs this many is being moved by someone else.
const MAX_TRANSITIONS: usize = 6;

pub(super) async fn bring_to(caller: RemoteClient, goal: LifecycleState) -> Outcome {
    let node = &caller.node;
    for _ in 0..MAX_TRANSITIONS {
        let (id, name): (u8, _) = match (settled_state(&caller).await?, goal) {
            (state, _) if state == goal => return Ok(()),
            (Finalized, _) => {
                return Err(format_args!("{node} is finalized, and cannot leave that state").into());
            }
            (Unconfigured, Finalized) => (5, "shut down"),
            (Inactive, Finalized) => (6, "shut down"),
            (Active, Finalized) => (7, "shut down"),
            (Unconfigured, _) => (1, "configure"),
            (Inactive, Unconfigured) => (2, "clean up"),
            (Inactive, _) => (3, "activate"),
            (Active, _) => (4, "deactivate"),
        };
        let response = caller.call(CHANGE_STATE, &[("transition.id", id.into())]).await?;
        if !field::<bool>(&response, "success")? {
            return Err(format_args!("{node} failed to {name}").into());
        }
    }
    Err(format_args!("{node} keeps changing its state; does something else manage it?").into())
}

/// Waits out a transition that someone else has begun.
async fn settled_state(caller: &RemoteClient) -> Result<LifecycleState, Failure> {
    let since = Instant::now();
    loop {
        let response = caller.call(GET_STATE, &[]).await?;
        let id = field::<usize>(&response, "current_state.id")?;
        if let Some(state) = [Unconfigured, Inactive, Active, Finalized].get(id.wrapping_sub(1)) {
            return Ok(*state);
        }
        if since.elapsed() >= caller.timeouts.server {
            let label: Text = field(&response, "current_state.label")?;
            return Err(
                format_args!("{} timed out: it is still in the state `{label:.60}`", caller.node).into()
            );
        }
        // After a halt, the next call fails without being sent.
        let _ = timeout(POLL_PERIOD, caller.job.halted()).await;
    }
}
