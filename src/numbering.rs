//! Gives each key one number, which is the same on every thread.

use std::borrow::Borrow;
use std::hash::Hash;
use std::sync::Arc;

use indexmap::IndexMap;
use parking_lot::{Mutex, MutexGuard};
use rustc_hash::{FxBuildHasher, FxHashMap};

/// Keys with their values, numbered from 0. Clones share them. Which number a key gets may differ from run to run.
#[derive(Clone)]
pub(crate) struct Numbering<K, V = ()> {
    all: Arc<Mutex<IndexMap<K, V, FxBuildHasher>>>,
    /// What this clone has asked for lately, and can have again without the lock.
    numbers: FxHashMap<K, u32>,
    entries: FxHashMap<u32, (K, V)>,
}

impl<K, V> Default for Numbering<K, V> {
    fn default() -> Self {
        Self { all: Arc::default(), numbers: FxHashMap::default(), entries: FxHashMap::default() }
    }
}

impl<K: Clone + Eq + Hash, V: Clone> Numbering<K, V> {
    /// Bounds what a clone keeps for itself.
    const KEPT: usize = 1 << 14;

    /// `value` is called only for a new key.
    #[inline]
    pub fn number<Q>(&mut self, key: &Q, value: impl FnOnce() -> V) -> u32
    where
        Q: ToOwned<Owned = K> + Eq + Hash + ?Sized,
        K: Borrow<Q>,
    {
        if let Some(&number) = self.numbers.get(key) {
            return number;
        }
        if self.numbers.len() == Self::KEPT {
            self.numbers.clear();
        }
        let mut all = self.all.lock();
        let number = all.get_index_of(key).unwrap_or_else(|| all.insert_full(key.to_owned(), value()).0);
        self.numbers.insert(key.to_owned(), number as u32);
        number as u32
    }

    #[inline]
    pub fn get(&mut self, number: u32) -> &(K, V) {
        if self.entries.len() == Self::KEPT {
            self.entries.clear();
        }
        self.entries.entry(number).or_insert_with(|| {
            let all = self.all.lock();
            let (key, value) = all.get_index(number as usize).expect("the number has been given");
            (key.clone(), value.clone())
        })
    }

    pub fn all(&self) -> MutexGuard<'_, IndexMap<K, V, FxBuildHasher>> {
        self.all.lock()
    }
}
