//! The kinds that manifests and node models declare, on top of a registry's.

use super::kind::{Body, Kind, Provider};
use super::registry::{Kinds, Registry};
use super::{manifest, model, ros_leaves};
use crate::source::{Fault, Faults, Place};

/// A registry, with the kinds that manifests and node models add to it for one load.
pub(crate) struct Catalog<'a> {
    pub registry: &'a Registry,
    declared: Kinds,
}

impl<'a> Catalog<'a> {
    pub fn read(registry: &'a Registry, files: &[String], faults: &mut Faults) -> Self {
        let mut catalog = Self { registry, declared: Kinds::default() };
        let mut seen = Vec::new();
        for file in files {
            let source = crate::ament::locate(file).and_then(|path| faults.sources.add_file(&path));
            let kinds = source.map_err(|cause| Fault::at(None, cause)).and_then(|source| {
                let text = faults.sources[source].text.clone();
                let is_repeat = seen.contains(&text);
                seen.push(text.clone());
                match text.trim_start().starts_with('<') {
                    _ if is_repeat => Ok(Vec::new()),
                    true => model::read(source, faults),
                    false => manifest::read(source, registry, faults),
                }
            });
            match kinds {
                Ok(kinds) => kinds.into_iter().for_each(|(kind, place)| catalog.declare(kind, place, faults)),
                Err(fault) => faults.malformed(fault),
            }
        }
        catalog
    }

    fn declare(&mut self, kind: Kind, place: Place, faults: &mut Faults) {
        let existing = self.get(&kind.id).filter(|existing| existing.provider != Provider::Extension);
        match (existing.map(|existing| &existing.body), &kind.body) {
            // A model also lists nodes that have an implementation here.
            (Some(_), Body::Declared) => {}
            (None, Body::Declared) if ros_leaves::is_ros_leaf(&kind.id) => {}
            (None | Some(Body::Declared), _) => drop(self.declared.insert(kind.id.clone(), kind)),
            (Some(Body::Alias(earlier)), _) => {
                let earlier = faults.name_place(earlier.place);
                faults.malformed(Fault::at(
                    place,
                    format_args!("`{}` is already declared at {earlier}", kind.id),
                ));
            }
            (Some(Body::Builder(_)), _) => {
                faults.malformed(Fault::at(
                    place,
                    format_args!("`{}` is the name of a built-in node", kind.id),
                ));
            }
        }
    }

    pub fn get(&self, id: &str) -> Option<&Kind> {
        self.declared.get(id).or_else(|| self.registry.get(id))
    }

    pub fn kinds(&self) -> impl Iterator<Item = &Kind> {
        let provided = self.registry.kinds.values().filter(|kind| !self.declared.contains_key(&kind.id));
        provided.chain(self.declared.values())
    }
}
