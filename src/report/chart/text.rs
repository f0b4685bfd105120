//! Measures text, and fits it to a width.
//!
//! Widths are those of DejaVu Sans, which is built in. It is wider than the fonts that a browser
//! falls back on, so text that fits here fits there.

use std::sync::Once;

use plotters::style::{FontDesc, FontFamily, FontStyle, register_font};

pub const FAMILY: &str = "DejaVu Sans, Verdana, Helvetica, Arial, sans-serif";

/// Sizes as plotters counts them, which is 1.24 times the 12 and 16 pixels of CSS.
pub const LABEL: f64 = 14.88;
pub const TITLE: f64 = 19.84;

pub fn font(size: f64) -> FontDesc<'static> {
    static REGISTER: Once = Once::new();
    REGISTER.call_once(|| {
        let registered = register_font(FAMILY, FontStyle::Normal, dejavu::sans::regular());
        assert!(registered.is_ok(), "the built-in font is valid");
    });
    FontDesc::new(FontFamily::Name(FAMILY), size, FontStyle::Normal)
}

pub fn width(text: &str, size: f64) -> f64 {
    let measured = font(size).box_size(text).map_or(0, |(width, _)| width);
    // The font lacks most of these, and a browser draws them a full em wide.
    let wide = text.chars().filter(|c| *c >= '\u{2600}').count();
    f64::from(measured) + wide as f64 * size * 0.5
}

pub fn widest<'a>(texts: impl IntoIterator<Item = &'a String>) -> f64 {
    let widths = texts.into_iter().map(|text| width(text, LABEL));
    widths.fold(0.0, f64::max)
}

/// One line no wider than `room`. It loses its middle, as names often differ only at their ends.
pub fn shorten(text: &str, size: f64, room: f64) -> String {
    let printable = |c: char| {
        let allowed_in_xml = !c.is_control() && !matches!(c, '\u{fffe}' | '\u{ffff}');
        if allowed_in_xml { c } else { ' ' }
    };
    let letters: Vec<char> = text.chars().map(printable).collect();
    let keeping = |count: usize| -> String {
        if count == letters.len() {
            return letters.iter().collect();
        }
        let (head, tail) = (count.div_ceil(2), letters.len() - count / 2);
        let ends = [&letters[..head], &['…'], &letters[tail..]];
        ends.concat().into_iter().collect()
    };
    let most = letters.len().min((room / 3.0) as usize);
    (1..=most)
        .rev()
        .map(keeping)
        .find(|line| width(line, size) <= room)
        .unwrap_or_default()
}

/// At most two lines no wider than `room`, broken between words.
pub fn wrap(text: &str, size: f64, room: f64) -> Vec<String> {
    let fits = |line: &str| width(line, size) <= room;
    let spaces = text.match_indices(' ').map(|(at, _)| at);
    let lines = match spaces.take_while(|at| fits(&text[..*at])).last() {
        Some(at) if !fits(text) => vec![&text[..at], &text[at + 1..]],
        _ if text.is_empty() => Vec::new(),
        _ => vec![text],
    };
    let shortened = lines.into_iter().map(|line| shorten(line, size, room));
    shortened.collect()
}
