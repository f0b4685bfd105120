//! The nodes under notice of a strike.

use std::collections::BTreeMap;

use super::bitset::Word;
use crate::model::{Micros, PoolId};

/// A notice is a deadline: its node serves only attempts that are expected to end by then.
#[derive(Debug, Default)]
pub struct Notices(BTreeMap<(Micros, PoolId, u32), u64>);

impl Notices {
    /// Moves a node's deadline.
    pub fn change(&mut self, pool: PoolId, node: u32, old: Option<Micros>, new: Option<Micros>) {
        let word = Word::of(node);
        for deadline in old.into_iter().chain(new) {
            let key = (deadline, pool, word.index);
            let bits = self.0.entry(key).or_default();
            *bits ^= word.bits;
            if *bits == 0 {
                self.0.remove(&key);
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The latest deadline, or time 0.
    pub fn last(&self) -> Micros {
        self.0
            .last_key_value()
            .map_or(Micros::ZERO, |(key, _)| key.0)
    }

    /// Every node under notice, earliest deadline first.
    pub fn all(&self) -> impl Iterator<Item = (Micros, PoolId, Word)> + '_ {
        self.0
            .iter()
            .map(|(&(deadline, pool, index), &bits)| (deadline, pool, Word { index, bits }))
    }

    /// The nodes that cannot serve an attempt which is expected to end at `end`.
    pub fn barring(&self, end: Micros) -> impl Iterator<Item = (PoolId, Word)> + '_ {
        self.all()
            .take_while(move |(deadline, ..)| *deadline < end)
            .map(|(_, pool, word)| (pool, word))
    }
}
