//! Simulated time.

use std::fmt;
use std::ops::{Add, AddAssign, Sub};

/// A point in simulated time, or a length of it, in whole microseconds.
///
/// Arithmetic saturates, so [`Micros::NEVER`] plus anything is still never.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Micros(pub i64);

impl Micros {
    pub const ZERO: Self = Self(0);
    /// The smallest step of the clock.
    pub const TICK: Self = Self(1);
    pub const NEVER: Self = Self(i64::MAX);
    pub const HOUR: Self = Self::secs(3_600);
    pub const DAY: Self = Self::secs(86_400);

    pub const fn secs(seconds: i64) -> Self {
        Self(seconds.saturating_mul(1_000_000))
    }

    pub const fn years(years: i64) -> Self {
        Self::secs(years * 365 * 86_400)
    }

    /// The nearest microsecond. Out-of-range values saturate, and NaN is 0.
    pub fn from_secs(seconds: f64) -> Self {
        Self::nearest(seconds * 1e6)
    }

    pub fn as_secs(self) -> f64 {
        self.0 as f64 / 1e6
    }

    pub fn times(self, count: i64) -> Self {
        Self(self.0.saturating_mul(count))
    }

    /// This length multiplied by `factor`, to the nearest microsecond. A factor of 1 is exact.
    pub fn scaled(self, factor: f64) -> Self {
        if factor == 1.0 {
            self
        } else {
            std::hint::cold_path();
            Self::nearest(self.0 as f64 * factor)
        }
    }

    /// The first multiple of `step`, which must be positive, that is not before this time.
    pub fn round_up(self, step: Self) -> Self {
        self + Self((-self.0).rem_euclid(step.0))
    }

    /// The last multiple of `step`, which must be positive, that is not after this time.
    pub fn round_down(self, step: Self) -> Self {
        self - Self(self.0.rem_euclid(step.0))
    }

    /// Rounds by a cast, as `f64::round` is a library call on baseline x86-64.
    fn nearest(micros: f64) -> Self {
        Self((micros + 0.5f64.copysign(micros)) as i64)
    }
}

impl Add for Micros {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl AddAssign for Micros {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Micros {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

/// Exact seconds with no trailing zeros, as outputs give them: `90`, `0.25`.
impl fmt::Display for Micros {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        super::amount::write_decimal(f, self.0.into(), 6)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prints_exact_seconds() {
        assert_eq!(Micros::secs(90).to_string(), "90");
        assert_eq!(Micros(250_000).to_string(), "0.25");
        assert_eq!(Micros(-1).to_string(), "-0.000001");
    }

    #[test]
    fn rounds_to_multiples() {
        assert_eq!(Micros(61).round_up(Micros(60)), Micros(120));
        assert_eq!(Micros(60).round_up(Micros(60)), Micros(60));
        assert_eq!(Micros(119).round_down(Micros(60)), Micros(60));
    }
}
