//! Equality and order.

use super::Result;
use super::expr::Comparison;
use crate::blackboard::{Budget, Value};

/// Equality within 2^-23, as `==` and Switch have it.
#[inline]
pub(crate) fn nearly_equal(left: f64, right: f64) -> bool {
    left == right || (left - right).abs() <= f64::from(f32::EPSILON)
}

impl Comparison {
    #[inline(always)]
    fn holds<T: PartialOrd>(self, left: T, right: T, equal: impl Fn(T, T) -> bool) -> bool {
        match self {
            Self::Equal => equal(left, right),
            Self::NotEqual => !equal(left, right),
            Self::Less => left < right,
            Self::LessOrEqual => left <= right,
            Self::Greater => left > right,
            Self::GreaterOrEqual => left >= right,
        }
    }

    #[inline(always)]
    pub(super) fn of_numbers(self, left: f64, right: f64) -> bool {
        self.holds(left, right, nearly_equal)
    }

    /// A string that is compared with a number is read as one. Lists and records have no order.
    pub(super) fn of_values(self, left: &Value, right: &Value, budget: &Budget) -> Result<bool> {
        Ok(match (left, right) {
            (Value::Text(left), Value::Text(right)) => self.holds(left, right, |left, right| left == right),
            _ if matches!(self, Self::Equal | Self::NotEqual) && left.has_parts() && right.has_parts() => {
                equal(left, right, budget)? == (self == Self::Equal)
            }
            _ => self.of_numbers(left.to_number()?, right.to_number()?),
        })
    }
}

/// `==`, except that values which cannot be compared differ. The order of a record's fields does not matter.
pub(super) fn equal(left: &Value, right: &Value, budget: &Budget) -> Result<bool> {
    budget.spend(1)?;
    budget.scan(left)?;
    budget.scan(right)?;
    Ok(match (left, right) {
        (Value::Text(left), Value::Text(right)) => left == right,
        (Value::Message(fields), Value::Message(others)) => {
            for (name, value) in fields.fields() {
                match right.child(&name.clone().into(), budget)? {
                    Some(other) if equal(value, other, budget)? => {}
                    _ => return Ok(false),
                }
            }
            fields.values.len() == others.values.len()
        }
        _ if left.length().is_some() && left.length() == right.length() => {
            for (left, right) in left.items(budget)?.iter().zip(&*right.items(budget)?) {
                if !equal(left, right, budget)? {
                    return Ok(false);
                }
            }
            true
        }
        _ => left
            .spelled_number()
            .zip(right.spelled_number())
            .is_some_and(|(left, right)| nearly_equal(left, right)),
    })
}
