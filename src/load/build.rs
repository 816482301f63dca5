//! Definitions to nodes: subtrees are expanded, keys become slots and scripts are compiled.

use std::sync::Arc;

use super::definition::ports::is_port;
use super::definition::{Definition, Library, Role, Sharing};
use super::diagnostic::{Fault, Faults};
use super::extent::Survey;
use super::kind::{Body, Form};
use super::lint::{self, KeyUse, Traits};
use super::registry::Catalog;
use super::xml::Attribute;
use super::{Built, Diagnostics, Direction, Kind, Loaded, Loader, Purpose, Readiness, Spec};
use crate::blackboard::{Blackboard, Scope};
use crate::tree::decorator::MapResult;
use crate::tree::hooks::{Hook, Hooked};
use crate::tree::{Node, NodeId, NodeInfo, Outline, Tree};

/// Builds the main tree, and the others only to find their faults.
pub(super) fn build(
    library: &Library,
    catalog: &Catalog,
    loader: &Loader,
    purpose: Purpose,
    faults: &mut Faults,
) -> Option<Loaded> {
    let mut survey = Survey::new(library);
    let loaded = library.main.filter(|_| !faults.is_hopeless()).and_then(|main| {
        let extent = survey.measure(main).map_err(|fault| faults.error(fault)).ok()?;
        let mut builder = Builder::new(library, purpose, true, extent.nodes, faults);
        builder.seed(loader);
        builder.root(library.roots[main].as_ref()?);
        builder.site.keys.warn_of_unwritten(&builder.site.blackboard, builder.site.faults);
        let Builder { site, nodes, infos, .. } = builder;
        Some(Loaded {
            outline: Arc::new(Outline::new(library.ids[main].clone(), infos)),
            warnings: Diagnostics::default(),
            tree: Tree::new(nodes.into_iter().collect::<Option<_>>()?, site.blackboard),
            readiness: site.readiness,
        })
    });
    let is_check = matches!(purpose, Purpose::Check { .. });
    faults.lenient = !is_check;
    for &tree in &library.unused {
        survey.measure(tree).map(drop).unwrap_or_else(|fault| faults.error(fault));
    }
    let aliases = catalog.kinds().filter(|_| is_check).filter_map(|kind| match &kind.body {
        Body::Alias(alias) => alias.sample(kind, catalog.registry),
        _ => None,
    });
    let aliases: Vec<_> = aliases.collect();
    for root in library.unused.iter().filter_map(|&tree| library.roots[tree].as_ref()).chain(&aliases) {
        Builder::new(library, purpose, false, 0, faults).root(root);
    }
    loaded
}

/// What the nodes of one tree are built against.
pub(super) struct Site<'a> {
    pub purpose: Purpose<'a>,
    /// False for a tree that is built only to find its faults.
    pub is_main: bool,
    pub faults: &'a mut Faults,
    pub blackboard: Blackboard,
    pub keys: KeyUse,
    pub readiness: Vec<Readiness>,
}

struct Builder<'a> {
    library: &'a Library<'a>,
    site: Site<'a>,
    /// In the order of storage. A node's place is reserved when its parent is built.
    nodes: Vec<Option<Node>>,
    infos: Vec<NodeInfo>,
}

impl<'a> Builder<'a> {
    fn new(
        library: &'a Library,
        purpose: Purpose<'a>,
        is_main: bool,
        size: usize,
        faults: &'a mut Faults,
    ) -> Self {
        let (blackboard, keys, readiness) = Default::default();
        let site = Site { purpose, is_main, faults, blackboard, keys, readiness };
        Self { library, site, nodes: Vec::with_capacity(size), infos: Vec::with_capacity(size) }
    }

    fn seed(&mut self, loader: &Loader) {
        let Site { blackboard, keys, .. } = &mut self.site;
        for (key, value) in &loader.entries {
            let slot = blackboard.resolve(Scope::ROOT, key);
            keys.write(slot);
            // No port has given the entry a type yet, so it takes any value.
            let _ = blackboard.set(slot, value.clone());
        }
        loader.supplied.iter().for_each(|key| keys.write(blackboard.resolve(Scope::ROOT, key)));
    }

    fn root(&mut self, root: &Definition) {
        self.nodes.push(None);
        self.place(root, 0, 1, None, Scope::ROOT);
    }

