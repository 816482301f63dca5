//! Literals and names, with the fields and items that follow them.

use std::sync::Arc;

use indexmap::IndexSet;

use super::{Parsed, Parser, UNARY};
use crate::blackboard::{Shape, Text, Value};
use crate::script::SyntaxError;
use crate::script::expr::{Arithmetic, Assignment, Expr, Unary};
use crate::script::lexer::Token;

impl<'a> Parser<'a> {
    pub(super) fn operand(&mut self, loosest: u8) -> Result<Parsed, SyntaxError> {
        let offset = self.lexer.offset();
        let first = match self.token {
            Token::Arithmetic(Arithmetic::Subtract) => return self.unary(Unary::Negate),
            Token::Mark(b'~') => return self.unary(Unary::Complement),
            Token::Mark(b'!') => return self.unary(Unary::Not),
            Token::Name(name) => {
                self.advance()?;
                if self.token != Token::Mark(b'(') {
                    return self.name(name, loosest);
                }
                self.call(name, offset)
            }
            Token::Mark(b'(') => self.group(),
            Token::Mark(b'[') => self.list(),
            Token::Mark(b'{') => self.record(),
            _ => self.literal(),
        };
        self.parts(first?, &mut String::new())
    }

    fn literal(&mut self) -> Result<Parsed, SyntaxError> {
        let constant = match self.token {
            Token::Int(int) => Value::Int(int),
            Token::Real(real) => Value::Float(real),
            Token::Text(text) => text.into(),
            _ => return Err(self.lexer.expected("a value")),
        };
        self.advance()?;
        Ok((Expr::constant(constant), 0))
    }

    fn group(&mut self) -> Result<Parsed, SyntaxError> {
        self.advance()?;
        let inner = self.expression(0)?;
        self.expect(b')', "`)`").map(|()| inner)
    }

    fn unary(&mut self, operator: Unary) -> Result<Parsed, SyntaxError> {
        self.advance()?;
        let (operand, depth) = self.expression(UNARY)?;
        Ok((Expr::Unary(operator, Box::new(operand)), self.deeper(depth)?))
    }

    /// From an opening bracket to `end`, with commas between what `item` parses. The depth is that of the whole.
    pub(super) fn separated(
        &mut self,
        end: u8,
        item: &mut dyn FnMut(&mut Self, usize) -> Result<Parsed, SyntaxError>,
    ) -> Result<(Vec<Expr>, usize), SyntaxError> {
        self.advance()?;
        // A level of brackets takes about twice the stack of an operator.
        self.depth = self.deeper(self.depth)?;
        let (mut items, mut depth) = (Vec::new(), 0);
        while !self.accept(end)? {
            let parsed = item(self, items.len())?;
            items.push(parsed.0);
            depth = parsed.1.max(depth);
            if self.token != Token::Mark(end) && !self.accept(b',')? {
                return Err(self.lexer.expected(&format!("`,` or `{}`", char::from(end))));
            }
        }
        self.depth -= 1;
        Ok((items, self.deeper(depth + 1)?))
    }

    fn list(&mut self) -> Result<Parsed, SyntaxError> {
        let (items, depth) = self.separated(b']', &mut |parser, _| parser.expression(0))?;
        Ok((Expr::List(Box::new(items.into())), depth))
    }

    fn record(&mut self) -> Result<Parsed, SyntaxError> {
        let mut names = IndexSet::new();
        let (values, depth) = self.separated(b'}', &mut |parser, _| {
            let (Token::Name(name) | Token::Text(name)) = parser.token else {
                return Err(parser.lexer.expected("a field's name"));
            };
            if !names.insert(Text::from(name)) {
                return Err(parser.lexer.error(format!("the field `{name:.40}` is given twice")));
            }
            parser.advance()?;
            parser.expect(b':', "`:`")?;
            parser.expression(0)
        })?;
        let shape = Shape { type_name: Text::new(), fields: names.into_iter().collect() };
        Ok((Expr::Record(Box::new((Arc::new(shape), values))), depth))
    }

    /// What follows a name that is not a function's.
    pub(super) fn name(&mut self, name: &str, loosest: u8) -> Result<Parsed, SyntaxError> {
        if self.token == Token::Arrow {
            return Err(self.lexer.error("`->` belongs in the second argument of a function such as `map`"));
        }
        let mut path = String::new();
        let parameter = self.parameters.iter().rev().position(|parameter| *parameter == name);
        if let Some(fixed) =
            parameter.map(Expr::Parameter).or_else(|| self.names.constant(name).map(Expr::constant))
        {
            return self.parts((fixed, 0), &mut path);
        }
        let assignment = |parser: &Self| match (parser.token, loosest) {
            (Token::Assign(assignment), 0) => Some(assignment),
            _ => None,
        };
        if let Some(assignment) = assignment(self) {
            let slot = self.names.slot(name, !matches!(assignment, Assignment::Update(_)));
            self.names.changed(slot);
            return self.assignment(assignment, slot, (Expr::Key(slot), 0));
        }
        let slot = self.names.slot(name, false);
        let read = self.parts((Expr::Key(slot), 0), &mut path)?;
        if let Some(assignment) = assignment(self) {
            self.names.read(slot, "");
            self.names.changed(slot);
            if assignment == Assignment::Create {
                self.names.slot(name, true);
            }
            return self.assignment(assignment, slot, read);
        }
        self.names.read(slot, path.trim_start_matches('.'));
        if name == "_reason" {
            self.reason = Some(slot);
        } else if name == "pi" && path.is_empty() {
            self.names.optional(slot);
            return Ok((Expr::Pi(slot), 0));
        }
        Ok(read)
    }

    /// The fields and items after a value, which are added to `path`.
    fn parts(&mut self, (mut expr, mut depth): Parsed, path: &mut String) -> Result<Parsed, SyntaxError> {
        loop {
            if self.accept(b'.')? {
                let Token::Name(field) = self.token else {
                    return Err(self.lexer.expected("a field's name"));
                };
                self.advance()?;
                path.extend([".", field]);
                expr = Expr::Field(Box::new((expr, field.into())));
            } else if self.accept(b'[')? {
                let index = self.expression(0)?;
                self.expect(b']', "`]`")?;
                *path += "[0]";
                depth = index.1.max(depth);
                expr = Expr::Item(Box::new([expr, index.0]));
            } else {
                return Ok((expr, depth));
            }
            depth = self.deeper(depth)?;
        }
    }
}
