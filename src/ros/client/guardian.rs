//! Cancels a live goal that has our mark and no leaf, unless its sender proves to be alive.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep};

use super::Caller;
use super::follow::Follower;
use super::identity::{Instance, Sender, hex};
use super::ledger::{Ledger, Tracked};
use super::life::Life;
use super::strays::Listing;
use crate::ros::rcl::{GoalId, GraphWatcher};

/// A status can be older than the result that ended a goal. One that is not corrected in this time is true.
const STALE_STATUS: Duration = Duration::from_millis(250);
/// How long a remote process has to show up in the graph. A new participant never discovers a dead one.
const DISCOVERY: Duration = Duration::from_millis(1500);
const DISCOVERY_PERIOD: Duration = Duration::from_millis(50);

/// Stands in for the leaf of an adopted goal.
pub(super) struct Guardian {
    ledger: Arc<Ledger>,
    id: GoalId,
    sender: Sender,
    listing: Mutex<Option<Listing>>,
}

impl Guardian {
    /// None if the goal belongs to a process that is known to be alive.
    pub(super) fn of(ledger: &Arc<Ledger>, id: GoalId) -> Option<Self> {
        match ledger.shared.identity.sender(&id) {
            Sender::Alive => None,
            Sender::Remote(instance) if ledger.shared.namesakes.lock().contains(&instance) => None,
            sender => Some(Self { ledger: ledger.clone(), id, sender, listing: Mutex::default() }),
        }
    }

    pub(super) fn adopt(self, tracked: Tracked) {
        if self.sender != Sender::ThisProcess {
            // This comes before the task, so that no goal that waits for this status slips through.
            self.list();
        }
        self.ledger.shared.runtime.clone().spawn(async move { self.follow(tracked).await });
    }

    async fn follow(&self, tracked: Tracked) {
        let Some(action) = self.ledger.action.wait().upgrade() else { return };
        if let Sender::Remote(instance) = self.sender
            && self.shows_up(instance).await
        {
            return self.ledger.shared.namesakes.lock().push(instance);
        }
        if self.sender != Sender::ThisProcess {
            // The status can come before the graph's news of its server.
            action.graph_changed();
        }
        let life = Life::adopted(self.ledger.presence.borrow().servers.clone(), Instant::now());
        Follower::new(&action, tracked, life, None).follow(self, Duration::ZERO).await;
    }

    fn list(&self) {
        *self.listing.lock() = Some(self.ledger.shared.strays.list_adopted(&self.ledger.name, self.id));
    }

    async fn shows_up(&self, instance: Instance) -> bool {
        let shared = &self.ledger.shared;
        let name = shared.identity.hidden_name_of(instance);
        let deadline = Instant::now() + DISCOVERY;
        while Instant::now() < deadline || shared.node.is_discovering() {
            // If the graph cannot be read, the process may be alive.
            if shared.node.node_names().map_or(true, |names| names.contains(&name)) {
                return true;
            }
            sleep(DISCOVERY_PERIOD).await;
        }
        false
    }
}

impl Caller for Guardian {
    async fn halted(&self) {
        let mut whose = "that an earlier process left running";
        if self.sender == Sender::ThisProcess {
            sleep(STALE_STATUS).await;
            self.list();
            whose = "that is live although its leaf has ended";
        }
        tracing::warn!("cancelling a goal on {} {whose}: {}", self.ledger.name, hex(self.id));
    }

    fn note(&self, _: String) {}

    fn give_up(&self, _: String) {}

    fn lose(&self, reason: String) {
        *self.listing.lock() = None;
        tracing::warn!("{reason}");
    }

    fn regain(&self) {
        self.list();
    }
}
