//! One of the equal parts of a sweep.

use std::collections::BTreeSet;
use std::fmt;
use std::num::NonZeroU64;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Every `count`th run, from run `index`. Interleaving spreads the slow points over all shards.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub index: u64,
    pub count: NonZeroU64,
}

impl Shard {
    pub const WHOLE: Self = Self {
        index: 0,
        count: NonZeroU64::MIN,
    };

    pub fn has(self, run: u64) -> bool {
        run % self.count == self.index
    }

    /// Whether the two may have a run in common.
    pub fn overlaps(self, other: Self) -> bool {
        self.count != other.count || self.index == other.index
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let read = |(index, count): (&str, &str)| {
            let (index, count) = (index.trim().parse().ok()?, count.trim().parse().ok()?);
            Some(Self { index, count })
        };
        match text.split_once('/').and_then(read) {
            Some(shard) if shard.index < shard.count.get() => Ok(shard),
            Some(Self { count, .. }) => Err(format!(
                "shards count from 0, so the last is {}/{count}",
                count.get() - 1
            )),
            None => Err("write it as I/N, such as 0/4 for the first of four".to_owned()),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

/// Shards' numbers as Slurm writes them: `0-2,5`.
pub fn spell_shards(numbers: &BTreeSet<u64>) -> String {
    let numbers = Vec::from_iter(numbers.iter().copied());
    let spell = |run: &[u64]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    let runs: Vec<_> = numbers.chunk_by(|a, b| a + 1 == *b).map(spell).collect();
    runs.join(",")
}
