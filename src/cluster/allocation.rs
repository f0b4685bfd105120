//! The nodes, and parts of nodes, that an attempt holds.

use smallvec::SmallVec;

use super::bitset::Word;
use super::shape::{Piece, Shape};
use crate::model::{Pool, PoolId};

/// Up to 64 whole nodes that a slice holds.
#[derive(Clone, Copy, Debug)]
pub struct WholeNodes {
    pub slice: u32,
    pub pool: PoolId,
    pub word: Word,
    /// The nodes in `word`, counted once since baseline x86-64 has no instruction for it.
    pub count: u32,
}

/// A part of a node that a slice holds.
#[derive(Clone, Copy, Debug)]
pub struct NodePart {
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
    pub whole: SmallVec<[WholeNodes; 1]>,
    pub parts: Vec<NodePart>,
}

impl Allocation {
    pub fn clear(&mut self) {
        self.whole.clear();
        self.parts.clear();
    }

    /// Every node that it touches, with the slice and the pool.
    pub fn words(&self) -> impl Iterator<Item = (u32, PoolId, Word)> + '_ {
        let whole = self.whole.iter();
        let parts = self.parts.iter();
        (whole.map(|nodes| (nodes.slice, nodes.pool, nodes.word)))
            .chain(parts.map(|part| (part.slice, part.pool, Word::of(part.node))))
    }

    /// Gives a lone slice its number within an attempt.
    pub fn number_as(&mut self, slice: u32) {
        self.whole.iter_mut().for_each(|nodes| nodes.slice = slice);
        self.parts.iter_mut().for_each(|part| part.slice = slice);
    }

    pub(super) fn take_slice(&mut self, slice: u32) -> Self {
        let mut taken = Self::default();
        taken.whole.extend(
            self.whole
                .iter()
                .copied()
                .filter(|nodes| nodes.slice == slice),
        );
        self.whole.retain(|nodes| nodes.slice != slice);
        taken
            .parts
            .extend(self.parts.extract_if(.., |part| part.slice == slice));
        taken
    }

    pub fn whole_in(&self, pool: PoolId) -> impl Iterator<Item = &WholeNodes> {
        self.whole.iter().filter(move |nodes| nodes.pool == pool)
    }

    pub fn parts_in(&self, pool: PoolId) -> impl Iterator<Item = &NodePart> {
        self.parts.iter().filter(move |part| part.pool == pool)
    }

    pub fn touches(&self, pool: PoolId) -> bool {
        self.words().any(|(_, held, _)| held == pool)
    }

    /// The product of the slowdowns of the levels whose domains a slice spans, for the worst slice.
    #[inline]
    pub fn slowdown(&self, pools: &[Pool], shape: &Shape) -> f64 {
        if shape.worst_slowdown == 1.0 {
            return 1.0;
        }
        std::hint::cold_path();
        self.slowdowns(pools, shape.slices).fold(1.0, f64::max)
    }

    /// The same for each of its slices, which are numbered from 0.
    pub fn slowdowns(&self, pools: &[Pool], slices: u32) -> impl Iterator<Item = f64> {
        let mut extents = vec![((PoolId::MAX, u32::MAX), (0, 0)); slices as usize];
        for (slice, pool, word) in self.words() {
            let (low, high) = &mut extents[slice as usize];
            *low = (*low).min((pool, word.index * 64 + word.bits.trailing_zeros()));
            *high = (*high).max((pool, word.index * 64 + word.bits.ilog2()));
        }
        let of_slice = move |(low, high): ((PoolId, u32), (PoolId, u32))| -> f64 {
            let levels = pools[high.0].topology.iter();
            levels
                .filter(|level| low.0 != high.0 || low.1 / level.nodes != high.1 / level.nodes)
                .map(|level| level.slowdown)
                .product()
        };
        extents.into_iter().map(of_slice)
    }
}
