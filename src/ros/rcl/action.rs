//! The messages of the action protocol, and the client's end of it.
//!
//! rosidl fixes the order of these messages' fields, so they are reached by index.

use std::sync::Weak;

use super::topic::TopicType;
use super::{
    Client, Gid, MessageSlot, MessageType, Name, Native, Node, Qos, Result, ServiceType, Subscription,
    TypeName, View,
};
use crate::blackboard::{FromValue, Value};

const CANCEL_TYPE: &str = "action_msgs/srv/CancelGoal";
const STATUS_TYPE: &str = "action_msgs/msg/GoalStatusArray";

/// Identifies a goal.
pub type GoalId = [u8; 16];

/// The state of a goal, numbered as in `action_msgs/msg/GoalStatus`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum GoalStatus {
    Unknown,
    Accepted,
    Executing,
    Canceling,
    Succeeded,
    Canceled,
    Aborted,
}

impl GoalStatus {
    /// How a goal has ended.
    pub fn word(self) -> &'static str {
        match self {
            Self::Succeeded => "succeeded",
            Self::Canceled => "cancelled",
            _ => "aborted",
        }
    }

    /// Whether the goal has ended.
    pub fn is_terminal(self) -> bool {
        matches!(self, Self::Succeeded | Self::Canceled | Self::Aborted)
    }

    fn read(code: View) -> Self {
        match code.scalar() {
            Value::Int(1) => Self::Accepted,
            Value::Int(2) => Self::Executing,
            Value::Int(3) => Self::Canceling,
            Value::Int(4) => Self::Succeeded,
            Value::Int(5) => Self::Canceled,
            Value::Int(6) => Self::Aborted,
            _ => Self::Unknown,
        }
    }
}

/// What a server's status says of one goal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Listing {
    /// Who sent the status. Cyclone DDS gives a name that is not in the graph, and a new one when a server returns.
    pub sender: Gid,
    /// When the server accepted the goal, by its own clock, in nanoseconds.
    pub accepted: i64,
    pub status: GoalStatus,
}

impl Listing {
    fn read(sender: Gid, goal: View) -> (GoalId, Self) {
        let [seconds, nanoseconds] =
            [0, 1].map(|part| i64::from_value(&goal.field(0).field(1).field(part).scalar()).unwrap_or(0));
        let (accepted, status) = (seconds * 1_000_000_000 + nanoseconds, GoalStatus::read(goal.field(1)));
        (goal_id(goal.field(0)), Self { sender, accepted, status })
    }
}

/// A server's answer to a cancel, numbered as in `action_msgs/srv/CancelGoal`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CancelReply {
    /// The goal is now being cancelled.
    Accepted,
    /// The server refuses.
    Refused,
    /// The server has no such goal.
    UnknownGoal,
    /// The goal has ended, or is already being cancelled: `rcl_action` gives this answer for both.
    NotCancelable,
}

/// An action type.
#[derive(Clone, Copy)]
pub struct ActionType {
    /// The type of its goals.
    pub goal: &'static MessageType,
    /// The type of its results.
    pub result: &'static MessageType,
    /// The type of its feedback.
    pub feedback: &'static MessageType,
    pub(super) send_goal: ServiceType,
    pub(super) get_result: ServiceType,
    pub(super) cancel_goal: ServiceType,
    pub(super) feedback_topic: TopicType,
    pub(super) status_topic: TopicType,
}

impl ActionType {
    /// Loads a type such as `nav2_msgs/action/Spin`.
    pub fn load(name: &str) -> Result<Self> {
        let name = TypeName::find(name, "action")?;
        Ok(Self {
            goal: MessageType::part(&name, "_Goal")?,
            result: MessageType::part(&name, "_Result")?,
            feedback: MessageType::part(&name, "_Feedback")?,
            send_goal: ServiceType::part(&name, "_SendGoal")?,
            get_result: ServiceType::part(&name, "_GetResult")?,
            cancel_goal: ServiceType::load(CANCEL_TYPE)?,
            feedback_topic: TopicType::part(&name, "_FeedbackMessage")?,
            status_topic: TopicType::load(STATUS_TYPE)?,
        })
    }

