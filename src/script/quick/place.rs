//! Finds the value that a name, or a field or item of one, stands for, without a copy.

use std::sync::{Arc, OnceLock};

use super::{Number, Operand, SHORT};
use crate::blackboard::{Blackboard, Message, Shape, Slot, Text, Value, exact_integer};
use crate::script::eval::Bound;
use crate::script::expr::Expr;

pub(in crate::script) enum ValuePlace {
    Constant(Value),
    Key(Slot),
    Parameter(usize),
    /// One of the others, and the way from there.
    Part(Box<(ValuePlace, Vec<PathStep>)>),
    /// What it does not [cover](Self::covers).
    Nowhere,
}

pub(in crate::script) enum PathStep {
    /// The field's name, and its index in the first shape that had it. The items of a list mostly share their shape.
    Field(Text, OnceLock<(Arc<Shape>, usize)>),
    Item(Operand),
}

impl ValuePlace {
    pub fn covers(expr: &Expr) -> bool {
        expr.whole()
            .map_or(matches!(expr, Expr::Constant(_) | Expr::Key(_) | Expr::Parameter(_)), Self::covers)
    }

    pub fn new(expr: &Expr) -> Self {
        match expr {
            Expr::Constant(value) => Self::Constant(Value::clone(value)),
            Expr::Key(slot) => Self::Key(*slot),
            Expr::Parameter(levels) => Self::Parameter(*levels),
            Expr::Field(parts) => match &parts.1 {
                Value::Text(name) => Self::new(&parts.0).then(PathStep::Field(name.clone(), OnceLock::new())),
                _ => Self::Nowhere,
            },
            Expr::Item(parts) => Self::new(&parts[0]).then(PathStep::Item(Operand::passed_on(&parts[1]))),
            _ => Self::Nowhere,
        }
    }

    fn then(self, step: PathStep) -> Self {
        let mut part = match self {
            Self::Part(part) => part,
            whole => Box::new((whole, Vec::with_capacity(2))),
        };
        part.1.push(step);
        Self::Part(part)
    }

    #[inline(always)]
    pub fn get<'a>(&'a self, board: &'a Blackboard, bound: Option<&'a Bound>) -> Option<&'a Value> {
        match self {
            Self::Part(part) => follow(part, board, bound),
            whole => whole.get_whole(board, bound),
        }
    }

    #[inline(always)]
    fn get_whole<'a>(&'a self, board: &'a Blackboard, bound: Option<&'a Bound>) -> Option<&'a Value> {
        match self {
            Self::Key(slot) => board.own_value(*slot),
            Self::Constant(value) => Some(value),
            Self::Parameter(levels) => bound?.outer(*levels),
            Self::Part(_) | Self::Nowhere => None,
        }
    }

    /// Whether this is a key whose entry holds text from an XML attribute.
    #[inline]
    pub(super) fn is_untyped(&self, board: &Blackboard) -> bool {
        matches!(self, Self::Key(slot) if board.is_untyped(*slot))
    }
}

fn follow<'a>(
    (whole, steps): &'a (ValuePlace, Vec<PathStep>),
    board: &'a Blackboard,
    bound: Option<&'a Bound>,
) -> Option<&'a Value> {
    steps.iter().try_fold(whole.get_whole(board, bound)?, |value, step| match (value, step) {
        (Value::Message(message), PathStep::Field(name, known)) => match known.get() {
            Some((shape, index)) if Arc::ptr_eq(shape, &message.shape) => message.values.get(*index),
            _ => search(message, name, known),
        },
        (Value::List(items), PathStep::Item(index)) => {
            items.get(usize::try_from(exact_integer(index.get(board, bound))?).ok()?)
        }
        _ => None,
    })
}

#[inline(never)]
fn search<'a>(message: &'a Message, name: &str, known: &OnceLock<(Arc<Shape>, usize)>) -> Option<&'a Value> {
    let index = (message.values.len().max(name.len()) <= SHORT).then(|| message.position(name))??;
    known.get_or_init(|| (message.shape.clone(), index));
    message.values.get(index)
}
