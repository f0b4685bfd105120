//! A count over time.

use std::ops::Range;

use super::list::List;
use super::series::Series;
use crate::cluster::{Future, Releases, Slot, Span};
use crate::model::{Amount, Micros, PoolId};

/// A step function from now on. Steps are never merged. Their levels lie side by side, since going
/// over long stretches of them is most of the cost of a deep plan.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    times: List<Micros>,
    levels: List<i32>,
    /// The changes that are yet to be added up.
    notes: Vec<(Micros, i32)>,
    series: Series,
}

impl Profile {
    /// Starts again with one level.
    pub fn restart(&mut self, now: Micros, level: i32) {
        self.notes.clear();
        self.notes.push((now, level));
    }

    /// Notes a change for [`Self::add_up`], before which nothing may be asked.
    pub fn note(&mut self, time: Micros, change: i32) {
        if time <= self.notes[0].0 {
            self.notes[0].1 += change;
            return;
        }
        match self.notes.last_mut() {
            Some(last) if last.0 == time => last.1 += change,
            _ => self.notes.push((time, change)),
        }
    }

    /// Notes that so much is taken from now until `end`.
    pub fn note_taken(&mut self, end: Micros, count: i32) {
        self.notes[0].1 -= count;
        self.note(end, count);
    }

    pub fn add_up(&mut self) {
        self.notes.sort_by_key(|note| note.0);
        self.times.clear();
        self.levels.clear();
        let mut level = 0;
        for notes in self.notes.chunk_by(|a, b| a.0 == b.0) {
            level += notes.iter().map(|note| note.1).sum::<i32>();
            self.times.push(notes[0].0);
            self.levels.push(level);
        }
    }

    /// Becomes the accelerators that will be free on a pool's open nodes, once `gone` have been evicted.
    pub fn forecast(&mut self, future: Future<'_>, pool: PoolId, gone: &[Slot]) {
        let capacity = &future.cluster.in_service[pool];
        self.restart(future.cluster.now, whole(capacity.free()));
        for (end, _, attempt) in future
            .ends(pool)
            .filter(|(_, slot, _)| !gone.contains(slot))
        {
            self.note_taken(end, whole(attempt.held_on_open(pool, capacity)));
        }
        self.add_up();
    }

    /// Becomes a count that rises to `total` as accelerators are released.
    #[inline]
    pub fn rise_to(
        &mut self,
        total: i32,
        now: Micros,
        releases: &Releases,
        count: impl Fn(i32) -> i32,
    ) {
        let past = releases
            .times
            .iter()
            .take_while(|&&time| time <= now)
            .count();
        self.times.clear();
        self.times.push(now);
        self.times.extend_from_slice(&releases.times[past..]);
        self.levels.reuse(self.times.len());
        let mut level = total;
        for (step, &freed) in (self.levels[1..].iter_mut().zip(&releases.counts[past..])).rev() {
            *step = level;
            level -= count(freed);
        }
        self.levels[0] = level;
    }

    /// The index of the step in force at `time`.
    #[inline]
    fn index(&self, time: Micros) -> usize {
        if self.times.get(1).is_none_or(|&second| time < second) {
            return 0;
        }
        self.times
            .partition_point(|&start| start <= time)
            .saturating_sub(1)
    }

    /// The indexes of the steps in force during a span.
    fn indexes(&self, span: &Span) -> Range<usize> {
        if span.is_empty() {
            0..0
        } else {
            self.index(span.start)..self.index(span.end - Micros::TICK) + 1
        }
    }

    /// Makes sure that a step begins at `time`, and returns its index.
    fn split(&mut self, time: Micros) -> usize {
        self.split_at(self.index(time), time)
    }

    /// The same, given the index of the last step that begins before `time`, or at it.
    #[inline]
    fn split_at(&mut self, index: usize, time: Micros) -> usize {
        if self.times[index] >= time {
            return index;
        }
        if self.times.get(index + 1) == Some(&time) {
            return index + 1;
        }
        let (place, level) = (index + 1..index + 1, self.levels[index]);
        self.times.replace(place.clone(), &[time]);
        self.levels.replace(place, &[level]);
        index + 1
    }

