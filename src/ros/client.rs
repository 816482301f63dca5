//! The life of a goal and of a service call, under every fault of their servers.

mod action;
mod follow;
mod guardian;
mod identity;
mod ledger;
mod life;
mod link;
mod pool;
mod service;
mod strays;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

pub use action::Action;
pub use identity::Identity;
pub use pool::Pool;
pub use service::Service;

use super::rcl::{self, ActionType, Name, Native, Node, ServiceType};
use link::{CONNECT_PERIOD, Link};
use strays::Strays;

/// How many clients that no tree uses are kept, so that a reloaded tree finds its servers connected.
const IDLE_CLIENTS: usize = 32;

/// The leaf on whose behalf a goal is sent or a call is made.
pub trait Caller: Sync {
    /// Returns once the leaf is halted.
    fn halted(&self) -> impl Future<Output = ()> + Send;
    /// Says what is going on.
    fn note(&self, note: String);
    /// Passes on the goal's latest feedback. It is not called more than a few hundred times a second.
    fn feedback(&self, _feedback: &Native) {}
    /// Fails the leaf now. The goal may be live, and is being cancelled.
    fn give_up(&self, reason: String);
    /// Fails the leaf now. The goal may be live, but its server is out of reach, so nothing should wait for it.
    fn lose(&self, reason: String);
    /// The lost server is back, and the goal is being cancelled.
    fn regain(&self);
}

/// A leaf's limits.
#[derive(Clone, Copy, Debug)]
pub struct Terms {
    /// For the server to appear, and again for each answer that it owes.
    pub server_timeout: Duration,
    /// For earlier goals to end.
    pub halt_timeout: Duration,
    /// The request waits for nothing but its server.
    pub urgent: bool,
}

/// All action and service clients of a process. Leaves that call one server share one.
pub struct Clients {
    shared: Arc<Shared>,
    actions: Pool<(), Action>,
    services: Pool<(), Service>,
}

/// What the clients have in common.
struct Shared {
    node: Node,
    identity: Identity,
    strays: Strays,
    /// The remote processes of our name that were seen alive. A later silence may be only the network's.
    namesakes: Mutex<Vec<identity::Instance>>,
    runtime: tokio::runtime::Handle,
}

impl Clients {
    /// `node` must have the name that `identity` gives it. Goals without a leaf are followed on `runtime`.
    pub fn new(node: Node, identity: Identity, runtime: tokio::runtime::Handle) -> Self {
        Self {
            actions: Pool::new(&node, IDLE_CLIENTS),
            services: Pool::new(&node, IDLE_CLIENTS),
            shared: Arc::new(Shared {
                node,
                identity,
                strays: Strays::default(),
                namesakes: Mutex::default(),
                runtime,
            }),
        }
    }

    /// The client of an action. A new one cancels the goals that a dead process of this name left on its server.
    pub fn action(&self, name: &Name, ty: ActionType) -> rcl::Result<Arc<Action>> {
        self.actions.get(name, ty.name(), (), || Action::new(&self.shared, name, ty))
    }

    /// The client of a service.
    pub fn service(&self, name: &Name, ty: ServiceType) -> rcl::Result<Arc<Service>> {
        self.services.get(name, ty.name(), (), || Service::new(&self.shared.node, name, ty))
    }

    /// Waits until the servers have shown which goals belong to no leaf, and those have had `limit` to end.
    pub async fn settled(&self, limit: Duration) {
        let node = &self.shared.node;
        for action in self.actions.all() {
            // A new node that has found no other process cannot tell that a server is absent.
            while node.is_discovering() && !action.is_connected() && node.is_alone() {
                tokio::time::sleep(CONNECT_PERIOD).await;
            }
            action.first_status().await;
        }
        self.shared.strays.ended(limit).await;
    }

    /// Describes each live goal that belongs to no leaf, and that is being cancelled.
    pub fn strays(&self) -> Vec<String> {
        self.shared.strays.adopted()
    }
}
