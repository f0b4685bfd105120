//! When the running attempts end by themselves.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::cluster::{Slot, grown};
use crate::model::Micros;

/// Nearly every event is one of these, and few are cancelled. So they have a plain heap, in which a
/// cancelled one stays until it comes to the top.
#[derive(Default)]
pub struct Ends {
    /// Time, the job's serial number and its slot, packed to compare as one number.
    heap: BinaryHeap<Reverse<u128>>,
    /// By slot, the entry that counts. Only the slots that have had an entry are read.
    valid: Vec<u128>,
    cancelled: usize,
}

const NONE: u128 = u128::MAX;

impl Ends {
    /// [`Micros::NEVER`] if there is none.
    pub fn next_time(&self) -> Micros {
        self.heap
            .peek()
            .map_or(Micros::NEVER, |first| Micros((first.0 >> 64) as i64))
    }

    /// Ends of one instant go by `serial`, which [`limits::JOBS`](crate::model::limits::JOBS) keeps within 32 bits.
    pub fn set(&mut self, slot: Slot, time: Micros, serial: u64) {
        let entry = (time.0 as u128) << 64 | u128::from(serial << 32 | u64::from(slot));
        *grown(&mut self.valid, slot as usize) = entry;
        self.heap.push(Reverse(entry));
    }

    pub fn cancel(&mut self, slot: Slot) {
        self.valid[slot as usize] = NONE;
        self.cancelled += 1;
        if self.cancelled > self.heap.len() / 2 {
            let mut entries = std::mem::take(&mut self.heap).into_vec();
            entries.retain(|entry| self.counts(entry.0));
            // An attempt that is cut and starts again at once can have the same entry twice.
            entries.sort_unstable();
            entries.dedup();
            (self.heap, self.cancelled) = (entries.into(), 0);
        }
        self.drop_cancelled();
    }

    #[inline]
    pub fn pop(&mut self, now: Micros) -> Option<Slot> {
        let slot = (self.next_time() <= now)
            .then(|| self.heap.pop())
            .flatten()?
            .0 as Slot;
        self.valid[slot as usize] = NONE;
        if self.cancelled > 0 {
            self.drop_cancelled();
        }
        Some(slot)
    }

    fn counts(&self, entry: u128) -> bool {
        self.valid[entry as Slot as usize] == entry
    }

    #[inline(never)]
    fn drop_cancelled(&mut self) {
        while self.cancelled > 0 && self.heap.peek().is_some_and(|first| !self.counts(first.0)) {
            self.heap.pop();
            self.cancelled -= 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use rand::RngExt;

    use super::*;
    use crate::model::Stream;

    #[test]
    fn agrees_with_a_sorted_set() {
        let mut rng = Stream::root(5, 0).rng();
        let (mut ends, mut plain) = (Ends::default(), BTreeSet::<(Micros, Slot)>::new());
        for _ in 0..20_000 {
            let (slot, time) = (rng.random_range(0..30), Micros(rng.random_range(0..4)));
            if rng.random_bool(0.1) {
                assert_eq!(ends.pop(Micros(9)), plain.pop_first().map(|end| end.1));
            } else if plain.extract_if(.., |end| end.1 == slot).count() > 0 {
                ends.cancel(slot);
            } else {
                plain.insert((time, slot));
                ends.set(slot, time, slot.into());
            }
            assert_eq!(
                ends.next_time(),
                plain.first().map_or(Micros::NEVER, |end| end.0)
            );
        }
    }
}
