//! What a script writes and what it needs, as far as its text says.

use super::Script;
use super::expr::{Arithmetic, Assignment, Comparison, Expr};
use crate::blackboard::KeyType::{self, List, Message, Number, Text};
use crate::blackboard::{Layout, Need, Slot, Value, ValueSource};

const fn message(name: &'static str, fields: &'static [(&'static str, KeyType)]) -> Layout {
    Layout { name, fields }
}

static POINT: Layout = message("geometry_msgs/msg/Point", &[("x", Number), ("y", Number), ("z", Number)]);
static QUATERNION: Layout =
    message("geometry_msgs/msg/Quaternion", &[("x", Number), ("y", Number), ("z", Number), ("w", Number)]);
static POSE: Layout = message(
    "geometry_msgs/msg/Pose",
    &[("position", Message(&POINT)), ("orientation", Message(&QUATERNION))],
);
static TIME: Layout = message("builtin_interfaces/msg/Time", &[("sec", Number), ("nanosec", Number)]);
static HEADER: Layout = message("std_msgs/msg/Header", &[("stamp", Message(&TIME)), ("frame_id", Text)]);
pub(crate) static POSE_STAMPED: Layout =
    message("geometry_msgs/msg/PoseStamped", &[("header", Message(&HEADER)), ("pose", Message(&POSE))]);
static VECTOR: Layout = message("geometry_msgs/msg/Vector3", POINT.fields);
static TRANSFORM: Layout = message(
    "geometry_msgs/msg/Transform",
    &[("translation", Message(&VECTOR)), ("rotation", Message(&QUATERNION))],
);
pub(crate) static TRANSFORM_STAMPED: Layout = message(
    "geometry_msgs/msg/TransformStamped",
    &[("header", Message(&HEADER)), ("child_frame_id", Text), ("transform", Message(&TRANSFORM))],
);

/// One thing that a script does.
pub(crate) enum Access {
    Write(Slot, ValueSource),
    /// Gives a part of the entry a new value.
    Change(Slot, ValueSource),
    Read(ValueSource, Need),
}

impl Script {
    /// Tells `report` of each access. With `is_test`, the last statement must give a verdict.
    pub(crate) fn accesses(&self, is_test: bool, report: &mut dyn FnMut(Access)) {
        let mut walk = Walk { report, parameters: Vec::new() };
        for (count, (statement, _)) in (1..).zip(&self.statements) {
            match statement {
                Expr::Assign(..) | Expr::AssignPart(..) => drop(walk.source(statement)),
                _ if is_test && count == self.statements.len() => drop(walk.read(statement, Need::Scalar)),
                _ => drop(walk.read(statement, Need::Value)),
            }
        }
    }
}

struct Walk<'a> {
    report: &'a mut dyn FnMut(Access),
    /// Those of the lambdas around the current expression, the innermost last.
    parameters: Vec<ValueSource>,
}

impl Walk<'_> {
    fn read(&mut self, expr: &Expr, need: Need) -> ValueSource {
        let source = self.source(expr);
        match (&source, need) {
            (ValueSource::Unknown | ValueSource::Of(Number | Text), _)
            | (ValueSource::Of(_) | ValueSource::Sum(_), Need::Value) => {}
            _ => (self.report)(Access::Read(source.clone(), need)),
        }
        source
    }

    /// Reads `operands`, and gives `result`.
    fn gives<'e>(
        &mut self,
        result: ValueSource,
        operands: impl IntoIterator<Item = &'e Expr>,
        need: Need,
    ) -> ValueSource {
        operands.into_iter().for_each(|operand| drop(self.read(operand, need)));
        result
    }

    fn source(&mut self, expr: &Expr) -> ValueSource {
        let number = ValueSource::Of(Number);
        match expr {
            Expr::Real(_) | Expr::Integer(_) => number,
            Expr::Constant(value) => ValueSource::of_value(value),
            Expr::Key(slot) => ValueSource::Key(*slot),
            Expr::Pi(_) => ValueSource::Unknown,
            Expr::Parameter(level) => {
                self.parameters.iter().rev().nth(*level).cloned().unwrap_or(ValueSource::Unknown)
            }
            Expr::Field(parts) => self.source(&parts.0).part(name(&parts.1)),
            Expr::Item(parts) => {
                self.read(&parts[1], Need::Scalar);
                let field = if let Expr::Constant(step) = &parts[1] { name(step) } else { None };
                self.source(&parts[0]).part(field)
            }
            Expr::List(items) => self.gives(ValueSource::Of(List(None)), items.iter(), Need::Value),
            Expr::Record(record) => self.gives(ValueSource::Unknown, &record.1, Need::Value),
            Expr::Unary(_, operand) => self.gives(number, [&**operand], Need::Scalar),
            Expr::Arithmetic(Arithmetic::Add, sides) => self.sum(&sides[0], &sides[1]),
            Expr::Arithmetic(_, sides) | Expr::Logic(_, sides) => {
                self.gives(number, sides.iter(), Need::Scalar)
            }
            Expr::Concat(parts) => {
                self.gives(ValueSource::Of(Text), [&parts.0].into_iter().chain(&parts.1), Need::Scalar)
            }
            Expr::Compare(Comparison::Equal | Comparison::NotEqual, sides) => {
                self.gives(number, sides.iter(), like_a_literal(sides.iter()))
            }
            Expr::Compare(_, sides) => self.gives(number, sides.iter(), Need::Scalar),
            Expr::Chain(chain) => self.gives(
                number,
                [&chain.0].into_iter().chain(chain.1.iter().map(|link| &link.1)),
                Need::Value,
            ),
            Expr::Choice(parts) => {
                self.read(&parts[0], Need::Scalar);
                self.gives(ValueSource::Unknown, &parts[1..], Need::Value)
            }
            Expr::Call(call) => self.call(call.0.name(), &call.1),
            Expr::Lambda(lambda) => self.read(&lambda.body, Need::Value),
            Expr::Exists(read) => {
                // A script that asks for a part is written for values of several types.
                if let Some(slot) = read.entry() {
                    // A subtree's key may itself be a part.
                    let part =
                        if read.whole().is_some() { ValueSource::Unknown } else { ValueSource::Of(Number) };
                    (self.report)(Access::Change(slot, part));
                }
                self.source(read);
                number
            }
            Expr::Assign(assignment, slot, value) => {
                let written = match assignment {
                    Assignment::Create | Assignment::Replace => self.read(value, Need::Value),
                    Assignment::Update(Arithmetic::Add) => self.sum(&Expr::Key(*slot), value),
                    Assignment::Update(_) => self.gives(number, [&Expr::Key(*slot), &**value], Need::Scalar),
                };
                (self.report)(Access::Write(*slot, written));
                ValueSource::Key(*slot)
            }
            Expr::AssignPart(assignment, slot, sides) => {
                let part = self.read(&sides[0], Need::Value);
                // `:=` can make a record of the entry.
                let is_new = *assignment == Assignment::Create;
                (self.report)(Access::Change(*slot, if is_new { ValueSource::Unknown } else { part }));
                self.gives(ValueSource::Unknown, [&sides[1]], Need::Value)
            }
        }
    }

    fn sum(&mut self, left: &Expr, right: &Expr) -> ValueSource {
        let need = like_a_literal([left, right].into_iter());
        match [left, right].map(|side| self.read(side, need)) {
            [ValueSource::Of(Number), _] | [_, ValueSource::Of(Number)] => ValueSource::Of(Number),
            sides => ValueSource::Sum(sides.into()),
        }
    }

    fn call(&mut self, function: &str, arguments: &[Expr]) -> ValueSource {
        let first = arguments.first().map_or(ValueSource::Unknown, |first| self.read(first, Need::Value));
        for argument in arguments.iter().skip(1) {
            let is_lambda = matches!(argument, Expr::Lambda(..));
            self.parameters.extend(is_lambda.then(|| first.clone().part(None)));
            self.read(argument, Need::Value);
            self.parameters.pop_if(|_| is_lambda);
        }
        match function {
            "filter" | "sort_by" | "reverse" | "slice" => first,
            "min_by" | "max_by" => first.part(None),
            "pose" => ValueSource::Of(Message(&POSE)),
            "stamped" if matches!(first, ValueSource::Of(given) if given == Message(&POSE)) => {
                ValueSource::Of(Message(&POSE_STAMPED))
            }
            "format" | "join" => ValueSource::Of(Text),
            "split" | "keys" => ValueSource::Of(List(Some(&Text))),
            "map" => ValueSource::Of(List(None)),
            "len" | "contains" | "any" | "all" | "sum" | "number" | "distance" | "yaw" | "path_length" => {
                ValueSource::Of(Number)
            }
            _ if super::functions::is_numeric(function) => ValueSource::Of(Number),
            _ => ValueSource::Unknown,
        }
    }
}

fn name(step: &Value) -> Option<crate::blackboard::Text> {
    if let Value::Text(name) = step { Some(name.clone()) } else { None }
}

/// What is compared with, or added to, a literal number or string can be no list and no message.
fn like_a_literal<'e>(mut sides: impl Iterator<Item = &'e Expr>) -> Need {
    let is_literal = |side: &Expr| match side {
        Expr::Constant(value) => !value.has_parts(),
        other => matches!(other, Expr::Real(_) | Expr::Integer(_)),
    };
    if sides.any(is_literal) { Need::Scalar } else { Need::Value }
}
