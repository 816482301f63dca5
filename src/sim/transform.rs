//! What LookupTransform and TransformPose make of a scripted transform.

use super::fields;
use crate::blackboard::{FromValue, Text, Value};
use crate::geometry::{Geometry, GeometryType, header};
use crate::tf::unslashed;
use crate::tree::Failure;

pub(super) const LEAVES: [&str; 2] = ["LookupTransform", "TransformPose"];

/// The outputs of a leaf that has `read` its inputs and found `transform`.
pub(super) fn outputs(read: &Value, transform: &Value) -> Result<Value, Failure> {
    let input = |port| fields::get(read, port).ok_or_else(|| format!("`{port}` has no value"));
    let frame = |port| Ok::<Text, Failure>(unslashed(&Text::from_value(&input(port)?)?).into());
    let isometry = Geometry::from_value(transform)
        .map_err(|cause| Failure::fatal(format_args!("`transform`: {cause}")))?
        .isometry;
    let header = Some(header(frame("target_frame")?, 0));
    if fields::get(read, "source_frame").is_none() {
        let pose = Geometry::from_value(&input("pose")?)?;
        pose.frame().ok_or("`pose` has no frame")?;
        return Ok(Value::mapping([(
            "result".into(),
            Geometry { header, ..pose.transformed(isometry) }.into(),
        )]));
    }
    let child_frame = frame("source_frame")?;
    let shaped =
        |form| Geometry { isometry, form, header: header.clone(), child_frame: child_frame.clone() }.into();
    Ok(Value::mapping([
        ("transform".into(), shaped(GeometryType::Transform)),
        ("pose".into(), shaped(GeometryType::Pose)),
    ]))
}
