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
pub struct Forest {
    /// By slot.
    entries: Vec<Entry>,
    /// A buffer.
    path: Vec<Tree>,
}

impl Forest {
    fn entry(&self, tree: Tree) -> Option<&Entry> {
        self.entries.get(tree.0 as usize)
    }

    pub fn rank(&self, slot: Slot) -> Rank {
        self.entries[slot as usize].rank
    }

    pub fn length(&self, slot: Slot) -> Micros {
        self.entries[slot as usize].length
    }

    pub fn insert(&mut self, tree: Tree, slot: Slot, rank: Rank, length: Micros) -> Tree {
        let entry = Entry {
            rank,
            length,
            shortest: length,
            count: 1,
            children: [Tree::EMPTY; 2],
        };
        if self.entries.len() <= slot as usize {
            self.entries.resize(slot as usize + 1, entry);
        }
        self.entries[slot as usize] = entry;
        let (mut below, mut above) = (tree, None);
        while let Some(top) = self
            .entries
            .get_mut(below.0 as usize)
            .filter(|top| weight(top.rank) >= weight(rank))
        {
            (top.shortest, top.count) = (top.shortest.min(length), top.count + 1);
            let side = usize::from(rank > top.rank);
            (above, below) = (Some((below, side)), top.children[side]);
        }
        self.entries[slot as usize].children = self.split(below, rank);
        let new = self.mend(Tree(slot));
        let Some((above, side)) = above else {
            return new;
        };
        self.entries[above.0 as usize].children[side] = new;
        tree
    }

    pub fn remove(&mut self, tree: Tree, slot: Slot) -> Tree {
        let gone = self.entries[slot as usize];
        let rest = self.join(gone.children[0], gone.children[1]);
        let root = if tree.0 == slot { rest } else { tree };
        self.path.clear();
        let mut above = tree;
        while above.0 != slot {
            self.path.push(above);
            let entry = &mut self.entries[above.0 as usize];
            entry.count -= 1;
            let child = &mut entry.children[usize::from(gone.rank > entry.rank)];
            above = if child.0 == slot {
                std::mem::replace(child, rest)
            } else {
                *child
            };
        }
        // The least lengths change from the bottom up, as far as they change at all.
        while let Some(above) = self.path.pop() {
            let shortest = self.entries[above.0 as usize].shortest;
            self.mend(above);
            if self.entries[above.0 as usize].shortest == shortest {
                break;
            }
        }
        root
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
        self.entries[tree.0 as usize].children[side] = halves[1 - side];
        halves[1 - side] = self.mend(tree);
        halves
    }

    fn join(&mut self, low: Tree, high: Tree) -> Tree {
        match (self.entry(low).copied(), self.entry(high).copied()) {
            (None, _) => high,
            (_, None) => low,
            (Some(a), Some(b)) if weight(a.rank) > weight(b.rank) => {
                self.entries[low.0 as usize].children[1] = self.join(a.children[1], high);
                self.mend(low)
            }
            (_, Some(b)) => {
                self.entries[high.0 as usize].children[0] = self.join(low, b.children[0]);
                self.mend(high)
            }
        }
    }

    fn mend(&mut self, tree: Tree) -> Tree {
        let top = &self.entries[tree.0 as usize];
        let below = top.children.iter().filter_map(|&child| self.entry(child));
        let (shortest, count) = below.fold((top.length, 1), |(shortest, count), child| {
            (shortest.min(child.shortest), count + child.count)
        });
        let top = &mut self.entries[tree.0 as usize];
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
