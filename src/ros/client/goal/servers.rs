//! The servers that may have a goal.
//!
//! With some middlewares the sender of a status is none of the servers in the graph. A copy of the goal is then known by
//! the time of its acceptance, and its server by the others' denials.

use tokio::time::Instant;

use crate::ros::client::timing::LOSS_GRACE;
use crate::ros::rcl::{Gid, GoalStatus, Listing};

pub(super) struct GoalServers {
    /// Those that were sent the goal.
    pub asked: Vec<Gid>,
    /// Those that are in the graph now.
    pub present: Vec<Gid>,
    /// What each one's status last said of the goal.
    pub listed: Vec<Listing>,
    /// Those that have denied a goal which some server lists as live.
    pub ruled_out: Vec<Gid>,
    /// Since when none that may have the goal has been in the graph.
    pub unreachable_since: Option<Instant>,
}

impl GoalServers {
    pub fn new(asked: Vec<Gid>) -> Self {
        Self {
            present: asked.clone(),
            asked,
            listed: Vec::new(),
            ruled_out: Vec::new(),
            unreachable_since: None,
        }
    }

    pub fn list(&mut self, new: Listing) {
        let is_renamed = |old: &Listing| old.accepted == new.accepted && !self.asked.contains(&old.sender);
        self.listed.retain(|old| old.sender != new.sender && !is_renamed(old));
        self.listed.push(new);
    }

    /// The senders that list the goal as live.
    fn live(&self) -> impl Iterator<Item = Gid> {
        self.listed.iter().filter(|listing| !listing.status.is_terminal()).map(|listing| listing.sender)
    }

    /// Whether the goal is live on a server that cannot be told from the others, and only some of them have left.
    pub fn may_miss_holder(&self) -> bool {
        self.live().any(|sender| !self.asked.contains(&sender))
            && (1..self.asked.len()).contains(&self.expected())
    }

    pub fn update_reach(&mut self, now: Instant) {
        let is_live = |server: &Gid| self.live().any(|sender| sender == *server);
        // The goal may be on any that was asked, until one lists it.
        let is_listed = self.asked.iter().any(is_live);
        let mut holders = self
            .asked
            .iter()
            .filter(|server| if is_listed { is_live(server) } else { !self.ruled_out.contains(server) });
        let reachable = holders.any(|server| self.present.contains(server));
        self.unreachable_since = if reachable { None } else { self.unreachable_since.or(Some(now)) };
    }

    pub fn is_lost(&self, now: Instant) -> bool {
        self.unreachable_since.is_some_and(|since| now >= since + LOSS_GRACE)
    }

    /// Whether a server has appeared that was not sent the goal, as after a restart.
    pub fn has_newcomer(&self) -> bool {
        self.present.iter().any(|server| !self.asked.contains(server))
    }

    /// How many of those that were asked can still answer.
    pub fn expected(&self) -> usize {
        self.asked.iter().filter(|server| self.present.contains(server)).count()
    }

    pub fn count(&self, wanted: impl Fn(GoalStatus) -> bool) -> usize {
        self.listed.iter().filter(|listing| wanted(listing.status)).count()
    }
}
