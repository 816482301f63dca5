//! Our goals on one action, and the routing of what its servers say to them. It needs no action type.

use std::sync::{Arc, OnceLock};

use parking_lot::{Mutex, MutexGuard};
use rustc_hash::FxHashMap;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, timeout_at};

use super::goal::{Channel, Goal, GoalCall, GoalEvent};
use super::goal_id::GoalIds;
use super::timing::STATUS_WAIT;
use super::window::Window;
use crate::ros::rcl::{
    self, ActionEvents, ActionNames, CancelClient, CancelReply, Gid, GoalId, GoalStatus, GraphWatcher,
    Listing, Native, Node,
};
use crate::worker::Job;

/// Is told of each live goal that has our mark and no entry. It must not block.
pub(super) type OnOrphan = Box<dyn Fn(&Arc<GoalTable>, GoalId) + Send + Sync>;

pub(super) struct GoalTable {
    pub names: ActionNames,
    /// For cancels, and for repeated requests for a result.
    pub repeats: Window,
    /// It is set a moment after the first event can come.
    client: OnceLock<CancelClient>,
    ids: Arc<GoalIds>,
    on_orphan: OnOrphan,
    state: Mutex<TableState>,
    /// Whether a status has come, and any goals from before have been found.
    heard: watch::Sender<bool>,
    /// Is notified of each reply to a cancel.
    pub cancel_answered: Notify,
    this: std::sync::Weak<Self>,
}

#[derive(Default)]
struct TableState {
    goals: FxHashMap<GoalId, Arc<TrackedGoal>>,
    servers: Vec<Gid>,
    first_seen: Option<Instant>,
    /// For each server, those of our goals that were live in its latest status. They are kept if it leaves.
    live: FxHashMap<Gid, FxHashMap<GoalId, Listing>>,
    /// When a goal last left the table.
    last_end: Option<Instant>,
}

pub(super) struct TrackedGoal {
    pub goal: Mutex<Goal>,
    pub job: Job,
    /// The newest that has not been passed on.
    pub feedback: Mutex<Option<Native>>,
    pub changed: Notify,
}

impl TableState {
    /// Forgets what the sender of `new` said of the goal under an earlier name.
    fn forget_renamed(&mut self, id: GoalId, new: Listing) {
        self.live.retain(|sender, live| {
            if !self.servers.contains(sender) && live.get(&id).is_some_and(|old| old.accepted == new.accepted)
            {
                live.remove(&id);
            }
            !live.is_empty()
        });
    }
}

/// A goal's entry in the table, which goes when this is dropped.
pub(super) struct Tracked {
    pub table: Arc<GoalTable>,
    pub id: GoalId,
    pub entry: Arc<TrackedGoal>,
}

impl GoalTable {
    pub fn new(
        node: &Node,
        names: ActionNames,
        ids: Arc<GoalIds>,
        on_orphan: OnOrphan,
    ) -> rcl::Result<Arc<Self>> {
        let (client, state, heard, cancel_answered) = Default::default();
        let table = Arc::new_cyclic(|this| Self {
            names,
            repeats: Window::new(),
            client,
            ids,
            on_orphan,
            state,
            heard,
            cancel_answered,
            this: this.clone(),
        });
        let client = CancelClient::new(node, &table.names, table.this.clone())?;
        table.client.get_or_init(|| client);
        node.watch_graph(table.this.clone());
        table.graph_changed();
        Ok(table)
    }

    pub fn client(&self) -> Option<&CancelClient> {
        self.client.get()
    }

    /// Opens an entry for the goal that `make` makes of the present servers, unless there is one.
    pub fn track(
        self: &Arc<Self>,
        id: GoalId,
        job: &Job,
        make: impl FnOnce(Vec<Gid>) -> Goal,
    ) -> Option<Tracked> {
        let mut state = self.state.lock();
        if state.goals.contains_key(&id) {
            return None;
        }
        let (feedback, changed) = Default::default();
        let entry = Arc::new(TrackedGoal {
            goal: make(state.servers.clone()).into(),
            job: job.clone(),
            feedback,
            changed,
        });
        for listing in state.live.values().filter_map(|live| live.get(&id)) {
            entry.tell(GoalEvent::Listed(*listing));
        }
        state.goals.insert(id, entry.clone());
        Some(Tracked { table: self.clone(), id, entry })
    }

    /// Whether a server that is in the graph lists the goal as live, and nothing follows it.
    pub fn is_orphan(&self, id: GoalId) -> bool {
        let state = self.state.lock();
        !state.goals.contains_key(&id) && state.live.values().any(|live| live.contains_key(&id))
    }

    pub fn servers(&self) -> Vec<Gid> {
        self.state.lock().servers.clone()
    }

    pub fn has_servers(&self) -> bool {
        !self.state.lock().servers.is_empty()
    }

