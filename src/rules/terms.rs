//! The names and functions in a rule's scripts. Each stands for an entry in a blackboard of the rule's own.

use rustc_hash::FxHashMap;

use crate::blackboard::{Blackboard, Scope, Slot, Text, Value};
use crate::names;
use crate::script::{Names, Script};
use crate::text::nearest;
use crate::tree::{Event, NodeId, Tree};

/// What a node can be doing after a tick.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Activity {
    Running,
    /// A worker of its own, or of a node below it, has been launched and has not ended.
    Live,
}

pub(super) enum Term {
    /// An entry of the tree.
    Key(Slot),
    Is(Activity, Vec<NodeId>),
    Happened(Event, Vec<NodeId>),
    /// Whether `set` has been true, and `reset` has not been in a later tick. `bit` remembers it.
    Since {
        set: Script,
        reset: Option<Script>,
        bit: u32,
    },
}

/// A rule's terms, each after those that it depends on.
#[derive(Default)]
pub(super) struct Terms {
    pub board: Blackboard,
    pub all: Vec<(Slot, Term)>,
    bits: u32,
    known: FxHashMap<String, Slot>,
}

const EVENTS: [(&str, Event); 4] = [
    ("started", Event::Started),
    ("succeeded", Event::Succeeded),
    ("failed", Event::Failed),
    ("halted", Event::Halted),
];

impl Terms {
    /// Compiles a script of the rule, and has `tree` observe the nodes that it names.
    pub fn compile(&mut self, text: &Text, tree: &mut Tree) -> Result<Script, String> {
        let mut binder = Binder { terms: self, tree, fault: None };
        let script = Script::compile(text, &mut binder).map_err(|cause| cause.message)?;
        match binder.fault {
            Some(fault) => Err(fault),
            None if !script.is_expression() => Err("a rule's script is one expression, without `;`".into()),
            None if script.uses() != Default::default() => Err("a rule cannot call `now` or `random`".into()),
            None => Ok(script),
        }
    }

    fn add(&mut self, spelling: String, term: Term) -> Slot {
        let slot = self.board.add_private(Scope::ROOT, &spelling);
        self.known.insert(spelling, slot);
        self.all.push((slot, term));
        slot
    }
}

struct Binder<'a> {
    terms: &'a mut Terms,
    tree: &'a mut Tree,
    fault: Option<String>,
}

impl Binder<'_> {
    /// The nodes that the quoted name in `argument` means.
    fn nodes(&self, function: &str, argument: &str) -> Result<Vec<NodeId>, String> {
        let unquoted =
            |quote| argument.strip_prefix(quote)?.strip_suffix(quote).filter(|name| !name.contains(quote));
        let name = (unquoted('\'').or_else(|| unquoted('"'))).ok_or_else(|| {
            format!("`{function}` takes a node's name in quotes, as in `{function}('Dock')`")
        })?;
        let outline = self.tree.outline();
        let nodes: Vec<_> = names::nodes(outline, name).collect();
        if nodes.is_empty() { Err(names::unmatched(outline, name)) } else { Ok(nodes) }
    }

    fn since(&mut self, set: &str, reset: Option<&str>) -> Result<Term, String> {
        let set = self.terms.compile(&set.into(), self.tree)?;
        let reset = reset.map(|reset| self.terms.compile(&reset.into(), self.tree)).transpose()?;
        let bit = self.terms.bits;
        if bit == u32::BITS {
            return Err(format!("a rule can have {bit} uses of `ever` and `since` at most"));
        }
        self.terms.bits += 1;
        Ok(Term::Since { set, reset, bit })
    }
}

fn hint(near: Option<&str>) -> String {
    near.map(|near| format!("; did you mean `{near}`?")).unwrap_or_default()
}

impl Names for Binder<'_> {
    fn slot(&mut self, name: &str, _written: bool) -> Slot {
        if let Some(&slot) = self.terms.known.get(name) {
            return slot;
        }
        let board = self.tree.blackboard_mut();
        let count = board.slots();
        let source = board.resolve(Scope::ROOT, name);
        if board.slots() > count && name != "pi" {
            let near = nearest(name, board.keys(Scope::ROOT).filter(|key| *key != name));
            self.fault.get_or_insert(format!("the main tree has no key `{name:.60}`{}", hint(near)));
        }
        self.terms.add(name.into(), Term::Key(source))
    }

    fn constant(&self, name: &str) -> Option<Value> {
        self.tree.blackboard().constants.get(name).cloned()
    }

    fn changed(&mut self, _: Slot) {
        self.fault = Some("a rule cannot assign; compare with `==`".into());
    }

    fn functions(&self) -> &'static [&'static str] {
        &["running", "live", "ever", "since", "started", "succeeded", "failed", "halted"]
    }

    fn call(&mut self, name: &str, arguments: &[&str]) -> Result<Slot, String> {
        let spelling = format!("{name}({})", arguments.join(", "));
        if let Some(&slot) = self.terms.known.get(&spelling) {
            return Ok(slot);
        }
        let term = match (name, arguments, EVENTS.iter().find(|(event, _)| *event == name)) {
            ("ever", [set], _) => self.since(set, None)?,
            ("since", [set, reset], _) => self.since(set, Some(reset))?,
            ("since", ..) => return Err("`since` takes two arguments".into()),
            ("running", [node], _) => Term::Is(Activity::Running, self.nodes(name, node)?),
            ("live", [node], _) => Term::Is(Activity::Live, self.nodes(name, node)?),
            (_, [node], Some(&(_, event))) => {
                if self.terms.all.iter().filter(|(_, term)| matches!(term, Term::Happened(..))).count() == 64
                {
                    return Err("a rule can ask about 64 events at most".into());
                }
                let nodes = self.nodes(name, node)?;
                nodes.iter().for_each(|&node| self.tree.observe_events(node));
                Term::Happened(event, nodes)
            }
            _ => return Err(format!("`{name}` takes one argument")),
        };
        Ok(self.terms.add(spelling, term))
    }
}
