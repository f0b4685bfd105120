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
    /// For the first steps, the lowest level from each to the last of them.
    lowest: Vec<i32>,
}

/// How far the old steps and the ends of the new jobs have been merged.
struct Merge<'a> {
    old: (&'a [Micros], &'a [i32]),
    length: Micros,
    size: i32,
    old_read: usize,
    ends_read: usize,
    given_back: i32,
    /// Of the steps past those of [`Series::lowest`].
    lowest_added: i32,
}

impl Merge<'_> {
    /// The times of the next old step and of the next end.
    #[inline]
    fn next_times(&self, series: &Series) -> [Micros; 2] {
        let end = (series.starts.get(self.ends_read)).map(|start| start.0 + self.length);
        [self.old.0.get(self.old_read).copied(), end].map(|time| time.unwrap_or(Micros::NEVER))
    }

    /// Adds the steps that begin before `until`.
    #[inline]
    fn extend(&mut self, series: &mut Series, until: Micros) {
        while let [old, end] = self.next_times(series)
            && let time = old.min(end)
            && time < until
        {
            self.old_read += usize::from(old == time);
            if end == time {
                self.given_back += self.size * series.starts[self.ends_read].1 as i32;
                self.ends_read += 1;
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
        self.lowest.clear();
        let mut merge = Merge {
            old,
            length,
            size,
            old_read,
            ends_read: 0,
            given_back: 0,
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
                if step >= self.lowest.len() {
                    self.find_lowest_from(step);
                    merge.lowest_added = i32::MAX;
                }
                let room = self.lowest[step].min(merge.lowest_added) - taken;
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

    fn find_lowest_from(&mut self, step: usize) {
        self.lowest.resize(self.levels.len(), 0);
        let mut least = i32::MAX;
        for (lowest, &level) in (self.lowest[step..].iter_mut().zip(&self.levels[step..])).rev() {
            least = least.min(level);
            *lowest = least;
        }
    }
}
