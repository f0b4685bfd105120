//! A job's place in the queue.

use crate::model::Micros;

/// Lower goes first. From the most significant, it holds a level, the order's key, a serial number
/// that breaks ties, and which of the job's entries it is. They are packed to compare in one step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank(u128);

const KEY_SHIFT: u32 = 48;

impl Rank {
    pub const FIRST: Self = Self(0);
    pub const LAST: Self = Self(u128::MAX);

    /// `serial` must be below 2^40.
    #[inline]
    pub fn new(level: u16, key: i64, serial: u64, entry: u8) -> Self {
        Self(u128::from(level) << 112 | u128::from(serial << 8 | u64::from(entry))).with_key(key)
    }

    #[inline]
    fn key(self) -> i64 {
        (self.0 >> KEY_SHIFT) as i64 ^ i64::MIN
    }

    #[inline]
    fn with_key(self, key: i64) -> Self {
        let others = self.0 & !(u128::from(u64::MAX) << KEY_SHIFT);
        Self(others | u128::from((key ^ i64::MIN) as u64) << KEY_SHIFT)
    }

    /// The part that no other rank in the queue has.
    #[inline]
    pub(super) fn unique_part(self) -> u64 {
        self.0 as u64 & ((1 << KEY_SHIFT) - 1)
    }

    /// For a rank of level 0.
    pub fn at_level(self, level: u16) -> Self {
        Self(self.0 | u128::from(level) << 112)
    }

    pub fn previous(self) -> Self {
        Self(self.0.saturating_sub(1))
    }

    pub fn next(self) -> Self {
        Self(self.0.saturating_add(1))
    }
}

/// Turns the keys of a lane's jobs into keys of the whole queue, and keeps their order. So an order
/// that changes with time has to update each lane, not each job.
#[derive(Clone, Copy, Debug)]
pub enum Term {
    Add(i64),
    /// For keys that are the times from which the jobs have been eligible.
    Priority(Priority),
}

/// Slurm's multifactor priority at one moment, for jobs that differ only in age.
#[derive(Clone, Copy, Debug)]
pub struct Priority {
    /// Of all factors but age.
    pub points: f64,
    pub age_weight: f64,
    pub max_age: Micros,
    pub now: Micros,
}

impl Priority {
    /// As in Slurm, it is a whole number, and at least 1.
    #[inline]
    pub fn of(&self, eligible: Micros) -> i64 {
        let age = (self.now - eligible).clamp(Micros::ZERO, self.max_age).0 as f64
            / self.max_age.0 as f64;
        // A sum that should be whole must not lose a point to rounding.
        ((self.points + self.age_weight * age + 1e-7) as i64).max(1)
    }
}

impl Term {
    #[inline]
    pub fn apply(&self, rank: Rank) -> Rank {
        match self {
            Self::Add(0) => rank,
            _ => self.move_key(rank),
        }
    }

    #[inline(never)]
    fn move_key(&self, rank: Rank) -> Rank {
        match self {
            Self::Add(term) => rank.with_key(rank.key().saturating_add(*term)),
            Self::Priority(priority) => rank.with_key(-priority.of(Micros(rank.key()))),
        }
    }
}
