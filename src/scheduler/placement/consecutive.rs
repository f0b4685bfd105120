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
            let (pool, [start, end]) = (runs.pool_of(index), runs.bounds(index));
            // What is left of the shortest is the shortest still, so it serves further jobs too.
            loop {
                let count = offer.needed.min(*end - *start);
                offer.take_range(pool, *start..*start + count);
                *start += count;
                if offer.needed == 0 && !offer.go_on_to_next_job() {
                    return;
                }
                if *end - *start < offer.needed {
                    break;
                }
            }
            if let length @ 1.. = *end - *start {
                runs.file(index, length);
            }
        }
    }
}

const NONE: u32 = u32::MAX;

/// The runs of nodes on offer, numbered from the lowest. Backfill places thousands of jobs among dozens
/// of short runs, so those are filed by their length and not sorted.
struct Runs {
    /// The first node of each, and the one after its last.
    edges: Vec<u32>,
    /// Each pool, with the number of its first run.
    pools: Vec<(u32, PoolId)>,
    /// A bit for each length below 64 that any run has, and by that length the lowest such run.
    short_lengths: u64,
    short: [u32; 64],
    /// By short run, the next of the same length.
    next: Vec<u32>,
    /// The length and the number of each other run, in order.
    long: Vec<(u32, u32)>,
}

impl Default for Runs {
    fn default() -> Self {
        Self {
            edges: Vec::new(),
            pools: Vec::new(),
            short_lengths: 0,
            short: [NONE; 64],
            next: Vec::new(),
            long: Vec::new(),
        }
    }
}

impl Runs {
    fn bounds(&mut self, index: u32) -> &mut [u32; 2] {
        &mut self.edges.as_chunks_mut().0[index as usize]
    }

    fn pool_of(&self, index: u32) -> PoolId {
        let pool = self.pools.iter().rfind(|(first, _)| *first <= index);
        pool.map_or(0, |pool| pool.1)
    }

    fn list(&mut self, offer: &Offer<'_>) {
        self.edges.clear();
        self.pools.clear();
        offer.region.pools.iter().any(|&pool| {
            self.pools.push((self.edges.len() as u32 / 2, pool));
            if offer.is_whole {
                return self.add(offer.idle_nodes(pool), offer);
            }
            let mut words = SmallVec::<[Word; 16]>::from_iter(offer.idle_nodes(pool));
            for node in offer.mixed_nodes(pool) {
                match words.binary_search_by_key(&(node / 64), |word| word.index) {
                    Ok(index) => words[index].bits |= Word::of(node).bits,
                    Err(index) => words.insert(index, Word::of(node)),
                }
            }
            self.add(words.into_iter(), offer)
        });
        let (runs, mut short_lengths) = (self.edges.as_chunks().0, 0);
        self.short = [NONE; 64];
        self.next.resize(runs.len().max(self.next.len()), NONE);
        self.long.clear();
        for (index, ([start, end], next)) in runs.iter().zip(&mut self.next).enumerate().rev() {
            match self.short.get_mut((end - start) as usize) {
                Some(first) => {
                    *next = std::mem::replace(first, index as u32);
                    short_lengths |= 1 << (end - start);
                }
                None => self.long.push((end - start, index as u32)),
            }
        }
        self.short_lengths = short_lengths;
        self.long.sort_unstable();
    }

