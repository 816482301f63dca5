//! The services and the topic of a managed node.

use std::sync::{Arc, OnceLock, Weak};

use tokio::sync::{Mutex, mpsc};

use super::{compose, number, record};
use crate::blackboard::Value;
use crate::ros::message::read;
use crate::ros::rcl::{self, Clock, MessageType, Node, Publisher, Qos, RequestId, Service, ServiceType};
use crate::runtime;

/// How many changes may wait for the one that is under way. A further one fails at once.
const WAITING: usize = 16;

/// The values are the IDs of lifecycle_msgs.
#[derive(Clone, Copy, PartialEq)]
pub enum NavigatorState {
    Unconfigured = 1,
    Inactive,
    Active,
    Finalized,
    Configuring = 10,
    CleaningUp,
    ShuttingDown,
    Activating,
    Deactivating,
}

#[derive(Clone, Copy, PartialEq)]
pub enum LifecycleTransition {
    Configure,
    Cleanup,
    Activate,
    Deactivate,
    Shutdown,
}

/// A transition from one state, with its ID.
type LifecycleEdge = (u8, NavigatorState, LifecycleTransition);

const EDGES: [LifecycleEdge; 7] = [
    (1, NavigatorState::Unconfigured, LifecycleTransition::Configure),
    (2, NavigatorState::Inactive, LifecycleTransition::Cleanup),
    (3, NavigatorState::Inactive, LifecycleTransition::Activate),
    (4, NavigatorState::Active, LifecycleTransition::Deactivate),
    (5, NavigatorState::Unconfigured, LifecycleTransition::Shutdown),
    (6, NavigatorState::Inactive, LifecycleTransition::Shutdown),
    (7, NavigatorState::Active, LifecycleTransition::Shutdown),
];

impl NavigatorState {
    const ALL: [Self; 9] = {
        use NavigatorState::*;
        [
            Unconfigured,
            Inactive,
            Active,
            Finalized,
            Configuring,
            CleaningUp,
            ShuttingDown,
            Activating,
            Deactivating,
        ]
    };

    pub fn label(self) -> &'static str {
        match self {
            Self::Unconfigured => "unconfigured",
            Self::Inactive => "inactive",
            Self::Active => "active",
            Self::Finalized => "finalized",
            Self::Configuring => "configuring",
            Self::CleaningUp => "cleaningup",
            Self::ShuttingDown => "shuttingdown",
            Self::Activating => "activating",
            Self::Deactivating => "deactivating",
        }
    }

    fn value(self) -> Value {
        labelled(self as u8, self.label())
    }
}

impl LifecycleTransition {
    /// Its label, the state during it, the state after it, and the ID of its success. That of its failure is the next.
    fn facts(self) -> (&'static str, NavigatorState, NavigatorState, u8) {
        match self {
            Self::Configure => ("configure", NavigatorState::Configuring, NavigatorState::Inactive, 10),
            Self::Cleanup => ("cleanup", NavigatorState::CleaningUp, NavigatorState::Unconfigured, 20),
            Self::Activate => ("activate", NavigatorState::Activating, NavigatorState::Active, 30),
            Self::Deactivate => ("deactivate", NavigatorState::Deactivating, NavigatorState::Inactive, 40),
            Self::Shutdown => ("shutdown", NavigatorState::ShuttingDown, NavigatorState::Finalized, 50),
        }
    }

    pub fn label(self) -> &'static str {
        self.facts().0
    }

    pub fn target(self) -> NavigatorState {
        self.facts().2
    }
}

