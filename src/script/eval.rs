//! Evaluates expressions. Numbers take a path of their own, on which no [`Value`] is made.

use super::expr::{Arithmetic, Assignment, Comparison, Expr, Unary};
use super::{Cause, ScriptError};
use crate::blackboard::{Blackboard, EntryError, Mismatch, Slot, Text, Value};

/// The longest string that a script may build, so that `s += s` in a loop ends in an error.
pub(super) const MAX_TEXT: usize = 16 << 20;

type Result<T> = std::result::Result<T, ScriptError>;

/// Equality within 2^-23, as `==` and Switch have it.
#[inline]
pub(crate) fn nearly_equal(left: f64, right: f64) -> bool {
    left == right || (left - right).abs() <= f64::from(f32::EPSILON)
}

impl Expr {
    /// Evaluates for the effect alone.
    #[inline]
    pub fn run(&self, board: &mut Blackboard) -> Result<()> {
        match self {
            Self::Assign(assignment, slot, value) => assign(*assignment, *slot, value, board),
            other => other.value(board).map(drop),
        }
    }

    /// Evaluates what must be a number.
    #[inline(always)]
    pub fn number(&self, board: &mut Blackboard) -> Result<f64> {
        match self.plain_number(board) {
            Some(number) => Ok(number),
            None => self.compute(board),
        }
    }

    /// The number that a literal or a key stands for. Most operands are one of these.
    #[inline(always)]
    fn plain_number(&self, board: &Blackboard) -> Option<f64> {
        match self {
            Self::Real(number) | Self::Integer(number) => Some(*number),
            Self::Key(slot) => match board.own_value(*slot)? {
                Value::Float(float) => Some(*float),
                Value::Int(int) => Some(*int as f64),
                _ => None,
            },
            _ => None,
        }
    }

    fn compute(&self, board: &mut Blackboard) -> Result<f64> {
        match self {
            Self::Arithmetic(operator, sides) => {
                let left = sides[0].number(board)?;
                operator.apply(left, sides[1].number(board)?)
            }
            Self::Compare(comparison, sides) => {
                if let (Some(left), Some(right)) =
                    (sides[0].plain_number(board), sides[1].plain_number(board))
                {
                    return Ok(comparison.of_numbers(left, right).into());
                }
                compare(*comparison, sides, board).map(f64::from)
            }
            other => other.compute_rest(board),
        }
    }

    #[inline(never)]
    fn compute_rest(&self, board: &mut Blackboard) -> Result<f64> {
        match self {
            Self::Unary(Unary::Negate, operand) => Ok(-operand.number(board)?),
            Self::Unary(Unary::Not, operand) => Ok((operand.number(board)? == 0.0).into()),
            Self::Unary(Unary::Complement, operand) => Ok(!(operand.number(board)? as i64) as f64),
            Self::Chain(parts) => chain(&parts.0, &parts.1, board).map(f64::from),
            Self::Choice(parts) => choose(parts, board)?.number(board),
            Self::Key(slot) => entry_number(*slot, board),
            other => as_number(&other.value(board)?),
        }
    }

    /// The value that a constant or a key stands for, without a copy.
    #[inline]
    fn plain<'a>(&'a self, board: &'a Blackboard) -> Option<&'a Value> {
        match self {
            Self::Constant(value) => Some(value),
            Self::Key(slot) => board.get(*slot),
            _ => None,
        }
    }

