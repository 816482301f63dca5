//! Between isometries and values in the shapes of geometry_msgs.

use std::sync::{Arc, LazyLock};

use super::{DQuat, DVec3, Isometry};
use crate::blackboard::{FromValue, Message, Mismatch, Shape, Text, Type, Value};

/// A message of the type `$name`. All that one call makes share their shape.
macro_rules! message {
    ($name:literal, $($field:ident: $value:expr),+) => {{
        static SHAPE: LazyLock<Arc<Shape>> = LazyLock::new(|| {
            Arc::new(Shape { type_name: $name.into(), fields: vec![$(stringify!($field).into()),+] })
        });
        Value::Message(Arc::new(Message { shape: SHAPE.clone(), values: vec![$($value.into()),+] }))
    }};
}

/// Which type of geometry_msgs a value has, apart from any header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GeometryType {
    /// A position alone.
    Point,
    /// A direction, which a transform turns and does not move.
    Vector3,
    /// An orientation alone.
    Quaternion,
    /// A position and an orientation.
    Pose,
    /// A translation and a rotation.
    Transform,
}

/// What a point, a vector, a quaternion, a pose or a transform says, stamped or not.
///
/// Values are known by their fields, so mappings serve as messages do: a coordinate that is left out is 0, an
/// orientation may be `{yaw: 1.57}`, and `{x, y, yaw}` and Pose2D are poses. A message that holds one in `pose`,
/// such as Odometry, stands for it.
#[derive(Clone, Debug, PartialEq)]
pub struct Geometry {
    /// The part that `form` lacks is the identity.
    pub isometry: Isometry,
    /// The type that it was read from, or is to be written as.
    pub form: GeometryType,
    /// The header of a stamped value.
    pub header: Option<Value>,
    /// The `child_frame_id` of a stamped transform or an odometry. Otherwise it is empty.
    pub child_frame: Text,
}

impl Geometry {
    /// One without a header.
    pub fn new(form: GeometryType, isometry: Isometry) -> Self {
        Self { isometry, form, header: None, child_frame: Text::new() }
    }

    /// The frame that the header names, if it names one.
    pub fn frame(&self) -> Option<&Text> {
        frame_of(self.header.as_ref()?)
    }

    /// The same kind of thing, given relative to `base`, in the frame that `base` is given in. The header stays.
    pub fn transformed(self, mut base: Isometry) -> Self {
        if self.form == GeometryType::Vector3 {
            base.translation = DVec3::ZERO;
        }
        Self { isometry: base * self.isometry, ..self }
    }

    /// Reads `value`. It adds to `work` one for each field that it passes, and for each 16 bytes of text.
    pub(crate) fn read(value: &Value, work: &mut usize) -> Result<Self, Mismatch> {
        let mut read = || {
            let parts = PoseParts::find(value, work)?;
            let (form, isometry) = match parts.coordinates {
                Coordinates::Flat(message, named) => {
                    coordinates(message, work).map(|(form, isometry)| (named.unwrap_or(form), isometry))?
                }
                Coordinates::Split(position, orientation, form) => {
                    let (translation, rotation) =
                        (half(position, work)?.translation, half(orientation, work)?.rotation);
                    (form, Isometry { translation, rotation })
                }
            };
            let child_frame =
                parts.child_frame.map_or(Some(Text::new()), |frame| Text::from_value(frame).ok())?;
            Some(Self { isometry, form, header: parts.header.cloned(), child_frame })
        };
        read().ok_or_else(|| Mismatch::new(value, "a pose, a point or a transform"))
    }
}

/// The position alone of a pose, a point or a transform, and its frame. `work` is as for [`Geometry::read`].
#[inline]
pub(crate) fn position<'a>(value: &'a Value, work: &mut usize) -> Option<(DVec3, Option<&'a Text>)> {
    let parts = PoseParts::find(value, work)?;
    let isometry = match parts.coordinates {
        Coordinates::Flat(message, _) => {
            coordinates(message, work).filter(|(form, _)| *form != GeometryType::Quaternion)?.1
        }
        Coordinates::Split(position, ..) => half(position, work)?,
    };
    Some((isometry.translation, parts.header.and_then(frame_of)))
}

/// Where a value keeps what it says.
struct PoseParts<'a> {
    coordinates: Coordinates<'a>,
    header: Option<&'a Value>,
    child_frame: Option<&'a Value>,
}

enum Coordinates<'a> {
    /// In the fields of one message, whose form may follow from the name that it is under.
    Flat(&'a Message, Option<GeometryType>),
    /// In a position and an orientation.
    Split(Option<&'a Value>, Option<&'a Value>, GeometryType),
}

impl<'a> PoseParts<'a> {
    #[inline(always)]
    fn find(mut value: &'a Value, work: &mut usize) -> Option<Self> {
        let (mut header, mut child_frame, mut named) = (None, None, None);
        loop {
            let Value::Message(message) = value else { return None };
            *work += message.values.len();
            let (mut inner, mut position, mut orientation, mut form) = (None, None, None, GeometryType::Pose);
            for (name, part) in message.fields() {
                match name.as_str() {
                    // The header that is nearest to the coordinates names their frame.
                    "header" if header.is_none() || frame_of(part).is_some() => header = Some(part),
                    "child_frame_id" => child_frame = Some(part),
                    "pose" | "transform" | "point" | "quaternion" => inner = Some(part),
                    "vector" => (inner, named) = (Some(part), Some(GeometryType::Vector3)),
                    "position" => position = Some(part),
                    "orientation" => orientation = Some(part),
                    "translation" => (position, form) = (Some(part), GeometryType::Transform),
                    "rotation" => (orientation, form) = (Some(part), GeometryType::Transform),
                    _ => {}
                }
            }
            let coordinates = match (inner, position.or(orientation)) {
                (Some(inner), _) => {
                    value = inner;
                    continue;
                }
                (None, None) => Coordinates::Flat(message, named),
                (None, Some(_)) => Coordinates::Split(position, orientation, form),
            };
            return Some(Self { coordinates, header, child_frame });
        }
    }
}

