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
pub enum State {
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
pub enum Transition {
    Configure,
    Cleanup,
    Activate,
    Deactivate,
    Shutdown,
}

/// A transition from one state, with its ID.
type Edge = (u8, State, Transition);

const EDGES: [Edge; 7] = [
    (1, State::Unconfigured, Transition::Configure),
    (2, State::Inactive, Transition::Cleanup),
    (3, State::Inactive, Transition::Activate),
    (4, State::Active, Transition::Deactivate),
    (5, State::Unconfigured, Transition::Shutdown),
    (6, State::Inactive, Transition::Shutdown),
    (7, State::Active, Transition::Shutdown),
];

impl State {
    const ALL: [Self; 9] = {
        use State::*;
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

impl Transition {
    /// Its label, the state during it, the state after it, and the ID of its success. That of its failure is the next.
    fn facts(self) -> (&'static str, State, State, u8) {
        match self {
            Self::Configure => ("configure", State::Configuring, State::Inactive, 10),
            Self::Cleanup => ("cleanup", State::CleaningUp, State::Unconfigured, 20),
            Self::Activate => ("activate", State::Activating, State::Active, 30),
            Self::Deactivate => ("deactivate", State::Deactivating, State::Inactive, 40),
            Self::Shutdown => ("shutdown", State::ShuttingDown, State::Finalized, 50),
        }
    }

    pub fn label(self) -> &'static str {
        self.facts().0
    }

    pub fn target(self) -> State {
        self.facts().2
    }
}

/// A step of the state machine: its ID and label, and the states before and after it.
type Step = (u8, &'static str, State, State);

/// The step into a transition, and those out of it on success and on failure.
fn steps((id, from, transition): Edge) -> [Step; 3] {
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

fn describe((id, label, from, to): Step) -> [(&'static str, Value); 3] {
    [("transition", labelled(id, label)), ("start_state", from.value()), ("goal_state", to.value())]
}

/// A transition that is under way.
pub struct Change {
    pub transition: Transition,
    edge: Edge,
    asker: Option<RequestId>,
}

/// A transition by its ID or, if that is given, its label.
struct Request {
    id: u8,
    label: String,
    asker: Option<RequestId>,
}

pub struct Lifecycle {
    shared: Arc<Shared>,
    requests: Mutex<mpsc::Receiver<Request>>,
}

struct Shared {
    state: parking_lot::Mutex<State>,
    requests: mpsc::Sender<Request>,
    clock: Clock,
    events: (Publisher, &'static MessageType),
    /// Each with the type of its response. `change_state` is the first.
    services: OnceLock<Vec<(Service, &'static MessageType)>>,
}

/// Gives the one field of a response, unless the request is to be answered later.
type Handler = fn(&Shared, RequestId, Value) -> Option<Value>;

const SERVICES: [(&str, &str, Handler); 5] = [
    ("change_state", "ChangeState", |shared, asker, request| {
        let label = request.part(".transition.label").map(Value::to_string).unwrap_or_default();
        let request = Request { id: number(&request, ".transition.id") as u8, label, asker: Some(asker) };
        shared.requests.try_send(request).err().map(|_| false.into())
    }),
    ("get_available_states", "GetAvailableStates", |_, _, _| {
        Some(State::ALL.map(State::value).to_vec().into())
    }),
    ("get_available_transitions", "GetAvailableTransitions", |shared, _, _| {
        Some(graph(Some(*shared.state.lock())))
    }),
    ("get_transition_graph", "GetAvailableTransitions", |_, _, _| Some(graph(None))),
    // The manager waits for this one alone, so it is the last to be offered.
    ("get_state", "GetState", |shared, _, _| Some(shared.state.lock().value())),
];

/// The steps from a state, or all.
fn graph(from: Option<State>) -> Value {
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
        let ((sender, requests), state) = (mpsc::channel(WAITING), State::Unconfigured.into());
        let shared = Arc::new(Shared { state, requests: sender, clock, events, services: OnceLock::new() });
        let offer = |(index, (name, ty, handle)): (usize, (&str, &str, Handler))| {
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
    pub fn request(&self, transition: Transition) {
        let _ =
            self.shared.requests.try_send(Request { id: 0, label: transition.label().into(), asker: None });
    }

    /// Begins the next transition that is asked for. Those that the state does not allow are refused.
    pub async fn next(&self) -> Change {
        let mut requests = self.requests.lock().await;
        loop {
            let Request { id, label, asker } = requests.recv().await.expect("the node keeps a sender");
            let state = *self.shared.state.lock();
            let is_meant =
                |edge: &Edge| if label.is_empty() { edge.0 == id } else { edge.2.label() == label };
            if let Some(edge) = EDGES.into_iter().find(|edge| edge.1 == state && is_meant(edge)) {
                self.shared.take(steps(edge)[0]);
                return Change { transition: edge.2, edge, asker };
            }
            let asked = if label.is_empty() { id.to_string() } else { format!("`{label:.40}`") };
            tracing::warn!("there is no transition {asked} from the state {}", state.label());
            self.answer(asker, false);
        }
    }

    /// Ends a transition in its target, or else where it began.
    pub fn conclude(&self, change: Change, success: bool) {
        self.shared.take(steps(change.edge)[if success { 1 } else { 2 }]);
        self.answer(change.asker, success);
    }

    fn answer(&self, asker: Option<RequestId>, success: bool) {
        if let (Some(asker), shared) = (asker, self.shared.clone()) {
            runtime::handle().spawn_blocking(move || shared.respond(0, asker, success.into()));
        }
    }
}

impl Shared {
    fn take(&self, step: Step) {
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