    /// Builds a node at `at`, and all below it at the end of the storage.
    fn place(
        &mut self,
        definition: &Definition,
        at: usize,
        siblings: usize,
        parent: Option<NodeId>,
        scope: Scope,
    ) -> Traits {
        let (children, inner_scope) = match definition.role {
            _ if self.site.faults.is_hopeless() => return Traits::default(),
            Role::SubTree(tree, sharing) if self.site.is_main => {
                (self.library.roots[tree as usize].as_slice(), self.enter_subtree(definition, sharing, scope))
            }
            _ => (definition.children.as_slice(), scope),
        };
        let (id, first) = (NodeId(self.infos.len() as u32), self.nodes.len());
        let gap = (!children.is_empty()).then_some(first - at - 1);
        let own = self.make(definition, at, siblings, gap, parent, scope);
        if children.is_empty() {
            return own;
        }
        self.nodes.resize_with(first + children.len(), || None);
        let place = |(index, child)| self.place(child, first + index, children.len(), Some(id), inner_scope);
        let below: Vec<_> = children.iter().enumerate().map(place).collect();
        lint::parent(definition, own, &below, &self.infos, self.site.faults)
    }

    /// Kept out of the recursion, to keep its stack small.
    #[inline(never)]
    fn make(
        &mut self,
        definition: &Definition,
        at: usize,
        siblings: usize,
        gap: Option<usize>,
        parent: Option<NodeId>,
        scope: Scope,
    ) -> Traits {
        let id = NodeId(self.infos.len() as u32);
        self.infos.push(NodeInfo {
            id: definition.id.clone(),
            name: definition.name.clone(),
            category: definition.category,
            parent,
            scope,
            attributes: definition.written.clone(),
            file: self.site.faults.sources[definition.place.source].name.clone(),
            line: definition.line,
        });
        let built = match (definition.role, self.site.purpose) {
            (Role::Node(kind), _) => self.site.node(definition, kind, scope).unwrap_or_else(|fault| {
                self.site.faults.error(fault);
                Built::placeholder()
            }),
            (Role::SubTree(..), _) => Built::node(MapResult::<true, false>),
            (Role::StandIn(part), Purpose::Rehearse(cast)) => {
                self.site.touch_keys(definition, scope);
                cast.stand_in(part, &definition.name)
            }
            _ => {
                self.site.touch_keys(definition, scope);
                Built::placeholder()
            }
        };
        let traits = Traits::of(id, definition, &built);
        let hooks = self.site.hooks(definition, scope);
        let behavior =
            if hooks.is_empty() { built.behavior } else { Box::new(Hooked::new(built.behavior, hooks)) };
        self.nodes[at] = Some(Node::new(behavior, id, siblings, gap));
        traits
    }

    /// Makes the scope of one instance of a subtree.
    #[inline(never)]
    fn enter_subtree(&mut self, definition: &Definition, sharing: Sharing, outer: Scope) -> Scope {
        if sharing == Sharing::Whole {
            return outer;
        }
        let Site { blackboard, keys, .. } = &mut self.site;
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
}

impl Site<'_> {
    fn node(&mut self, definition: &Definition, kind: &Kind, scope: Scope) -> Result<Built, Fault> {
        for attribute in &definition.attributes {
            self.declare(attribute, definition, kind, scope);
        }
        match (&kind.body, self.purpose) {
            (Body::Builder(build), _) => build(&mut Spec::new(definition, kind, scope, self)),
            (_, Purpose::Check { .. }) => Ok(Built::placeholder()),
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
        let slot = self.blackboard.resolve(scope, key);
        if port.direction == Direction::Input {
            self.keys.read(slot, attribute.place)
        } else {
            self.keys.write(slot)
        }
        if let Err(first) = self.blackboard.declare(slot, port.value_type) {
            let (node, port, wanted, first) =
                (&definition.name, &attribute.name, port.value_type.name(), first.name());
            let message = format_args!(
                "the port `{port}` of `{node}` takes {wanted}, but another port makes `{key}` {first}"
            );
            self.faults.error(attribute.fault(message));
        }
    }

    /// Takes each key of a node whose ports are not known as one that it may write.
    fn touch_keys(&mut self, definition: &Definition, scope: Scope) {
        for key in definition.attributes.iter().filter_map(Attribute::key) {
            self.keys.write(self.blackboard.resolve(scope, key));
        }
    }

    fn hooks(&mut self, definition: &Definition, scope: Scope) -> Vec<(Hook, crate::script::Script)> {
        let compile = |attribute: &Attribute| {
            let hook = Hook::named(&attribute.name)?;
            self.compile(attribute, scope, None)
                .map(|script| (hook, script))
                .map_err(|fault| self.faults.error(fault))
                .ok()
        };
        definition.attributes.iter().filter_map(compile).collect()
    }
}
