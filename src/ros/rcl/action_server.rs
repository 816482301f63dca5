//! The server's end of an action whose type is known only at run time.

use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant};

use indexmap::IndexMap;
use parking_lot::Mutex;
use tokio::sync::watch;

use super::action::{ActionNames, goal_id, set_goal_id};
use super::service::{RequestId, Service};
use super::{
    ActionType, CancelReply, Clock, GoalId, GoalStatus, MessageSlot, Native, Node, Publisher, Qos, Result,
};
use crate::blackboard::Value;

/// The most goals that are kept. Past that, the oldest result goes early.
const KEPT_GOALS: usize = 100;
/// The most requests that wait for one goal's result. The first ones, and so that of its client, keep their places.
const WAITING_REQUESTS: usize = 1000;

/// An action server. It accepts every cancel of a live goal, and leaves the ending to the goal's owner.
pub struct ActionServer {
    server: Arc<RawActionServer>,
}

struct RawActionServer {
    ty: ActionType,
    clock: Clock,
    result_expiry: Duration,
    send_goal: Service,
    get_result: Service,
    cancel_goal: Service,
    feedback: Publisher,
    status: Publisher,
    goals: Mutex<IndexMap<GoalId, GoalRecord>>,
}

struct GoalRecord {
    accepted: Duration,
    status: watch::Sender<GoalStatus>,
    /// The requests for a result that is not there yet.
    waiting: Vec<RequestId>,
    /// The response that holds the result, and its date.
    ended: Option<(Native, Instant)>,
}

impl ActionServer {
    /// Serves the action `name`, and keeps each result for `result_expiry`. `receive` gets each goal on a thread of the node, and must not block.
    pub fn new(
        node: &Node,
        name: &str,
        ty: ActionType,
        clock: Clock,
        result_expiry: Duration,
        mut receive: impl FnMut(GoalRequest) + Send + 'static,
    ) -> Result<Self> {
        let names = ActionNames::of(node, &node.topic_name(name)?)?;
        let feedback = Publisher::of(node, &names.feedback, ty.feedback_topic, Qos::DEFAULT)?;
        let status = Publisher::of(
            node,
            &names.status,
            ty.status_topic,
            Qos { latched: true, depth: 1, ..Qos::DEFAULT },
        )?;

        // A request can arrive before the server is whole, and then waits for it.
        let whole = Arc::new(OnceLock::<Weak<RawActionServer>>::new());
        let serve = |name, ty, mut handle: Box<dyn FnMut(Arc<RawActionServer>, RequestId, Native) + Send>| {
            let whole = whole.clone();
            let receive =
                move |id, request| whole.wait().upgrade().map_or((), |server| handle(server, id, request));
            Service::new(node, name, ty, Box::new(receive))
        };
        let on_goal = Box::new(move |server: Arc<RawActionServer>, request, mut message: Native| {
            let id = goal_id(message.view());
            let known = server.goals.lock().contains_key(&id);
            let request =
                GoalRequest { server, request: Some(request), id, goal: message.slot().field(1).take() };
            if !known {
                receive(request);
            }
        });
        let server = (|| {
            Ok(Arc::new(RawActionServer {
                get_result: serve(&names.get_result, ty.get_result, Box::new(RawActionServer::get_result))?,
                cancel_goal: serve(&names.cancel_goal, ty.cancel_goal, Box::new(RawActionServer::cancel))?,
                send_goal: serve(&names.send_goal, ty.send_goal, on_goal)?,
                goals: Mutex::default(),
                ty,
                clock,
                result_expiry,
                feedback,
                status,
            }))
        })();
        whole.get_or_init(|| server.as_ref().map(Arc::downgrade).unwrap_or_default());
        let server = server?;
        // A latched, empty list tells clients at once that no goal is left from before.
        server.publish_status(&server.goals.lock());
        Ok(Self { server })
    }

    /// A goal that no client has sent. Once accepted it is listed, and can be cancelled, like any other.
    pub fn own_request(&self, goal: Native) -> GoalRequest {
        GoalRequest {
            server: self.server.clone(),
            request: None,
            id: uuid::Uuid::new_v4().into_bytes(),
            goal,
        }
    }
}

impl RawActionServer {
    fn get_result(self: Arc<Self>, request: RequestId, message: Native) {
        match self.goals.lock().get_mut(&goal_id(message.view())) {
            Some(GoalRecord { ended: Some((response, _)), .. }) => self.get_result.respond(request, response),
            Some(goal) => {
                goal.waiting.truncate(WAITING_REQUESTS - 1);
                goal.waiting.push(request);
            }
            None => self.get_result.respond(request, &Native::new(self.ty.get_result.response())),
        }
    }

    /// A request names one goal, all goals up to a time, both, or with neither, all goals.
    fn cancel(self: Arc<Self>, request: RequestId, message: Native) {
        let info = message.view().field(0);
        let named = goal_id(info);
        let until = match [0, 1].map(|part| info.field(1).field(part).scalar()) {
            [Value::Int(0), Value::Int(0)] => (named == GoalId::default()).then_some(i128::MAX),
            [Value::Int(sec), Value::Int(nanosec)] => Some(i128::from(sec * 1_000_000_000 + nanosec)),
            _ => None,
        };
        let goals = self.goals.lock();
        let chosen = goals.iter().filter(|(id, goal)| {
            goal.ended.is_none()
                && (**id == named || until.is_some_and(|until| goal.accepted.as_nanos() as i128 <= until))
        });
        let mut response = Native::new(self.ty.cancel_goal.response());
        let mut reply = match until {
            Some(_) => CancelReply::Accepted,
            None if goals.contains_key(&named) => CancelReply::NotCancelable,
            None => CancelReply::UnknownGoal,
        };
        for (index, (id, goal)) in chosen.enumerate() {
            goal.status.send_replace(GoalStatus::Canceling);
            set_goal_info(response.slot().field(1).item(index), *id, goal.accepted);
            reply = CancelReply::Accepted;
        }
        response.slot().field(0).set(&Value::Int(reply as i64));
        self.publish_status(&goals);
        self.cancel_goal.respond(request, &response);
    }

