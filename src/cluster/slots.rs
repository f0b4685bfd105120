//! The slots in which jobs lie, and sets of them.

/// Where a job's data lies from its submission to its end. The slot is then used again.
pub type Slot = u32;

/// An item of a list that grows as far as it is used.
#[inline]
pub fn grown<T: Default>(list: &mut Vec<T>, index: usize) -> &mut T {
    #[cold]
    fn grow<T: Default>(list: &mut Vec<T>, length: usize) {
        list.resize_with(length, T::default);
    }
    if list.len() <= index {
        grow(list, index + 1);
    }
    &mut list[index]
}

/// The slots that are free to be used again. The lowest goes first, so that jobs which are submitted
/// together lie together. They mostly start together too, long after they have left the processor's cache.
#[derive(Debug, Default)]
pub struct VacantSlots {
    words: Vec<u64>,
    /// A bit for each word that has any.
    in_use: Vec<u64>,
    count: u32,
    /// None lies lower.
    from: Slot,
}

impl VacantSlots {
    #[inline]
    pub fn push(&mut self, slot: Slot) {
        let word = slot as usize / 64;
        *grown(&mut self.words, word) |= 1 << (slot % 64);
        *grown(&mut self.in_use, word / 64) |= 1 << (word % 64);
        (self.count, self.from) = (self.count + 1, self.from.min(slot));
    }

    #[inline]
    pub fn pop(&mut self) -> Option<Slot> {
        self.count = self.count.checked_sub(1)?;
        let mut groups = (self.in_use.iter_mut().enumerate()).skip(self.from as usize / 4_096);
        let (group, in_use) = groups.find(|(_, in_use)| **in_use != 0)?;
        let word = group * 64 + in_use.trailing_zeros() as usize;
        let bits = &mut self.words[word];
        self.from = word as Slot * 64 + bits.trailing_zeros();
        *bits &= *bits - 1;
        *in_use &= *in_use - u64::from(*bits == 0);
        Some(self.from)
    }
}

/// A set of slots that adds and removes in constant time, in no useful order.
#[derive(Debug, Default)]
pub struct SlotSet {
    members: Vec<Slot>,
    /// By slot: its index in `members`, if that still points back at it.
    indexes: Vec<u32>,
}

impl SlotSet {
    #[inline]
    pub fn insert(&mut self, slot: Slot) {
        *grown(&mut self.indexes, slot as usize) = self.members.len() as u32;
        self.members.push(slot);
    }

    pub fn contains(&self, slot: Slot) -> bool {
        self.indexes
            .get(slot as usize)
            .is_some_and(|&index| self.members.get(index as usize) == Some(&slot))
    }

    /// For a member.
    #[inline]
    pub fn remove(&mut self, slot: Slot) {
        let index = self.indexes[slot as usize];
        self.members.swap_remove(index as usize);
        if let Some(&moved) = self.members.get(index as usize) {
            self.indexes[moved as usize] = index;
        }
    }

    pub fn members(&self) -> &[Slot] {
        &self.members
    }
}

/// The attempts that an index has yet to enter. It does so only when it is asked a question, and by
/// then most have ended.
#[derive(Debug, Default)]
pub struct NotEntered {
    /// Each slot at most once. Its attempt may have ended.
    listed: Vec<Slot>,
    /// By slot: whether it is listed, and whether it has an attempt to enter.
    states: Vec<(bool, bool)>,
}

impl NotEntered {
    #[inline]
    pub fn insert(&mut self, slot: Slot) {
        let (was_listed, _) =
            std::mem::replace(grown(&mut self.states, slot as usize), (true, true));
        if !was_listed {
            self.listed.push(slot);
        }
    }

    /// For a running attempt.
    pub fn contains(&self, slot: Slot) -> bool {
        self.states[slot as usize].1
    }

    /// For a running attempt. Returns whether it was yet to be entered.
    #[inline]
    pub fn remove(&mut self, slot: Slot) -> bool {
        std::mem::take(&mut self.states[slot as usize].1)
    }

    #[inline]
    pub fn pop(&mut self) -> Option<Slot> {
        let mut listed = std::iter::from_fn(|| self.listed.pop());
        listed.find(|&slot| std::mem::take(&mut self.states[slot as usize]).1)
    }

    #[inline]
    pub fn may_have_any(&self) -> bool {
        !self.listed.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lowest_vacant_slot_goes_first() {
        let mut vacant = VacantSlots::default();
        for slot in [9_000, 64, 3, 4_096] {
            vacant.push(slot);
        }
        assert_eq!([vacant.pop(), vacant.pop()], [Some(3), Some(64)]);
        vacant.push(5);
        let rest = Vec::from_iter(std::iter::from_fn(|| vacant.pop()));
        assert_eq!(rest, [5, 4_096, 9_000]);
    }
}
