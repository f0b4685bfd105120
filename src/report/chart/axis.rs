//! Axes: their range, and ticks in the units that people use.

use super::text;

const MINUTE: f64 = 60.0;
const HOUR: f64 = 3_600.0;
const DAY: f64 = 86_400.0;
const YEAR: f64 = 365.0 * DAY;

/// What an axis counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scale {
    Number,
    Seconds,
    /// From 0 to 1, shown as a percentage.
    Share,
}

#[derive(Clone, Debug)]
pub struct Axis {
    pub(super) title: String,
    kind: Kind,
    /// The share of its length that is added at each end.
    padding: f64,
    ceiling: f64,
}

#[derive(Clone, Debug)]
enum Kind {
    Linear(Scale, Reach),
    Log(Scale),
    Named { end: f64, names: Vec<(f64, String)> },
}

/// What a linear axis covers beside its data.
#[derive(Clone, Copy, Debug)]
enum Reach {
    Nothing,
    Zero,
    ZeroIfNear,
}

/// An axis fitted to its data and its length. Positions on a log axis are logarithms.
pub(super) struct Fitted {
    pub low: f64,
    pub high: f64,
    pub ticks: Vec<(f64, String)>,
    pub is_named: bool,
    is_log: bool,
}

impl Fitted {
    pub fn position(&self, value: f64) -> f64 {
        let position = match self.is_log {
            true => value.max(f64::MIN_POSITIVE).log10(),
            false => value,
        };
        position.clamp(self.low, self.high)
    }

    /// From 0 at the low end to 1 at the high end.
    pub fn share(&self, position: f64) -> f64 {
        (position - self.low) / (self.high - self.low)
    }
}

impl Axis {
    fn new(title: &str, kind: Kind) -> Self {
        let title = title.to_owned();
        Self {
            title,
            kind,
            padding: 0.0,
            ceiling: f64::INFINITY,
        }
    }

    /// It reaches no further than the first tick past `ceiling`, and greater values sit at its end.
    pub fn up_to(self, ceiling: f64) -> Self {
        Self { ceiling, ..self }
    }

    /// Leaves room at both ends, for the dots there.
    pub fn padded(self) -> Self {
        Self {
            padding: 0.04,
            ..self
        }
    }

    /// It reaches from 0 to the data.
    pub fn from_zero(title: &str, scale: Scale) -> Self {
        Self::new(title, Kind::Linear(scale, Reach::Zero))
    }

    /// It reaches from 0, unless that would leave the data under half of it.
    pub fn fitted(title: &str, scale: Scale) -> Self {
        Self::new(title, Kind::Linear(scale, Reach::ZeroIfNear))
    }

    /// It covers the data and no more.
    pub fn tight(title: &str, scale: Scale) -> Self {
        Self::new(title, Kind::Linear(scale, Reach::Nothing))
    }

    /// Values too small for it, 0 among them, sit at its low end, whose label then says so.
    pub fn log(title: &str, scale: Scale) -> Self {
        Self::new(title, Kind::Log(scale))
    }

    /// Name `n` is at `n`. As a y axis it runs downwards.
    pub fn categories(title: &str, names: Vec<String>) -> Self {
        let places = (0..).map(f64::from);
        Self::named(title, names.len(), places.zip(names).collect())
    }

    /// Like [`Self::categories`], for `count` things of which only some are named.
    pub fn named(title: &str, count: usize, names: Vec<(f64, String)>) -> Self {
        let end = count.max(1) as f64 - 0.5;
        Self::new(title, Kind::Named { end, names })
    }

    /// As the y axis of a plot `height` tall, with labels no wider than `room`.
    pub(super) fn fit_down(&self, values: &[f64], height: f64, room: f64) -> Fitted {
        let mut fitted = self.fit(values, (height / 36.0).max(2.0), true);
        thin(&mut fitted, height, |_| text::LABEL);
        for (_, label) in &mut fitted.ticks {
            *label = text::shorten(label, text::LABEL, room);
        }
        fitted
    }

    /// As the x axis of a plot `width` wide.
    pub(super) fn fit_across(&self, values: &[f64], width: f64) -> Fitted {
        const GAP: f64 = 10.0;
        let mut fitted = self.fit(values, (width / 55.0).max(4.0), false);
        if fitted.is_named {
            let room = (width / fitted.ticks.len() as f64 - GAP).max(50.0);
            for (_, label) in &mut fitted.ticks {
                *label = text::shorten(label, text::LABEL, room);
            }
        }
        thin(&mut fitted, width, |label| {
            text::width(label, text::LABEL) + GAP
        });
        fitted
    }

