//! Which values fit a boolean, a number or a string. Nothing is rounded to an integer, wrapped or cut off.

use std::fmt::Display;

use super::constants::{constant, nearest_constant};
use super::{Error, Result};
use crate::blackboard::Value;
use crate::ros::rcl::{FieldType, ItemType, MessageType, NumberType};
use crate::text::printable;

/// Gives `value` as the sort of value that `element` holds. Text may name a constant of `owner`.
pub(super) fn fit(element: ItemType, owner: &'static MessageType, value: &Value) -> Result<Value> {
    let kind = FieldType::single(element);
    if let (Value::Text(text), ItemType::Bool | ItemType::Number(_)) = (value, element) {
        let known = parse(text)
            .or_else(|| constant(owner, text.trim()).filter(|value| !matches!(value, Value::Text(_))));
        let unknown = || match nearest_constant(owner, text) {
            Some(name) => misfit(value, kind, format_args!("a number or a constant; did you mean `{name}`?")),
            None => misfit(value, kind, if element == ItemType::Bool { "true or false" } else { "a number" }),
        };
        return fit(element, owner, &known.ok_or_else(unknown)?);
    }
    let fitted = match element {
        ItemType::Bool => match integer(value) {
            Some(bit @ (0 | 1)) => Ok(Value::Bool(bit == 1)),
            _ => Err("true or false".into()),
        },
        ItemType::Number(number) => fit_number(number, value),
        ItemType::String(bound) => fit_string(value, bound, "bytes", str::len),
        ItemType::WideString(bound) => {
            fit_string(value, bound, "UTF-16 units", |text| text.encode_utf16().count())
        }
        ItemType::Message(_) => Err("a message".into()),
    };
    fitted.map_err(|needed| misfit(value, kind, needed))
}

/// The error says what is needed.
type Fitted = std::result::Result<Value, String>;

fn fit_number(number: NumberType, value: &Value) -> Fitted {
    let (min, max): (i128, i128) = match number {
        NumberType::I8 => (i8::MIN.into(), i8::MAX.into()),
        NumberType::U8 => (0, u8::MAX.into()),
        NumberType::I16 => (i16::MIN.into(), i16::MAX.into()),
        NumberType::U16 => (0, u16::MAX.into()),
        NumberType::I32 => (i32::MIN.into(), i32::MAX.into()),
        NumberType::U32 => (0, u32::MAX.into()),
        NumberType::I64 => (i64::MIN.into(), i64::MAX.into()),
        NumberType::U64 => (0, u64::MAX.into()),
        NumberType::F32 | NumberType::F64 => {
            let real = match value {
                Value::Float(real) => *real,
                _ => integer(value).ok_or("a number")? as f64,
            };
            let overflows = number == NumberType::F32 && real.is_finite() && (real as f32).is_infinite();
            return if overflows { Err("a number within 3.4e38".into()) } else { Ok(real.into()) };
        }
    };
    integer(value)
        .filter(|whole| (min..=max).contains(whole))
        .and_then(whole_value)
        .ok_or_else(|| format!("an integer from {min} to {max}"))
}

fn fit_string(value: &Value, bound: Option<usize>, units: &str, length: fn(&str) -> usize) -> Fitted {
    let text = match value {
        Value::Text(text) => text.clone(),
        Value::Bytes(_) | Value::List(_) | Value::Message(_) => return Err("a string".into()),
        scalar => scalar.to_string().into(),
    };
    match bound {
        // The middleware would cut the string off there.
        _ if text.contains('\0') => Err("a string without NUL characters".into()),
        Some(bound) if length(&text) > bound => {
            Err(format!("at most {bound} {units}, not {}", length(&text)))
        }
        _ => Ok(text.into()),
    }
}

fn integer(value: &Value) -> Option<i128> {
    match *value {
        Value::Bool(bit) => Some(bit.into()),
        Value::Int(whole) => Some(whole.into()),
        Value::UInt(whole) => Some(whole.into()),
        Value::Float(real) if real.fract() == 0.0 => Some(real as i128),
        _ => None,
    }
}

fn whole_value(whole: i128) -> Option<Value> {
    i64::try_from(whole).map(Value::from).or(u64::try_from(whole).map(Value::from)).ok()
}

/// Reads a boolean or a number.
pub(super) fn parse(text: &str) -> Option<Value> {
    let text = text.trim().to_ascii_lowercase();
    let whole =
        text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| i128::from_str_radix(digits, 16));
    match (text.as_str(), whole) {
        ("true", _) => Some(true.into()),
        ("false", _) => Some(false.into()),
        // As a float, an integer just below the least int64 would be rounded to it.
        (_, Ok(whole)) => whole_value(whole)
            .or(Some(if whole < 0 { (whole as f64).next_down() } else { whole as f64 }.into())),
        ("nan" | ".nan", _) => Some(f64::NAN.into()),
        ("inf" | "+inf" | ".inf" | "+.inf", _) => Some(f64::INFINITY.into()),
        ("-inf" | "-.inf", _) => Some(f64::NEG_INFINITY.into()),
        _ => text.parse::<f64>().ok().filter(|real| real.is_finite()).map(Value::from),
    }
}

pub(super) fn misfit(value: &Value, target: impl Display, needed: impl Display) -> Error {
    Error::new(format!("`{}` does not fit {target}, which takes {needed}", printable(&value.abridged(60))))
}
