//! The free capacity of all pools, and changes to it that are undone afterwards.

use std::ops::{Deref, Index};

use super::allocation::{Allocation, NodePart, WholeNodes};
use super::bitset::Word;
use super::pool_capacity::{Change, PoolCapacity};
use super::room::{Room, Usable};
use crate::model::{Amount, Pool, PoolId};

#[derive(Clone, Debug)]
pub struct Capacity {
    pools: Vec<PoolCapacity>,
    /// What the living [`WhatIf`]s must undo.
    journal: Vec<(Change, Changed)>,
}

#[derive(Clone, Copy, Debug)]
enum Changed {
    Whole(WholeNodes),
    Part(NodePart),
    Open(PoolId, Word),
}

impl Capacity {
    /// All nodes empty and closed.
    pub fn new(pools: &[Pool]) -> Self {
        Self {
            pools: pools.iter().map(PoolCapacity::new).collect(),
            journal: Vec::new(),
        }
    }

    /// All nodes empty and open.
    pub fn all_open(pools: &[Pool]) -> Self {
        let mut capacity = Self::new(pools);
        for (id, pool) in pools.iter().enumerate() {
            Word::covering(0..pool.nodes).for_each(|word| capacity.open(id, word));
        }
        capacity
    }

    /// What is free on the usable nodes.
    #[inline]
    pub fn on<'a>(&'a self, usable: Usable<'a>) -> Room<'a> {
        Room {
            capacity: self,
            usable,
        }
    }

    /// What is free on all open nodes.
    #[inline]
    pub fn room(&self) -> Room<'_> {
        self.on(Usable::All)
    }

    #[inline]
    pub fn free_in(&self, pools: &[PoolId]) -> Amount {
        Amount(pools.iter().map(|&pool| self[pool].free().0).sum())
    }

    #[inline]
    pub fn free(&self) -> Amount {
        Amount(self.pools.iter().map(|pool| pool.free().0).sum())
    }

    #[inline]
    pub(super) fn has_one_pool(&self) -> bool {
        self.pools.len() == 1
    }

    /// Lets these nodes take new work.
    pub fn open(&mut self, pool: PoolId, word: Word) {
        self.pools[pool].change_open(word, Change::Give);
    }

    pub fn close(&mut self, pool: PoolId, word: Word) {
        self.pools[pool].change_open(word, Change::Take);
    }

    /// Takes an allocation, checking as it goes that all of it is open and free. After a `false` the
    /// capacity is of no further use.
    #[must_use]
    pub fn allocate(&mut self, allocation: &Allocation) -> bool {
        for nodes in self.by_pool(&allocation.whole) {
            if !self.pools[nodes[0].pool].take_whole_if_free(nodes) {
                return false;
            }
        }
        for part in &allocation.parts {
            let pool = &mut self.pools[part.pool];
            if !pool.has_room(part.node, &part.piece) {
                return false;
            }
            pool.change_part(part, Change::Take);
        }
        true
    }

    pub(super) fn release(&mut self, allocation: &Allocation) {
        for nodes in self.by_pool(&allocation.whole) {
            self.pools[nodes[0].pool].change_whole(nodes, Change::Give);
        }
        for part in &allocation.parts {
            self.pools[part.pool].change_part(part, Change::Give);
        }
    }

    /// Takes or gives back what an allocation has in one pool, with no check.
    pub(super) fn change_in(&mut self, pool: PoolId, allocation: &Allocation, change: Change) {
        let stretches = self.by_pool(&allocation.whole);
        for nodes in stretches.filter(|nodes| nodes[0].pool == pool) {
            self.pools[pool].change_whole(nodes, change);
        }
        for part in allocation.parts_in(pool) {
            self.pools[pool].change_part(part, change);
        }
    }

    /// Cuts a list into stretches that each lie in one pool. None is empty.
    #[inline]
    fn by_pool<'a>(
        &self,
        mut all: &'a [WholeNodes],
    ) -> impl Iterator<Item = &'a [WholeNodes]> + use<'a> {
        let has_one_pool = self.has_one_pool();
        std::iter::from_fn(move || {
            let pool = all.first()?.pool;
            let length = if has_one_pool {
                all.len()
            } else {
                all.iter().take_while(|nodes| nodes.pool == pool).count()
            };
            all.split_off(..length)
        })
    }

    #[inline]
    pub fn what_if(&mut self) -> WhatIf<'_> {
        WhatIf {
            mark: self.journal.len(),
            #[cfg(debug_assertions)]
            free_before: self.free(),
            capacity: self,
        }
    }

    fn apply(&mut self, change: Change, changed: &Changed) {
        match changed {
            Changed::Whole(nodes) => {
                self.pools[nodes.pool].change_whole(std::slice::from_ref(nodes), change)
            }
            Changed::Part(part) => self.pools[part.pool].change_part(part, change),
            Changed::Open(pool, word) => self.pools[*pool].change_open(*word, change),
        }
    }

    #[inline(never)]
    fn undo_to(&mut self, mark: usize) {
        while self.journal.len() > mark
            && let Some((change, changed)) = self.journal.pop()
        {
            self.apply(change.opposite(), &changed);
        }
    }
}