    /// Returns whether there was enough throughout the span.
    pub fn take(&mut self, span: &Span, count: i32) -> bool {
        if span.is_empty() {
            return true;
        }
        let (first, end) = (self.split(span.start), self.split(span.end));
        let signs = self.levels[first..end].iter_mut().fold(0, |signs, level| {
            *level -= count;
            signs | *level
        });
        signs >= 0
    }

    /// Takes `size` for `length` at the first time from `from` at which it can, as many of `most` times
    /// as it can then. Returns that time, and how many.
    #[inline]
    pub fn take_earliest(
        &mut self,
        from: Micros,
        length: Micros,
        size: i32,
        most: u32,
    ) -> Option<(Micros, u32)> {
        let mut first = self.index(from);
        loop {
            first += first_negative(&self.levels[first..], |level| size - 1 - level)?;
            let start = self.times[first].max(from);
            let steps = self.times[first..].partition_point(|&time| time < start + length);
            let levels = &self.levels[first..first + steps];
            if let Some(short) = last_below(levels, size) {
                first += short;
                continue;
            }
            let count = match most > 1 && levels[0] - size >= size {
                true => most.min((levels.iter().fold(i32::MAX, |a, &b| a.min(b)) / size) as u32),
                false => 1,
            };
            first = self.split_at(first, start);
            let end = self.split_at(first + steps - 1, start + length);
            self.levels[first..end]
                .iter_mut()
                .for_each(|level| *level -= size * count as i32);
            return Some((start, count));
        }
    }

    /// Goes on from a start that [`Self::take_earliest`] gave, until it has taken `size` `count` more
    /// times or no room is left. Returns each start, and how many times it was taken then.
    pub fn take_series(
        &mut self,
        from: Micros,
        length: Micros,
        size: i32,
        count: u32,
    ) -> &[(Micros, u32)] {
        let first = self.index(from);
        let old = (&self.times[first..], &self.levels[first..]);
        let replaced = first..first + self.series.plan(old, length, size, count);
        self.times.replace(replaced.clone(), &self.series.times);
        self.levels.replace(replaced, &self.series.levels);
        &self.series.starts
    }

    pub fn lowest(&self, span: &Span) -> i32 {
        self.levels[self.indexes(span)]
            .iter()
            .copied()
            .min()
            .unwrap_or(i32::MAX)
    }

    /// How long the level stays at `needed` or more from the span's start, if not for all of it.
    pub fn lasts(&self, span: &Span, needed: i32) -> Option<Micros> {
        let first = self.index(span.start);
        let short = first + first_negative(&self.levels[first..], |level| level - needed)?;
        let end = self.times[short].max(span.start);
        (end < span.end).then(|| end - span.start)
    }

    /// The first time from `from` at which the level is at least `needed` for `length`.
    pub fn earliest(&self, from: Micros, length: Micros, needed: i32) -> Option<Micros> {
        let mut index = self.index(from);
        loop {
            index += first_negative(&self.levels[index..], |level| needed - 1 - level)?;
            let start = self.times[index].max(from);
            match first_negative(&self.levels[index..], |level| level - needed)
                .map(|short| index + short)
            {
                Some(short) if self.times[short] < start + length => index = short,
                _ => return Some(start),
            }
        }
    }

    /// Of the stretches that begin before `until` with the level at `needed` or more, the longest.
    pub fn longest_gap(&self, until: Micros, needed: i32) -> Option<Micros> {
        let (mut index, mut longest) = (0, None);
        let last = self.index(until - Micros::TICK);
        while let Some(rise) = self
            .levels
            .get(index..=last)
            .and_then(|levels| first_negative(levels, |level| needed - 1 - level))
        {
            let start = index + rise;
            let Some(steps) = first_negative(&self.levels[start..], |level| level - needed) else {
                return Some(Micros::NEVER);
            };
            index = start + steps;
            longest = longest.max(Some(self.times[index] - self.times[start]));
        }
        longest
    }

    pub fn next_step(&self, after: Micros) -> Option<Micros> {
        self.times.get(self.index(after) + 1).copied()
    }
}

