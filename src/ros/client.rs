//! Action and service clients, under every fault of their servers.

mod action;
mod connect;
mod follow;
mod goal;
mod goal_id;
mod goal_table;
mod orphans;
mod pool;
mod progress;
mod service;
mod timing;
mod window;

use std::sync::Arc;
use std::time::Duration;

pub use action::ActionClient;
pub use pool::Pool;
pub use progress::{NoAnswer, NoAnswerCause, Progress};
pub use service::ServiceClient;
pub use timing::{CONNECTING, Timeouts};

use super::rcl::{self, ActionType, Name, Node, ServiceType};
use super::vital;
use crate::worker::Tracker;
use orphans::Orphans;

/// How many clients that no tree uses are kept, so that a reloaded tree finds its servers connected.
const IDLE_CLIENTS: usize = 32;

/// All action and service clients of a process. Leaves that call one server share one.
pub struct Clients {
    node: Node,
    orphans: Arc<Orphans>,
    actions: Pool<(), ActionClient>,
    services: Pool<(), ServiceClient>,
}

impl Clients {
    /// Starts the search for goals that a dead process of this name left. `tracker` gets them, with `halt_timeout`.
    pub fn new(node: &Node, tracker: Tracker, halt_timeout: Duration) -> rcl::Result<Self> {
        let orphans = Orphans::new(node, tracker, halt_timeout)?;
        vital::spawn_task("the search for left goals", orphans.search());
        let (actions, services) = (Pool::new(node, IDLE_CLIENTS), Pool::new(node, IDLE_CLIENTS));
        Ok(Self { node: node.clone(), orphans, actions, services })
    }

    pub fn action(&self, name: &Name, ty: ActionType) -> rcl::Result<Arc<ActionClient>> {
        self.actions.get(name, ty.name(), (), || ActionClient::new(&self.node, &self.orphans, name, ty))
    }

    /// The actions that have a client here and a server in the graph.
    pub fn served_actions(&self) -> Vec<Name> {
        self.actions.names(ActionClient::sees_server)
    }

    /// Has the search for left goals last until the server of `action` has answered a request.
    pub fn await_server(&self, action: &Name) -> rcl::Result<()> {
        self.orphans.await_server(action)
    }

    pub fn service(&self, name: &Name, ty: ServiceType) -> rcl::Result<Arc<ServiceClient>> {
        self.services.get(name, ty.name(), (), || ServiceClient::new(&self.node, name, ty))
    }
}
