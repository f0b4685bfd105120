//! Seeded damage to a scenario that has every key: each result is a scenario or a message.

use std::path::{Path, PathBuf};

use rand::seq::IndexedRandom;
use rand::{Rng, RngExt};

use super::resolve_with;
use crate::model::Stream;
use crate::scenario::field::{Field, Result};
use crate::scenario::{Document, Inputs};

#[rustfmt::skip]
const VALUES: &[&str] = &[
    "0", "-1", "1", "0.5", "1e-6", "1e-300", "1e18", "1e308", "nan", "inf", "4294967296",
    "18446744073709551616", "10000000", "'1000y'", "'none'", "''", "' '", "'é;'", "'optimal'", "true",
    "'gpu'", "'b[0-9'", "'.'", "'jobs.csv'", "1979-05-27", "[]", "[[]]", "[0]", "['none']", "[{}]", "{}",
    "{ dist = 'pareto', min = 1, shape = 1e-9 }", "{ dist = 'lognormal', mean = 1e-6, sd = 1e9 }",
    "{ dist = 'choice', values = [[], 1] }", "{ dist = 'mixture', parts = ['none', [1]] }",
    "{ dist = 'uniform', min = 0, max = 0 }", "[{ dist = 'choice', values = [1] }]",
];

pub fn fixture() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/scenario/every-key.toml")
}

/// The dotted key of every value at and below `field`.
pub fn keys(field: &Field) -> Vec<String> {
    let below = field.entries();
    below
        .flat_map(|(_, own)| [vec![own.key.clone()], keys(&own)].concat())
        .collect()
}

/// Does all that commands do with a document, and says whether it was valid.
fn exercise(document: Result<Document>, inputs: &Inputs) -> bool {
    let resolved = match document.and_then(|document| resolve_with(&document, inputs)) {
        Ok(resolved) => resolved,
        Err(error) => {
            assert!(error.file.is_some() || error.key.is_some(), "{error}");
            return false;
        }
    };
    let _ = (resolved.unused_keys(), resolved.oversized_jobs());
    assert!(resolved.demand.jobs.is_finite(), "{}", resolved.to_toml());
    let recorded = Document::parse(&resolved.to_toml(), Path::new("s.toml"));
    let again = recorded.and_then(|recorded| resolve_with(&recorded, inputs));
    assert_eq!(again.unwrap().fingerprint(), resolved.fingerprint());
    true
}

/// Both outcomes must be common, or the damage tests little.
fn run(name: &str, rounds: u32, mut damaged: impl FnMut(&mut dyn Rng) -> Result<Document>) {
    let (inputs, mut rng) = (Inputs::default(), Stream::root(1, 0).named(name).rng());
    let valid = (0..rounds).filter(|_| exercise(damaged(&mut rng), &inputs));
    let share = valid.count() as f64 / f64::from(rounds);
    assert!((0.03..0.9).contains(&share), "{share}");
}

#[test]
fn any_value_under_any_key() {
    let base = Document::open(&fixture()).unwrap();
    let keys = keys(&base.field());
    run("values", 1_500, |rng| {
        (0..rng.random_range(1..=2)).try_fold(base.clone(), |document, _| {
            document.with(keys.choose(rng).unwrap(), VALUES.choose(rng).unwrap())
        })
    });
}

#[test]
fn lines_lost_moved_and_garbled() {
    let text = std::fs::read_to_string(fixture()).unwrap();
    run("lines", 500, |rng| {
        let mut lines: Vec<String> = text.lines().map(str::to_owned).collect();
        for _ in 0..rng.random_range(1..=3) {
            let [one, other] = [(); 2].map(|()| rng.random_range(0..lines.len()));
            let at = lines[one].floor_char_boundary(rng.random_range(0..=lines[one].len()));
            match rng.random_range(0..4) {
                0 => lines[one].clear(),
                1 => lines.swap(one, other),
                2 => lines[one].truncate(at),
                _ => lines[one].insert(at, *['9', '-', '.', '"', '[', 'é'].choose(rng).unwrap()),
            }
        }
        Document::parse(&lines.join("\n"), &fixture())
    });
}
