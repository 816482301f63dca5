//! A set of states that numbers them in order, and finds one with about one read from memory that is not cached.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

/// Lists of words, each with its index.
pub(super) struct Store {
    /// All of them, end to end.
    words: Vec<u64>,
    /// Where each begins, and where the last ends.
    bounds: Vec<usize>,
    /// Open addressing. A cell is 0, or has 32 bits of a hash above an index plus one. The hash's top bits give its
    /// place, so the table grows in order, and without reading `words`.
    cells: Vec<u64>,
}

impl Default for Store {
    fn default() -> Self {
        Self { words: Vec::new(), bounds: vec![0], cells: vec![0; 64] }
    }
}

impl Store {
    pub fn get(&self, index: u32) -> &[u64] {
        &self.words[self.bounds[index as usize]..self.bounds[index as usize + 1]]
    }

    /// The index of `words`, and whether they are new.
    #[inline]
    pub fn insert(&mut self, words: &[u64]) -> (u32, bool) {
        let hash = FxBuildHasher.hash_one(words).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32 << 32;
        let is_same = |cell: u64| cell >> 32 == hash >> 32 && self.get(cell as u32 - 1).iter().eq(words);
        let place = find(&self.cells, hash, is_same);
        if self.cells[place] != 0 {
            return (self.cells[place] as u32 - 1, false);
        }
        let count = self.bounds.len();
        self.cells[place] = hash | count as u64;
        self.words.extend(words);
        self.bounds.push(self.words.len());
        if count > self.cells.len() / 4 * 3 {
            self.grow();
        }
        (count as u32 - 1, true)
    }

    #[cold]
    fn grow(&mut self) {
        let mut cells = vec![0; self.cells.len() * 2];
        for &cell in self.cells.iter().filter(|cell| **cell != 0) {
            let place = find(&cells, cell, |_| false);
            cells[place] = cell;
        }
        self.cells = cells;
    }
}

/// The first cell from the place of `hash` on that is empty or `wanted`.
#[inline]
fn find(cells: &[u64], hash: u64, wanted: impl Fn(u64) -> bool) -> usize {
    let mut place = (hash >> (64 - cells.len().ilog2())) as usize;
    while cells[place] != 0 && !wanted(cells[place]) {
        place = (place + 1) & (cells.len() - 1);
    }
    place
}

#[cfg(test)]
mod tests {
    #[test]
    fn equal_lists_get_one_index_however_the_table_grows() {
        let (mut store, list) =
            (super::Store::default(), |index: u32| vec![u64::from(index / 3); 1 + index as usize % 3]);
        for is_new in [true, false] {
            for index in 0..200_000 {
                assert_eq!(store.insert(&list(index)), (index, is_new));
                assert_eq!(store.get(index), list(index));
            }
        }
    }
}
