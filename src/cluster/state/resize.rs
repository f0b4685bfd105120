//! Adds slices to a running attempt, and takes them from it.
//!
//! While an elastic job runs, its request is for the slices that it holds. Limits, eviction and fair
//! share therefore count it like any other job of that size.

use super::Cluster;
use crate::cluster::{Allocation, Shape, Slot, State};
use crate::model::{Micros, PoolId};

impl State<'_> {
    /// The pools that a running attempt may span, and the shape in which it started.
    pub fn running_shape(&self, slot: Slot) -> Option<(&[PoolId], Shape)> {
        let held = &self.attempt(slot).pools;
        (self.shapes_of(slot)).find(|(pools, _)| held.iter().all(|pool| pools.contains(pool)))
    }
}

impl Cluster<'_> {
    /// Whether the limits on a running job allow it one more slice.
    pub fn allows_another_slice(&mut self, slot: Slot) -> bool {
        let (limits, job) = (&mut self.state.limits, &mut self.state.jobs[slot as usize]);
        limits.count_stop(job);
        job.request.slices += 1;
        let is_allowed = limits.exceeded_by(job).is_none();
        job.request.slices -= 1;
        limits.count_start(job);
        is_allowed
    }

    /// Returns `false`, after which the state is of no further use, if the nodes are not free.
    #[must_use]
    pub fn add_slice(&mut self, slot: Slot, slice: &Allocation) -> bool {
        if !self.free.allocate(slice) {
            return false;
        }
        self.resize(slot, self.job(slot).request.slices + 1);
        let state = &mut self.state;
        state.occupants.add_slice(slot, slice);
        let attempt = &mut state.attempts[slot];
        attempt.allocation.whole.extend_from_slice(&slice.whole);
        attempt.allocation.parts.extend_from_slice(&slice.parts);
        for (_, pool, _) in slice.words() {
            if !attempt.pools.contains(&pool) {
                attempt.pools.push(pool);
            }
        }
        true
    }

    /// Frees one slice, and returns what it held.
    pub fn remove_slice(&mut self, slot: Slot, number: u32) -> Allocation {
        self.resize(slot, self.job(slot).request.slices - 1);
        let state = &mut self.state;
        let attempt = &mut state.attempts[slot];
        let slice = attempt.allocation.take_slice(number);
        if attempt.pools.len() > 1 {
            attempt
                .pools
                .retain(|pool| attempt.allocation.touches(*pool));
        }
        state.occupants.remove_slice(slot, &slice);
        self.free.release(&slice);
        slice
    }

    pub fn set_expected_end(&mut self, slot: Slot, end: Micros) {
        self.reenter(slot);
        let attempt = &mut self.state.attempts[slot];
        attempt.plan.expected = end - attempt.start;
    }

    /// Must come before the attempt's nodes change.
    fn resize(&mut self, slot: Slot, slices: u32) {
        self.reenter(slot);
        let state = &mut self.state;
        let (job, attempt) = (&mut state.jobs[slot as usize], &mut state.attempts[slot]);
        job.attained += attempt.held_since_resize(state.now);
        state.limits.count_stop(job);
        job.request.slices = slices;
        state.limits.count_start(job);
        if let Some(order) = &mut state.victim_order {
            order.resize(job.priority, attempt.size, job.size());
        }
        (attempt.size, attempt.resized) = (job.size(), state.now);
    }

    /// Has the forecast read the attempt again, as it is about to change.
    fn reenter(&mut self, slot: Slot) {
        self.state.openings += 1;
        self.forecast.remove(slot, &self.state.attempts[slot]);
        self.forecast.add(slot);
    }
}