    fn publish_status(&self, goals: &IndexMap<GoalId, GoalRecord>) {
        let mut message = Native::new(self.ty.status_topic.message);
        message.slot().field(0).resize(goals.len());
        for (index, (id, goal)) in goals.iter().enumerate() {
            let mut entry = message.slot().field(0).item(index);
            set_goal_info(entry.reborrow().field(0), *id, goal.accepted);
            entry.field(1).set(&Value::Int(*goal.status.borrow() as i64));
        }
        if let Err(error) = self.status.publish(&message) {
            tracing::debug!("cannot publish the status of goals: {error}");
        }
    }

    fn answer(&self, accepted: Option<Duration>) -> Native {
        let mut response = Native::new(self.ty.send_goal.response());
        response.slot().field(0).set(&accepted.is_some().into());
        set_stamp(response.slot().field(1), accepted.unwrap_or_default());
        response
    }
}

fn set_goal_info(mut info: MessageSlot, id: GoalId, accepted: Duration) {
    set_goal_id(info.reborrow(), id);
    set_stamp(info.field(1), accepted);
}

fn set_stamp(mut stamp: MessageSlot, time: Duration) {
    stamp.reborrow().field(0).set(&time.as_secs().into());
    stamp.field(1).set(&time.subsec_nanos().into());
}

/// A goal that awaits an answer. Dropping it rejects the goal.
pub struct GoalRequest {
    server: Arc<RawActionServer>,
    request: Option<RequestId>,
    id: GoalId,
    goal: Native,
}

impl GoalRequest {
    /// What the client asks for.
    pub fn goal(&self) -> &Native {
        &self.goal
    }

    /// Accepts the goal, which is then executing. It blocks while the middleware has not matched the client, and drops
    /// the goal if the answer cannot be sent.
    pub fn accept(mut self) -> Result<ServerGoal> {
        let (server, request) = (self.server.clone(), self.request.take());
        let accepted = (server.clock)();
        let (status, changes) = watch::channel(GoalStatus::Executing);
        {
            let mut goals = server.goals.lock();
            goals.retain(|_, goal| {
                goal.ended.as_ref().is_none_or(|(_, date)| date.elapsed() < server.result_expiry)
            });
            if goals.len() >= KEPT_GOALS
                && let Some(oldest) = goals.values().position(|goal| goal.ended.is_some())
            {
                goals.shift_remove_index(oldest);
            }
            goals.insert(self.id, GoalRecord { accepted, status, waiting: Vec::new(), ended: None });
        }
        let answer = |request| server.send_goal.respond_surely(request, &server.answer(Some(accepted)));
        let answered = request.map_or(Ok(()), answer);
        let mut goals = server.goals.lock();
        if answered.is_err() {
            goals.shift_remove(&self.id);
        }
        server.publish_status(&goals);
        drop(goals);
        answered.map(|()| ServerGoal { server, id: self.id, changes })
    }
}

impl Drop for GoalRequest {
    fn drop(&mut self) {
        if let Some(request) = self.request {
            // A client that hears nothing has no goal here either.
            self.server.send_goal.respond(request, &self.server.answer(None));
        }
    }
}

/// An accepted goal. Dropping it unfinished aborts it.
pub struct ServerGoal {
    server: Arc<RawActionServer>,
    id: GoalId,
    changes: watch::Receiver<GoalStatus>,
}

impl ServerGoal {
    /// Returns once a client has asked to cancel the goal, which is CANCELING from then until `finish`.
    pub async fn cancel_requested(&self) {
        // The sender lives as long as the goal is unfinished.
        let _ = self.changes.clone().wait_for(|status| *status == GoalStatus::Canceling).await;
    }

    /// Whether that has happened.
    pub fn is_canceling(&self) -> bool {
        *self.changes.borrow() == GoalStatus::Canceling
    }

    /// Whether anyone listens to the action's feedback.
    pub fn is_feedback_wanted(&self) -> bool {
        self.server.feedback.matched().is_ok_and(|count| count > 0)
    }

    /// Publishes feedback, which must be of the action's type.
    pub fn feedback(&self, feedback: Native) -> Result<()> {
        let mut message = Native::new(self.server.ty.feedback_topic.message);
        set_goal_id(message.slot(), self.id);
        message.slot().field(1).replace(feedback);
        self.server.feedback.publish(&message)
    }

    /// Ends the goal in a terminal state, with a result of the action's type.
    pub fn finish(self, status: GoalStatus, result: Native) {
        assert!(status.is_terminal());
        self.end(status, Some(result));
    }

    fn end(&self, status: GoalStatus, result: Option<Native>) {
        let mut goals = self.server.goals.lock();
        let Some(goal) = goals.get_mut(&self.id).filter(|goal| goal.ended.is_none()) else { return };
        let mut response = Native::new(self.server.ty.get_result.response());
        response.slot().field(0).set(&Value::Int(status as i64));
        if let Some(result) = result {
            response.slot().field(1).replace(result);
        }
        goal.waiting.drain(..).for_each(|request| self.server.get_result.respond(request, &response));
        goal.status.send_replace(status);
        goal.ended = Some((response, Instant::now()));
        self.server.publish_status(&goals);
    }
}

impl Drop for ServerGoal {
    fn drop(&mut self) {
        self.end(GoalStatus::Aborted, None);
    }
}
