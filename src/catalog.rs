//! The kinds of node that a tree may use: the built-in ones, a program's own, and those that files declare.
//!
//! A [`Kind`] has [`Port`]s and a builder, which reads one node's attributes from a [`Spec`] and returns it [`Built`].

mod alias;
pub(crate) mod answer;
mod arguments;
mod build_context;
mod built;
mod builtins;
mod formats;
mod function_leaves;
mod key_use;
mod kind;
mod library;
mod manifest;
pub(crate) mod model;
mod node_files;
mod port;
mod registry;
mod ros_backend;
mod ros_leaves;
mod spec;
mod template;
mod type_flow;
pub(crate) mod xsd;

pub(crate) use arguments::Arguments;
pub(crate) use build_context::BuildContext;
pub use built::Built;
pub(crate) use built::Latency;
pub(crate) use builtins::LOG_TARGET;
pub(crate) use builtins::needs_ros;
pub(crate) use formats::ONLY_FORMAT3;
pub use function_leaves::{Call, Ports};
pub(crate) use key_use::KeyUse;
pub use kind::Kind;
pub(crate) use kind::{Body, Provider};
pub use library::Library;
pub(crate) use node_files::Catalog;
pub use port::{Direction, Port};
pub(crate) use port::{Form, is_port, is_portable, spell};
pub use registry::Registry;
pub use ros_backend::{
    Interface, LifecycleState, RemoteLeaf, RemoteOperation, RosBackend, RosLeaf, RosOperation,
};
pub(crate) use ros_leaves::{is_ros_leaf, ros_operation};
pub use spec::{Binding, FieldAttribute, Spec};
pub(crate) use spec::{CheckedElement, Wire};
pub(crate) use template::Template;
