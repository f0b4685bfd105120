//! A count over time.

use std::ops::Range;

use crate::cluster::{Allocation, Cluster, Slot};
use crate::model::{Micros, PoolId};

pub type Span = Range<Micros>;

/// A step function from now on. Each step is a time and the level from then; steps are never merged.
#[derive(Clone, Debug, Default)]
pub struct Profile(Vec<(Micros, i64)>);

impl Profile {
    /// Starts again with one level.
    pub fn restart(&mut self, now: Micros, level: i64) {
        self.0.clear();
        self.0.push((now, level));
    }

    /// Notes a change for [`Self::add_up`], before which nothing may be asked.
    pub fn note(&mut self, time: Micros, change: i64) {
        match self.0.last_mut() {
            Some(last) if last.0 == time => last.1 += change,
            _ => self.0.push((time, change)),
        }
    }

    /// Notes that so much is taken from now until `end`.
    pub fn note_taken(&mut self, end: Micros, count: i64) {
        self.0[0].1 -= count;
        self.note(end, count);
    }

    pub fn add_up(&mut self) {
        self.0.sort_by_key(|step| step.0);
        let mut level = 0;
        for step in &mut self.0 {
            level += step.1;
            step.1 = level;
        }
        self.0.dedup_by(|next, step| {
            let same = next.0 == step.0;
            if same {
                step.1 = next.1;
            }
            same
        });
    }

    /// Becomes what will be free on a pool's open nodes, in thousandths, once `gone` have been evicted.
    pub fn forecast(&mut self, cluster: &Cluster<'_>, pool: PoolId, gone: &[Slot]) {
        self.restart(cluster.now, cluster.eventual[pool].free().0 as i64);
        for (end, slot) in cluster
            .forecast
            .ends(pool)
            .filter(|(_, slot)| !gone.contains(slot))
        {
            self.note_taken(
                end,
                held_on_open_nodes(cluster, pool, &cluster.attempt(slot).allocation),
            );
        }
        self.add_up();
    }

    /// The place of the step in force at `time`.
    fn place(&self, time: Micros) -> usize {
        self.0
            .partition_point(|step| step.0 <= time)
            .saturating_sub(1)
    }

    /// Makes sure that a step begins at `time`, and returns its place.
    pub fn split(&mut self, time: Micros) -> usize {
        let place = self.place(time);
        let (start, level) = self.0[place];
        if start >= time {
            return place;
        }
        self.0.insert(place + 1, (time, level));
        place + 1
    }

    /// Returns the lowest level that it leaves in the span.
    pub fn take(&mut self, span: &Span, count: i64) -> i64 {
        if span.is_empty() {
            return i64::MAX;
        }
        let (first, end) = (self.split(span.start), self.split(span.end));
        self.0[first..end]
            .iter_mut()
            .fold(i64::MAX, |lowest, step| {
                step.1 -= count;
                lowest.min(step.1)
            })
    }

    fn steps(&self, span: &Span) -> impl Iterator<Item = &(Micros, i64)> {
        let end = if span.is_empty() {
            Micros(i64::MIN)
        } else {
            span.end
        };
        self.0[self.place(span.start)..]
            .iter()
            .take_while(move |step| step.0 < end)
    }

    pub fn lowest(&self, span: &Span) -> i64 {
        self.steps(span)
            .map(|step| step.1)
            .min()
            .unwrap_or(i64::MAX)
    }

    /// How long the level stays at `needed` or more from the span's start, if not for all of it.
    pub fn lasts(&self, span: &Span, needed: i64) -> Option<Micros> {
        self.steps(span)
            .find(|step| step.1 < needed)
            .map(|step| step.0.max(span.start) - span.start)
    }

    /// The first time from `from` at which the level is at least `needed` for `length`.
    pub fn earliest(&self, from: Micros, length: Micros, needed: i64) -> Option<Micros> {
        let mut steps = self.0[self.place(from)..].iter();
        loop {
            let start = steps.find(|step| step.1 >= needed)?.0.max(from);
            let end = start + length;
            if steps
                .find(|step| step.1 < needed || step.0 >= end)
                .is_none_or(|step| step.0 >= end)
            {
                return Some(start);
            }
        }
    }

    pub fn next_step(&self, after: Micros) -> Option<Micros> {
        self.0.get(self.place(after) + 1).map(|step| step.0)
    }
}

/// In thousandths.
pub fn held_on_open_nodes(cluster: &Cluster<'_>, pool: PoolId, allocation: &Allocation) -> i64 {
    let stock = &cluster.eventual[pool];
    let whole = allocation
        .whole
        .iter()
        .filter(|hold| hold.pool == pool)
        .map(|hold| stock.open_nodes().common(hold.word).count());
    let parts = allocation
        .parts
        .iter()
        .filter(|hold| hold.pool == pool && stock.open_nodes().contains(hold.node));
    (stock.node().amount.times(whole.sum()).0 + parts.map(|hold| hold.piece.amount.0).sum::<u64>())
        as i64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_first_gap_that_is_long_and_deep_enough() {
        // 1 until 10, 4 until 20, 2 until 30, then 4.
        let mut profile = Profile::default();
        profile.restart(Micros(0), 4);
        profile.note_taken(Micros(10), 3);
        profile.add_up();
        assert_eq!(profile.take(&(Micros(20)..Micros(30)), 2), 2);
        assert_eq!(profile.earliest(Micros(0), Micros(10), 3), Some(Micros(10)));
        assert_eq!(profile.earliest(Micros(0), Micros(11), 3), Some(Micros(30)));
        assert_eq!(
            profile.earliest(Micros(12), Micros(50), 2),
            Some(Micros(12))
        );
        assert_eq!(profile.earliest(Micros(0), Micros(1), 5), None);
        assert_eq!(profile.lasts(&(Micros(15)..Micros(40)), 3), Some(Micros(5)));
    }
}
