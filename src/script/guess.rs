//! Evaluates what depends on an unknown value, on the clock or on chance. A test of it goes both ways, and any other
//! result is unknown. An unknown value is taken to be of the type that its use needs.

use smallvec::SmallVec;

use super::eval::{Env, is_true};
use super::expr::{Arithmetic, Assignment, Expr, Unary};
use super::quick::{Number, Quick, ValuePlace};
use super::{Cause, Result};
use crate::blackboard::{Blackboard, Slot, UnknownUses, Value, guess};

/// The functions that can fail on arguments of the right types.
const PARTIAL: [&str; 7] = ["min", "max", "min_by", "max_by", "number", "clamp", "random"];

/// The longest unknown list that keeps its length, so that one which grows for ever has an end of states.
const MAX_KEPT_LENGTH: usize = 16;

impl Expr {
    /// The expressions directly inside it.
    fn operands(&self) -> SmallVec<[&Self; 4]> {
        let mut operands = SmallVec::<[&Self; 4]>::new();
        match self {
            Self::Real(_)
            | Self::Integer(_)
            | Self::Constant(_)
            | Self::Key(_)
            | Self::Pi(_)
            | Self::Parameter(_) => {}
            Self::Field(parts) => operands.push(&parts.0),
            Self::Lambda(lambda) => operands.push(&lambda.body),
            Self::Unary(_, one) | Self::Exists(one) | Self::Assign(_, _, one) => operands.push(one),
            Self::Item(sides)
            | Self::Arithmetic(_, sides)
            | Self::Logic(_, sides)
            | Self::Compare(_, sides)
            | Self::AssignPart(_, _, sides) => operands.extend(sides.iter()),
            Self::List(items) => operands.extend(items.iter()),
            Self::Record(parts) => operands.extend(&parts.1),
            Self::Concat(parts) => operands.extend([&parts.0].into_iter().chain(&parts.1)),
            Self::Chain(parts) => {
                operands.extend([&parts.0].into_iter().chain(parts.1.iter().map(|link| &link.1)))
            }
            Self::Choice(parts) => operands.extend(parts.iter()),
            Self::Call(call) => operands.extend(&call.1),
        }
        operands
    }

    /// The length of the list that it gives, if that is plain without evaluating it.
    fn list_length(&self, board: &Blackboard) -> Option<usize> {
        let held = |slot| board.get(slot).and_then(|value| value.length().or(value.unknown_length()));
        match self {
            Self::List(items) => Some(items.len()),
            Self::Constant(value) => value.length(),
            Self::Key(slot) => held(*slot),
            Self::Arithmetic(Arithmetic::Add, sides) => {
                Some(sides[0].list_length(board)? + sides[1].list_length(board)?)
            }
            Self::Assign(Assignment::Update(Arithmetic::Add), slot, more) => {
                Some(held(*slot)? + more.list_length(board)?)
            }
            _ => None,
        }
    }

    /// The result of `len(key)`, for an unknown list that has kept its length.
    fn kept_length(&self, board: &Blackboard) -> Option<usize> {
        let Self::Call(call) = self else { return None };
        match (call.0.name(), call.1.as_slice()) {
            ("len", [Self::Key(slot)]) => board.get(*slot)?.unknown_length(),
            _ => None,
        }
    }

