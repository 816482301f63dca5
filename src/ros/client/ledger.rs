//! Routes what an action's servers say to the goals that it concerns, on the threads that receive it.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::{Mutex, MutexGuard};
use rustc_hash::FxHashMap;
use tokio::sync::{mpsc, watch};
use tokio::time::Instant;

use super::guardian::Guardian;
use super::life::{Channel, Event, REMEMBERED, Request};
use super::{Action, Shared};
use crate::ros::rcl::{self, ActionEvents, CancelReply, Gid, GoalId, GoalStatus, Name, Native};

pub(super) struct Ledger {
    pub(super) shared: Arc<Shared>,
    pub(super) name: Name,
    /// The client that feeds this ledger. It is set a moment after the first event can come.
    pub(super) action: OnceLock<Weak<Action>>,
    pub(super) presence: watch::Sender<Presence>,
    books: Mutex<Books>,
    this: Weak<Self>,
}

/// What is known of the action's servers.
#[derive(Default)]
pub(super) struct Presence {
    pub(super) servers: Vec<Gid>,
    pub(super) connected: bool,
    pub(super) first_seen: Option<Instant>,
    /// A status has come, and any goals from before have been found.
    pub(super) heard: bool,
}

#[derive(Default)]
struct Books {
    goals: FxHashMap<GoalId, Entry>,
    requests: FxHashMap<Request, GoalId>,
    /// For each server, those of our goals that were live in its latest status. They are kept if it leaves.
    live: FxHashMap<Gid, FxHashMap<GoalId, GoalStatus>>,
}

struct Entry {
    events: mpsc::UnboundedSender<Event>,
    feedback: watch::Sender<Option<Arc<Native>>>,
    goal_request: Option<Request>,
    requests: VecDeque<Request>,
}

/// A goal's entry in the ledger, which goes when this is dropped.
pub(super) struct Tracked {
    ledger: Arc<Ledger>,
    pub(super) id: GoalId,
    pub(super) events: mpsc::UnboundedReceiver<Event>,
    pub(super) feedback: watch::Receiver<Option<Arc<Native>>>,
}

impl Ledger {
    pub(super) fn new(shared: &Arc<Shared>, name: &Name) -> Arc<Self> {
        Arc::new_cyclic(|this| Self {
            shared: shared.clone(),
            name: name.clone(),
            action: OnceLock::new(),
            presence: watch::Sender::default(),
            books: Mutex::default(),
            this: this.clone(),
        })
    }

    /// Opens an entry, and gives the servers of this moment. Changes to them come as events.
    pub(super) fn track(self: &Arc<Self>, id: GoalId) -> (Tracked, Vec<Gid>) {
        let tracked = self.open(&mut self.books.lock(), id);
        (tracked, self.presence.borrow().servers.clone())
    }

    fn open(self: &Arc<Self>, books: &mut Books, id: GoalId) -> Tracked {
        let (events, received) = mpsc::unbounded_channel();
        let (feedback, latest) = watch::channel(None);
        books.goals.insert(id, Entry { events, feedback, goal_request: None, requests: VecDeque::new() });
        Tracked { ledger: self.clone(), id, events: received, feedback: latest }
    }

    /// Asks the graph through `look`, which gives the servers and whether they are connected.
    pub(super) fn refresh(self: &Arc<Self>, look: impl FnOnce() -> (Vec<Gid>, bool)) {
        let books = self.books.lock();
        let (servers, connected) = look();
        let before = self.presence.borrow().servers.clone();
        if servers != before {
            books.goals.values().for_each(|entry| entry.tell(Event::Servers(servers.clone())));
        }
        // A server that returns does not send its latched status again.
        let returned =
            books.live.iter().filter(|(server, _)| servers.contains(server) && !before.contains(server));
        let changes = returned
            .flat_map(|(server, live)| live.iter().map(|(id, status)| (*server, *id, *status)))
            .collect();
        self.presence.send_if_modified(|presence| {
            let changed = presence.servers != servers || presence.connected != connected;
            presence.first_seen = presence.first_seen.or((!servers.is_empty()).then(Instant::now));
            (presence.servers, presence.connected) = (servers, connected);
            changed
        });
        self.report(books, changes);
    }

