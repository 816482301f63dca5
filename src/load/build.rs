//! Definitions to nodes: subtrees are expanded, keys become slots and scripts are compiled.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::definition::{Definition, Role, Sharing, TreeSet};
use super::lint::{self, BranchSummary};
use super::purpose::{Purpose, Replaced};
use super::size::Sizes;
use crate::blackboard::{Blackboard, EntryError, Scope, Text, Value, ValueSource};
use crate::catalog::{
    Body, BuildContext, Built, Catalog, CheckedElement, Direction, Form, KeyUse, Kind, Latency, Spec, is_port,
};
use crate::source::xml::{Attribute, key_of};
use crate::source::{Diagnostics, Fault, Faults};
use crate::tree::decorator::{MapResult, Transparent};
use crate::tree::hooks::{Hook, Hooked};
use crate::tree::{Category, Node, NodeId, NodeInfo, Outline, Tree};

/// A tree that is ready for one run.
pub struct Loaded {
    /// Its nodes.
    pub outline: Arc<Outline>,
    /// What is legal in it, but likely wrong.
    pub warnings: Diagnostics,
    /// Its nodes and blackboard. Its workers can run only once it is part of a [`Run`](crate::Run).
    pub tree: Tree,
    pub(crate) keys: KeyUse,
}

impl Loaded {
    /// Writes an entry of the main tree, or with `None` unsets it.
    pub fn set(&mut self, key: &str, value: Option<Value>) -> Result<(), EntryError> {
        let blackboard = self.tree.blackboard_mut();
        let slot = blackboard.resolve(Scope::ROOT, key);
        blackboard.put(slot, value)
    }

    /// The keys of the main tree that any node reads, whole or in part.
    pub fn keys_read(&self) -> Vec<Text> {
        self.keys.root_reads(self.tree.blackboard())
    }

    /// The keys of the main tree that are given to it or that any node writes. `None` if only a run can tell.
    pub fn keys_written(&self) -> Option<Vec<Text>> {
        self.keys.root_writes(self.tree.blackboard())
    }
}

/// Builds the main tree, and the others only to find their faults.
pub(super) fn build(
    library: &TreeSet,
    catalog: &Catalog,
    entries: &[(Text, Value)],
    supplied: &[(Text, ValueSource)],
    purpose: Purpose,
    faults: &mut Faults,
) -> Option<Loaded> {
    let mut sizes = Sizes::new(library);
    let loaded = library.main.filter(|_| !faults.is_hopeless()).and_then(|main| {
        let size = sizes.measure(main).map_err(|fault| faults.error(fault)).ok()?;
        let mut builder = TreeBuilder::new(library, catalog, purpose, true, size.nodes, faults);
        builder.seed(entries, supplied);
        builder.root(library.roots[main].as_ref()?);
        builder.context.keys.warn_of_unwritten(&builder.context.blackboard, builder.context.faults);
        super::unsent::warn(&mut builder.context, &builder.infos);
        std::mem::take(&mut builder.context.keys.types)
            .check(&builder.context.blackboard, builder.context.faults);
        let TreeBuilder { context, mut nodes, infos, .. } = builder;
        let outline = Arc::new(Outline::new(library.ids[main].clone(), infos));
        Some(Loaded {
            outline: outline.clone(),
            warnings: Diagnostics::default(),
            tree: Tree::new(nodes.pop()?, outline, context.blackboard),
            keys: context.keys,
        })
    });
    faults.lenient = !matches!(purpose, Purpose::Check);
    for &tree in &library.unused {
        sizes.measure(tree).map(drop).unwrap_or_else(|fault| faults.error(fault));
    }
    for root in library.unused.iter().filter_map(|&tree| library.roots[tree].as_ref()).chain(&library.samples)
    {
        TreeBuilder::new(library, catalog, purpose, false, 0, faults).root(root);
    }
    loaded
}

