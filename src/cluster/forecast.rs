//! What will be free at a later time, if attempts end when expected.

use std::collections::BTreeSet;

use super::Slot;
use super::capacity::Capacity;
use super::fit::Space;
use super::notices::Notices;
use super::running::{Attempt, Attempts, SlotSet};
use super::shape::Shape;
use crate::model::{Micros, Pool, PoolId};

/// A second [`Capacity`] in which, for each pool, the attempts that end by its *cursor* are released.
///
/// It is kept from pass to pass, and a question moves the cursor only as far as the answer has
/// moved. New attempts are entered when a question is asked, so while no job waits it costs nothing.
#[derive(Debug)]
pub struct Forecast {
    pub capacity: Capacity,
    cursors: Vec<Micros>,
    /// By pool, its attempts in order of expected end.
    ends: Vec<BTreeSet<(Micros, Slot)>>,
    not_entered: SlotSet,
}

impl Forecast {
    pub fn new(pools: &[Pool]) -> Self {
        Self {
            capacity: Capacity::new(pools),
            cursors: vec![Micros::ZERO; pools.len()],
            ends: vec![BTreeSet::new(); pools.len()],
            not_entered: SlotSet::default(),
        }
    }

    pub fn add(&mut self, slot: Slot) {
        self.not_entered.insert(slot);
    }

    pub fn remove(&mut self, slot: Slot, attempt: &Attempt) {
        if !self.not_entered.remove(slot) {
            for &pool in &attempt.pools {
                self.ends[pool].remove(&(attempt.expected_end(), slot));
            }
            self.hold(attempt, false);
        }
    }

    /// Enters the attempts that have started since the last question.
    #[inline]
    pub fn catch_up(&mut self, attempts: &Attempts) {
        if !self.not_entered.members().is_empty() {
            self.enter_new(attempts);
        }
    }

    fn enter_new(&mut self, attempts: &Attempts) {
        while let Some(slot) = self.not_entered.pop() {
            let attempt = &attempts[slot];
            for &pool in &attempt.pools {
                self.ends[pool].insert((attempt.expected_end(), slot));
            }
            self.hold(attempt, true);
        }
    }

    /// Holds or releases an attempt in the pools whose cursor it outlives.
    pub fn hold(&mut self, attempt: &Attempt, held: bool) {
        for &pool in attempt
            .pools
            .iter()
            .filter(|&&pool| attempt.expected_end() > self.cursors[pool])
        {
            self.capacity.hold_in(pool, &attempt.allocation, held);
        }
    }

    /// A pool's attempts in order of expected end, after [`Self::catch_up`].
    pub fn ends(&self, pool: PoolId) -> impl Iterator<Item = (Micros, Slot)> + '_ {
        self.ends[pool].iter().copied()
    }

    pub fn next_end_after(&self, pools: &[PoolId], time: Micros) -> Option<Micros> {
        let next = |&pool: &PoolId| {
            self.ends[pool]
                .range((time, Slot::MAX)..)
                .next()
                .map(|end| end.0)
        };
        pools.iter().filter_map(next).min()
    }

    pub fn move_to(&mut self, pools: &[PoolId], time: Micros, attempts: &Attempts) {
        for &pool in pools {
            let cursor = std::mem::replace(&mut self.cursors[pool], time);
            if cursor != time {
                for &(_, slot) in self.ends[pool]
                    .range((cursor.min(time), Slot::MAX)..(cursor.max(time), Slot::MAX))
                {
                    self.capacity
                        .hold_in(pool, &attempts[slot].allocation, time < cursor);
                }
            }
        }
    }

    /// The earliest time from `now` at which an attempt of this shape and length would fit. The
    /// pools' cursors are left there.
    pub fn earliest(
        &mut self,
        question: &Question<'_>,
        attempts: &Attempts,
        notices: &Notices,
    ) -> Option<Micros> {
        let &Question {
            pools,
            shape,
            length,
            now,
        } = question;
        self.catch_up(attempts);
        if let ([pool], true) = (pools, notices.is_empty()) {
            let time = self.earliest_in_one_pool(*pool, shape, attempts)?.max(now);
            self.move_to(pools, time, attempts);
            return Some(time);
        }
        // Under notice, a job that fits at one time may not fit later, so the search starts from now.
        let mut time = now;
        loop {
            self.move_to(pools, time, attempts);
            if self
                .capacity
                .fits_without(notices.barring(time + length), pools, shape)
            {
                return Some(time);
            }
            time = self.next_end_after(pools, time)?;
        }
    }

    /// Releasing attempts never stops a shape from fitting, so the search can start at the cursor.
    fn earliest_in_one_pool(
        &mut self,
        pool: PoolId,
        shape: &Shape,
        attempts: &Attempts,
    ) -> Option<Micros> {
        let Self {
            capacity,
            cursors,
            ends,
            ..
        } = self;
        let cursor = &mut cursors[pool];
        let hold = |capacity: &mut Capacity, slot: Slot, held| {
            capacity.hold_in(pool, &attempts[slot].allocation, held);
        };
        if capacity.fits(&[pool], shape) {
            let mut earlier = ends[pool].range(..(*cursor, Slot::MAX)).rev().peekable();
            while let Some(&&(time, _)) = earlier.peek() {
                // Most often the answer has not moved, and the counts show it.
                let ending = earlier.clone().take_while(|end| end.0 == time);
                let freed: u64 = ending
                    .map(|end| attempts[end.1].held_on_open(pool, &capacity[pool]).0)
                    .sum();
                if capacity[pool].free().0 < shape.size().0 + freed {
                    return Some(time);
                }
                while let Some(&(_, slot)) = earlier.next_if(|end| end.0 == time) {
                    hold(capacity, slot, true);
                }
                *cursor = time - Micros::TICK;
                if !capacity.fits(&[pool], shape) {
                    return Some(time);
                }
            }
            return Some(Micros::ZERO);
        }
        let mut later = ends[pool].range((*cursor, Slot::MAX)..).peekable();
        while let Some(&&(time, _)) = later.peek() {
            while let Some(&(_, slot)) = later.next_if(|end| end.0 == time) {
                hold(capacity, slot, false);
            }
            *cursor = time;
            if capacity.fits(&[pool], shape) {
                return Some(time);
            }
        }
        None
    }
}

/// An attempt whose earliest start is wanted.
pub struct Question<'a> {
    pub pools: &'a [PoolId],
    pub shape: &'a Shape,
    pub length: Micros,
    pub now: Micros,
}
