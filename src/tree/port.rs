//! Ports, resolved at load to a constant or a slot.

use super::{Abort, Failure, LeafContext, ThisNode, TickContext};
use crate::blackboard::{Blackboard, EntryError, FromValue, Scope, Slot, Text, Value};
use crate::script::Script;

/// An input port.
#[derive(Clone, Debug)]
pub enum Input<T> {
    /// A value written in the XML.
    Literal(T),
    /// A `{key}`.
    Key(Slot),
}

impl<T: FromValue> Input<T> {
    /// The port's value now.
    #[inline(always)]
    pub fn get(&self, blackboard: &Blackboard) -> Result<T, EntryError> {
        match self {
            Self::Literal(value) => Ok(value.clone()),
            Self::Key(slot) => blackboard.read(*slot),
        }
    }

    /// The port's value, if it is known at load.
    pub fn literal(&self) -> Option<&T> {
        match self {
            Self::Literal(value) => Some(value),
            Self::Key(_) => None,
        }
    }
}

impl Input<Value> {
    /// The port's value now, if it has one, without a copy.
    #[inline]
    pub fn peek<'a>(&'a self, blackboard: &'a Blackboard) -> Option<&'a Value> {
        match self {
            Self::Literal(value) => Some(value),
            Self::Key(slot) => blackboard.get(*slot),
        }
    }
}

/// An output port. The default one is not connected.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Output(Option<Slot>);

impl Output {
    /// The entry that the port writes, if the XML names one.
    pub fn slot(self) -> Option<Slot> {
        self.0
    }
}

impl From<Slot> for Output {
    fn from(slot: Slot) -> Self {
        Self(Some(slot))
    }
}

/// A port that holds a test of a value, such as a message that has just arrived.
pub struct Condition {
    pub(crate) script: Script,
    pub(crate) subject: Slot,
    pub(crate) reads: Vec<String>,
    /// What its other names stand for, so that it can be compiled again for another thread.
    #[cfg_attr(not(feature = "ros"), expect(dead_code))]
    pub(crate) keys: Vec<(Text, Slot)>,
    #[cfg_attr(not(feature = "ros"), expect(dead_code))]
    pub(crate) constants: Vec<(Text, Value)>,
}

impl Condition {
    /// Evaluates the script, in which the subject's name stands for `subject`. An error in it is fatal.
    pub fn holds(&self, subject: &Value, cx: &mut LeafContext) -> Result<bool, Failure> {
        cx.set(self.subject.into(), subject.clone())?;
        let holds = cx.test(&self.script);
        cx.blackboard().unset(self.subject);
        holds
    }

    /// The script as it was written.
    pub fn text(&self) -> &Text {
        self.script.text()
    }

    /// The parts of the subject that the script reads, as paths in which every index is `[0]`. Empty is all of it.
    /// A path may end in `length`, for the length of a list.
    pub fn reads(&self) -> &[String] {
        &self.reads
    }
}

/// A port that names an entry.
pub(crate) enum EntryName {
    Fixed(Slot),
    /// The name is the text that this slot holds.
    Indirect(Slot, Scope),
}

impl EntryName {
    #[inline(always)]
    pub fn resolve(&self, blackboard: &mut Blackboard) -> Result<Slot, EntryError> {
        match *self {
            Self::Fixed(slot) => Ok(slot),
            Self::Indirect(holder, scope) => {
                blackboard.read::<Text>(holder).map(|key| blackboard.resolve(scope, &key))
            }
        }
    }
}

/// A port that holds a script.
pub(crate) enum Code {
    Fixed(Script),
    /// The script is the text that this slot holds, compiled again when it changes.
    Indirect(Slot, Scope, Option<Script>),
}

impl Code {
    #[inline]
    pub fn script(&mut self, blackboard: &mut Blackboard) -> Result<&Script, Failure> {
        match self {
            Self::Fixed(script) => Ok(script),
            Self::Indirect(holder, scope, compiled) => Self::refresh(*holder, *scope, compiled, blackboard),
        }
    }

    /// Evaluates it for a node with children. An error ends the run.
    #[inline(always)]
    pub fn test(&mut self, this: ThisNode, cx: &mut TickContext) -> Result<bool, Abort> {
        let script = self.script(&mut cx.blackboard).map_err(|cause| cx.abort_with(this, cause))?;
        script
            .test(&mut cx.blackboard)
            .map_err(|cause| cx.abort_with(this, Failure::of_script(script, &cause)))
    }

    /// The reason to give when the script is false.
    pub fn when_false(&self) -> Text {
        match self {
            Self::Fixed(script) => ["`", script.text().trim(), "` is false"].concat().into(),
            Self::Indirect(..) => arcstr::literal!("the condition is false"),
        }
    }

    #[inline(never)]
    fn refresh<'a>(
        holder: Slot,
        scope: Scope,
        compiled: &'a mut Option<Script>,
        blackboard: &mut Blackboard,
    ) -> Result<&'a Script, Failure> {
        let text: Text = blackboard.read(holder).map_err(Failure::of_entry)?;
        let script = match compiled.take() {
            Some(script) if *script.text() == text => script,
            _ => Script::compile(&text, &mut (blackboard, scope))
                .map_err(|cause| Failure::fatal(format_args!("{cause}, in the script `{text:.120}`")))?,
        };
        Ok(compiled.insert(script))
    }
}
