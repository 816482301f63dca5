//! The servers that may have a goal.

use tokio::time::Instant;

use crate::ros::client::timing::LOSS_GRACE;
use crate::ros::rcl::{Gid, GoalStatus};

pub(super) struct GoalServers {
    /// Those that were sent the goal.
    pub asked: Vec<Gid>,
    /// Those that are in the graph now.
    pub present: Vec<Gid>,
    /// What each one's status last said of the goal.
    pub listed: Vec<(Gid, GoalStatus)>,
    /// Since when none that may have the goal has been in the graph.
    pub unreachable_since: Option<Instant>,
}

impl GoalServers {
    pub fn new(asked: Vec<Gid>) -> Self {
        Self { present: asked.clone(), asked, listed: Vec::new(), unreachable_since: None }
    }

    pub fn list(&mut self, server: Gid, status: GoalStatus) {
        self.listed.retain(|(known, _)| *known != server);
        self.listed.push((server, status));
    }

    pub fn update_reach(&mut self, now: Instant) {
        let is_live =
            |server: &&Gid| self.listed.iter().any(|(one, status)| one == *server && !status.is_terminal());
        // The goal may be on any that was asked, until one lists it.
        let is_listed = self.asked.iter().any(|server| is_live(&server));
        let mut holders = self.asked.iter().filter(|server| !is_listed || is_live(server));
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
        self.listed.iter().filter(|(_, status)| wanted(*status)).count()
    }
}
