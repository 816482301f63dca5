//! Parses tokens into expressions, by precedence climbing.

mod call;
mod operand;
mod own_call;

use super::expr::{Arithmetic, Assignment, Expr, Logic};
use super::lexer::{Lexer, Token};
use super::{Names, Script, SyntaxError};
use crate::blackboard::{Slot, Text, Uses};

/// How deep a script's operators and parentheses may nest. It bounds the stack that a script needs.
pub const MAX_DEPTH: usize = 256;

const CHOICE: u8 = 1;
const COMPARE: u8 = 4;
const UNARY: u8 = 9;

/// An expression, and how deep its operators nest.
type Parsed = (Expr, usize);

pub(super) fn parse(text: &Text, names: &mut dyn Names) -> Result<Script, SyntaxError> {
    let mut lexer = Lexer::new(text);
    let mut parser = Parser {
        token: lexer.next()?,
        lexer,
        names,
        depth: 0,
        tokens: 0,
        effects: 0,
        parameters: Vec::new(),
        uses: Uses::default(),
        reason: None,
    };
    let mut statements = Vec::new();
    loop {
        statements.push(parser.expression(0)?.0);
        if parser.token != Token::End {
            parser.expect(b';', "an operator or `;`")?;
        }
        while parser.accept(b';')? {}
        if parser.token == Token::End {
            let Parser { uses, reason, .. } = parser;
            return Ok(Script::new(statements, text.clone(), uses, reason));
        }
    }
}

/// How tightly an infix operator binds.
fn precedence(token: Token) -> Option<u8> {
    use Arithmetic::*;
    Some(match token {
        Token::Assign(_) => 0,
        Token::Mark(b'?') => CHOICE,
        Token::Or => 2,
        Token::And => 3,
        Token::Compare(_) => COMPARE,
        Token::Arithmetic(BitOr | BitXor) => 5,
        Token::Arithmetic(BitAnd) => 6,
        Token::Arithmetic(Add | Subtract) | Token::Concat => 7,
        Token::Arithmetic(Multiply | Divide | Remainder) => 8,
        _ => return None,
    })
}

struct Parser<'a> {
    lexer: Lexer<'a>,
    token: Token<'a>,
    names: &'a mut dyn Names,
    depth: usize,
    /// How many tokens it has passed, and how many assignments.
    tokens: u32,
    effects: usize,
    /// Those of the lambdas that it is in, from the outermost.
    parameters: Vec<&'a str>,
    uses: Uses,
    reason: Option<Slot>,
}

impl<'a> Parser<'a> {
    fn advance(&mut self) -> Result<Token<'a>, SyntaxError> {
        self.tokens += 1;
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
                Token::Assign(_) => {
                    return Err(self
                        .lexer
                        .error("only a key, or a field or item of one, can be assigned to"));
                }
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
        let (operator, effects) = (self.advance()?, self.effects);
        let right = self.expression(level + 1)?;
        let expr = match (operator, left.0) {
            (Token::Concat, Expr::Concat(mut parts)) => {
                parts.1.push(right.0);
                Expr::Concat(parts)
            }
            (Token::Concat, first) => Expr::Concat(Box::new((first, vec![right.0]))),
            (Token::Arithmetic(operator), first) => Expr::Arithmetic(operator, Box::new([first, right.0])),
            (_, first) => {
                let logic = Logic { decisive: operator == Token::Or, is_eager: self.effects > effects };
                Expr::Logic(logic, Box::new([first, right.0]))
            }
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

    /// The rest of an assignment to `target`, which is `slot` or a part of it.
    fn assignment(
        &mut self,
        mut assignment: Assignment,
        slot: Slot,
        target: Parsed,
    ) -> Result<Parsed, SyntaxError> {
        if !self.parameters.is_empty() {
            return Err(self.lexer.error("nothing can be assigned after `->`"));
        }
        self.advance()?;
        // A target such as `counts[floor(random(0, 3))]` is another one each time that it is written.
        let (effects, is_stable) = (self.effects, target.0.is_stable());
        let (mut value, depth) = self.expression(0)?;
        // `list = list + [x]` appends in place, as `+=` does.
        if !matches!(assignment, Assignment::Update(_)) && self.effects == effects && is_stable {
            value = match value {
                Expr::Arithmetic(Arithmetic::Add, sides) if sides[0] == target.0 => {
                    assignment = Assignment::Update(Arithmetic::Add);
                    let [_, added] = *sides;
                    added
                }
                other => other,
            };
        }
        self.effects += 1;
        let expr = match target.0 {
            Expr::Key(_) => Expr::Assign(assignment, slot, Box::new(value)),
            part => Expr::AssignPart(assignment, slot, Box::new([part, value])),
        };
        Ok((expr, self.deeper(depth.max(target.1))?))
    }
}
