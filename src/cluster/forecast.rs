//! What will be free at a later time, if attempts end when expected.

use std::collections::BTreeSet;

use super::calendar::Calendar;
use super::capacity::Capacity;
use super::fit::Space;
use super::pool_capacity::Change;
use super::room::{NodeSet, Usable};
use super::running::{Attempt, Attempts};
use super::shape::Shape;
use super::slots::NotEntered;
use super::{Slot, count_step};
use crate::model::{Amount, Micros, Pool, PoolId};

/// A second [`Capacity`] in which, for each pool, the attempts that end by its *cursor* are released.
///
/// It is a cache. Every question names its time, and costs only as much as the cursor has to move.
/// New attempts are entered when a question is asked, so while no job waits it costs nothing.
#[derive(Debug)]
pub struct Forecast {
    pub capacity: Capacity,
    cursors: Vec<Micros>,
    /// By pool, its attempts in order of expected end.
    ends: Vec<BTreeSet<(Micros, Slot)>>,
    /// By pool, once they have been asked for: the same ends as flat lists, which are quick to go through.
    releases: Vec<Option<Releases>>,
    not_entered: NotEntered,
    /// A buffer.
    barred: NodeSet,
}

/// The times at which attempts end, in order, and the whole accelerators that each frees.
#[derive(Clone, Debug, Default)]
pub struct Releases {
    pub times: Vec<Micros>,
    pub counts: Vec<i32>,
}

impl Releases {
    /// What an attempt takes now is released at its end.
    fn change(&mut self, end: Micros, held: Amount, change: Change) {
        let count = (held.0 / Amount::UNIT) as i32;
        match (self.times.binary_search(&end), change) {
            _ if count == 0 => {}
            (Err(index), _) => {
                self.times.insert(index, end);
                self.counts.insert(index, count);
            }
            (Ok(index), Change::Take) => self.counts[index] += count,
            (Ok(index), Change::Give) if self.counts[index] > count => self.counts[index] -= count,
            (Ok(index), Change::Give) => {
                self.times.remove(index);
                self.counts.remove(index);
            }
        }
    }
}

/// An attempt whose earliest start is wanted.
pub struct Question<'a> {
    pub pools: &'a [PoolId],
    pub shape: &'a Shape,
    pub length: Micros,
    pub from: Micros,
}

impl Forecast {
    pub fn new(pools: &[Pool]) -> Self {
        Self {
            capacity: Capacity::new(pools),
            cursors: vec![Micros::ZERO; pools.len()],
            ends: vec![BTreeSet::new(); pools.len()],
            releases: vec![None; pools.len()],
            not_entered: NotEntered::default(),
            barred: NodeSet::new(pools),
        }
    }

    #[inline]
    pub fn add(&mut self, slot: Slot) {
        self.not_entered.insert(slot);
    }

    #[inline]
    pub fn remove(&mut self, slot: Slot, attempt: &Attempt) {
        if !self.not_entered.remove(slot) {
            self.take_out(slot, attempt);
        }
    }

    #[inline(never)]
    fn take_out(&mut self, slot: Slot, attempt: &Attempt) {
        for &pool in &attempt.pools {
            self.ends[pool].remove(&(attempt.expected_end(), slot));
        }
        self.change(attempt, Change::Give);
    }

    /// Enters the attempts that have started since the last question.
    #[inline]
    pub fn catch_up(&mut self, attempts: &Attempts) {
        if self.not_entered.may_have_any() {
            self.enter_new(attempts);
        }
    }

    #[inline(never)]
    fn enter_new(&mut self, attempts: &Attempts) {
        while let Some(slot) = self.not_entered.pop() {
            let attempt = &attempts[slot];
            for &pool in &attempt.pools {
                self.ends[pool].insert((attempt.expected_end(), slot));
            }
            self.change(attempt, Change::Take);
        }
    }

    /// Takes or gives back an attempt's nodes in the pools whose cursor it outlives.
    fn change(&mut self, attempt: &Attempt, change: Change) {
        for &pool in &attempt.pools {
            if let Some(releases) = &mut self.releases[pool] {
                releases.change(
                    attempt.expected_end(),
                    attempt.held_in(pool, &self.capacity[pool]),
                    change,
                );
            }
            if attempt.expected_end() > self.cursors[pool] {
                self.capacity.change_in(pool, &attempt.allocation, change);
            }
        }
    }

