//! A navigation's feedback.

use std::sync::Arc;
use std::time::Duration;

use glam::DVec2;
use tokio::sync::watch;

use super::actions::NavigateAction;
use super::compose;
use super::goal::Navigation;
use super::robot::Robot;
use super::trees::RECOVERIES;
use crate::blackboard::{FromValue, Value};
use crate::executor::Permit;
use crate::geometry::Geometry;
use crate::ros::node::parameters::Parameters;

/// Below this speed or this distance, Nav2 gives no time of arrival.
const MIN_SPEED: f64 = 0.01;
const MIN_DISTANCE: f64 = 0.1;

pub struct NavigationFeedback {
    /// The path, the count of recoveries, and the target.
    entries: watch::Receiver<Vec<Option<Value>>>,
    /// The poses that `points` were made from.
    poses: Arc<Vec<Value>>,
    /// From the path's end to its start, each with the length of the path after it.
    points: Vec<(DVec2, f64)>,
}

impl NavigationFeedback {
    pub fn new(permit: &mut Permit, action: &NavigateAction, parameters: &Parameters) -> Self {
        let keys = [parameters.text("path_blackboard_id"), RECOVERIES.into(), parameters.text(action.key)];
        Self {
            entries: permit.follow(keys.map(Into::into).into()),
            poses: Arc::default(),
            points: Vec::new(),
        }
    }

    /// As in Nav2, there is none while the robot's pose is not known.
    pub fn give(&mut self, goal: &Navigation, robot: &Robot, now: Duration) {
        let Some(pose) = goal.handle.is_feedback_wanted().then(|| robot.pose().ok()).flatten() else {
            return;
        };
        let [path, recoveries, target] = [0, 1, 2].map(|index| self.entries.borrow()[index].clone());
        let distance = self.remaining(path, pose.isometry.translation.truncate());
        let speed = robot.speed();
        let time = if speed > MIN_SPEED && distance > MIN_DISTANCE { distance / speed } else { 0.0 };
        let poses = target.as_ref().unwrap_or(&goal.target).length().unwrap_or(0);
        let fields = [
            ("current_pose", pose.into()),
            ("navigation_time", now.saturating_sub(goal.accepted).as_secs_f64().into()),
            ("estimated_time_remaining", time.into()),
            ("number_of_recoveries", recoveries.unwrap_or(Value::Int(0))),
            ("distance_remaining", distance.into()),
            ("number_of_poses_remaining", Value::Int(poses.min(i16::MAX as usize) as i64)),
        ];
        if let Err(cause) = goal.handle.feedback(compose(goal.ty.feedback, fields)) {
            tracing::debug!("cannot give feedback: {cause}");
        }
    }

    /// The length of the path from its pose that is nearest to `robot`.
    fn remaining(&mut self, path: Option<Value>, robot: DVec2) -> f64 {
        let Some(Value::List(poses)) = path.as_ref().and_then(|path| path.part(".poses")) else { return 0.0 };
        if !Arc::ptr_eq(poses, &self.poses) {
            self.poses = poses.clone();
            self.points.clear();
            for pose in poses.iter().rev().filter_map(|pose| Geometry::from_value(pose).ok()) {
                let point = pose.isometry.translation.truncate();
                let after = self.points.last().map_or(0.0, |(later, after)| after + later.distance(point));
                self.points.push((point, after));
            }
        }
        let distances =
            self.points.iter().rev().map(|(point, after)| (point.distance_squared(robot), *after));
        distances.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(0.0, |(_, after)| after)
    }
}
