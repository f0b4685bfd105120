//! The daily and weekly shape of arrivals, and the gaps that are left once it is taken out.

use super::Fitted;
use super::lines::list;
use super::sample::Sample;

const HOUR: f64 = 3_600.0;
const WEEK_HOURS: usize = 7 * 24;
const WEEK: f64 = WEEK_HOURS as f64 * HOUR;

/// A relative rate for each hour of the week.
struct Rates([f64; WEEK_HOURS]);

impl Rates {
    /// The integral of the rate from time 0.
    fn until(&self, time: f64) -> f64 {
        let (hours, hour) = (time % WEEK / HOUR, hour_of_week(time));
        let sum = |rates: &[f64]| rates.iter().sum::<f64>();
        HOUR * ((time / WEEK).floor() * sum(&self.0)
            + sum(&self.0[..hour])
            + self.0[hour] * (hours - hour as f64))
    }
}

fn hour_of_week(time: f64) -> usize {
    ((time % WEEK / HOUR) as usize).min(WEEK_HOURS - 1)
}

/// The weights of `N` parts of a week, if arrivals differ between them by more than `rates` and
/// chance explain. They have a mean of 1.
fn weights<const N: usize>(
    times: &[f64],
    span: (f64, f64),
    rates: &Rates,
    part_of: fn(usize) -> usize,
) -> Option<[f64; N]> {
    let mut counts = [0.0; N];
    times
        .iter()
        .for_each(|time| counts[part_of(hour_of_week(*time))] += 1.0);
    let per_time = times.len() as f64 / (rates.until(span.1) - rates.until(span.0));
    let expected: [f64; N] = std::array::from_fn(|part| {
        let own = Rates(std::array::from_fn(|hour| {
            if part_of(hour) == part {
                rates.0[hour]
            } else {
                0.0
            }
        }));
        per_time * (own.until(span.1) - own.until(span.0))
    });
    let chi_square: f64 = (0..N)
        .map(|part| (counts[part] - expected[part]).powi(2) / expected[part])
        .sum();
    let freedom = N as f64 - 1.0;
    let ratios: [f64; N] = std::array::from_fn(|part| counts[part] / expected[part]);
    let mean = ratios.iter().sum::<f64>() / N as f64;
    // Four standard deviations above what chance gives.
    (chi_square > freedom + 4.0 * (2.0 * freedom).sqrt()).then(|| ratios.map(|ratio| ratio / mean))
}

/// Writes the keys for arrivals at these sorted times, in a recording that covers `span`. Time 0
/// begins a week.
pub(super) fn fit(times: &[f64], span: (f64, f64), title: &str, out: &mut Fitted) {
    let days = (span.1 - span.0) / (24.0 * HOUR);
    let mut rates = Rates([1.0; WEEK_HOURS]);
    let mut shape =
        |key: &str, weights: Option<&[f64]>, part_of: fn(usize) -> usize, rates: &mut Rates| {
            if let Some(weights) = weights {
                rates
                    .0
                    .iter_mut()
                    .enumerate()
                    .for_each(|(hour, rate)| *rate *= weights[part_of(hour)]);
                out.line(format_args!(
                    "{key} = [{}]",
                    list(weights.iter().map(|weight| format!("{weight:.2}")))
                ));
            }
        };
    // One cycle alone cannot show that it repeats.
    let daily = weights::<24>(times, span, &rates, |hour| hour % 24).filter(|_| days >= 1.9);
    shape(
        "daily",
        daily.as_ref().map(|weights| &weights[..]),
        |hour| hour % 24,
        &mut rates,
    );
    let weekly = weights::<7>(times, span, &rates, |hour| hour / 24).filter(|_| days >= 13.0);
    shape(
        "weekly",
        weekly.as_ref().map(|weights| &weights[..]),
        |hour| hour / 24,
        &mut rates,
    );
    if daily.is_none() {
        out.comment(if days >= 1.9 {
            "The arrivals show no daily shape."
        } else {
            "The recording is too short to show a daily shape."
        });
    }
    let is_shaped = daily.is_some() || weekly.is_some();
    let clock = |time: f64| if is_shaped { rates.until(time) } else { time };
    let steady: Vec<_> = times.iter().map(|time| clock(*time)).collect();
    let mut gaps: Vec<_> = steady
        .array_windows()
        .map(|[a, b]| (b - a).max(0.0))
        .collect();
    // The quiet at both ends of the recording is one more gap.
    let ends = (steady[0] - clock(span.0)) + (clock(span.1) - steady[steady.len() - 1]);
    gaps.extend(Some(ends).filter(|ends| *ends > 0.0));
    out.draw("interarrival", title, &Sample::new(gaps, Vec::new()));
}
