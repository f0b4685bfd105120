//! A metric against the values of a key, with its spread.

use crate::formats::units::parse_duration;
use crate::metrics::Estimate;
use crate::report::chart::{Axis, Mark, Plot, Scale, palette};

/// More points than this are not marked one by one.
pub const MOST_DOTS: usize = 40;

/// Where a key's values lie along an axis.
pub struct Places {
    pub axis: Axis,
    /// By value.
    pub at: Vec<f64>,
    /// Whether there are values between them, so that a line may join them.
    pub ordered: bool,
}

impl Places {
    pub fn new(key: &str, values: &[String]) -> Self {
        let numbers = |read: fn(&str) -> Option<f64>| {
            values
                .iter()
                .map(|value| read(value))
                .collect::<Option<Vec<_>>>()
        };
        let plain = numbers(|value| value.parse().ok().filter(|number: &f64| number.is_finite()));
        let measured = plain.map(|at| (at, Scale::Number)).or_else(|| {
            Some((
                numbers(|value| Some(parse_duration(value).ok()?.as_secs()))?,
                Scale::Seconds,
            ))
        });
        let evenly = |title: &str, ordered| Self {
            axis: Axis::categories(title, values.to_vec()),
            at: (0..values.len()).map(|place| place as f64).collect(),
            ordered,
        };
        match measured {
            Some((at, _)) if is_crowded(&at) => evenly(&format!("{key} (not to scale)"), true),
            Some((at, scale)) => Self {
                axis: Axis::tight(key, scale).padded(),
                at,
                ordered: true,
            },
            None => evenly(key, false),
        }
    }

    /// The means and their spread: a line in a band if the values are ordered, else a bar for each.
    /// Returns the plot, and each value's point.
    pub fn plot(self, y: Axis, estimates: &[Estimate], spread: &str) -> (Plot, Vec<(f64, f64)>) {
        let mut plot = Plot::new(self.axis, y, 180);
        let mean = |(&x, estimate): (&f64, &Estimate)| (x, estimate.mean.unwrap_or(f64::NAN));
        let points = self.at.iter().zip(estimates).map(mean).collect();
        let mut sorted: Vec<_> = self.at.iter().copied().zip(estimates).collect();
        sorted.sort_by(|a, b| a.0.total_cmp(&b.0));
        let varies = estimates.iter().any(|estimate| estimate.p5 < estimate.p95);
        // A value with no data breaks the line.
        let joined = |a: &(f64, &Estimate), b: &(f64, &Estimate)| {
            self.ordered && a.1.mean.and(b.1.mean).is_some()
        };
        for stretch in sorted.chunk_by(joined) {
            let band: Vec<_> = stretch
                .iter()
                .filter_map(|(x, estimate)| Some((*x, estimate.p5?, estimate.p95?)))
                .collect();
            match band[..] {
                _ if !varies => {}
                [] => {}
                [(x, low, high)] => plot
                    .add(Mark::Whisker((x, low), (x, high)), palette::MAIN_LIGHT)
                    .label(spread),
                _ => plot
                    .add(Mark::Band(band), palette::MAIN_LIGHT)
                    .label(spread),
            }
            if stretch.len() > 1 {
                let line = stretch.iter().map(|(x, estimate)| mean((x, estimate)));
                plot.add(Mark::Line(line.collect()), palette::MAIN)
                    .label("Mean");
            }
        }
        (plot, points)
    }
}

/// Whether a few rising values are so uneven that, to scale, some could not be told apart.
fn is_crowded(values: &[f64]) -> bool {
    let gaps = || values.windows(2).map(|pair| pair[1] - pair[0]);
    let span: f64 = gaps().sum();
    let (least, most) = (gaps().fold(span, f64::min), gaps().fold(0.0, f64::max));
    values.len() <= MOST_DOTS && least > 0.0 && least < span / 50.0 && most > least * 4.0
}

/// At most `most` of the places below `count`, evenly spaced, with the first and the last.
pub fn thinned(count: usize, most: usize) -> Vec<usize> {
    match count <= most {
        true => (0..count).collect(),
        false => (0..most)
            .map(|place| place * (count - 1) / (most - 1))
            .collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_lie_to_scale_where_they_have_one_and_can_be_told_apart() {
        let places = |values: &str| {
            let places = Places::new(
                "key",
                &values.split(',').map(String::from).collect::<Vec<_>>(),
            );
            (places.at, places.ordered)
        };
        assert_eq!(places("8,16,64"), (vec![8.0, 16.0, 64.0], true));
        assert_eq!(places("0,30m,2h"), (vec![0.0, 1_800.0, 7_200.0], true));
        assert_eq!(places("36,37,1000"), (vec![0.0, 1.0, 2.0], true));
        assert_eq!(places("1h,optimal"), (vec![0.0, 1.0], false));
    }
}