    /// A pool's attempts in order of expected end.
    pub fn ends(&self, pool: PoolId) -> impl Iterator<Item = (Micros, Slot)> + '_ {
        self.ends[pool].iter().copied()
    }

    /// Those that are expected to end by `time`.
    pub fn ends_by(
        &self,
        pool: PoolId,
        time: Micros,
    ) -> impl DoubleEndedIterator<Item = (Micros, Slot)> + '_ {
        self.ends[pool].range(..=(time, Slot::MAX)).copied()
    }

    /// What becomes free in a pool at each time, on nodes that are open or not.
    pub fn releases(&mut self, pool: PoolId, attempts: &Attempts) -> &Releases {
        self.releases[pool].get_or_insert_with(|| {
            let mut releases = Releases::default();
            for &(end, slot) in &self.ends[pool] {
                releases.change(
                    end,
                    attempts[slot].held_in(pool, &self.capacity[pool]),
                    Change::Take,
                );
            }
            releases
        })
    }

    fn next_end_after(&self, pools: &[PoolId], time: Micros) -> Option<Micros> {
        let next = |&pool: &PoolId| Some(self.ends[pool].range((time, Slot::MAX)..).next()?.0);
        pools.iter().filter_map(next).min()
    }

    #[inline]
    pub fn move_to(&mut self, pools: &[PoolId], time: Micros, attempts: &Attempts) {
        for &pool in pools {
            if self.cursors[pool] != time {
                self.move_cursor(pool, time, attempts);
            }
        }
    }

    fn move_cursor(&mut self, pool: PoolId, time: Micros, attempts: &Attempts) {
        let cursor = std::mem::replace(&mut self.cursors[pool], time);
        let change = if time < cursor {
            Change::Take
        } else {
            Change::Give
        };
        let passed = (cursor.min(time), Slot::MAX)..(cursor.max(time), Slot::MAX);
        for &(_, slot) in self.ends[pool].range(passed) {
            count_step();
            self.capacity
                .change_in(pool, &attempts[slot].allocation, change);
        }
    }

    /// The earliest time at which the attempt would fit on nodes that the calendar lets it use.
    pub fn earliest(
        &mut self,
        question: &Question<'_>,
        attempts: &Attempts,
        calendar: &Calendar<'_>,
    ) -> Option<Micros> {
        let &Question {
            pools,
            shape,
            length,
            from,
        } = question;
        self.barred.clear();
        calendar.bar(&(from..Micros::NEVER), &mut self.barred);
        if let (&[pool], true) = (pools, self.barred.is_clear()) {
            return Some(self.earliest_from_cursor(pool, shape, attempts)?.max(from));
        }
        // A job that fits at one time may be barred at a later one, so each is tried in turn.
        let last_end = pools
            .iter()
            .filter_map(|&pool| Some(self.ends[pool].last()?.0))
            .fold(from, Micros::max);
        let (mut time, limit) = (from, calendar.search_limit(last_end));
        loop {
            self.move_to(pools, time, attempts);
            if self.capacity.room().fits(pools, shape) {
                self.barred.clear();
                calendar.bar(&(time..time + length), &mut self.barred);
                if self
                    .capacity
                    .on(Usable::except(&self.barred))
                    .fits(pools, shape)
                {
                    return Some(time);
                }
            }
            let changes = [
                self.next_end_after(pools, time),
                calendar.next_reopening(time),
            ];
            time = changes
                .into_iter()
                .flatten()
                .min()
                .filter(|&next| next <= limit)?;
        }
    }

    /// With no node barred, a shape that fits at one time fits at every later one. So the search can
    /// begin where the last one ended, and go back or forward from there.
    fn earliest_from_cursor(
        &mut self,
        pool: PoolId,
        shape: &Shape,
        attempts: &Attempts,
    ) -> Option<Micros> {
        let (capacity, cursor, ends) = (
            &mut self.capacity,
            &mut self.cursors[pool],
            &self.ends[pool],
        );
        if capacity.room().fits(&[pool], shape) {
            let mut earlier = ends.range(..(*cursor, Slot::MAX)).rev().peekable();
            while let Some(&&(time, _)) = earlier.peek() {
                // Most often the answer has not moved, and the counts show it.
                let ending = earlier.clone().take_while(|end| end.0 == time);
                let freed = ending.map(|end| attempts[end.1].held_on_open(pool, &capacity[pool]).0);
                if capacity[pool].free().0 < shape.size().0 + freed.sum::<u64>() {
                    return Some(time);
                }
                while let Some(&(_, slot)) = earlier.next_if(|end| end.0 == time) {
                    count_step();
                    capacity.change_in(pool, &attempts[slot].allocation, Change::Take);
                }
                *cursor = time - Micros::TICK;
                if !capacity.room().fits(&[pool], shape) {
                    return Some(time);
                }
            }
            return Some(Micros::ZERO);
        }
        let mut later = ends.range((*cursor, Slot::MAX)..).peekable();
        while let Some(&&(time, _)) = later.peek() {
            while let Some(&(_, slot)) = later.next_if(|end| end.0 == time) {
                count_step();
                capacity.change_in(pool, &attempts[slot].allocation, Change::Give);
            }
            *cursor = time;
            if capacity.room().fits(&[pool], shape) {
                return Some(time);
            }
        }
        None
    }
}
