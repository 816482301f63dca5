//! LookupTransform and TransformPose.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::blackboard::{FromValue, KeyType, Mismatch, Text, Type, Value, ValueSource};
use crate::catalog::ros_leaves::MaxAge;
use crate::catalog::{Built, Kind, Port, Spec};
use crate::geometry::{Geometry, GeometryType, header};
use crate::script::{POSE_STAMPED, TRANSFORM_STAMPED};
use crate::source::Fault;
use crate::tf::{Transforms, unslashed};
use crate::tree::{Failure, Input, Leaf, LeafContext, Output, Status};
use crate::yaml;

/// How often a waiting leaf looks again, if the tree is not ticked sooner.
const RETRY_PERIOD: Duration = Duration::from_millis(10);

pub(super) fn kinds() -> [Kind; 2] {
    let ports = |own: Vec<Port>, wait| {
        own.into_iter().chain([
            Port::input::<Text>("target_frame").describe("The frame that the result is given in"),
            Port::input::<Stamp>("time")
                .optional()
                .describe("A stamp, or seconds of ROS time; 0 is the latest"),
            Port::input::<MaxAge>("max_age")
                .default("2")
                .describe("Seconds after which the latest is stale, or inf"),
            Port::input::<Duration>("wait")
                .default(wait)
                .describe("Seconds to stay RUNNING for the transform"),
        ])
    };
    let lookup = vec![
        Port::input::<Text>("source_frame").describe("The frame that is looked for"),
        Port::output::<Value>("transform").describe("A TransformStamped"),
        Port::output::<Value>("pose").describe("The same as a PoseStamped"),
    ];
    let transform = vec![
        Port::input::<Stamped>("pose").describe("A stamped pose, point, vector, quaternion or transform"),
        Port::output::<Value>("result").describe("The same in the target frame"),
    ];
    [
        Kind::action("LookupTransform", ports(lookup, "0"), |spec| {
            let (transform, pose) = (spec.output("transform"), spec.output("pose"));
            for (port, layout) in [(transform, &TRANSFORM_STAMPED), (pose, &POSE_STAMPED)] {
                port.slot()
                    .into_iter()
                    .for_each(|slot| spec.gives(slot, ValueSource::Of(KeyType::Message(layout))));
            }
            build(LookupTarget::Frame { name: spec.input("source_frame")?, transform, pose }, spec)
        })
        .as_condition()
        .describe("Finds one frame in another, by TF"),
        // A sensor's stamp is often a little ahead of TF.
        Kind::action("TransformPose", ports(transform, "1"), |spec| {
            build(LookupTarget::Pose { pose: spec.input("pose")?, result: spec.output("result") }, spec)
        })
        .describe("Gives a pose in another frame, by TF"),
    ]
}

fn build(subject: LookupTarget, spec: &mut Spec) -> Result<Built, Fault> {
    let (target, time) = (spec.input("target_frame")?, spec.optional("time")?);
    let (max_age, wait) = (spec.input("max_age")?, spec.input::<Duration>("wait")?);
    let (waits, transforms) = (wait.literal() != Some(&Duration::ZERO), spec.transforms()?);
    let leaf =
        TfLookup { transforms, subject, target, time, max_age, wait, has_answered: false, query: None };
    Ok(if waits { Built::leaf(leaf).waiting() } else { Built::leaf(leaf) })
}

enum LookupTarget {
    Frame { name: Input<Text>, transform: Output, pose: Output },
    Pose { pose: Input<Stamped>, result: Output },
}

struct TfLookup {
    transforms: Arc<Transforms>,
    subject: LookupTarget,
    target: Input<Text>,
    time: Option<Input<Stamp>>,
    max_age: Input<MaxAge>,
    wait: Input<Duration>,
    /// From then on it does not wait to connect, since a guard that is RUNNING halts what it guards.
    has_answered: bool,
    /// It stays as it is during a wait, or TF might never catch up with the newest stamp.
    query: Option<TfQuery>,
}

struct TfQuery {
    target: Text,
    source: Text,
    time: Duration,
    geometry: Option<Geometry>,
    deadline: Instant,
    /// How long the tree had been paused in all when it began.
    paused: Duration,
}

