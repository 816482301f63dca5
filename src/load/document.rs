//! The trees of a file and of all that it includes.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::folders::{Index, identity};
use super::purpose::Purpose;
use crate::blackboard::Text;
use crate::catalog::{Port, model};
use crate::source::xml::{self, Element};
use crate::source::{Fault, Faults, Place, limits};

#[derive(Clone)]
pub(super) struct TreeSource {
    /// The `<BehaviorTree>`.
    pub element: Element,
    pub is_format3: bool,
}

#[derive(Default)]
pub(super) struct Document {
    pub trees: IndexMap<Text, TreeSource>,
    /// Which of the trees is to run. If none, a fault says why.
    pub main: Option<usize>,
    /// The ID of a main tree that is yet to be looked up in the folders.
    pub absent_main: Option<(Text, Place)>,
    /// The ports that `<TreeNodesModel>` gives to subtrees.
    pub subtree_ports: FxHashMap<Text, Vec<Port>>,
    /// What the folders of trees hold, if there are any.
    pub searched: Option<Index>,
}

/// Reads `tree`: XML text, a path or a `package://` name. `None` if nothing could be read.
pub(super) fn read(
    tree: &str,
    main: Option<&str>,
    has_folders: bool,
    purpose: Purpose,
    faults: &mut Faults,
) -> Option<Document> {
    let mut reader = DocumentReader::new(faults);
    let sought = main.filter(|_| has_folders);
    let tree = if sought.is_some() && tree.trim().is_empty() { r#"<root BTCPP_format="4"/>"# } else { tree };
    let text = tree.trim_start_matches('\u{feff}').trim_start();
    let root = if text.is_empty() {
        Err(Fault::at(None, "no tree is given"))
    } else if text.starts_with('<') {
        let source =
            reader.faults.sources.add("<text>".into(), tree, false).map_err(|cause| Fault::at(None, cause));
        source.and_then(|source| reader.source(source, Path::new("")))
    } else {
        crate::ament::locate(tree)
            .map_err(|cause| Fault::at(None, cause))
            .and_then(|path| reader.file(&path, None))
    };
    let DocumentReader { faults, mut document, .. } = reader;
    let root = root.map_err(|fault| faults.malformed(fault)).ok()?;
    if let Some(id) = sought.filter(|id| !document.trees.contains_key(*id)) {
        return Some(Document { absent_main: Some((id.into(), root.place)), ..document });
    }
    if document.trees.is_empty() {
        faults.malformed(Fault::at(root.place, "there is no <BehaviorTree>"));
        return None;
    }
    let named = root.attribute("main_tree_to_execute").map(|main| (main.value.as_str(), main.place));
    document.main = match main.map(|main| (main, root.place)).or(named) {
        Some((id, place)) => {
            let missing = || Fault::at(place, format_args!("there is no tree `{id}`")).suggest(id, document.trees.keys());
            document.trees.get_index_of(id).ok_or_else(missing).map_err(|fault| faults.malformed(fault)).ok()
        }
        None => outermost_tree(&document)
            .map_err(|candidates| {
                let message = format_args!(
                    "`main_tree_to_execute`, the parameter `main_tree` or --main must say which tree to run: {candidates}"
                );
                // Such a file is sound, as a library.
                let report = if matches!(purpose, Purpose::Check) { Faults::warn } else { Faults::malformed };
                report(faults, Fault::at(root.place, message));
            })
            .ok(),
    };
    Some(document)
}

/// The trees of one file and of all that it includes, with none of them as the main one.
pub(super) fn read_file(path: &Path, faults: &mut Faults) -> Document {
    let mut reader = DocumentReader::new(faults);
    reader.file(path, None).map(drop).unwrap_or_else(|fault| reader.faults.malformed(fault));
    reader.document
}

/// The one tree that no other uses. If there is not exactly one, the error lists the candidates.
fn outermost_tree(document: &Document) -> Result<usize, String> {
    if document.trees.len() == 1 {
        return Ok(0);
    }
    let mut used = FxHashSet::default();
    let mut pending: Vec<_> = document.trees.values().flat_map(|tree| &tree.element.children).collect();
    while let Some(element) = pending.pop() {
        used.insert(element.attribute("ID").map_or(&element.tag, |id| &id.value));
        pending.extend(&element.children);
    }
    let ids = || document.trees.keys().map(Text::as_str);
    let unused: Vec<_> = document.trees.keys().enumerate().filter(|(_, id)| !used.contains(id)).collect();
    match unused[..] {
        [(only, _)] => Ok(only),
        [] => Err(ids().collect::<Vec<_>>().join(", ")),
        _ => Err(unused.iter().map(|(_, id)| id.as_str()).collect::<Vec<_>>().join(", ")),
    }
}

struct DocumentReader<'a> {
    faults: &'a mut Faults,
    document: Document,
    /// The chain of files that are being read.
    open: Vec<PathBuf>,
    done: FxHashSet<PathBuf>,
}

