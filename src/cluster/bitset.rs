//! Sets of node numbers, handled 64 at a time.

use std::ops::Range;

/// Up to 64 nodes of one pool: node `index × 64 + i` for each bit `i`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Word {
    pub index: u32,
    pub bits: u64,
}

impl Word {
    pub fn of(node: u32) -> Self {
        Self {
            index: node / 64,
            bits: 1 << (node % 64),
        }
    }

    pub fn all_at(index: u32) -> Self {
        Self {
            index,
            bits: u64::MAX,
        }
    }

    /// The words that make up a range.
    pub fn covering(nodes: Range<u32>) -> impl Iterator<Item = Self> {
        let indexes = if nodes.is_empty() {
            0..0
        } else {
            nodes.start / 64..nodes.end.div_ceil(64)
        };
        indexes.map(move |index| Self::all_at(index).clipped(&nodes))
    }

    pub fn count(self) -> u32 {
        self.bits.count_ones()
    }

    pub fn masked(self, mask: u64) -> Self {
        Self {
            bits: self.bits & mask,
            ..self
        }
    }

    /// Those of its nodes that lie in `nodes`, which must reach into this word.
    pub fn clipped(self, nodes: &Range<u32>) -> Self {
        let base = self.index * 64;
        let from = u64::MAX << nodes.start.saturating_sub(base);
        let to = u64::MAX >> (base + 64).saturating_sub(nodes.end);
        self.masked(from & to)
    }

    /// Its lowest `count` nodes.
    pub fn lowest(self, count: u32) -> Self {
        if count >= 64 {
            return self;
        }
        // Free nodes mostly lie side by side.
        let run = ((1 << count) - 1u64).unbounded_shl(self.bits.trailing_zeros());
        if run & !self.bits == 0 {
            return self.masked(run);
        }
        let mut rest = self.bits;
        for _ in 0..count {
            rest &= rest.wrapping_sub(1);
        }
        self.masked(!rest)
    }

    pub fn nodes(self) -> impl Iterator<Item = u32> {
        let mut bits = self.bits;
        std::iter::from_fn(move || {
            let bit = (bits != 0).then(|| bits.trailing_zeros())?;
            bits &= bits - 1;
            Some(self.index * 64 + bit)
        })
    }

    /// Its runs of consecutive nodes.
    pub fn runs(self) -> impl Iterator<Item = Range<u32>> {
        let mut bits = self.bits;
        std::iter::from_fn(move || {
            let start = (bits != 0).then(|| bits.trailing_zeros())?;
            // Adding the lowest bit carries through its run.
            let carried = bits.wrapping_add(bits & bits.wrapping_neg());
            let end = carried.trailing_zeros();
            bits &= carried;
            Some(self.index * 64 + start..self.index * 64 + end)
        })
    }

    /// How many of its nodes lie in each domain of `size` consecutive nodes, by domain number.
    pub fn by_domain(self, size: u32) -> impl Iterator<Item = (usize, u32)> {
        let mut rest = self;
        std::iter::from_fn(move || {
            let domain = rest.nodes().next()? / size;
            let inside = rest.clipped(&(0..(domain + 1).saturating_mul(size)));
            rest.bits ^= inside.bits;
            Some((domain as usize, inside.count()))
        })
    }
}

/// The words of a [`BitSet`] that have members in a range.
pub struct WordsIn<'a> {
    /// As far as the range reaches.
    words: &'a [u64],
    in_use: &'a [u64],
    /// Of the 64 words from `base`, those that are in use and yet to come.
    base: u32,
    ahead: u64,
    nodes: Range<u32>,
    /// The words that lie wholly in `nodes`.
    whole: Range<u32>,
    /// If it has words: another set, and the bits to flip in it, which gives the nodes to keep.
    mask: &'a [u64],
    flip: u64,
}

impl<'a> WordsIn<'a> {
    /// Only the nodes that are in this set too.
    #[inline]
    pub fn only(self, set: &'a BitSet) -> Self {
        let mask = &set.words;
        Self { mask, ..self }
    }

    #[inline]
    pub fn except(self, set: &'a BitSet) -> Self {
        let flip = u64::MAX;
        Self {
            flip,
            ..self.only(set)
        }
    }
}

impl Iterator for WordsIn<'_> {
    type Item = Word;

    #[inline(always)]
    fn next(&mut self) -> Option<Word> {
        loop {
            while self.ahead == 0 {
                if self.base as usize + 64 >= self.words.len() {
                    return None;
                }
                self.base += 64;
                self.ahead = self.in_use[self.base as usize / 64];
            }
            let index = self.base + self.ahead.trailing_zeros();
            let mut word = Word::all_at(index).masked(*self.words.get(index as usize)?);
            self.ahead &= self.ahead - 1;
            if let Some(mask) = self.mask.get(index as usize) {
                word = word.masked(mask ^ self.flip);
            }
            if !self.whole.contains(&index) {
                word = word.clipped(&self.nodes);
            }
            if word.bits != 0 {
                return Some(word);
            }
        }
    }
}

/// A bitset with a second level that marks the words in use, so that empty stretches cost little.
#[derive(Clone, Debug, Default)]
pub struct BitSet {
    words: Vec<u64>,
    in_use: Vec<u64>,
}

impl BitSet {
    pub fn empty(size: u32) -> Self {
        let words = size.div_ceil(64) as usize;
        Self {
            words: vec![0; words],
            in_use: vec![0; words.div_ceil(64)],
        }
    }

    pub fn is_empty(&self) -> bool {
        self.in_use.iter().all(|&bits| bits == 0)
    }

