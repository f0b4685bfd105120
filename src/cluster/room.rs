//! The free capacity that one job may use: that of the nodes from which it is not barred.

use std::ops::Range;

use super::bitset::{BitSet, Word, WordsIn};
use super::capacity::Capacity;
use super::count_step;
use super::fit::Space;
use super::pool_capacity::PoolCapacity;
use super::shape::{Piece, Shape};
use crate::model::{Amount, Pool, PoolId};

/// A set of nodes of any pools, which is quick to clear and fill again.
#[derive(Clone, Debug)]
pub struct NodeSet {
    /// By pool: whether it is in `pools`, and its nodes.
    sets: Vec<(bool, BitSet)>,
    /// The pools that nodes were put in.
    pools: Vec<PoolId>,
}

impl NodeSet {
    pub fn new(pools: &[Pool]) -> Self {
        Self {
            sets: Vec::from_iter(pools.iter().map(|pool| (false, BitSet::empty(pool.nodes)))),
            pools: Vec::new(),
        }
    }

    /// Whether nothing has been put in since it was cleared.
    #[inline]
    pub fn is_clear(&self) -> bool {
        self.pools.is_empty()
    }

    #[inline]
    pub fn clear(&mut self) {
        if !self.is_clear() {
            self.clear_pools();
        }
    }

    #[inline(never)]
    fn clear_pools(&mut self) {
        while let Some(pool) = self.pools.pop() {
            self.sets[pool].0 = false;
            self.sets[pool].1.clear();
        }
    }

    #[inline]
    pub fn insert(&mut self, pool: PoolId, word: Word) {
        self.extend(pool, [word]);
    }

    #[inline]
    pub fn extend(&mut self, pool: PoolId, words: impl IntoIterator<Item = Word>) {
        let (is_listed, set) = &mut self.sets[pool];
        if !std::mem::replace(is_listed, true) {
            self.pools.push(pool);
        }
        set.extend(words);
    }

    pub fn remove(&mut self, pool: PoolId, word: Word) {
        self.sets[pool].1.remove(word);
    }

    #[inline]
    pub fn of(&self, pool: PoolId) -> &BitSet {
        &self.sets[pool].1
    }

    pub fn words(&self) -> impl Iterator<Item = (PoolId, Word)> + '_ {
        let words_of = |&pool: &PoolId| self.of(pool).words().map(move |word| (pool, word));
        self.pools.iter().flat_map(words_of)
    }
}

