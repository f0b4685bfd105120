//! Ordered lists of waiting jobs that can be searched by length.

use super::Slot;
use crate::model::Micros;

/// A job's place in the order: lower goes first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    pub key: i64,
    /// Counts submissions, so ties go by first submit time and then input order.
    pub serial: u64,
}

impl Rank {
    pub const LAST: Self = Self {
        key: i64::MAX,
        serial: u64::MAX,
    };

    pub fn shifted(self, term: i64) -> Self {
        Self {
            key: self.key.wrapping_add(term),
            ..self
        }
    }
}

/// The root of one list in a [`Forest`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tree(Slot);

impl Tree {
    pub const EMPTY: Self = Self(Slot::MAX);
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    rank: Rank,
    length: Micros,
    /// The least length in its subtree, and the jobs in it.
    shortest: Micros,
    count: u32,
    children: [Tree; 2],
}

/// Treaps over job slots. Every operation takes time logarithmic in the list's length.
#[derive(Debug, Default)]
pub struct Forest(Vec<Entry>);

impl Forest {
    fn entry(&self, tree: Tree) -> Option<&Entry> {
        self.0.get(tree.0 as usize)
    }

    pub fn rank(&self, slot: Slot) -> Rank {
        self.0[slot as usize].rank
    }

    pub fn length(&self, slot: Slot) -> Micros {
        self.0[slot as usize].length
    }

    pub fn insert(&mut self, tree: Tree, slot: Slot, rank: Rank, length: Micros) -> Tree {
        let entry = Entry {
            rank,
            length,
            shortest: length,
            count: 1,
            children: [Tree::EMPTY; 2],
        };
        if self.0.len() <= slot as usize {
            self.0.resize(slot as usize + 1, entry);
        }
        self.0[slot as usize] = entry;
        self.sink(tree, Tree(slot), rank, length)
    }

    fn sink(&mut self, tree: Tree, new: Tree, rank: Rank, length: Micros) -> Tree {
        let Some(&top) = self.entry(tree) else {
            return new;
        };
        if weight(rank) > weight(top.rank) {
            self.0[new.0 as usize].children = self.split(tree, rank);
            return self.mend(new);
        }
        let side = usize::from(rank > top.rank);
        let child = self.sink(top.children[side], new, rank, length);
        let top = &mut self.0[tree.0 as usize];
        top.children[side] = child;
        top.shortest = top.shortest.min(length);
        top.count += 1;
        tree
    }

    pub fn remove(&mut self, tree: Tree, slot: Slot) -> Tree {
        let top = self.0[tree.0 as usize];
        if tree.0 == slot {
            return self.join(top.children[0], top.children[1]);
        }
        let side = usize::from(self.rank(slot) > top.rank);
        self.0[tree.0 as usize].children[side] = self.remove(top.children[side], slot);
        if top.shortest == self.length(slot) {
            return self.mend(tree);
        }
        self.0[tree.0 as usize].count -= 1;
        tree
    }

    pub fn first(&self, mut tree: Tree) -> Option<Slot> {
        let mut first = None;
        while let Some(entry) = self.entry(tree) {
            first = Some(tree.0);
            tree = entry.children[0];
        }
        first
    }

    /// How many jobs rank before `rank`.
    pub fn count_before(&self, mut tree: Tree, rank: Rank) -> u32 {
        let mut count = 0;
        while let Some(entry) = self.entry(tree) {
            let is_before = entry.rank < rank;
            tree = entry.children[usize::from(is_before)];
            if is_before {
                count += entry.count - self.entry(tree).map_or(0, |later| later.count);
            }
        }
        count
    }

    /// The first job after `after` whose length is at most `limit`.
    pub fn next(&self, mut tree: Tree, after: Rank, limit: Micros) -> Option<Slot> {
        loop {
            let entry = self.entry(tree).filter(|entry| entry.shortest <= limit)?;
            if entry.rank > after {
                let found = self
                    .next(entry.children[0], after, limit)
                    .or((entry.length <= limit).then_some(tree.0));
                if found.is_some() {
                    return found;
                }
            }
            tree = entry.children[1];
        }
    }

    fn split(&mut self, tree: Tree, rank: Rank) -> [Tree; 2] {
        let Some(&top) = self.entry(tree) else {
            return [Tree::EMPTY; 2];
        };
        let side = usize::from(rank > top.rank);
        let mut halves = self.split(top.children[side], rank);
        self.0[tree.0 as usize].children[side] = halves[1 - side];
        halves[1 - side] = self.mend(tree);
        halves
    }

    fn join(&mut self, low: Tree, high: Tree) -> Tree {
        match (self.entry(low).copied(), self.entry(high).copied()) {
            (None, _) => high,
            (_, None) => low,
            (Some(a), Some(b)) if weight(a.rank) > weight(b.rank) => {
                self.0[low.0 as usize].children[1] = self.join(a.children[1], high);
                self.mend(low)
            }
            (_, Some(b)) => {
                self.0[high.0 as usize].children[0] = self.join(low, b.children[0]);
                self.mend(high)
            }
        }
    }

    fn mend(&mut self, tree: Tree) -> Tree {
        let top = &self.0[tree.0 as usize];
        let below = top.children.iter().filter_map(|&child| self.entry(child));
        let (shortest, count) = below.fold((top.length, 1), |(shortest, count), child| {
            (shortest.min(child.shortest), count + child.count)
        });
        let top = &mut self.0[tree.0 as usize];
        (top.shortest, top.count) = (shortest, count);
        tree
    }
}

/// A scrambled serial number stands in for the treap's random priority.
fn weight(rank: Rank) -> u64 {
    let mixed = rank.serial.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ (mixed >> 32)).wrapping_mul(0xbf58_476d_1ce4_e5b9)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use rand::RngExt;

    use super::*;
    use crate::model::Stream;

    #[test]
    fn finds_what_a_scan_finds() {
        let mut rng = Stream::root(3, 0).rng();
        let (mut forest, mut tree) = (Forest::default(), Tree::EMPTY);
        let mut plain: BTreeMap<Rank, (Slot, Micros)> = BTreeMap::new();
        for serial in 0..5_000 {
            let slot = rng.random_range(0..300);
            let rank = Rank {
                key: rng.random_range(0..20),
                serial,
            };
            let length = Micros(rng.random_range(0..1_000));
            if plain.values().any(|entry| entry.0 == slot) {
                plain.retain(|_, entry| entry.0 != slot);
                tree = forest.remove(tree, slot);
            } else {
                plain.insert(rank, (slot, length));
                tree = forest.insert(tree, slot, rank, length);
            }
            let (after, limit) = (
                Rank {
                    serial: serial / 2,
                    ..rank
                },
                Micros(rng.random_range(0..100)),
            );
            let scanned = plain
                .iter()
                .find(|(rank, entry)| **rank > after && entry.1 <= limit);
            assert_eq!(
                forest.next(tree, after, limit),
                scanned.map(|(_, entry)| entry.0)
            );
            assert_eq!(
                forest.count_before(tree, after) as usize,
                plain.range(..after).count()
            );
            assert_eq!(
                forest.first(tree),
                plain.values().next().map(|entry| entry.0)
            );
        }
    }
}