/// Reads the position or the orientation of a pose, which may be left out or empty.
#[inline(always)]
fn half(part: Option<&Value>, work: &mut usize) -> Option<Isometry> {
    match part {
        Some(Value::Message(message)) if !message.values.is_empty() => Some(coordinates(message, work)?.1),
        Some(Value::Message(_)) | None => Some(Isometry::default()),
        Some(_) => None,
    }
}

/// Reads a message whose fields are the numbers themselves.
#[inline(always)]
fn coordinates(message: &Message, work: &mut usize) -> Option<(GeometryType, Isometry)> {
    *work += message.values.len();
    let mut numbers = [None; 7];
    for (name, value) in message.fields() {
        let index = match name.as_str() {
            "x" => 0,
            "y" => 1,
            "z" => 2,
            "w" => 3,
            "roll" => 4,
            "pitch" => 5,
            "yaw" | "theta" => 6,
            _ => continue,
        };
        numbers[index] = Some(match value {
            Value::Text(text) => {
                *work += text.len() / 16;
                f64::from_value(value).ok()?
            }
            other => other.as_number()?,
        });
    }
    let [x, y, z, w, roll, pitch, yaw] = numbers.map(|number| number.unwrap_or(0.0));
    let point = Isometry { translation: DVec3::new(x, y, z), rotation: DQuat::IDENTITY };
    Some(match numbers {
        [_, _, _, Some(_), ..] => {
            // A quaternion that nobody has set may be all zeros.
            let rotation =
                Some(DQuat::from_xyzw(x, y, z, w)).filter(|rotation| rotation.length_squared() != 0.0);
            let rotation = rotation.map_or(DQuat::IDENTITY, DQuat::normalize);
            (GeometryType::Quaternion, Isometry { translation: DVec3::ZERO, rotation })
        }
        [None, None, None, None, None, None, None] => return None,
        [.., None, None, None] if message.shape.type_name.ends_with("/Vector3") => {
            (GeometryType::Vector3, point)
        }
        [.., None, None, None] => (GeometryType::Point, point),
        [None, None, None, ..] => (GeometryType::Quaternion, Isometry::new([0.0; 3], [roll, pitch, yaw])),
        _ => (GeometryType::Pose, Isometry::new([x, y, z], [roll, pitch, yaw])),
    })
}

impl FromValue for Geometry {
    const TYPE: Type = Type::Any;

    fn from_value(value: &Value) -> Result<Self, Mismatch> {
        Self::read(value, &mut 0)
    }
}

/// The message of its form, which is the stamped one if it has a header.
impl From<Geometry> for Value {
    fn from(Geometry { isometry, form, header, child_frame }: Geometry) -> Self {
        let (at, turn) = (isometry.translation, isometry.rotation);
        let point = || message!("geometry_msgs/msg/Point", x: at.x, y: at.y, z: at.z);
        let vector = || message!("geometry_msgs/msg/Vector3", x: at.x, y: at.y, z: at.z);
        let quaternion =
            || message!("geometry_msgs/msg/Quaternion", x: turn.x, y: turn.y, z: turn.z, w: turn.w);
        let bare = match form {
            GeometryType::Point => point(),
            GeometryType::Vector3 => vector(),
            GeometryType::Quaternion => quaternion(),
            GeometryType::Pose => {
                message!("geometry_msgs/msg/Pose", position: point(), orientation: quaternion())
            }
            GeometryType::Transform => {
                message!("geometry_msgs/msg/Transform", translation: vector(), rotation: quaternion())
            }
        };
        let Some(header) = header else { return bare };
        match form {
            GeometryType::Point => message!("geometry_msgs/msg/PointStamped", header: header, point: bare),
            GeometryType::Vector3 => {
                message!("geometry_msgs/msg/Vector3Stamped", header: header, vector: bare)
            }
            GeometryType::Quaternion => {
                message!("geometry_msgs/msg/QuaternionStamped", header: header, quaternion: bare)
            }
            GeometryType::Pose => message!("geometry_msgs/msg/PoseStamped", header: header, pose: bare),
            GeometryType::Transform => message!(
                "geometry_msgs/msg/TransformStamped",
                header: header, child_frame_id: child_frame, transform: bare
            ),
        }
    }
}

/// A `std_msgs/Header`. To tf2, a stamp of 0 means the latest.
pub fn header(frame: Text, nanoseconds: i64) -> Value {
    let (sec, nanosec) = (nanoseconds.div_euclid(1_000_000_000), nanoseconds.rem_euclid(1_000_000_000));
    let stamp = message!("builtin_interfaces/msg/Time", sec: sec, nanosec: nanosec);
    message!("std_msgs/msg/Header", stamp: stamp, frame_id: frame)
}

/// The frame that a header names, unless it is empty.
pub fn frame_of(header: &Value) -> Option<&Text> {
    let Value::Message(header) = header else { return None };
    match header.get("frame_id")? {
        Value::Text(frame) if !frame.is_empty() => Some(frame),
        _ => None,
    }
}
