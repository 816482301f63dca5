//! The kinds and constants that manifests and node models declare, on top of a registry's.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashMap;

use super::formats::{ONLY_FORMAT3, ONLY_FORMAT4};
use super::kind::{Body, Kind, Provider};
use super::library::Library;
use super::manifest::Manifest;
use super::registry::{Kinds, Registry};
use super::{model, ros_leaves};
use crate::blackboard::{Constants, Text, Value};
use crate::source::{Fault, Faults, Place};

/// A registry, with what manifests and node models add to it for one load.
pub(crate) struct Catalog<'a> {
    pub registry: &'a Registry,
    pub constants: Arc<Constants>,
    /// The entries that the main tree starts with, unless it is given others.
    pub entries: IndexMap<Text, Value>,
    /// What to say of an unknown node.
    pub advice: Option<&'static str>,
    declared: Kinds,
    /// Where each node of a manifest is declared.
    places: FxHashMap<Text, Place>,
    /// The nodes whose declarations have a fault.
    faulty: Vec<Text>,
    has_unreadable_file: bool,
}

impl<'a> Catalog<'a> {
    pub fn read(registry: &'a Registry, files: &[String], faults: &mut Faults) -> Self {
        let (constants, entries, advice, declared, places, faulty) = Default::default();
        let mut catalog = Self {
            registry,
            constants,
            entries,
            advice,
            declared,
            places,
            faulty,
            has_unreadable_file: false,
        };
        let mut libraries: IndexSet<_> = registry.always.iter().collect();
        let (mut seen, mut manifests) = (Vec::new(), Vec::new());
        for file in files {
            if let Some(library) = registry.libraries.get(file.as_str()) {
                libraries.insert(&library.name);
                continue;
            }
            let source = crate::ament::locate(file).and_then(|path| faults.sources.add_file(&path));
            let result = source.map_err(|cause| Fault::at(None, cause)).and_then(|source| {
                let text = faults.sources[source].text.clone();
                let is_repeat = seen.contains(&text);
                seen.push(text.clone());
                match text.trim_start().starts_with('<') {
                    _ if is_repeat => {}
                    true => {
                        model::read(source, faults)?.into_iter().for_each(|(kind, _)| catalog.add_model(kind))
                    }
                    false => manifests.push(Manifest::parse(source, faults)?),
                }
                Ok(())
            });
            catalog.has_unreadable_file |= result.is_err();
            result.unwrap_or_else(|fault| faults.malformed(fault));
        }
        libraries.extend(manifests.iter().flat_map(|manifest| manifest.libraries(registry, faults)));
        libraries.into_iter().for_each(|name| catalog.add_library(&registry.libraries[name], faults));
        let mut constants = Constants::default();
        manifests.iter().for_each(|manifest| manifest.constants(&mut constants, faults));
        for manifest in &manifests {
            catalog.entries.extend(manifest.blackboard(faults));
            for (kind, place) in manifest.kinds(registry, &constants, &mut catalog.faulty, faults) {
                catalog.declare(kind, place, faults).unwrap_or_else(|fault| faults.malformed(fault));
            }
        }
        Self { constants: constants.into(), ..catalog }
    }

    /// The constants of users' manifests have no meaning in a library's.
    fn add_library(&mut self, library: &Library, faults: &mut Faults) {
        let mut kinds = library.kinds.clone();
        for (name, text) in &library.manifests {
            let source =
                faults.sources.add(name.clone(), text, false).map_err(|cause| Fault::at(None, cause));
            match source.and_then(|source| Manifest::parse(source, faults)) {
                Ok(manifest) => {
                    self.entries.extend(manifest.blackboard(faults));
                    let declared =
                        manifest.kinds(self.registry, &Constants::default(), &mut self.faulty, faults);
                    kinds.extend(declared.into_iter().map(|(kind, _)| kind));
                }
                Err(fault) => faults.malformed(fault),
            }
        }
        kinds.retain(|kind| self.registry.get(&kind.id).is_none_or(|own| own.provider != Provider::User));
        self.declared.extend(kinds.into_iter().map(|kind| (kind.id.clone(), kind)));
        self.advice = self.advice.or(library.advice);
    }

    /// A model also lists nodes that have an implementation here.
    fn add_model(&mut self, kind: Kind) {
        let is_free = self.get(&kind.id).is_none_or(|existing| existing.provider == Provider::Extension);
        if is_free && !ros_leaves::is_ros_leaf(&kind.id) {
            self.declared.insert(kind.id.clone(), kind);
        }
    }

    fn declare(&mut self, kind: Kind, place: Place, faults: &Faults) -> Result<(), Fault> {
        let id = kind.id.clone();
        let is_in_one_format = ONLY_FORMAT3.contains(&id.as_str()) || ONLY_FORMAT4.contains(&id.as_str());
        let cause = match (self.places.get(&id), self.registry.get(&id).map(|existing| existing.provider)) {
            (Some(&earlier), _) => format!("is already declared at {}", faults.name_place(earlier)),
            (_, Some(Provider::User)) => "is the name of a node of this program".to_owned(),
            (_, Some(Provider::Standard)) if !is_in_one_format => "is the name of a built-in node".to_owned(),
            _ => {
                self.places.insert(id.clone(), place);
                self.declared.insert(id, kind);
                return Ok(());
            }
        };
        Err(Fault::at(place, format_args!("`{id}` {cause}")))
    }

    pub fn get(&self, id: &str) -> Option<&Kind> {
        self.declared.get(id).or_else(|| self.registry.get(id))
    }

    /// The manifest's node that `id` means in a file of this format, where BehaviorTree.CPP's own nodes come first.
    pub fn own(&self, id: &str, is_format3: bool) -> Option<&Kind> {
        let taken: &[&str] = if is_format3 { &ONLY_FORMAT3 } else { &ONLY_FORMAT4 };
        self.declared.get(id).filter(|kind| !matches!(kind.body, Body::Declared) && !taken.contains(&id))
    }

    /// What `id` means if it is not [a manifest's node](Self::own).
    pub fn other(&self, id: &str) -> Option<&Kind> {
        let modelled = self.declared.get(id).filter(|kind| matches!(kind.body, Body::Declared));
        modelled.or_else(|| self.registry.get(id))
    }

    /// Whether an error that has been reported may be why `id` is unknown.
    pub fn may_have_lost(&self, id: &str) -> bool {
        self.has_unreadable_file || self.faulty.iter().any(|faulty| faulty == id)
    }

    /// Where a manifest declares `id`.
    pub fn place(&self, id: &str) -> Option<Place> {
        self.places.get(id).copied()
    }

    pub fn kinds(&self) -> impl Iterator<Item = &Kind> {
        let provided = self.registry.kinds.values().filter(|kind| !self.declared.contains_key(&kind.id));
        provided.chain(self.declared.values())
    }
}
