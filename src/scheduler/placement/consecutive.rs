//! Slurm's choice: the lowest nodes of the shortest run of consecutive nodes that is long enough.
//! While none is, it takes the longest whole.

use std::cell::RefCell;

use smallvec::SmallVec;

use super::{Offer, Placement};
use crate::cluster::Word;
use crate::model::PoolId;

/// It keeps only its buffers from one offer to the next.
#[derive(Default)]
pub struct Consecutive(RefCell<Runs>);

impl Placement for Consecutive {
    fn place(&self, offer: &mut Offer<'_>) {
        let runs = &mut *self.0.borrow_mut();
        runs.list(offer);
        while let Some(index) = runs.take_best(offer.needed) {
            let run = &mut runs.all[index as usize];
            // What is left of the shortest is the shortest still, so it serves further jobs too.
            loop {
                let count = run.length.min(offer.needed);
                offer.take_range(run.pool as PoolId, run.start..run.start + count);
                (run.start, run.length) = (run.start + count, run.length - count);
                if offer.needed == 0 && !offer.go_on_to_next_job() {
                    return;
                }
                if run.length < offer.needed {
                    break;
                }
            }
            if run.length > 0 {
                runs.file(index);
            }
        }
    }
}

const NONE: u32 = u32::MAX;

struct Run {
    pool: u32,
    start: u32,
    length: u32,
    /// The next run of the same length, if it is a short one.
    next: u32,
}

/// The runs of nodes on offer. Backfill places thousands of jobs among dozens of short runs, so those
/// are filed by their length and not sorted.
struct Runs {
    /// Lowest first.
    all: Vec<Run>,
    /// A bit for each length below 64 that any run has, and by that length the lowest such run.
    short_lengths: u64,
    short: [u32; 64],
    /// The length and the index of each other run, in order.
    long: Vec<(u32, u32)>,
}

impl Default for Runs {
    fn default() -> Self {
        Self {
            all: Vec::new(),
            short_lengths: 0,
            short: [NONE; 64],
            long: Vec::new(),
        }
    }
}

impl Runs {
    fn list(&mut self, offer: &Offer<'_>) {
        self.all.clear();
        let wanted = &mut (offer.needed, offer.further_jobs);
        offer.region.pools.iter().any(|&pool| {
            if offer.is_whole {
                return self.add(pool, offer.idle_nodes(pool), wanted);
            }
            let mut words = SmallVec::<[Word; 16]>::from_iter(offer.idle_nodes(pool));
            for node in offer.mixed_nodes(pool) {
                match words.binary_search_by_key(&(node / 64), |word| word.index) {
                    Ok(index) => words[index].bits |= Word::of(node).bits,
                    Err(index) => words.insert(index, Word::of(node)),
                }
            }
            self.add(pool, words.into_iter(), wanted)
        });
        (self.short_lengths, self.short) = (0, [NONE; 64]);
        self.long.clear();
        for (index, run) in self.all.iter_mut().enumerate().rev() {
            match self.short.get_mut(run.length as usize) {
                Some(first) => {
                    run.next = std::mem::replace(first, index as u32);
                    self.short_lengths |= 1 << run.length;
                }
                None => self.long.push((run.length, index as u32)),
            }
        }
        self.long.sort_unstable();
    }

    /// Adds a pool's runs. It stops and returns `true` once it has a run of just the `needed` length
    /// and so many `further` ones, since no later run would be chosen.
    #[inline]
    fn add(
        &mut self,
        pool: PoolId,
        words: impl Iterator<Item = Word>,
        (needed, further): &mut (u32, u32),
    ) -> bool {
        let mut end = None;
        for word in words {
            for nodes in word.runs() {
                let length = nodes.end - nodes.start;
                let goes_on = end.replace(nodes.end) == Some(nodes.start);
                match self.all.last_mut() {
                    Some(last) if goes_on => {
                        last.length += length;
                        continue;
                    }
                    Some(last) if last.length == *needed => match further.checked_sub(1) {
                        Some(left) => *further = left,
                        None => return true,
                    },
                    _ => {}
                }
                self.all.push(Run {
                    pool: pool as u32,
                    start: nodes.start,
                    length,
                    next: NONE,
                });
            }
        }
        false
    }

    /// Takes out the lowest of the shortest runs that are long enough, else of the longest.
    #[inline]
    fn take_best(&mut self, needed: u32) -> Option<u32> {
        let long_enough = self.short_lengths & u64::MAX.unbounded_shl(needed);
        let length = if long_enough != 0 {
            long_enough.trailing_zeros()
        } else if let Some(&(longest, _)) = self.long.last() {
            let place = self.long.partition_point(|run| run.0 < needed.min(longest));
            return Some(self.long.remove(place).1);
        } else {
            self.short_lengths.checked_ilog2()?
        };
        let first = &mut self.short[length as usize];
        let index = *first;
        *first = self.all[index as usize].next;
        self.short_lengths ^= u64::from(*first == NONE) << length;
        Some(index)
    }

    /// Puts back what is left of a run.
    fn file(&mut self, index: u32) {
        let length = self.all[index as usize].length;
        let Some(mut link) = self.short.get_mut(length as usize) else {
            let place = self.long.partition_point(|&run| run < (length, index));
            return self.long.insert(place, (length, index));
        };
        let (mut before, mut after) = (None, *link);
        while after < index {
            (before, after) = (Some(after), self.all[after as usize].next);
        }
        self.all[index as usize].next = after;
        if let Some(before) = before {
            link = &mut self.all[before as usize].next;
        }
        *link = index;
        self.short_lengths |= 1 << length;
    }
}
