//! The times of generated jobs.

use rand_pcg::Pcg64Mcg;

use crate::model::{Dist, Micros, RateShape, Stream, Workload, limits};

/// A drawn `interarrival` is spent at the rate of the moment: `demand`, its growth, and the hour's
/// weight. So an exponential one gives a Poisson process of that varying rate.
pub struct Spacing<'a> {
    workload: &'a Workload,
    interarrival: &'a Dist,
    rng: Pcg64Mcg,
    /// For each hour of the week, with a mean of 1; empty if the rate is flat.
    hours: Vec<f64>,
    /// Per second.
    growth: f64,
    /// The seconds that rounding to the clock has left over.
    carry: f64,
}

impl<'a> Spacing<'a> {
    pub fn new(
        workload: &'a Workload,
        interarrival: &'a Dist,
        shape: Option<&RateShape>,
        stream: Stream,
    ) -> Self {
        let mut hours: Vec<f64> = shape
            .iter()
            .flat_map(|shape| {
                let relative = |weights: &[f64]| {
                    let largest = weights.iter().copied().fold(0.0, f64::max);
                    weights
                        .iter()
                        .map(|weight| weight / largest)
                        .collect::<Vec<f64>>()
                };
                let daily = relative(&shape.daily);
                relative(&shape.weekly)
                    .into_iter()
                    .flat_map(move |day| daily.clone().into_iter().map(move |hour| day * hour))
            })
            .collect();
        let mean = hours.iter().sum::<f64>() / hours.len() as f64;
        hours.iter_mut().for_each(|weight| *weight /= mean);
        let growth = workload.growth.map_or(0.0, |growth| growth.exponent());
        Self {
            workload,
            interarrival,
            rng: stream.named("interarrival").rng(),
            hours,
            growth,
            carry: 0.0,
        }
    }

    /// The submission after the one at `time`. It may be `None` if it would come after `last`.
    pub fn next_after(&mut self, mut time: Micros, last: Micros) -> Option<Micros> {
        let mut left = self.interarrival.sample(&mut self.rng).max(0.0);
        loop {
            let mut rate = self.workload.demand_after(time - self.workload.start);
            let mut stretch_end = Micros::NEVER;
            if !self.hours.is_empty() {
                rate *= self.hours[(time.0 / Micros::HOUR.0) as usize % self.hours.len()];
                stretch_end = time.round_down(Micros::HOUR) + Micros::HOUR;
            }
            // Over t seconds, a rate that grows spends rate × (e^(growth × t) − 1) ÷ growth.
            let flat = left / rate;
            let seconds = if self.growth == 0.0 {
                flat
            } else {
                (self.growth * flat).ln_1p() / self.growth
            } + self.carry;
            let step = Micros::from_secs(seconds).max(Micros::ZERO);
            if seconds.is_finite() && time + step < stretch_end {
                self.carry = seconds - step.as_secs();
                return Some(time + step);
            }
            if stretch_end > last.min(limits::CLOCK) {
                return None;
            }
            let stretch = (stretch_end - time).as_secs();
            let spent = rate
                * if self.growth == 0.0 {
                    stretch
                } else {
                    (self.growth * stretch).exp_m1() / self.growth
                };
            (left, time) = ((left - spent).max(0.0), stretch_end);
        }
    }
}
