//! A job's story in plain lines, and as JSON.

use serde_json::{Value, json};

use super::human::{counted, duration, number, percent};
use super::node_names::NodeNames;
use super::stored::FORMAT;
use crate::experiment::explain::{Attempt, Causes, Job, Step, Story};
use crate::model::{JobId, JobState, Micros, Outcome, Scenario};
use crate::sim::WaitReason;

/// The text gives this many steps from each end of a long story, and this many causes of a wait.
const STEPS_AT_EACH_END: usize = 12;
const MOST_CAUSES: usize = 8;

pub struct Teller<'a> {
    scenario: &'a Scenario,
    story: &'a Story,
    names: NodeNames,
}

/// A reason's name, its wording, and the other job that it is about.
fn describe(reason: WaitReason) -> (&'static str, &'static str, Option<JobId>) {
    use WaitReason as R;
    let (name, words) = match reason {
        R::NotBefore => ("not_before", "its own not_before had not passed"),
        R::RequeueDelay => ("requeue_delay", "it was waiting out the requeue delay"),
        R::Overflow => (
            "overflow_after",
            "it had not waited long enough to overflow into its pools",
        ),
        R::Quota => ("quota", "its account had too little quota left"),
        R::TooFewFree => ("too_few_free", "too few accelerators were free"),
        R::WrongPlaces => (
            "wrong_places",
            "enough accelerators were free, but in the wrong places",
        ),
        R::NodesOut => (
            "nodes_out",
            "nodes that it needed were out of service or draining",
        ),
        R::Notice => (
            "notice",
            "it would not have ended before an announced outage",
        ),
        R::Behind(_) => ("behind", "it fitted, but was in the queue behind job"),
        R::HeldFor(_) => ("held_for", "it fitted, but the room was held for job"),
        R::NotConsidered => ("not_considered", "it fitted, but backfill passed it over"),
        R::NextCycle => (
            "next_cycle",
            "it fitted, and waited for the scheduler's next cycle",
        ),
    };
    match reason {
        R::Behind(job) | R::HeldFor(job) => (name, words, Some(job)),
        _ => (name, words, None),
    }
}

fn sum(lengths: impl Iterator<Item = Micros>) -> Micros {
    lengths.fold(Micros::ZERO, |sum, length| sum + length)
}

fn length(time: Micros) -> String {
    duration(time.as_secs())
}

/// A moment, to the second: `3d 04:05:06`.
fn clock(time: Micros) -> String {
    let seconds = time.as_secs() as i64;
    let (days, hours) = (seconds / 86_400, seconds / 3_600 % 24);
    format!(
        "{days}d {hours:02}:{:02}:{:02}",
        seconds / 60 % 60,
        seconds % 60
    )
}

impl<'a> Teller<'a> {
    pub fn new(scenario: &'a Scenario, story: &'a Story) -> Self {
        let names = NodeNames::new(&scenario.pools);
        Self {
            scenario,
            story,
            names,
        }
    }

    pub fn text(&self) -> String {
        let Story { job, steps } = self.story;
        let mut events = vec![(clock(job.submit), "Submitted.".to_owned())];
        let skipped = STEPS_AT_EACH_END..steps.len().saturating_sub(STEPS_AT_EACH_END);
        for (place, step) in steps.iter().enumerate() {
            if !skipped.contains(&place) {
                events.extend(self.step_lines(step));
            } else if place == skipped.start {
                let more = number(skipped.len() as f64);
                let note = format!("({more} more waits and attempts; --json lists them all)");
                events.push((String::new(), note));
            }
        }
        events.push((job.end.map(clock).unwrap_or_default(), self.fate()));

        let width = events.iter().map(|(time, _)| time.len()).max().unwrap_or(0);
        let mut lines = vec![self.introduction(), String::new()];
        lines.extend(
            events
                .iter()
                .map(|(time, what)| format!("  {time:>width$}  {what}")),
        );
        lines.extend(self.totals());
        let printable = |line: &String| line.replace(char::is_control, " ") + "\n";
        lines.iter().map(printable).collect()
    }

    fn name(&self, job: JobId) -> String {
        self.scenario.job_name(job).to_string()
    }

    fn workload(&self) -> &str {
        &self.scenario.workloads[self.story.job.id.workload as usize].name
    }

    fn nodes(&self, attempt: &Attempt) -> String {
        self.names.list(attempt.nodes.iter().cloned()).to_string()
    }

