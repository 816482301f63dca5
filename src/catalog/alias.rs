//! A manifest's node, as a ROS leaf with some attributes set and others renamed.

use super::arguments::Arguments;
use super::kind::Kind;
use super::port::spell;
use crate::blackboard::Text;
use crate::source::xml::{Attribute, Element};
use crate::source::{Fault, Place};

/// What a manifest's node stands for.
#[derive(Clone)]
pub(crate) struct Alias {
    /// The ID of the ROS leaf.
    pub leaf: &'static str,
    /// Attributes of the leaf that the manifest sets.
    pub(super) fixed: Vec<Attribute>,
    pub(super) ports: Vec<AliasPort>,
}

#[derive(Clone)]
pub(super) struct AliasPort {
    pub name: Text,
    /// The leaf's attribute that it stands for.
    pub field: Option<Text>,
    pub place: Place,
}

impl Alias {
    /// Turns the attributes of a use of the node, whose kind is `kind`, into those of its leaf.
    pub fn expand(&self, kind: &Kind, element: &mut Element) -> Result<Arguments, Fault> {
        let mut written = std::mem::take(&mut element.attributes);
        let (mut fixed, mut expanded, mut arguments) = (self.fixed.clone(), Vec::new(), Arguments::default());
        for (own, port) in self.ports.iter().zip(&kind.ports) {
            let given =
                written.iter().position(|attribute| attribute.name == own.name).map(|at| written.remove(at));
            let default = |value| Attribute { name: own.name.clone(), value, place: own.place, origin: None };
            let given = given.or_else(|| port.default.clone().map(default));
            // The attributes that the port feeds, each with the path that follows the port's name in it.
            let mut fed: Vec<_> = own.field.iter().map(|field| (field.clone(), Text::new())).collect();
            fixed.retain(|attribute| {
                match attribute.key().and_then(|key| key.strip_prefix(own.name.as_str())) {
                    Some(path)
                        if own.field.is_none() && (path.is_empty() || path.starts_with(['.', '['])) =>
                    {
                        fed.push((attribute.name.clone(), path.into()));
                        false
                    }
                    _ => given.is_none() || own.field.as_ref() != Some(&attribute.name),
                }
            });
            let field = fed.iter().find(|(_, path)| path.is_empty());
            arguments.fields.extend(field.map(|(field, _)| (own.name.clone(), field.clone())));
            let Some(given) = given else { continue };
            for (name, path) in fed {
                arguments.units.extend(port.unit.map(|unit| (name.clone(), unit)));
                // `{=}` means the port's name, not the field's.
                let value = match given.key() {
                    Some(key) => arcstr::format!("{{{key}{path}}}"),
                    None if path.is_empty() => given.value.clone(),
                    None => port.literal(&given.value).part(&path).map(spell).ok_or_else(|| {
                        given.fault(format_args!("`{}` has no part `{}{path}`", own.name, own.name))
                    })?,
                };
                expanded.push(Attribute { name, value, place: given.place, origin: Some(own.place) });
            }
            arguments.locals.push((port.clone(), given));
        }
        fixed.append(&mut expanded);
        fixed.retain(|attribute| !written.iter().any(|other| other.name == attribute.name));
        fixed.append(&mut written);
        element.attributes = fixed;
        Ok(arguments)
    }

    /// Whether `port` is one that the manifest lists, and not an attribute of the leaf.
    pub fn lists(&self, port: &str) -> bool {
        self.ports.iter().any(|own| own.name == port)
    }
}
