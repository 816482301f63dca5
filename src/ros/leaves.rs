//! The leaves that need a ROS node.

mod attempt;
mod fields;
mod inbox;
mod interface;
mod predictor;
mod publish;
mod publisher;
mod qos;
mod remote;
mod request;
mod senders;
mod size;
mod subscribe;
mod subscription;
mod tf;
mod topics;

use std::sync::Arc;
use std::time::Duration;

use super::client::{Clients, Timeouts};
use super::message::constant_within;
use super::rcl::{self, Clock, Name, Node};
use crate::blackboard::Value;
use crate::catalog::{Built, Registry, RemoteLeaf, RosBackend, RosLeaf, RosOperation, Spec};
use crate::source::Fault;
use crate::tf::Transforms;
use crate::worker::Tracker;
use topics::Topics;

/// The leaves' presence in the ROS graph, which outlives the trees that use it. Clones share it.
#[derive(Clone)]
pub struct Leaves(Arc<LeavesInner>);

struct LeavesInner {
    node: Node,
    clock: Clock,
    clients: Clients,
    topics: Topics,
    tf: tf::TfListener,
}

/// What a leaf of a tree that will run is built with.
struct Live {
    ros: Arc<LeavesInner>,
    timeouts: Timeouts,
}

/// Checks leaves against the installed interfaces and, with a node, connects those that will run.
struct Backend(Option<Live>);

impl RosBackend for Backend {
    fn constant(&self, operation: RosOperation, type_name: &str, name: &str) -> Option<Value> {
        constant_within(interface::message_type(operation, type_name, "result")?, name)
    }

    fn interface(
        &self,
        operation: RosOperation,
        name: &str,
        port: &str,
    ) -> Option<Box<dyn crate::catalog::Interface>> {
        Some(Box::new(interface::message_type(operation, name, port)?))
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

    fn build_remote(&self, leaf: RemoteLeaf, spec: &mut Spec) -> Result<Built, Fault> {
        let live = self.0.as_ref().filter(|_| spec.will_run());
        remote::build(leaf, spec, live)
    }

    fn transforms(&self, spec: &mut Spec) -> Result<Option<Arc<Transforms>>, Fault> {
        let Some(Live { ros, .. }) = self.0.as_ref().filter(|_| spec.will_run()) else {
            // The tree may be meant for another machine.
            tf::message_type().err().into_iter().for_each(|cause| spec.warn(spec.fault("", cause)));
            return Ok(None);
        };
        ros.tf.transforms(&ros.node, &ros.clock).map(Some).map_err(|cause| spec.fault("", cause))
    }
}

impl Leaves {
    /// The leaves' endpoints will belong to `node`. Orphans go to `tracker`, and have `halt_timeout` to end.
    pub fn new(node: &Node, tracker: Tracker, halt_timeout: Duration, clock: Clock) -> rcl::Result<Self> {
        let (clients, topics) =
            (Clients::new(node, tracker, halt_timeout)?, Topics::new(node, clock.clone()));
        Ok(Self(Arc::new(LeavesInner {
            node: node.clone(),
            clock,
            clients,
            topics,
            tf: tf::TfListener::default(),
        })))
    }

    /// Lets the trees that are loaded with `registry` run their ROS leaves. `timeouts` are for those that set none.
    pub fn register(&self, registry: &mut Registry, timeouts: Timeouts) {
        registry.set_ros_backend(Backend(Some(Live { ros: self.0.clone(), timeouts })));
    }

    /// TF, which is listened to for as long as anyone holds it.
    pub fn transforms(&self) -> Result<Arc<Transforms>, String> {
        self.0.tf.transforms(&self.0.node, &self.0.clock)
    }

    /// The actions on which a goal can be sent at this moment.
    pub fn served_actions(&self) -> Vec<Name> {
        self.0.clients.served_actions()
    }

    /// Destroys the publishers and subscriptions that no loaded tree uses.
    pub fn release_unused(&self) {
        self.0.topics.release_unused();
        self.0.tf.release_unused();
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

/// Loads the leaf's `type`.
fn load_type<T>(leaf: &RosLeaf, spec: &Spec, load: fn(&str) -> rcl::Result<T>) -> Result<T, Fault> {
    load(&leaf.type_name).map_err(|cause| spec.fault("type", cause))
}

/// The leaf's `topic`, resolved, if the tree will run.
fn topic<'a>(
    leaf: &RosLeaf,
    spec: &Spec,
    live: Option<&'a Live>,
) -> Result<Option<(&'a LeavesInner, Name)>, Fault> {
    let Some((Live { ros, .. }, name)) = live.zip(leaf.name.as_ref()) else { return Ok(None) };
    Ok(Some((ros, ros.node.topic_name(name).map_err(|cause| spec.fault("topic", cause))?)))
}
