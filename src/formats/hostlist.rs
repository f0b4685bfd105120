//! Slurm's host lists: `gpu[001-064,100],rack[0-3]_n[0-7]`.

use std::fmt::Write;

use super::quote;
use crate::model::limits;

/// The longest host name that DNS allows.
const LONGEST_NAME: usize = 253;

/// Some text, then one of the numbers in a pair of brackets, if there is a pair.
struct Piece<'a> {
    text: &'a str,
    ranges: Vec<Numbers>,
}

struct Numbers {
    first: u64,
    last: u64,
    width: usize,
}

/// The names in a host list, in its order. A list past the limit on nodes is refused unexpanded.
pub fn expand(list: &str) -> Result<Vec<String>, String> {
    let (patterns, total) = patterns(list)?;
    let mut names = Vec::with_capacity(total as usize);
    for pattern in &patterns {
        spell(pattern, &mut String::new(), &mut names);
    }
    Ok(names)
}

/// How many names [`expand`] would give.
pub(super) fn count(list: &str) -> Result<u32, String> {
    patterns(list).map(|(_, total)| total)
}

/// Refuses a name that cannot stand in a host list.
pub(super) fn check_name(name: &str) -> Result<(), String> {
    if name.contains(['[', ',']) || count(name).is_err() {
        return Err(format!(
            "{} cannot name a node; use no space, comma or bracket",
            quote(name)
        ));
    }
    Ok(())
}

fn patterns(list: &str) -> Result<(Vec<Vec<Piece<'_>>>, u32), String> {
    let explain = |problem| format!("{} is not a host list: {problem}", quote(list));
    let patterns: Result<Vec<_>, _> = split(list).map(pattern).collect();
    let patterns = patterns.map_err(explain)?;
    let sizes = patterns.iter().map(|pattern| size(pattern));
    let total = sizes.fold(0, u64::saturating_add);
    if total == 0 {
        return Err(explain("it names no node"));
    }
    if total > u64::from(limits::NODES) {
        let (list, limit) = (quote(list), limits::NODES);
        return Err(format!("{list} names more than the limit of {limit} nodes"));
    }
    Ok((patterns, total as u32))
}

/// The parts of a list, between the commas that are outside brackets.
pub(super) fn split(list: &str) -> impl Iterator<Item = &str> {
    let mut inside = false;
    let between = move |c| {
        inside = c == '[' || (inside && c != ']');
        c == ',' && !inside
    };
    let parts = list.split(between).map(str::trim);
    parts.filter(|part| !part.is_empty())
}

fn pattern(mut rest: &str) -> Result<Vec<Piece<'_>>, &'static str> {
    let mut pieces = Vec::new();
    while let Some((text, after)) = rest.split_once('[') {
        let (inside, after) = after.split_once(']').ok_or("a `[` is never closed")?;
        let ranges = inside.split(',').map(numbers).collect::<Result<_, _>>()?;
        pieces.push(Piece { text, ranges });
        rest = after;
    }
    pieces.push(Piece {
        text: rest,
        ranges: Vec::new(),
    });
    let widest = |piece: &Piece| piece.ranges.iter().map(|range| range.width).max();
    let length = |piece: &Piece| piece.text.len() + widest(piece).unwrap_or(0);
    let holds = |test: fn(char) -> bool| pieces.iter().any(|piece| piece.text.contains(test));
    if holds(|c| c == ']') {
        Err("a `]` has no `[`")
    } else if holds(char::is_whitespace) {
        Err("a name holds a space; put commas between names")
    } else if pieces.iter().map(length).sum::<usize>() > LONGEST_NAME {
        Err("a name is longer than 253 characters")
    } else {
        Ok(pieces)
    }
}

fn numbers(range: &str) -> Result<Numbers, &'static str> {
    let (low, high) = range.split_once('-').unwrap_or((range, range));
    let (low, high) = (low.trim(), high.trim());
    match (low.parse(), high.parse()) {
        (Ok(first), Ok(last)) if first <= last => Ok(Numbers {
            first,
            last,
            width: low.len(),
        }),
        (Ok(_), Ok(_)) => Err("a range runs backwards"),
        _ => Err("brackets hold numbers and ranges, as in `gpu[0-7,12]`"),
    }
}

