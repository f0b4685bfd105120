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
