//! Keys that are valid but do nothing as the scenario stands.
//!
//! They are no errors, since a comparison needs the settings of every policy in it. For the same
//! reason a key is passed over if an override or a variant sets the one that leaves it idle.

use super::Resolved;
use super::field::Field;
use super::kind::Kind;
use super::tree::Node;
use crate::formats::InputError;
use crate::model::{CheckpointInterval, Drain, JobExtras, Scenario, Timing, TraceJob, Workload};

impl Resolved {
    /// A message for each key that has no effect.
    pub fn unused_keys(&self) -> Vec<InputError> {
        let mut search = Search {
            root: self.document.field(),
            scenario: &self.scenario,
            found: Vec::new(),
        };
        search.scheduler();
        search.accounts();
        search.disruptions();
        self.scenario
            .workloads
            .iter()
            .for_each(|workload| search.workload(workload));
        search.found
    }
}

struct Search<'a> {
    root: Field<'a>,
    scenario: &'a Scenario,
    found: Vec<InputError>,
}

impl Search<'_> {
    /// Reports the `keys` that the table at `path` has, unless a key named in `deciders` varies.
    fn idle(&mut self, path: &[&str], keys: &[&str], deciders: &[&str], why: &str) {
        let table = path
            .iter()
            .try_fold(self.root.clone(), |table, name| table.get(name));
        if let Some(table) = table
            && !deciders
                .iter()
                .any(|name| is_overridden(self.root.node, name, false))
        {
            let fields = keys.iter().filter_map(|key| table.get(key));
            self.found
                .extend(fields.map(|field| field.problem(format!("this has no effect {why}"))));
        }
    }

    fn scheduler(&mut self) {
        let settings = &self.scenario.scheduler;
        let path = ["scheduler"];
        if settings.backfill != "slurm" {
            self.idle(
                &path,
                &["bf_interval", "bf_resolution", "bf_window"],
                &["backfill"],
                "unless `backfill` is `slurm`",
            );
        }
        if ["none", "greedy", "easy"].contains(&settings.backfill.as_str()) {
            self.idle(
                &path,
                &["backfill_depth"],
                &["backfill"],
                "unless `backfill` is `conservative` or `slurm`",
            );
        }
        if settings.order != "fairshare" {
            self.idle(
                &path,
                &["weights", "half_life", "max_age", "calc_period"],
                &["order"],
                "unless `order` is `fairshare`",
            );
        }
        if settings.eviction.is_empty() {
            self.idle(&path, &["min_runtime"], &["eviction"], "without `eviction`");
        }
        if !self.has_own_policy() {
            self.idle(
                &path,
                &["params"],
                &["order", "backfill", "placement", "eviction"],
                "on the built-in policies",
            );
        }
    }

    fn has_own_policy(&self) -> bool {
        let is_own = |field: &Field| matches!(field.kind, Kind::Policy(built_in, _) if field.among(built_in.iter().copied()).is_err());
        self.root
            .named("scheduler")
            .iter()
            .flat_map(|(_, field)| field.items())
            .any(|field| is_own(&field))
    }

    fn accounts(&mut self) {
        let scenario = self.scenario;
        for account in &scenario.accounts {
            let name = account.name.as_str();
            let charges = |workload: &Workload| {
                let recorded = workload
                    .trace()
                    .is_some_and(|trace| trace.names.iter().any(|own| own == name));
                recorded
                    || workload
                        .jobs
                        .account
                        .iter()
                        .any(|own| own.texts().any(|own| own == name))
            };
            if !scenario.workloads.iter().any(charges) {
                self.idle(
                    &["accounts"],
                    &[name],
                    &["account", "enabled"],
                    "as no job has this `account`",
                );
            } else if scenario.scheduler.order != "fairshare" && !self.has_own_policy() {
                self.idle(
                    &["accounts", name],
                    &["share"],
                    &["order"],
                    "unless `scheduler.order` is `fairshare`",
                );
            }
        }
    }

    fn disruptions(&mut self) {
        let scenario = self.scenario;
        let mut takes_default = false;
        for disruption in &scenario.disruptions {
            let path = ["disruptions", &disruption.name];
            takes_default |= !disruption.cause.is_unplanned()
                && self.root.node.find(&[path[0], path[1], "drain"]).is_none();
            if disruption.drain != Drain::TaskCompletion {
                self.idle(
                    &path,
                    &["drain_timeout"],
                    &["drain"],
                    "unless `drain` is `taskCompletion`",
                );
            }
            if let (Timing::At { times, .. }, Some(horizon)) =
                (&disruption.timing, scenario.horizon)
                && times[0] - disruption.notice >= horizon
            {
                self.idle(&path, &["at"], &["horizon"], "as the run ends before then");
            }
        }
        let drain = self
            .root
            .get("scheduler")
            .and_then(|table| table.get("drain"));
        if !takes_default
            && drain.is_some_and(|drain| drain.node.line.is_none() || drain.word() != Ok("requeue"))
        {
            self.idle(
                &["scheduler"],
                &["drain"],
                &["enabled", "cause"],
                "without a planned disruption that has no `drain` of its own",
            );
        }
        if scenario
            .disruptions
            .iter()
            .all(|disruption| disruption.drain != Drain::TaskCompletion)
        {
            self.idle(
                &["scheduler"],
                &["drain_timeout"],
                &["drain", "enabled"],
                "unless some `drain` is `taskCompletion`",
            );
        }
    }

    fn workload(&mut self, workload: &Workload) {
        let (scenario, jobs, path) = (self.scenario, &workload.jobs, ["workloads", &workload.name]);
        let rows = workload.trace().map_or(&[][..], |trace| &trace.jobs);
        let some_row = |has: fn(&JobExtras) -> bool| {
            rows.iter().filter_map(|job| job.extras.as_deref()).any(has)
        };
        let costs = [&jobs.checkpoint_write, &jobs.checkpoint_size, &jobs.restore];
        if costs.iter().any(|cost| cost.is_some())
            && jobs.checkpoint_interval.is_none()
            && !some_row(|row| row.checkpoint_interval.is_some())
        {
            self.idle(
                &path,
                &["checkpoint_write", "checkpoint_size", "restore"],
                &["checkpoint_interval"],
                "without `checkpoint_interval`",
            );
        }
        let interrupted = !scenario.disruptions.is_empty()
            || scenario
                .pools
                .iter()
                .any(|pool| pool.max_lifetime.is_some());
        if jobs.checkpoint_interval == Some(CheckpointInterval::Optimal) && !interrupted {
            self.idle(
                &path,
                &["checkpoint_interval"],
                &["enabled"],
                "as nothing interrupts the jobs, so no checkpoint pays",
            );
        }
        if jobs.slice_prefix.is_some()
            && jobs.slices.is_none()
            && !some_row(|row| row.slices.is_some())
        {
            self.idle(&path, &["slice_prefix"], &["slices"], "without `slices`");
        }
        if scenario
            .pools
            .iter()
            .all(|pool| pool.cpus_per_node.is_none())
        {
            self.idle(
                &path,
                &["cpus"],
                &["cpus_per_node"],
                "as no pool has `cpus_per_node`",
            );
        }
        if scenario
            .pools
            .iter()
            .all(|pool| pool.memory_per_node.is_none())
        {
            self.idle(
                &path,
                &["memory"],
                &["memory_per_node"],
                "as no pool has `memory_per_node`",
            );
        }
        if scenario.scheduler.order != "priority"
            && scenario.scheduler.eviction.is_empty()
            && !self.has_own_policy()
        {
            self.idle(
                &path,
                &["priority"],
                &["order", "eviction"],
                "unless `scheduler.order` is `priority`, or jobs are evicted",
            );
        }
        self.defaults(workload, rows);
    }

    fn defaults(&mut self, workload: &Workload, rows: &[TraceJob]) {
        let jobs = &workload.jobs;
        let mut check = |key, is_given: bool, has_own: fn(&TraceJob) -> bool| {
            if is_given && !rows.is_empty() && rows.iter().all(has_own) {
                let why = "as it is only a default, and every row of the trace has its own";
                self.idle(&["workloads", &workload.name], &[key], &["trace"], why);
            }
        };
        check("accelerators", jobs.accelerators.is_some(), |row| {
            row.accelerators.is_some()
        });
        check("runtime", jobs.runtime.is_some(), |row| {
            row.runtime.is_some()
        });
        check("time_limit", jobs.time_limit.is_some(), |row| {
            row.time_limit.is_some()
        });
        check("pool", jobs.pool.is_some(), |row| row.pool.is_some());
        check("user", jobs.user.is_some(), |row| row.user.is_some());
        check("account", jobs.account.is_some(), |row| {
            row.account.is_some()
        });
    }
}

/// Whether the command line or a variant sets a key with this name, in any table.
fn is_overridden(node: &Node, name: &str, in_variant: bool) -> bool {
    node.entries().into_iter().flatten().any(|(key, child)| {
        (key == name && (in_variant || child.line.is_none()))
            || is_overridden(child, name, in_variant || key == "variants")
    })
}
