//! The companion node, which holds the endpoints of another node's leaves.

use std::fmt;
use std::sync::{Arc, Weak};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::context::{expand, rcl_remap_service_name, rcl_remap_topic_name};
use super::graph::Graph;
use super::handle::RawNode;
use super::wait::{WaitThread, Waited};
use super::{Context, GraphWatcher, Result};
use crate::blackboard::Text;

/// A node with a name of its own, which resolves names as another node does. Clones share it.
#[derive(Clone)]
pub struct Node(Arc<NodeInner>);

struct NodeInner {
    raw: Arc<RawNode>,
    discovered: Instant,
    name: String,
    owner: String,
    namespace: String,
    wait_threads: WaitThreads,
    graph: Waited<Graph>,
    threads: Mutex<Vec<(Arc<WaitThread>, JoinHandle<()>)>>,
}

/// Traffic is split over threads, so that a flood of large messages does not delay the end of a goal.
pub(super) struct WaitThreads {
    /// Requests, replies and goal states.
    pub(super) control: Arc<WaitThread>,
    /// Topics and feedback.
    pub(super) data: Arc<WaitThread>,
}

/// A fully qualified name, after remapping.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Name(Text);

impl Node {
    /// Joins the ROS graph as `<owner>_leaves`, beside the node that after remapping is `owner` in `namespace`.
    /// `discovery` is how long DDS may take to show it the processes that are there already.
    pub fn new(context: Context, owner: &str, namespace: &str, discovery: Duration) -> Result<Self> {
        // A node's name has 255 characters at most, and so has a topic's.
        let name = format!("{owner:.200}_leaves");
        let raw = Arc::new(RawNode::new(context, &name, namespace)?);
        let threads = ["ros-control", "ros-data"].map(|name| WaitThread::spawn(&raw, name));
        let threads = threads.into_iter().collect::<Result<Vec<_>>>()?;
        Ok(Self(Arc::new(NodeInner {
            discovered: Instant::now() + discovery,
            name,
            owner: owner.into(),
            namespace: namespace.into(),
            wait_threads: WaitThreads { control: threads[0].0.clone(), data: threads[1].0.clone() },
            graph: threads[0].0.add(Graph::new(&raw)?),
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
        let NodeInner { raw, owner, namespace, .. } = &*self.0;
        let remap = if service { rcl_remap_service_name } else { rcl_remap_topic_name };
        raw.with(|open| open.context.resolve(name, owner, namespace, remap)).map(|name| Name(name.into()))
    }

    /// Whether the node is so new that processes which were there before it may still be missing from its graph.
    pub fn is_discovering(&self) -> bool {
        Instant::now() < self.0.discovered
    }

    /// When it stops [discovering](Self::is_discovering).
    pub fn discovery_end(&self) -> Instant {
        self.0.discovered
    }

    /// The full name of the node that this one works for.
    pub fn owner(&self) -> String {
        format!("{}/{}", self.0.namespace.trim_end_matches('/'), self.0.owner)
    }

    /// A topic under this node's own name, which no remap changes.
    pub fn own_topic(&self, topic: &str) -> Name {
        Name::resolved(&format!("{}/{}/{topic}", self.0.namespace.trim_end_matches('/'), self.0.name))
    }

    /// Tells `watcher` of each change in the ROS graph, for as long as it lives.
    pub fn watch_graph(&self, watcher: Weak<dyn GraphWatcher>) {
        self.0.graph.watch(watcher);
    }

    /// When the ROS graph was last heard to change. News of a change can be lost.
    pub fn last_graph_change(&self) -> Instant {
        self.0.graph.last_change()
    }

    /// Waits until the entities that were dropped are really gone, so that their names can take other types.
    pub fn settle(&self) {
        self.0.wait_threads.control.settle();
        self.0.wait_threads.data.settle();
    }

    /// Ends the threads and leaves the ROS graph. From then on, every call on the node or its entities fails.
    pub fn shutdown(&self) {
        self.0.shutdown();
    }

    /// The thread of the node's servers, which the first of them starts. Others decide how many requests come, and an
    /// answer can block. Neither may delay the end of our own goals.
    pub(super) fn serving_thread(&self) -> Result<Arc<WaitThread>> {
        const NAME: &str = "ros-serve";
        let mut threads = self.0.threads.lock();
        if let Some((waiter, _)) = threads.iter().find(|(_, thread)| thread.thread().name() == Some(NAME)) {
            return Ok(waiter.clone());
        }
        let (waiter, thread) = WaitThread::spawn(&self.0.raw, NAME)?;
        threads.push((waiter.clone(), thread));
        Ok(waiter)
    }

    pub(super) fn raw(&self) -> &Arc<RawNode> {
        &self.0.raw
    }

    pub(super) fn wait_threads(&self) -> &WaitThreads {
        &self.0.wait_threads
    }
}

impl NodeInner {
    fn shutdown(&self) {
        let mut threads = self.threads.lock();
        threads.iter().for_each(|(waiter, _)| waiter.stop());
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

impl Drop for NodeInner {
    fn drop(&mut self) {
        self.shutdown();
    }
}

impl Name {
    pub(super) fn resolved(name: &str) -> Self {
        Self(name.into())
    }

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