impl TfLookup {
    fn query(&self, cx: &LeafContext) -> Result<TfQuery, Failure> {
        let (source, stamp, geometry) = match &self.subject {
            LookupTarget::Frame { name, .. } => (cx.get(name)?, Duration::ZERO, None),
            LookupTarget::Pose { pose, .. } => {
                cx.get(pose).map(|pose| (pose.frame, pose.stamp, Some(pose.geometry)))?
            }
        };
        let time = self.time.as_ref().map_or(Ok(stamp), |time| cx.get(time).map(|Stamp(time)| time))?;
        let start = Instant::now();
        let connected = if self.has_answered { start } else { self.transforms.connected() };
        let deadline = connected.max(start + cx.get(&self.wait)?);
        Ok(TfQuery {
            target: cx.get(&self.target)?,
            source,
            time,
            geometry,
            deadline,
            paused: cx.time_paused(),
        })
    }
}

impl Leaf for TfLookup {
    fn tick(&mut self, cx: &mut LeafContext) -> Result<Status, Failure> {
        let query = self.query.take().map_or_else(|| self.query(cx), Ok)?;
        let found =
            self.transforms.lookup(&query.target, &query.source, query.time, cx.get(&self.max_age)?.0);
        let deadline = query.deadline + (cx.time_paused() - query.paused);
        if let (Err(cause), true) = (&found, Instant::now() < deadline && !cx.is_halting()) {
            self.query = Some(query);
            cx.wake_at(cx.now() + RETRY_PERIOD);
            return Ok(cx.explain(Status::Running, &arcstr::format!("waiting: {cause}")));
        }
        self.has_answered = true;
        let found = found?;
        let header = || Some(header(unslashed(&query.target).into(), found.stamp.as_nanos() as i64));
        match (&self.subject, query.geometry) {
            (LookupTarget::Pose { result, .. }, Some(geometry)) => {
                cx.set(*result, Geometry { header: header(), ..geometry.transformed(found.isometry) })?;
            }
            (LookupTarget::Frame { transform, pose, .. }, _) => {
                let outputs = [(*transform, GeometryType::Transform), (*pose, GeometryType::Pose)];
                for (port, form) in outputs.into_iter().filter(|(port, _)| port.slot().is_some()) {
                    let child_frame = unslashed(&query.source).into();
                    cx.set(port, Geometry { isometry: found.isometry, form, header: header(), child_frame })?;
                }
            }
            (LookupTarget::Pose { .. }, None) => {}
        }
        Ok(Status::Success)
    }

    fn halt(&mut self, _: &mut LeafContext) {
        self.query = None;
    }
}

/// A `builtin_interfaces/Time`, or seconds.
#[derive(Clone)]
struct Stamp(Duration);

impl FromValue for Stamp {
    const TYPE: Type = Type::Any;

    fn from_value(value: &Value) -> Result<Self, Mismatch> {
        let time = match value {
            Value::Message(stamp) if stamp.get("sec").or(stamp.get("nanosec")).is_some() => {
                let part = |name| stamp.get(name).map_or(Ok(0), u32::from_value);
                Some(Duration::new(part("sec")?.into(), part("nanosec")?))
            }
            _ => f64::from_value(value).ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
        };
        let time = time.filter(|time| i32::try_from(time.as_secs()).is_ok());
        time.map(Self).ok_or_else(|| Mismatch::new(value, "a stamp, or 0 to 2147483647 seconds"))
    }
}

/// A geometry whose header names a frame.
#[derive(Clone)]
struct Stamped {
    geometry: Geometry,
    frame: Text,
    stamp: Duration,
}

impl FromValue for Stamped {
    const TYPE: Type = Type::Any;

    fn from_value(value: &Value) -> Result<Self, Mismatch> {
        let parsed =
            if let Value::Text(text) = value { yaml::parse_value(text, yaml::TICK_BYTES).ok() } else { None };
        let geometry = Geometry::from_value(parsed.as_ref().unwrap_or(value))?;
        let (Some(frame), Some(Value::Message(header))) = (geometry.frame().cloned(), &geometry.header)
        else {
            return Err(Mismatch::new(value, "a pose with a frame, such as `stamped(pose, 'map')` gives"));
        };
        let stamp = header.get("stamp").map(Stamp::from_value).transpose()?;
        Ok(Self { stamp: stamp.map_or(Duration::ZERO, |Stamp(time)| time), frame, geometry })
    }
}