    /// The full name.
    pub fn name(&self) -> &'static str {
        self.goal.name().strip_suffix("_Goal").unwrap_or_default()
    }
}

/// The names of an action's services and topics, each of which can be remapped by itself.
pub struct ActionNames {
    pub action: Name,
    pub(super) send_goal: Name,
    pub(super) get_result: Name,
    pub(super) cancel_goal: Name,
    pub(super) feedback: Name,
    pub status: Name,
}

impl ActionNames {
    pub fn of(node: &Node, action: &Name) -> Result<Self> {
        Ok(Self {
            action: action.clone(),
            send_goal: node.service_name(&format!("{action}/_action/send_goal"))?,
            get_result: node.service_name(&format!("{action}/_action/get_result"))?,
            cancel_goal: node.service_name(&format!("{action}/_action/cancel_goal"))?,
            feedback: node.topic_name(&format!("{action}/_action/feedback"))?,
            status: node.topic_name(&format!("{action}/_action/status"))?,
        })
    }
}

/// Reads the ID that is the first field of `message`.
pub(super) fn goal_id(message: View) -> GoalId {
    message.field(0).field(0).bytes().and_then(|id| id.try_into().ok()).expect("a UUID has 16 bytes")
}

pub(super) fn set_goal_id(message: MessageSlot, id: GoalId) {
    message.field(0).field(0).set_bytes(&id);
}

/// What the servers of an action tell a client. Replies carry the number that sending their request returned.
pub trait ActionEvents: Send + Sync + 'static {
    /// A goal was accepted or rejected.
    fn goal_reply(&self, request: i64, accepted: bool);
    /// A cancel was answered.
    fn cancel_reply(&self, request: i64, reply: CancelReply);
    /// A result came. Its status is `Unknown` if the server has no such goal.
    fn result_reply(&self, request: i64, status: GoalStatus, result: Native);
    /// A server listed the goals that it has, of all clients.
    fn status(&self, sender: Gid, goals: &mut dyn Iterator<Item = (GoalId, Listing)>);
    /// Feedback came, for the goal of any client.
    fn feedback(&self, goal: GoalId, feedback: Native);
}

/// The part of an action's client that needs no action type: cancels, and the status of goals.
pub struct CancelClient {
    node: Node,
    topic: Name,
    request: &'static MessageType,
    cancel_goal: Client,
    status: Subscription,
}

impl CancelClient {
    /// `events` is called on the node's threads.
    pub fn new(node: &Node, names: &ActionNames, events: Weak<dyn ActionEvents>) -> Result<Self> {
        let (to, ty) = (events.clone(), ServiceType::load(CANCEL_TYPE)?);
        let cancel_goal = Client::new(node, &names.cancel_goal, ty, move |request, reply| {
            // rclpy refuses with the code for success and an empty list.
            let reply = match (reply.view().field(0).scalar(), reply.view().field(1).items().len()) {
                (Value::Int(0), 1..) => CancelReply::Accepted,
                (Value::Int(2), _) => CancelReply::UnknownGoal,
                (Value::Int(3), _) => CancelReply::NotCancelable,
                _ => CancelReply::Refused,
            };
            to.upgrade().inspect(|to| to.cancel_reply(request, reply));
        })?;
        let receive = Box::new(move |messages: Vec<(Native, super::Origin)>| {
            let Some(to) = events.upgrade() else { return };
            for (message, origin) in messages {
                let goals = message.view().field(0).items();
                to.status(origin.publisher, &mut goals.map(|goal| Listing::read(origin.publisher, goal)));
            }
        });
        let (qos, status) = (Qos { latched: true, ..Qos::DEFAULT }, TopicType::load(STATUS_TYPE)?);
        let status =
            Subscription::on(node, &node.wait_threads().control, &names.status, status, qos, receive)?;
        Ok(Self {
            node: node.clone(),
            topic: names.status.clone(),
            request: ty.request(),
            cancel_goal,
            status,
        })
    }

