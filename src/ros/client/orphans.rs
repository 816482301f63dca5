//! Finds and cancels orphans: live goals that have our node's mark and no leaf, such as those of a process that died.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use tokio::time::{Instant, sleep, timeout};

use super::follow::follow;
use super::goal::Goal;
use super::goal_id::{GoalIds, Instance, Sender, hex};
use super::goal_table::GoalTable;
use super::pool::Pool;
use super::timing::{
    CONNECT_PERIOD, FIRST_ASKING, ORPHAN_WATCH, QUIET_SEARCH_PERIOD, REMOTE_PROCESS, SEARCH_PERIOD,
    STALE_STATUS, Timeouts,
};
use crate::ros::rcl::{
    self, ActionNames, CancelClient, Gid, GoalId, GraphWatcher, MessageType, Name, Native, Node, Publisher,
    Qos, Subscription,
};
use crate::runtime;
use crate::worker::{Job, Owner, Tracker, Worker};

pub(super) struct Orphans {
    pub ids: Arc<GoalIds>,
    node: Node,
    tracker: Tracker,
    halt_timeout: Duration,
    /// By the name of the status topic, so that no two of them follow one server.
    tables: Pool<(), GoalTable>,
    /// The processes of our name that were seen alive. A later silence may be only the network's.
    seen_alive: Arc<Mutex<FxHashSet<Instance>>>,
    _instance_topic: (Publisher, Subscription),
}

impl Orphans {
    pub fn new(node: &Node, tracker: Tracker, halt_timeout: Duration) -> rcl::Result<Arc<Self>> {
        let (ids, seen_alive) =
            (Arc::new(GoalIds::new(&node.owner())), Arc::<Mutex<FxHashSet<_>>>::default());
        // Each process latches its instance here, so it is heard for as long as it lives.
        let (topic, ty) = (node.own_topic("instance"), MessageType::load("std_msgs/msg/UInt64")?);
        let qos = Qos { latched: true, depth: 100, ..Qos::DEFAULT };
        let (publisher, mut message, seen) =
            (Publisher::new(node, &topic, ty, qos)?, Native::new(ty), seen_alive.clone());
        message.slot().field(0).set(&ids.instance().into());
        publisher.publish(&message)?;
        let subscription = Subscription::new(node, &topic, ty, qos, move |messages| {
            let read = |(message, _): &(Native, _)| {
                crate::blackboard::FromValue::from_value(&message.view().field(0).scalar()).ok()
            };
            seen.lock().extend(messages.iter().filter_map::<Instance, _>(read));
        })?;
        let (node, tables) = (node.clone(), Pool::new(node, usize::MAX));
        Ok(Arc::new(Self {
            ids,
            node,
            tracker,
            halt_timeout,
            tables,
            seen_alive,
            _instance_topic: (publisher, subscription),
        }))
    }

    /// The table of an action. While it is held, the orphans on that action are cancelled.
    pub fn table(self: &Arc<Self>, action: &Name) -> rcl::Result<Arc<GoalTable>> {
        let (names, this) = (ActionNames::of(&self.node, action)?, Arc::downgrade(self));
        self.tables.get(&names.status.clone(), "", (), || {
            let on_orphan = move |table: &_, id| this.upgrade().map_or((), |this| this.found(table, id));
            GoalTable::new(&self.node, names, self.ids.clone(), Box::new(on_orphan))
        })
    }

    /// Watches each action server in the graph for a while from its appearance, for as long as the process lives.
    /// Stops wait until those that were there before us have been heard.
    pub fn search(self: &Arc<Self>) -> impl Future<Output = ()> + use<> {
        let owner = Owner::Executor("the search for goals of an earlier process".into());
        let mut first_round = Some(self.tracker.adopt(Worker::new(owner, None, Duration::MAX)));
        let (this, mut watched) =
            (self.clone(), FxHashMap::<Gid, (Instant, Option<Arc<GoalTable>>)>::default());
        async move {
            let mut searched = Instant::now();
            loop {
                let is_quiet =
                    first_round.is_none() && this.node.last_graph_change().elapsed() > QUIET_SEARCH_PERIOD;
                if is_quiet && searched.elapsed() < QUIET_SEARCH_PERIOD {
                    sleep(SEARCH_PERIOD).await;
                    continue;
                }
                searched = Instant::now();
                let (is_discovering, servers) = (this.node.is_discovering(), this.node.action_servers());
                watched.retain(|known, _| servers.iter().any(|(server, _)| server == known));
                for (server, action) in servers {
                    let log = |error: &_| tracing::warn!("cannot look for left goals on {action}: {error}");
                    let watch = || (Instant::now(), this.table(&action).inspect_err(log).ok());
                    let (since, table) = watched.entry(server).or_insert_with(watch);
                    table.take_if(|_| since.elapsed() >= ORPHAN_WATCH);
                }
                this.tables.sweep();
                if !is_discovering && first_round.is_some() {
                    this.first_statuses().await;
                    first_round = None;
                }
                sleep(if is_discovering { 2 * CONNECT_PERIOD } else { SEARCH_PERIOD }).await;
            }
        }
    }

