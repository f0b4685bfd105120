//! The attempts that are running, and an index from nodes to them.

use std::ops::{Index, IndexMut};

use smallvec::SmallVec;

use super::allocation::Allocation;
use super::bitset::Word;
use super::count_step;
use super::pool_capacity::PoolCapacity;
use super::slots::{NotEntered, Slot, grown};
use crate::model::{Amount, AttemptPlan, Micros, Pool, PoolId};

#[derive(Clone, Debug, Default)]
pub struct Attempt {
    pub allocation: Allocation,
    /// The pools that it lies in; nearly always one.
    pub pools: SmallVec<[PoolId; 1]>,
    pub size: Amount,
    pub start: Micros,
    /// When its size last changed, or else its start.
    pub resized: Micros,
    pub plan: AttemptPlan,
}

impl Attempt {
    pub fn expected_end(&self) -> Micros {
        self.start + self.plan.expected
    }

    /// Adds the pools of its allocation that `pools` lacks.
    #[inline(never)]
    pub(super) fn list_pools(&mut self) {
        for (_, pool, _) in self.allocation.words() {
            if self.pools.last() != Some(&pool) && !self.pools.contains(&pool) {
                self.pools.push(pool);
            }
        }
    }

    /// Its size times the time for which it has had that size.
    pub fn held_since_resize(&self, now: Micros) -> i128 {
        i128::from(self.size.0) * i128::from((now - self.resized).0)
    }

    /// What it holds in one of its pools.
    pub fn held_in(&self, pool: PoolId, capacity: &PoolCapacity) -> Amount {
        if self.pools.len() == 1 {
            return self.size;
        }
        let nodes = self
            .allocation
            .whole_in(pool)
            .map(|nodes| nodes.count)
            .sum();
        let on_parts: u64 = self
            .allocation
            .parts_in(pool)
            .map(|part| part.piece.amount.0)
            .sum();
        Amount(capacity.node().amount.times(nodes).0 + on_parts)
    }

    /// What it holds on the open nodes of one of its pools.
    #[inline]
    pub fn held_on_open(&self, pool: PoolId, capacity: &PoolCapacity) -> Amount {
        if self.pools.len() == 1 && capacity.is_all_open() {
            return self.size;
        }
        let open = capacity.open_nodes();
        let whole = self.allocation.whole_in(pool);
        let nodes = whole.map(|nodes| open.common(nodes.word).count()).sum();
        let parts = self
            .allocation
            .parts_in(pool)
            .filter(|part| open.contains(part.node));
        let on_parts: u64 = parts.map(|part| part.piece.amount.0).sum();
        Amount(capacity.node().amount.times(nodes).0 + on_parts)
    }
}

/// The running attempts by slot. They lie close together however many jobs wait, and a new one goes
/// where the last ended, which is still in the processor's cache.
#[derive(Debug, Default)]
pub struct Attempts {
    all: Vec<Attempt>,
    /// By slot, its index in `all`.
    indexes: Vec<u32>,
    vacant: Vec<u32>,
}

impl Attempts {
    /// A record to fill in, with the buffers of an earlier attempt.
    #[inline]
    pub fn begin(&mut self, slot: Slot) -> &mut Attempt {
        let index = self.vacant.pop().unwrap_or_else(|| {
            std::hint::cold_path();
            self.all.push(Attempt::default());
            (self.all.len() - 1) as u32
        });
        *grown(&mut self.indexes, slot as usize) = index;
        &mut self.all[index as usize]
    }

    /// The record stays readable until another attempt begins.
    pub fn end(&mut self, slot: Slot) {
        self.vacant.push(self.indexes[slot as usize]);
    }
}

impl Index<Slot> for Attempts {
    type Output = Attempt;
    fn index(&self, slot: Slot) -> &Attempt {
        &self.all[self.indexes[slot as usize] as usize]
    }
}

impl IndexMut<Slot> for Attempts {
    fn index_mut(&mut self, slot: Slot) -> &mut Attempt {
        &mut self.all[self.indexes[slot as usize] as usize]
    }
}

/// For each word of nodes, the attempts on it. A wide job costs an entry a word, not one a node.
#[derive(Debug)]
pub struct Occupants {
    by_word: Vec<Vec<Vec<(Slot, u64)>>>,
    not_entered: NotEntered,
}

impl Occupants {
    pub fn new(pools: &[Pool]) -> Self {
        let words = |pool: &Pool| vec![Vec::new(); pool.nodes.div_ceil(64) as usize];
        Self {
            by_word: pools.iter().map(words).collect(),
            not_entered: NotEntered::default(),
        }
    }

    #[inline]
    pub fn add(&mut self, slot: Slot) {
        self.not_entered.insert(slot);
    }

    #[inline]
    pub fn remove(&mut self, slot: Slot, allocation: &Allocation) {
        if !self.not_entered.remove(slot) {
            self.take_out(slot, allocation);
        }
    }

    pub fn add_slice(&mut self, slot: Slot, slice: &Allocation) {
        if !self.not_entered.contains(slot) {
            self.enter(slot, slice);
        }
    }

    pub fn remove_slice(&mut self, slot: Slot, slice: &Allocation) {
        if !self.not_entered.contains(slot) {
            self.take_out(slot, slice);
        }
    }

    fn enter(&mut self, slot: Slot, allocation: &Allocation) {
        for (_, pool, word) in allocation.words() {
            count_step();
            self.by_word[pool][word.index as usize].push((slot, word.bits));
        }
    }

    #[inline(never)]
    fn take_out(&mut self, slot: Slot, allocation: &Allocation) {
        for (_, pool, word) in allocation.words() {
            let entries = &mut self.by_word[pool][word.index as usize];
            // From the back, where the short-lived ones are.
            if let Some(index) = (entries.iter()).rposition(|&entry| entry == (slot, word.bits)) {
                entries.swap_remove(index);
            }
        }
    }

    /// An attempt with several slices on the node comes once for each.
    pub fn on(&mut self, pool: PoolId, node: u32, attempts: &Attempts) -> Vec<Slot> {
        while let Some(slot) = self.not_entered.pop() {
            self.enter(slot, &attempts[slot].allocation);
        }
        let word = Word::of(node);
        let entries = self.by_word[pool][word.index as usize].iter();
        let on_node = entries.filter(|entry| entry.1 & word.bits != 0);
        on_node.map(|entry| entry.0).collect()
    }
}
