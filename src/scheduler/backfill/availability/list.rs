//! A list with spare room at both ends.

use std::ops::{Deref, DerefMut, Range};

/// To make room in the middle, it moves whichever side is shorter. Unlike a `VecDeque`, it is always
/// one slice.
#[derive(Clone, Debug, Default)]
pub struct List<T> {
    /// The spare room at the front, and then the items.
    all: Vec<T>,
    start: usize,
}

impl<T: Copy + Default> List<T> {
    /// Empties the list, and leaves spare room at the front for as many items as it had.
    pub fn clear(&mut self) {
        self.start = self.len();
        self.all.truncate(self.start);
    }

    /// The same, but then it has so many items of any value, for the caller to overwrite.
    pub fn reuse(&mut self, length: usize) {
        self.start = self.len();
        self.all.resize(self.start + length, T::default());
    }

    pub fn push(&mut self, item: T) {
        self.all.push(item);
    }

    pub fn extend_from_slice(&mut self, items: &[T]) {
        self.all.extend_from_slice(items);
    }

    /// `new` must be no shorter than `old`.
    #[inline]
    pub fn replace(&mut self, old: Range<usize>, new: &[T]) {
        let (added, length) = (new.len() - old.len(), self.all.len());
        let (from, to) = (self.start + old.start, self.start + old.end);
        if added <= self.start && old.start < length - to {
            self.all.copy_within(self.start..from, self.start - added);
            self.start -= added;
        } else {
            self.all.extend_from_slice(&new[old.len()..]);
            self.all.copy_within(to..length, to + added);
        }
        self[old.start..][..new.len()].copy_from_slice(new);
    }
}

impl<T> Deref for List<T> {
    type Target = [T];
    #[inline]
    fn deref(&self) -> &[T] {
        &self.all[self.start..]
    }
}

impl<T> DerefMut for List<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.all[self.start..]
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::model::Stream;

    #[test]
    fn agrees_with_a_vector() {
        let mut rng = Stream::root(3, 0).rng();
        let (mut list, mut plain) = (List::default(), Vec::new());
        for _ in 0..5_000 {
            if rng.random_bool(0.03) {
                list.clear();
                plain.clear();
            }
            let start = rng.random_range(0..=plain.len());
            let old = start..plain.len().min(start + rng.random_range(0..3));
            let new = Vec::from_iter((0..old.len() + 2).map(|_| rng.random::<i32>()));
            list.replace(old.clone(), &new);
            plain.splice(old, new);
            assert_eq!(*list, plain);
        }
    }
}
