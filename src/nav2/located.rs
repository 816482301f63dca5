//! The logic of the nodes that need one transform. Each is a decorator over the LookupTransform that finds it.

use super::memory::{Anchor, Continuity, Seen};
use super::messages::{NavPath, Pose, Poses, distance, given, isometry};
use super::{inherited, inherited_output};
use super::{judged, set_changed};
use crate::blackboard::{FromValue, Mismatch};
use crate::catalog::Spec;
use crate::geometry::Isometry;
use crate::source::Fault;
use crate::tree::{Input, Output};
use crate::{
    Behavior, Built, Children, Failure, Kind, LeafContext, Port, State, Status, Text, ThisNode, TickContext,
    TickResult, Value,
};

pub(super) fn kinds() -> [Kind; 5] {
    let (number, text) = (inherited::<f64>, inherited::<Text>);
    let near = [inherited::<Pose>("ref_pose"), inherited::<Pose>("target_pose"), number("tolerance")];
    let reached = [inherited::<Pose>("goal"), text("robot_base_frame"), Port::input::<f64>("tolerance")];
    let traveled = [number("distance"), text("global_frame"), text("robot_base_frame")];
    let passed = [
        inherited::<Poses>("input_goals"),
        number("radius"),
        text("robot_base_frame"),
        inherited_output("output_goals"),
    ];
    let local = [
        inherited::<NavPath>("input_path"),
        inherited::<Pose>("pose"),
        text("robot_frame"),
        number("distance_forward"),
        number("distance_backward"),
        number("angular_distance_weight"),
        number("max_robot_pose_search_dist"),
        inherited_output("output_path"),
    ];
    [
        kind("Nav2ArePosesNear", near, |spec| {
            let poses = [spec.input("ref_pose")?, spec.input("target_pose")?];
            Ok(ArePosesNear { poses, tolerance: spec.input("tolerance")? })
        }),
        kind("Nav2GoalReached", reached, |spec| {
            let (goal, robot) = (spec.input("goal")?, spec.input("robot_base_frame")?);
            Ok(GoalReached { goal, robot, tolerance: spec.input("tolerance")? })
        }),
        kind("Nav2DistanceTraveled", traveled, |spec| {
            let frames = [spec.input("global_frame")?, spec.input("robot_base_frame")?];
            let (distance, continuity) = (spec.input("distance")?, Continuity::new(spec));
            Ok(DistanceTraveled { frames, distance, continuity, anchor: Anchor::default() })
        }),
        kind("Nav2RemovePassedGoals", passed, |spec| {
            let (goals, robot) = (spec.input("input_goals")?, spec.input("robot_base_frame")?);
            Ok(RemovePassedGoals {
                goals,
                robot,
                radius: spec.input("radius")?,
                output: spec.output("output_goals"),
            })
        }),
        kind("Nav2TruncatePathLocal", local, TruncatePathLocal::new),
    ]
}

/// The transform that a child has written to `port`. A rehearsal's leaf may write none, which is the origin.
pub(super) fn found(port: &Input<Value>, cx: &mut LeafContext) -> Result<Isometry, Mismatch> {
    port.peek(cx.blackboard()).map_or(Ok(Isometry::default()), isometry)
}

trait LocatedLeaf: Send + 'static {
    /// See [`Behavior::reports_events`].
    const REPORTS_EVENTS: bool = false;

    /// The target and source frames of the transform, unless none is needed.
    fn frames(&mut self, cx: &mut LeafContext) -> Result<Option<[Text; 2]>, Failure>;

    /// `found` is that transform, or else the identity.
    fn conclude(&mut self, found: Isometry, cx: &mut LeafContext) -> Result<Status, Failure>;

    fn state(&mut self, _: &mut State) {}
}

struct Located<L> {
    logic: L,
    frames: [Output; 2],
    found: Input<Value>,
}

fn kind<L: LocatedLeaf>(
    id: &str,
    own: impl IntoIterator<Item = Port>,
    build: fn(&mut Spec) -> Result<L, Fault>,
) -> Kind {
    let ports = [inherited_output("target"), inherited_output("source"), inherited::<Value>("found")];
    Kind::decorator(id, own.into_iter().chain(ports), move |spec| {
        let (frames, found) = ([spec.output("target"), spec.output("source")], spec.input("found")?);
        // Its child waits only while the transform is missing.
        Ok(Built::parent(Located { logic: build(spec)?, frames, found }).occasional())
    })
}