    /// Passes on goals' new states, and adopts the live ones that nobody follows.
    fn report(self: &Arc<Self>, mut books: MutexGuard<Books>, changes: Vec<(Gid, GoalId, GoalStatus)>) {
        let mut found = Vec::new();
        for (server, id, status) in changes {
            if status != GoalStatus::Unknown && !status.is_terminal() && !books.goals.contains_key(&id) {
                found.extend(Guardian::of(self, id).map(|guardian| (guardian, self.open(&mut books, id))));
            }
            if let Some(entry) = books.goals.get(&id) {
                entry.tell(Event::Listed(server, status));
            }
        }
        drop(books);
        found.into_iter().for_each(|(guardian, tracked)| guardian.adopt(tracked));
    }

    fn reply(&self, request: Request, event: Event) {
        let books = self.books.lock();
        if let Some(entry) = books.requests.get(&request).and_then(|id| books.goals.get(id)) {
            entry.tell(event);
        }
    }
}

impl Entry {
    fn tell(&self, event: Event) {
        // The receiver is dropped only after the entry.
        let _ = self.events.send(event);
    }
}

impl ActionEvents for Ledger {
    fn goal_reply(&self, request: i64, accepted: bool) {
        self.reply((Channel::Goal, request), Event::Reply { accepted });
    }

    fn cancel_reply(&self, request: i64, reply: CancelReply) {
        self.reply((Channel::Cancel, request), Event::Cancel(request, reply));
    }

    fn result_reply(&self, request: i64, status: GoalStatus, result: Native) {
        self.reply((Channel::Result, request), Event::Result(request, status, result));
    }

    fn status(&self, server: Gid, goals: &mut dyn Iterator<Item = (GoalId, GoalStatus)>) {
        let (Some(this), identity) = (self.this.upgrade(), &self.shared.identity) else { return };
        let mut books = self.books.lock();
        let mut before = books.live.remove(&server).unwrap_or_default();
        let (mut live, mut changes) = (FxHashMap::default(), Vec::new());
        for (id, status) in
            goals.filter(|(id, status)| identity.has_mark(id) && *status != GoalStatus::Unknown)
        {
            if before.remove(&id) != Some(status) {
                changes.push((server, id, status));
            }
            if !status.is_terminal() {
                live.insert(id, status);
            }
        }
        changes.extend(before.into_keys().map(|id| (server, id, GoalStatus::Unknown)));
        if !live.is_empty() {
            books.live.insert(server, live);
        }
        this.report(books, changes);
        self.presence.send_if_modified(|presence| !std::mem::replace(&mut presence.heard, true));
    }

    fn feedback(&self, goal: GoalId, feedback: Native) {
        if let Some(entry) = self.books.lock().goals.get(&goal) {
            entry.feedback.send_replace(Some(Arc::new(feedback)));
        }
    }
}

impl Tracked {
    /// Sends a request through `send`, and routes its replies here. No reply can get in between.
    pub(super) fn request(
        &self,
        channel: Channel,
        send: impl FnOnce() -> rcl::Result<i64>,
    ) -> rcl::Result<i64> {
        let Books { goals, requests, .. } = &mut *self.ledger.books.lock();
        let number = send()?;
        let entry = goals.get_mut(&self.id).expect("the entry lives as long as its handle");
        requests.insert((channel, number), self.id);
        if channel == Channel::Goal {
            entry.goal_request = Some((channel, number));
        } else {
            entry.requests.push_front((channel, number));
        }
        if entry.requests.len() > REMEMBERED {
            entry.requests.pop_back().and_then(|oldest| requests.remove(&oldest));
        }
        Ok(number)
    }
}

impl Drop for Tracked {
    fn drop(&mut self) {
        let Books { goals, requests, .. } = &mut *self.ledger.books.lock();
        if let Some(entry) = goals.remove(&self.id) {
            for request in entry.requests.iter().chain(&entry.goal_request) {
                requests.remove(request);
            }
        }
    }
}