/// Which of the open nodes a job may use.
#[derive(Clone, Copy, Debug)]
pub enum Usable<'a> {
    All,
    Except(&'a NodeSet),
    Only(&'a NodeSet),
}

impl<'a> Usable<'a> {
    #[inline]
    pub fn except(barred: &'a NodeSet) -> Self {
        if barred.is_clear() {
            Self::All
        } else {
            Self::Except(barred)
        }
    }

    /// Those of the word's nodes that are usable.
    #[inline]
    pub fn among(self, pool: PoolId, word: Word) -> Word {
        match self {
            Self::All => word,
            Self::Except(barred) => word.masked(!barred.of(pool).bits(word.index)),
            Self::Only(allowed) => allowed.of(pool).common(word),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Room<'a> {
    pub(super) capacity: &'a Capacity,
    pub(super) usable: Usable<'a>,
}

impl<'a> Room<'a> {
    #[inline]
    pub fn pool(self, id: PoolId) -> PoolRoom<'a> {
        PoolRoom {
            capacity: &self.capacity[id],
            id,
            usable: self.usable,
        }
    }
}

/// The room in one pool.
#[derive(Clone, Copy)]
pub struct PoolRoom<'a> {
    /// Of all its nodes, usable or not.
    pub capacity: &'a PoolCapacity,
    id: PoolId,
    usable: Usable<'a>,
}

impl<'a> PoolRoom<'a> {
    /// The usable members of `set` among `nodes`, lowest first.
    #[inline(always)]
    fn usable_in(self, set: &'a BitSet, nodes: Range<u32>) -> WordsIn<'a> {
        match self.usable {
            Usable::All => set.words_in(nodes),
            Usable::Except(barred) => set.words_in(nodes).except(barred.of(self.id)),
            // A list of allowed nodes is usually the shorter of the two.
            Usable::Only(allowed) => allowed.of(self.id).words_in(nodes).only(set),
        }
    }

    fn is_usable(self, node: u32) -> bool {
        self.usable.among(self.id, Word::of(node)).bits != 0
    }

    pub fn has_room(self, node: u32, piece: &Piece) -> bool {
        self.is_usable(node) && self.capacity.has_room(node, piece)
    }

    /// The idle nodes among these, lowest first.
    #[inline]
    pub fn idle(self, nodes: Range<u32>) -> impl Iterator<Item = Word> + 'a {
        self.usable_in(self.capacity.idle(), nodes)
    }

    #[inline]
    pub fn count_idle(self, nodes: Range<u32>) -> u32 {
        match self.usable {
            Usable::All if nodes.start == 0 && nodes.end >= self.capacity.nodes() => {
                self.capacity.idle_count()
            }
            _ => self.count_idle_by_word(nodes),
        }
    }

    #[inline(never)]
    fn count_idle_by_word(self, nodes: Range<u32>) -> u32 {
        if nodes.start / 64 == (nodes.end - 1) / 64 {
            let word = self
                .capacity
                .idle()
                .common(Word::all_at(nodes.start / 64).clipped(&nodes));
            self.usable.among(self.id, word).count()
        } else {
            self.idle(nodes).map(Word::count).sum()
        }
    }

    /// The accelerators that are free in a domain of a topology level.
    #[inline]
    pub fn free_in_domain(self, level: usize, domain: u32) -> Amount {
        let (size, free) = &self.capacity.levels()[level];
        if matches!(self.usable, Usable::All) {
            return free[domain as usize];
        }
        let nodes = domain * size..(domain + 1).saturating_mul(*size);
        let words = self.usable_in(self.capacity.open_nodes(), nodes);
        Amount(words.map(|word| self.capacity.free_on(word).0).sum())
    }

    /// The mixed nodes with room for `piece`: fewest unused accelerators first, then lowest.
    pub fn mixed(self, nodes: Range<u32>, piece: &'a Piece) -> impl Iterator<Item = u32> + 'a {
        let full = self.full_with_room(nodes.clone(), piece);
        full.chain(self.mixed_by_unused(nodes, piece).flatten())
    }

    /// The first of them.
    pub fn first_mixed(self, nodes: Range<u32>, piece: &'a Piece) -> Option<u32> {
        if self.capacity.could_join_full(piece.amount) {
            std::hint::cold_path();
            return self.mixed(nodes, piece).next();
        }
        for set in self.capacity.mixed_by_unused(piece.accelerators()) {
            for word in self.usable_in(set, nodes.clone()) {
                for node in word.nodes() {
                    count_step();
                    if self.capacity.mixed_has_room(node, piece) {
                        return Some(node);
                    }
                }
            }
        }
        None
    }

    /// Those that have no unused accelerator, but room for a share; lowest first.
    pub fn full_with_room(
        self,
        nodes: Range<u32>,
        piece: &'a Piece,
    ) -> impl Iterator<Item = u32> + 'a {
        let full = self.capacity.full_but_for(piece.amount, nodes);
        full.inspect(|_| count_step())
            .filter(move |&node| self.is_usable(node) && self.capacity.mixed_has_room(node, piece))
    }

    /// The others, in lists of equal numbers of unused accelerators, fewest first.
    pub fn mixed_by_unused(
        self,
        nodes: Range<u32>,
        piece: &'a Piece,
    ) -> impl Iterator<Item = impl Iterator<Item = u32> + 'a> + 'a {
        self.capacity
            .mixed_by_unused(piece.accelerators())
            .map(move |set| {
                let nodes = self.usable_in(set, nodes.clone()).flat_map(Word::nodes);
                nodes
                    .inspect(|_| count_step())
                    .filter(move |&node| self.capacity.mixed_has_room(node, piece))
            })
    }
}

impl Space for Room<'_> {
    fn pool_nodes(&self, pool: PoolId) -> u32 {
        self.capacity[pool].nodes()
    }

    #[inline]
    fn whole(&self, pool: PoolId, nodes: Range<u32>) -> u32 {
        self.pool(pool).count_idle(nodes)
    }

    fn places<'a>(
        &'a self,
        pool: PoolId,
        nodes: Range<u32>,
        piece: &'a Piece,
    ) -> impl Iterator<Item = u64> + 'a {
        let room = self.pool(pool);
        room.mixed(nodes, piece)
            .map(move |node| room.capacity.places_on(node, piece))
    }

    #[inline]
    fn has_place(&self, pool: PoolId, nodes: Range<u32>, piece: &Piece) -> bool {
        let room = self.pool(pool);
        room.capacity.free() >= piece.amount
            && (room.count_idle(nodes.clone()) > 0 || room.first_mixed(nodes, piece).is_some())
    }

    #[inline]
    fn domains_for(
        &self,
        pool: PoolId,
        (level, _): (usize, u32),
        shape: &Shape,
    ) -> impl Iterator<Item = u32> {
        let free = &self.pool(pool).capacity.levels()[level].1;
        let domains = (0..).zip(free).filter(|(_, free)| **free >= shape.amount);
        domains.map(|(domain, _)| domain)
    }

    fn lacks(&self, pools: &[PoolId], shape: &Shape) -> bool {
        self.capacity.free_in(pools) < shape.size()
    }
}
