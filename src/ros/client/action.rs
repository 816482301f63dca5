//! The client of an action, and the way of a goal up to its sending.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use super::follow::Follower;
use super::ledger::Ledger;
use super::life::{Channel, End, Life};
use super::link::{Link, Window, connect, seconds};
use super::{Caller, Shared, Terms};
use crate::ros::rcl::{self, ActionClient, ActionType, GoalStatus, GraphWatcher, Name, Native};

/// How long after its discovery a server's status is waited for. One that has had no goal yet publishes none.
const STATUS_WAIT: Duration = Duration::from_millis(180);

/// The client of one action.
pub struct Action {
    ty: ActionType,
    created: Instant,
    pub(super) client: ActionClient,
    pub(super) ledger: Arc<Ledger>,
    pub(super) goals: Window,
    /// For cancels, and for repeated requests for a result.
    pub(super) reminders: Window,
}

impl Action {
    pub(super) fn new(shared: &Arc<Shared>, name: &Name, ty: ActionType) -> rcl::Result<Arc<Self>> {
        let ledger = Ledger::new(shared, name);
        let action = ActionClient::new(&shared.node, name, ty, ledger.clone()).map(|client| {
            Arc::new(Self {
                ty,
                created: Instant::now(),
                client,
                ledger: ledger.clone(),
                goals: Window::new(),
                reminders: Window::new(),
            })
        });
        ledger.action.get_or_init(|| action.as_ref().map(Arc::downgrade).unwrap_or_default());
        let action = action?;
        shared.node.watch_graph(Arc::<Self>::downgrade(&action));
        action.graph_changed();
        Ok(action)
    }

    /// Sends a goal, and cancels it if `caller` is halted. Returns only when the goal was never sent or is known
    /// to have ended: with its terminal status and result, or the reason for having none.
    pub async fn run(
        &self,
        goal: Native,
        terms: Terms,
        caller: &impl Caller,
    ) -> Result<(GoalStatus, Native), String> {
        let ready = async {
            connect(self, caller, terms.server_timeout).await?;
            if !terms.urgent {
                self.first_status().await;
                self.ledger.shared.strays.cleared(&self.ledger, caller, terms.halt_timeout).await?;
            }
            let place = self.goals.enter(self, caller, terms).await?;
            // The server may have left during those waits.
            connect(self, caller, terms.server_timeout).await.map(|()| place)
        };
        let place = tokio::select! {
            biased;
            () = caller.halted() => return Err("halted before the goal was sent".into()),
            place = ready => place?,
        };
        let (tracked, servers) = self.ledger.track(self.ledger.shared.identity.next_goal());
        tracked
            .request(Channel::Goal, || self.client.send_goal(tracked.id, goal))
            .map_err(|error| format!("cannot send the goal to {}: {error}", self.name()))?;
        let life = Life::new(servers, terms.server_timeout, Instant::now());
        let server = || self.server();
        match Follower::new(self, tracked, life, place).follow(caller, terms.server_timeout).await {
            (End::Terminal(status), Some(result)) => Ok((status, result)),
            (End::Terminal(status), None) => Err(format!(
                "{} reports the goal as {}, but did not deliver its result within {}",
                server(),
                format!("{status:?}").to_lowercase(),
                seconds(terms.server_timeout)
            )),
            (End::Rejected, _) => Err(format!("goal rejected by {}", server())),
            (End::Unknown, _) => {
                Err(format!("the goal is unknown to {}, which may have restarted", server()))
            }
        }
    }

    /// Waits for the status that would show goals left from before, and while the client is new, for a server.
    pub(super) async fn first_status(&self) {
        let mut presence = self.ledger.presence.subscribe();
        loop {
            let (heard, since) = {
                let presence = presence.borrow_and_update();
                (presence.heard, presence.first_seen.unwrap_or(self.created))
            };
            if heard || since.elapsed() >= STATUS_WAIT {
                return;
            }
            // Both outcomes mean the same: look again.
            let _ = timeout_at(since + STATUS_WAIT, presence.changed()).await;
        }
    }
}

impl Link for Action {
    const KIND: &str = "action";

    fn name(&self) -> &Name {
        &self.ledger.name
    }

    fn type_name(&self) -> &str {
        self.ty.name()
    }

    fn is_connected(&self) -> bool {
        if !self.ledger.presence.borrow().connected {
            self.graph_changed();
        }
        self.ledger.presence.borrow().connected
    }

    fn types_in_graph(&self) -> Vec<String> {
        self.client.server_types().unwrap_or_default()
    }
}

impl GraphWatcher for Action {
    fn graph_changed(&self) {
        self.ledger.refresh(|| {
            let mut servers = self.client.servers().unwrap_or_default();
            servers.sort_unstable();
            let connected = !servers.is_empty() && self.client.is_connected();
            (servers, connected)
        });
    }
}
