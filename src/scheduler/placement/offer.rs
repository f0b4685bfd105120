//! The nodes that a placement policy may choose from, and the check of its choice.

use std::ops::Range;

use crate::cluster::{Allocation, NodePart, Piece, Region, Room, WholeNodes, Word};
use crate::model::{Amount, Pool, PoolId};

/// A node with room for the job.
#[derive(Clone, Copy, Debug)]
pub struct FreeNode {
    pub(super) pool: PoolId,
    pub(super) node: u32,
    number: u32,
    pub(super) free: Amount,
}

impl FreeNode {
    /// Its number, counted from 0 across all pools in the scenario's order.
    pub fn number(&self) -> u32 {
        self.number
    }

    /// Its accelerators that no job holds.
    pub fn free_accelerators(&self) -> f64 {
        self.free.as_f64()
    }
}

/// Nodes with room for equal parts of a job, of which a [`Placement`](super::Placement) takes some.
pub struct Offer<'a> {
    pub(super) pools: &'a [Pool],
    pub(super) room: Room<'a>,
    pub(super) region: &'a Region<'a>,
    pub(super) piece: &'a Piece,
    /// Whether the piece is a whole node.
    pub(super) is_whole: bool,
    pub(super) slice: u32,
    pub(super) needed: u32,
    /// The nodes that a job needs, and how many identical jobs may be placed after this one, each on
    /// nodes of its own. A policy that leaves any is asked again.
    pub(super) each: u32,
    pub(super) further_jobs: u32,
    pub(super) allocation: &'a mut Allocation,
    /// The parts that the allocation had before this offer.
    pub(super) parts_before: usize,
    pub(super) mistake: Option<&'static str>,
}

impl<'a> Offer<'a> {
    /// How many more nodes must be taken.
    pub fn needed(&self) -> u32 {
        self.needed
    }

    /// What the job will hold on each of them.
    pub fn accelerators_per_node(&self) -> f64 {
        self.piece.amount.as_f64()
    }

    /// All the nodes on offer, by number. There are at least as many as are needed.
    pub fn nodes(&self) -> Vec<FreeNode> {
        let mut nodes = Vec::new();
        for &pool in self.region.pools {
            for node in self
                .idle_nodes(pool)
                .flat_map(Word::nodes)
                .chain(self.mixed_nodes(pool))
            {
                let free = self.room.pool(pool).capacity.free_on(Word::of(node));
                nodes.push(FreeNode {
                    pool,
                    node,
                    number: self.pools[pool].first_node + node,
                    free,
                });
            }
        }
        nodes.sort_by_key(FreeNode::number);
        nodes
    }

    /// Takes one of [`Self::nodes`]. Taking one twice, or more than are needed, ends the run with an error.
    pub fn take(&mut self, node: &FreeNode) {
        let &FreeNode { pool, node, .. } = node;
        let word = Word::of(node);
        let whole = self.allocation.whole.iter().any(|hold| {
            (hold.pool, hold.word.index) == (pool, word.index) && hold.word.bits & word.bits != 0
        });
        let part = self.allocation.parts[self.parts_before..]
            .iter()
            .any(|hold| (hold.pool, hold.node) == (pool, node));
        let in_region = self.region.pools.contains(&pool)
            && self.region.nodes.contains(&node)
            && node < self.pools[pool].nodes;
        let mistake = if !in_region || !self.room.pool(pool).has_room(node, self.piece) {
            "took a node that was not on offer"
        } else if whole || part {
            "took the same node twice"
        } else if self.needed == 0 {
            "took more nodes than the job needs"
        } else {
            return self.take_lowest(pool, word);
        };
        self.mistake.get_or_insert(mistake);
    }

    /// Once a job has its nodes: whether another is to be placed.
    pub(super) fn go_on_to_next_job(&mut self) -> bool {
        let has_next = self.further_jobs > 0;
        if has_next {
            (self.needed, self.further_jobs) = (self.each, self.further_jobs - 1);
        }
        has_next
    }

    /// A pool's empty nodes that are on offer, lowest first.
    #[inline]
    pub(super) fn idle_nodes(&self, pool: PoolId) -> impl Iterator<Item = Word> + use<'a> {
        self.room.pool(pool).idle(self.region.nodes.clone())
    }

    /// Its partly held ones: fewest unused accelerators first, then lowest.
    pub(super) fn mixed_nodes(&self, pool: PoolId) -> impl Iterator<Item = u32> + use<'a> {
        self.room
            .pool(pool)
            .mixed(self.region.nodes.clone(), self.piece)
    }

    /// Takes the word's nodes, lowest first, as far as any are needed. They must be on offer.
    #[inline(always)]
    pub(super) fn take_lowest(&mut self, pool: PoolId, word: Word) {
        let (word, count) = at_most(word, self.needed);
        self.take_all(pool, word, count);
    }

    #[inline(always)]
    fn take_all(&mut self, pool: PoolId, word: Word, count: u32) {
        self.needed -= count;
        let slice = self.slice;
        if !self.is_whole {
            self.take_parts(pool, word);
        } else if let Some(last) = self.allocation.whole.last_mut()
            && (last.word.index, last.slice, last.pool) == (word.index, slice, pool)
        {
            last.word.bits |= word.bits;
            last.count += count;
        } else if count > 0 {
            self.allocation.whole.push(WholeNodes {
                slice,
                pool,
                word,
                count,
            });
        }
    }

    #[inline(never)]
    fn take_parts(&mut self, pool: PoolId, word: Word) {
        let (slice, piece) = (self.slice, *self.piece);
        for node in word.nodes() {
            let label = if piece.is_share() {
                std::hint::cold_path();
                self.room.pool(pool).capacity.label_for(node, piece.amount)
            } else {
                0
            };
            self.allocation.parts.push(NodePart {
                slice,
                pool,
                node,
                piece,
                label,
            });
        }
    }

    /// Takes the words' nodes, lowest first, as far as any are needed.
    #[inline]
    pub(super) fn take_from(&mut self, pool: PoolId, mut words: impl Iterator<Item = Word>) {
        while self.needed > 0
            && let Some(word) = words.next()
        {
            self.take_lowest(pool, word);
        }
    }

    /// The same for the pool's empty nodes.
    #[inline(never)]
    pub(super) fn take_idle(&mut self, pool: PoolId) {
        let mut words = self.idle_nodes(pool);
        if !self.is_whole {
            return self.take_from(pool, words);
        }
        let (slice, mut needed) = (self.slice, self.needed);
        while needed > 0
            && let Some(word) = words.next()
        {
            let (word, count) = at_most(word, needed);
            needed -= count;
            self.allocation.whole.push(WholeNodes {
                slice,
                pool,
                word,
                count,
            });
        }
        self.needed = needed;
    }

    /// The same for consecutive nodes.
    #[inline]
    pub(super) fn take_range(&mut self, pool: PoolId, nodes: Range<u32>) {
        let (mut first, end) = (nodes.start, nodes.end.min(nodes.start + self.needed));
        while first < end {
            let count = (end - first).min(64 - first % 64);
            let bits = u64::MAX >> (64 - count) << (first % 64);
            self.take_all(pool, Word::all_at(first / 64).masked(bits), count);
            first += count;
        }
    }
}

/// The word's lowest nodes, and how many they are.
#[inline(always)]
fn at_most(word: Word, most: u32) -> (Word, u32) {
    match if word.bits == u64::MAX {
        64
    } else {
        word.count()
    } {
        count if count <= most => (word, count),
        _ => (word.lowest(most), most),
    }
}