impl<L: LocatedLeaf> Located<L> {
    /// Returns whether a transform is needed.
    fn ask(&mut self, cx: &mut LeafContext) -> Result<bool, Failure> {
        let Some(frames) = self.logic.frames(cx)? else { return Ok(false) };
        self.frames
            .into_iter()
            .zip(frames)
            .try_for_each(|(port, frame)| set_changed(port, frame.into(), cx))?;
        Ok(true)
    }
}

impl<L: LocatedLeaf> Behavior for Located<L> {
    fn reports_events(&self) -> bool {
        L::REPORTS_EVENTS
    }

    fn tick(&mut self, this: ThisNode, mut children: Children, cx: &mut TickContext) -> TickResult {
        let transform = match self.ask(&mut cx.leaf_context(this)) {
            Ok(true) => match children.tick_and_reset(0, cx)? {
                Status::Success => found(&self.found, &mut cx.leaf_context(this)).map_err(Failure::from),
                status => return Ok(status),
            },
            other => other.map(|_| Isometry::default()),
        };
        let result = transform.and_then(|found| self.logic.conclude(found, &mut cx.leaf_context(this)));
        Ok(judged(result, this, cx))
    }

    fn state(&mut self, state: &mut State) {
        self.logic.state(state);
    }
}

struct ArePosesNear {
    poses: [Input<Pose>; 2],
    tolerance: Input<f64>,
}

impl LocatedLeaf for ArePosesNear {
    fn frames(&mut self, cx: &mut LeafContext) -> Result<Option<[Text; 2]>, Failure> {
        Ok(Some([cx.get(&self.poses[0])?.frame(), cx.get(&self.poses[1])?.frame()]).filter(|[a, b]| a != b))
    }

    fn conclude(&mut self, found: Isometry, cx: &mut LeafContext) -> Result<Status, Failure> {
        let (a, b) = (cx.get(&self.poses[0])?.geometry.isometry, cx.get(&self.poses[1])?.geometry.isometry);
        Ok((distance(a, found * b) <= cx.get(&self.tolerance)?).into())
    }
}

struct GoalReached {
    goal: Input<Pose>,
    robot: Input<Text>,
    tolerance: Input<f64>,
}

impl LocatedLeaf for GoalReached {
    fn frames(&mut self, cx: &mut LeafContext) -> Result<Option<[Text; 2]>, Failure> {
        Ok(Some([cx.get(&self.goal)?.frame(), cx.get(&self.robot)?]))
    }

    fn conclude(&mut self, robot: Isometry, cx: &mut LeafContext) -> Result<Status, Failure> {
        Ok((distance(cx.get(&self.goal)?.geometry.isometry, robot) <= cx.get(&self.tolerance)?).into())
    }
}

struct DistanceTraveled {
    frames: [Input<Text>; 2],
    distance: Input<f64>,
    continuity: Continuity,
    anchor: Anchor,
}

impl LocatedLeaf for DistanceTraveled {
    const REPORTS_EVENTS: bool = true;

    fn frames(&mut self, cx: &mut LeafContext) -> Result<Option<[Text; 2]>, Failure> {
        if self.continuity.is_fresh(cx) {
            self.anchor = Anchor::default();
        }
        Ok(Some([cx.get(&self.frames[0])?, cx.get(&self.frames[1])?]))
    }

    fn conclude(&mut self, robot: Isometry, cx: &mut LeafContext) -> Result<Status, Failure> {
        let limit = cx.get(&self.distance)?;
        let is_far = self.anchor.distance(robot).map(|travelled| travelled >= limit);
        if is_far != Some(false) {
            self.anchor = Anchor::at(robot);
        }
        Ok((is_far == Some(true)).into())
    }

    fn state(&mut self, state: &mut State) {
        if self.continuity.state(state) {
            self.anchor.state(state);
        }
    }
}

struct RemovePassedGoals {
    goals: Input<Poses>,
    robot: Input<Text>,
    radius: Input<f64>,
    output: Output,
}

