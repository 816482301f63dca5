//! Which slot a key means in each subtree.

use rustc_hash::FxHashMap;

use super::{Slot, Text};

/// The keys of the main tree, or of one instance of a subtree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scope(u32);

impl Scope {
    /// The main tree's scope.
    pub const ROOT: Self = Self(0);

    /// The scope's place in the order of creation, from 0 for the root.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Debug, Default)]
struct Keys {
    slots: FxHashMap<Text, Slot>,
    /// The scope that other keys fall through to, with `_autoremap`.
    outer: Option<Scope>,
    is_hidden: bool,
}

impl Keys {
    fn has_whole_of(&self, key: &str) -> bool {
        split_path(key).is_some_and(|(whole, _)| self.slots.contains_key(whole))
    }
}

/// Splits `pose.position.x` into `pose` and `.position.x`.
pub(super) fn split_path(key: &str) -> Option<(&str, &str)> {
    key.find(['.', '[']).map(|at| key.split_at(at))
}

#[derive(Debug)]
pub(super) struct ScopeTable {
    scopes: Vec<Keys>,
    owners: Vec<(Scope, Text)>,
}

impl Default for ScopeTable {
    fn default() -> Self {
        Self { scopes: vec![Keys::default()], owners: Vec::new() }
    }
}

impl ScopeTable {
    pub fn add(&mut self, parent: Scope, autoremap: bool) -> Scope {
        self.scopes.push(Keys { outer: autoremap.then_some(parent), ..Keys::default() });
        Scope(self.scopes.len() as u32 - 1)
    }

    pub fn hide(&mut self, scope: Scope) {
        self.scopes[scope.index()].is_hidden = true;
    }

    pub fn is_hidden(&self, scope: Scope) -> bool {
        self.scopes[scope.index()].is_hidden
    }

    pub fn resolve(&mut self, scope: Scope, key: &str) -> Slot {
        // An index may be a key of this scope, wherever the list lies.
        let stays = key.contains('[');
        let (mut scope, key) =
            key.strip_prefix('@').filter(|_| !stays).map_or((scope, key), |key| (Scope::ROOT, key));
        loop {
            let keys = &self.scopes[scope.index()];
            match (keys.slots.get(key), keys.outer) {
                (Some(&slot), _) => return slot,
                (None, Some(outer)) if !stays && !key.starts_with('_') && !keys.has_whole_of(key) => {
                    scope = outer
                }
                (None, _) => return self.add_slot(scope, key.into()),
            }
        }
    }

    pub fn add_slot(&mut self, scope: Scope, key: Text) -> Slot {
        let slot = self.add_unbound(scope, key.clone());
        self.bind(scope, key, slot);
        slot
    }

    pub fn add_unbound(&mut self, scope: Scope, key: Text) -> Slot {
        self.owners.push((scope, key));
        Slot(self.owners.len() as u32 - 1)
    }

    pub fn bind(&mut self, scope: Scope, key: Text, slot: Slot) {
        self.scopes[scope.index()].slots.insert(key, slot);
    }

    pub fn owner(&self, slot: Slot) -> &(Scope, Text) {
        &self.owners[slot.0 as usize]
    }

    pub fn slots(&self) -> usize {
        self.owners.len()
    }
}
