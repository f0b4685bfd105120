//! Numbers, durations and sizes as people write them. An error is a whole clause for a message.

use jiff::{Span, SpanRelativeTo};

use super::quote;
use crate::model::{Amount, Micros, limits};

/// A finite number.
pub(super) fn parse_signed(text: &str) -> Result<f64, String> {
    let number = text.trim().parse().ok().filter(|n: &f64| n.is_finite());
    number.ok_or_else(|| format!("{} is not a number", quote(text)))
}

/// A finite number that is not negative.
pub fn parse_number(text: &str) -> Result<f64, String> {
    match parse_signed(text)? {
        number if number < 0.0 => Err(format!("{} is negative", quote(text))),
        number => Ok(number.abs()),
    }
}

/// A whole number from `least` to `most`. Spreadsheets' `8.0` is one.
pub(super) fn parse_count(text: &str, least: u32, most: u32) -> Result<u32, String> {
    let number = parse_number(text)?;
    let count = number as u32;
    if f64::from(count) == number && (least..=most).contains(&count) {
        Ok(count)
    } else {
        let text = quote(text);
        Err(format!(
            "{text} is not a whole number from {least} to {most}"
        ))
    }
}

/// A number of accelerators: whole, or a share of one. It may be 0.
pub(super) fn parse_amount(text: &str) -> Result<Amount, String> {
    let number = parse_number(text)?;
    if number > limits::ACCELERATORS as f64 {
        let (text, limit) = (quote(text), limits::ACCELERATORS);
        Err(format!("{text} is past the limit of {limit} accelerators"))
    } else if number == 0.0 {
        Ok(Amount(0))
    } else if number > 1.0 && number != number as u64 as f64 {
        let text = quote(text);
        Err(format!(
            "{text} is neither whole nor a share of one accelerator"
        ))
    } else {
        Ok(Amount::nearest(number))
    }
}

/// Seconds in a unit of time.
pub(super) fn time_unit(name: &str) -> Option<f64> {
    const UNITS: [(&[&str], f64); 8] = [
        (&["s", "sec", "secs", "second", "seconds"], 1.0),
        (&["m", "min", "mins", "minute", "minutes"], 60.0),
        (&["h", "hr", "hrs", "hour", "hours"], 3_600.0),
        (&["d", "day", "days"], 86_400.0),
        (&["w", "week", "weeks"], 604_800.0),
        (&["y", "yr", "year", "years"], 31_536_000.0),
        (&["ms"], 1e-3),
        (&["us", "µs"], 1e-6),
    ];
    let has_name = |names: &[&str]| names.iter().any(|own| own.eq_ignore_ascii_case(name));
    let unit = UNITS.iter().find(|(names, _)| has_name(names));
    unit.map(|(_, seconds)| *seconds)
}

/// Bare seconds, `90s`, `1h30m`, `1.5d`, `2 days 03:00:00`, `1-02:03:04` or `PT1H30M`. A year is
/// 365 days. It is never negative, nor past [`limits::DURATION`].
#[inline]
pub fn parse_duration(text: &str) -> Result<Micros, String> {
    // The usual cell of a trace. No `u32` of seconds is past the limit.
    match text.parse::<u32>() {
        Ok(seconds) => Ok(Micros::secs(seconds.into())),
        Err(_) => parse_spelled_duration(text),
    }
}

fn parse_spelled_duration(text: &str) -> Result<Micros, String> {
    let text = text.trim();
    let number = text.parse().ok().filter(|number: &f64| number.is_finite());
    let seconds = number.or_else(|| with_units(text)).or_else(|| iso(text));
    let Some(seconds) = seconds else {
        let problem = if text.starts_with('-') {
            "is negative"
        } else if clock(text).is_some() {
            "could be hours or minutes; write it as `1:30:00`, `1h30m` or `90s`"
        } else if text
            .strip_suffix('M')
            .is_some_and(|n| parse_number(n).is_ok())
        {
            "could be minutes or months; write minutes as `5m` and a month as `30d`"
        } else {
            "is not a duration; write seconds, or units as in `90s`, `1h30m` or `1.5d`"
        };
        return Err(format!("{} {problem}", quote(text)));
    };
    duration_of(seconds).map_err(|problem| format!("{} {problem}", quote(text)))
}

/// So many seconds as a duration, or what is wrong with them.
pub(super) fn duration_of(seconds: f64) -> Result<Micros, &'static str> {
    if seconds < 0.0 {
        Err("is negative")
    } else if seconds <= limits::DURATION.as_secs() {
        Ok(Micros::from_secs(seconds))
    } else {
        Err("is past the limit of 1,000 years")
    }
}

/// Splits off the digits and points at the start.
fn leading_number(text: &str) -> Option<(f64, &str)> {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    Some((text[..text.len() - rest.len()].parse().ok()?, rest))
}

fn with_units(text: &str) -> Option<f64> {
    let (mut rest, mut total) = (text, 0.0);
    for _each_unit in 0..8 {
        // Without days, two parts could be hours and minutes, or minutes and seconds.
        if rest.matches([':', '-']).count() >= 2
            && let Some(seconds) = clock(rest)
        {
            return Some(total + seconds);
        }
        let (number, after) = leading_number(rest)?;
        let after = after.trim_start();
        rest = after.trim_start_matches(char::is_alphabetic);
        let unit = &after[..after.len() - rest.len()];
        if unit == "M" && total == 0.0 && rest.is_empty() {
            return None;
        }
        total += number * time_unit(unit)?;
        rest = rest.trim_start_matches([' ', ',']);
        if rest.is_empty() {
            return Some(total);
        }
    }
    None
}