    fn value(&self, board: &mut Blackboard) -> Result<Value> {
        match self {
            Self::Real(real) => Ok(Value::Float(*real)),
            Self::Integer(int) => Ok(Value::Int(*int as i64)),
            Self::Constant(value) => Ok(Value::clone(value)),
            Self::Key(slot) => Ok(board.require(*slot)?.clone()),
            Self::Field(parts) => field(&parts.0.value(board)?, &parts.1),
            Self::Item(parts) => item(&parts[0].value(board)?, parts[1].number(board)?),
            Self::Plus(sides) => match (sides[0].value(board)?, sides[1].value(board)?) {
                (left @ Value::Text(_), right @ Value::Text(_)) => concat(&left, &right),
                (left, right) => Ok(Value::Float(as_number(&left)? + as_number(&right)?)),
            },
            Self::Concat(sides) => concat(&sides[0].value(board)?, &sides[1].value(board)?),
            Self::Choice(parts) => choose(parts, board)?.value(board),
            Self::Assign(assignment, slot, value) => {
                assign(*assignment, *slot, value, board)?;
                Ok(board.require(*slot)?.clone())
            }
            Self::Unary(..) | Self::Arithmetic(..) | Self::Compare(..) | Self::Chain(..) => {
                self.compute(board).map(Value::Float)
            }
        }
    }
}

impl Arithmetic {
    #[inline(always)]
    fn apply(self, left: f64, right: f64) -> Result<f64> {
        Ok(match self {
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide => left / right,
            Self::BitAnd => (bits(left)? & bits(right)?) as f64,
            Self::BitOr => (bits(left)? | bits(right)?) as f64,
            Self::BitXor => (bits(left)? ^ bits(right)?) as f64,
            Self::And => (left != 0.0 && right != 0.0).into(),
            Self::Or => (left != 0.0 || right != 0.0).into(),
        })
    }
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
    fn of_numbers(self, left: f64, right: f64) -> bool {
        self.holds(left, right, nearly_equal)
    }

    /// A string that is compared with a number is read as one.
    fn of_values(self, left: &Value, right: &Value) -> Result<bool> {
        Ok(match (left, right) {
            (Value::Text(left), Value::Text(right)) => self.holds(left.as_str(), right, |a, b| a == b),
            _ => self.of_numbers(left.to_number()?, right.to_number()?),
        })
    }
}

#[inline(always)]
fn bits(number: f64) -> Result<i64> {
    let int = number as i64;
    if int as f64 == number { Ok(int) } else { Err(not_whole(number)) }
}

#[cold]
fn not_whole(number: f64) -> ScriptError {
    Mismatch::new(&Value::Float(number), "an integer").into()
}

fn as_number(value: &Value) -> Result<f64> {
    Ok(value.as_number().ok_or_else(|| Mismatch::new(value, "a number"))?)
}

fn entry_number(slot: Slot, board: &Blackboard) -> Result<f64> {
    let value = board.require(slot)?;
    let mismatch = || EntryError::Mismatch(board.key(slot).clone(), Mismatch::new(value, "a number"));
    Ok(value.as_number().ok_or_else(mismatch)?)
}

#[inline(never)]
fn compare(comparison: Comparison, [left, right]: &[Expr; 2], board: &mut Blackboard) -> Result<bool> {
    match (left.plain(board), right.plain(board)) {
        (Some(left), Some(right)) => comparison.of_values(left, right),
        _ => comparison.of_values(&left.value(board)?, &right.value(board)?),
    }
}

/// Stops at the first comparison that fails.
fn chain(first: &Expr, links: &[(Comparison, Expr)], board: &mut Blackboard) -> Result<bool> {
    let operand = |expr: &Expr, board: &mut Blackboard| match expr.plain_number(board) {
        Some(number) => Ok(Value::Float(number)),
        None => expr.value(board),
    };
    let mut left = operand(first, board)?;
    for (comparison, right) in links {
        let right = operand(right, board)?;
        let holds = match (&left, &right) {
            (Value::Float(left), Value::Float(right)) => comparison.of_numbers(*left, *right),
            _ => comparison.of_values(&left, &right)?,
        };
        if !holds {
            return Ok(false);
        }
        left = right;
    }
    Ok(true)
}

#[inline]
fn choose<'a>([condition, then, otherwise]: &'a [Expr; 3], board: &mut Blackboard) -> Result<&'a Expr> {
    let holds = if condition.is_real() {
        condition.compute(board)? != 0.0
    } else {
        match condition.value(board)? {
            Value::Text(text) => !text.is_empty(),
            other => as_number(&other)? != 0.0,
        }
    };
    Ok(if holds { then } else { otherwise })
}

