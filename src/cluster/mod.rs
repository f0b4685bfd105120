//! The cluster's state, indexed for the scheduler: free capacity, the queue, the running attempts,
//! the calendar and the limits. It also has the one rule for what fits.
//!
//! Only `sim` changes it. The scheduler decides from a [`View`], through which nothing lasting can
//! be changed.

mod allocation;
mod bitset;
mod calendar;
mod capacity;
mod classes;
mod fit;
mod flavors;
mod forecast;
mod job;
mod limits;
mod pool_capacity;
mod pool_groups;
mod queue;
mod quota_tree;
mod rank;
mod room;
mod running;
mod shape;
mod slots;
mod state;
mod treap;
mod victim_order;
mod view;
mod walk;

pub use allocation::{Allocation, NodePart, WholeNodes};
pub use bitset::{BitSet, Word};
pub use calendar::{Closure, Span};
pub use capacity::{Capacity, WhatIf};
pub use classes::{Class, ClassId, PoolGroup, Request};
pub use fit::{Region, Space};
pub use forecast::{Question, Releases};
pub use job::Job;
pub use limits::{Freed, LimitId, LimitSet};
pub use queue::{Filing, Group, Head, LaneId, LaneKey};
pub use quota_tree::{Amounts, QuotaTree, Share};
pub use rank::{Priority, Rank, Term};
pub use room::{NodeSet, PoolRoom, Room, Usable};
pub use running::Attempt;
pub use shape::{CpuMem, Piece, Pieces, Shape};
pub use slots::{Slot, grown};
pub use state::{Cluster, State};
pub use treap::{Filter, Needs};
pub use view::{Future, View};
pub use walk::{Visit, Walk};

#[cfg(test)]
thread_local! {
    /// The steps that this thread has counted.
    pub static STEPS: std::cell::Cell<u64> = const { std::cell::Cell::new(0) };
}

/// Counts a step of work on one job, node or calendar entry, for the tests of growth.
#[inline(always)]
pub fn count_step() {
    #[cfg(test)]
    STEPS.set(STEPS.get() + 1);
}
