//! Disruptions, from outages, lifetimes or capacity over time.

use std::path::Path;

use super::family::{candidates, stationary_candidates};
use super::sample::Sample;
use super::{Fitted, Watch, need_several};
use crate::formats::{InputError, Lifetime, NodeOutages};
use crate::metrics::human::{counted, duration, number, percent};
use crate::model::Micros;

/// Lengths being gathered into a [`Sample`].
#[derive(Default)]
struct Lengths {
    seen: Vec<f64>,
    censored: Vec<(f64, f64)>,
}

impl Lengths {
    fn add(&mut self, length: Micros, has_ended: bool) {
        if has_ended {
            self.seen.push(length.as_secs());
        } else {
            self.censored.push((length.as_secs(), 1.0));
        }
    }

    fn sample(self) -> Sample {
        Sample::new(self.seen, self.censored)
    }
}

/// The times to each node's first fault, between its later ones, and to their repairs.
fn lengths(outages: &[NodeOutages], nodes: u32, end: Micros) -> [Sample; 3] {
    let [mut first, mut later, mut repairs] = [(); 3].map(|()| Lengths::default());
    first
        .censored
        .push((end.as_secs(), f64::from(nodes) - outages.len() as f64));
    for node in outages {
        let (mut gaps, mut up_since) = (&mut first, Micros::ZERO);
        for &(start, length) in node.spans.iter().filter(|(start, _)| *start <= end) {
            gaps.add(start - up_since, true);
            (gaps, up_since) = (&mut later, start + length);
            repairs.add(up_since.min(end) - start, up_since <= end);
        }
        gaps.add(end - up_since, false);
    }
    [first, later, repairs].map(Lengths::sample)
}

pub(super) fn outages(
    outages: &[NodeOutages],
    last: Micros,
    watch: Watch,
    out: &mut Fitted,
) -> Result<(), InputError> {
    let named = outages.len() as u32;
    let (nodes, end) = (watch.nodes.unwrap_or(named), watch.horizon.unwrap_or(last));
    if nodes < named {
        return Err(InputError::new(format!("the file names {named} nodes"))
            .at_key("--nodes")
            .fix("count every node that was watched"));
    }
    if watch.nodes.is_none() {
        out.warnings.push(format!(
            "The file names only the {named} nodes that failed. If others never did, the fit fails far too often; pass the whole number with `--nodes`."
        ));
    }
    let [first, later, repairs] = lengths(outages, nodes, end);
    need_several(repairs.seen.len(), "outages that ended")?;
    let gaps = first.joined(&later);
    let average = gaps.time_per_end();
    if gaps.seen.last().is_none_or(|longest| *longest == 0.0) {
        return Err(
            InputError::new("no node was up for any time before it failed")
                .fix("count the times from when the watching began"),
        );
    }
    let faults = gaps.seen.len() as f64;
    let availability = average * faults / (end.as_secs() * f64::from(nodes));
    out.comment(format_args!(
        "{} on {} of {} in {}.",
        counted(faults, "outage"),
        number(named.into()),
        counted(nodes.into(), "node"),
        duration(end.as_secs())
    ));
    out.comment(format_args!(
        "A node was up for {} per outage, and {:.3}% of the time.",
        duration(average),
        100.0 * availability
    ));
    out.line("[disruptions.fault]\ncause = \"failure\"");
    const TITLE: &str = "Time between a node's outages";
    let new = candidates(&gaps);
    let can_tell = later.seen.len() >= 10 && later.seen.last() > Some(&0.0);
    let old = can_tell.then(|| stationary_candidates(&first, &later, average));
    match old.filter(|old| old[0].score > new[0].score) {
        Some(old) => {
            out.draw_among("interval", TITLE, &later, &old, Some(average));
            out.line("stationary = true  # the fleet was not new when the recording began");
        }
        None => out.draw("interval", TITLE, &gaps),
    }
    out.draw("duration", "Length of an outage", &repairs);
    Ok(())
}

pub(super) fn lifetimes(lifetimes: &[Lifetime], out: &mut Fitted) -> Result<(), InputError> {
    let mut lengths = Lengths::default();
    lifetimes
        .iter()
        .for_each(|lifetime| lengths.add(lifetime.length, !lifetime.censored));
    let sample = lengths.sample();
    need_several(
        sample.seen.iter().filter(|length| **length > 0.0).count(),
        "lifetimes that are neither censored nor 0",
    )?;
    let ended = sample.seen.len();
    out.comment(format_args!(
        "{}: {} ended by preemption, and {} were censored.",
        counted(lifetimes.len() as f64, "lifetime"),
        number(ended as f64),
        number((lifetimes.len() - ended) as f64)
    ));
    out.line("[disruptions.preemption]\ncause = \"preemption\"");
    out.draw("interval", "Lifetime", &sample);
    out.line("duration = 0  # lifetimes do not show how long a replacement takes; set it");
    Ok(())
}

/// Nodes come and go together in such a recording, which no `interval` for each would show.
pub(super) fn capacity(
    steps: &[(Micros, u32)],
    path: &Path,
    out: &mut Fitted,
) -> Result<(), InputError> {
    need_several(steps.len(), "changes of capacity")?;
    let most = steps.iter().map(|step| step.1).max().unwrap_or(0).max(1);
    let span = (steps[steps.len() - 1].0 - steps[0].0).as_secs();
    let had: f64 = steps
        .array_windows()
        .map(|[from, to]| (to.0 - from.0).as_secs() * f64::from(from.1))
        .sum();
    let share = percent(had / span / f64::from(most));
    out.comment(format_args!(
        "Of at most {}, {share} could be had on average over {}.",
        counted(most.into(), "node"),
        duration(span)
    ));
    out.comment(
        "They come and go together, which no fitted interval shows, so this replays the file.",
    );
    out.line("[disruptions.preemption]\ncause = \"preemption\"");
    out.line(format_args!(
        "trace = {}",
        toml::Value::from(&*path.to_string_lossy())
    ));
    Ok(())
}