/// The whole accelerators in an amount. A count of what is free that leaves shares out is too high,
/// if anything, so it still rules nothing out that fits.
pub fn whole(amount: Amount) -> i32 {
    (amount.0 / Amount::UNIT) as i32
}

fn last_below(levels: &[i32], least: i32) -> Option<usize> {
    let is_clear = |block: &&[i32; BLOCK]| has_no_negative(block, |level| level - least);
    let blocks = levels.as_rchunks().1.iter().rev();
    let rest = &levels[..levels.len() - BLOCK * blocks.take_while(is_clear).count()];
    if rest.len() < BLOCK && levels.first_chunk().is_some_and(|first| is_clear(&first)) {
        return None;
    }
    rest.iter().rposition(|&level| level < least)
}

const BLOCK: usize = 16;

/// Or-ing the signs of a block of levels needs no branch, so it runs on vector instructions.
#[inline]
fn has_no_negative(block: &[i32; BLOCK], of: impl Fn(i32) -> i32) -> bool {
    block.iter().fold(0, |signs, &level| signs | of(level)) >= 0
}

fn first_negative(levels: &[i32], of: impl Fn(i32) -> i32) -> Option<usize> {
    let blocks = levels.as_chunks::<BLOCK>().0.iter();
    let clear = BLOCK
        * blocks
            .take_while(|block| has_no_negative(block, &of))
            .count();
    levels[clear..]
        .iter()
        .position(|&level| of(level) < 0)
        .map(|index| clear + index)
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::model::Stream;

    #[test]
    fn a_series_starts_where_a_list_of_every_moment_has_room() {
        let mut rng = Stream::root(5, 0).rng();
        for _ in 0..100 {
            let (mut profile, mut plain) = (Profile::default(), vec![100; 40_000]);
            profile.restart(Micros(0), 100);
            for _ in 0..100 {
                let end = rng.random_range(1..300);
                profile.note_taken(Micros(end as i64), 1);
                plain[..end].iter_mut().for_each(|level| *level -= 1);
            }
            profile.add_up();
            for _ in 0..6 {
                let (length, count) = (rng.random_range(1..150), rng.random_range(2..40));
                let size = [1, 2, 7, 30, 90][rng.random_range(0..5)];
                let (mut expected, mut start) = (Vec::new(), 0);
                while expected.len() < count as usize {
                    let span = &mut plain[start..start + length];
                    if span.iter().all(|&level| level >= size) {
                        span.iter_mut().for_each(|level| *level -= size);
                        expected.push(Micros(start as i64));
                    } else {
                        start += 1;
                    }
                }
                let length = Micros(length as i64);
                let first = (profile.take_earliest(Micros(0), length, size, count)).unwrap();
                let later = profile.take_series(first.0, length, size, count - first.1);
                let each = |&(start, jobs): &(Micros, u32)| vec![start; jobs as usize];
                assert_eq!(
                    Vec::from_iter([first].iter().chain(later).flat_map(each)),
                    expected
                );
            }
        }
    }

    #[test]
    fn finds_the_first_gap_that_is_long_and_deep_enough() {
        // 1 until 10, 4 until 20, 2 until 30, then 4.
        let mut profile = Profile::default();
        profile.restart(Micros(0), 4);
        profile.note_taken(Micros(10), 3);
        profile.add_up();
        assert!(profile.take(&(Micros(20)..Micros(30)), 2));
        assert_eq!(profile.earliest(Micros(0), Micros(10), 3), Some(Micros(10)));
        assert_eq!(profile.earliest(Micros(0), Micros(11), 3), Some(Micros(30)));
        assert_eq!(
            profile.earliest(Micros(12), Micros(50), 2),
            Some(Micros(12))
        );
        assert_eq!(profile.earliest(Micros(0), Micros(1), 5), None);
        assert_eq!(
            [10, 11, 31].map(|until| profile.longest_gap(Micros(until), 3)),
            [None, Some(Micros(10)), Some(Micros::NEVER)]
        );
        assert_eq!(profile.lasts(&(Micros(15)..Micros(40)), 3), Some(Micros(5)));
    }
}