    /// Keeps a worker in the tracker until the server of `action` has answered, and watches that action for good.
    /// A goal may lie unread in the queue of a busy server, and a frozen one does not even appear to a new process.
    pub fn await_server(self: &Arc<Self>, action: &Name) -> rcl::Result<()> {
        let (table, unsent) = (self.table(action)?, self.ids.next());
        let owner = Owner::Executor(arcstr::format!("any goal of an earlier process on {action}"));
        let job = self.tracker.adopt(Worker::new(owner, None, Duration::MAX));
        job.note("its server has not answered");
        runtime::handle().spawn(async move {
            for period in std::iter::successors(Some(FIRST_ASKING), |period| period.checked_mul(3)) {
                while !table.client().is_some_and(CancelClient::is_connected) {
                    sleep(10 * CONNECT_PERIOD).await;
                }
                // A cancel is the one request that needs no action type. One that fails is repeated like one that is lost.
                let _ = table.client().map(|client| client.cancel(unsent));
                if timeout(period, table.cancel_answered.notified()).await.is_ok() {
                    break;
                }
            }
            drop(job);
            std::future::pending::<()>().await
        });
        Ok(())
    }

    async fn first_statuses(&self) {
        for table in self.tables.all() {
            table.first_status().await;
        }
    }

    /// Waits until no orphan, and no goal that has come back with its server, holds up a new goal on `action`.
    pub async fn cleared(&self, job: &Job, action: &Name) -> Result<(), String> {
        if self.node.is_discovering() {
            self.first_statuses().await;
        }
        self.tracker.cleared(job, action.as_text()).await
    }

    fn found(self: Arc<Self>, table: &Arc<GoalTable>, id: GoalId) {
        let (table, sender) = (table.clone(), self.ids.sender(&id));
        match sender {
            Sender::Alive => {}
            Sender::Remote(instance) if self.seen_alive.lock().contains(&instance) => {}
            Sender::Remote(_) | Sender::Dead => self.adopt(table, id, sender),
            // A bridge may list a goal under a second name, where it was never sent.
            Sender::ThisProcess if table.last_end().is_none() => {}
            Sender::ThisProcess => drop(runtime::handle().spawn(async move {
                sleep(STALE_STATUS).await;
                self.adopt(table, id, sender);
            })),
        }
    }

    /// The tracker has the goal by the time that this returns, so no goal that waits for its status slips through.
    fn adopt(self: Arc<Self>, table: Arc<GoalTable>, id: GoalId, sender: Sender) {
        if !table.is_orphan(id) {
            return;
        }
        let whose = match sender {
            Sender::ThisProcess => "that is live although its leaf has ended",
            _ => "that an earlier process left running",
        };
        let owner = Owner::Orphan(arcstr::format!("the goal {} {whose}", hex(id)));
        let job = self.tracker.adopt(Worker::new(
            owner,
            Some(table.names.action.as_text().clone()),
            self.halt_timeout,
        ));
        runtime::handle().spawn(async move {
            if let Sender::Remote(instance) = sender
                && self.shows_life(instance).await
            {
                return;
            }
            // The status can come before the graph's news of its server.
            while !table.has_servers() && table.is_orphan(id) {
                table.graph_changed();
                sleep(CONNECT_PERIOD * u32::from(!table.has_servers())).await;
            }
            let timeouts = Timeouts { server: Duration::ZERO, halt: self.halt_timeout };
            let adopted = |servers| Goal::adopted(servers, timeouts, Instant::now());
            if let Some(tracked) = table.is_orphan(id).then(|| table.track(id, &job, adopted)).flatten() {
                tracing::warn!("cancelling a goal on {} {whose}: {}", table.names.action, hex(id));
                follow(&tracked, None, timeouts).await;
            }
        });
    }

    async fn shows_life(&self, instance: Instance) -> bool {
        let deadline = Instant::now() + REMOTE_PROCESS;
        while !self.seen_alive.lock().contains(&instance) {
            if Instant::now() >= deadline && !self.node.is_discovering() {
                return false;
            }
            sleep(CONNECT_PERIOD).await;
        }
        true
    }
}