    /// When the latest goal that was followed here ended.
    pub fn last_end(&self) -> Option<Instant> {
        self.state.lock().last_end
    }

    /// Waits for the status that would show goals left from before, if a server has only just appeared.
    pub async fn first_status(&self) {
        let Some(seen) = self.state.lock().first_seen.filter(|seen| seen.elapsed() < STATUS_WAIT) else {
            return;
        };
        // Both outcomes mean the same: there is no more to wait for.
        let _ = timeout_at(seen + STATUS_WAIT, self.heard.subscribe().wait_for(|heard| *heard)).await;
    }

    /// Passes on goals' new states, and reports the live ones that nothing follows.
    fn report(&self, state: MutexGuard<TableState>, changes: Vec<(GoalId, Listing)>) {
        let mut orphans = Vec::new();
        for (id, listing @ Listing { status, .. }) in changes {
            match state.goals.get(&id) {
                Some(entry) => entry.tell(GoalEvent::Listed(listing)),
                None if status != GoalStatus::Unknown && !status.is_terminal() => orphans.push(id),
                None => {}
            }
        }
        drop(state);
        if let Some(this) = self.this.upgrade() {
            orphans.into_iter().for_each(|id| (self.on_orphan)(&this, id));
        }
    }

    /// A request is sent under its goal's lock, so its reply cannot come before its number is known.
    fn reply(&self, request: GoalCall, event: GoalEvent) {
        let state = self.state.lock();
        if let Some(entry) = state.goals.values().find(|entry| entry.goal.lock().has_sent(request)) {
            entry.tell(event);
        }
    }
}

impl TrackedGoal {
    /// The halting rules hear of the change at once, so no new goal can slip past one whose server has come back.
    fn tell(&self, event: GoalEvent) {
        let (mut goal, now) = (self.goal.lock(), Instant::now());
        goal.on(event, now);
        self.job.enter(goal.worker_phase(now));
        self.changed.notify_one();
    }
}

impl GraphWatcher for GoalTable {
    fn graph_changed(&self) {
        let Some(client) = self.client() else { return };
        let mut state = self.state.lock();
        let servers = client.servers();
        if servers == state.servers {
            return;
        }
        state.goals.values().for_each(|entry| entry.tell(GoalEvent::Servers(servers.clone())));
        // With Fast DDS, a server that returns does not send its latched status again.
        let returned = state
            .live
            .iter()
            .filter(|(server, _)| servers.contains(server) && !state.servers.contains(server));
        let changes =
            returned.flat_map(|(_, live)| live.iter().map(|(id, listing)| (*id, *listing))).collect();
        state.first_seen.get_or_insert_with(Instant::now);
        state.servers = servers;
        self.report(state, changes);
    }
}

impl ActionEvents for GoalTable {
    fn goal_reply(&self, request: i64, accepted: bool) {
        self.reply((Channel::Goal, request), GoalEvent::Reply { accepted });
    }

    fn cancel_reply(&self, request: i64, reply: CancelReply) {
        self.cancel_answered.notify_one();
        self.reply((Channel::Cancel, request), GoalEvent::Cancel(request, reply));
    }

    fn result_reply(&self, request: i64, status: GoalStatus, result: Native) {
        self.reply((Channel::Result, request), GoalEvent::Result(request, status, result));
    }

    fn status(&self, sender: Gid, goals: &mut dyn Iterator<Item = (GoalId, Listing)>) {
        let mut state = self.state.lock();
        let mut before = state.live.remove(&sender).unwrap_or_default();
        let (mut live, mut changes) = (FxHashMap::default(), Vec::new());
        for (id, listing) in
            goals.filter(|(id, listing)| self.ids.has_mark(id) && listing.status != GoalStatus::Unknown)
        {
            if before.remove(&id) != Some(listing) {
                state.forget_renamed(id, listing);
                changes.push((id, listing));
            }
            if !listing.status.is_terminal() {
                live.insert(id, listing);
            }
        }
        changes
            .extend(before.into_iter().map(|(id, old)| (id, Listing { status: GoalStatus::Unknown, ..old })));
        if !live.is_empty() {
            state.live.insert(sender, live);
        }
        self.report(state, changes);
        self.heard.send_if_modified(|heard| !std::mem::replace(heard, true));
    }

    fn feedback(&self, goal: GoalId, feedback: Native) {
        let Some(entry) = self.state.lock().goals.get(&goal).cloned() else { return };
        // One that is still waiting has had the follower woken already.
        let replaced = entry.feedback.lock().replace(feedback);
        if replaced.is_none() {
            entry.tell(GoalEvent::Feedback);
        }
    }
}

impl Drop for Tracked {
    fn drop(&mut self) {
        let mut state = self.table.state.lock();
        state.goals.remove(&self.id);
        state.last_end = Some(Instant::now());
    }
}
