//! Parses tokens into expressions, by precedence climbing.

use super::expr::{Arithmetic, Assignment, Expr, Unary};
use super::lexer::{Lexer, Token};
use super::{Names, SyntaxError};
use crate::blackboard::Value;

/// How deep a script's operators and parentheses may nest. It bounds the stack that a script needs.
pub const MAX_DEPTH: usize = 256;

const CHOICE: u8 = 1;
const COMPARE: u8 = 4;
const UNARY: u8 = 9;

/// An expression, and how deep its operators nest.
type Parsed = (Expr, usize);

pub(super) fn parse(text: &str, names: &mut dyn Names) -> Result<Box<[Expr]>, SyntaxError> {
    let mut lexer = Lexer::new(text);
    let mut parser = Parser { token: lexer.next()?, lexer, names, depth: 0 };
    let mut statements = Vec::new();
    loop {
        statements.push(parser.expression(0)?.0);
        if parser.token != Token::End {
            parser.expect(b';', "an operator or `;`")?;
        }
        while parser.accept(b';')? {}
        if parser.token == Token::End {
            return Ok(statements.into());
        }
    }
}

/// How tightly an infix operator binds.
fn precedence(token: Token) -> Option<u8> {
    use Arithmetic::*;
    Some(match token {
        Token::Assign(_) => 0,
        Token::Mark(b'?') => CHOICE,
        Token::Arithmetic(Or) => 2,
        Token::Arithmetic(And) => 3,
        Token::Compare(_) => COMPARE,
        Token::Arithmetic(BitOr | BitXor) => 5,
        Token::Arithmetic(BitAnd) => 6,
        Token::Arithmetic(Add | Subtract) | Token::Concat => 7,
        Token::Arithmetic(Multiply | Divide) => 8,
        _ => return None,
    })
}

struct Parser<'a> {
    lexer: Lexer<'a>,
    token: Token<'a>,
    names: &'a mut dyn Names,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn advance(&mut self) -> Result<Token<'a>, SyntaxError> {
        Ok(std::mem::replace(&mut self.token, self.lexer.next()?))
    }

    fn accept(&mut self, mark: u8) -> Result<bool, SyntaxError> {
        Ok(self.token == Token::Mark(mark) && self.advance().map(|_| true)?)
    }

    fn expect(&mut self, mark: u8, wanted: &str) -> Result<(), SyntaxError> {
        if self.accept(mark)? { Ok(()) } else { Err(self.lexer.expected(wanted)) }
    }

    /// One level more than `depth`.
    fn deeper(&self, depth: usize) -> Result<usize, SyntaxError> {
        if depth >= MAX_DEPTH {
            return Err(self.lexer.error(format!("the script nests deeper than the limit of {MAX_DEPTH}")));
        }
        Ok(depth + 1)
    }

    /// An expression whose operators bind at least as tightly as `loosest`.
    fn expression(&mut self, loosest: u8) -> Result<Parsed, SyntaxError> {
        self.depth = self.deeper(self.depth)?;
        let mut left = self.operand(loosest)?;
        while let Some(level) = precedence(self.token).filter(|&level| level >= loosest) {
            let (expr, depth) = match self.token {
                Token::Assign(_) => return Err(self.lexer.error("only a key can be assigned to")),
                Token::Mark(_) => self.choice(left)?,
                Token::Compare(_) => self.comparisons(left)?,
                _ => self.binary(left, level)?,
            };
            left = (expr, self.deeper(depth)?);
        }
        self.depth -= 1;
        Ok(left)
    }

    fn binary(&mut self, left: Parsed, level: u8) -> Result<Parsed, SyntaxError> {
        let operator = self.advance()?;
        let right = self.expression(level + 1)?;
        let sides = Box::new([left.0, right.0]);
        let expr = match operator {
            Token::Arithmetic(Arithmetic::Add) if !sides.iter().any(Expr::is_number) => Expr::Plus(sides),
            Token::Arithmetic(operator) => Expr::Arithmetic(operator, sides),
            _ => Expr::Concat(sides),
        };
        Ok((expr, left.1.max(right.1)))
    }

    fn choice(&mut self, condition: Parsed) -> Result<Parsed, SyntaxError> {
        self.advance()?;
        let then = self.expression(0)?;
        self.expect(b':', "`:`")?;
        let otherwise = self.expression(CHOICE)?;
        let depth = condition.1.max(then.1).max(otherwise.1);
        Ok((Expr::Choice(Box::new([condition.0, then.0, otherwise.0])), depth))
    }

    fn comparisons(&mut self, (first, mut depth): Parsed) -> Result<Parsed, SyntaxError> {
        let mut links = Vec::with_capacity(1);
        while let Token::Compare(comparison) = self.token {
            self.advance()?;
            let right = self.expression(COMPARE + 1)?;
            depth = depth.max(right.1);
            links.push((comparison, right.0));
        }
        let expr = match <[_; 1]>::try_from(links) {
            Ok([(comparison, second)]) => Expr::Compare(comparison, Box::new([first, second])),
            Err(links) => Expr::Chain(Box::new((first, links))),
        };
        Ok((expr, depth))
    }

    fn operand(&mut self, loosest: u8) -> Result<Parsed, SyntaxError> {
        let constant = match self.token {
            Token::Int(int) => Value::Int(int),
            Token::Real(real) => Value::Float(real),
            Token::Text(text) => text.into(),
            Token::Name(name) => return self.name(name, loosest),
            Token::Arithmetic(Arithmetic::Subtract) => return self.unary(Unary::Negate),
            Token::Mark(b'~') => return self.unary(Unary::Complement),
            Token::Mark(b'!') => return self.unary(Unary::Not),
            Token::Mark(b'(') => {
                self.advance()?;
                let inner = self.expression(0)?;
                return self.expect(b')', "`)`").map(|()| inner);
            }
            _ => return Err(self.lexer.expected("a value")),
        };
        self.advance()?;
        Ok((Expr::constant(constant), 0))
    }

    fn unary(&mut self, operator: Unary) -> Result<Parsed, SyntaxError> {
        self.advance()?;
        let (operand, depth) = self.expression(UNARY)?;
        Ok((Expr::Unary(operator, Box::new(operand)), self.deeper(depth)?))
    }

    /// A constant, an assignment, or a key with any fields and items after it.
    fn name(&mut self, name: &str, loosest: u8) -> Result<Parsed, SyntaxError> {
        self.advance()?;
        if let Some(constant) = self.names.constant(name) {
            return Ok((Expr::constant(constant), 0));
        }
        if let (Token::Assign(assignment), 0) = (self.token, loosest) {
            let slot = self.names.slot(name, !matches!(assignment, Assignment::Update(_)));
            self.advance()?;
            let (value, depth) = self.expression(0)?;
            return Ok((Expr::Assign(assignment, slot, Box::new(value)), self.deeper(depth)?));
        }
        let slot = self.names.slot(name, false);
        let (mut expr, mut depth, mut path) = (Expr::Key(slot), 0, String::new());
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
                path += "[0]";
                depth = index.1.max(depth);
                expr = Expr::Item(Box::new([expr, index.0]));
            } else {
                self.names.read(slot, path.trim_start_matches('.'));
                return Ok((expr, depth));
            }
            depth = self.deeper(depth)?;
        }
    }
}
