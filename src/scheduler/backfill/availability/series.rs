//! Reserves many identical jobs in one sweep over a profile. Each one after the other would go over
//! nearly the same steps again.

use crate::model::Micros;

/// The sweep's result, and its buffers.
///
/// The jobs start in order, and so end in order. Ahead of the sweep a level therefore only needs the jobs
/// that have ended by then added back; what all jobs so far have taken is taken off as the sweep passes.
#[derive(Clone, Debug, Default)]
pub struct Series {
    /// Each time at which jobs start, and how many.
    pub starts: Vec<(Micros, u32)>,
    /// The steps that take the place of the old ones.
    pub times: Vec<Micros>,
    pub levels: Vec<i32>,
}

/// How far the old steps and the ends of the new jobs have been merged.
struct Merge<'a> {
    old: (&'a [Micros], &'a [i32]),
    length: Micros,
    size: i32,
    old_read: usize,
    ends_read: usize,
    given_back: i32,
    /// For a few steps from `lowest_from`, the lowest level from each on, as the steps were when that was
    /// worked out; and the lowest of the steps that have been added since.
    lowest: [i32; 32],
    lowest_from: usize,
    lowest_to: usize,
    lowest_added: i32,
}

impl Merge<'_> {
    /// The times of the next old step and of the next end.
    #[inline]
    fn next_times(&self, series: &Series) -> [Micros; 2] {
        let end = (series.starts.get(self.ends_read)).map(|start| start.0 + self.length);
        [self.old.0.get(self.old_read).copied(), end].map(|time| time.unwrap_or(Micros::NEVER))
    }

    /// The lowest of the levels from `step` on, which is no earlier than the last one asked for.
    #[inline]
    fn lowest_from(&mut self, levels: &[i32], step: usize) -> i32 {
        if step >= self.lowest_to {
            (self.lowest_from, self.lowest_to) = (step, levels.len().min(step + self.lowest.len()));
            let (near, far) = levels[step..].split_at(self.lowest_to - step);
            let mut least = far.iter().fold(i32::MAX, |least, &level| least.min(level));
            for (lowest, &level) in self.lowest.iter_mut().zip(near).rev() {
                least = least.min(level);
                *lowest = least;
            }
            self.lowest_added = i32::MAX;
        }
        self.lowest[step - self.lowest_from].min(self.lowest_added)
    }

    /// Adds the steps that begin before `until`.
    #[inline(always)]
    fn extend(&mut self, series: &mut Series, until: Micros) {
        let [mut old, mut end] = self.next_times(series);
        while old.min(end) < until {
            let time = old.min(end);
            if old == time {
                self.old_read += 1;
                old = *self.old.0.get(self.old_read).unwrap_or(&Micros::NEVER);
            }
            if end == time {
                self.given_back += self.size * series.starts[self.ends_read].1 as i32;
                self.ends_read += 1;
                end = self.next_times(series)[1];
            }
            let level = self.old.1[self.old_read - 1] + self.given_back;
            series.times.push(time);
            series.levels.push(level);
            self.lowest_added = self.lowest_added.min(level);
        }
    }
}

impl Series {
    /// Plans up to `count` jobs on the `old` steps, each as early as it fits. Returns how many of those
    /// steps the new ones replace.
    pub fn plan(
        &mut self,
        old: (&[Micros], &[i32]),
        length: Micros,
        size: i32,
        mut count: u32,
    ) -> usize {
        let old_read = old.0.partition_point(|&time| time < old.0[0] + length);
        old.0[..old_read].clone_into(&mut self.times);
        old.1[..old_read].clone_into(&mut self.levels);
        self.starts.clear();
        let mut merge = Merge {
            old,
            length,
            size,
            old_read,
            ends_read: 0,
            given_back: 0,
            lowest: [0; 32],
            lowest_from: 0,
            lowest_to: 0,
            lowest_added: i32::MAX,
        };
        let (mut step, mut taken) = (0, 0);
        while count > 0 {
            if step == self.times.len() {
                let [old, end] = merge.next_times(self);
                merge.extend(self, old.min(end) + Micros::TICK);
            }
            let Some(&start) = self.times.get(step) else {
                break;
            };
            if self.levels[step] - taken >= size {
                merge.extend(self, start + length);
                let room = merge.lowest_from(&self.levels, step) - taken;
                if room >= size {
                    let jobs = count.min((room / size) as u32);
                    self.starts.push((start, jobs));
                    (count, taken) = (count - jobs, taken + size * jobs as i32);
                }
            }
            self.levels[step] -= taken;
            step += 1;
        }
        if let Some(&(start, _)) = self.starts.last() {
            merge.extend(self, start + length + Micros::TICK);
        }
        (self.levels[step..].iter_mut()).for_each(|level| *level -= taken);
        merge.old_read
    }
}