    pub fn clear(&mut self) {
        for (group, in_use) in self.in_use.iter_mut().enumerate() {
            if *in_use != 0 {
                *in_use = 0;
                let words = &mut self.words[group * 64..];
                let count = words.len().min(64);
                words[..count].fill(0);
            }
        }
    }

    pub fn bits(&self, index: u32) -> u64 {
        self.words[index as usize]
    }

    /// Those of the word's nodes that are in the set.
    pub fn common(&self, word: Word) -> Word {
        word.masked(self.bits(word.index))
    }

    pub fn contains(&self, node: u32) -> bool {
        self.common(Word::of(node)).bits != 0
    }

    #[inline]
    pub fn insert(&mut self, word: Word) {
        self.extend([word]);
    }

    #[inline]
    pub fn extend(&mut self, words: impl IntoIterator<Item = Word>) {
        let (all, in_use) = (&mut self.words[..], &mut self.in_use[..]);
        for Word { index, bits } in words {
            all[index as usize] |= bits;
            in_use[index as usize / 64] |= u64::from(bits != 0) << (index % 64);
        }
    }

    pub fn remove(&mut self, word: Word) {
        let bits = &mut self.words[word.index as usize];
        *bits &= !word.bits;
        self.in_use[word.index as usize / 64] &= !(u64::from(*bits == 0) << (word.index % 64));
    }

    /// Adds those of the word's nodes that are not in the set, and takes out those that are.
    #[inline]
    pub fn toggle(&mut self, word: Word) {
        let bits = &mut self.words[word.index as usize];
        let was_used = *bits != 0;
        *bits ^= word.bits;
        self.in_use[word.index as usize / 64] ^=
            u64::from(was_used != (*bits != 0)) << (word.index % 64);
    }

    #[inline]
    pub fn set(&mut self, word: Word, member: bool) {
        if member {
            self.insert(word)
        } else {
            self.remove(word)
        }
    }

    /// The members inside `nodes`, lowest first, in words that are not empty.
    #[inline]
    pub fn words_in(&self, nodes: Range<u32>) -> WordsIn<'_> {
        let end = match nodes.is_empty() {
            true => 0,
            false => nodes.end.div_ceil(64).min(self.words.len() as u32),
        };
        let first = nodes.start / 64;
        let in_use = self.in_use.get(first as usize / 64).unwrap_or(&0);
        WordsIn {
            words: &self.words[..end as usize],
            in_use: &self.in_use,
            base: first / 64 * 64,
            ahead: in_use & u64::MAX << (first % 64),
            whole: nodes.start.div_ceil(64)..nodes.end / 64,
            nodes,
            mask: &[],
            flip: 0,
        }
    }

    #[inline]
    pub fn words(&self) -> impl Iterator<Item = Word> + '_ {
        let (mut group, mut ahead) = (0, 0);
        std::iter::from_fn(move || {
            while ahead == 0 {
                ahead = *self.in_use.get(group)?;
                group += 1;
            }
            let index = (group as u32 - 1) * 64 + ahead.trailing_zeros();
            ahead &= ahead - 1;
            Some(self.common(Word::all_at(index)))
        })
    }

    /// The lowest member from `node` on.
    #[inline]
    pub fn first_from(&self, node: u32) -> Option<u32> {
        let ahead = self.words.get(node as usize / 64)? >> (node % 64);
        if ahead != 0 {
            return Some(node + ahead.trailing_zeros());
        }
        self.first_past_word(node / 64)
    }

    #[inline(never)]
    fn first_past_word(&self, index: u32) -> Option<u32> {
        let word = self.words_in((index + 1) * 64..u32::MAX).next()?;
        word.nodes().next()
    }

    #[inline]
    pub fn nodes_from(&self, mut from: u32) -> impl Iterator<Item = u32> + '_ {
        std::iter::from_fn(move || self.first_from(from).inspect(|node| from = node + 1))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use rand::RngExt;

    use super::*;
    use crate::model::Stream;

    #[test]
    fn agrees_with_a_plain_set() {
        let mut rng = Stream::root(7, 0).rng();
        let (mut set, mut plain) = (BitSet::empty(9_000), BTreeSet::new());
        for _ in 0..2_000 {
            let (node, member) = (rng.random_range(0..9_000), rng.random_bool(0.3));
            let changed = node..(node + rng.random_range(1..150)).min(9_000);
            Word::covering(changed.clone()).for_each(|word| set.set(word, member));
            changed.for_each(|node| {
                _ = if member {
                    plain.insert(node)
                } else {
                    plain.remove(&node)
                }
            });

            let start = rng.random_range(0..9_000);
            let range = start..start + rng.random_range(0..500);
            let expected: Vec<u32> = plain.range(range.clone()).copied().collect();
            let found = set.words_in(range.clone()).flat_map(Word::nodes);
            assert_eq!(Vec::from_iter(found), expected);
            let found = set
                .nodes_from(range.start)
                .take_while(|node| *node < range.end);
            assert_eq!(Vec::from_iter(found), expected);
            assert_eq!(
                set.words_in(range)
                    .flat_map(Word::runs)
                    .flatten()
                    .collect::<Vec<_>>(),
                expected
            );
        }
    }

    #[test]
    fn counts_nodes_by_domain() {
        // Nodes 64, 65, 72 and 127, in domains of 18.
        let word = Word {
            index: 1,
            bits: 0b1_0000_0011 | 1 << 63,
        };
        assert_eq!(
            word.by_domain(18).collect::<Vec<_>>(),
            [(3, 2), (4, 1), (7, 1)]
        );
    }
}
