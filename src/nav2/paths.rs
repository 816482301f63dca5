//! The leaves that make one path or pose from others. A path whose key has no value is empty.

use super::messages::{NavPath, Pose, distance, given, isometry, stamp_of};
use crate::blackboard::FromValue;
use crate::catalog::Spec;
use crate::geometry::{Geometry, Isometry, header};
use crate::source::Fault;
use crate::tree::{Input, Output};
use crate::{Built, Failure, Kind, Leaf, LeafContext, Port, State, Status, Value};

pub(super) fn kinds() -> [Kind; 3] {
    let (path, output) = (Port::input::<NavPath>, Port::output::<Value>);
    let distance = Port::input::<f64>("distance").default("1.0");
    let index = Port::input::<i64>("index").default("0").describe("A negative one counts from the end");
    [
        Kind::action("TruncatePath", [path("input_path"), distance, output("output_path")], |spec| {
            build(spec, ["input_path", "distance", "output_path"], truncate)
        })
        .describe("Ends a path a distance short of its end"),
        Kind::action("GetPoseFromPath", [path("path"), index, output("pose")], |spec| {
            build(spec, ["path", "index", "pose"], pose_at)
        })
        .describe("Gives one pose of a path"),
        Kind::action(
            "ConcatenatePaths",
            [path("input_path1"), path("input_path2"), output("output_path")],
            |spec| build(spec, ["input_path1", "input_path2", "output_path"], concatenate),
        )
        .describe("Joins two paths"),
    ]
}

/// The argument is `None` if its key has no value.
type PathFunction<T> = fn(NavPath, Option<T>) -> Result<Value, Failure>;

struct PathLeaf<T> {
    path: Input<NavPath>,
    argument: Input<T>,
    output: Output,
    function: PathFunction<T>,
}

fn build<T: FromValue>(
    spec: &mut Spec,
    [path, argument, output]: [&str; 3],
    function: PathFunction<T>,
) -> Result<Built, Fault> {
    let (path, argument, output) = (spec.input(path)?, spec.input(argument)?, spec.output(output));
    Ok(Built::leaf(PathLeaf { path, argument, output, function }))
}

impl<T: FromValue> Leaf for PathLeaf<T> {
    fn tick(&mut self, cx: &mut LeafContext) -> Result<Status, Failure> {
        let result = (self.function)(given(&self.path, cx)?.unwrap_or_default(), given(&self.argument, cx)?)?;
        cx.set(self.output, result)?;
        Ok(Status::Success)
    }

    fn state(&mut self, _: &mut State) {}
}

fn truncate(path: NavPath, by: Option<f64>) -> Result<Value, Failure> {
    let (by, mut poses) = (by.ok_or("`distance` has no value")?, path.poses.0.to_vec());
    let Some(end) = poses.last().map(isometry).transpose()? else { return Ok(path.with(poses)) };
    while poses.len() > 2 && distance(isometry(&poses[poses.len() - 1])?, end) < by {
        poses.pop();
    }
    if let Some(last) = poses.last_mut() {
        let mut geometry = Geometry::from_value(last)?;
        let (position, ahead) =
            (geometry.isometry.translation, end.translation - geometry.isometry.translation);
        let yaw = Some(ahead.y.atan2(ahead.x)).filter(|yaw| yaw.is_finite()).unwrap_or(0.0);
        geometry.isometry = Isometry::new(position.into(), [0.0, 0.0, yaw]);
        *last = geometry.into();
    }
    Ok(path.with(poses))
}

fn pose_at(path: NavPath, index: Option<i64>) -> Result<Value, Failure> {
    let (index, count) = (index.ok_or("`index` has no value")?, path.poses.0.len());
    let position = usize::try_from(if index < 0 { index + count as i64 } else { index }).ok();
    let pose = position.and_then(|position| path.poses.0.get(position));
    let pose =
        Pose::from_value(pose.ok_or_else(|| format!("there is no pose {index} in a path of {count}"))?)?;
    Ok(match path.frame().filter(|_| pose.frame().is_empty()) {
        Some(frame) => Geometry { header: Some(header(frame.clone(), pose.stamp())), ..pose.geometry }.into(),
        None => pose.value,
    })
}

fn concatenate(first: NavPath, second: Option<NavPath>) -> Result<Value, Failure> {
    let second = second.unwrap_or_default();
    let poses = [&first.poses.0[..], &second.poses.0[..]].concat();
    if poses.is_empty() {
        return Err("both paths are empty".into());
    }
    let has_header =
        first.frame().is_some() || first.header.as_ref().is_some_and(|header| stamp_of(header) != 0);
    Ok(if has_header { first } else { second }.with(poses))
}
