//! Elements to definitions: each element gets its kind, and its attributes and children are checked against it.

mod templates;

use std::ops::RangeInclusive;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::document::{Document, TreeSource};
use super::folders::Index;
use super::purpose::{Candidate, Purpose};
use super::{attributes, format3, lookup, unknown};
use crate::blackboard::{Constants, FromValue, Text, Value};
use crate::catalog::{
    Arguments, Body, Catalog, Kind, ONLY_FORMAT3, Port, Provider, is_port, needs_ros, spell,
};
use crate::source::xml::{Attribute, Element};
use crate::source::{Fault, Faults, Place, limits};
use crate::tree::Category;
use templates::{Expanded, Expansion};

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
    /// A leaf that the stub with this index replaces.
    Stub(usize),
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
    pub arguments: Option<Box<Arguments>>,
    /// For a use of a template, its piece of tree.
    pub children: Vec<Definition<'a>>,
    /// For a child that templates were given, how many of those it is written outside of.
    pub outside: u16,
    pub place: Place,
    pub line: u32,
}

impl Definition<'_> {
    /// Whether it stands for a piece of tree, which is its one child.
    pub fn is_template(&self) -> bool {
        matches!(self.role, Role::Node(Kind { body: Body::Template(_), .. })) && !self.has_stand_in()
    }

    /// Whether a stub with its ports takes its place.
    pub fn has_stand_in(&self) -> bool {
        self.arguments.as_ref().is_some_and(|arguments| arguments.stub.is_some())
    }

    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|attribute| attribute.name == name)
    }
}

/// All the trees of a load.
pub(super) struct TreeSet<'a> {
    pub ids: IndexSet<Text>,
    /// The root of each tree, unless the tree is malformed.
    pub roots: Vec<Option<Definition<'a>>>,
    pub main: Option<usize>,
    /// The trees that the main one does not reach.
    pub unused: Vec<usize>,
    /// For a check, one use of each node of the manifests.
    pub samples: Vec<Definition<'a>>,
}

pub(super) fn define<'a>(
    document: Document,
    catalog: &'a Catalog,
    purpose: Purpose,
    allow_unknown: bool,
    faults: &mut Faults,
) -> TreeSet<'a> {
    let Document { trees, main, subtree_ports, searched, .. } = document;
    let (ids, mut sources): (IndexSet<_>, Vec<_>) =
        trees.into_iter().map(|(id, tree)| (id, Some(tree))).unzip();
    let mut leaves = FxHashSet::default();
    if matches!(purpose, Purpose::Rehearse(_)) && ids.len() > 1 {
        sources.iter().flatten().for_each(|source| name_leaves(&source.element, &mut leaves));
    }
    let mut roots: Vec<_> = sources.iter().map(|_| None).collect();
    let mut definer = Definer {
        catalog,
        purpose,
        faults,
        ids: &ids,
        subtree_ports,
        is_format3: false,
        reached: main.into_iter().collect(),
        allow_unknown,
        searched,
        nothing: Arc::new([]),
        expansions: Vec::new(),
        expanded: Expanded::default(),
        depth: 0,
        is_sample: false,
        leaves,
        has_stubs: false,
    };
    while let Some(tree) = definer.reached.pop() {
        if let Some(source) = sources[tree].take() {
            roots[tree] = definer.tree(source);
        }
    }
    definer.faults.lenient = !matches!(purpose, Purpose::Check);
    let mut unused = Vec::new();
    if definer.has_stubs {
        // The leaves of a tree that is stubbed need no outcomes.
        sources.clear();
    }
    for (tree, source) in sources.into_iter().enumerate().filter_map(|(tree, source)| Some((tree, source?))) {
        roots[tree] = definer.tree(source);
        unused.push(tree);
    }
    let checked = catalog.kinds().filter(|_| matches!(purpose, Purpose::Check));
    let samples = checked.filter_map(|kind| definer.sample(kind)).collect();
    faults.lenient = false;
    TreeSet { ids, roots, main, unused, samples }
}

/// Adds the names and IDs of the leaves in `tree` to `names`.
fn name_leaves(tree: &Element, names: &mut FxHashSet<Text>) {
    let mut pending: Vec<_> = tree.children.iter().collect();
    while let Some(element) = pending.pop() {
        pending.extend(&element.children);
        if element.children.is_empty() && !element.tag.starts_with("SubTree") {
            let written = ["ID", "name"].into_iter().filter_map(|name| element.attribute(name));
            names.extend(written.map(|attribute| &attribute.value).chain([&element.tag]).cloned());
        }
    }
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
    allow_unknown: bool,
    searched: Option<Index>,
    nothing: Arc<[(Text, Text)]>,
    /// The templates that the current element is written in, the outermost first.
    expansions: Vec<Expansion>,
    expanded: Expanded,
    /// How many elements lie around the current one.
    depth: usize,
    is_sample: bool,
    /// In a rehearsal, the names that mean a leaf even where a subtree has them too.
    leaves: FxHashSet<Text>,
    has_stubs: bool,
}

