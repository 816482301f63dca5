//! Goals that no worker holds others up for: those of a dead process, and ours on a server that was lost.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep_until, timeout_at};

use super::Caller;
use super::identity::hex;
use super::ledger::Ledger;
use super::link::{after, seconds};
use crate::ros::rcl::{Gid, GoalId, Name};

#[derive(Default)]
pub(super) struct Strays {
    listed: watch::Sender<BTreeMap<u64, Stray>>,
    next_key: AtomicU64,
}

struct Stray {
    action: Name,
    id: GoalId,
    kind: Kind,
}

enum Kind {
    /// Found live at this time. It holds up goals on its own server, and at first those on all servers.
    Adopted(Instant),
    /// It holds up goals on its own server while one of these is in the graph.
    Lost(Vec<Gid>),
}

/// Keeps a goal on the list until it is dropped.
pub(super) struct Listing {
    listed: watch::Sender<BTreeMap<u64, Stray>>,
    key: u64,
}

impl Drop for Listing {
    fn drop(&mut self) {
        self.listed.send_if_modified(|listed| listed.remove(&self.key).is_some());
    }
}

impl Stray {
    fn describe(&self) -> String {
        format!("goal {} on {}", hex(self.id), self.action)
    }
}

impl Strays {
    fn list(&self, action: &Name, id: GoalId, kind: Kind) -> Listing {
        let key = self.next_key.fetch_add(1, Ordering::Relaxed);
        self.listed
            .send_modify(|listed| drop(listed.insert(key, Stray { action: action.clone(), id, kind })));
        Listing { listed: self.listed.clone(), key }
    }

    pub(super) fn list_adopted(&self, action: &Name, id: GoalId) -> Listing {
        self.list(action, id, Kind::Adopted(Instant::now()))
    }

    pub(super) fn list_lost(&self, action: &Name, id: GoalId, holders: Vec<Gid>) -> Listing {
        self.list(action, id, Kind::Lost(holders))
    }

    pub(super) fn adopted(&self) -> Vec<String> {
        self.listed
            .borrow()
            .values()
            .filter(|stray| matches!(stray.kind, Kind::Adopted(_)))
            .map(Stray::describe)
            .collect()
    }

    /// Waits until each adopted goal has ended, or was found more than `limit` ago.
    pub(super) async fn ended(&self, limit: Duration) {
        let mut listed = self.listed.subscribe();
        loop {
            let deadline = listed
                .borrow_and_update()
                .values()
                .filter_map(|stray| match stray.kind {
                    Kind::Adopted(found) => Some(after(found, limit)),
                    Kind::Lost(_) => None,
                })
                .max();
            let Some(deadline) = deadline.filter(|deadline| *deadline > Instant::now()) else { return };
            // Both outcomes mean the same: look again.
            let _ = timeout_at(deadline, listed.changed()).await;
        }
    }

    /// Waits until no stray holds up a goal to `ledger`'s action. Fails if one on that action outlasts `limit`.
    pub(super) async fn cleared(
        &self,
        ledger: &Ledger,
        caller: &impl Caller,
        limit: Duration,
    ) -> Result<(), String> {
        let (mut listed, mut presence) = (self.listed.subscribe(), ledger.presence.subscribe());
        let deadline = after(Instant::now(), limit);
        loop {
            let now = Instant::now();
            let obstacle = listed.borrow_and_update().values().find_map(|stray| {
                let own = stray.action == ledger.name;
                let until = match &stray.kind {
                    Kind::Adopted(_) if own => None,
                    Kind::Adopted(found) => Some(Some(after(*found, limit)).filter(|until| *until > now)?),
                    Kind::Lost(holders)
                        if own && presence.borrow().servers.iter().any(|server| holders.contains(server)) =>
                    {
                        None
                    }
                    Kind::Lost(_) => return None,
                };
                Some((stray.describe(), until))
            });
            let until = match obstacle {
                None => return Ok(()),
                Some((stray, None)) if now >= deadline => {
                    return Err(format!(
                        "the earlier {stray} has not ended within {} of its cancel",
                        seconds(limit)
                    ));
                }
                Some((stray, until)) => {
                    caller.note(format!("waiting for the earlier {stray} to end"));
                    until.unwrap_or(deadline)
                }
            };
            tokio::select! {
                _ = listed.changed() => {}
                _ = presence.changed() => {}
                () = sleep_until(until) => {}
            }
        }
    }
}
