//! The client of an action, and the way of a goal up to its sending.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};

use super::connect::{Connection, connect};
use super::follow::{SentGoal, follow};
use super::goal::{Channel, End, Goal};
use super::goal_table::GoalTable;
use super::orphans::Orphans;
use super::progress::{NoAnswer, NoAnswerCause, Progress, describe_end};
use super::timing::{NAV2_HANDOVER, NAV2_PARKING, Timeouts, seconds};
use super::window::Window;
use crate::ros::message::excerpt;
use crate::ros::rcl::{self, ActionType, Gid, GoalClient, GoalStatus, GraphWatcher, Name, Native, Node};
use crate::worker::{EventKind, Job};

/// The client of one action.
pub struct ActionClient {
    ty: ActionType,
    client: GoalClient,
    table: Arc<GoalTable>,
    orphans: Arc<Orphans>,
    window: Window,
    node: Node,
    /// The graph's last change and the servers, as of when they were last found connected. While both stay as they are,
    /// a goal is spared the questions to the graph, which take longer the larger that is.
    connected: Mutex<Option<(std::time::Instant, Vec<Gid>)>>,
}

impl ActionClient {
    pub(super) fn new(
        node: &Node,
        orphans: &Arc<Orphans>,
        name: &Name,
        ty: ActionType,
    ) -> rcl::Result<Arc<Self>> {
        let table = orphans.table(name)?;
        let client = GoalClient::new(node, &table.names, ty, Arc::<GoalTable>::downgrade(&table))?;
        let (orphans, window, node) = (orphans.clone(), Window::new(), node.clone());
        Ok(Arc::new(Self { ty, client, table, orphans, window, node, connected: Mutex::default() }))
    }

    /// Whether a server is in the graph at this moment.
    pub(super) fn sees_server(&self) -> bool {
        self.table.client().is_some_and(|client| !client.servers().is_empty())
    }

    /// Sends a goal, and cancels it if `job` is halted. Returns only when the goal was never sent or is known
    /// to have ended: with its terminal status and result, or the reason for having none.
    pub async fn run(
        &self,
        goal: Native,
        timeouts: Timeouts,
        urgent: bool,
        job: &Job,
        progress: &dyn Progress,
    ) -> Result<(GoalStatus, Native), NoAnswer> {
        let nav2_end = || self.table.last_end().filter(|_| self.ty.name().starts_with("nav2_msgs/"));
        let ready = async {
            connect(self, job, timeouts.server).await?;
            if !urgent {
                self.table.first_status().await;
                self.orphans.cleared(job, self.name()).await?;
                if let Some(ended) = nav2_end().filter(|ended| ended.elapsed() < NAV2_HANDOVER) {
                    sleep_until(ended + NAV2_HANDOVER).await;
                }
            }
            let place = self.window.enter(|| self.server(), job, timeouts.server, urgent).await?;
            // The server may have left during those waits.
            connect(self, job, timeouts.server).await.map(|()| place)
        };
        let place = tokio::select! {
            biased;
            () = job.halted() => return Err("halted before the goal was sent".into()),
            place = ready => Some(place?),
        };
        let goal = progress.sending(goal)?;
        let (id, now) = (self.orphans.ids.next(), Instant::now());
        let may_be_parked = nav2_end().is_some_and(|ended| now < ended + NAV2_PARKING);
        let tracked = self.table.track(id, job, |servers| Goal::new(servers, timeouts, may_be_parked, now));
        let tracked = tracked.ok_or("the goal's ID is in use")?;
        job.add_event(EventKind::Goal, || (self.name().as_text().clone(), Some(excerpt(goal.view()))));
        {
            let mut state = tracked.entry.goal.lock();
            let sent = self.client.send_goal(id, goal);
            let number = sent.map_err(|error| format!("cannot send the goal to {}: {error}", self.name()))?;
            state.requested(Channel::Goal, Some(number), now);
        }
        let ending =
            follow(&tracked, Some(SentGoal { client: &self.client, place, progress }), timeouts).await;
        // The last feedback was sent before the result, but comes by another thread.
        self.client.drain_feedback();
        tracked.entry.feedback.lock().iter().for_each(|feedback| progress.feedback(feedback));
        if matches!(ending.0, End::Terminal(GoalStatus::Succeeded)) {
            job.keep_result();
        }
        let end = match ending {
            (End::Terminal(status), Some(result)) => Ok((status, result)),
            (End::Terminal(status), None) => Err(NoAnswerCause::TimedOut.because(format!(
                "{} reports the goal as {}, but did not deliver its result within {}",
                self.server(),
                format!("{status:?}").to_lowercase(),
                seconds(timeouts.server)
            ))),
            (End::Rejected, _) => {
                Err(NoAnswerCause::Rejected.because(format!("goal rejected by {}", self.server())))
            }
            (End::Unknown, _) => Err(NoAnswerCause::Lost
                .because(format!("the goal is unknown to {}, which may have restarted", self.server()))),
        };
        job.add_event(EventKind::Result, || {
            describe_end(end.as_ref().map(|(status, result)| (status.word(), result)))
        });
        end
    }
}

impl Connection for ActionClient {
    const ROLE: &str = "action";

    fn name(&self) -> &Name {
        &self.table.names.action
    }

    fn type_name(&self) -> &str {
        self.ty.name()
    }

    fn is_connected(&self) -> bool {
        let graph = Some((self.node.last_graph_change(), self.table.servers()));
        if *self.connected.lock() != graph {
            let is_matched =
                self.client.is_connected() && self.table.client().is_some_and(|one| one.is_connected());
            // Earlier goals must hear of a server's return before a new one goes to it.
            self.table.graph_changed();
            if !is_matched {
                return false;
            }
            *self.connected.lock() = graph;
        }
        self.table.has_servers()
    }

    fn types_in_graph(&self) -> Vec<String> {
        self.client.server_types().unwrap_or_default()
    }
}