    /// With about `steps` steps between ticks; `round_out` moves the ends out to ticks.
    fn fit(&self, values: &[f64], steps: f64, round_out: bool) -> Fitted {
        // Larger values would overflow the difference of the ends.
        let values = values.iter().copied().filter(|value| value.abs() < 1e300);
        let values = values.map(|value| value.min(self.ceiling));
        let (low, high, ticks) = match &self.kind {
            Kind::Named { end, names } => (-0.5, *end, names.clone()),
            Kind::Log(scale) => log_ticks(*scale, values.collect()),
            Kind::Linear(scale, reach) => {
                let (least, most) = spread(values.clone());
                let from_zero = match reach {
                    Reach::Nothing => false,
                    Reach::Zero => true,
                    Reach::ZeroIfNear => least < most / 2.0,
                };
                let values = values.chain(from_zero.then_some(0.0));
                linear_ticks(*scale, spread(values), steps, round_out)
            }
        };
        let room = (high - low) * self.padding;
        Fitted {
            low: low - room,
            high: high + room,
            ticks,
            is_named: matches!(self.kind, Kind::Named { .. }),
            is_log: matches!(self.kind, Kind::Log(_)),
        }
    }
}

/// Keeps every so many ticks, so that their labels, each `extent` long, do not touch.
fn thin(fitted: &mut Fitted, length: f64, extent: impl Fn(&str) -> f64) {
    let place = |(at, label): &(f64, String)| (fitted.share(*at) * length, extent(label) / 2.0);
    let placed: Vec<_> = fitted.ticks.iter().map(place).collect();
    let clear = |stride: &usize| {
        let kept = || placed.iter().step_by(*stride);
        (kept().zip(kept().skip(1))).all(|(a, b)| a.0 + a.1 <= b.0 - b.1 + 1e-6)
    };
    let stride = (1..=placed.len()).find(clear).unwrap_or(1);
    fitted.ticks = fitted.ticks.drain(..).step_by(stride).collect();
}

/// The least and the greatest value, moved apart if they are as good as equal.
fn spread(values: impl Iterator<Item = f64> + Clone) -> (f64, f64) {
    let low = values.clone().reduce(f64::min).unwrap_or(0.0);
    let high = values.reduce(f64::max).unwrap_or(0.0);
    let size = low.abs().max(high.abs());
    if size < 1e-12 {
        (0.0, 1.0)
    } else if high - low < size * 1e-9 {
        (low - size * 0.1, high + size * 0.1)
    } else {
        (low, high)
    }
}

type Ticks = (f64, f64, Vec<(f64, String)>);

fn linear_ticks(scale: Scale, (low, high): (f64, f64), steps: f64, round_out: bool) -> Ticks {
    let (unit, suffix) = unit_for(scale, low.abs().max(high.abs()), high - low);
    let least = (high - low) / unit / steps;
    let decade = 10f64.powf(least.log10().floor());
    let mut candidates = [1.0, 2.0, 5.0].into_iter().map(|step| step * decade);
    let mut step = (candidates.find(|step| *step >= least)).unwrap_or(10.0 * decade);
    if unit == HOUR && step >= 5.0 || unit == MINUTE && step >= 50.0 {
        step *= 1.2;
    } else if scale == Scale::Number && unit == 1.0 && low.fract() == 0.0 && high.fract() == 0.0 {
        step = step.max(1.0);
    }
    let decimals = (-step.log10() - 1e-9).ceil().max(0.0) as usize;
    let stride = step * unit;
    let (low, high) = match round_out {
        true => (
            (low / stride + 1e-6).floor() * stride,
            (high / stride - 1e-6).ceil() * stride,
        ),
        false => (low, high),
    };
    let numbers = (low / stride - 1e-6).ceil() as i64..=(high / stride + 1e-6).floor() as i64;
    let tick = |number: i64| {
        let label = match (number, scale) {
            (0, Scale::Number | Scale::Seconds) => "0".to_owned(),
            _ => digits(number as f64 * step, decimals) + suffix,
        };
        (number as f64 * stride, label)
    };
    (low, high, numbers.map(tick).collect())
}

