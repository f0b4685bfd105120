//! What each metric is called in prose, its unit, which way is better, and what it means.

use Better::{Higher, Lower, Neither};
use Unit::{AcceleratorHours, Count, Money, Ratio, Seconds, Share};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Seconds,
    /// From 0 to 1.
    Share,
    Count,
    Ratio,
    AcceleratorHours,
    /// In the currency of the pools' prices.
    Money,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Better {
    Lower,
    Higher,
    Neither,
}

#[derive(Clone, Debug)]
pub struct Description {
    /// Begins in lower case, and names the group if there is one: `mean wait (workload pretrain)`.
    pub label: String,
    pub unit: Unit,
    pub better: Better,
    /// One sentence.
    pub meaning: &'static str,
}

#[rustfmt::skip]
const METRICS: &[(&str, &str, Unit, Better, &str)] = &[
    // Redone work counts as held, so more is not always better.
    ("utilization", "utilization", Share, Neither, "The share of capacity that jobs held, whatever became of their work."),
    ("productive_share", "productive share", Share, Higher, "The share of capacity that did work which was kept."),
    ("availability", "availability", Share, Higher, "The share of capacity on nodes that were in service."),
    ("goodput", "goodput", Share, Higher, "The share of the time held by jobs that did work which was kept."),
    ("ettr", "effective training time", Share, Higher, "The share of jobs' time, running or queued after an interruption, that did work which was kept."),
    ("lost_work_share", "lost work", Share, Lower, "The share of capacity that did work which was not saved in time."),
    ("stranded_share", "stranded share", Share, Lower, "The share of capacity that was free while a job that could use its pool waited."),
    ("wait_mean_s", "mean wait", Seconds, Lower, "The mean time from submission to first start."),
    ("wait_p50_s", "median wait", Seconds, Lower, "Half of the jobs started within this time."),
    ("wait_p95_s", "p95 wait", Seconds, Lower, "95% of the jobs started within this time."),
    ("wait_p99_s", "p99 wait", Seconds, Lower, "99% of the jobs started within this time."),
    ("wait_max_s", "longest wait", Seconds, Lower, "The longest time from submission to first start."),
    ("recorded_wait_mean_s", "recorded mean wait", Seconds, Neither, "The mean wait that the trace records."),
    ("recorded_wait_p50_s", "recorded median wait", Seconds, Neither, "The median wait that the trace records."),
    ("recorded_wait_p95_s", "recorded p95 wait", Seconds, Neither, "The 95th percentile of the waits that the trace records."),
    ("jct_mean_s", "mean completion time", Seconds, Lower, "The mean time from submission to end, of completed jobs."),
    ("jct_p50_s", "median completion time", Seconds, Lower, "Half of the completed jobs ended within this time of their submission."),
    ("jct_p95_s", "p95 completion time", Seconds, Lower, "95% of the completed jobs ended within this time of their submission."),
    ("bounded_slowdown_mean", "mean bounded slowdown", Ratio, Lower, "Completion time over run time, with run times under 10 s counted as 10 s."),
    ("jobs_submitted", "jobs submitted", Count, Neither, "Jobs submitted in the window."),
    ("jobs_completed", "jobs completed", Count, Higher, "Jobs that did all their work."),
    ("jobs_terminated", "jobs terminated", Count, Lower, "Jobs that a drain or a preemption ended for good."),
    ("jobs_failed", "jobs failed", Count, Lower, "Jobs that node failures cut more often than their retries allow."),
    ("jobs_timeout", "jobs timed out", Count, Lower, "Jobs that reached their time limit."),
    ("jobs_expired", "jobs expired", Count, Lower, "Jobs that had not started by their longest wait."),
    ("jobs_rejected", "jobs rejected", Count, Lower, "Jobs that could never start, even on the empty cluster."),
    ("jobs_unfinished", "jobs unfinished", Count, Lower, "Jobs still waiting or running at the horizon."),
    ("deadline_met_share", "deadlines met", Share, Higher, "The share of jobs with a deadline that completed by it."),
    ("accelerator_hours", "accelerator-hours", AcceleratorHours, Neither, "The accelerator time of the jobs."),
    ("makespan_s", "makespan", Seconds, Lower, "When the last attempt ended."),
    ("interruptions", "interruptions", Count, Lower, "Attempts that a disruption cut."),
    ("evictions", "evictions", Count, Lower, "Attempts that the scheduler cut to make room."),
    ("nodes_out_max", "most nodes out", Count, Lower, "The most nodes that were out of service at once."),
    ("cost", "cost", Money, Lower, "Billed accelerator-hours times their pools' prices."),
    ("cost_per_productive_hour", "cost per productive hour", Money, Lower, "Cost over the accelerator-hours whose work was kept."),
    ("window_s", "window", Seconds, Neither, "The time that was measured, from the warmup to the end."),
    ("accelerators", "accelerators", Count, Neither, "The accelerators of all pools."),
    ("nodes", "nodes", Count, Neither, "The nodes of all pools."),
    ("strikes", "strikes", Count, Neither, "How often the disruption struck a node."),
    ("first_start_s", "first strike", Seconds, Neither, "When the disruption first struck."),
    ("last_end_s", "last return", Seconds, Lower, "When the last node that it struck came back."),
    ("span_s", "time to finish", Seconds, Lower, "From the first strike until the last node came back."),
    ("out_accelerator_hours", "time out of service", AcceleratorHours, Lower, "Accelerator time on nodes that it held out of service."),
    ("lost_work_accelerator_hours", "work lost", AcceleratorHours, Lower, "The unsaved work of the attempts that it cut."),
];

/// Every metric's name without its group.
pub fn base_names() -> impl Iterator<Item = &'static str> {
    METRICS.iter().map(|metric| metric.0)
}

/// A metric's name without its group: `wait_p95_s` of `workloads.pretrain.wait_p95_s`.
pub fn base_name(name: &str) -> &str {
    name.rsplit_once('.').map_or(name, |(_, base)| base)
}

/// Describes a metric by its dotted name. One that is not listed is a plain number under its own name.
pub fn describe(name: &str) -> Description {
    let base = base_name(name);
    let listed = METRICS.iter().find(|metric| metric.0 == base);
    let (_, label, unit, better, meaning) = *listed.unwrap_or(&(base, base, Ratio, Neither, ""));
    let group = name
        .rsplit_once('.')
        .and_then(|(group, _)| group.split_once('.'));
    Description {
        label: match group {
            Some((kind, member)) => format!("{label} ({} {member})", kind.trim_end_matches('s')),
            None => label.to_owned(),
        },
        unit,
        better,
        meaning,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_group_is_named_even_if_it_has_dots() {
        let description = describe("accounts.ml.eu.wait_p95_s");
        assert_eq!(description.label, "p95 wait (account ml.eu)");
        assert_eq!(description.unit, Seconds);
    }
}
