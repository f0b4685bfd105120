//! The free capacity of one pool. Nodes are numbered from 0 within it.

use std::collections::BTreeMap;
use std::ops::Range;

use super::bitset::{BitSet, Word};
use super::shape::{Extras, Piece};
use crate::model::{Amount, Pool};

/// Whole nodes are handled a word at a time; only nodes that are partly held have counts of their own.
///
/// A node is *open* if it takes new work. Holding and releasing work the same on closed nodes, so a
/// what-if question closes some nodes, asks, and opens them again.
#[derive(Clone, Debug)]
pub struct Stock {
    nodes: u32,
    /// One empty node.
    node: Piece,
    open: BitSet,
    open_count: u32,
    /// By word.
    empty: Vec<u64>,
    /// Open and empty.
    whole: BitSet,
    whole_count: u32,
    /// Nodes that are partly held, open or not.
    split: BitSet,
    /// For split nodes, the accelerators that no job uses at all.
    unused: Vec<u32>,
    /// For split nodes, where the pool limits them.
    extras_held: Vec<Extras>,
    /// Open split nodes by their `unused`, and the counts that have any.
    by_unused: Vec<Option<Box<Group>>>,
    unused_counts: BitSet,
    /// For each node with shared accelerators: their labels, and the thousandths left on each.
    shared: BTreeMap<u32, Vec<(u32, u64)>>,
    /// On open nodes.
    free: Amount,
    /// For each topology level: its domains' size, and what is free in each.
    levels: Vec<(u32, Vec<Amount>)>,
}

#[derive(Clone, Debug)]
struct Group {
    nodes: BitSet,
    count: u32,
}

impl Stock {
    /// All nodes empty and closed.
    pub fn new(pool: &Pool) -> Self {
        let node = Piece::node_of(pool);
        let domains = |size: u32| (size, vec![Amount(0); pool.nodes.div_ceil(size) as usize]);
        Self {
            nodes: pool.nodes,
            node,
            open: BitSet::empty(pool.nodes),
            open_count: 0,
            empty: Word::covering(0..pool.nodes)
                .map(|word| word.bits)
                .collect(),
            whole: BitSet::empty(pool.nodes),
            whole_count: 0,
            split: BitSet::empty(pool.nodes),
            unused: Vec::new(),
            extras_held: Vec::new(),
            by_unused: Vec::new(),
            unused_counts: BitSet::empty(pool.accelerators_per_node),
            shared: BTreeMap::new(),
            free: Amount(0),
            levels: pool
                .topology
                .iter()
                .map(|level| domains(level.nodes))
                .collect(),
        }
    }

    pub fn nodes(&self) -> u32 {
        self.nodes
    }

    pub fn node(&self) -> &Piece {
        &self.node
    }

    /// What is free on open nodes.
    pub fn free(&self) -> Amount {
        self.free
    }

    /// For each topology level: its domains' size, and what is free in each.
    pub fn levels(&self) -> &[(u32, Vec<Amount>)] {
        &self.levels
    }

    pub fn open_nodes(&self) -> &BitSet {
        &self.open
    }

    pub fn is_all_open(&self) -> bool {
        self.open_count == self.nodes
    }

    pub fn is_empty(&self, node: u32) -> bool {
        self.empty_among(Word::of(node)).bits != 0
    }

    fn empty_among(&self, word: Word) -> Word {
        word.masked(self.empty[word.index as usize])
    }

    /// The nodes that are open and empty.
    pub fn whole(&self) -> &BitSet {
        &self.whole
    }

    #[inline]
    pub fn whole_in(&self, nodes: Range<u32>) -> u32 {
        if nodes.start == 0 && nodes.end >= self.nodes {
            self.whole_count
        } else {
            self.count_whole_in(nodes)
        }
    }

    fn count_whole_in(&self, nodes: Range<u32>) -> u32 {
        if nodes.start / 64 == (nodes.end - 1) / 64 {
            self.whole
                .common(Word::all_at(nodes.start / 64).clipped(&nodes))
                .count()
        } else {
            self.whole.words_in(nodes).map(Word::count).sum()
        }
    }

    /// What is free on these nodes, open or not.
    pub fn free_on(&self, word: Word) -> Amount {
        let split: u64 = self
            .split
            .common(word)
            .nodes()
            .map(|node| self.free_on_split(node))
            .sum();
        Amount(self.node.amount.times(self.empty_among(word).count()).0 + split)
    }

    /// The accelerators of a split node that no job uses at all.
    pub fn unused_on(&self, node: u32) -> u32 {
        self.unused[node as usize]
    }

    fn free_on_split(&self, node: u32) -> u64 {
        let unused = Amount::whole(self.unused[node as usize].into()).0;
        if self.shared.is_empty() {
            unused
        } else {
            unused + self.shares_on(node).map(|(_, left)| left).sum::<u64>()
        }
    }

