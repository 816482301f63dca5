//! Adds to a document the subtrees that it lacks, from the `trees` folders.
//!
//! Only the trees that are used are taken, so the rest of a folder cannot spoil a load.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::document::{self, Document, TreeSource};
use super::folders::Index;
use super::purpose::Purpose;
use crate::blackboard::Text;
use crate::catalog::{Body, Catalog};
use crate::source::{Fault, Faults, Place};

/// Looks up what the main tree needs, and for a check what every tree needs.
pub(super) fn complete(
    document: &mut Document,
    folders: &[PathBuf],
    catalog: &Catalog,
    purpose: Purpose,
    allow_unknown: bool,
    faults: &mut Faults,
) {
    if folders.is_empty() {
        return;
    }
    let (index, files, rivals, homes) = Default::default();
    let mut lookup = Lookup { document, folders, allow_unknown, faults, index, files, rivals, homes };
    if let Some((id, place)) = lookup.document.absent_main.take() {
        lookup.document.main = lookup.resolve(&id, place, None);
        if lookup.document.main.is_none() {
            lookup.faults.malformed(missing(
                &id,
                false,
                place,
                lookup.document.trees.keys(),
                lookup.index.as_ref(),
            ));
        }
    }
    let mut pending: Vec<_> = match purpose {
        Purpose::Check => (0..lookup.document.trees.len()).collect(),
        _ => lookup.document.main.into_iter().collect(),
    };
    let mut reached: FxHashSet<_> = pending.iter().copied().collect();
    while let Some(user) = pending.pop().filter(|_| !lookup.faults.is_hopeless()) {
        for (id, place) in uses(&lookup.document.trees[user], catalog) {
            pending.extend(lookup.resolve(&id, place, Some(user)).filter(|&tree| reached.insert(tree)));
        }
    }
    let Lookup { index, .. } = lookup;
    document.searched = Some(index.unwrap_or_default());
}

/// The IDs in a tree that can be those of subtrees, each with its first place.
fn uses(tree: &TreeSource, catalog: &Catalog) -> IndexMap<Text, Place> {
    let mut found = IndexMap::new();
    let mut templates = FxHashSet::default();
    let mut pending: Vec<_> =
        tree.element.children.iter().rev().map(|root| (root, tree.is_format3)).collect();
    while let Some((element, is_format3)) = pending.pop() {
        let id = element.attribute("ID").map_or(&element.tag, |id| &id.value);
        let is_subtree = ["SubTree", "SubTreePlus"].contains(&element.tag.as_str());
        match catalog.get(id).filter(|_| !is_subtree).map(|kind| &kind.body) {
            Some(Body::Template(template)) if templates.insert(id) => pending.push((&template.root, false)),
            // In format 3, a tree's ID can be used like a node's.
            None if is_subtree || (is_format3 && element.children.is_empty()) => {
                found.entry(id.clone()).or_insert(element.place);
            }
            _ => {}
        }
        pending.extend(element.children.iter().rev().map(|child| (child, is_format3)));
    }
    found
}

struct Lookup<'a> {
    document: &'a mut Document,
    folders: &'a [PathBuf],
    allow_unknown: bool,
    faults: &'a mut Faults,
    /// Read when the first subtree is missing.
    index: Option<Index>,
    /// The files that have been read, each with what it includes.
    files: FxHashMap<PathBuf, Document>,
    /// The files that were read only to be compared. Their faults are of no concern.
    rivals: FxHashMap<PathBuf, Document>,
    /// For each tree that has been added, the one of `files` that it came from.
    homes: FxHashMap<usize, PathBuf>,
}

impl Lookup<'_> {
    /// The index of the tree that `id` means in the tree `user`. That tree's own file is asked first.
    fn resolve(&mut self, id: &Text, place: Place, user: Option<usize>) -> Option<usize> {
        let home = user
            .and_then(|user| self.homes.get(&user))
            .filter(|home| self.files[*home].trees.contains_key(id))
            .cloned();
        if let Some((tree, _, present)) = self.document.trees.get_full(id) {
            let own = home.map(|home| &self.files[&home].trees[id]);
            if let Some(own) = own.filter(|own| !own.element.says_the_same(&present.element)) {
                let [own, present] = [own, present].map(|tree| self.faults.name_place(tree.element.place));
                self.report_rival(id, place, &present, &own, self.homes.contains_key(&tree));
            }
            return Some(tree);
        }
        let path = home.or_else(|| self.search(id, place))?;
        let file = self.file(&path);
        let (source, ports) = (file.trees.get(id)?.clone(), file.subtree_ports.get(id).cloned());
        self.document.subtree_ports.extend(ports.map(|ports| (id.clone(), ports)));
        let (tree, _) = self.document.trees.insert_full(id.clone(), source);
        self.homes.insert(tree, path);
        Some(tree)
    }

    /// The file to take `id` from. Reports any other that defines it differently.
    fn search(&mut self, id: &Text, place: Place) -> Option<PathBuf> {
        let index = self.index.get_or_insert_with(|| {
            Index::read(self.folders)
                .map_err(|cause| self.faults.error(Fault::at(place, cause)))
                .unwrap_or_default()
        });
        let user = Path::new(self.faults.sources[place.source].name.as_str());
        let mut definers = index.definers(id, user).into_iter();
        let (best_rank, best) = definers.next()?;
        let tree = self.file(&best).trees.get(id)?.element.clone();
        let differs = |(_, path): &(_, PathBuf)| {
            let read = || document::read_file(path, &mut Faults::default());
            let rival = self.rivals.entry(path.clone()).or_insert_with(read);
            rival.trees.get(id).is_none_or(|rival| !rival.element.says_the_same(&tree))
        };
        if let Some((rank, rival)) = definers.find(differs) {
            let (taken, rival) = (self.faults.name_place(tree.place), rival.display().to_string());
            self.report_rival(id, place, &taken, &rival, rank == best_rank);
        }
        Some(best)
    }

    /// With `is_tie`, no rule prefers either, so a tree that is to run is refused.
    fn report_rival(&mut self, id: &str, place: Place, taken: &str, rival: &str, is_tie: bool) {
        if is_tie && !self.allow_unknown {
            let message = format_args!("both {taken} and {rival} define the tree `{id}`");
            self.faults
                .error(Fault::at(place, message).note("rename one, or <include> the one that is meant"));
        } else {
            let message = format_args!("the tree `{id}` is taken from {taken}, but {rival} defines it too");
            self.faults.warn(Fault::at(place, message));
        }
    }

    fn file(&mut self, path: &Path) -> &Document {
        self.files.entry(path.into()).or_insert_with(|| document::read_file(path, self.faults))
    }
}

/// The fault of using a tree that is not in `known`, nor in the folders if any were searched.
pub(super) fn missing<'a>(
    id: &str,
    is_allowed: bool,
    place: Place,
    known: impl IntoIterator<Item = &'a Text>,
    searched: Option<&'a Index>,
) -> Fault {
    let others = searched.into_iter().flat_map(Index::ids);
    let instead = if is_allowed { ", so it is taken as a leaf" } else { "" };
    let fault = Fault::at(place, format_args!("there is no tree `{id}`{instead}"));
    let fault = fault.suggest(id, known.into_iter().chain(others).filter(|other| *other != id));
    match searched.map(|index| index.broken.first()) {
        None => fault.note("--trees or the parameter `trees` names folders to look in"),
        Some(Some(file)) => fault.note(format_args!("it may be in {}, which is broken", file.display())),
        Some(None) => fault,
    }
}
