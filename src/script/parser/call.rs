//! Calls of functions, and the lambdas among their arguments.

use super::{Parsed, Parser};
use crate::script::SyntaxError;
use crate::script::expr::{Expr, Lambda};
use crate::script::functions::{self, ScriptFunction};
use crate::script::lexer::Token;
use crate::text::nearest;

impl Parser<'_> {
    /// The arguments of the function whose `name` lies at `offset`.
    pub(super) fn call(&mut self, name: &str, offset: usize) -> Result<Parsed, SyntaxError> {
        if name == "exists" {
            return self.exists(offset);
        }
        if self.names.functions().contains(&name) {
            return self.own_call(name, offset);
        }
        let function = functions::all().find(|function| function.name() == name);
        let function = function.ok_or_else(|| unknown(name, self.names.functions(), offset))?;
        let (arguments, depth) = self.separated(b')', &mut |parser, index| match index {
            1 if function.takes_lambda() => parser.lambda(function),
            _ => parser.expression(0),
        })?;
        function.check(&arguments).map_err(|message| SyntaxError { message, offset })?;
        self.uses.clock |= name == "now";
        self.uses.random |= name == "random";
        Ok((Expr::Call(Box::new((function, arguments))), depth))
    }

    fn lambda(&mut self, function: &ScriptFunction) -> Result<Parsed, SyntaxError> {
        let (Token::Name(parameter), Ok(Token::Arrow)) = (self.token, self.lexer.clone().next()) else {
            return Err(self.lexer.expected(&format!("`item -> ...`, as in {}", function.usage())));
        };
        let start = self.tokens;
        self.advance()?;
        self.advance()?;
        self.parameters.push(parameter);
        let (body, depth) = self.expression(0)?;
        self.parameters.pop();
        Ok((Expr::Lambda(Box::new(Lambda::new(body, self.tokens - start))), self.deeper(depth)?))
    }

    /// It takes a key, in quotes or not, where a function would take the key's value.
    fn exists(&mut self, offset: usize) -> Result<Parsed, SyntaxError> {
        let (arguments, depth) = self.separated(b')', &mut |parser, _| match parser.token {
            Token::Text(key) => parser.advance().and_then(|_| parser.name(key, u8::MAX)),
            _ => parser.expression(0),
        })?;
        let argument = match <[_; 1]>::try_from(arguments) {
            Ok([Expr::Pi(slot)]) => Expr::Key(slot),
            Ok([constant @ (Expr::Real(_) | Expr::Integer(_) | Expr::Constant(_))]) => constant,
            Ok([read @ (Expr::Key(_) | Expr::Parameter(_) | Expr::Field(_) | Expr::Item(_))]) => read,
            _ => {
                let message = "`exists` takes one key, field or item, as in `exists(goal)`".into();
                return Err(SyntaxError { message, offset });
            }
        };
        argument.entry().inspect(|&slot| self.names.optional(slot));
        Ok((Expr::Exists(Box::new(argument)), depth))
    }
}

#[cold]
fn unknown(name: &str, added: &[&'static str], offset: usize) -> SyntaxError {
    let near = nearest(
        name,
        functions::all().map(ScriptFunction::name).chain(["exists"]).chain(added.iter().copied()),
    );
    let hint = near.map(|near| format!("; did you mean `{near}`?")).unwrap_or_default();
    SyntaxError { message: format!("there is no function `{name:.40}`{hint}"), offset }
}