fn size(pattern: &[Piece]) -> u64 {
    let length = |range: &Numbers| (range.last - range.first).saturating_add(1);
    let choices = |piece: &Piece| piece.ranges.iter().map(length).fold(0, u64::saturating_add);
    let factors = pattern.iter().map(|piece| choices(piece).max(1));
    factors.fold(1, u64::saturating_mul)
}

fn spell(pattern: &[Piece], name: &mut String, names: &mut Vec<String>) {
    let [piece, rest @ ..] = pattern else { return };
    name.push_str(piece.text);
    if rest.is_empty() {
        names.push(name.clone());
    }
    let stem = name.len();
    for &Numbers { first, last, width } in &piece.ranges {
        for number in first..=last {
            name.truncate(stem);
            let _ = write!(name, "{number:0width$}");
            spell(rest, name, names);
        }
    }
}

/// A host list that [`expand`] turns back into these names, in the same order.
pub fn compress<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> String {
    let names: Vec<S> = names.into_iter().collect();
    let names: Vec<_> = names.iter().map(|name| Name::of(name.as_ref())).collect();
    let mut list = String::new();
    for family in names.chunk_by(Name::is_kin) {
        let comma = if list.is_empty() { "" } else { "," };
        let Name { stem, digits, tail } = family[0];
        if family.len() == 1 {
            list.extend([comma, stem, digits, tail]);
            continue;
        }
        list.extend([comma, stem]);
        for (place, run) in family.chunk_by(Name::is_just_before).enumerate() {
            list.extend([if place == 0 { "[" } else { "," }, run[0].digits]);
            if let [_, .., last] = run {
                list.extend(["-", last.digits]);
            }
        }
        list.extend(["]", tail]);
    }
    list
}

/// A name split around its last number.
struct Name<'a> {
    stem: &'a str,
    digits: &'a str,
    tail: &'a str,
}

impl<'a> Name<'a> {
    fn of(name: &'a str) -> Self {
        let head = name.trim_end_matches(|c: char| !c.is_ascii_digit());
        let stem = head.trim_end_matches(|c: char| c.is_ascii_digit());
        Self {
            stem,
            digits: &head[stem.len()..],
            tail: &name[head.len()..],
        }
    }

    fn number(&self) -> Option<u32> {
        self.digits.parse().ok()
    }

    fn is_kin(&self, other: &Self) -> bool {
        (self.stem, self.tail) == (other.stem, other.tail)
            && self.number().and(other.number()).is_some()
    }

    fn is_just_before(&self, next: &Self) -> bool {
        let nines = self.digits.bytes().all(|digit| digit == b'9');
        self.number().and_then(|number| number.checked_add(1)) == next.number()
            && next.digits.len() == self.digits.len() + usize::from(nines)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expands_ranges_padding_and_several_brackets() {
        assert_eq!(
            expand("a[08-10,7], b,r[0-1]_n[1-2]x").unwrap().join(" "),
            "a08 a09 a10 a7 b r0_n1x r0_n2x r1_n1x r1_n2x"
        );
    }

    #[test]
    fn compressing_undoes_expanding() {
        for list in ["n[8-11,13]", "n[08-10],login,m3", "n[9,010]", "a[1-2]-ib"] {
            assert_eq!(compress(expand(list).unwrap()), list);
        }
    }

    #[test]
    fn refuses_broken_and_huge_lists() {
        for (list, cause) in [
            ("n[1-", "never closed"),
            ("n[3-1]", "backwards"),
            ("n[a]", "numbers and ranges"),
            ("None assigned", "space"),
            ("", "no node"),
            ("n[0-18446744073709551615]", "limit"),
            ("a[0-9999]b[0-9999]", "limit"),
        ] {
            assert!(expand(list).unwrap_err().contains(cause), "{list}");
        }
    }
}
