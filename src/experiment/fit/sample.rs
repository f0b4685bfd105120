//! Recorded lengths of time, some of which are only known to be at least so long.

/// In seconds.
#[derive(Clone, Debug, Default)]
pub(super) struct Sample {
    /// Sorted.
    pub seen: Vec<f64>,
    /// Sorted lengths that had not ended when the watching did, each with how many were so.
    pub censored: Vec<(f64, f64)>,
}

/// A step of Kaplan and Meier's estimate of the distribution function.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Step {
    pub value: f64,
    /// The share below the value, and at or below it.
    pub before: f64,
    pub after: f64,
    /// How many were still being watched just before.
    pub at_risk: f64,
}

impl Sample {
    pub fn new(mut seen: Vec<f64>, mut censored: Vec<(f64, f64)>) -> Self {
        seen.sort_by(f64::total_cmp);
        censored.retain(|(length, count)| *length > 0.0 && *count > 0.0);
        censored.sort_by(|a, b| a.0.total_cmp(&b.0));
        Self { seen, censored }
    }

    pub fn joined(&self, other: &Self) -> Self {
        Self::new(
            [&*self.seen, &other.seen].concat(),
            [&*self.censored, &other.censored].concat(),
        )
    }

    pub fn size(&self) -> f64 {
        self.seen.len() as f64 + self.censored.iter().map(|(_, count)| count).sum::<f64>()
    }

    /// All the time watched, for each end that was seen. With nothing censored, it is the mean.
    pub fn time_per_end(&self) -> f64 {
        let unended: f64 = self
            .censored
            .iter()
            .map(|(length, count)| length * count)
            .sum();
        (self.seen.iter().sum::<f64>() + unended) / self.seen.len() as f64
    }

    /// Each distinct value that was seen, with how often.
    pub fn tally(&self) -> impl Iterator<Item = (f64, f64)> {
        self.seen
            .chunk_by(|a, b| a == b)
            .map(|run| (run[0], run.len() as f64))
    }

    pub fn steps(&self) -> Vec<Step> {
        let (mut at_risk, mut below, mut censored) =
            (self.size(), 0.0, self.censored.iter().peekable());
        let step = |(value, count): (f64, f64)| {
            while let Some((_, gone)) = censored.next_if(|(length, _)| *length < value) {
                at_risk -= gone;
            }
            let step = Step {
                value,
                before: below,
                after: below + (1.0 - below) * count / at_risk,
                at_risk,
            };
            (below, at_risk) = (step.after, at_risk - count);
            step
        };
        self.tally().map(step).collect()
    }

    /// The means of so many equally likely slices of the distribution, which keep its mean and its
    /// percentiles. What outlasts the watching gets the length that makes the mean `mean`, if that
    /// is given and can be had, and else ends at the sample's overall rate.
    pub fn slices(&self, count: usize, mean: Option<f64>) -> Vec<f64> {
        let steps = self.steps();
        let mut parts: Vec<_> = steps.iter().map(|step| (step.value, step.after)).collect();
        let beyond = 1.0 - parts.last().map_or(0.0, |part| part.1);
        if beyond > 1e-9 {
            let longest = self.censored.last().map_or(0.0, |(length, _)| *length);
            let within: f64 = steps
                .iter()
                .map(|step| step.value * (step.after - step.before))
                .sum();
            let length = mean.map_or(longest + self.time_per_end(), |mean| {
                (mean - within) / beyond
            });
            parts.push((length.max(longest), 1.0));
        }
        let (mut sums, mut below, width) = (vec![0.0; count], 0.0, count as f64);
        for (value, above) in parts {
            for (slice, sum) in sums.iter_mut().enumerate().skip((below * width) as usize) {
                let share =
                    (above * width).min(slice as f64 + 1.0) - (below * width).max(slice as f64);
                if share < 0.0 {
                    break;
                }
                *sum += value * share;
            }
            below = above;
        }
        sums
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_censored_length_passes_its_weight_to_the_longer_ones() {
        // 1 of 4 ends at 1; of the 2 still watched at 3, 1 ends: 1/4 + 3/4 × 1/2 = 5/8.
        let sample = Sample::new(vec![1.0, 3.0, 8.0], vec![(2.0, 1.0)]);
        let after: Vec<_> = sample.steps().iter().map(|step| step.after).collect();
        assert_eq!(after, [0.25, 0.625, 1.0]);
        // The halves: (1 × 1/4 + 3 × 1/4) × 2, and (3 × 1/8 + 8 × 3/8) × 2.
        assert_eq!(sample.slices(2, None), [2.0, 6.75]);
    }
}