    fn introduction(&self) -> String {
        let job = &self.story.job;
        let mut about = format!("workload {}", self.workload());
        for (label, value) in [("user", &job.user), ("account", &job.account)] {
            about.extend(value.iter().map(|value| format!(", {label} {value}")));
        }
        let mut size = counted(job.accelerators.as_f64(), "accelerator");
        if job.slices > 1 {
            size = format!("{} slices of {size}", job.slices);
        }
        let (name, work) = (self.name(job.id), length(job.runtime));
        format!("Job {name} ({about}) asks for {size}, for {work} of work.")
    }

    fn step_lines(&self, step: &Step) -> Vec<(String, String)> {
        match step {
            Step::Wait { time, causes } => {
                let waited = length(time.end - time.start);
                let lines = match causes[..] {
                    [(only, _)] => vec![format!("Waited {waited}: {}.", self.words(only))],
                    _ => [vec![format!("Waited {waited}:")], self.cause_lines(causes)].concat(),
                };
                lines
                    .into_iter()
                    .map(|line| (String::new(), line))
                    .collect()
            }
            Step::Attempt(attempt) => {
                let nodes = self.nodes(attempt);
                let nodes = match nodes.len() {
                    ..=60 => nodes,
                    _ => {
                        let ranges = super::node_names::joined(attempt.nodes.iter().cloned());
                        counted(ranges.map(|range| range.len() as f64).sum(), "node")
                    }
                };
                let start = match (attempt.number, attempt.resumed_from) {
                    (1, _) => format!("Started on {nodes}."),
                    (_, Micros::ZERO) => format!("Started again on {nodes}, from the beginning."),
                    (_, saved) => {
                        format!("Resumed on {nodes}, with {} of work saved.", length(saved))
                    }
                };
                let cut = self.cut(attempt).map(|cut| (clock(attempt.time.end), cut));
                [(clock(attempt.time.start), start)]
                    .into_iter()
                    .chain(cut)
                    .collect()
            }
        }
    }

    /// How an attempt was ended, unless it completed or still runs.
    fn cut(&self, attempt: &Attempt) -> Option<String> {
        let what = match attempt.outcome {
            Outcome::Completed | Outcome::Unfinished => return None,
            Outcome::Timeout => "Reached its time limit".to_owned(),
            Outcome::Evicted { by } => format!("Evicted for job {}", self.name(by)),
            Outcome::Struck { cause, .. } => match self.disruption(attempt) {
                Some(name) => format!("Cut by {name} ({})", cause.name()),
                None => "Cut as a node reached the end of its life".to_owned(),
            },
        };
        let ran = length(attempt.time.end - attempt.time.start);
        Some(match attempt.lost {
            Micros::ZERO => format!("{what} after {ran}, losing no work."),
            lost => format!("{what} after {ran}, losing {} of work.", length(lost)),
        })
    }

    fn disruption(&self, attempt: &Attempt) -> Option<&str> {
        let Outcome::Struck { disruption, .. } = attempt.outcome else {
            return None;
        };
        Some(&self.scenario.disruptions[disruption?].name)
    }

    fn fate(&self) -> String {
        let running = (self.story.attempts()).any(|attempt| attempt.outcome == Outcome::Unfinished);
        let words = match self.story.job.state {
            JobState::Completed => "Completed.",
            JobState::Terminated => "Terminated, never to run again.",
            JobState::Failed => "Failed, with no retries left.",
            JobState::Timeout => "Timed out.",
            JobState::Expired => "Expired, as it had not started by its max_wait.",
            JobState::Unfinished if running => "Still running when the simulation ended.",
            JobState::Unfinished => "Still waiting when the simulation ended.",
            JobState::Rejected => return format!("Rejected: {}.", self.rejection()),
        };
        words.to_owned()
    }

    fn rejection(&self) -> String {
        let Job {
            accelerators,
            slices,
            account,
            ..
        } = &self.story.job;
        let (size, all) = (accelerators.times(*slices), self.scenario.accelerators());
        let mut accounts = self.scenario.accounts.iter();
        let account = accounts.find(|known| Some(&known.name) == account.as_ref());
        let allowed = account
            .and_then(|account| Some(account.quota?.as_f64() + account.borrow_limit.as_f64()));
        match allowed {
            _ if size > all => format!(
                "the whole cluster has {}",
                counted(all.as_f64(), "accelerator")
            ),
            Some(allowed) if size.as_f64() > allowed => {
                format!(
                    "its account may hold at most {}",
                    counted(allowed, "accelerator")
                )
            }
            _ => "it would fit in none of the pools that it may use, even healthy and empty"
                .to_owned(),
        }
    }