impl<'a> DocumentReader<'a> {
    fn new(faults: &'a mut Faults) -> Self {
        Self { faults, document: Document::default(), open: Vec::new(), done: FxHashSet::default() }
    }

    /// Reads a file, and returns its `<root>` without the children.
    fn file(&mut self, path: &Path, included_at: Option<Place>) -> Result<Element, Fault> {
        let source = self.faults.sources.add_file(path).map_err(|cause| Fault::at(included_at, cause))?;
        self.open.push(identity(path));
        let root = self.source(source, path.parent().unwrap_or(path));
        self.done.extend(self.open.pop());
        root
    }

    fn source(&mut self, source: u32, folder: &Path) -> Result<Element, Fault> {
        let mut root = xml::parse(source, &mut self.faults.sources)?;
        if root.tag != "root" {
            return Err(Fault::at(
                root.place,
                format_args!("the top element must be <root>, not <{}>", root.tag),
            ));
        }
        let is_format3 =
            root.attribute("BTCPP_format").is_none_or(|format| format.value.trim().starts_with('3'));
        let mut children = std::mem::take(&mut root.children);
        // Includes come first, so that the including file's trees win.
        children.sort_by_key(|child| child.tag != "include");
        for child in children {
            let result = match child.tag.as_str() {
                _ if self.faults.is_hopeless() => break,
                "include" => self.include(&child, folder),
                "BehaviorTree" => self.add_tree(TreeSource { element: child, is_format3 }),
                "TreeNodesModel" => {
                    for (id, mut ports) in model::subtree_ports(&child) {
                        // Format 3 has no mandatory ports.
                        ports.retain(|port| !is_format3 || port.default.is_some());
                        self.document.subtree_ports.insert(id, ports);
                    }
                    Ok(())
                }
                _ => Ok(()),
            };
            result.unwrap_or_else(|fault| self.faults.malformed(fault));
        }
        Ok(root)
    }

    fn include(&mut self, include: &Element, folder: &Path) -> Result<(), Fault> {
        let written = include.require("path")?;
        let path = crate::ament::locate(&written.value).map_err(|cause| written.fault(cause))?;
        let path = match include.attribute("ros_pkg").filter(|_| path.is_relative()) {
            Some(package) => {
                crate::ament::share_folder(&package.value).map_err(|cause| package.fault(cause))?.join(path)
            }
            // A tree that is loaded as text, as Nav2 Humble loads it, includes from the working directory.
            None if !folder.join(&path).exists() && path.exists() => path,
            None => folder.join(path),
        };
        let identity = identity(&path);
        if self.open.contains(&identity) {
            return Err(written.fault(format_args!("{} includes itself, in a cycle", path.display())));
        }
        if self.open.len() >= limits::INCLUDE_DEPTH {
            return Err(written
                .fault(format_args!("includes nest deeper than the limit of {}", limits::INCLUDE_DEPTH)));
        }
        if self.done.contains(&identity) { Ok(()) } else { self.file(&path, Some(written.place)).map(drop) }
    }

    fn add_tree(&mut self, tree: TreeSource) -> Result<(), Fault> {
        const UNNAMED: Text = arcstr::literal!("BehaviorTree");
        let (place, trees) = (tree.element.place, &mut self.document.trees);
        let id = match tree.element.require("ID") {
            Ok(id) => id.value.clone(),
            Err(fault) if trees.contains_key(&UNNAMED) => return Err(fault),
            Err(_) => UNNAMED,
        };
        if let Some(earlier) = trees.insert(id.clone(), tree) {
            let earlier = self.faults.name_place(earlier.element.place);
            self.faults.warn(Fault::at(place, format_args!("this tree replaces the `{id}` at {earlier}")));
        }
        Ok(())
    }
}
