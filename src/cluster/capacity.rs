//! The free capacity of all pools, and what attempts hold of it.

use std::ops::{Index, IndexMut, Range};

use smallvec::SmallVec;

use super::bitset::Word;
use super::fit::Space;
use super::shape::{Piece, Shape};
use super::stock::Stock;
use crate::model::{Amount, Pool, PoolId};

/// Whole nodes that a slice holds.
#[derive(Clone, Copy, Debug)]
pub struct WholeHold {
    pub slice: u32,
    pub pool: PoolId,
    pub word: Word,
    /// The nodes in `word`, counted once since baseline x86-64 has no instruction for it.
    pub count: u32,
}

impl WholeHold {
    fn counted(&self) -> (Word, u32) {
        (self.word, self.count)
    }
}

/// A part of a node that a slice holds.
#[derive(Clone, Copy, Debug)]
pub struct PartHold {
    pub slice: u32,
    pub pool: PoolId,
    pub node: u32,
    pub piece: Piece,
    /// For a share, which of the node's shared accelerators.
    pub label: u32,
}

/// All that an attempt holds. Most hold one word of nodes, which then needs no memory of its own.
#[derive(Clone, Debug, Default)]
pub struct Allocation {
    pub whole: SmallVec<[WholeHold; 1]>,
    pub parts: Vec<PartHold>,
}

impl Allocation {
    pub fn clear(&mut self) {
        self.whole.clear();
        self.parts.clear();
    }

    /// Every node that it touches, with the slice and the pool.
    pub fn words(&self) -> impl Iterator<Item = (u32, PoolId, Word)> + '_ {
        let whole = self
            .whole
            .iter()
            .map(|hold| (hold.slice, hold.pool, hold.word));
        whole.chain(
            self.parts
                .iter()
                .map(|hold| (hold.slice, hold.pool, Word::of(hold.node))),
        )
    }

    pub fn touches(&self, pool: PoolId) -> bool {
        self.words().any(|(_, own, _)| own == pool)
    }

    /// What it holds on a pool's open nodes.
    pub fn held_on_open(&self, pool: PoolId, stock: &Stock) -> Amount {
        let open = stock.open_nodes();
        let whole = self
            .whole
            .iter()
            .filter(|hold| hold.pool == pool)
            .map(|hold| open.common(hold.word).count());
        let parts = self
            .parts
            .iter()
            .filter(|hold| hold.pool == pool && open.contains(hold.node));
        Amount(
            stock.node().amount.times(whole.sum()).0
                + parts.map(|hold| hold.piece.amount.0).sum::<u64>(),
        )
    }

    /// The product of the slowdowns of the levels whose domains a slice spans, for the worst slice.
    pub fn slowdown(&self, pools: &[Pool], shape: &Shape) -> f64 {
        if shape.worst_slowdown == 1.0 {
            return 1.0;
        }
        let mut extents = vec![((PoolId::MAX, u32::MAX), (0, 0)); shape.slices as usize];
        for (slice, pool, word) in self.words() {
            let (low, high) = &mut extents[slice as usize];
            *low = (*low).min((pool, word.index * 64 + word.bits.trailing_zeros()));
            *high = (*high).max((pool, word.index * 64 + word.bits.ilog2()));
        }
        let of_slice = |(low, high): ((PoolId, u32), (PoolId, u32))| -> f64 {
            let levels = pools[high.0].topology.iter();
            levels
                .filter(|level| low.0 != high.0 || low.1 / level.nodes != high.1 / level.nodes)
                .map(|level| level.slowdown)
                .product()
        };
        extents.into_iter().map(of_slice).fold(1.0, f64::max)
    }
}

/// Nodes that were closed for a what-if question, to be opened again.
#[derive(Debug, Default)]
#[must_use]
pub struct Closed(Vec<(PoolId, Word)>);

impl Closed {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn append(&mut self, mut other: Self) {
        self.0.append(&mut other.0);
    }
}

#[derive(Clone, Debug)]
pub struct Capacity(Vec<Stock>);

impl Capacity {
    /// All nodes empty and closed.
    pub fn new(pools: &[Pool]) -> Self {
        Self(pools.iter().map(Stock::new).collect())
    }

    pub fn free_in(&self, pools: &[PoolId]) -> Amount {
        Amount(pools.iter().map(|&pool| self[pool].free().0).sum())
    }

    pub fn free(&self) -> Amount {
        Amount(self.0.iter().map(|stock| stock.free().0).sum())
    }

