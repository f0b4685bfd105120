//! The running attempts in the order in which they are evicted.

use std::collections::BTreeMap;
use std::ops::RangeBounds;

use super::Slot;
use crate::model::Amount;

/// For each priority, a linked list of its attempts in order of start.
#[derive(Debug, Default)]
pub struct VictimOrder {
    levels: BTreeMap<i64, Level>,
    /// By slot.
    links: Vec<Links>,
}

#[derive(Debug, Default)]
struct Level {
    latest: Option<Slot>,
    held: Amount,
}

#[derive(Clone, Copy, Debug, Default)]
struct Links {
    earlier: Option<Slot>,
    later: Option<Slot>,
}

impl VictimOrder {
    #[inline(never)]
    pub fn add(&mut self, slot: Slot, priority: i64, size: Amount) {
        if self.links.len() <= slot as usize {
            self.links.resize(slot as usize + 1, Links::default());
        }
        let level = self.levels.entry(priority).or_default();
        level.held.0 += size.0;
        let earlier = level.latest.replace(slot);
        self.links[slot as usize] = Links {
            earlier,
            later: None,
        };
        if let Some(earlier) = earlier {
            self.links[earlier as usize].later = Some(slot);
        }
    }

    #[inline(never)]
    pub fn remove(&mut self, slot: Slot, priority: i64, size: Amount) {
        let Links { earlier, later } = self.links[slot as usize];
        let Some(level) = self.levels.get_mut(&priority) else {
            return;
        };
        level.held.0 -= size.0;
        match later {
            Some(later) => self.links[later as usize].earlier = earlier,
            None => level.latest = earlier,
        }
        match earlier {
            Some(earlier) => self.links[earlier as usize].later = later,
            None if later.is_none() => _ = self.levels.remove(&priority),
            None => {}
        }
    }

    /// An attempt of this priority changes its size, and keeps its place.
    pub fn resize(&mut self, priority: i64, old: Amount, new: Amount) {
        if let Some(level) = self.levels.get_mut(&priority) {
            level.held.0 = level.held.0 + new.0 - old.0;
        }
    }

    pub fn held(&self, priorities: impl RangeBounds<i64>) -> Amount {
        Amount(
            self.levels
                .range(priorities)
                .map(|(_, level)| level.held.0)
                .sum(),
        )
    }

    /// Lowest priority first, then latest started: the first of all, or the one after `after`,
    /// which comes with its priority.
    pub fn next(&self, after: Option<(Slot, i64)>) -> Option<Slot> {
        let Some((slot, priority)) = after else {
            return self.levels.values().next()?.latest;
        };
        let next_level = || self.levels.range(priority..).nth(1)?.1.latest;
        self.links[slot as usize].earlier.or_else(next_level)
    }
}