    fn words(&self, reason: WaitReason) -> String {
        match describe(reason) {
            (_, words, Some(job)) => format!("{words} {}", self.name(job)),
            (_, words, None) => words.to_owned(),
        }
    }

    fn cause_lines(&self, causes: &Causes) -> Vec<String> {
        let all = sum(causes.iter().map(|(_, time)| *time));
        let line = |time: Micros, words: String| {
            let share = percent(time.as_secs() / all.as_secs());
            format!("  {:>9}  {share:>6}  {words}", length(time))
        };
        let (shown, rest) = causes.split_at(causes.len().min(MOST_CAUSES));
        let others = (!rest.is_empty()).then(|| {
            let words = counted(rest.len() as f64, "smaller cause") + ", which --json lists";
            line(sum(rest.iter().map(|(_, time)| *time)), words)
        });
        let shown = shown
            .iter()
            .map(|(reason, time)| line(*time, self.words(*reason)));
        shown.chain(others).collect()
    }

    fn lost(&self) -> Micros {
        sum(self.story.attempts().map(|attempt| attempt.lost))
    }

    fn totals(&self) -> Vec<String> {
        if self.story.job.state == JobState::Rejected {
            return Vec::new();
        }
        let (causes, attempts) = (self.story.causes(), || self.story.attempts());
        let waited = length(sum(causes.iter().map(|(_, time)| *time)));
        let ran = length(sum(
            attempts().map(|attempt| attempt.time.end - attempt.time.start)
        ));
        let tries = counted(attempts().count() as f64, "attempt");
        let ran = match (attempts().count(), self.lost()) {
            (0, _) => "It never started.".to_owned(),
            (_, Micros::ZERO) => format!("It ran for {ran} in {tries}."),
            (_, lost) => format!(
                "It ran for {ran} in {tries}, and lost {} of work.",
                length(lost)
            ),
        };
        let waits = self.story.steps.len() - attempts().count();
        let (waited, causes) = match waits {
            0 => ("It never waited.".to_owned(), Vec::new()),
            1 => (format!("It waited {waited}."), Vec::new()),
            _ => (
                format!("It waited {waited} in all:"),
                self.cause_lines(&causes),
            ),
        };
        [vec![String::new(), format!("{ran} {waited}")], causes].concat()
    }

    pub fn json(&self) -> Value {
        let (job, causes) = (&self.story.job, self.story.causes());
        let seconds = |time: Option<Micros>| time.map(Micros::as_secs);
        json!({
            "format": FORMAT,
            "job_id": self.name(job.id),
            "workload": self.workload(),
            "user": job.user,
            "account": job.account,
            "accelerators": job.accelerators.as_f64(),
            "slices": job.slices,
            "runtime_s": job.runtime.as_secs(),
            "state": job.state.name(),
            "rejected_because": (job.state == JobState::Rejected).then(|| self.rejection()),
            "submit_s": job.submit.as_secs(),
            "start_s": seconds(job.start),
            "end_s": seconds(job.end),
            "wait_s": seconds(job.wait),
            "total_wait_s": sum(causes.iter().map(|(_, time)| *time)).as_secs(),
            "causes": self.causes_json(&causes),
            "lost_work_s": self.lost().as_secs(),
            "steps": Value::from_iter(self.story.steps.iter().map(|step| self.step_json(step))),
        })
    }

    fn causes_json(&self, causes: &Causes) -> Value {
        Value::from_iter(causes.iter().map(|(reason, time)| {
            let (cause, _, job) = describe(*reason);
            json!({"cause": cause, "job_id": job.map(|job| self.name(job)), "wait_s": time.as_secs()})
        }))
    }

    fn step_json(&self, step: &Step) -> Value {
        match step {
            Step::Wait { time, causes } => json!({
                "kind": "wait",
                "start_s": time.start.as_secs(),
                "end_s": time.end.as_secs(),
                "causes": self.causes_json(causes),
            }),
            Step::Attempt(attempt) => json!({
                "kind": "attempt",
                "start_s": attempt.time.start.as_secs(),
                "end_s": attempt.time.end.as_secs(),
                "attempt": attempt.number,
                "nodes": self.nodes(attempt),
                "outcome": attempt.outcome.name(),
                "disruption": self.disruption(attempt),
                "evicted_by": match attempt.outcome {
                    Outcome::Evicted { by } => Some(self.name(by)),
                    _ => None,
                },
                "resumed_from_s": attempt.resumed_from.as_secs(),
                "lost_work_s": attempt.lost.as_secs(),
            }),
        }
    }
}
