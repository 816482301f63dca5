//! Where the robot is, and how fast it goes.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use glam::DVec2;
use parking_lot::Mutex;

use super::number;
use crate::blackboard::{FromValue, Text, Value};
use crate::geometry::{Geometry, GeometryType, header};
use crate::ros::message::FieldPath;
use crate::ros::node::parameters::Parameters;
use crate::ros::rcl::{MessageType, Native, Node, Qos, Subscription};
use crate::tf::{Transforms, unslashed};

/// The seconds of odometry whose mean is the speed, as in Nav2.
const SMOOTHING: f64 = 0.3;
/// How many messages of odometry are kept.
const SAMPLES: usize = 100;
/// How often a goal that waits for a transform looks again.
const RETRY_PERIOD: Duration = Duration::from_millis(5);
/// The least that it waits. TF may be late on a loaded machine.
const PATIENCE: Duration = Duration::from_secs(1);

pub struct Robot {
    transforms: Arc<Transforms>,
    global_frame: Text,
    base_frame: Text,
    patience: Duration,
    odometry: Subscription,
    velocities: Arc<Mutex<Velocities>>,
}

/// The recent velocities with their stamps, the oldest first.
#[derive(Default)]
struct Velocities(VecDeque<(f64, DVec2)>);

impl Velocities {
    fn add(&mut self, time: f64, velocity: DVec2) {
        self.0.retain(|(then, _)| (time - SMOOTHING..=time).contains(then));
        if self.0.len() == SAMPLES {
            self.0.pop_front();
        }
        self.0.push_back((time, velocity));
    }

    /// The length of their mean.
    fn speed(&self) -> f64 {
        self.0.iter().map(|(_, velocity)| *velocity).sum::<DVec2>().length() / self.0.len().max(1) as f64
    }
}

impl Robot {
    pub fn new(
        node: &Node,
        transforms: Arc<Transforms>,
        parameters: &Parameters,
    ) -> Result<Self, Box<dyn std::error::Error>> {
        let ty = MessageType::load("nav_msgs/msg/Odometry")?;
        let (stamp, linear) =
            (FieldPath::parse(ty, "header.stamp")?, FieldPath::parse(ty, "twist.twist.linear")?);
        let velocities = Arc::new(Mutex::new(Velocities::default()));
        let kept = velocities.clone();
        let note = move |message: &Native| {
            let (Ok(stamp), Ok(linear)) = (stamp.read(message.view()), linear.read(message.view())) else {
                return;
            };
            let time = number(&stamp, ".sec") + number(&stamp, ".nanosec") / 1e9;
            kept.lock().add(time, DVec2::new(number(&linear, ".x"), number(&linear, ".y")));
        };
        let (topic, qos) =
            (node.topic_name(&parameters.text("odom_topic"))?, Qos { reliable: false, ..Qos::DEFAULT });
        let odometry = Subscription::polled(node, &topic, ty, qos, move |all| {
            all.iter().for_each(|(one, _)| note(one))
        })?;
        let [global_frame, base_frame] =
            ["global_frame", "robot_base_frame"].map(|name| unslashed(&parameters.text(name)).into());
        let patience = parameters.seconds("transform_tolerance").max(PATIENCE);
        Ok(Self { transforms, global_frame, base_frame, patience, odometry, velocities })
    }

    /// The latest pose, in the global frame.
    pub fn pose(&self) -> Result<Geometry, String> {
        let found =
            self.transforms.lookup(&self.global_frame, &self.base_frame, Duration::ZERO, Duration::MAX);
        let found = found.map_err(|cause| format!("the robot's pose is not known: {cause}"))?;
        let header = Some(header(self.global_frame.clone(), found.stamp.as_nanos() as i64));
        Ok(Geometry { header, ..Geometry::new(GeometryType::Pose, found.isometry) })
    }

    pub fn speed(&self) -> f64 {
        self.odometry.drain();
        self.velocities.lock().speed()
    }

    /// A stamped pose, or a list of them, in the global frame. It waits a little for TF, which must know the robot too.
    pub async fn locate(&self, target: &Value) -> Result<Value, String> {
        let poses = match target {
            Value::List(poses) => &poses[..],
            pose => std::slice::from_ref(pose),
        };
        // No transform can mend these faults.
        let poses = poses.iter().map(GoalPose::read).collect::<Result<Vec<_>, _>>()?;
        let deadline = self.transforms.connected().max(Instant::now() + self.patience);
        loop {
            let located = self.pose().and_then(|_| match target {
                Value::List(_) => {
                    poses.iter().map(|pose| self.global(pose)).collect::<Result<Vec<_>, _>>().map(Value::from)
                }
                _ => self.global(&poses[0]),
            });
            if located.is_ok() || Instant::now() >= deadline {
                return located;
            }
            tokio::time::sleep(RETRY_PERIOD).await;
        }
    }

    fn global(&self, goal: &GoalPose) -> Result<Value, String> {
        let &GoalPose { pose, ref geometry, ref frame } = goal;
        if *frame == self.global_frame {
            return Ok(pose.clone());
        }
        let stamp = Duration::new(
            number(pose, ".header.stamp.sec") as u64,
            number(pose, ".header.stamp.nanosec") as u32,
        );
        let found =
            self.transforms.lookup(&self.global_frame, frame, stamp, Duration::MAX).map_err(|cause| {
                format!(
                    "the goal cannot be transformed from `{frame:.100}` into `{}`: {cause}",
                    self.global_frame
                )
            })?;
        let header = Some(header(self.global_frame.clone(), found.stamp.as_nanos() as i64));
        Ok(Geometry { header, ..geometry.clone().transformed(found.isometry) }.into())
    }
}

/// A finite pose that has a frame.
struct GoalPose<'a> {
    pose: &'a Value,
    geometry: Geometry,
    frame: Text,
}

impl<'a> GoalPose<'a> {
    fn read(pose: &'a Value) -> Result<Self, String> {
        let geometry = Geometry::from_value(pose).map_err(|cause| cause.to_string())?;
        let frame = geometry.frame().ok_or("the goal's pose has no frame_id")?.clone();
        if !(geometry.isometry.translation.is_finite() && geometry.isometry.rotation.is_finite()) {
            return Err("the goal's pose has a coordinate that is not finite".into());
        }
        Ok(Self { pose, geometry, frame })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_speed_is_that_of_the_newest_odometry_at_any_rate() {
        // With a period of zero, the stamps stand still.
        for (period, enough) in [(0.04, 8), (0.001, SAMPLES), (0.0, SAMPLES)] {
            let mut velocities = Velocities::default();
            let speeds = [vec![1.0; 1000], vec![2.0; enough]].concat();
            for (index, speed) in speeds.into_iter().enumerate() {
                velocities.add(index as f64 * period, DVec2::new(0.0, speed));
            }
            assert_eq!(velocities.speed(), 2.0, "with a period of {period} s");
        }
    }
}
