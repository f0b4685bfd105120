//! Many durations, in bounded memory.

use hdrhistogram::Histogram;

use crate::model::Micros;

/// Percentiles are exact up to so many values above 0, and within 0.1% past that.
pub const EXACT: usize = 500_000;

#[derive(Clone, Default)]
pub struct Sample {
    count: u64,
    sum: i128,
    max: Micros,
    /// Most waits are 0, so those are only counted.
    zeros: u64,
    exact: Vec<i64>,
    histogram: Option<Box<Histogram<u64>>>,
}

impl Sample {
    #[inline]
    pub fn add(&mut self, value: Micros) {
        self.count += 1;
        if value <= Micros::ZERO {
            self.zeros += 1;
            return;
        }
        self.sum += i128::from(value.0);
        self.max = self.max.max(value);
        if self.count - self.zeros <= EXACT as u64 {
            self.exact.push(value.0);
        } else {
            self.add_to_histogram(value);
        }
    }

    #[inline(never)]
    fn add_to_histogram(&mut self, value: Micros) {
        // Three digits are allowed, and it grows to hold any value that the clock can.
        if self.histogram.is_none() {
            self.histogram = Histogram::new(3).ok().map(Box::new);
        }
        if let Some(histogram) = &mut self.histogram {
            std::mem::take(&mut self.exact)
                .into_iter()
                .chain([value.0])
                .for_each(|value| _ = histogram.record(value as u64));
        }
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// In seconds, as the others are.
    pub fn mean(&self) -> Option<f64> {
        (!self.is_empty()).then(|| self.sum as f64 / self.count as f64 / 1e6)
    }

    pub fn max(&self) -> Option<f64> {
        (!self.is_empty()).then(|| self.max.as_secs())
    }

    /// By nearest rank; `percents` must rise.
    pub fn percentiles<const N: usize>(&mut self, percents: [u64; N]) -> [Option<f64>; N] {
        // Each selection leaves the larger values behind it, so the next need look only there.
        let mut settled = 0;
        percents.map(|percent| {
            let rank = (self.count * percent).div_ceil(100).checked_sub(1)?;
            let Some(place) = rank.checked_sub(self.zeros) else {
                return Some(0.0);
            };
            let value = match &self.histogram {
                Some(histogram) => {
                    let top =
                        histogram.value_at_quantile((place as f64 + 0.5) / histogram.len() as f64);
                    (histogram.median_equivalent(top) as i64).min(self.max.0)
                }
                None => {
                    let from = std::mem::replace(&mut settled, place as usize);
                    *self.exact[from..].select_nth_unstable(settled - from).1
                }
            };
            Some(Micros(value).as_secs())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample(seconds: impl IntoIterator<Item = i64>) -> Sample {
        let mut sample = Sample::default();
        seconds
            .into_iter()
            .for_each(|value| sample.add(Micros::secs(value)));
        sample
    }

    #[test]
    fn percentiles_are_nearest_rank() {
        // Ranks ⌈0.5 × 5⌉ = 3 and ⌈0.95 × 5⌉ = 5.
        assert_eq!(
            sample([50, 0, 20, 0, 35]).percentiles([40, 50, 80, 95]),
            [0.0, 20.0, 35.0, 50.0].map(Some)
        );
        assert_eq!(sample([]).percentiles([50]), [None]);
    }

    #[test]
    fn past_the_exact_count_they_are_within_a_thousandth() {
        let mut many = sample(1..=600_000);
        assert!(many.exact.is_empty());
        for (found, expected) in many
            .percentiles([50, 99])
            .into_iter()
            .zip([300_000.0, 594_000.0])
        {
            assert!((found.unwrap() / expected - 1.0).abs() < 0.001, "{found:?}");
        }
        assert_eq!(
            (many.mean(), many.max()),
            (Some(300_000.5), Some(600_000.0))
        );
    }
}
