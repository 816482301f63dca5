//! Functions of poses, points and transforms.

use super::{CallArguments, ScriptFunction, function, refuse};
use crate::blackboard::{Budget, Message, Mismatch, Text, Value};
use crate::geometry::{DVec3, Geometry, GeometryType, Isometry, frame_of, header, position};
use crate::script::Result;

pub(super) const FUNCTIONS: &[ScriptFunction] = &[
    function(&["pose(x, y, yaw)", "pose(x, y, z, roll, pitch, yaw)"], pose),
    function(&["stamped(pose, frame)"], stamped),
    function(&["distance(a, b)"], |call| {
        let (a, b) = (call.value(0)?, call.value(1)?);
        let (a, b) = (placed(&a, call.budget)?, placed(&b, call.budget)?);
        same_frame(a.1, b.1)?;
        Ok(a.0.distance(b.0).into())
    }),
    function(&["yaw(pose)"], |call| Ok(turned(&call.value(0)?, call.budget)?.isometry.yaw().into())),
    function(&["compose(a, b)"], compose),
    function(&["inverse(pose)"], inverse),
    function(&["path_length(path)"], path_length),
];

/// The steps that making a pose takes.
const STEPS: usize = 24;

fn read(value: &Value, budget: &Budget) -> Result<Geometry> {
    let mut work = 0;
    let geometry = Geometry::read(value, &mut work)?;
    budget
        .spend(work + (geometry.child_frame.len() + geometry.frame().map_or(0, |frame| frame.len())) / 16)?;
    Ok(geometry)
}

/// The position and the frame of a pose or a point.
#[inline(always)]
fn placed<'a>(value: &'a Value, budget: &Budget) -> Result<(DVec3, Option<&'a Text>)> {
    let mut work = 0;
    let (position, frame) =
        position(value, &mut work).ok_or_else(|| Mismatch::new(value, "a pose or a point"))?;
    budget.spend(work + frame.map_or(0, |frame| frame.len() / 16))?;
    Ok((position, frame))
}

/// One that has an orientation.
fn turned(value: &Value, budget: &Budget) -> Result<Geometry> {
    let geometry = read(value, budget)?;
    match geometry.form {
        GeometryType::Point | GeometryType::Vector3 => {
            Err(Mismatch::new(value, "a pose or a quaternion").into())
        }
        _ => Ok(geometry),
    }
}

fn made(geometry: Geometry, call: &CallArguments) -> Result<Value> {
    call.budget.spend(STEPS)?;
    Ok(geometry.into())
}

/// A value that names no frame goes with any. As in tf2, a leading `/` does not count.
#[inline]
fn same_frame(a: Option<&Text>, b: Option<&Text>) -> Result<()> {
    match a.zip(b) {
        Some((a, b)) if a != b && a.trim_start_matches('/') != b.trim_start_matches('/') => Err(refuse(
            format!("the frames `{a:.100}` and `{b:.100}` differ; TransformPose converts between them"),
        )),
        _ => Ok(()),
    }
}

fn pose(call: &mut CallArguments) -> Result<Value> {
    let mut numbers = [0.0; 6];
    for index in 0..call.count() {
        let number = call.number(index)?;
        if !number.is_finite() {
            return Err(Mismatch::new(&number.into(), "a finite number").into());
        }
        // The last argument is the yaw in both forms.
        numbers[if index + 1 == call.count() { 5 } else { index }] = number;
    }
    let [x, y, z, roll, pitch, yaw] = numbers;
    made(Geometry::new(GeometryType::Pose, Isometry::new([x, y, z], [roll, pitch, yaw])), call)
}

/// It names a frame, and cannot change one.
fn stamped(call: &mut CallArguments) -> Result<Value> {
    let (mut geometry, frame): (_, Text) = (read(&call.value(0)?, call.budget)?, call.get(1)?);
    same_frame(geometry.frame(), Some(&frame))?;
    if geometry.frame().is_none() {
        geometry.header = Some(header(frame, 0));
    }
    made(geometry, call)
}

/// `b` is given relative to `a`. The result is of the type of `b`, in the frame of `a`.
fn compose(call: &mut CallArguments) -> Result<Value> {
    let (a, b) = (turned(&call.value(0)?, call.budget)?, read(&call.value(1)?, call.budget)?);
    let child = Some(&a.child_frame).filter(|child| !child.is_empty());
    // Where `a` does not name the frame that it places, `b` may at least not be in a third one.
    same_frame(child.or(a.frame()), b.frame())?;
    let is_turned_by_pose = b.form == GeometryType::Quaternion && a.form == GeometryType::Pose;
    let mut result = b.transformed(a.isometry);
    if is_turned_by_pose {
        result.form = GeometryType::Pose;
    }
    made(Geometry { header: a.header, ..result }, call)
}

/// A stamped transform swaps its frames. The inverse of anything else is in a frame that has no name.
fn inverse(call: &mut CallArguments) -> Result<Value> {
    let geometry = turned(&call.value(0)?, call.budget)?;
    let mut result = Geometry::new(geometry.form, geometry.isometry.inverse());
    if let (Some(Value::Message(old)), false) = (&geometry.header, geometry.child_frame.is_empty()) {
        let renamed = |(name, value): (&Text, &Value)| match name.as_str() {
            "frame_id" => geometry.child_frame.clone().into(),
            _ => value.clone(),
        };
        let header = Message { shape: old.shape.clone(), values: old.fields().map(renamed).collect() };
        result.header = Some(Value::Message(header.into()));
        result.child_frame = geometry.frame().cloned().unwrap_or_default();
    }
    made(result, call)
}

/// Takes a list, or a message that has one in `poses`.
fn path_length(call: &mut CallArguments) -> Result<Value> {
    let path = call.value(0)?;
    let mut frame = path.child(&"header".into(), call.budget)?.and_then(frame_of);
    let poses = path.child(&"poses".into(), call.budget)?.unwrap_or(&path);
    let (poses, mut length, mut previous) = (poses.items(call.budget)?, 0.0, None);
    for pose in &*poses {
        let (position, own) = placed(pose, call.budget)?;
        same_frame(frame, own)?;
        frame = frame.or(own);
        length += previous.replace(position).map_or(0.0, |previous| position.distance(previous));
    }
    Ok(length.into())
}
