//! Assignments of a number to an entry that holds one, and of a string to an entry that holds one.

use super::{Number, Operand, Quick, SHORT, ValuePlace, arithmetic, number, specialise};
use crate::blackboard::{Blackboard, Budget, Slot, Text, Value};
use crate::script::concat::push_joined;
use crate::script::expr::{Arithmetic, Assignment, Expr};

/// Carries out a statement. It returns false if it has done nothing.
pub(in crate::script) struct QuickAssignment(pub Box<dyn Fn(&mut Blackboard) -> bool + Send + Sync>);

impl QuickAssignment {
    pub fn new(statement: &Expr) -> Self {
        match statement {
            Expr::Assign(Assignment::Update(operator), slot, value) => compute(
                *slot,
                Operand::Other(arithmetic(*operator, Operand::Key(*slot), Operand::new(value))),
            ),
            Expr::Assign(_, slot, value) => replace(*slot, value, true),
            _ => assignment(|_| false),
        }
    }
}

fn assignment(run: impl Fn(&mut Blackboard) -> bool + Send + Sync + 'static) -> QuickAssignment {
    QuickAssignment(Box::new(run))
}

/// With `is_whole`, `value` is all of the right side. Only then does a copy of untyped text stay untyped.
fn replace(slot: Slot, value: &Expr, is_whole: bool) -> QuickAssignment {
    match value {
        Expr::Choice(parts) => {
            choose(Quick::new(&parts[0]), replace(slot, &parts[1], false), replace(slot, &parts[2], false))
        }
        Expr::Concat(parts) => join(slot, [&parts.0].into_iter().chain(&parts.1), false),
        Expr::Arithmetic(Arithmetic::Add, _) if adds_strings(value) => {
            join(slot, terms(value).into_iter(), true)
        }
        place if ValuePlace::covers(place) => copy(slot, ValuePlace::new(place), is_whole),
        other => compute(slot, Operand::new(other)),
    }
}

fn compute(slot: Slot, value: Operand) -> QuickAssignment {
    specialise!(value => assignment(move |board| {
        let number = value.get(board, None);
        board.assign_in_place(slot, number)
    }))
}

fn choose(condition: Quick, then: QuickAssignment, otherwise: QuickAssignment) -> QuickAssignment {
    assignment(move |board| {
        let condition = condition.get(board, None);
        !condition.is_nan() && if condition != 0.0 { &then } else { &otherwise }.0(board)
    })
}

fn copy(slot: Slot, source: ValuePlace, is_whole: bool) -> QuickAssignment {
    assignment(move |board| match (source.get(board, None), board.own_value(slot)) {
        (Some(Value::Text(text)), Some(Value::Text(held))) => {
            let changed = (!Text::ptr_eq(text, held)).then(|| text.clone());
            board.assign_text(slot, changed, is_whole && source.is_untyped(board));
            true
        }
        (value, _) => board.assign_in_place(slot, number(value)),
    })
}

/// Whether `a` or `b` in `a + b + c` is a string in quotes. Then no two terms are added as numbers.
fn adds_strings(sum: &Expr) -> bool {
    let Expr::Arithmetic(Arithmetic::Add, sides) = sum else { return false };
    match &**sides {
        [first @ Expr::Arithmetic(..), _] => adds_strings(first),
        sides => sides
            .iter()
            .any(|side| matches!(side, Expr::Constant(value) if matches!(**value, Value::Text(_)))),
    }
}

fn terms(sum: &Expr) -> Vec<&Expr> {
    let Expr::Arithmetic(Arithmetic::Add, sides) = sum else { return vec![sum] };
    [terms(&sides[0]), vec![&sides[1]]].concat()
}

/// It allocates only if the result differs from what the entry holds.
fn join<'a>(slot: Slot, parts: impl Iterator<Item = &'a Expr>, only_strings: bool) -> QuickAssignment {
    let parts: Box<[_]> = parts.map(ValuePlace::new).collect();
    let build = move |joined: &mut String, board: &Blackboard| {
        let (budget, mut has_text) = (Budget::new(), false);
        for (index, part) in parts.iter().enumerate() {
            let value = part.get(board, None)?;
            match value {
                Value::Text(text) if text.len() <= SHORT => has_text = true,
                Value::Int(_) | Value::Float(_) if !only_strings && (has_text || index == 0) => {}
                _ => return None,
            }
            push_joined(joined, value, &budget).ok()?;
        }
        let Some(Value::Text(held)) = board.own_value(slot) else { return None };
        Some((held != joined).then(|| joined.as_str().into()))
    };
    assignment(move |board| {
        let mut joined = board.surroundings.take_scratch();
        let built = build(&mut joined, board);
        board.surroundings.return_scratch(joined);
        built.map(|changed| board.assign_text(slot, changed, false)).is_some()
    })
}
