//! The nodes over time.

use std::collections::BTreeSet;

use indexmap::{IndexMap, IndexSet};

use super::content::{Section, Span};
use super::ledger;
use super::timeline::HELD;
use crate::metrics::human::counted;
use crate::model::Bucket;
use crate::report::chart::{Axis, Chart, Mark, Plot, Scale, palette};
use crate::report::details::{self, Bar, NodeHistory, Picture};

const FREE: (&str, &str) = ("Free", "In service, and held by no job.");

pub fn section(history: &NodeHistory) -> Option<Section> {
    const HEADING: &str = "Nodes over time";
    if history.end_s <= 0.0 {
        return None;
    }
    let per_row = match history.picture {
        Picture::Bars(_) => 1,
        Picture::Groups { nodes_per_row, .. } => nodes_per_row.max(1),
    };
    let rows = history.count.div_ceil(per_row);
    let name = |(node, name): &(u32, String)| (f64::from(node / per_row), name.clone());
    let y = Axis::named("", rows as usize, history.names.iter().map(name).collect());
    let height = rows.saturating_mul(40).clamp(60, 420);
    let mut plot = Plot::new(Axis::from_zero("Simulated time", Scale::Seconds), y, height);
    let (lead, outages) = match &history.picture {
        Picture::Bars(bars) => (
            "The first replication. A row is a node, and each blue bar is a job; shades only tell jobs apart.".to_owned(),
            draw_bars(&mut plot, bars),
        ),
        Picture::Groups { rows, .. } => (
            format!(
                "The first replication. A row is {}. It fills from below as jobs hold it, and from above as it goes out of service.",
                counted(per_row.into(), "node")
            ),
            draw_groups(&mut plot, rows,  history.end_s),
        ),
    };
    let section =
        Section::new(Span::Full, HEADING, lead).with_chart("nodes", Chart::new(HEADING, plot));
    Some(ledger::explaining(
        section.term(HELD.0, HELD.1).term(FREE.0, FREE.1),
        outages,
    ))
}

fn bucket_named(name: &str) -> Option<Bucket> {
    Bucket::ALL.into_iter().find(|bucket| bucket.name() == name)
}

/// Returns the kinds of outage that it drew.
fn draw_bars(plot: &mut Plot, bars: &[Bar]) -> BTreeSet<Bucket> {
    /// Sets a bar off from those above and below, in nodes.
    const GAP: f64 = 0.015;
    let (mut jobs, mut outages) = (IndexSet::new(), BTreeSet::new());
    for bar in bars {
        let gap = GAP.min((bar.nodes.1 - bar.nodes.0) / 8.0);
        let (color, label) = match bucket_named(&bar.kind) {
            Some(Bucket::Idle) => (palette::FREE, FREE.0.to_owned()),
            Some(bucket) => {
                outages.insert(bucket);
                (palette::of_bucket(bucket), ledger::label(bucket))
            }
            None => (
                palette::JOBS[jobs.insert_full(&bar.job).0 % palette::JOBS.len()],
                HELD.0.to_owned(),
            ),
        };
        let (a, b) = (
            (bar.time_s.0, bar.nodes.0 - 0.5 + gap),
            (bar.time_s.1, bar.nodes.1 - 0.5 - gap),
        );
        plot.add(Mark::Block(a, b, bar.job.clone()), color)
            .label(&label);
    }
    outages
}

/// Returns the kinds of outage that it drew.
fn draw_groups(
    plot: &mut Plot,
    rows: &[IndexMap<String, Vec<u8>>],

    end_s: f64,
) -> BTreeSet<Bucket> {
    const THICKNESS: f64 = 0.9;
    // A row is about ten pixels tall, so finer levels would add only bytes.
    let depth = |percent: u32| (f64::from(percent) / 5.0).round() / 20.0 * THICKNESS;
    let band = |edge: f64, sign: f64, percents: &[u32]| {
        let step = end_s / (percents.len().max(2) - 1) as f64;
        let point = |(column, percent): (usize, &u32)| {
            (column as f64 * step, edge, edge + sign * depth(*percent))
        };
        Mark::Band(percents.iter().enumerate().map(point).collect())
    };
    let mut outages = BTreeSet::new();
    for (middle, row) in (0..).map(f64::from).zip(rows) {
        let (top, bottom) = (middle - THICKNESS / 2.0, middle + THICKNESS / 2.0);
        let columns = row.values().map(Vec::len).max().unwrap_or(0);
        let sum = |kinds: &[&str]| -> Vec<u32> {
            let at = |column| {
                kinds
                    .iter()
                    .filter_map(|kind| row.get(*kind)?.get(column))
                    .map(|&p| u32::from(p))
                    .sum()
            };
            (0..columns).map(at).collect()
        };
        let all: Vec<&str> = row.keys().map(String::as_str).collect();
        plot.add(band(bottom, -1.0, &sum(&all)), palette::FREE)
            .label(FREE.0);
        plot.add(band(bottom, -1.0, &sum(&[details::HELD])), palette::HELD)
            .label(HELD.0);
        let out: Vec<_> = all
            .iter()
            .filter_map(|kind| bucket_named(kind))
            .filter(|bucket| !bucket.is_ready())
            .collect();
        let names: Vec<_> = out.iter().map(|bucket| bucket.name()).collect();
        // Each covers the upper part of the one before.
        for (place, &bucket) in out.iter().enumerate() {
            plot.add(
                band(top, 1.0, &sum(&names[place..])),
                palette::of_bucket(bucket),
            )
            .label(&ledger::label(bucket));
            outages.insert(bucket);
        }
    }
    outages
}
