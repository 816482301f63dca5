//! What the ROS leaves need of ROS, which may be a running node, only the installed interfaces, or nothing.

use std::sync::Arc;
use std::time::Duration;

use super::built::Built;
use super::spec::Spec;
use crate::blackboard::{FromValue, Mismatch, Text, Type, Value};
use crate::source::Fault;
use crate::tf::Transforms;
use crate::tree::{Condition, Input, Output};

/// What a ROS leaf does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RosOperation {
    /// RosAction.
    Action,
    /// RosService.
    Service,
    /// RosPublish.
    Publish,
    /// RosSubscribe.
    Subscribe,
}

/// A ROS leaf's attributes, validated. One that the tree leaves out, or that the leaf does not have, is `None`.
pub struct RosLeaf {
    /// What it does.
    pub operation: RosOperation,
    /// Its interface type.
    pub type_name: Text,
    /// The port that names its action, service or topic.
    pub name_port: &'static str,
    /// That name, if it is fixed for the run. The name of a server may be a key that changes.
    pub name: Option<Text>,
    /// The test of its result, response or message.
    pub condition: Option<Condition>,
    /// For a server to appear, and again to answer.
    pub server_timeout: Option<Duration>,
    /// The least that `server_timeout`, or the node's, is taken as.
    pub min_server_timeout: Option<Duration>,
    /// For a goal to end once it is cancelled.
    pub halt_timeout: Option<Duration>,
    /// Whether it launches without waiting for halted workers.
    pub urgent: bool,
    /// Whether it sends its goal again when that changes.
    pub update: bool,
    /// While this is false, a changed goal is not sent.
    pub update_if: Option<Condition>,
    /// Whether its reliability is `reliable`.
    pub reliable: Option<bool>,
    /// Whether its durability is `transient_local`.
    pub latched: Option<bool>,
    /// How many messages are kept.
    pub depth: Option<u32>,
    /// The age at which a message is too old. `inf` is [`Duration::MAX`].
    pub max_age: Option<Duration>,
    /// How long it stays RUNNING for a message. It is never zero.
    pub wait: Option<Duration>,
    /// Whether each message is given once.
    pub consume: bool,
}

/// A GetParameter, a SetParameter or a Lifecycle, with its attributes validated.
pub struct RemoteLeaf {
    /// What it does.
    pub operation: RemoteOperation,
    /// The name of the node that it does it to.
    pub node: Input<Text>,
    /// For the node to appear, and again for each answer.
    pub server_timeout: Option<Duration>,
    /// Whether it launches without waiting for halted workers.
    pub urgent: bool,
}

/// What a leaf asks of another node.
pub enum RemoteOperation {
    /// With the parameter's name, and the key for its value.
    GetParameter(Input<Text>, Output),
    /// With the parameter's name and its new value.
    SetParameter(Input<Text>, Input<Value>),
    /// With the state to reach.
    Lifecycle(Input<LifecycleState>),
}

/// A state in which a managed node can rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LifecycleState {
    /// As it starts.
    Unconfigured,
    /// Configured, and not at work.
    Inactive,
    /// At work.
    Active,
    /// Shut down.
    Finalized,
}

impl LifecycleState {
    pub(super) const NAMES: &str = "unconfigured, inactive, active or finalized";
}

impl FromValue for LifecycleState {
    const TYPE: Type = Type::Text;

    fn from_value(value: &Value) -> Result<Self, Mismatch> {
        match Text::from_value(value)?.trim().to_ascii_lowercase().as_str() {
            "unconfigured" => Ok(Self::Unconfigured),
            "inactive" => Ok(Self::Inactive),
            "active" => Ok(Self::Active),
            "finalized" => Ok(Self::Finalized),
            _ => Err(Mismatch::new(value, Self::NAMES)),
        }
    }
}

/// An installed message type. A path is as in an attribute, and an empty one is the whole message.
pub trait Interface: Send + Sync {
    /// The value that a literal for the field stands for, if it fits.
    fn literal(&self, path: &str, text: &str) -> Option<Value>;

    /// The message that has these parts, written in order. An error has the index of the part at fault.
    fn fill(&self, parts: &[(Text, Value)], now: Duration) -> Result<Value, (usize, String)>;

    /// What the field is by default.
    fn default(&self, path: &str) -> Option<Value>;

    /// The name of its constant with this value, if just one has it.
    fn constant_name(&self, value: i64) -> Option<&'static str>;
}

/// Does for the ROS leaves what only ROS can. See [`Registry::set_ros_backend`](super::Registry::set_ros_backend).
pub trait RosBackend: Send + Sync + 'static {
    /// The constant that `name` means in the condition of a leaf of this type, if it means one.
    fn constant(&self, _operation: RosOperation, _type_name: &str, _name: &str) -> Option<Value> {
        None
    }

    /// The type of the message that `port` stands for in a leaf of this type, if it is installed.
    fn interface(&self, _: RosOperation, _type_name: &str, _port: &str) -> Option<Box<dyn Interface>> {
        None
    }

    /// Checks the leaf's type, name and [fields](Spec::fields) and, if the tree [will run](Spec::will_run), connects it.
    fn build(&self, leaf: RosLeaf, spec: &mut Spec) -> Result<Built, Fault>;

    /// The same for a leaf that calls a node's standard services.
    fn build_remote(&self, _leaf: RemoteLeaf, spec: &mut Spec) -> Result<Built, Fault> {
        without_ros(spec).map(|()| Built::placeholder())
    }

    /// TF, which it begins to listen to. A tree that will not run may get none.
    fn transforms(&self, spec: &mut Spec) -> Result<Option<Arc<Transforms>>, Fault> {
        without_ros(spec).map(|()| None)
    }
}

fn without_ros(spec: &Spec) -> Result<(), Fault> {
    match spec.will_run() {
        true => Err(spec.fault("", format_args!("`{}` needs the ROS node", spec.id()))),
        false => Ok(()),
    }
}

/// Lets trees be checked where there is no ROS.
pub(super) struct NoRos;

impl RosBackend for NoRos {
    fn build(&self, _: RosLeaf, spec: &mut Spec) -> Result<Built, Fault> {
        without_ros(spec).map(|()| Built::placeholder())
    }
}