impl Index<PoolId> for Capacity {
    type Output = PoolCapacity;

    #[inline]
    fn index(&self, pool: PoolId) -> &PoolCapacity {
        &self.pools[pool]
    }
}

/// A capacity on which starts and evictions can be tried out. Dropping it undoes them all.
pub struct WhatIf<'c> {
    capacity: &'c mut Capacity,
    mark: usize,
    #[cfg(debug_assertions)]
    free_before: Amount,
}

impl WhatIf<'_> {
    /// A further one, which undoes only its own changes.
    #[inline]
    pub fn what_if(&mut self) -> WhatIf<'_> {
        self.capacity.what_if()
    }

    /// Takes nodes and parts of nodes, which must be free.
    pub fn take(&mut self, whole: &[WholeNodes], parts: &[NodePart]) {
        self.change(Change::Take, whole.iter(), parts.iter());
    }

    pub fn give_back(&mut self, allocation: &Allocation) {
        self.change(
            Change::Give,
            allocation.whole.iter(),
            allocation.parts.iter(),
        );
    }

    pub fn take_in(&mut self, pool: PoolId, allocation: &Allocation) {
        self.change(
            Change::Take,
            allocation.whole_in(pool),
            allocation.parts_in(pool),
        );
    }

    pub fn give_back_in(&mut self, pool: PoolId, allocation: &Allocation) {
        self.change(
            Change::Give,
            allocation.whole_in(pool),
            allocation.parts_in(pool),
        );
    }

    /// Opens those of the nodes that are closed.
    pub fn open(&mut self, pool: PoolId, word: Word) {
        let closed = word.masked(!self[pool].open_nodes().bits(word.index));
        self.record(Change::Give, Changed::Open(pool, closed));
    }

    /// Closes those of the nodes that are open.
    pub fn close(&mut self, pool: PoolId, word: Word) {
        let open = self[pool].open_nodes().common(word);
        self.record(Change::Take, Changed::Open(pool, open));
    }

    fn change<'a>(
        &mut self,
        change: Change,
        whole: impl Iterator<Item = &'a WholeNodes>,
        parts: impl Iterator<Item = &'a NodePart>,
    ) {
        whole.for_each(|&nodes| self.record(change, Changed::Whole(nodes)));
        parts.for_each(|&part| self.record(change, Changed::Part(part)));
    }

    fn record(&mut self, change: Change, changed: Changed) {
        self.capacity.apply(change, &changed);
        self.capacity.journal.push((change, changed));
    }
}

impl Deref for WhatIf<'_> {
    type Target = Capacity;

    #[inline]
    fn deref(&self) -> &Capacity {
        self.capacity
    }
}

impl Drop for WhatIf<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.capacity.journal.len() > self.mark {
            self.capacity.undo_to(self.mark);
        }
        #[cfg(debug_assertions)]
        debug_assert_eq!(self.capacity.free(), self.free_before);
    }
}
