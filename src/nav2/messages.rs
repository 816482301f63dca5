//! Poses and paths in ports: as messages, as records, or as text in Nav2's spellings.

use std::sync::Arc;

use crate::blackboard::{FromValue, Mismatch, Type};
use crate::geometry::{DQuat, DVec3, Geometry, GeometryType, Isometry, frame_of, header};
use crate::tree::Input;
use crate::{Failure, LeafContext, Text, Value, yaml};

/// A stamp, a frame, a position and a quaternion.
const POSE_VALUES: usize = 9;

/// A PoseStamped.
#[derive(Clone)]
pub(super) struct Pose {
    pub value: Value,
    pub geometry: Geometry,
}

/// A list of PoseStamped. Its items are checked when they are used.
#[derive(Clone, Default)]
pub(super) struct Poses(pub Arc<Vec<Value>>);

/// A `nav_msgs/Path`.
#[derive(Clone, Default)]
pub(super) struct NavPath {
    pub header: Option<Value>,
    pub poses: Poses,
}

impl Pose {
    pub fn frame(&self) -> Text {
        self.geometry.frame().cloned().unwrap_or_default()
    }

    /// In nanoseconds.
    pub fn stamp(&self) -> i64 {
        self.geometry.header.as_ref().map_or(0, stamp_of)
    }
}

impl Poses {
    pub fn isometries(&self) -> Result<Vec<Isometry>, Mismatch> {
        self.0.iter().map(isometry).collect()
    }
}

impl NavPath {
    pub fn frame(&self) -> Option<&Text> {
        frame_of(self.header.as_ref()?)
    }

    /// A path with this one's header.
    pub fn with(&self, poses: Vec<Value>) -> Value {
        let header = self.header.clone().map(|header| (arcstr::literal!("header"), header));
        Value::mapping(header.into_iter().chain([(arcstr::literal!("poses"), poses.into())]))
    }
}

pub(super) fn isometry(pose: &Value) -> Result<Isometry, Mismatch> {
    Geometry::from_value(pose).map(|geometry| geometry.isometry)
}

/// Nav2 measures in the plane.
pub(super) fn distance(a: Isometry, b: Isometry) -> f64 {
    a.translation.truncate().distance(b.translation.truncate())
}

/// A header's stamp, in nanoseconds.
pub(super) fn stamp_of(header: &Value) -> i64 {
    let part = |name| field(field(header, "stamp")?, name).and_then(|part| i64::from_value(part).ok());
    part("sec").unwrap_or(0).saturating_mul(1_000_000_000).saturating_add(part("nanosec").unwrap_or(0))
}

/// The port's value, unless its key has none.
pub(super) fn given<T: FromValue>(input: &Input<T>, cx: &mut LeafContext) -> Result<Option<T>, Failure> {
    match input {
        Input::Key(slot) if cx.blackboard().get(*slot).is_none() => Ok(None),
        _ => Ok(Some(cx.get(input)?)),
    }
}

fn field<'a>(value: &'a Value, name: &str) -> Option<&'a Value> {
    if let Value::Message(message) = value { message.get(name) } else { None }
}

/// `value`, or what it spells in YAML, in JSON after `json:`, or as values joined by `;`.
fn spelled(value: &Value, from_parts: fn(&[&str]) -> Option<Value>) -> Option<Value> {
    let Value::Text(text) = value else { return Some(value.clone()) };
    let text = text.trim().trim_start_matches("json:").trim_start();
    if text.starts_with(['[', '{']) {
        return yaml::parse_value(text, yaml::TICK_BYTES).ok().as_ref().map(without_types);
    }
    from_parts(&text.split_terminator(';').map(str::trim).collect::<Vec<_>>())
}

/// BehaviorTree.CPP's JSON names each message's type in a field.
fn without_types(value: &Value) -> Value {
    match value {
        Value::List(items) => items.iter().map(without_types).collect::<Vec<_>>().into(),
        Value::Message(message) => {
            let fields = message.fields().filter(|(name, _)| *name != "__type");
            Value::mapping(fields.map(|(name, value)| (name.clone(), without_types(value))))
        }
        other => other.clone(),
    }
}

fn header_from(parts: &[&str]) -> Option<Value> {
    let [stamp, frame, ..] = parts else { return None };
    Some(header((*frame).into(), stamp.parse().ok()?))
}

fn pose_from(parts: &[&str]) -> Option<Value> {
    let numbers: Vec<f64> = parts.iter().skip(2).map(|part| part.parse().ok()).collect::<Option<_>>()?;
    let [x, y, z, qx, qy, qz, qw] = numbers[..] else { return None };
    let isometry = Isometry { translation: DVec3::new(x, y, z), rotation: DQuat::from_xyzw(qx, qy, qz, qw) };
    Some(Geometry { header: Some(header_from(parts)?), ..Geometry::new(GeometryType::Pose, isometry) }.into())
}

fn poses_from(parts: &[&str]) -> Option<Value> {
    parts.chunks(POSE_VALUES).map(pose_from).collect::<Option<Vec<_>>>().map(Value::from)
}

fn path_from(parts: &[&str]) -> Option<Value> {
    Some(Value::mapping([("header".into(), header_from(parts)?), ("poses".into(), poses_from(&parts[2..])?)]))
}

impl FromValue for Pose {
    const TYPE: Type = Type::Any;

    fn from_value(value: &Value) -> Result<Self, Mismatch> {
        let read = |value| Some(Self { geometry: Geometry::from_value(&value).ok()?, value });
        (spelled(value, pose_from).and_then(read))
            .ok_or_else(|| Mismatch::new(value, "a pose, such as `0;map;1.5;2;0;0;0;0;1`"))
    }
}

impl FromValue for Poses {
    const TYPE: Type = Type::Any;

    fn from_value(value: &Value) -> Result<Self, Mismatch> {
        // A `nav_msgs/Goals` stands for its list.
        match spelled(field(value, "goals").unwrap_or(value), poses_from) {
            Some(Value::List(poses)) => Ok(Self(poses)),
            _ => Err(Mismatch::new(value, "a list of poses, or nine values for each, joined by `;`")),
        }
    }
}

impl FromValue for NavPath {
    const TYPE: Type = Type::Any;

    fn from_value(value: &Value) -> Result<Self, Mismatch> {
        let read = |path: Value| {
            let poses = Poses::from_value(field(&path, "poses")?).ok()?;
            Some(Self { header: field(&path, "header").cloned(), poses })
        };
        spelled(value, path_from).and_then(read).ok_or_else(|| {
            Mismatch::new(value, "a path, or a stamp, a frame and nine values for each pose, joined by `;`")
        })
    }
}