fn iso(text: &str) -> Option<f64> {
    let span: Span = text.starts_with('P').then(|| text.parse().ok())??;
    let length = span.to_duration(SpanRelativeTo::days_are_24_hours());
    Some(length.ok()?.as_secs_f64())
}

/// Slurm's `M`, `M:S`, `H:M:S`, `D-H`, `D-H:M` and `D-H:M:S`, in seconds.
fn clock(text: &str) -> Option<f64> {
    let part = |part| leading_number(part).and_then(|(n, rest)| rest.is_empty().then_some(n));
    let (days, time) = match text.split_once('-') {
        Some((days, time)) => (Some(part(days)?), time),
        None => (None, text),
    };
    let units: &[f64] = if days.is_some() || time.matches(':').count() == 2 {
        &[3_600.0, 60.0, 1.0]
    } else {
        &[60.0, 1.0]
    };
    let mut seconds = days.unwrap_or(0.0) * 86_400.0;
    for (place, digits) in time.split(':').enumerate() {
        seconds += part(digits)? * units.get(place)?;
    }
    Some(seconds)
}

/// A length of time as Slurm writes it, where a bare number is minutes.
pub(super) fn parse_slurm_time(text: &str) -> Result<Micros, String> {
    clock(text)
        .ok_or("is not a time such as `30`, `12:00:00` or `2-00:00:00`")
        .and_then(duration_of)
        .map_err(|problem| format!("{} {problem}", quote(text)))
}

/// Bytes. `GB` and the like are powers of 1,000; `GiB`, `Gi` and Slurm's bare `G`, of 1,024.
pub fn parse_bytes(text: &str) -> Result<f64, String> {
    let digits = text.trim().trim_end_matches(char::is_alphabetic);
    let unit = text.trim()[digits.len()..].to_ascii_lowercase();
    let power = |letter| b"kmgtp".iter().position(|own| *own == letter);
    let factor = match *unit.as_bytes() {
        [] | [b'b'] => Some(1.0),
        [letter, b'b'] => power(letter).map(|power| 1e3f64.powi(power as i32 + 1)),
        [letter] | [letter, b'i'] | [letter, b'i', b'b'] => {
            power(letter).map(|power| 1024f64.powi(power as i32 + 1))
        }
        _ => None,
    };
    match factor.zip(parse_number(digits).ok()) {
        Some((factor, number)) if (factor * number).is_finite() => Ok(factor * number),
        _ => Err(format!(
            "{} is not a size; write bytes, or units as in `500GB` or `2TiB`",
            quote(text)
        )),
    }
}

/// A duration as a scenario spells it, exactly: `90s`, `2m1s`, `7d`.
pub fn spell_duration(length: Micros) -> String {
    let (mut text, mut rest) = (String::new(), length);
    for (name, unit) in [
        ("d", Micros::DAY),
        ("h", Micros::HOUR),
        ("m", Micros::secs(60)),
    ] {
        if rest >= unit {
            text += &format!("{}{name}", rest.0 / unit.0);
            rest = Micros(rest.0 % unit.0);
        }
    }
    if rest > Micros::ZERO || text.is_empty() {
        text += &format!("{rest}s");
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_durations_in_every_spelling() {
        for (text, seconds) in [
            ("90", 90.0),
            (" 10.137 ", 10.137),
            ("1e3", 1_000.0),
            ("90s", 90.0),
            ("1h30m", 5_400.0),
            ("1H 30M", 5_400.0),
            ("1.5d", 129_600.0),
            ("250ms", 0.25),
            ("2 weeks", 1_209_600.0),
            ("1:30:00", 5_400.0),
            ("1-02:03:04", 93_784.0),
            ("1 day, 2:03:04", 93_784.0),
            ("P1DT2H3M4S", 93_784.0),
        ] {
            let length = Micros::from_secs(seconds);
            assert_eq!(parse_duration(text), Ok(length), "{text}");
            assert_eq!(parse_duration(&spell_duration(length)), Ok(length));
        }
    }

    #[test]
    fn says_why_a_duration_is_refused() {
        for (text, cause) in [
            ("-5", "negative"),
            ("-5m", "negative"),
            ("NaN", "not a duration"),
            ("inf", "not a duration"),
            ("", "not a duration"),
            ("1h30", "not a duration"),
            ("1:30", "hours or minutes"),
            ("1M", "minutes or months"),
            ("1e300", "limit"),
        ] {
            assert!(parse_duration(text).unwrap_err().contains(cause), "{text}");
        }
    }

    #[test]
    fn slurm_counts_bare_numbers_in_minutes() {
        for (text, seconds) in [
            ("30", 1_800),
            ("2:05", 125),
            ("1-2", 93_600),
            ("1-0:1", 86_460),
        ] {
            assert_eq!(parse_slurm_time(text), Ok(Micros::secs(seconds)), "{text}");
        }
    }

    #[test]
    fn sizes_are_decimal_or_binary_by_their_unit() {
        assert_eq!(parse_bytes("2 GB"), Ok(2e9));
        assert_eq!(parse_bytes("2GiB"), Ok(2_147_483_648.0));
        assert_eq!(parse_bytes("62.50G"), Ok(67_108_864_000.0));
        assert_eq!(parse_bytes("1e3"), Ok(1_000.0));
        assert!(parse_bytes("-1GB").is_err() && parse_bytes("2 lots").is_err());
    }
}
