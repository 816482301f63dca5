//! A set of states that numbers them in order.
//!
//! Finding a state takes about one read from memory that is not cached. That is as slow as a whole tick, so states are
//! looked up in batches, whose reads overlap.

use std::ops::Range;

/// Lists of words, each with its index.
pub(super) struct Lists {
    /// All of them, end to end.
    words: Vec<u64>,
    /// Where each begins, and where the last ends.
    bounds: Vec<usize>,
}

impl Lists {
    fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    #[inline]
    pub fn get(&self, index: u32) -> &[u64] {
        &self.words[self.bounds[index as usize]..self.bounds[index as usize + 1]]
    }

    pub fn slice(&self, range: Range<usize>) -> Self {
        let (start, end) = (self.bounds[range.start], self.bounds[range.end]);
        let bounds = self.bounds[range.start..=range.end].iter().map(|bound| bound - start).collect();
        Self { words: self.words[start..end].to_vec(), bounds }
    }
}

/// Such lists, of which no two are equal.
pub(super) struct Store {
    pub lists: Lists,
    /// Open addressing. A cell is 0, or has 32 bits of a hash above an index plus one. The hash's top bits give its
    /// place, so the table grows in order, and without reading the lists.
    cells: Vec<u64>,
}

impl Store {
    /// How many lists are best looked up together.
    const BATCH: usize = 64;

    pub fn with_capacity(count: usize) -> Self {
        let lists = Lists { words: Vec::with_capacity(4 * count), bounds: vec![0] };
        Self { lists, cells: vec![0; (2 * count + 8).next_power_of_two()] }
    }

    #[inline]
    pub fn get(&self, index: u32) -> &[u64] {
        self.lists.get(index)
    }

    /// The index of `words`, and whether they are new.
    #[inline]
    pub fn insert(&mut self, words: &[u64]) -> (u32, bool) {
        self.insert_hashed(words, hash(words))
    }

    /// Inserts all of `others` in order, and tells `each` what [`insert`](Self::insert) gives for them.
    pub fn extend(&mut self, others: &Lists, mut each: impl FnMut(u32, bool)) {
        let mut hashes = [0; Self::BATCH];
        for start in (0..others.len()).step_by(Self::BATCH) {
            let (hashes, indices) = (&mut hashes[..Self::BATCH.min(others.len() - start)], start as u32..);
            hashes.iter_mut().zip(indices.clone()).for_each(|(one, index)| *one = hash(others.get(index)));
            // The reads of each round do not depend on each other: the cells, and then the lists that they may be.
            let mut cells = [0; Self::BATCH];
            cells
                .iter_mut()
                .zip(&*hashes)
                .for_each(|(cell, hash)| *cell = self.cells[home(&self.cells, *hash)]);
            let bound = |(cell, hash): (&u64, &u64)| {
                (*cell as u32).saturating_sub(1) * u32::from(cell >> 32 == hash >> 32)
            };
            let starts = cells.iter().zip(&*hashes).map(|pair| self.lists.bounds[bound(pair) as usize]);
            std::hint::black_box(
                starts.fold(0, |all, start| all ^ self.lists.words.get(start).unwrap_or(&0)),
            );
            for (hash, index) in hashes.iter().zip(indices) {
                let (index, is_new) = self.insert_hashed(others.get(index), *hash);
                each(index, is_new);
            }
        }
    }

    #[inline]
    fn insert_hashed(&mut self, words: &[u64], hash: u64) -> (u32, bool) {
        let is_same = |cell: u64| cell >> 32 == hash >> 32 && self.get(cell as u32 - 1).iter().eq(words);
        let place = find(&self.cells, hash, is_same);
        if self.cells[place] != 0 {
            return (self.cells[place] as u32 - 1, false);
        }
        let Lists { words: all, bounds } = &mut self.lists;
        let count = bounds.len();
        self.cells[place] = hash | count as u64;
        words.iter().for_each(|word| all.push(*word));
        bounds.push(all.len());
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

/// It has only the upper 32 bits.
#[inline]
fn hash(words: &[u64]) -> u64 {
    let mix = |all: u64, word: &u64| (all.rotate_left(26) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let all = words.iter().fold(1, mix);
    mix(all, &0) >> 32 << 32
}

#[inline]
fn home(cells: &[u64], hash: u64) -> usize {
    (hash >> (64 - cells.len().ilog2())) as usize
}

/// The first cell from the home of `hash` on that is empty or `wanted`.
#[inline]
fn find(cells: &[u64], hash: u64, wanted: impl Fn(u64) -> bool) -> usize {
    let mut place = home(cells, hash);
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
            (super::Store::with_capacity(0), |index: u32| vec![u64::from(index / 3); 1 + index as usize % 3]);
        for is_new in [true, false] {
            for index in 0..200_000 {
                assert_eq!(store.insert(&list(index)), (index, is_new));
                assert_eq!(store.get(index), list(index));
            }
        }
        let (mut other, mut told) = (super::Store::with_capacity(0), Vec::new());
        other.insert(&list(7));
        other.extend(&store.lists, |index, is_new| told.push((index, is_new)));
        assert_eq!((other.lists.len(), &told[6..9]), (200_000, &[(7, true), (0, false), (8, true)][..]));
    }
}
