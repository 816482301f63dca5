//! The hidden node, which works on behalf of a visible one.

use std::fmt;
use std::sync::{Arc, Weak};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::context::{expand, rcl_remap_service_name, rcl_remap_topic_name};
use super::graph::Graph;
use super::handle::RawNode;
use super::wait::{Lane, Waited};
use super::{Context, GraphWatcher, Result};
use crate::blackboard::Text;

/// Fast DDS can miss the answer to a new participant's announcement. It then finds that peer only by the peer's own
/// next announcement, which comes every 3 s.
const DISCOVERY: Duration = Duration::from_millis(3300);

/// A node with a name of its own, which resolves names as another node does. Clones share it.
#[derive(Clone)]
pub struct Node(Arc<Shared>);

struct Shared {
    raw: Arc<RawNode>,
    created: Instant,
    hidden_name: String,
    visible_name: String,
    namespace: String,
    lanes: Lanes,
    graph: Waited<Graph>,
    threads: Mutex<Vec<(Arc<Lane>, JoinHandle<()>)>>,
}

/// Traffic is split over threads, so that a flood of large messages does not delay the end of a goal.
pub(super) struct Lanes {
    /// Requests, replies and goal states.
    pub(super) control: Arc<Lane>,
    /// Topics and feedback.
    pub(super) data: Arc<Lane>,
}

/// A fully qualified name, after remapping.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Name(Text);

impl Node {
    /// Joins the ROS graph as `hidden_name`, in the namespace of the visible node. That node's name and
    /// namespace are the ones that it has after remapping.
    pub fn new(context: Context, hidden_name: &str, visible_name: &str, namespace: &str) -> Result<Self> {
        let raw = Arc::new(RawNode::new(context, hidden_name, namespace)?);
        let threads = ["ros-control", "ros-data", "ros-graph"].map(|name| Lane::spawn(&raw, name));
        let threads = threads.into_iter().collect::<Result<Vec<_>>>()?;
        Ok(Self(Arc::new(Shared {
            created: Instant::now(),
            hidden_name: hidden_name.into(),
            visible_name: visible_name.into(),
            namespace: namespace.into(),
            lanes: Lanes { control: threads[0].0.clone(), data: threads[1].0.clone() },
            graph: threads[2].0.add(Graph::new(&raw)?),
            threads: Mutex::new(threads),
            raw,
        })))
    }

    /// Resolves the name of a topic or an action.
    pub fn topic_name(&self, name: &str) -> Result<Name> {
        self.resolve(name, false)
    }

    /// Resolves the name of a service.
    pub fn service_name(&self, name: &str) -> Result<Name> {
        self.resolve(name, true)
    }

    fn resolve(&self, name: &str, service: bool) -> Result<Name> {
        let Shared { raw, visible_name, namespace, .. } = &*self.0;
        let remap = if service { rcl_remap_service_name } else { rcl_remap_topic_name };
        raw.with(|open| open.context.resolve(name, visible_name, namespace, remap))
            .map(|name| Name(name.into()))
    }

    /// Whether the node is so new that processes which were there before it may still be missing from its graph.
    pub fn is_discovering(&self) -> bool {
        self.0.created.elapsed() < DISCOVERY
    }

    /// Whether the graph shows no node yet but this one and the visible one.
    pub fn is_alone(&self) -> bool {
        let is_own = |name: &String| [&self.0.hidden_name, &self.0.visible_name].contains(&name);
        self.node_names().is_ok_and(|names| names.iter().all(is_own))
    }

    /// Tells `watcher` of each change in the ROS graph, for as long as it lives.
    pub fn watch_graph(&self, watcher: Weak<dyn GraphWatcher>) {
        self.0.graph.watch(watcher);
    }

    /// Waits until the entities that were dropped are really gone, so that their names can take other types.
    pub fn settle(&self) {
        self.0.lanes.control.settle();
        self.0.lanes.data.settle();
    }

    /// Ends the threads and leaves the ROS graph. From then on, every call on the node or its entities fails.
    pub fn shutdown(&self) {
        self.0.shutdown();
    }

    pub(super) fn raw(&self) -> &Arc<RawNode> {
        &self.0.raw
    }

    pub(super) fn lanes(&self) -> &Lanes {
        &self.0.lanes
    }
}

impl Shared {
    fn shutdown(&self) {
        let mut threads = self.threads.lock();
        threads.iter().for_each(|(lane, _)| lane.stop());
        // A thread cannot outwait its own wait set, so the node then stays open.
        if threads.iter().any(|(_, thread)| thread.thread().id() == thread::current().id()) {
            return;
        }
        for (_, thread) in threads.drain(..) {
            // A panic was reported when it happened.
            let _ = thread.join();
        }
        // SAFETY: each wait set ended with its thread.
        unsafe { self.raw.close() };
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.shutdown();
    }
}

impl Name {
    /// Checks the spelling of a name that is yet to be resolved.
    pub fn check(name: &str) -> Result<()> {
        expand(name, "node", "/").map(drop)
    }

    /// The name as text.
    pub fn as_text(&self) -> &Text {
        &self.0
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