    /// The stretches of `holds` that lie in one pool. None is empty.
    #[inline]
    pub fn by_pool<'a>(
        &self,
        mut holds: &'a [WholeHold],
    ) -> impl Iterator<Item = &'a [WholeHold]> + use<'a> {
        let has_one_pool = self.0.len() == 1;
        std::iter::from_fn(move || {
            let pool = holds.first()?.pool;
            let length = if has_one_pool {
                holds.len()
            } else {
                holds.iter().take_while(|hold| hold.pool == pool).count()
            };
            holds.split_off(..length)
        })
    }

    /// Holds an allocation, which must be free, or releases it.
    pub fn hold(&mut self, allocation: &Allocation, held: bool) {
        self.hold_each(&allocation.whole, &allocation.parts, held);
    }

    pub fn hold_each(&mut self, whole: &[WholeHold], parts: &[PartHold], held: bool) {
        for holds in self.by_pool(whole) {
            self[holds[0].pool].hold_all(holds.iter().map(WholeHold::counted), held);
        }
        parts
            .iter()
            .for_each(|hold| self[hold.pool].hold_piece(hold.node, &hold.piece, hold.label, held));
    }

    /// The same, for its nodes in one pool only.
    pub fn hold_in(&mut self, pool: PoolId, allocation: &Allocation, held: bool) {
        let stretches = self.by_pool(&allocation.whole);
        let stock = &mut self[pool];
        for holds in stretches.filter(|holds| holds[0].pool == pool) {
            stock.hold_all(holds.iter().map(WholeHold::counted), held);
        }
        for hold in allocation.parts.iter().filter(|hold| hold.pool == pool) {
            stock.hold_piece(hold.node, &hold.piece, hold.label, held);
        }
    }

    /// Holds an allocation, checking as it goes that all is open and free. After a `false` the
    /// capacity is of no further use.
    #[must_use]
    pub fn hold_checked(&mut self, allocation: &Allocation) -> bool {
        for holds in self.by_pool(&allocation.whole) {
            if !self[holds[0].pool].take_all(holds.iter().map(WholeHold::counted)) {
                return false;
            }
        }
        for hold in &allocation.parts {
            if !self[hold.pool].has_room(hold.node, &hold.piece) {
                return false;
            }
            self[hold.pool].hold_piece(hold.node, &hold.piece, hold.label, true);
        }
        true
    }

    pub fn close_for_now(&mut self, nodes: impl IntoIterator<Item = (PoolId, Word)>) -> Closed {
        let mut closed = Vec::new();
        for (pool, word) in nodes {
            let changed = self[pool].close(word);
            if changed.bits != 0 {
                closed.push((pool, changed));
            }
        }
        Closed(closed)
    }

    pub fn reopen(&mut self, closed: Closed) {
        for (pool, word) in closed.0 {
            self[pool].open(word);
        }
    }

    /// Whether the shape fits without using the `barred` nodes.
    pub fn fits_without(
        &mut self,
        barred: impl IntoIterator<Item = (PoolId, Word)>,
        pools: &[PoolId],
        shape: &Shape,
    ) -> bool {
        if self.lacks(pools, shape) {
            return false;
        }
        let closed = self.close_for_now(barred);
        let fits = self.fits(pools, shape);
        self.reopen(closed);
        fits
    }
}

impl Index<PoolId> for Capacity {
    type Output = Stock;
    fn index(&self, pool: PoolId) -> &Stock {
        &self.0[pool]
    }
}

impl IndexMut<PoolId> for Capacity {
    fn index_mut(&mut self, pool: PoolId) -> &mut Stock {
        &mut self.0[pool]
    }
}

impl Space for Capacity {
    fn pool_nodes(&self, pool: PoolId) -> u32 {
        self[pool].nodes()
    }

    fn whole(&self, pool: PoolId, nodes: Range<u32>) -> u32 {
        self[pool].whole_in(nodes)
    }

    fn places<'a>(
        &'a self,
        pool: PoolId,
        nodes: Range<u32>,
        piece: &'a Piece,
    ) -> impl Iterator<Item = u64> + 'a {
        let stock = &self[pool];
        stock
            .split_with_room(nodes, piece)
            .map(|node| stock.places_on(node, piece))
    }

    fn lacks(&self, pools: &[PoolId], shape: &Shape) -> bool {
        self.free_in(pools) < shape.size()
    }
}
