//! Lengths of time, as a number or with a unit: `500ms`, `1.5 s`.

use std::time::Duration;

use super::{FromValue, Mismatch, Type, Value};

/// Each unit, with its seconds. One that ends another comes after it.
pub(crate) const TIME_UNITS: [(&str, f64); 5] =
    [("us", 1e-6), ("ms", 1e-3), ("s", 1.0), ("min", 60.0), ("h", 3600.0)];

/// The seconds that `value` spells, if it is a number with a unit.
pub(crate) fn seconds_with_unit(value: &Value) -> Option<f64> {
    let Value::Text(text) = value else { return None };
    let scale = |(unit, seconds): &(&str, f64)| {
        Some(text.trim().strip_suffix(unit)?.trim_end().parse::<f64>().ok()? * seconds)
    };
    TIME_UNITS.iter().find_map(scale)
}

/// Seconds, or a number with a unit. The bound of a billion keeps sums with a clock's reading from overflowing.
impl FromValue for Duration {
    const TYPE: Type = Type::Float;

    fn from_value(value: &Value) -> Result<Self, Mismatch> {
        match f64::from_value(value).ok().or_else(|| seconds_with_unit(value)) {
            Some(seconds) if (0.0..=1e9).contains(&seconds) => Ok(Self::from_secs_f64(seconds)),
            _ => Err(Mismatch::new(value, "a number of seconds from 0 to 1e9, or a time such as `500ms`")),
        }
    }
}

/// A whole number of milliseconds, or a number with a unit.
#[derive(Clone, Copy)]
pub(crate) struct Milliseconds(pub Duration);

impl FromValue for Milliseconds {
    const TYPE: Type = Type::Int;

    #[inline]
    fn from_value(value: &Value) -> Result<Self, Mismatch> {
        match u32::from_value(value) {
            Ok(count) => Ok(Self(Duration::from_millis(count.into()))),
            Err(_) if seconds_with_unit(value).is_some() => Duration::from_value(value).map(Self),
            Err(_) => Err(Mismatch::new(value, "an integer from 0 to 4294967295, or a time such as `1.5s`")),
        }
    }
}

/// A `server_timeout`. Nav2 counts that in milliseconds, so a large number needs a unit.
#[derive(Clone, Copy)]
pub(crate) struct ServerTimeout(pub Duration);

impl FromValue for ServerTimeout {
    const TYPE: Type = Type::Float;

    fn from_value(value: &Value) -> Result<Self, Mismatch> {
        const WANTED: &str = "a unit, as in `5000ms` or `5000s`, since 1000 or more is ambiguous without one";
        match f64::from_value(value) {
            Ok(number) if number >= 1000.0 => Err(Mismatch::new(value, WANTED)),
            _ => Duration::from_value(value).map(Self),
        }
    }
}
