//! Functions of strings.

use std::fmt::Write;

use super::{CallArguments, ScriptFunction, function, refuse};
use crate::blackboard::{Budget, Limit, Mismatch, Text, Value};
use crate::script::Result;

pub(super) const FUNCTIONS: &[ScriptFunction] = &[
    function(&["format(template, ...)"], format),
    function(&["split(text, by)"], split),
    function(&["join(list, by)"], join),
    function(&["number(text)"], |call| {
        let value = call.value(0)?;
        let number = value.spelled_number().ok_or_else(|| Mismatch::new(&value, "a number"))?;
        Ok(number.into())
    }),
];

/// A piece of a template.
enum Piece<'a> {
    Text(&'a str),
    /// `{}`, or `{:.2f}` with its count of decimals.
    Gap(Option<u8>),
}

fn pieces(mut rest: &str) -> impl Iterator<Item = Result<Piece<'_>, String>> {
    std::iter::from_fn(move || {
        let (piece, length) = match rest.as_bytes() {
            [] => return None,
            [b'{', b'{', ..] | [b'}', b'}', ..] => (Ok(Piece::Text(&rest[..1])), 2),
            [b'{', b'}', ..] => (Ok(Piece::Gap(None)), 2),
            [b'{', b':', b'.', digit @ b'0'..=b'9', b'}', ..] => (Ok(Piece::Gap(Some(digit - b'0'))), 5),
            [b'{', b':', b'.', digit @ b'0'..=b'9', b'f', b'}', ..] => {
                (Ok(Piece::Gap(Some(digit - b'0'))), 6)
            }
            [b'{' | b'}', ..] => (
                Err(format!("a template takes `{{}}`, `{{:.2f}}`, `{{{{` and `}}}}`, not `{rest:.8}`")),
                rest.len(),
            ),
            _ => {
                let length = rest.find(['{', '}']).unwrap_or(rest.len());
                (Ok(Piece::Text(&rest[..length])), length)
            }
        };
        rest = &rest[length..];
        Some(piece)
    })
}

pub(super) fn check_format(template: &Value, values: usize) -> Result<(), String> {
    let Value::Text(template) = template else { return Err(Mismatch::new(template, "a string").to_string()) };
    let gaps = pieces(template)
        .map(|piece| Ok(usize::from(matches!(piece?, Piece::Gap(_)))))
        .sum::<Result<usize, String>>()?;
    if gaps == values {
        Ok(())
    } else {
        Err(format!("the template has {gaps} `{{}}`, but the values number {values}"))
    }
}

fn format(call: &mut CallArguments) -> Result<Value> {
    let template: Text = call.get(0)?;
    call.budget.spend(template.len())?;
    check_format(&template.clone().into(), call.count() - 1).map_err(refuse)?;
    let (mut text, mut index) = (String::new(), 0);
    for piece in pieces(&template).flatten() {
        index += usize::from(matches!(piece, Piece::Gap(_)));
        match piece {
            Piece::Text(part) => call.budget.push(&mut text, part)?,
            Piece::Gap(None) => show(&mut text, call.value(index)?, call.budget)?,
            Piece::Gap(Some(decimals)) => {
                let digits = format!("{:.*}", decimals.into(), call.number(index)?);
                call.budget.spend(4 * digits.len())?;
                call.budget.push(&mut text, &digits)?;
            }
        }
    }
    Ok(text.into())
}

/// Appends a value as viewers show it.
fn show(text: &mut String, value: impl std::fmt::Display, budget: &Budget) -> Result<(), Limit> {
    struct Paying<'a>(&'a mut String, &'a Budget, Result<(), Limit>);
    impl Write for Paying<'_> {
        fn write_str(&mut self, part: &str) -> std::fmt::Result {
            self.2 = self.1.spend(4).and_then(|()| self.1.push(self.0, part));
            self.2.as_ref().copied().map_err(|_| std::fmt::Error)
        }
    }
    let mut writer = Paying(text, budget, Ok(()));
    // The writer keeps the cause.
    let _ = write!(writer, "{value}");
    writer.2
}

fn split(call: &mut CallArguments) -> Result<Value> {
    let (text, by): (Text, Text) = (call.get(0)?, call.get(1)?);
    if by.is_empty() {
        return Err(refuse("the separator is empty"));
    }
    // An empty string has no parts, so that `split` undoes `join` of an empty list.
    let parts = text.split(by.as_str()).filter(|_| !text.is_empty());
    Ok(parts
        .map(|part| call.budget.spend(4).map(|()| part.into()))
        .collect::<Result<Vec<Value>, _>>()?
        .into())
}

fn join(call: &mut CallArguments) -> Result<Value> {
    let (list, by): (Value, Text) = (call.value(0)?, call.get(1)?);
    let mut text = String::new();
    for (index, item) in list.items(call.budget)?.iter().enumerate() {
        call.budget.push(&mut text, if index == 0 { "" } else { &by })?;
        show(&mut text, item, call.budget)?;
    }
    Ok(text.into())
}