struct TreeBuilder<'a> {
    library: &'a TreeSet<'a>,
    purpose: Purpose<'a>,
    context: BuildContext<'a>,
    /// For the scope of each use of a template, the scope that the use is written in.
    callers: FxHashMap<Scope, Scope>,
    /// The nodes that their parents have yet to take.
    nodes: Vec<Node>,
    infos: Vec<NodeInfo>,
}

impl<'a> TreeBuilder<'a> {
    fn new(
        library: &'a TreeSet,
        catalog: &Catalog,
        purpose: Purpose<'a>,
        is_main: bool,
        size: usize,
        faults: &'a mut Faults,
    ) -> Self {
        let (keys, locals, literals, callers) = Default::default();
        let mut blackboard = Blackboard::default();
        blackboard.constants = catalog.constants.clone();
        blackboard.surroundings.seed = matches!(purpose, Purpose::Run).then(|| fastrand::u64(..));
        let context = BuildContext {
            is_main,
            will_run: is_main && matches!(purpose, Purpose::Run),
            faults,
            blackboard,
            keys,
            locals,
            literals,
            ros: catalog.registry.ros.clone(),
        };
        Self { library, purpose, context, callers, nodes: Vec::new(), infos: Vec::with_capacity(size) }
    }

    fn seed(&mut self, entries: &[(Text, Value)], supplied: &[(Text, ValueSource)]) {
        let BuildContext { blackboard, keys, .. } = &mut self.context;
        for (key, value) in entries {
            let slot = blackboard.resolve(Scope::ROOT, key);
            keys.write(slot);
            keys.types.explain(slot, ValueSource::of_value(value));
            // No port has given the entry a type yet, so it takes any value.
            let _ = blackboard.set(slot, value.clone());
        }
        for (key, source) in supplied {
            let slot = blackboard.resolve(Scope::ROOT, key);
            keys.write(slot);
            keys.types.explain(slot, source.clone());
        }
    }

    fn root(&mut self, root: &Definition) {
        self.place(root, None, Scope::ROOT);
    }

    /// Builds a node with all below it, and adds it to `nodes`.
    fn place(&mut self, definition: &Definition, parent: Option<NodeId>, scope: Scope) -> BranchSummary {
        let scope = (0..definition.outside).fold(scope, |scope, _| self.callers[&scope]);
        let (children, inner_scope) = match definition.role {
            _ if self.context.faults.is_hopeless() => return BranchSummary::default(),
            Role::Node(kind) if definition.is_template() => {
                (definition.children.as_slice(), self.enter_template(definition, kind, scope))
            }
            Role::SubTree(tree, sharing) if self.context.is_main => {
                (self.library.roots[tree as usize].as_slice(), self.enter_subtree(definition, sharing, scope))
            }
            _ => (definition.children.as_slice(), scope),
        };
        let (id, at) = (NodeId(self.infos.len() as u32), self.nodes.len());
        self.context.keys.node = Some(id);
        let own = self.make(definition, parent, scope);
        self.context.keys.node = None;
        if children.is_empty() {
            return own;
        }
        let below: Vec<_> = children.iter().map(|child| self.place(child, Some(id), inner_scope)).collect();
        self.nodes[at].children = self.nodes.split_off(at + 1).into();
        lint::parent(definition, own, &below, &self.infos, self.context.faults)
    }