    fn shares_on(&self, node: u32) -> impl Iterator<Item = (u32, u64)> + '_ {
        self.shared.get(&node).into_iter().flatten().copied()
    }

    /// The open split nodes with room for `piece`: fewest unused accelerators first, then lowest.
    pub fn split_with_room<'a>(
        &'a self,
        nodes: Range<u32>,
        piece: &'a Piece,
    ) -> impl Iterator<Item = u32> + 'a {
        let full = self.full_with_shares(nodes.clone(), piece);
        let groups = self.groups_with_room(piece);
        let plain = !piece.is_share() && self.extras_held.is_empty();
        full.chain(groups.flat_map(move |group| group.nodes.nodes_in(nodes.clone())))
            .filter(move |&node| plain || self.places_on(node, piece) > 0)
    }

    /// Of the same nodes, the lowest `count` at the least, in no useful order.
    pub fn lowest_split_with_room<'a>(
        &'a self,
        nodes: Range<u32>,
        piece: &'a Piece,
        count: u32,
    ) -> impl Iterator<Item = u32> + 'a {
        let full = self
            .full_with_shares(nodes.clone(), piece)
            .filter(move |&node| self.places_on(node, piece) > 0);
        let lowest = move |group: &'a Group| {
            group
                .nodes
                .nodes_in(nodes.clone())
                .filter(move |&node| self.places_on(node, piece) > 0)
                .take(count as usize)
        };
        full.take(count as usize)
            .chain(self.groups_with_room(piece).flat_map(lowest))
    }

    /// For a share, the open nodes with no unused accelerator but a shared one.
    fn full_with_shares<'a>(
        &'a self,
        nodes: Range<u32>,
        piece: &Piece,
    ) -> impl Iterator<Item = u32> + use<'a> {
        let sharing = piece
            .is_share()
            .then(|| self.shared.range(nodes).map(|(&node, _)| node));
        sharing
            .into_iter()
            .flatten()
            .filter(|&node| self.unused[node as usize] == 0 && self.open.contains(node))
    }

    fn groups_with_room<'a>(&'a self, piece: &Piece) -> impl Iterator<Item = &'a Group> + use<'a> {
        let counts = self.unused_counts.nodes_in(piece.accelerators()..u32::MAX);
        counts.filter_map(|count| self.by_unused[count as usize].as_deref())
    }

    /// How many times `piece` fits on a split node.
    pub fn places_on(&self, node: u32, piece: &Piece) -> u64 {
        let unused = Amount::whole(self.unused[node as usize].into());
        let mut places = piece.places_in(unused);
        if piece.is_share() {
            places += self
                .shares_on(node)
                .map(|(_, left)| left / piece.amount.0)
                .sum::<u64>();
        }
        let held = self
            .extras_held
            .get(node as usize)
            .copied()
            .unwrap_or_default();
        places.min(piece.extras.places_in(self.node.extras.minus(held)))
    }

    /// Whether the node is open and has room for `piece`.
    pub fn has_room(&self, node: u32, piece: &Piece) -> bool {
        self.open.contains(node)
            && (self.is_empty(node)
                || (self.split.contains(node) && self.places_on(node, piece) > 0))
    }

    /// The fullest shared accelerator of the node that has room for `share`: its label, and what is left on it.
    fn fullest_shared(&self, node: u32, share: Amount) -> Option<(u32, u64)> {
        self.shares_on(node)
            .filter(|(_, left)| *left >= share.0)
            .min_by_key(|&(label, left)| (left, label))
    }

    /// The label of the accelerator that a share on this node would use.
    pub fn label_for(&self, node: u32, share: Amount) -> u32 {
        let fresh = || {
            self.shares_on(node)
                .map(|(label, _)| label.wrapping_add(1))
                .max()
                .unwrap_or(0)
        };
        self.fullest_shared(node, share)
            .map_or_else(fresh, |(label, _)| label)
    }

    /// Opens these nodes, and returns those that were closed.
    pub fn open(&mut self, word: Word) -> Word {
        let changed = word.masked(!self.open.bits(word.index));
        self.open.insert(changed);
        self.open_count += changed.count();
        self.list(changed, true);
        changed
    }

    /// Closes these nodes, and returns those that were open.
    pub fn close(&mut self, word: Word) -> Word {
        let changed = self.open.common(word);
        self.open.remove(changed);
        self.open_count -= changed.count();
        self.list(changed, false);
        changed
    }

    fn list(&mut self, word: Word, listed: bool) {
        self.list_whole(self.empty_among(word), listed);
        for node in self.split.common(word).nodes() {
            self.list_split(node, listed);
        }
    }

    /// Adds empty nodes to the indexes of what is free, or takes them out.
    fn list_whole(&mut self, word: Word, listed: bool) {
        self.whole.toggle(word);
        self.count_whole(word.count(), listed);
        self.count_by_domain(word, listed);
    }

    #[inline]
    fn count_by_domain(&mut self, word: Word, listed: bool) {
        for (size, free) in &mut self.levels {
            for (domain, count) in word.by_domain(*size) {
                shift(
                    &mut free[domain],
                    self.node.amount.0 * u64::from(count),
                    listed,
                );
            }
        }
    }

    fn count_whole(&mut self, count: u32, listed: bool) {
        self.whole_count = if listed {
            self.whole_count + count
        } else {
            self.whole_count - count
        };
        shift(
            &mut self.free,
            self.node.amount.0 * u64::from(count),
            listed,
        );
    }

    /// Adds a split node to the indexes of what is free, or takes it out.
    fn list_split(&mut self, node: u32, listed: bool) {
        let amount = self.free_on_split(node);
        shift(&mut self.free, amount, listed);
        for (size, free) in &mut self.levels {
            shift(&mut free[(node / *size) as usize], amount, listed);
        }
        let unused = self.unused[node as usize];
        if unused > 0 {
            let new = || {
                Box::new(Group {
                    nodes: BitSet::empty(self.nodes),
                    count: 0,
                })
            };
            let group = self.by_unused[unused as usize].get_or_insert_with(new);
            group.nodes.set(Word::of(node), listed);
            group.count = if listed {
                group.count + 1
            } else {
                group.count - 1
            };
            self.unused_counts.set(Word::of(unused), group.count > 0);
        }
    }

    /// Holds empty nodes whole, or releases nodes that were held so.
    fn hold_whole(&mut self, word: Word, held: bool) {
        self.empty[word.index as usize] ^= word.bits;
        self.list_whole(self.open.common(word), !held);
    }

    /// The same for many words, each with its count of nodes. The totals are brought up to date once.
    #[inline]
    pub fn hold_all(&mut self, words: impl Iterator<Item = (Word, u32)>, held: bool) {
        let mut count = 0;
        if self.is_all_open() && self.levels.is_empty() {
            for (word, nodes) in words {
                self.empty[word.index as usize] ^= word.bits;
                self.whole.toggle(word);
                count += nodes;
            }
        } else {
            for (word, nodes) in words {
                self.empty[word.index as usize] ^= word.bits;
                let open = self.open.common(word);
                self.whole.toggle(open);
                self.count_by_domain(open, !held);
                count += if open == word { nodes } else { open.count() };
            }
        }
        self.count_whole(count, !held);
    }

    /// Holds nodes whole, as far as they are open and empty. Returns whether all were.
    #[inline]
    pub fn take_all(&mut self, words: impl Iterator<Item = (Word, u32)>) -> bool {
        let mut count = 0;
        for (word, nodes) in words {
            if self.whole.common(word) != word {
                return false;
            }
            self.empty[word.index as usize] ^= word.bits;
            self.whole.toggle(word);
            self.count_by_domain(word, false);
            count += nodes;
        }
        self.count_whole(count, false);
        true
    }

    /// Holds a piece of a node that has room for it, or releases it. A share has a `label`.
    pub fn hold_piece(&mut self, node: u32, piece: &Piece, label: u32, held: bool) {
        let (word, open) = (Word::of(node), self.open.contains(node));
        let all = self.node.accelerators();
        if self.is_empty(node) {
            self.make_room_for_splits();
            self.hold_whole(word, true);
            self.split.insert(word);
            self.unused[node as usize] = all;
        } else if open {
            self.list_split(node, false);
        }
        let accelerators = if piece.is_share() {
            self.hold_share(node, piece.amount, label, held)
        } else {
            piece.accelerators()
        };
        let unused = &mut self.unused[node as usize];
        *unused = if held {
            *unused - accelerators
        } else {
            *unused + accelerators
        };
        if let Some(extras) = self.extras_held.get_mut(node as usize) {
            *extras = if held {
                extras.plus(piece.extras)
            } else {
                extras.minus(piece.extras)
            };
        }
        if *unused == all {
            self.split.remove(word);
            self.hold_whole(word, false);
        } else if open {
            self.list_split(node, true);
        }
    }

    /// Returns 1 if that took an unused accelerator or left one unused, else 0.
    fn hold_share(&mut self, node: u32, share: Amount, label: u32, held: bool) -> u32 {
        let shares = self.shared.entry(node).or_default();
        let Some(place) = shares.iter().position(|&(own, _)| own == label) else {
            shares.push((label, Amount::UNIT - share.0));
            return 1;
        };
        let left = &mut shares[place].1;
        *left = if held {
            *left - share.0
        } else {
            *left + share.0
        };
        if *left < Amount::UNIT {
            return 0;
        }
        shares.swap_remove(place);
        if shares.is_empty() {
            self.shared.remove(&node);
        }
        1
    }

    /// Pools whose jobs only ever take whole nodes never pay for the per-node counts.
    fn make_room_for_splits(&mut self) {
        if self.unused.is_empty() {
            self.unused = vec![0; self.nodes as usize];
            self.by_unused = vec![None; self.node.accelerators() as usize];
            if self.node.extras != Extras::UNLIMITED {
                self.extras_held = vec![Extras::default(); self.nodes as usize];
            }
        }
    }
}

fn shift(total: &mut Amount, amount: u64, up: bool) {
    total.0 = if up {
        total.0 + amount
    } else {
        total.0 - amount
    };
}
