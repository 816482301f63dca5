//! `behavior_tree_log`: each change of a node's status, while anyone subscribes.

use std::sync::Arc;
use std::time::SystemTime;

use tokio::sync::broadcast::error::TryRecvError;

use super::compose;
use crate::blackboard::Value;
use crate::executor::{Executor, Snapshot};
use crate::ros::message::read;
use crate::ros::node::starter::SnapshotStream;
use crate::ros::rcl::{self, Clock, MessageType, Node, Publisher, Qos};
use crate::tree::{NodeInfo, Shown};

pub struct TreeLog {
    publisher: Publisher,
    ty: &'static MessageType,
    event: &'static MessageType,
    clock: Clock,
    /// Held only while there are subscribers, since it makes the executor take snapshots.
    snapshots: Option<SnapshotStream>,
    latest: Option<Arc<Snapshot>>,
    /// What has last been said of each node of the run.
    told: Vec<Shown>,
    events: Vec<Value>,
}

impl TreeLog {
    pub fn new(node: &Node, clock: Clock) -> rcl::Result<Self> {
        let ty = MessageType::load("nav2_msgs/msg/BehaviorTreeLog")?;
        let publisher = Publisher::new(node, &node.topic_name("behavior_tree_log")?, ty, Qos::DEFAULT)?;
        let event = MessageType::load("nav2_msgs/msg/BehaviorTreeStatusChange")?;
        Ok(Self {
            publisher,
            ty,
            event,
            clock,
            snapshots: None,
            latest: None,
            told: Vec::new(),
            events: Vec::new(),
        })
    }

    /// Looks whether anyone subscribes.
    pub fn listen(&mut self, executor: &Executor) {
        let is_wanted = self.publisher.matched().is_ok_and(|count| count > 0);
        self.snapshots = is_wanted.then(|| self.snapshots.take().unwrap_or_else(|| executor.subscribe()));
    }

    /// Publishes the changes since the last call.
    pub fn publish(&mut self, executor: &Executor) {
        self.listen(executor);
        while let Some(received) = self.snapshots.as_mut().map(SnapshotStream::try_recv) {
            match received {
                Ok(snapshot) if snapshot.tick > 0 => self.compare(snapshot),
                Ok(_) | Err(TryRecvError::Lagged(_)) => {}
                Err(_) => break,
            }
        }
        self.send();
    }

    /// After a run, every node is IDLE.
    pub fn end(&mut self, executor: &Executor) {
        self.publish(executor);
        if let Some(last) = self.latest.take() {
            (0..self.told.len()).for_each(|node| self.tell(&last, node, Shown::Idle));
        }
        self.send();
        (self.snapshots, self.told) = (None, Vec::new());
    }

    fn compare(&mut self, snapshot: Arc<Snapshot>) {
        self.told.resize(snapshot.nodes.len(), Shown::Idle);
        if self.latest.as_ref().is_none_or(|latest| latest.tick != snapshot.tick) {
            snapshot.replaced.iter().for_each(|(node, shown, _)| self.tell(&snapshot, node.index(), *shown));
        }
        snapshot.nodes.iter().enumerate().for_each(|(node, state)| self.tell(&snapshot, node, state.shown));
        self.latest = Some(snapshot);
    }

    fn tell(&mut self, snapshot: &Snapshot, node: usize, shown: Shown) {
        let shown = match shown {
            Shown::Halting => Shown::Running,
            Shown::Halted | Shown::Skipped => Shown::Idle,
            shown => shown,
        };
        let previous = self.told[node];
        // The inside of a manifest's node is no part of the tree that its user wrote.
        let is_written = |info: &&NodeInfo| !info.file.ends_with(".yaml");
        if previous == shown || !is_written(&&snapshot.outline.nodes[node]) {
            return;
        }
        let uid = snapshot.outline.nodes[..=node].iter().filter(is_written).count() as u16;
        // A node that has finished is reset before it does anything else.
        if matches!(previous, Shown::Success | Shown::Failure) && shown != Shown::Idle {
            self.tell(snapshot, node, Shown::Idle);
        }
        let time = snapshot.time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        let fields = [
            ("timestamp", time.as_secs_f64().into()),
            ("node_name", snapshot.outline.nodes[node].name.clone().into()),
            ("previous_status", std::mem::replace(&mut self.told[node], shown).as_str().into()),
            ("current_status", shown.as_str().into()),
            ("uid", uid.into()),
        ];
        self.events.push(read(compose(self.event, fields).view()));
    }

    fn send(&mut self) {
        if !self.events.is_empty() {
            let events = std::mem::take(&mut self.events).into();
            let fields = [("timestamp", (self.clock)().as_secs_f64().into()), ("event_log", events)];
            // This fails only once the node has left the graph.
            let _ = self.publisher.publish(&compose(self.ty, fields));
        }
    }
}