/// A step of the state machine: its ID and label, and the states before and after it.
type StateStep = (u8, &'static str, NavigatorState, NavigatorState);

/// The step into a transition, and those out of it on success and on failure.
fn steps((id, from, transition): LifecycleEdge) -> [StateStep; 3] {
    let (label, during, target, success) = transition.facts();
    [
        (id, label, from, during),
        (success, "transition_success", during, target),
        (success + 1, "transition_failure", during, from),
    ]
}

fn labelled(id: u8, label: &str) -> Value {
    record([("id", id.into()), ("label", label.into())])
}

fn describe((id, label, from, to): StateStep) -> [(&'static str, Value); 3] {
    [("transition", labelled(id, label)), ("start_state", from.value()), ("goal_state", to.value())]
}

/// A transition that is under way.
pub struct StateChange {
    pub transition: LifecycleTransition,
    edge: LifecycleEdge,
    asker: Option<RequestId>,
}

/// A transition by its ID or, if that is given, its label.
struct TransitionRequest {
    id: u8,
    label: String,
    asker: Option<RequestId>,
}

pub struct Lifecycle {
    shared: Arc<LifecycleInner>,
    requests: Mutex<mpsc::Receiver<TransitionRequest>>,
}

struct LifecycleInner {
    state: parking_lot::Mutex<NavigatorState>,
    requests: mpsc::Sender<TransitionRequest>,
    clock: Clock,
    events: (Publisher, &'static MessageType),
    /// Each with the type of its response. `change_state` is the first.
    services: OnceLock<Vec<(Service, &'static MessageType)>>,
}

/// Gives the one field of a response, unless the request is to be answered later.
type ServiceHandler = fn(&LifecycleInner, RequestId, Value) -> Option<Value>;

const SERVICES: [(&str, &str, ServiceHandler); 5] = [
    ("change_state", "ChangeState", |shared, asker, request| {
        let label = request.part(".transition.label").map(Value::to_string).unwrap_or_default();
        let request =
            TransitionRequest { id: number(&request, ".transition.id") as u8, label, asker: Some(asker) };
        shared.requests.try_send(request).err().map(|_| false.into())
    }),
    ("get_available_states", "GetAvailableStates", |_, _, _| {
        Some(NavigatorState::ALL.map(NavigatorState::value).to_vec().into())
    }),
    ("get_available_transitions", "GetAvailableTransitions", |shared, _, _| {
        Some(graph(Some(*shared.state.lock())))
    }),
    ("get_transition_graph", "GetAvailableTransitions", |_, _, _| Some(graph(None))),
    // The manager waits for this one alone, so it is the last to be offered.
    ("get_state", "GetState", |shared, _, _| Some(shared.state.lock().value())),
];

/// The steps from a state, or all.
fn graph(from: Option<NavigatorState>) -> Value {
    let mut all: Vec<_> = EDGES.into_iter().flat_map(steps).collect();
    all.sort_by_key(|step| step.0);
    all.dedup_by_key(|step| step.0);
    let wanted = all.into_iter().filter(|step| from.is_none_or(|from| from == step.2));
    wanted.map(|step| record(describe(step))).collect::<Vec<_>>().into()
}

impl Lifecycle {
    /// The node starts unconfigured.
    pub fn offer(node: &Node, clock: Clock) -> rcl::Result<Self> {
        let event = MessageType::load("lifecycle_msgs/msg/TransitionEvent")?;
        let events =
            (Publisher::new(node, &node.topic_name("~/transition_event")?, event, Qos::DEFAULT)?, event);
        let ((sender, requests), state) = (mpsc::channel(WAITING), NavigatorState::Unconfigured.into());
        let shared =
            Arc::new(LifecycleInner { state, requests: sender, clock, events, services: OnceLock::new() });
        let offer = |(index, (name, ty, handle)): (usize, (&str, &str, ServiceHandler))| {
            let (ty, shared) =
                (ServiceType::load(&format!("lifecycle_msgs/srv/{ty}"))?, Arc::downgrade(&shared));
            let receive = move |asker, request: rcl::Native| {
                let Some(shared) = Weak::upgrade(&shared) else { return };
                if let Some(value) = handle(&shared, asker, read(request.view())) {
                    shared.respond(index, asker, value);
                }
            };
            let service =
                Service::new(node, &node.service_name(&format!("~/{name}"))?, ty, Box::new(receive))?;
            Ok((service, ty.response()))
        };
        let services = SERVICES.into_iter().enumerate().map(offer).collect::<rcl::Result<Vec<_>>>();
        let (services, fault) = services.map_or_else(|fault| (Vec::new(), Some(fault)), |all| (all, None));
        shared.services.get_or_init(|| services);
        fault.map_or(Ok(Self { shared, requests: requests.into() }), Err)
    }

    /// Asks for a transition on the node's own behalf.
    pub fn request(&self, transition: LifecycleTransition) {
        let _ = self.shared.requests.try_send(TransitionRequest {
            id: 0,
            label: transition.label().into(),
            asker: None,
        });
    }

    /// Begins the next transition that is asked for. Those that the state does not allow are refused.
    pub async fn next(&self) -> StateChange {
        let mut requests = self.requests.lock().await;
        loop {
            let TransitionRequest { id, label, asker } =
                requests.recv().await.expect("the node keeps a sender");
            let state = *self.shared.state.lock();
            let is_meant =
                |edge: &LifecycleEdge| if label.is_empty() { edge.0 == id } else { edge.2.label() == label };
            if let Some(edge) = EDGES.into_iter().find(|edge| edge.1 == state && is_meant(edge)) {
                self.shared.take(steps(edge)[0]);
                return StateChange { transition: edge.2, edge, asker };
            }
            let asked = if label.is_empty() { id.to_string() } else { format!("`{label:.40}`") };
            tracing::warn!("there is no transition {asked} from the state {}", state.label());
            self.answer(asker, false);
        }
    }

    /// Ends a transition in its target, or else where it began.
    pub fn conclude(&self, change: StateChange, success: bool) {
        self.shared.take(steps(change.edge)[if success { 1 } else { 2 }]);
        self.answer(change.asker, success);
    }

    fn answer(&self, asker: Option<RequestId>, success: bool) {
        if let (Some(asker), shared) = (asker, self.shared.clone()) {
            runtime::handle().spawn_blocking(move || shared.respond(0, asker, success.into()));
        }
    }
}

impl LifecycleInner {
    fn take(&self, step: StateStep) {
        *self.state.lock() = step.3;
        let stamp = ("timestamp", Value::Int((self.clock)().as_nanos() as i64));
        // This fails only once the node has left the graph.
        let _ = self.events.0.publish(&compose(self.events.1, describe(step).into_iter().chain([stamp])));
    }

    /// A request can arrive before all services are there, and then waits for them.
    fn respond(&self, index: usize, asker: RequestId, value: Value) {
        if let Some((service, ty)) = self.services.wait().get(index) {
            let response = compose(ty, [(ty.fields()[0].name.as_str(), value)]);
            match index {
                // The manager waits for this answer without limit.
                0 => _ = service.respond_surely(asker, &response),
                _ => service.respond(asker, &response),
            }
        }
    }
}
