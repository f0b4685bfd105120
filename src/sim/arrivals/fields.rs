//! A job's fields: from its row of a trace, else drawn from the workload's, each with its own stream.

use rand_pcg::Pcg64Mcg;

use crate::cluster::{Cluster, Extras, Job, Request, Slot};
use crate::model::{
    Amount, CheckpointInterval, Checkpointing, Dist, JobExtras, JobId, Labels, Micros, Names,
    Stream, Symbol, Trace, TraceJob, Work, Workload, limits,
};
use crate::sim::jobs::Life;

/// A field that the workload may give.
struct Drawn<'a>(Option<(&'a Dist, Pcg64Mcg)>);

impl Drawn<'_> {
    #[inline]
    fn number(&mut self) -> Option<f64> {
        self.0.as_mut().map(|(dist, rng)| dist.sample(rng))
    }

    #[inline]
    fn time(&mut self) -> Option<Micros> {
        self.0.as_mut().map(|(dist, rng)| dist.sample_time(rng))
    }

    #[inline]
    fn count(&mut self, least: u32, most: u32) -> Option<u32> {
        self.number()
            .map(|count| ((count + 0.5) as u32).clamp(least, most))
    }
}

/// The same for a text, with the symbols of those that it may draw.
struct Named<'a>(Option<(&'a Labels, Vec<Symbol>, Pcg64Mcg)>);

impl Named<'_> {
    #[inline]
    fn draw(&mut self) -> Option<Symbol> {
        self.0
            .as_mut()
            .map(|(labels, symbols, rng)| symbols[labels.sample(rng)])
    }
}

/// By a trace's symbol, that of the same text in one of the run's lists.
#[derive(Default)]
struct Translation(Vec<Option<Symbol>>);

impl Translation {
    #[inline]
    fn of(
        &mut self,
        symbol: Option<Symbol>,
        trace: Option<&Trace>,
        names: &mut Names,
    ) -> Option<Symbol> {
        let (symbol, trace) = (symbol?, trace?);
        if self.0.len() <= symbol.index() {
            self.0.resize(symbol.index() + 1, None);
        }
        Some(*self.0[symbol.index()].get_or_insert_with(|| names.intern(trace.names.get(symbol))))
    }
}

pub struct Fields<'a> {
    workload: &'a Workload,
    texts: Translation,
    accounts: Translation,
    no_row: (TraceJob, JobExtras),
    slice_prefix: Option<Symbol>,
    accelerators: Drawn<'a>,
    runtime: Drawn<'a>,
    time_limit: Drawn<'a>,
    nodes: Drawn<'a>,
    slices: Drawn<'a>,
    priority: Drawn<'a>,
    not_before: Drawn<'a>,
    max_wait: Drawn<'a>,
    deadline: Drawn<'a>,
    max_retries: Drawn<'a>,
    cpus: Drawn<'a>,
    memory: Drawn<'a>,
    startup: Drawn<'a>,
    restore: Drawn<'a>,
    checkpoint_interval: Drawn<'a>,
    checkpoint_write: Drawn<'a>,
    checkpoint_size: Drawn<'a>,
    within: Named<'a>,
    pool: Named<'a>,
    accelerator: Named<'a>,
    user: Named<'a>,
    account: Named<'a>,
}

