//! Elements to definitions: each element gets its kind, and its attributes and children are checked against it.

use std::ops::RangeInclusive;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::document::{Document, TreeSource};
use super::purpose::Purpose;
use super::{attributes, format3};
use crate::blackboard::{FromValue, Text, Value};
use crate::catalog::{Body, Catalog, Kind, Port, Provider, is_ros_leaf};
use crate::source::xml::{Attribute, Element};
use crate::source::{Fault, Faults, Place};
use crate::tree::Category;

/// How a subtree's keys relate to its parent's, beyond its remaps.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sharing {
    Isolated,
    Autoremap,
    /// One blackboard, private keys included.
    Whole,
}

#[derive(Clone, Copy)]
pub(super) enum Role<'a> {
    Node(&'a Kind),
    /// An instance of the tree with this index.
    SubTree(u32, Sharing),
    /// A leaf that the stand-in with this index replaces.
    StandIn(usize),
    /// Unknown or faulty, so nothing can be said of its ports.
    Opaque,
}

/// One element of a tree, checked. All instances of a subtree share their definitions.
pub(super) struct Definition<'a> {
    pub id: Text,
    pub name: Text,
    pub category: Category,
    pub role: Role<'a>,
    /// Its ports and hooks, with a manifest's ports replaced by what they stand for.
    pub attributes: Vec<Attribute>,
    /// The attributes as they were written.
    pub written: Arc<[(Text, Text)]>,
    pub children: Vec<Definition<'a>>,
    pub place: Place,
    pub line: u32,
}

impl<'a> Definition<'a> {
    /// A use of a manifest's node, by which it is checked even if no tree uses it.
    pub fn sample(kind: &Kind, catalog: &'a Catalog) -> Option<Self> {
        let Body::Alias(alias) = &kind.body else { return None };
        let leaf = catalog.registry.get(alias.leaf)?;
        Some(Self {
            id: kind.id.clone(),
            name: kind.id.clone(),
            category: kind.category,
            role: Role::Node(leaf),
            attributes: alias.sample(&leaf.ports)?,
            written: Arc::new([]),
            children: Vec::new(),
            place: alias.place,
            line: 0,
        })
    }

    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|attribute| attribute.name == name)
    }
}

/// All the trees of a load.
pub(super) struct Library<'a> {
    pub ids: IndexSet<Text>,
    /// The root of each tree, unless the tree is malformed.
    pub roots: Vec<Option<Definition<'a>>>,
    pub main: Option<usize>,
    /// The trees that the main one does not reach.
    pub unused: Vec<usize>,
}

pub(super) fn define<'a>(
    document: Document,
    catalog: &'a Catalog,
    purpose: Purpose,
    faults: &mut Faults,
) -> Library<'a> {
    let Document { trees, main, subtree_ports } = document;
    let (ids, mut sources): (IndexSet<_>, Vec<_>) =
        trees.into_iter().map(|(id, tree)| (id, Some(tree))).unzip();
    let mut roots: Vec<_> = sources.iter().map(|_| None).collect();
    let mut definer = Definer {
        catalog,
        purpose,
        faults,
        ids: &ids,
        subtree_ports,
        is_format3: false,
        reached: main.into_iter().collect(),
        subtree_names: FxHashSet::default(),
        nothing: Arc::new([]),
    };
    while let Some(tree) = definer.reached.pop() {
        if let Some(source) = sources[tree].take() {
            roots[tree] = definer.tree(source);
        }
    }
    definer.faults.lenient = !matches!(purpose, Purpose::Check { .. });
    let mut unused = Vec::new();
    for (tree, source) in sources.into_iter().enumerate().filter_map(|(tree, source)| Some((tree, source?))) {
        roots[tree] = definer.tree(source);
        unused.push(tree);
    }
    faults.lenient = false;
    Library { ids, roots, main, unused }
}

