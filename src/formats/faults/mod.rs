//! Recordings of outages and of capacity, for a disruption's `trace`.

mod csv;
mod infinitehbd;
mod skypilot;

use std::path::Path;

use indexmap::IndexMap;

use super::{InputError, Skipped, json, read_text};
use crate::model::Micros;

#[derive(Clone, Debug)]
pub struct FaultFile {
    pub faults: Faults,
    pub skipped: Skipped,
    /// The date of time 0, counted from 1970, where the file has dates.
    pub origin: Option<Micros>,
}

/// Neither list is empty.
#[derive(Clone, Debug, PartialEq)]
pub enum Faults {
    /// In order of each node's first appearance.
    Outages(Vec<NodeOutages>),
    /// From each time, in rising order, how many nodes can be had.
    Capacity(Vec<(Micros, u32)>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct NodeOutages {
    pub node: String,
    /// Where the node first appears.
    pub line: u32,
    /// Starts and durations, sorted, with overlapping records merged. A duration is
    /// [`Micros::NEVER`] if the node never returns.
    pub spans: Vec<(Micros, Micros)>,
}

impl Faults {
    /// The time of the last recorded event.
    pub fn end(&self) -> Micros {
        let known_end = |&(start, length): &(Micros, Micros)| {
            if length == Micros::NEVER {
                start
            } else {
                start + length
            }
        };
        let last = match self {
            Self::Outages(nodes) => nodes
                .iter()
                .flat_map(|node| &node.spans)
                .map(known_end)
                .max(),
            Self::Capacity(steps) => steps.last().map(|step| step.0),
        };
        last.unwrap_or_default()
    }
}

pub fn read_faults(path: &Path) -> Result<FaultFile, InputError> {
    parse(&read_text(path)?).map_err(|error| error.in_file(path))
}

/// Whether the text is in one of the formats that [`parse`] reads.
pub(super) fn is_faults(text: &str) -> bool {
    if json::is_json(text) {
        json::has_key(text, "event_type") || json::has_key(text, "gap_seconds")
    } else {
        csv::MARKS
            .iter()
            .any(|marks| super::table::has_columns(text, marks))
    }
}

pub(super) fn parse(text: &str) -> Result<FaultFile, InputError> {
    match text.trim_start().chars().next() {
        Some('[') => infinitehbd::parse(text),
        Some('{') => skypilot::parse(text),
        _ => csv::parse(text),
    }
}

/// Gathers outages by node.
#[derive(Default)]
struct Outages(IndexMap<String, (u32, Vec<(Micros, Micros)>)>);

impl Outages {
    fn add(&mut self, node: String, line: u32, start: Micros, end: Micros) {
        let (_, spans) = self.0.entry(node).or_insert((line, Vec::new()));
        spans.push((start, end));
    }

    /// If the times are `dated`, the earliest becomes time 0.
    fn finish(self, dated: bool, skipped: Skipped) -> Result<FaultFile, InputError> {
        let starts = self
            .0
            .values()
            .flat_map(|(_, spans)| spans)
            .map(|span| span.0);
        let none = || InputError::new("the file has no outages").fix("add a row for each");
        let origin = Some(starts.min().ok_or_else(none)?).filter(|_| dated);
        let merge = |(node, (line, mut spans)): (String, (u32, Vec<(Micros, Micros)>))| {
            spans.sort_unstable();
            spans.dedup_by(|next, kept| {
                let overlaps = next.0 < kept.1 || next.0 == kept.0;
                if overlaps {
                    kept.1 = kept.1.max(next.1);
                }
                overlaps
            });
            for (start, end) in &mut spans {
                if *end != Micros::NEVER {
                    *end = *end - *start;
                }
                *start = *start - origin.unwrap_or_default();
            }
            NodeOutages { node, line, spans }
        };
        Ok(FaultFile {
            faults: Faults::Outages(self.0.into_iter().map(merge).collect()),
            skipped,
            origin,
        })
    }
}
