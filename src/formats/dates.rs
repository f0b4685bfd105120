//! Dates and times as logs and spreadsheets write them.

use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::Offset;

use super::quote;
use crate::model::Micros;

/// Microseconds since 1970. A time with no zone is taken as UTC, so that it reads as written.
///
/// `day_first` is asked only about a date such as `01/02/2024`, and may not know.
pub(super) fn parse_date(
    text: &str,
    day_first: impl FnOnce() -> Option<bool>,
) -> Result<Micros, String> {
    let civil = text.trim_end_matches("UTC").trim_end();
    // The plain ISO form comes first, as it is by far the most common.
    let is_plain = civil.len() == "2024-01-31 12:00:00".len() && civil.as_bytes()[16] == b':';
    if !is_plain && let Ok(stamp) = civil.parse::<Timestamp>() {
        return Ok(Micros(stamp.as_microsecond()));
    }
    let moment = match civil.parse::<DateTime>() {
        Ok(moment) => Some(moment),
        Err(_) => match readings(civil) {
            [Some(dmy), Some(mdy)] if dmy != mdy => {
                let doubt = "could have the day or the month first; write dates as `2024-01-31`";
                let day_first = day_first().ok_or_else(|| format!("{} {doubt}", quote(text)))?;
                Some(if day_first { dmy } else { mdy })
            }
            [dmy, mdy] => dmy.or(mdy),
        },
    };
    let stamp = moment.and_then(|moment| Offset::UTC.to_timestamp(moment).ok());
    let problem = || {
        format!(
            "{} is not a date such as `2024-01-31 09:30:00`",
            quote(text)
        )
    };
    Ok(Micros(stamp.ok_or_else(problem)?.as_microsecond()))
}

/// Whether this date has its day first, if only one order makes sense of it.
pub(super) fn shows_day_first(text: &str) -> Option<bool> {
    match readings(text) {
        [Some(_), None] => Some(true),
        [None, Some(_)] => Some(false),
        _ => None,
    }
}

/// What a date that is not ISO means if days come first, and if months do.
fn readings(text: &str) -> [Option<DateTime>; 2] {
    const CLEAR: [&str; 9] = [
        "%Y/%m/%d",
        "%Y-%m-%d",
        "%Y.%m.%d",
        "%d.%m.%Y",
        "%d %b %Y",
        "%d-%b-%Y",
        "%b %d, %Y",
        "%d %B %Y",
        "%B %d, %Y",
    ];
    const DAY_FIRST: [&str; 3] = ["%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y"];
    const MONTH_FIRST: [&str; 3] = ["%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y"];
    const TIMES: [&str; 4] = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p"];

    let before_time = text.find(':').map_or(text, |colon| {
        text[..colon].trim_end_matches(|c: char| c.is_ascii_digit())
    });
    let time = match &text[before_time.len()..] {
        "" => Some(Time::midnight()),
        time => TIMES
            .iter()
            .find_map(|form| Time::strptime(form, time).ok()),
    };
    let date = before_time.trim_end_matches([' ', ',', 'T']);
    let read = |forms: &[&str]| {
        // `%Y` also takes a year of one or two digits.
        let mut dates = forms.iter().flat_map(|form| Date::strptime(form, date));
        Some(dates.find(|date| date.year() >= 1900)?.to_datetime(time?))
    };
    match read(&CLEAR) {
        None => [read(&DAY_FIRST), read(&MONTH_FIRST)],
        clear => [clear, clear],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_the_same_moment() {
        for text in [
            "2026-01-13 15:04:00",
            "2026-01-13T15:04",
            "2026-01-13T15:04:00Z",
            "2026-01-13T17:04+02",
            "2026-01-13 16:04:00+01:00",
            "2026-01-13 15:04:00 UTC",
            "2026/1/13 15:04",
            "13.01.2026 15:04:00",
            "13/01/2026 15:04",
            "1/13/26 3:04 PM",
            "Jan 13, 2026 3:04:00 PM",
        ] {
            // 2026 began at 1,767,225,600; add 12 days, 15 hours and 4 minutes.
            let moment = Micros::secs(1_767_225_600 + 12 * 86_400 + 54_240);
            assert_eq!(parse_date(text, || None), Ok(moment), "{text}");
        }
    }

    #[test]
    fn the_order_of_day_and_month_is_never_guessed() {
        let doubt = parse_date("01/02/2026", || None).unwrap_err();
        assert!(doubt.contains("day or the month"));
        let february = Micros::secs(1_767_225_600 + 31 * 86_400);
        assert_eq!(parse_date("01/02/2026", || Some(true)), Ok(february));
    }
}