struct Definer<'a, 'b> {
    catalog: &'a Catalog<'a>,
    purpose: Purpose<'b>,
    faults: &'b mut Faults,
    ids: &'b IndexSet<Text>,
    subtree_ports: FxHashMap<Text, Vec<Port>>,
    is_format3: bool,
    /// The trees that SubTree elements have named.
    reached: Vec<usize>,
    subtree_names: FxHashSet<Text>,
    nothing: Arc<[(Text, Text)]>,
}

impl<'a> Definer<'a, '_> {
    fn tree(&mut self, TreeSource { element, is_format3 }: TreeSource) -> Option<Definition<'a>> {
        self.is_format3 = is_format3;
        self.subtree_names = FxHashSet::default();
        let is_whole = self.check_children("a <BehaviorTree>", &element, &(1..=1));
        self.definitions(element.children).pop().filter(|_| is_whole)
    }

    fn definitions(&mut self, elements: Vec<Element>) -> Vec<Definition<'a>> {
        let mut definitions = Vec::with_capacity(elements.len());
        for mut element in elements {
            if self.faults.is_hopeless() {
                break;
            }
            definitions.push(self.definition(&mut element));
            if let Some(definition) = definitions.last_mut().filter(|_| !element.children.is_empty()) {
                definition.children = self.definitions(element.children);
            }
        }
        definitions
    }

    /// The element's definition, without its children. Kept out of the recursion, to keep its stack small.
    #[inline(never)]
    fn definition(&mut self, element: &mut Element) -> Definition<'a> {
        let is_tree = |id: &str| self.ids.contains(id) && self.catalog.get(id).is_none();
        let shares_blackboard = format3::translate(element, self.is_format3, is_tree, self.faults);
        let tagged = Category::from_tag(&element.tag);
        let id = self.take_id(element, tagged.is_some());
        let name = element.take_attribute("name").filter(|name| !name.value.is_empty());
        let written = match element.attributes.as_slice() {
            [] => self.nothing.clone(),
            all => all.iter().map(|attribute| (attribute.name.clone(), attribute.value.clone())).collect(),
        };
        let guessed = tagged.unwrap_or(match element.children.len() {
            0 => Category::Action,
            1 => Category::Decorator,
            _ => Category::Control,
        });
        let shown = name.as_ref().map(|name| &name.value).or(id.as_ref()).unwrap_or(&element.tag).clone();
        let (role, category) = match &id {
            None => (Role::Opaque, guessed),
            Some(id) if guessed == Category::SubTree => {
                (self.subtree(id, name, shares_blackboard, element), guessed)
            }
            Some(id) => self.node(id, &shown, guessed, element),
        };
        attributes::check_hooks(element, self.faults);
        let (id, attributes) = (id.unwrap_or_default(), std::mem::take(&mut element.attributes));
        let (place, line) = (element.place, element.line);
        Definition { id, name: shown, category, role, attributes, written, children: Vec::new(), place, line }
    }

    fn take_id(&mut self, element: &mut Element, is_explicit: bool) -> Option<Text> {
        if is_explicit {
            element.require("ID").map_err(|fault| self.faults.malformed(fault)).ok()?;
            return element.take_attribute("ID").map(|id| id.value);
        }
        if let Some(id) = element.take_attribute("ID") {
            self.faults.error(
                id.fault(format_args!("<{}> takes no `ID`; an instance is named with `name`", element.tag)),
            );
        }
        Some(element.tag.clone())
    }

    fn node(
        &mut self,
        id: &Text,
        name: &str,
        guessed: Category,
        element: &mut Element,
    ) -> (Role<'a>, Category) {
        let kind = self.catalog.get(id);
        let is_built_in = kind.is_some_and(|kind| kind.provider != Provider::User && !is_ros_leaf(id));
        let category = kind.map_or(guessed, |kind| kind.category);
        let is_rehearsed =
            matches!(self.purpose, Purpose::Rehearse(_)) && category.is_leaf() && element.children.is_empty();
        if let (true, Purpose::Rehearse(stand_ins)) = (is_rehearsed, self.purpose)
            && let Some(index) = stand_ins.find(id, name, is_built_in)
        {
            return (Role::StandIn(index), category);
        }
        let role = match kind {
            None if matches!(self.purpose, Purpose::Check { allow_unknown: true }) => Role::Opaque,
            None => {
                let unscripted = if is_rehearsed { ", which has no outcomes" } else { "" };
                let fault = match self.ids.contains(id) {
                    true => Fault::at(
                        element.place,
                        format_args!("`{id}` is a tree; write <SubTree ID=\"{id}\"/>"),
                    ),
                    false => Fault::at(element.place, format_args!("unknown node `{id}`{unscripted}"))
                        .suggest(id, self.catalog.kinds().map(|kind| kind.id.as_str()).chain(["SubTree"])),
                };
                self.faults.malformed(fault);
                Role::Opaque
            }
            Some(_) if is_rehearsed && !is_built_in => {
                self.faults
                    .error(Fault::at(element.place, format_args!("the leaf `{name}` has no outcomes")));
                Role::Opaque
            }
            Some(kind) => self.known(kind, element),
        };
        (role, category)
    }

    fn known(&mut self, mut kind: &'a Kind, element: &mut Element) -> Role<'a> {
        let is_whole = self.check_children(format_args!("`{}`", kind.id), element, &kind.children);
        let mut is_complete = attributes::check(kind, element, self.is_format3, self.faults);
        if let Body::Alias(alias) = &kind.body {
            alias.expand(element);
            let Some(leaf) = self.catalog.registry.get(alias.leaf) else { return Role::Opaque };
            is_complete = is_complete && attributes::check(leaf, element, false, self.faults);
            kind = leaf;
        }
        if is_whole && is_complete { Role::Node(kind) } else { Role::Opaque }
    }

    fn subtree(
        &mut self,
        id: &Text,
        name: Option<Attribute>,
        shares_blackboard: bool,
        element: &mut Element,
    ) -> Role<'a> {
        let is_whole = self.check_children("a <SubTree>", element, &(0..=0));
        if let Some(name) = name.filter(|name| !self.subtree_names.insert(name.value.clone())) {
            self.faults
                .error(name.fault(format_args!("this tree already has a subtree named `{}`", name.value)));
        }
        let autoremap = element.take_attribute("_autoremap").is_some_and(|attribute| {
            let parsed = bool::from_value(&Value::Text(attribute.value.clone()));
            parsed.map_err(|cause| self.faults.error(attribute.fault(format_args!("`_autoremap`: {cause}"))))
                == Ok(true)
        });
        if let Some(ports) = self.subtree_ports.get(id).filter(|_| !autoremap) {
            attributes::complete_subtree(id, ports, element, self.faults);
        }
        let Some(tree) = self.ids.get_index_of(id) else {
            self.faults.error(
                Fault::at(element.place, format_args!("there is no tree `{id}`")).suggest(id, self.ids),
            );
            return Role::Opaque;
        };
        self.reached.push(tree);
        match (is_whole, shares_blackboard, autoremap) {
            (false, ..) => Role::Opaque,
            (_, true, _) => Role::SubTree(tree as u32, Sharing::Whole),
            (_, _, true) => Role::SubTree(tree as u32, Sharing::Autoremap),
            _ => Role::SubTree(tree as u32, Sharing::Isolated),
        }
    }

    fn check_children(
        &mut self,
        what: impl std::fmt::Display,
        element: &Element,
        allowed: &RangeInclusive<usize>,
    ) -> bool {
        let count = element.children.len();
        if allowed.contains(&count) {
            return true;
        }
        let wanted = match (*allowed.start(), *allowed.end()) {
            (_, 0) => "no children".to_owned(),
            (1, 1) => "one child".to_owned(),
            (1, usize::MAX) => "at least one child".to_owned(),
            (least, usize::MAX) => format!("at least {least} children"),
            (least, most) if least == most => format!("{least} children"),
            (least, most) if least + 1 == most => format!("{least} or {most} children"),
            (least, most) => format!("{least} to {most} children"),
        };
        self.faults
            .malformed(Fault::at(element.place, format_args!("{what} takes {wanted}, but has {count}")));
        false
    }
}