    /// Adds a pool's runs. It may stop and return `true` once each job has a run that is just long
    /// enough, since no later one would be chosen.
    #[inline]
    fn add(&mut self, words: impl Iterator<Item = Word>, offer: &Offer<'_>) -> bool {
        // The node after the last word's, and whether a run reaches up to it.
        let (mut reached, mut is_open) = (0, false);
        // A long run is seldom of just the right length.
        let mut next_check = match offer.needed {
            ..=8 => 2 * self.edges.len() + 16,
            _ => usize::MAX,
        };
        for word in words {
            let first = word.index * 64;
            if is_open && first > reached {
                self.edges.push(reached);
                is_open = false;
            }
            let mut edges = word.bits ^ (word.bits << 1 | u64::from(is_open));
            while edges != 0 {
                self.edges.push(first + edges.trailing_zeros());
                edges &= edges - 1;
            }
            (reached, is_open) = (first + 64, word.bits >> 63 == 1);
            if self.edges.len() >= next_check {
                next_check *= 4;
                let runs = self.edges.as_chunks().0.iter();
                let exact = runs.filter(|[start, end]| end - start == offer.needed);
                if exact.count() > offer.further_jobs as usize {
                    return true;
                }
            }
        }
        self.edges.extend(is_open.then_some(reached));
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
        *first = self.next[index as usize];
        self.short_lengths ^= u64::from(*first == NONE) << length;
        Some(index)
    }

    /// Puts back what is left of a run.
    fn file(&mut self, index: u32, length: u32) {
        let Some(mut link) = self.short.get_mut(length as usize) else {
            let place = self.long.partition_point(|&run| run < (length, index));
            return self.long.insert(place, (length, index));
        };
        let (mut before, mut after) = (None, *link);
        while after < index {
            (before, after) = (Some(after), self.next[after as usize]);
        }
        self.next[index as usize] = after;
        if let Some(before) = before {
            link = &mut self.next[before as usize];
        }
        *link = index;
        self.short_lengths |= 1 << length;
    }
}

#[cfg(test)]
mod tests {
    use std::cmp::Reverse;

    use rand::RngExt;

    use super::*;
    use crate::cluster::{Capacity, Shape, Usable};
    use crate::model::{Amount, Pool, Stream};
    use crate::scheduler::guard::{Fault, Reporter};
    use crate::scheduler::placement::Placer;

    /// The rule as it is written, for one job.
    fn take(free: &mut Vec<u32>, mut needed: usize) {
        while needed > 0 {
            let runs = || free.chunk_by(|a, b| a + 1 == *b);
            let long_enough = runs().filter(|run| run.len() >= needed);
            let best = (long_enough.min_by_key(|run| run.len()))
                .or_else(|| runs().min_by_key(|run| Reverse(run.len())));
            let taken = Vec::from_iter(best.unwrap().iter().copied().take(needed));
            free.retain(|node| !taken.contains(node));
            needed -= taken.len();
        }
    }

    #[test]
    fn many_jobs_at_once_take_what_each_would_in_turn() {
        let (pools, mut rng) = ([Pool::new("p", 0, 1_024, 1)], Stream::root(7, 0).rng());
        let reporter = Reporter {
            fault: Fault::default(),
            kind: "placement",
            name: String::new(),
        };
        let mut placer = Placer::new(&pools, (Box::<Consecutive>::default(), reporter));
        for _ in 0..500 {
            let (change, mut is_free) = ([0.005, 0.02, 0.3][rng.random_range(0..3)], true);
            let mut free = Vec::from_iter((0..1_024).filter(|&node| {
                is_free ^= node > 0 && rng.random_bool(change);
                is_free
            }));
            let mut capacity = Capacity::new(&pools);
            (free.iter()).for_each(|&node| capacity.open(0, Word::of(node)));
            let most = [3, 10, 200][rng.random_range(0..3)].min(free.len());
            let size = rng.random_range(1..=most);
            let jobs = rng.random_range(1..=(free.len() / size).min(12)) as u32;
            let shape = Shape::new(&pools[0], Amount::whole(size as u64), None, 1, None).unwrap();
            let placed =
                placer.place_many(&mut capacity.what_if(), Usable::All, (&[0], &shape), jobs);
            assert_eq!(placed, jobs);
            (placer.allocation().words()).for_each(|(_, _, word)| capacity.close(0, word));
            (0..jobs).for_each(|_| take(&mut free, size));
            let left = capacity[0].idle().words().flat_map(Word::nodes);
            assert_eq!(Vec::from_iter(left), free);
        }
    }
}
