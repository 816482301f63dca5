//! Calls of the functions that [`Names`](crate::script::Names) adds.

use super::{Parsed, Parser};
use crate::script::SyntaxError;
use crate::script::expr::Expr;

impl Parser<'_> {
    /// Gives `Names` the text of each argument, and reads the entry in which it will put the result.
    pub(super) fn own_call(&mut self, name: &str, offset: usize) -> Result<Parsed, SyntaxError> {
        let mut arguments = Vec::new();
        let (_, depth) = self.separated(b')', &mut |parser, _| {
            let start = parser.lexer.offset();
            let parsed = parser.expression(0)?;
            arguments.push(parser.lexer.since(start));
            Ok(parsed)
        })?;
        let slot = self.names.call(name, &arguments).map_err(|message| SyntaxError { message, offset })?;
        Ok((Expr::Key(slot), depth))
    }
}
