//! Positions and orientations, and the values in the shapes of geometry_msgs that hold them. It needs no ROS.

mod messages;

use std::f64::consts::{PI, TAU};
use std::ops::Mul;

use glam::EulerRot;
pub use glam::{DQuat, DVec3};
pub(crate) use messages::position;
pub use messages::{Geometry, GeometryType, frame_of, header};

/// A rotation and then a translation: a pose, or the transform from a child frame to its parent.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Isometry {
    /// In metres.
    pub translation: DVec3,
    /// Of length 1.
    pub rotation: DQuat,
}

impl Isometry {
    /// From a position, and a roll, pitch and yaw about the fixed axes x, y and z, as in tf2's `setRPY`.
    pub fn new(position: [f64; 3], [roll, pitch, yaw]: [f64; 3]) -> Self {
        Self { translation: position.into(), rotation: DQuat::from_euler(EulerRot::ZYX, yaw, pitch, roll) }
    }

    /// The isometry that undoes this one.
    pub fn inverse(self) -> Self {
        let rotation = self.rotation.inverse();
        Self { translation: rotation * -self.translation, rotation }
    }

    /// The heading, from -π to π.
    pub fn yaw(self) -> f64 {
        self.rotation.to_euler(EulerRot::ZYX).0
    }
}

/// `a * b` is `b`, given relative to `a`, in the frame that `a` is given in.
impl Mul for Isometry {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self {
            translation: self.translation + self.rotation * other.translation,
            rotation: self.rotation * other.rotation,
        }
    }
}

/// The same angle, above -π and up to π.
pub fn wrap_angle(angle: f64) -> f64 {
    if -PI < angle && angle <= PI { angle } else { PI - (PI - angle).rem_euclid(TAU) }
}