impl<'a> Definer<'a, '_> {
    fn tree(&mut self, TreeSource { element, is_format3 }: TreeSource) -> Option<Definition<'a>> {
        self.is_format3 = is_format3;
        let is_whole = self.check_children("a <BehaviorTree>", &element, &(1..=1));
        self.definitions(element.children).pop().filter(|_| is_whole)
    }

    fn definitions(&mut self, elements: Vec<Element>) -> Vec<Definition<'a>> {
        let mut definitions = Vec::with_capacity(elements.len());
        for mut element in elements {
            if self.faults.is_hopeless() {
                break;
            }
            let left = self.leave_for(&mut element);
            let inside = self.expansions.len();
            definitions.push(self.definition(&mut element, left.len() as u16));
            // A tree that nests deeper is refused when it is measured.
            let goes_deeper = !element.children.is_empty() && self.depth <= limits::DEPTH;
            if let Some(definition) = definitions.last_mut().filter(|_| goes_deeper) {
                self.depth += 1;
                definition.children = self.definitions(element.children);
                self.depth -= 1;
            }
            if self.expansions.len() > inside {
                self.leave();
            }
            self.resume(left);
        }
        definitions
    }

    /// The element's definition, without its children. Kept out of the recursion, to keep its stack small.
    #[inline(never)]
    fn definition(&mut self, element: &mut Element, outside: u16) -> Definition<'a> {
        let written_id = element.attribute("ID").map_or(&element.tag, |id| &id.value);
        let own = self.catalog.own(written_id, self.is_format3);
        let is_tree = |id: &str| self.ids.contains(id) && self.catalog.get(id).is_none();
        let has_old_name = own.is_some_and(|kind| ONLY_FORMAT3.contains(&kind.id.as_str()));
        let shares_blackboard =
            !has_old_name && format3::translate(element, self.is_format3, is_tree, self.faults);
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
        let mut arguments = None;
        let (role, category) = match &id {
            None => (Role::Opaque, guessed),
            _ if self.is_sample && (guessed == Category::SubTree || templates::is_open(element, own)) => {
                (Role::Opaque, guessed)
            }
            Some(id) if guessed == Category::SubTree => {
                (self.subtree(id, &shown, shares_blackboard, element), guessed)
            }
            Some(id) => self.node(id, own, &shown, guessed, element, &mut arguments),
        };
        attributes::check_hooks(element, self.faults);
        let (id, attributes) = (id.unwrap_or_default(), std::mem::take(&mut element.attributes));
        let (place, line) = (element.place, element.line);
        let (name, children) = (shown, Vec::new());
        Definition {
            id,
            name,
            category,
            role,
            attributes,
            written,
            arguments,
            children,
            outside,
            place,
            line,
        }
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
        own: Option<&'a Kind>,
        name: &str,
        guessed: Category,
        element: &mut Element,
        arguments: &mut Option<Box<Arguments>>,
    ) -> (Role<'a>, Category) {
        let kind = own.or_else(|| self.catalog.other(id));
        let kind = kind.filter(|kind| {
            !(self.allow_unknown && unknown::is_namesake(kind, element, self.is_format3, self.faults))
        });
        if let (None, true, Some(place)) = (own, self.expansions.is_empty(), self.catalog.place(id)) {
            let place = self.faults.name_place(place);
            let message =
                format_args!("in this file's format, `{id}` is the built-in node, not the one at {place}");
            self.faults.warn(Fault::at(element.place, message));
        }
        let is_built_in =
            kind.is_some_and(|kind| kind.is_logic() || (kind.provider != Provider::User && !needs_ros(id)));
        let category = kind.map_or(guessed, |kind| kind.category);
        let is_rehearsed =
            matches!(self.purpose, Purpose::Rehearse(_)) && category.is_leaf() && element.children.is_empty();
        let is_template = kind.is_some_and(|kind| matches!(kind.body, Body::Template(_)));
        if let (Purpose::Rehearse(stubs), Some(kind)) = (self.purpose, kind)
            && let Some(category) = self.library_leaf(kind, element)
            && let Some(index) = stubs.find_whole(&Candidate { id, name, category, is_built_in: false })
        {
            let is_complete =
                attributes::check(kind, element, self.is_format3, &self.catalog.constants, self.faults);
            arguments.get_or_insert_default().stub = Some(index);
            return (if is_complete { Role::Node(kind) } else { Role::Opaque }, category);
        }
        if let (true, Purpose::Rehearse(stubs)) = (is_rehearsed || is_template, self.purpose)
            && let Some(index) = stubs.find(&Candidate { id, name, category, is_built_in })
        {
            let Some(kind) = kind.filter(|_| stubs.keeps_ports(index) && !is_built_in) else {
                element.children.clear();
                self.has_stubs |= is_template;
                return (Role::Stub(index), if category.is_leaf() { category } else { Category::Action });
            };
            let role = self.known(kind, element, arguments).map_err(|fault| self.faults.error(fault));
            arguments.get_or_insert_default().stub = Some(index);
            return (role.unwrap_or(Role::Opaque), category);
        }
        let role = match kind {
            _ if self.allow_unknown
                && unknown::is_passed_over(id, kind, element, self.purpose, self.faults) =>
            {
                Role::Opaque
            }
            None if self.catalog.may_have_lost(id) => Role::Opaque,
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
                self.faults.malformed(self.catalog.advice.into_iter().fold(fault, Fault::note));
                Role::Opaque
            }
            Some(_) if is_rehearsed && !is_built_in => {
                self.faults
                    .error(Fault::at(element.place, format_args!("the leaf `{name}` has no outcomes")));
                Role::Opaque
            }
            Some(kind) => self.known(kind, element, arguments).unwrap_or_else(|fault| {
                self.faults.error(fault);
                Role::Opaque
            }),
        };
        (role, category)
    }

    /// The class of leaf that this use of a library's piece of tree amounts to, if it only asks something of ROS.
    /// One that tells its outcome does more than a leaf can, since it tells of a halt too.
    fn library_leaf(&self, kind: &Kind, element: &Element) -> Option<Category> {
        let Body::Template(template) = &kind.body else { return None };
        let file = &self.faults.sources[template.root.place.source].name;
        let is_leaf = *kind.children.end() == 0
            && element.children.is_empty()
            && element.attribute("outcome").is_none();
        let mut tags = FxHashSet::default();
        if is_leaf && file.starts_with(crate::tree::Outline::LIBRARY_FILE) {
            name_leaves(&template.root, &mut tags);
            tags.insert(template.root.tag.clone());
        }
        let classes = [
            ("RosAction", Category::Action),
            ("RosService", Category::Action),
            ("RosSubscribe", Category::Condition),
        ];
        classes.into_iter().find(|(tag, _)| tags.contains(*tag)).map(|(_, category)| category)
    }

    fn known(
        &mut self,
        mut kind: &'a Kind,
        element: &mut Element,
        arguments: &mut Option<Box<Arguments>>,
    ) -> Result<Role<'a>, Fault> {
        let constants = &self.catalog.constants;
        let is_whole = self.check_children(format_args!("`{}`", kind.id), element, &kind.children);
        let mut is_complete = attributes::check(kind, element, self.is_format3, constants, self.faults);
        match &kind.body {
            Body::Alias(alias) => {
                *arguments = Some(alias.expand(kind, element)?.into());
                let Some(leaf) = self.catalog.registry.get(alias.leaf) else { return Ok(Role::Opaque) };
                is_complete = is_complete
                    && attributes::check(leaf, element, false, &Constants::default(), self.faults);
                kind = leaf;
            }
            Body::Template(template) if is_whole && is_complete => self.expand(kind, template, element)?,
            _ => {}
        }
        let units = kind.ports.iter().filter_map(|port| Some((port.name.clone(), port.unit?)));
        units.for_each(|unit| arguments.get_or_insert_default().units.push(unit));
        Ok(if is_whole && is_complete { Role::Node(kind) } else { Role::Opaque })
    }

    fn subtree(&mut self, id: &Text, name: &str, shares_blackboard: bool, element: &mut Element) -> Role<'a> {
        let is_whole = self.check_children("a <SubTree>", element, &(0..=0));
        let autoremap = element.take_attribute("_autoremap").is_some_and(|attribute| {
            let parsed = bool::from_value(&Value::Text(attribute.value.clone()));
            parsed.map_err(|cause| self.faults.error(attribute.fault(format_args!("`_autoremap`: {cause}"))))
                == Ok(true)
        });
        if let Some(ports) = self.subtree_ports.get(id).filter(|_| !autoremap) {
            attributes::complete_subtree(id, ports, element, self.faults);
        }
        let [own_id, own_name] =
            [id.as_str(), name].map(|name| if self.leaves.contains(name) { "" } else { name });
        let mut candidate =
            Candidate { id: own_id, name: own_name, category: Category::SubTree, is_built_in: true };
        if let Purpose::Rehearse(stubs) = self.purpose
            && let Some(index) = stubs.find(&candidate)
        {
            self.has_stubs |= self.ids.contains(id);
            return Role::Stub(index);
        }
        let Some(tree) = self.ids.get_index_of(id) else {
            let fault =
                lookup::missing(id, self.allow_unknown, element.place, self.ids, self.searched.as_ref());
            match self.allow_unknown {
                // The folders are not searched for a tree that will not run.
                _ if self.faults.lenient && self.searched.is_some() => {}
                true => self.faults.warn(fault),
                false => self.faults.error(fault),
            }
            let Purpose::Rehearse(stubs) = self.purpose else { return Role::Opaque };
            (candidate.id, candidate.name, candidate.is_built_in) = (id, name, false);
            return stubs.find(&candidate).map_or(Role::Opaque, Role::Stub);
        };
        self.reached.push(tree);
        for attribute in element.attributes.iter_mut().filter(|attribute| is_port(&attribute.name)) {
            if let Some(constant) = self.catalog.constants.get(&attribute.value) {
                attribute.value = spell(constant);
            }
        }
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
            .malformed(self.count_fault(element, format_args!("{what} takes {wanted}, but has {count}")));
        false
    }
}
