//! Shares ROS entities between leaves, and keeps them from one tree to the next.

use std::hash::Hash;
use std::sync::Arc;

use indexmap::IndexMap;
use parking_lot::Mutex;

use crate::ros::rcl::{self, Name, Node};

/// Entities by their name, their type and further options `K`.
pub struct Pool<K, T> {
    node: Node,
    idle_limit: usize,
    entries: Mutex<Pooled<K, T>>,
}

/// The oldest comes first.
type Pooled<K, T> = IndexMap<(Name, &'static str, K), Arc<T>>;

impl<K: Hash + Eq, T> Pool<K, T> {
    /// Beyond `idle_limit` entities that nobody uses, the oldest go when a new one is made.
    pub fn new(node: &Node, idle_limit: usize) -> Self {
        Self { node: node.clone(), idle_limit, entries: Mutex::default() }
    }

    /// Finds the entity, or has `make` make it.
    pub fn get(
        &self,
        name: &Name,
        ty: &'static str,
        options: K,
        make: impl FnOnce() -> rcl::Result<Arc<T>>,
    ) -> rcl::Result<Arc<T>> {
        let key = (name.clone(), ty, options);
        let mut entries = self.entries.lock();
        if let Some(entity) = entries.get(&key) {
            return Ok(entity.clone());
        }
        let mut excess =
            entries.values().filter(|entity| is_idle(entity)).count().saturating_sub(self.idle_limit);
        entries.retain(|_, entity| {
            let goes = excess > 0 && is_idle(entity);
            excess -= usize::from(goes);
            !goes
        });
        self.evict(&mut entries, name, ty)?;
        let entity = make()?;
        entries.insert(key, entity.clone());
        Ok(entity)
    }

    /// Destroys the unused entities that give `name` a type other than `ty`, since DDS allows only one.
    /// Fails if one of them is in use.
    pub fn make_way(&self, name: &Name, ty: &str) -> rcl::Result<()> {
        self.evict(&mut self.entries.lock(), name, ty)
    }

    fn evict(&self, entries: &mut Pooled<K, T>, name: &Name, ty: &str) -> rcl::Result<()> {
        let clashes = |(known, other, _): &(Name, &str, K)| known == name && *other != ty;
        if let Some(((_, other, _), _)) =
            entries.iter().find(|(key, entity)| clashes(key) && !is_idle(entity))
        {
            return Err(rcl::Error::new(format!(
                "`{name}` cannot have the type {ty}: it is in use as {other}"
            )));
        }
        let before = entries.len();
        entries.retain(|key, _| !clashes(key));
        if entries.len() < before {
            self.node.settle();
        }
        Ok(())
    }

    /// Destroys the entities that nobody uses.
    pub fn sweep(&self) {
        self.entries.lock().retain(|_, entity| !is_idle(entity));
    }

    /// The names of the entities that pass `test`, which does not count as a use of them.
    pub fn names(&self, test: impl Fn(&T) -> bool) -> Vec<Name> {
        let entries = self.entries.lock();
        entries.iter().filter(|(_, entity)| test(entity)).map(|((name, ..), _)| name.clone()).collect()
    }

    /// All entities, used or not.
    pub fn all(&self) -> Vec<Arc<T>> {
        self.entries.lock().values().cloned().collect()
    }
}

fn is_idle<T>(entity: &Arc<T>) -> bool {
    Arc::strong_count(entity) == 1
}