    /// Kept out of the recursion, to keep its stack small.
    #[inline(never)]
    fn make(&mut self, definition: &Definition, parent: Option<NodeId>, scope: Scope) -> BranchSummary {
        let id = NodeId(self.infos.len() as u32);
        let blackboard = &mut self.context.blackboard;
        blackboard.is_outsiders = match definition.role {
            Role::Node(kind) => definition.has_stand_in() && !matches!(kind.body, Body::Builder(_)),
            role => matches!(role, Role::Stub(_)),
        };
        let entry = |(port, value): &(Text, Text)| {
            let slot = blackboard.resolve(scope, key_of(port, value)?);
            Some((port.clone(), blackboard.owner(slot).clone()))
        };
        self.infos.push(NodeInfo {
            id: definition.id.clone(),
            name: definition.name.clone(),
            category: if definition.is_template() { Category::SubTree } else { definition.category },
            parent,
            scope,
            attributes: definition.written.clone(),
            entries: definition.written.iter().filter_map(entry).collect(),
            file: self.context.faults.sources[definition.place.source].name.clone(),
            line: definition.line,
        });
        let built = match (definition.role, self.purpose) {
            (Role::Node(kind), _) => self.node(definition, kind, scope).unwrap_or_else(|fault| {
                self.context.faults.error(fault);
                Built::placeholder()
            }),
            (Role::SubTree(..), _) => Built::node(MapResult::<true, false>),
            (Role::Stub(index), Purpose::Rehearse(stubs)) => {
                self.touch_keys(definition, scope);
                let Definition { id, name, attributes, place, category, .. } = definition;
                let node = CheckedElement {
                    id,
                    ports: &[],
                    name,
                    attributes,
                    children: 0,
                    place: *place,
                    outline: &self.infos,
                };
                let replaced = Replaced {
                    is_declared: false,
                    category: *category,
                    is_worker: None,
                    is_whole: false,
                    fields: &[],
                };
                stubs.build(index, &replaced, &mut Spec::new(node, scope, &mut self.context))
            }
            _ => {
                self.touch_keys(definition, scope);
                self.purpose.unknown_node(definition.children.len())
            }
        };
        self.context.blackboard.is_outsiders = false;
        let summary = BranchSummary::of(id, definition, &built);
        let hooks = self.hooks(definition, scope);
        let behavior = match hooks.is_empty() {
            true => built.behavior,
            false => Box::new(Hooked::new(built.behavior, hooks, self.infos[id.index()].is_in_library())),
        };
        self.nodes.push(Node::new(behavior, id));
        summary
    }

    /// Makes the scope of one instance of a subtree.
    #[inline(never)]
    fn enter_subtree(&mut self, definition: &Definition, sharing: Sharing, outer: Scope) -> Scope {
        if sharing == Sharing::Whole {
            return outer;
        }
        let BuildContext { blackboard, keys, .. } = &mut self.context;
        let scope = blackboard.add_scope(outer, sharing == Sharing::Autoremap);
        for attribute in definition.attributes.iter().filter(|attribute| is_port(&attribute.name)) {
            match attribute.key() {
                Some(key) => {
                    let slot = blackboard.resolve(outer, key);
                    blackboard.remap(scope, attribute.name.clone(), slot);
                }
                None => keys.write(blackboard.add_literal(scope, attribute.name.clone(), &attribute.value)),
            }
        }
        scope
    }

    #[inline(never)]
    fn enter_template(&mut self, definition: &Definition, kind: &Kind, outer: Scope) -> Scope {
        let attributes =
            self.context.with_units(&definition.attributes, definition.arguments.as_deref(), outer);
        let scope = self.context.enter(&kind.ports, &attributes, outer);
        self.callers.insert(scope, outer);
        scope
    }

