//! The metrics that a result shows first.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::Results;
use crate::formats::{InputError, choices, quote};
use crate::metrics::glossary;
use crate::model::Scenario;

/// Refuses a name that no scenario has. Whether this one has its group shows only in a result.
pub fn check_metric(name: &str) -> Result<(), InputError> {
    let base = glossary::base_name(name);
    if glossary::base_names().any(|known| known == base) {
        return Ok(());
    }
    let fix = choices(base, glossary::base_names());
    Err(InputError::new("there is no such metric")
        .at_key(name)
        .fix(fix))
}

/// These come first, where they have a value. With only a filler they have none.
const TIMES: [&str; 3] = ["wait_mean_s", "wait_p95_s", "jct_mean_s"];

/// Metrics, each with whether it is shown.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Headline(IndexMap<String, bool>);

impl Headline {
    /// The metrics in `chosen` or, if there are none, those that suit the scenario.
    pub fn new(chosen: &[String], scenario: &Scenario) -> Self {
        if !chosen.is_empty() {
            return Self(chosen.iter().map(|name| (name.clone(), true)).collect());
        }
        let always = ["jobs_completed", "utilization", "productive_share"];
        let if_any = [
            "goodput",
            "availability",
            "lost_work_share",
            "interruptions",
            "evictions",
            "jobs_terminated",
            "jobs_failed",
            "jobs_timeout",
            "jobs_expired",
            "jobs_rejected",
            "deadline_met_share",
            "cost",
            "cost_per_productive_hour",
        ];
        let makespan = scenario.horizon.is_none().then_some("makespan_s");
        let rollouts = scenario
            .disruptions
            .iter()
            .filter(|disruption| disruption.rollout.is_some());
        let optional = (if_any.into_iter().chain(makespan).map(str::to_owned))
            .chain(rollouts.map(|rollout| format!("disruptions.{}.span_s", rollout.name)));
        let shown = always.into_iter().map(|name| (name.to_owned(), true));
        let first = TIMES.into_iter().map(|name| (name.to_owned(), false));
        Self(
            first
                .chain(shown)
                .chain(optional.map(|name| (name, false)))
                .collect(),
        )
    }

    /// Puts first the metrics of the tables that hold these keys, as a sweep over a rollout's pace
    /// asks above all how long it takes.
    pub fn lead_with<'a>(&mut self, keys: impl Iterator<Item = &'a String> + Clone) {
        let table = |key: &str| key.rsplit_once('.').map(|(table, _)| table.to_owned());
        self.0.sort_by_cached_key(|metric, _| {
            table(metric).is_none() || keys.clone().all(|key| table(key) != table(metric))
        });
    }

    /// Shows the optional metrics that have something to say in `results`.
    pub fn consider(&mut self, results: &Results) {
        for (name, shown) in &mut self.0 {
            let dull = match name.as_str() {
                "goodput" | "availability" => Some(1.0),
                name if name == "deadline_met_share" || TIMES.contains(&name) => None,
                _ => Some(0.0),
            };
            *shown |= results.mean(name).is_some_and(|mean| Some(mean) != dull);
        }
    }

    /// A warning for each metric that is to be shown and is not among `known`.
    pub fn unknown(&self, known: &[&str]) -> Vec<String> {
        let unknown = self
            .names()
            .into_iter()
            .filter(|name| !known.is_empty() && !known.contains(&name.as_str()));
        let warn = |name: String| {
            format!(
                "No run has the metric {}, so it is shown empty: {}",
                quote(&name),
                choices(&name, known)
            )
        };
        unknown.map(warn).collect()
    }

    pub fn names(&self) -> Vec<String> {
        let shown = self.0.iter().filter(|(_, shown)| **shown);
        shown.map(|(name, _)| name.clone()).collect()
    }
}