    /// Whether a server is connected on the service and the topic.
    pub fn is_connected(&self) -> bool {
        self.cancel_goal.is_connected() && self.status.matched().is_ok_and(|count| count > 0)
    }

    /// The servers in the ROS graph, each known by its status publisher, in order.
    pub fn servers(&self) -> Vec<Gid> {
        let mut servers: Vec<_> =
            self.node.publishers(&self.topic).into_iter().flatten().map(|one| one.gid).collect();
        servers.sort_unstable();
        servers
    }

    /// Asks to cancel one goal.
    pub fn cancel(&self, id: GoalId) -> Result<i64> {
        assert_ne!(id, GoalId::default(), "the zero ID would cancel the goals of all clients");
        let mut request = Native::new(self.request);
        set_goal_id(request.slot().field(0), id);
        self.cancel_goal.send(&request)
    }
}

/// The part of an action's client that needs its type: goals, feedback and results. It keeps no state about goals.
pub struct GoalClient {
    node: Node,
    ty: ActionType,
    topic: Name,
    send_goal: Client,
    get_result: Client,
    feedback: Subscription,
}

impl GoalClient {
    /// `events` is called on the node's threads.
    pub fn new(
        node: &Node,
        names: &ActionNames,
        ty: ActionType,
        events: Weak<dyn ActionEvents>,
    ) -> Result<Self> {
        let to = events.clone();
        let send_goal = Client::new(node, &names.send_goal, ty.send_goal, move |request, reply| {
            to.upgrade()
                .inspect(|to| to.goal_reply(request, reply.view().field(0).scalar() == Value::Bool(true)));
        })?;
        let to = events.clone();
        let get_result = Client::new(node, &names.get_result, ty.get_result, move |request, mut reply| {
            let (status, result) = (GoalStatus::read(reply.view().field(0)), reply.slot().field(1).take());
            to.upgrade().inspect(|to| to.result_reply(request, status, result));
        })?;
        let receive = Box::new(move |messages: Vec<(Native, _)>| {
            let Some(to) = events.upgrade() else { return };
            for (mut message, _) in messages {
                to.feedback(goal_id(message.view()), message.slot().field(1).take());
            }
        });
        // All goals share this topic, so a short queue would lose one goal's news to another's.
        let qos = Qos { depth: 100, ..Qos::DEFAULT };
        let feedback = Subscription::on(
            node,
            &node.wait_threads().data,
            &names.feedback,
            ty.feedback_topic,
            qos,
            receive,
        )?;
        Ok(Self { node: node.clone(), ty, topic: names.feedback.clone(), send_goal, get_result, feedback })
    }

    /// Whether a server is connected on both services and the topic.
    pub fn is_connected(&self) -> bool {
        self.send_goal.is_connected()
            && self.get_result.is_connected()
            && self.feedback.matched().is_ok_and(|count| count > 0)
    }

    /// The action types of the servers in the ROS graph.
    pub fn server_types(&self) -> Result<Vec<String>> {
        let publishers = self.node.publishers(&self.topic)?;
        Ok(publishers
            .iter()
            .map(|publisher| publisher.type_name.trim_end_matches("_FeedbackMessage").into())
            .collect())
    }

    /// Sends a goal, and returns the request's number.
    pub fn send_goal(&self, id: GoalId, goal: Native) -> Result<i64> {
        let mut request = Native::new(self.ty.send_goal.request());
        set_goal_id(request.slot(), id);
        request.slot().field(1).replace(goal);
        self.send_goal.send(&request)
    }

    /// Asks for a goal's result, which comes when the goal has ended.
    pub fn request_result(&self, id: GoalId) -> Result<i64> {
        let mut request = Native::new(self.ty.get_result.request());
        set_goal_id(request.slot(), id);
        self.get_result.send(&request)
    }

    /// Delivers, on this thread, the feedback that has arrived by now.
    pub fn drain_feedback(&self) {
        self.feedback.drain();
    }
}
