//! What a configured navigator offers, and the way of a goal up to its navigation.

use std::sync::Arc;

use tokio::sync::{mpsc, watch};
use tracing::{info, warn};

use super::actions::{NavigateAction, TO_POSE};
use super::bond::{Bond, BondTopic};
use super::goal::{GoalAdmission, Navigation};
use super::navigation::Navigations;
use super::robot::Robot;
use super::tree_log::TreeLog;
use super::trees::Trees;
use super::{compose, number, parameters};
use crate::blackboard::Value;
use crate::ros::message::read;
use crate::ros::node::starter::Starter;
use crate::ros::node::succession::{self, Successor, WAITING};
use crate::ros::rcl::{ActionServer, ActionType, GoalRequest, MessageType, Node, Qos, Subscription};
use crate::ros::vital;

/// A goal that awaits its acceptance.
type PendingGoal = (&'static NavigateAction, ActionType, GoalRequest, watch::Receiver<GoalAdmission>);

pub struct Servers {
    trees: Arc<Trees>,
    /// Each unfinished goal has a receiver.
    admission: watch::Sender<GoalAdmission>,
    bond: Option<BondTopic>,
    _goal_pose: Option<Subscription>,
    actions: Vec<(&'static NavigateAction, Arc<ActionServer>)>,
}

impl Servers {
    /// They reject goals until [`admit_goals`](Self::admit_goals). The parameters are read now.
    pub fn start(node: &Node, starter: Arc<Starter>) -> Result<Self, Box<dyn std::error::Error>> {
        let settings = parameters::effective(starter.parameters.lock().clone());
        let (clock, period) = (starter.clock.reader(), settings.seconds("bond_heartbeat_period"));
        starter.clock.choose(&settings);
        let bond = (!period.is_zero()).then(|| BondTopic::new(node, period, clock.clone())).transpose()?;
        let robot = Arc::new(Robot::new(node, starter.leaves.transforms()?, &settings)?);
        let admission = watch::Sender::new(Err("the navigator is not active"));
        let (arrivals, queue) = mpsc::channel(WAITING);
        let (mut actions, mut goal_pose) = (Vec::new(), None);
        for action in parameters::actions(&settings)? {
            let ty = ActionType::load(action.type_name)?;
            let (admission, arrivals) = (admission.clone(), arrivals.clone());
            let receive = move |request| {
                let mut admission = admission.subscribe();
                let admitted = *admission.borrow_and_update();
                let queue =
                    |()| arrivals.try_send((action, ty, request, admission)).map_err(|_| "too many wait");
                if let Err(cause) = admitted.and_then(queue) {
                    warn!("rejected a goal for {}: {cause}", action.name);
                }
            };
            let expiry = settings.seconds("action_server_result_timeout");
            let server =
                Arc::new(ActionServer::new(node, action.name, ty, clock.clone(), expiry, receive.clone())?);
            if action.name == TO_POSE.name {
                let (server, pose) = (server.clone(), MessageType::load("geometry_msgs/msg/PoseStamped")?);
                let qos = Qos { reliable: false, ..Qos::DEFAULT };
                goal_pose =
                    Some(Subscription::new(node, &node.topic_name("goal_pose")?, pose, qos, move |poses| {
                        for (pose, _) in poses {
                            receive(
                                server.own_request(compose(ty.goal, [(action.field, read(pose.view()))])),
                            );
                        }
                    })?);
            }
            actions.push((action, server));
        }
        let (log, trees) = (TreeLog::new(node, clock)?, Arc::new(Trees::new(starter, settings)));
        let ((accepted, unlocated), (located, goals)) = (mpsc::channel(WAITING), mpsc::channel(1));
        vital::spawn_task("the acceptance of goals", accept(queue, accepted, trees.clone()));
        vital::spawn_task("the transformation of goals", locate(unlocated, located, robot.clone()));
        vital::spawn_task("the navigator", Navigations { trees: trees.clone(), robot, log, goals }.work());
        Ok(Self { trees, admission, bond, _goal_pose: goal_pose, actions })
    }

    /// Loading the default trees shows their faults now, and connects their leaves.
    pub async fn load_trees(&self) -> Result<(), String> {
        for (action, _) in &self.actions {
            let tree = self.trees.default_of(action);
            let loaded = self.trees.take(action, &tree).await;
            self.trees.keep(action, tree, loaded.map_err(|_| format!("`{}` does not load", action.tree))?);
        }
        Ok(())
    }

    pub fn bond(&self) -> Option<Bond> {
        self.bond.as_ref().map(BondTopic::form)
    }

    pub fn admit_goals(&self) {
        self.admission.send_modify(|admission| *admission = Ok(()));
    }

    /// Rejects goals from now on, and has those that are there end.
    pub fn refuse_goals(&self, reason: &'static str) {
        self.admission.send_modify(|admission| *admission = Err(reason));
    }

    /// Returns once every goal has its result.
    pub async fn finished(&self) {
        self.admission.closed().await;
    }
}

/// Accepts goals in the order of their arrival. Some clients wait only 0.1 s for that.
async fn accept(
    mut arrivals: mpsc::Receiver<PendingGoal>,
    accepted: mpsc::Sender<Navigation>,
    trees: Arc<Trees>,
) {
    while let Some((action, ty, request, admission)) = arrivals.recv().await {
        let Some((fields, handle, call)) =
            succession::accept(request, action.name, |goal| read(goal.view())).await
        else {
            continue;
        };
        let field = |name| fields.part(&format!(".{name}")).cloned().unwrap_or("".into());
        let tree = Some(field("behavior_tree").to_string()).filter(|tree| !tree.is_empty());
        let (tree, target) = (tree.unwrap_or_else(|| trees.default_of(action)), field(action.field));
        // After Jazzy, the poses come in a `nav_msgs/Goals`.
        let target = target.part(".goals").cloned().unwrap_or(target);
        let goal = Navigation {
            action,
            ty,
            handle,
            call,
            target,
            tree,
            accepted: trees.starter.clock.now(),
            admission,
        };
        // The receiver outlives this task.
        let _ = accepted.send(goal).await;
    }
}

/// Passes on, in order, the goals that can be transformed.
async fn locate(
    mut accepted: mpsc::Receiver<Navigation>,
    located: mpsc::Sender<Navigation>,
    robot: Arc<Robot>,
) {
    while let Some(goal) = accepted.recv().await {
        let target = tokio::select! {
            biased;
            target = robot.locate(&goal.target) => target,
            () = goal.unwanted() => Err(String::new()),
        };
        match target {
            Ok(Value::List(poses)) if poses.is_empty() => goal.give_up("the goal has no poses"),
            Ok(target) => {
                info!("{} has a goal {}", goal.action.name, destination(&target));
                // The receiver outlives this task.
                let _ = located.send(Navigation { target, ..goal }).await;
            }
            Err(reason) => goal.give_up(&reason),
        }
    }
}

/// Where a pose is, or where a list of them ends, in words for the log.
fn destination(target: &Value) -> String {
    if let Value::List(poses) = target
        && let Some(last) = poses.last()
    {
        return format!("of {} poses, the last {}", poses.len(), destination(last));
    }
    format!("at ({:.2}, {:.2})", number(target, ".pose.position.x"), number(target, ".pose.position.y"))
}