    /// Its value, if it is an entry or a field of one.
    fn held<'a>(&self, board: &'a Blackboard) -> Option<&'a Value> {
        match self {
            Self::Key(slot) => board.get(*slot),
            Self::Field(parts) => match (parts.0.held(board)?, &parts.1) {
                (Value::Message(record), Value::Text(name)) => record.get(name),
                _ => None,
            },
            _ => None,
        }
    }

    /// The first unknown value that it depends on.
    fn unknown(&self, board: &Blackboard) -> Option<Value> {
        match self {
            Self::Call(call) if matches!(call.0.name(), "now" | "random") => {
                Some(Value::unknown(arcstr::format!("{}()", call.0.name())))
            }
            _ if self.kept_length(board).is_some() => None,
            Self::Key(slot) | Self::Pi(slot) | Self::Assign(Assignment::Update(_), slot, _)
                if board.get(*slot).is_some_and(Value::is_unknown) =>
            {
                board.get(*slot).map(Value::unknown_part).cloned()
            }
            // The message that a leaf's condition judges can be known in part.
            Self::Field(_) if self.held(board).is_some_and(Value::is_unknown) => self.held(board).cloned(),
            other => other.operands().iter().find_map(|operand| operand.unknown(board)),
        }
    }

    /// Its value, if that depends on anything unknown.
    #[cold]
    pub(super) fn guess(&self, env: &mut Env) -> Option<Result<Value>> {
        if let Some(length) = self.kept_length(env.board) {
            return Some(Ok(Value::Int(length as i64)));
        }
        match self {
            Self::Key(_) | Self::Pi(_) | Self::Lambda(..) => None,
            _ => self.unknown(env.board).map(|unknown| self.guess_from(unknown, env)),
        }
    }

    fn guess_from(&self, unknown: Value, env: &mut Env) -> Result<Value> {
        match unknown.origin().map(|origin| origin.as_str()) {
            Some("now()") => env.board.surroundings.used.clock = true,
            Some("random()") => env.board.surroundings.used.random = true,
            _ => {}
        }
        let length = self.list_length(env.board).filter(|length| *length <= MAX_KEPT_LENGTH);
        let truth = |holds: bool| Value::Float(holds.into());
        match self {
            Self::Logic(logic, sides) => return logic.evaluate(sides, env).map(Value::Float),
            Self::Unary(Unary::Not, operand) => return Ok(Unary::Not.apply(operand.number(env)?).into()),
            Self::Choice(parts) => {
                return parts[if is_true(parts[0].number(env)?) { 1 } else { 2 }].value(env);
            }
            Self::Exists(read) => {
                let is_whole = matches!(**read, Self::Key(slot) if env.board.whole(slot).is_none());
                return Ok(truth(is_whole || guess()));
            }
            Self::Assign(Assignment::Create | Assignment::Replace, slot, _) => {
                return self.assign(env).and_then(|()| Self::Key(*slot).value(env));
            }
            // Only the first two sides of a chain are sure to be evaluated.
            Self::Chain(parts) => {
                parts.0.look_at(&unknown, env)?;
                for (_, side) in &parts.1 {
                    side.look_at(&unknown, env)?;
                    if !guess() {
                        return Ok(truth(false));
                    }
                }
                return Ok(truth(true));
            }
            Self::AssignPart(Assignment::Create, _, sides) => sides[1].look_at(&unknown, env)?,
            Self::Assign(_, slot, value) => {
                [&Self::Key(*slot), value].iter().try_for_each(|side| side.look_at(&unknown, env))?
            }
            Self::Field(_) if self.read_unknown(env.board) => {}
            _ => self.operands().iter().try_for_each(|operand| operand.look_at(&unknown, env))?,
        }
        if let Self::Call(call) = self
            && (call.0.takes_lambda() || matches!(call.0.name(), "len" | "sum"))
            && let Some(list) = ValuePlace::new(&call.1[0]).get(env.board, None)
        {
            UnknownUses::is_list(list);
        }
        // An operand may have assigned to a list.
        let length = length.filter(|_| length == self.list_length(env.board));
        let unknown = length.map_or(unknown.clone(), |length| unknown.unknown_list(length));
        let may_fail = match self {
            Self::Compare(..) => return Ok(truth(guess())),
            Self::Assign(_, slot, _) | Self::AssignPart(_, slot, _) => {
                env.board.set(*slot, unknown.clone())?;
                matches!(self, Self::AssignPart(_, _, sides) if matches!(sides[0], Self::Item(_)))
            }
            Self::Call(call) if PARTIAL.contains(&call.0.name()) => {
                match (call.0.name(), call.1.as_slice()) {
                    ("min" | "max", arguments) => arguments.len() == 1,
                    ("clamp" | "random", [.., low, high]) => {
                        let [low, high] = [low, high].map(|bound| Quick::new(bound).get(env.board, None));
                        low.partial_cmp(&high).is_none_or(std::cmp::Ordering::is_gt)
                    }
                    (_, arguments) => !arguments.is_empty(),
                }
            }
            other => matches!(other, Self::Item(_)),
        };
        if may_fail && !guess() {
            return Err(Cause::Other("an unknown value does not fit its use".into()).into());
        }
        Ok(unknown)
    }

    /// Evaluates an operand for its effects and errors, and notes what would make a good sample of an unknown value.
    fn look_at(&self, unknown: &Value, env: &mut Env) -> Result<()> {
        match self {
            _ if self.read_unknown(env.board) => {}
            // Its body runs for any number of items, and changes nothing.
            Self::Lambda(..) => {
                if let Some(slot) = self.unset_key(env.board).filter(|_| guess()) {
                    env.entry(slot)?;
                }
            }
            _ => {
                let value = self.value(env)?;
                UnknownUses::compared(&value, &0.into());
                UnknownUses::compared(unknown, &value);
            }
        }
        Ok(())
    }

    /// Notes the read, if this is an unknown entry or field, or a field of one.
    fn read_unknown(&self, board: &Blackboard) -> bool {
        let (mut whole, mut fields) = (self, Vec::new());
        let value = loop {
            match (whole.held(board).filter(|value| value.is_unknown()), whole) {
                (Some(value), _) => break value,
                (None, Self::Field(parts)) => {
                    fields.insert(0, parts.1.to_string());
                    whole = &parts.0;
                }
                _ => return false,
            }
        };
        let key = if let Self::Key(slot) = *whole { board.key(slot).as_str() } else { "" };
        let path: Vec<_> = key.split('.').skip(1).map(String::from).chain(fields).collect();
        UnknownUses::read(value, &path.join("."));
        true
    }

    fn unset_key(&self, board: &Blackboard) -> Option<Slot> {
        match self {
            Self::Key(slot) => board.get(*slot).is_none().then_some(*slot),
            Self::Exists(_) => None,
            other => other.operands().iter().find_map(|operand| operand.unset_key(board)),
        }
    }

    /// An unknown value where a truth is needed.
    #[cold]
    pub(super) fn guess_truth(&self, value: &Value, env: &Env) -> f64 {
        self.read_unknown(env.board);
        UnknownUses::compared(value, &0.into());
        guess().into()
    }
}
