//! RosAction, RosService, RosPublish and RosSubscribe.

mod feed;
mod fields;
mod outlet;
mod publish;
mod qos;
mod request;
mod subscribe;
mod topics;

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use tokio::runtime::{self, Handle, Runtime};

use super::client::{Clients, Identity};
use super::message::constant_within;
use super::rcl::{self, ActionType, Clock, Context, MessageType, Name, Node, ServiceType};
use crate::blackboard::Value;
use crate::catalog::{Built, Registry, RosBackend, RosLeaf, RosOperation, Spec};
use crate::source::Fault;
use topics::Topics;

/// The leaves' presence in the ROS graph, which outlives the trees that use it. Clones share it.
#[derive(Clone)]
pub struct Leaves(Arc<Shared>);

struct Shared {
    node: Node,
    clock: Clock,
    clients: Clients,
    topics: Topics,
}

/// The timeouts of the leaves that set none.
#[derive(Clone, Copy, Debug)]
pub struct Timeouts {
    /// For a server to appear, and again to answer.
    pub server: Duration,
    /// For a goal to end once it is cancelled.
    pub halt: Duration,
}

/// What a leaf of a tree that will run is built with.
struct Live {
    ros: Arc<Shared>,
    timeouts: Timeouts,
}

/// Checks leaves against the installed interfaces and, with a node, connects those that will run.
struct Backend(Option<Live>);

impl RosBackend for Backend {
    fn constant(&self, operation: RosOperation, type_name: &str, name: &str) -> Option<Value> {
        let subject = match operation {
            RosOperation::Action => ActionType::load(type_name).ok()?.result,
            RosOperation::Service => ServiceType::load(type_name).ok()?.response(),
            RosOperation::Publish | RosOperation::Subscribe => MessageType::load(type_name).ok()?,
        };
        constant_within(subject, name)
    }

    fn build(&self, mut leaf: RosLeaf, spec: &mut Spec) -> Result<Built, Fault> {
        if let Some(Err(cause)) = leaf.name.as_deref().map(Name::check) {
            spec.report(spec.fault(leaf.name_port, cause));
            leaf.name = None;
        }
        let live = self.0.as_ref().filter(|_| spec.will_run());
        match leaf.operation {
            RosOperation::Action => request::build_action(leaf, spec, live),
            RosOperation::Service => request::build_service(leaf, spec, live),
            RosOperation::Publish => publish::build(leaf, spec, live),
            RosOperation::Subscribe => subscribe::build(leaf, spec, live),
        }
    }
}

impl Leaves {
    /// Joins the graph on behalf of the node that, after remapping, is `name` in `namespace`.
    pub fn new(context: Context, name: &str, namespace: &str, clock: Clock) -> rcl::Result<Self> {
        let identity = Identity::new(name, namespace);
        let node = Node::new(context, &identity.hidden_name(), name, namespace)?;
        let clients = Clients::new(node.clone(), identity, runtime().clone());
        let topics = Topics::new(&node, clock.clone())?;
        Ok(Self(Arc::new(Shared { node, clock, clients, topics })))
    }

    /// Lets the trees that are loaded with `registry` run their ROS leaves. Loading one makes its clients, which
    /// then cancel the goals that a dead process of this node's name left on their servers.
    pub fn register(&self, registry: &mut Registry, timeouts: Timeouts) {
        registry.set_ros_backend(Backend(Some(Live { ros: self.0.clone(), timeouts })));
    }

    /// The hidden node.
    pub fn node(&self) -> &Node {
        &self.0.node
    }

    /// Destroys the publishers and subscriptions that no loaded tree uses.
    pub fn release_unused(&self) {
        self.0.topics.release_unused();
    }

    /// Waits until the loaded tree's topics have peers, or the node is old enough to know that they have none.
    /// That takes time only in a process's first 3.3 s.
    pub async fn discovered(&self) {
        self.0.topics.discovered().await;
    }

    /// Waits until [`strays`](Self::strays) is complete, and each of them has ended or has had `halt_timeout` to.
    /// It returns at once unless there are strays, a client or its server is under 0.2 s old, or the node is
    /// under 3.3 s old and has found no other process.
    pub async fn settled(&self, halt_timeout: Duration) {
        self.0.clients.settled(halt_timeout).await;
    }

    /// Describes each live goal that belongs to no leaf, such as a dead process's, and that is being cancelled.
    pub fn strays(&self) -> Vec<String> {
        self.0.clients.strays()
    }

    /// Delivers what has been published, for 0.2 s at most, and leaves the graph.
    pub fn shutdown(&self) {
        self.0.topics.flush(Duration::from_millis(200));
        self.0.node.shutdown();
    }
}

/// Has the ROS leaves' types, fields and literals checked against the installed interfaces. No graph is needed.
pub fn register_checks(registry: &mut Registry) {
    registry.set_ros_backend(Backend(None));
}

/// Where goals and calls are followed. No user's leaf runs here, so none can delay a cancel.
fn runtime() -> &'static Handle {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
        // With two threads, the conversion of one large message holds up no other goal.
        let runtime = runtime::Builder::new_multi_thread()
            .worker_threads(2)
            .thread_name("ros-leaves")
            .enable_time()
            .build();
        runtime.expect("the system can start two threads")
    });
    RUNTIME.handle()
}

/// Loads the leaf's `type`.
fn load_type<T>(leaf: &RosLeaf, spec: &Spec, load: fn(&str) -> rcl::Result<T>) -> Result<T, Fault> {
    load(&leaf.type_name).map_err(|cause| spec.fault("type", cause))
}

/// The leaf's `topic`, resolved, if the tree will run.
fn topic<'a>(
    leaf: &RosLeaf,
    spec: &Spec,
    live: Option<&'a Live>,
) -> Result<Option<(&'a Shared, Name)>, Fault> {
    let Some((Live { ros, .. }, name)) = live.zip(leaf.name.as_ref()) else { return Ok(None) };
    Ok(Some((ros, ros.node.topic_name(name).map_err(|cause| spec.fault("topic", cause))?)))
}