impl LocatedLeaf for RemovePassedGoals {
    fn frames(&mut self, cx: &mut LeafContext) -> Result<Option<[Text; 2]>, Failure> {
        let Poses(goals) = given(&self.goals, cx)?.unwrap_or_default();
        let Some(first) = goals.first() else { return Ok(None) };
        Ok(Some([Pose::from_value(first)?.frame(), cx.get(&self.robot)?]))
    }

    fn conclude(&mut self, robot: Isometry, cx: &mut LeafContext) -> Result<Status, Failure> {
        let (Poses(goals), radius) = (given(&self.goals, cx)?.unwrap_or_default(), cx.get(&self.radius)?);
        let mut left = &goals[..];
        while left.len() > 1 && distance(isometry(&left[0])?, robot) <= radius {
            left = &left[1..];
        }
        set_changed(self.output, left.to_vec().into(), cx)?;
        Ok(Status::Success)
    }
}

struct TruncatePathLocal {
    path: Input<NavPath>,
    pose: Input<Pose>,
    robot: Input<Text>,
    forward: Input<f64>,
    backward: Input<f64>,
    angle_weight: Input<f64>,
    search: Input<f64>,
    output: Output,
    /// The poses in which `nearest` was found.
    searched: Seen,
    nearest: usize,
}

impl TruncatePathLocal {
    fn new(spec: &mut Spec) -> Result<Self, Fault> {
        Ok(Self {
            path: spec.input("input_path")?,
            pose: spec.input("pose")?,
            robot: spec.input("robot_frame")?,
            forward: spec.input("distance_forward")?,
            backward: spec.input("distance_backward")?,
            angle_weight: spec.input("angular_distance_weight")?,
            search: spec.input("max_robot_pose_search_dist")?,
            output: spec.output("output_path"),
            searched: Seen::default(),
            nearest: 0,
        })
    }
}

/// How many of `poses` lie within `length` of the first, measured along them. The first always does.
fn count_within<'a>(poses: impl Iterator<Item = &'a Isometry> + Clone, length: f64) -> usize {
    let lengths = poses.clone().zip(poses.skip(1)).scan(0.0, |sum, (a, b)| {
        *sum += distance(*a, *b);
        Some(*sum)
    });
    1 + lengths.take_while(|&sum| sum <= length).count()
}

impl LocatedLeaf for TruncatePathLocal {
    fn frames(&mut self, cx: &mut LeafContext) -> Result<Option<[Text; 2]>, Failure> {
        if given(&self.pose, cx)?.is_some() {
            return Ok(None);
        }
        let path = given(&self.path, cx)?.unwrap_or_default();
        Ok(Some([path.frame().ok_or("the path has no frame")?.clone(), cx.get(&self.robot)?]))
    }

    fn conclude(&mut self, robot: Isometry, cx: &mut LeafContext) -> Result<Status, Failure> {
        let robot = given(&self.pose, cx)?.map_or(robot, |pose| pose.geometry.isometry);
        let (path, search) = (given(&self.path, cx)?.unwrap_or_default(), cx.get(&self.search)?);
        let (poses, weight) = (path.poses.isometries()?, cx.get(&self.angle_weight)?);
        let searched = Some(Value::List(path.poses.0.clone())).filter(|_| search.is_finite());
        let from =
            if self.searched.update(searched.as_ref()) || searched.is_none() { 0 } else { self.nearest };
        let mut kept = 0..0;
        if !poses.is_empty() {
            let cost = |&index: &usize| {
                distance(poses[index], robot)
                    .hypot(weight * poses[index].rotation.angle_between(robot.rotation))
            };
            let candidates = from..from + count_within(poses[from..].iter(), search);
            self.nearest = candidates.min_by(|a, b| cost(a).total_cmp(&cost(b))).unwrap_or(from);
            let behind = count_within(poses[..=self.nearest].iter().rev(), cx.get(&self.backward)?);
            let ahead = count_within(poses[self.nearest..].iter(), cx.get(&self.forward)?);
            kept = self.nearest + 1 - behind..self.nearest + ahead;
        }
        cx.set(self.output, path.with(path.poses.0[kept].to_vec()))?;
        Ok(Status::Success)
    }

    fn state(&mut self, state: &mut State) {
        state.field(&mut self.searched.0);
        if self.searched.0.is_some() {
            state.field(&mut self.nearest);
        }
    }
}
