//! The page of a run.

use std::io;

use super::content::{Page, Section, Tile};
use super::files::Files;
use super::{finish, ledger, nodes, tables, timeline, waits};
use crate::report::details::{self, Details};

pub fn page(files: &Files) -> io::Result<Page> {
    let results = &files.summary.results;
    let finish = finish::metric(results);
    let metrics = match &finish {
        Some(finish) => [finish, "ettr", "interruptions", "cost", "productive_share"],
        None => [
            "productive_share",
            "wait_p95_s",
            "jobs_completed",
            "cost",
            "utilization",
        ],
    };
    let tile = |metric: &str| Tile::of(metric, results.metrics.get(metric)?);
    Ok(Page {
        tiles: metrics.into_iter().filter_map(tile).take(4).collect(),
        sections: sections(files)?,
    })
}

pub fn sections(files: &Files) -> io::Result<Vec<Section>> {
    let results = &files.summary.results;
    let details: Option<Details> = files.json(details::FILE)?;
    let has_many_jobs = results.mean("jobs_submitted") != Some(1.0);

    let mut sections = Vec::new();
    sections.extend(
        finish::metric(results)
            .map(|metric| finish::section(files, &metric))
            .transpose()?,
    );
    sections.push(ledger::section(results, files.scenario.as_deref()));
    sections.extend(has_many_jobs.then(|| waits::by_size(results)));
    sections.extend(timeline::section(files)?);
    if let Some(details) = &details {
        sections.extend(nodes::section(&details.nodes));
        sections.extend(waits::distributions(details).filter(|_| has_many_jobs));
    }
    sections.extend(tables::groups(results));
    sections.push(tables::overall(results, &files.summary.headline));
    Ok(sections)
}
