//! Tables of metrics: overall, and by workload, account, pool, disruption and period.

use indexmap::IndexSet;

use super::content::{Cell, Section, Span, Table, capital, range};
use crate::metrics::human::{describe, duration};
use crate::report::stored::Results;

pub const INTERVAL: (&str, &str) = (
    "95% interval",
    "Where the mean would lie with endless replications. It covers chance, not errors in the scenario.",
);
pub const SPREAD: (&str, &str) = (
    "Spread",
    "From the 5th to the 95th percentile of the replications: what any one of them might give.",
);

const OF_JOBS: &[&str] = &[
    "jobs_submitted",
    "jobs_completed",
    "accelerator_hours",
    "wait_mean_s",
    "wait_p95_s",
    "recorded_wait_p95_s",
    "jct_mean_s",
    "deadline_met_share",
];
const OF_CAPACITY: &[&str] = &[
    "jobs_completed",
    "utilization",
    "availability",
    "wait_mean_s",
    "wait_p95_s",
    "cost",
];
const OF_DISRUPTIONS: &[&str] = &[
    "strikes",
    "first_start_s",
    "last_end_s",
    "interruptions",
    "out_accelerator_hours",
    "lost_work_accelerator_hours",
];

/// A grouped metric's kind, member and base name: `pools`, `h100`, `cost`.
pub fn split(metric: &str) -> Option<(&str, &str, &str)> {
    let (group, base) = metric.rsplit_once('.')?;
    let (kind, member) = group.split_once('.')?;
    Some((kind, member, base))
}

/// The names of the groups of one kind, such as `pools`.
pub fn members<'a>(results: &'a Results, kind: &str) -> Vec<&'a str> {
    let grouped = results.metrics.keys().filter_map(|metric| split(metric));
    let members: IndexSet<_> = grouped
        .filter(|parts| parts.0 == kind)
        .map(|parts| parts.1)
        .collect();
    members.into_iter().collect()
}

pub fn groups(results: &Results) -> impl Iterator<Item = Section> {
    let kinds = [
        ("workload", OF_JOBS),
        ("account", OF_JOBS),
        ("pool", OF_CAPACITY),
        ("disruption", OF_DISRUPTIONS),
        ("period", OF_CAPACITY),
    ];
    kinds
        .into_iter()
        .filter_map(|(kind, metrics)| group(results, kind, metrics))
}

fn group(results: &Results, kind: &str, metrics: &[&str]) -> Option<Section> {
    let mean = |member: &str, metric: &str| results.mean(&format!("{kind}s.{member}.{metric}"));
    let mut members = members(results, &format!("{kind}s"));
    match kind {
        "period" => members.sort_by_key(|period| period.parse::<u32>().ok()),
        "account" => {
            let hours = |account| mean(account, "accelerator_hours").unwrap_or(0.0);
            members.sort_by(|a, b| hours(b).total_cmp(&hours(a)));
        }
        _ => {}
    }
    let has_data = |metric: &&str| members.iter().any(|member| mean(member, metric).is_some());
    let metrics: Vec<_> = metrics.iter().copied().filter(has_data).collect();
    if metrics.is_empty() {
        return None;
    }
    let row = |member: &&str| {
        let cells = metrics
            .iter()
            .map(|metric| Cell::of(metric, mean(member, metric)));
        [Cell::new(*member)].into_iter().chain(cells).collect()
    };
    let titles = metrics
        .iter()
        .map(|metric| capital(&describe(metric).label));
    let table = Table::new(
        [capital(kind)].into_iter().chain(titles),
        members.iter().map(row),
    );
    let lead = match kind {
        "period" => format!(
            "Periods count from 0, from the window's start at {}.",
            duration(results.window.start_s)
        ),
        _ if results
            .metrics
            .values()
            .any(|estimate| estimate.ci_low.is_some()) =>
        {
            "Means over the replications.".to_owned()
        }
        _ => String::new(),
    };
    Some(
        Section::new(Span::Full, format!("By {kind}"), lead)
            .with_table(table)
            .explaining(metrics),
    )
}

/// The metrics of the whole cluster, but for the counts that are zero, and any in `headline`.
pub fn overall(results: &Results, headline: &[String]) -> Section {
    let shown = results.metrics.iter().filter(|(name, estimate)| {
        let is_setting = matches!(name.as_str(), "window_s" | "accelerators" | "nodes");
        let is_nothing = estimate.mean == Some(0.0) && !name.starts_with("wait_");
        let is_of_note = split(name).is_none() && !is_setting && !is_nothing;
        estimate.mean.is_some() && (is_of_note || headline.contains(name))
    });
    let varies = shown
        .clone()
        .any(|(_, estimate)| estimate.ci_low < estimate.ci_high);
    let rows = shown.map(|(name, estimate)| {
        let about = describe(name);
        let ranges = [
            (estimate.ci_low, estimate.ci_high),
            (estimate.p5, estimate.p95),
        ];
        let ranges = ranges
            .map(|(low, high)| Cell::new(range(about.unit, low, high).unwrap_or("–".to_owned())));
        let cells = [
            Cell::new(capital(&about.label)).note(about.meaning),
            Cell::of(name, estimate.mean),
        ];
        cells
            .into_iter()
            .chain(ranges.into_iter().filter(|_| varies))
            .collect()
    });
    let section = Section::new(
        Span::Full,
        "All metrics",
        "Those that are zero or have no data are left out.",
    );
    match varies {
        true => section
            .with_table(Table::new(["Metric", "Mean", INTERVAL.0, SPREAD.0], rows))
            .term(INTERVAL.0, INTERVAL.1)
            .term(SPREAD.0, SPREAD.1),
        false => section.with_table(Table::new(["Metric", "Value"], rows)),
    }
}