    fn node(&mut self, definition: &Definition, kind: &Kind, scope: Scope) -> Result<Built, Fault> {
        let Definition { name, children, place, arguments, .. } = definition;
        let attributes = &*self.context.with_units(&definition.attributes, arguments.as_deref(), scope);
        // The nodes in a piece of tree are what reads and writes its keys.
        let user = self.context.keys.node;
        self.context.keys.node = user.filter(|_| !definition.is_template());
        for attribute in attributes {
            self.declare(attribute, definition, kind, scope);
        }
        self.context.keys.node = user;
        let (id, ports) = (&kind.id, &kind.ports);
        let (children, place, outline) = (children.len(), *place, &self.infos);
        let node = CheckedElement { id, ports, name, attributes, children, place, outline };
        let stub = arguments.as_ref().and_then(|arguments| Some((arguments.stub?, &arguments.fields)));
        if let (Some((index, fields)), Purpose::Rehearse(stubs)) = (stub, self.purpose) {
            self.context.bind_locals(arguments.as_deref(), scope);
            let spec = &mut Spec::new(node, scope, &mut self.context);
            // The real node finds the faults, and says what the warnings need to know.
            let real = if let Body::Builder(build) = &kind.body { Some(build(spec)) } else { None };
            let built = real.transpose().map(|real| {
                let is_whole =
                    matches!(kind.body, Body::Template(_)).then_some(definition.category == Category::Action);
                let is_worker = real.as_ref().map(|real| real.latency == Latency::Worker).or(is_whole);
                let replaced = Replaced {
                    is_declared: true,
                    category: definition.category,
                    is_worker,
                    is_whole: is_whole.is_some(),
                    fields,
                };
                let behavior = stubs.build(index, &replaced, spec).behavior;
                Built { behavior, ..real.unwrap_or_else(Built::placeholder) }
            });
            self.context.locals.clear();
            return built;
        }
        match (&kind.body, self.purpose) {
            (Body::Builder(build), _) => {
                self.context.bind_locals(arguments.as_deref(), scope);
                let built = build(&mut Spec::new(node, scope, &mut self.context));
                self.context.locals.clear();
                built
            }
            (Body::Script(code), _) => Spec::new(node, scope, &mut self.context).script_leaf(code),
            (Body::Template(_), _) => Ok(Built::node(Transparent)),
            (_, Purpose::Check) => Ok(Built::placeholder()),
            _ => Err(Fault::at(
                definition.place,
                format_args!("`{}` is only in a node model, with nothing to run", kind.id),
            )),
        }
    }

    /// Creates the entry that a port names, with the port's type.
    fn declare(&mut self, attribute: &Attribute, definition: &Definition, kind: &Kind, scope: Scope) {
        let Some((key, port)) = attribute.key().zip(kind.port(&attribute.name)) else { return };
        if port.form == Form::Entry {
            return;
        }
        let slot = self.context.blackboard.resolve(scope, key);
        if port.direction == Direction::Input {
            self.context.check_literal(slot, port, attribute);
            self.context.keys.read(slot, attribute.place)
        } else if kind.is_logic() {
            // Its own scripts and nodes say what they write.
            self.context.keys.mark_written(slot)
        } else {
            self.context.keys.write(slot);
            self.context.keys.types.explain(slot, ValueSource::of_port(port.value_type));
        }
        if let Err(first) = self.context.blackboard.declare(slot, port.value_type) {
            let (node, port, wanted, first) =
                (&definition.name, &attribute.name, port.value_type.name(), first.name());
            let message = format_args!(
                "the port `{port}` of `{node}` takes {wanted}, but another port makes `{key}` {first}"
            );
            self.context.faults.error(attribute.fault(message));
        }
    }

    /// Takes each key of a node whose ports are not known as one that it may write.
    fn touch_keys(&mut self, definition: &Definition, scope: Scope) {
        // A subtree that is not there may share any key.
        self.context.keys.types.has_hidden_writes |= definition.category == Category::SubTree;
        for key in definition.attributes.iter().filter_map(Attribute::key) {
            self.context.keys.write(self.context.blackboard.resolve(scope, key));
        }
    }

    fn hooks(&mut self, definition: &Definition, scope: Scope) -> Vec<(Hook, crate::script::Script)> {
        let compile = |attribute: &Attribute| {
            let hook = Hook::named(&attribute.name)?;
            self.context
                .compile(attribute, scope, None, hook <= Hook::While)
                .map(|script| (hook, script))
                .map_err(|fault| self.context.faults.error(fault))
                .ok()
        };
        definition.attributes.iter().filter_map(compile).collect()
    }
}
