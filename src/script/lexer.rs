//! Splits a script into tokens.

use super::SyntaxError;
use super::expr::{Arithmetic, Assignment, Comparison};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Token<'a> {
    Int(i64),
    Real(f64),
    Text(&'a str),
    Name(&'a str),
    Arithmetic(Arithmetic),
    Compare(Comparison),
    Assign(Assignment),
    Concat,
    And,
    Or,
    Arrow,
    /// One of `( ) [ ] { } , ? : ; . ! ~`.
    Mark(u8),
    End,
}

#[derive(Clone)]
pub(super) struct Lexer<'a> {
    text: &'a str,
    /// Where the latest token starts and ends.
    start: usize,
    end: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, start: 0, end: 0 }
    }

    /// Where the latest token starts.
    pub fn offset(&self) -> usize {
        self.start
    }

    /// The text from `start` up to the latest token.
    pub fn since(&self, start: usize) -> &'a str {
        self.text[start..self.start].trim_end()
    }

    /// An error at the latest token.
    #[cold]
    pub fn error(&self, message: impl Into<String>) -> SyntaxError {
        SyntaxError { message: message.into(), offset: self.start }
    }

    /// The error for a latest token that is not `wanted`.
    #[cold]
    pub fn expected(&self, wanted: &str) -> SyntaxError {
        match &self.text[self.start..self.end] {
            "" => self.error(format!("expected {wanted}, but the script ends")),
            "and" => self.error(format!("expected {wanted}, found `and`, which is written `&&`")),
            "or" => self.error(format!("expected {wanted}, found `or`, which is written `||`")),
            found => self.error(format!("expected {wanted}, found `{found:.40}`")),
        }
    }

    pub fn next(&mut self) -> Result<Token<'a>, SyntaxError> {
        use {Arithmetic::*, Comparison::*};
        let rest = self.text[self.end..].trim_start();
        self.start = self.text.len() - rest.len();
        let update = |operator| Token::Assign(Assignment::Update(operator));
        let (token, length) = match rest.as_bytes() {
            [] => (Token::End, 0),
            [b'0'..=b'9', ..] => self.number(rest)?,
            [quote @ (b'\'' | b'"'), ..] => match rest[1..].split_once(char::from(*quote)) {
                Some((text, _)) => (Token::Text(text), text.len() + 2),
                None => return Err(self.error("this string has no closing quote")),
            },
            [b'-', b'>', ..] => (Token::Arrow, 2),
            [b':', b'=', ..] => (Token::Assign(Assignment::Create), 2),
            [b'+', b'=', ..] => (update(Add), 2),
            [b'-', b'=', ..] => (update(Subtract), 2),
            [b'*', b'=', ..] => (update(Multiply), 2),
            [b'/', b'=', ..] => (update(Divide), 2),
            [b'%', b'=', ..] => (update(Remainder), 2),
            [b'=', b'=', ..] => (Token::Compare(Equal), 2),
            [b'!', b'=', ..] => (Token::Compare(NotEqual), 2),
            [b'<', b'=', ..] => (Token::Compare(LessOrEqual), 2),
            [b'>', b'=', ..] => (Token::Compare(GreaterOrEqual), 2),
            [b'&', b'&', ..] => (Token::And, 2),
            [b'|', b'|', ..] => (Token::Or, 2),
            [b'.', b'.', ..] => (Token::Concat, 2),
            [b'=', ..] => (Token::Assign(Assignment::Replace), 1),
            [b'<', ..] => (Token::Compare(Less), 1),
            [b'>', ..] => (Token::Compare(Greater), 1),
            [b'+', ..] => (Token::Arithmetic(Add), 1),
            [b'-', ..] => (Token::Arithmetic(Subtract), 1),
            [b'*', ..] => (Token::Arithmetic(Multiply), 1),
            [b'/', ..] => (Token::Arithmetic(Divide), 1),
            [b'%', ..] => (Token::Arithmetic(Remainder), 1),
            [b'&', ..] => (Token::Arithmetic(BitAnd), 1),
            [b'|', ..] => (Token::Arithmetic(BitOr), 1),
            [b'^', ..] => (Token::Arithmetic(BitXor), 1),
            [
                mark @ (b'(' | b')' | b'[' | b']' | b'{' | b'}' | b',' | b'?' | b':' | b';' | b'.' | b'!'
                | b'~'),
                ..,
            ] => (Token::Mark(*mark), 1),
            _ => self.name(rest)?,
        };
        self.end = self.start + length;
        Ok(token)
    }

    fn name(&self, rest: &'a str) -> Result<(Token<'a>, usize), SyntaxError> {
        let prefix = usize::from(rest.starts_with('@'));
        let length = word_length(&rest[prefix..]);
        let token = match &rest[..prefix + length] {
            _ if length == 0 => return Err(self.error(format!("`{rest:.1}` has no meaning in a script"))),
            "true" => Token::Real(1.0),
            "false" => Token::Real(0.0),
            name => Token::Name(name),
        };
        Ok((token, prefix + length))
    }

    fn number(&self, rest: &'a str) -> Result<(Token<'a>, usize), SyntaxError> {
        let hex = rest.strip_prefix("0x").or_else(|| rest.strip_prefix("0X"));
        let mut length = word_length(rest);
        // Take in all that touches the number, so that `1.` and `2abc` are refused whole.
        loop {
            match &rest.as_bytes()[length - 1..] {
                [_, b'.', b'.', ..] => break,
                [_, b'.', ..] => {}
                [b'e' | b'E', b'+' | b'-', ..] if hex.is_none() => {}
                _ => break,
            }
            length += 1 + word_length(&rest[length + 1..]);
        }
        let word = &rest[..length];
        let has_fraction = |(_, after): (&str, &str)| after.starts_with(|c: char| c.is_ascii_digit());
        let token = match hex {
            Some(_) => i64::from_str_radix(&word[2..], 16).ok().map(Token::Int),
            None if word.bytes().all(|byte| byte.is_ascii_digit()) => word.parse().ok().map(Token::Int),
            None if word.split_once('.').is_none_or(has_fraction) => word.parse().ok().map(Token::Real),
            None => None,
        };
        let token = token.ok_or_else(|| self.error(format!("`{word:.40}` is not a valid number")))?;
        Ok((token, length))
    }
}

fn word_length(text: &str) -> usize {
    text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len())
}
