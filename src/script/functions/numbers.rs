//! Functions of numbers, the clock and random numbers.

use super::{CallArguments, ScriptFunction, function, refuse};
use crate::blackboard::{Value, exact_integer};
use crate::geometry::wrap_angle;
use crate::script::Result;

pub(super) const FUNCTIONS: &[ScriptFunction] = &[
    function(&["abs(x)"], |call| unary(call, f64::abs)),
    function(&["sqrt(x)"], |call| unary(call, f64::sqrt)),
    function(&["sin(angle)"], |call| unary(call, f64::sin)),
    function(&["cos(angle)"], |call| unary(call, f64::cos)),
    function(&["tan(angle)"], |call| unary(call, f64::tan)),
    function(&["asin(x)"], |call| unary(call, f64::asin)),
    function(&["acos(x)"], |call| unary(call, f64::acos)),
    function(&["radians(degrees)"], |call| unary(call, f64::to_radians)),
    function(&["degrees(radians)"], |call| unary(call, f64::to_degrees)),
    function(&["wrap_angle(angle)"], |call| unary(call, wrap_angle)),
    function(&["floor(x)"], |call| rounded(call, f64::floor)),
    function(&["ceil(x)"], |call| rounded(call, f64::ceil)),
    function(&["round(x)"], |call| rounded(call, f64::round)),
    function(&["pow(x, exponent)"], |call| binary(call, f64::powf)),
    function(&["hypot(x, y)"], |call| binary(call, f64::hypot)),
    function(&["atan2(y, x)"], |call| binary(call, f64::atan2)),
    function(&["min(list)", "min(a, b, ...)"], |call| extreme(call, f64::min)),
    function(&["max(list)", "max(a, b, ...)"], |call| extreme(call, f64::max)),
    function(&["clamp(x, low, high)"], |call| {
        let (number, (low, high)) = (call.number(0)?, range(call, 1)?);
        Ok(number.clamp(low, high).into())
    }),
    function(&["pi()"], |_| Ok(std::f64::consts::PI.into())),
    function(&["now()"], |call| Ok(call.env.board.surroundings.read_clock().into())),
    function(&["random()", "random(low, high)"], |call| {
        let (low, high) = if call.count() == 0 { (0.0, 1.0) } else { range(call, 0)? };
        Ok((low + (high - low) * call.env.board.surroundings.draw()).into())
    }),
];

fn unary(call: &mut CallArguments, function: fn(f64) -> f64) -> Result<Value> {
    Ok(function(call.number(0)?).into())
}

fn binary(call: &mut CallArguments, function: fn(f64, f64) -> f64) -> Result<Value> {
    Ok(function(call.number(0)?, call.number(1)?).into())
}

fn rounded(call: &mut CallArguments, round: fn(f64) -> f64) -> Result<Value> {
    let number = round(call.number(0)?);
    Ok(exact_integer(number).map_or(number.into(), Value::Int))
}

/// Two arguments, from the one at `index`.
fn range(call: &mut CallArguments, index: usize) -> Result<(f64, f64)> {
    let (low, high) = (call.number(index)?, call.number(index + 1)?);
    if low <= high { Ok((low, high)) } else { Err(refuse(format!("no number lies from {low} up to {high}"))) }
}

/// A NaN among the numbers is the result, so that a bad reading does not pass a guard unseen.
fn extreme(call: &mut CallArguments, pick: fn(f64, f64) -> f64) -> Result<Value> {
    let pick =
        |best: f64, next: f64| if best.is_nan() || next.is_nan() { f64::NAN } else { pick(best, next) };
    if call.count() > 1 {
        let first = call.number(0)?;
        return (1..call.count())
            .try_fold(first, |best, index| Ok(pick(best, call.number(index)?)))
            .map(Value::Float);
    }
    let (list, mut best) = (call.value(0)?, None);
    for item in &*list.items(call.budget)? {
        let number = call.number_for(item)?;
        best = Some(best.map_or(number, |best| pick(best, number)));
    }
    Ok(best.ok_or_else(|| refuse("the list is empty"))?.into())
}