impl<'a> Fields<'a> {
    pub fn new(cluster: &mut Cluster<'_>, workload: &'a Workload, stream: Stream) -> Self {
        let jobs = &workload.jobs;
        let drawn = |field, dist: Option<&'a Dist>| {
            Drawn(dist.map(|dist| (dist, stream.named(field).rng())))
        };
        let named = |field, labels: &'a Option<Labels>, names: &mut Names| {
            Named(labels.as_ref().map(|labels| {
                (
                    labels,
                    labels.texts().map(|text| names.intern(text)).collect(),
                    stream.named(field).rng(),
                )
            }))
        };
        let interval = match &jobs.checkpoint_interval {
            Some(CheckpointInterval::Every(interval)) => Some(interval),
            _ => None,
        };
        let names = &mut cluster.names;
        Self {
            workload,
            texts: Translation::default(),
            accounts: Translation::default(),
            no_row: Default::default(),
            slice_prefix: jobs
                .slice_prefix
                .as_ref()
                .map(|prefix| names.intern(prefix)),
            accelerators: drawn("accelerators", jobs.accelerators.as_ref()),
            runtime: drawn("runtime", jobs.runtime.as_ref()),
            time_limit: drawn("time_limit", jobs.time_limit.as_ref()),
            nodes: drawn("nodes", jobs.nodes.as_ref()),
            slices: drawn("slices", jobs.slices.as_ref()),
            priority: drawn("priority", jobs.priority.as_ref()),
            not_before: drawn("not_before", jobs.not_before.as_ref()),
            max_wait: drawn("max_wait", jobs.max_wait.as_ref()),
            deadline: drawn("deadline", jobs.deadline.as_ref()),
            max_retries: drawn("max_retries", jobs.max_retries.as_ref()),
            cpus: drawn("cpus", jobs.cpus.as_ref()),
            memory: drawn("memory", jobs.memory.as_ref()),
            startup: drawn("startup", jobs.startup.as_ref()),
            restore: drawn("restore", jobs.restore.as_ref()),
            checkpoint_interval: drawn("checkpoint_interval", interval),
            checkpoint_write: drawn("checkpoint_write", jobs.checkpoint_write.as_ref()),
            checkpoint_size: drawn("checkpoint_size", jobs.checkpoint_size.as_ref()),
            within: named("within", &jobs.within, names),
            pool: named("pool", &jobs.pool, names),
            accelerator: named("accelerator", &jobs.accelerator, names),
            user: named("user", &jobs.user, names),
            account: named("account", &jobs.account, &mut cluster.accounts.names),
        }
    }

    pub fn draw(
        &mut self,
        cluster: &mut Cluster<'_>,
        (slot, life): (Slot, &mut Life),
        id: JobId,
        submit: Micros,
        row: Option<&TraceJob>,
    ) {
        let trace = self.workload.trace();
        let row = row.unwrap_or(&self.no_row.0);
        let more = row.extras.as_deref().unwrap_or(&self.no_row.1);
        let mut text = |symbol| self.texts.of(symbol, trace, &mut cluster.names);
        *life = Life {
            runtime: row
                .runtime
                .or_else(|| self.runtime.time())
                .unwrap_or_default(),
            startup: more
                .startup
                .or_else(|| self.startup.time())
                .unwrap_or_default(),
            restore: more
                .restore
                .or_else(|| self.restore.time())
                .unwrap_or_default(),
            not_before: more
                .not_before
                .or_else(|| self.not_before.time())
                .unwrap_or_default(),
            max_wait: more.max_wait.or_else(|| self.max_wait.time()),
            deadline: more.deadline.or_else(|| self.deadline.time()),
            recorded_wait: row.recorded_wait,
            retries_left: more
                .max_retries
                .or_else(|| self.max_retries.count(0, u32::MAX)),
            slice_prefix: text(more.slice_prefix).or(self.slice_prefix),
            ..Life::default()
        };
        let request = Request {
            amount: row
                .accelerators
                .or_else(|| self.accelerators.number().map(Amount::nearest))
                .unwrap_or(Amount::whole(1)),
            nodes: more.nodes.or_else(|| self.nodes.count(1, limits::NODES)),
            slices: more
                .slices
                .or_else(|| self.slices.count(1, limits::SLICES))
                .unwrap_or(1),
            within: text(more.within).or_else(|| self.within.draw()),
            pool: text(row.pool).or_else(|| self.pool.draw()),
            accelerator: text(more.accelerator).or_else(|| self.accelerator.draw()),
        };
        let interval = more.checkpoint_interval.or_else(|| {
            match self.workload.jobs.checkpoint_interval.as_ref()? {
                CheckpointInterval::Every(_) => self
                    .checkpoint_interval
                    .time()
                    .map(CheckpointInterval::Every),
                CheckpointInterval::Optimal => Some(CheckpointInterval::Optimal),
            }
        });
        let checkpointing = interval.map(|interval| Checkpointing {
            interval,
            // A row's own size counts before the workload's write time.
            write: more.checkpoint_write.or_else(|| {
                self.checkpoint_write
                    .time()
                    .filter(|_| more.checkpoint_size.is_none())
            }),
            size: more
                .checkpoint_size
                .or_else(|| self.checkpoint_size.number())
                .unwrap_or_default()
                .max(0.0),
        });
        let (cpus, memory) = (
            more.cpus.or_else(|| self.cpus.number()),
            more.memory.or_else(|| self.memory.number()),
        );
        cluster.jobs[slot as usize] = Job {
            id,
            request,
            extras: if cpus.or(memory).is_some() {
                Extras::new(cpus.unwrap_or_default(), memory.unwrap_or_default())
            } else {
                Extras::default()
            },
            work: Work {
                remaining: life.runtime,
                setup: life.startup,
                time_limit: row.time_limit.or_else(|| self.time_limit.time()),
                never_times_out: trace.is_some_and(|trace| trace.recorded),
                checkpointing,
            },
            priority: more
                .priority
                .or_else(|| {
                    self.priority
                        .number()
                        .map(|priority| priority.round() as i64)
                })
                .unwrap_or_default(),
            user: text(row.user).or_else(|| self.user.draw()),
            account: self
                .accounts
                .of(row.account, trace, &mut cluster.accounts.names)
                .or_else(|| self.account.draw()),
            is_filler: self.workload.is_filler(),
            submit,
            ..Job::default()
        };
    }
}
