//! The cluster as the scheduler sees it.

use super::Slot;
use super::capacity::{Capacity, WhatIf};
use super::forecast::{Forecast, Question, Releases};
use super::running::Attempt;
use super::state::State;
use crate::model::{Micros, PoolId};

/// Reads the cluster and asks what-if questions of it. Nothing done through it outlasts the question.
pub struct View<'v> {
    pub cluster: &'v State<'v>,
    pub(super) free: &'v mut Capacity,
    pub(super) forecast: &'v mut Forecast,
}

/// What is free now, and when the rest is expected to be.
#[derive(Clone, Copy)]
pub struct Future<'v> {
    pub cluster: &'v State<'v>,
    pub free: &'v Capacity,
    forecast: &'v Forecast,
}

impl View<'_> {
    /// What is free now.
    #[inline]
    pub fn free(&self) -> &Capacity {
        self.free
    }

    #[inline]
    pub fn what_if(&mut self) -> WhatIf<'_> {
        self.free.what_if()
    }

    /// What will be free in these pools at `time`, if attempts end when expected.
    #[inline]
    pub fn free_at(&mut self, pools: &[PoolId], time: Micros) -> WhatIf<'_> {
        self.forecast.catch_up(&self.cluster.attempts);
        self.forecast.move_to(pools, time, &self.cluster.attempts);
        self.forecast.capacity.what_if()
    }

    /// The earliest time at which the attempt would fit, if no other job started.
    pub fn earliest(&mut self, question: &Question<'_>) -> Option<Micros> {
        let State {
            attempts, calendar, ..
        } = self.cluster;
        self.forecast.catch_up(attempts);
        self.forecast.earliest(question, attempts, calendar)
    }

    /// The accelerators that become free in a pool at each time, on nodes that are open or not.
    pub fn releases(&mut self, pool: PoolId) -> &Releases {
        self.forecast.catch_up(&self.cluster.attempts);
        self.forecast.releases(pool, &self.cluster.attempts)
    }

    pub fn future(&mut self) -> Future<'_> {
        self.forecast.catch_up(&self.cluster.attempts);
        Future {
            cluster: self.cluster,
            free: self.free,
            forecast: self.forecast,
        }
    }
}

impl<'v> Future<'v> {
    /// A pool's attempts in order of expected end.
    pub fn ends(self, pool: PoolId) -> impl Iterator<Item = (Micros, Slot, &'v Attempt)> {
        let ends = self.forecast.ends(pool);
        ends.map(move |(end, slot)| (end, slot, self.cluster.attempt(slot)))
    }

    /// Those that are expected to end by `time`.
    pub fn ends_by(
        self,
        pool: PoolId,
        time: Micros,
    ) -> impl DoubleEndedIterator<Item = (Micros, Slot)> + 'v {
        self.forecast.ends_by(pool, time)
    }
}