/// The unit in which to write values up to `size` that are `span` apart.
fn unit_for(scale: Scale, size: f64, span: f64) -> (f64, &'static str) {
    match scale {
        Scale::Share => (0.01, "%"),
        Scale::Seconds if size >= 3.0 * YEAR => (YEAR, " y"),
        Scale::Seconds if size >= 3.0 * DAY => (DAY, " d"),
        Scale::Seconds if size >= 3.0 * HOUR => (HOUR, " h"),
        Scale::Seconds if size >= 3.0 * MINUTE => (MINUTE, " min"),
        Scale::Seconds => (1.0, " s"),
        Scale::Number if size >= 1e9 && span >= 1e8 => (1e9, "B"),
        Scale::Number if size >= 1e6 && span >= 1e5 => (1e6, "M"),
        Scale::Number if size >= 2e4 && span >= 1e4 => (1e3, "k"),
        Scale::Number => (1.0, ""),
    }
}

fn digits(value: f64, decimals: usize) -> String {
    if value.abs() >= 1e12 || decimals > 8 {
        return format!("{value:.1e}");
    }
    let plain = format!("{:.decimals$}", value.abs());
    let (whole, fraction) = plain.split_at(plain.find('.').unwrap_or(plain.len()));
    let mut grouped = whole.to_owned();
    for at in (1..whole.len()).rev().skip(2).step_by(3) {
        grouped.insert(at, ',');
    }
    format!("{}{grouped}{fraction}", if value < 0.0 { "−" } else { "" })
}

fn log_ticks(scale: Scale, values: Vec<f64>) -> Ticks {
    let marks: Vec<(f64, String)> = match scale {
        Scale::Seconds => [
            (1.0, "1 s"),
            (10.0, "10 s"),
            (MINUTE, "1 min"),
            (10.0 * MINUTE, "10 min"),
            (HOUR, "1 h"),
            (6.0 * HOUR, "6 h"),
            (DAY, "1 d"),
            (7.0 * DAY, "7 d"),
            (30.0 * DAY, "30 d"),
            (YEAR, "1 y"),
            (10.0 * YEAR, "10 y"),
            (100.0 * YEAR, "100 y"),
        ]
        .map(|(value, label)| (value, label.to_owned()))
        .to_vec(),
        _ => (-3..=12)
            .map(|power| {
                let value = 10f64.powi(power);
                let (unit, suffix) = unit_for(scale, value, value);
                (
                    value,
                    digits(value / unit, (-power).max(0) as usize) + suffix,
                )
            })
            .collect(),
    };
    let least = values.iter().copied().reduce(f64::min).unwrap_or(0.0);
    let most = values.iter().copied().fold(0.0, f64::max);
    let first = (marks.partition_point(|mark| mark.0 <= least).max(1) - 1).min(marks.len() - 2);
    let (low, high) = (marks[first].0, most.max(marks[first + 1].0));
    let mut ticks: Vec<_> = (marks.into_iter().skip(first))
        .take_while(|mark| mark.0 <= high)
        .map(|(value, label)| (value.log10(), label))
        .collect();
    if least < low {
        ticks[0].1.insert(0, '≤');
    }
    (low.log10(), high.log10(), ticks)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(axis: Axis, values: &[f64]) -> String {
        let ticks = axis.fit_across(values, 345.0).ticks;
        let labels: Vec<_> = ticks.into_iter().map(|(_, label)| label).collect();
        labels.join("|")
    }

    #[test]
    fn ticks_are_round_numbers_in_human_units() {
        let zero = |scale, value| labels(Axis::from_zero("", scale), &[value]);
        assert_eq!(zero(Scale::Seconds, 1.2e6), "0|5 d|10 d");
        assert_eq!(zero(Scale::Seconds, DAY), "0|6 h|12 h|18 h|24 h");
        assert_eq!(zero(Scale::Share, 0.61), "0%|10%|20%|30%|40%|50%|60%");
        assert_eq!(zero(Scale::Number, 2.1e6), "0|0.5M|1.0M|1.5M|2.0M");
        assert_eq!(zero(Scale::Number, 16_384.0), "0|5,000|10,000|15,000");
        assert_eq!(zero(Scale::Number, 2.0), "0|1|2");
    }

    #[test]
    fn no_data_and_endless_data_still_give_an_axis() {
        let axis = || Axis::tight("", Scale::Number);
        assert_eq!(labels(axis(), &[]), "0|1");
        assert_eq!(labels(axis(), &[0.0, f64::INFINITY, f64::NAN]), "0|1");
    }

    #[test]
    fn a_log_axis_says_where_zero_went() {
        let axis = || Axis::log("", Scale::Seconds);
        assert_eq!(labels(axis(), &[0.0, 100.0]), "≤1 s|10 s|1 min");
        assert_eq!(labels(axis(), &[70.0, HOUR]), "1 min|10 min|1 h");
    }
}