fn assign(assignment: Assignment, slot: Slot, value: &Expr, board: &mut Blackboard) -> Result<()> {
    if assignment != Assignment::Create && !board.exists(slot) {
        return Err(undeclared(slot, board));
    }
    let number = match assignment {
        Assignment::Update(Arithmetic::Add) if !value.is_number() => return add_any(slot, value, board),
        Assignment::Update(operator) => {
            let right = value.number(board)?;
            operator.apply(Expr::Key(slot).number(board)?, right)?
        }
        _ if value.is_real() => value.compute(board)?,
        _ => return assign_any(slot, value, board),
    };
    if board.assign_in_place(slot, number) { Ok(()) } else { assign_value(slot, Value::Float(number), board) }
}

#[cold]
fn undeclared(slot: Slot, board: &Blackboard) -> ScriptError {
    Cause::Undeclared(board.key(slot).clone()).into()
}

#[inline(never)]
fn assign_value(slot: Slot, value: Value, board: &mut Blackboard) -> Result<()> {
    Ok(board.assign(slot, value)?)
}

#[inline(never)]
fn assign_any(slot: Slot, value: &Expr, board: &mut Blackboard) -> Result<()> {
    assign_value(slot, value.value(board)?, board)
}

/// `+=` with what may be a number or a string.
#[inline(never)]
fn add_any(slot: Slot, right: &Expr, board: &mut Blackboard) -> Result<()> {
    let sum = match right.value(board)? {
        right @ Value::Text(_) => match board.require(slot)? {
            left @ Value::Text(_) => concat(left, &right)?,
            _ => return Err(Mismatch::new(&right, "a number").into()),
        },
        right => Value::Float(entry_number(slot, board)? + as_number(&right)?),
    };
    assign_value(slot, sum, board)
}

/// Joins two values, one of which must be a string. A real number gets six decimals.
fn concat(left: &Value, right: &Value) -> Result<Value> {
    if !matches!((left, right), (Value::Text(_), _) | (_, Value::Text(_))) {
        return Err(Mismatch::new(left, "a string on one side of `..`").into());
    }
    let length = |value: &Value| if let Value::Text(text) = value { text.len() } else { 24 };
    if length(left) + length(right) > MAX_TEXT {
        return Err(Cause::TextTooLong.into());
    }
    let mut joined = String::with_capacity(length(left) + length(right));
    for value in [left, right] {
        match *value {
            Value::Text(ref text) => joined += text,
            Value::Float(real) => joined += &format!("{real:.6}"),
            Value::Int(int) => joined += itoa::Buffer::new().format(int),
            Value::UInt(int) => joined += itoa::Buffer::new().format(int),
            Value::Bool(bit) => joined.push(if bit { '1' } else { '0' }),
            _ => return Err(Mismatch::new(value, "a string or a number").into()),
        }
    }
    Ok(joined.into())
}

fn field(value: &Value, name: &Text) -> Result<Value> {
    match (value, value.length()) {
        (Value::Message(message), _) => message.get(name).cloned().ok_or_else(|| {
            let owner = Some(&message.shape.type_name).filter(|name| !name.is_empty());
            Cause::NoField(owner.map_or("the mapping".into(), Text::clone), name.clone()).into()
        }),
        (_, Some(length)) if name == "length" => Ok((length as u64).into()),
        _ => Err(Cause::NoField(value.type_name().into(), name.clone()).into()),
    }
}

fn item(list: &Value, index: f64) -> Result<Value> {
    let length = list.length().ok_or_else(|| Mismatch::new(list, "a list"))?;
    let found = usize::try_from(bits(index)?).ok().and_then(|index| list.item(index));
    Ok(found.ok_or(Cause::OutOfRange(index, length))?)
}
