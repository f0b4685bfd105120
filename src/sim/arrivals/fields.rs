//! A job's fields: from its row of a trace, else drawn from the workload's, each with its own stream.

use std::num::NonZeroU32;
use std::sync::{Arc, LazyLock};

use rand_pcg::Pcg64Mcg;

use super::defaults::{self, Defaults};
use crate::cluster::{Cluster, CpuMem, Job, Request, Slot, grown};
use crate::model::field::{self, Field, Numeric, Value};
use crate::model::{
    Amount, CheckpointInterval, Checkpointing, Draw, Elastic, Ending, JobId, Micros, Names, Parent,
    Speeds, Stream, SubmitOptions, Symbol, Trace, TraceJob, Work, Workload, limits,
};
use crate::sim::jobs::{Awaited, Details, JobSpec, Links, NameKey};

/// The fields that most logs and workloads keep to. It bears only on speed.
const USUAL: u64 = field::ACCELERATORS.0.bit()
    | field::RUNTIME.0.bit()
    | field::TIME_LIMIT.0.bit()
    | field::POOL.0.bit()
    | field::PRIORITY.0.bit()
    | field::USER.0.bit()
    | field::ACCOUNT.0.bit();

/// A job's row, which is empty if it has no trace.
#[derive(Clone, Copy)]
struct Row<'r> {
    job: &'r TraceJob,
    /// No other field is in the row's extras or the workload.
    present: u64,
}

impl Row<'_> {
    #[inline(always)]
    fn may_have<T>(self, field: Field<T>) -> bool {
        self.present & field.0.bit() != 0
    }

    #[inline(always)]
    fn extra<T: Value>(self, field: Field<T>) -> Option<T> {
        self.may_have(field).then(|| self.job.extras.get(field))?
    }
}

/// A field that the workload gives.
struct Source<'a> {
    draw: &'a Draw,
    rng: Pcg64Mcg,
    /// The symbols of the texts that it may draw.
    symbols: Vec<Symbol>,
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
        let intern = || {
            std::hint::cold_path();
            names.intern(trace.names.get(symbol))
        };
        Some(*grown(&mut self.0, symbol.index()).get_or_insert_with(intern))
    }
}

pub struct Fields<'a> {
    workload: &'a Workload,
    /// The workload's speeds, which all jobs share whose rows give none.
    speeds: Option<Arc<Speeds>>,
    texts: Translation,
    accounts: Translation,
    defaults: Defaults<'a>,
    /// Whether another workload follows this one.
    pub is_followed: bool,
    /// By the field's index.
    sources: Box<[Option<Source<'a>>; field::ALL.len()]>,
    /// A bit for each field that has a source. Most have none.
    given: u64,
}

impl<'a> Fields<'a> {
    pub fn new(cluster: &mut Cluster<'a>, workload: &'a Workload, stream: Stream) -> Self {
        let defaults = Defaults::new(cluster.scenario);
        let source = |index: usize| {
            let row = field::ALL[index];
            let draw = workload.jobs.get(row)?;
            let names = if index == field::ACCOUNT.0.index {
                cluster.account_names_mut()
            } else {
                cluster.names_mut()
            };
            let symbols = match draw {
                Draw::Text(labels) => labels.texts().map(|text| names.intern(text)).collect(),
                _ => Vec::new(),
            };
            let rng = stream.named(row.name).rng();
            Some(Source { draw, rng, symbols })
        };
        let sources = Box::new(std::array::from_fn(source));
        Self {
            workload,
            speeds: (!workload.speeds.0.is_empty()).then(|| Arc::new(workload.speeds.clone())),
            texts: Translation::default(),
            accounts: Translation::default(),
            defaults,
            is_followed: false,
            given: (sources.iter().rev()).fold(0, |bits, it| bits << 1 | u64::from(it.is_some())),
            sources,
        }
    }

    /// The random numbers that the next job's fields are drawn from.
    pub fn luck(&mut self) -> impl Iterator<Item = &mut Pcg64Mcg> {
        self.sources
            .iter_mut()
            .flatten()
            .map(|source| &mut source.rng)
    }

    /// The workload's next value, for a job whose row has none.
    #[inline(always)]
    fn drawn<T: Numeric>(&mut self, row: Row<'_>, field: Field<T>) -> Option<T> {
        match self.given & row.present & field.0.bit() {
            0 => Some(T::nearest(field.0.default?.0, field.0.range())),
            _ => self.sample(field),
        }
    }

    #[inline(never)]
    fn sample<T: Numeric>(&mut self, field: Field<T>) -> Option<T> {
        let source = self.sources[field.0.index].as_mut()?;
        let Draw::Number(dist) = source.draw else {
            return None;
        };
        Some(T::nearest(dist.sample(&mut source.rng), field.0.range()))
    }

    #[inline(always)]
    fn drawn_text(&mut self, row: Row<'_>, field: Field<Symbol>) -> Option<Symbol> {
        (self.given & row.present & field.0.bit() != 0).then(|| self.sample_text(field))?
    }

    #[inline(never)]
    fn sample_text(&mut self, field: Field<Symbol>) -> Option<Symbol> {
        let source = self.sources[field.0.index].as_mut()?;
        match source.draw {
            Draw::Text(labels) => Some(source.symbols[labels.sample(&mut source.rng)]),
            _ => None,
        }
    }

    /// A field of the row's extras: the row's value, else the workload's, else the default.
    #[inline(always)]
    fn number<T: Numeric>(&mut self, row: Row<'_>, field: Field<T>) -> Option<T> {
        row.extra(field).or_else(|| self.drawn(row, field))
    }

    /// The same for a field that has a default.
    #[inline(always)]
    fn value<T: Numeric + Default>(&mut self, row: Row<'_>, field: Field<T>) -> T {
        debug_assert!(field.0.default.is_some());
        self.number(row, field).unwrap_or_default()
    }

    /// The row's text if it is `given`, else the workload's, as a symbol of the run's `names`.
    #[inline(always)]
    fn text(
        &mut self,
        row: Row<'_>,
        given: Option<Symbol>,
        field: Field<Symbol>,
        names: &mut Names,
    ) -> Option<Symbol> {
        match given {
            Some(_) => self.texts.of(given, self.workload.trace(), names),
            None => self.drawn_text(row, field),
        }
    }

    #[inline(always)]
    fn extra_text(
        &mut self,
        row: Row<'_>,
        field: Field<Symbol>,
        names: &mut Names,
    ) -> Option<Symbol> {
        self.text(row, row.extra(field), field, names)
    }

    #[inline(always)]
    fn checkpointing(&mut self, row: Row<'_>) -> Option<Checkpointing> {
        let key = Some(field::CHECKPOINT_INTERVAL).filter(|&key| row.may_have(key))?;
        let interval = match (row.extra(key), self.workload.jobs.get(key.0)) {
            (Some(interval), _) => interval,
            (None, Some(Draw::Optimal)) => CheckpointInterval::Optimal,
            (None, _) => CheckpointInterval::Every(self.drawn(row, key.0.typed())?),
        };
        // A row's size counts before the workload's write time.
        let write = row.extra(field::CHECKPOINT_WRITE).or_else(|| {
            self.drawn(row, field::CHECKPOINT_WRITE)
                .filter(|_| !row.job.extras.has(field::CHECKPOINT_SIZE))
        });
        let size = self.number(row, field::CHECKPOINT_SIZE);
        Some(Checkpointing {
            interval,
            write,
            size: size.unwrap_or_default().max(0.0),
        })
    }

    #[inline(always)]
    fn options(
        &mut self,
        row: Row<'_>,
        (id, submit): (JobId, Micros),
        cluster: &mut Cluster<'_>,
    ) -> SubmitOptions {
        let scenario = cluster.scenario;
        let names = cluster.names_mut();
        let qos = self.extra_text(row, field::QOS, names);
        let reservation = self
            .extra_text(row, field::RESERVATION, names)
            .and_then(|name| {
                let held = row.extra(field::NOT_BEFORE).unwrap_or_default();
                scenario.reservation_named(names.get(name), submit + held)
            });
        // The name itself is not needed, so a trace's is not copied to the run's list.
        let array = match row.extra(field::ARRAY) {
            Some(name) => Some(name.index() * 2),
            None => self
                .drawn_text(row, field::ARRAY)
                .map(|name| name.index() * 2 + 1),
        };
        SubmitOptions {
            qos: qos.and_then(|name| self.defaults.qos(name, names)),
            qos_name: qos,
            nice: self.value(row, field::NICE),
            reservation,
            array: array
                .map(|name| name as u64 ^ u64::from(id.copy) << 28 ^ u64::from(id.workload) << 50),
            never_requeues: !self.value(row, field::REQUEUE),
        }
    }

    /// How the job is tied to others, if it is. `leader` is the job that it follows.
    #[inline(never)]
    fn links(
        &mut self,
        row: Row<'_>,
        (id, user, array): (JobId, Option<Symbol>, Option<u64>),
        leader: Option<JobId>,
        names: &mut Names,
    ) -> Option<Box<Links>> {
        let in_trace = self
            .workload
            .trace()
            .and_then(|trace| trace.links.get(&id.index));
        let dependency = self.extra_text(row, field::DEPENDENCY, names);
        let name = self.extra_text(row, field::JOB_NAME, names);
        let array_limit = self.number(row, field::ARRAY_LIMIT);
        if in_trace.is_none()
            && dependency.or(name).is_none()
            && array_limit.is_none()
            && leader.is_none()
            && !self.is_followed
        {
            return None;
        }
        let is_singleton =
            dependency.is_some_and(|text| names.get(text).to_lowercase().contains("singleton"));
        let single = |job| Awaited {
            job,
            is_array: false,
        };
        // Each copy of a chain is a chain of its own.
        let in_copy = |parent: &Parent| Awaited {
            job: JobId {
                index: parent.row,
                ..id
            },
            is_array: parent.is_array,
        };
        let parents = in_trace.into_iter().flat_map(|links| &links.waits_for);
        let parents = parents.map(|(ending, parent)| (*ending, in_copy(parent)));
        let wholes = in_trace
            .into_iter()
            .flat_map(|links| &links.is_part_of)
            .map(in_copy);
        Some(Box::new(Links {
            waits_for: parents
                .chain(leader.map(|job| (Ending::Well, single(job))))
                .collect(),
            needs_any: in_trace.is_some_and(|links| links.needs_any),
            delay: self.value(row, field::DEPENDENCY_DELAY),
            is_part_of: wholes.chain(self.is_followed.then(|| single(id))).collect(),
            fails: self.value(row, field::FAILS),
            name: (is_singleton || name.is_some()).then_some(NameKey {
                workload: id.workload,
                copy: id.copy,
                user,
                name,
            }),
            is_singleton,
            array,
            array_limit,
        }))
    }

    pub fn draw(
        &mut self,
        cluster: &mut Cluster<'_>,
        (slot, spec): (Slot, &mut JobSpec),
        id: JobId,
        submit: Micros,
        row: Option<&TraceJob>,
        leader: Option<JobId>,
    ) {
        static NO_ROW: LazyLock<TraceJob> = LazyLock::new(TraceJob::default);
        let job = row.unwrap_or_else(|| &NO_ROW);
        let present = self.given | job.extras.given();
        let is_linked = leader.is_some()
            || self.is_followed
            || (self.workload.trace()).is_some_and(|trace| !trace.links.is_empty());
        if present & !USUAL != 0 || is_linked {
            return self.draw_any(
                cluster,
                (slot, spec),
                (id, submit),
                Row { job, present },
                leader,
            );
        }
        // In this copy of `fill`, the compiler leaves out all other fields.
        let present = present & USUAL;
        self.fill(cluster, (slot, spec), (id, submit), Row { job, present });
    }

    #[inline(never)]
    fn draw_any(
        &mut self,
        cluster: &mut Cluster<'_>,
        (slot, spec): (Slot, &mut JobSpec),
        (id, submit): (JobId, Micros),
        row: Row<'_>,
        leader: Option<JobId>,
    ) {
        self.fill(cluster, (slot, spec), (id, submit), row);
        let job = cluster.job(slot);
        let owner = (id, job.user, job.options.array);
        spec.links = self.links(row, owner, leader, cluster.names_mut());
    }

    /// Fills in all but the job's links.
    #[inline(always)]
    fn fill(
        &mut self,
        cluster: &mut Cluster<'_>,
        (slot, spec): (Slot, &mut JobSpec),
        (id, submit): (JobId, Micros),
        row: Row<'_>,
    ) {
        let trace = self.workload.trace();
        let options = self.options(row, (id, submit), cluster);
        let names = cluster.names_mut();
        let max_wait = self.number(row, field::MAX_WAIT);
        let cancel_after = self
            .number(row, field::CANCEL_AFTER)
            .filter(|time| max_wait.is_none_or(|most| *time <= most));
        // Only a replica has no run time. It runs until it is retired.
        let runtime = (row.job.runtime)
            .or_else(|| self.drawn(row, field::RUNTIME))
            .unwrap_or(limits::DURATION);
        let details = Details {
            is_replica: self.workload.replicas().is_some(),
            startup: self.value(row, field::STARTUP),
            restore: self.value(row, field::RESTORE),
            memory_restore: self.value(row, field::MEMORY_RESTORE),
            checkpoint_lag: self.value(row, field::CHECKPOINT_LAG),
            resize_pause: self.value(row, field::RESIZE_PAUSE),
            not_before: self.value(row, field::NOT_BEFORE),
            max_wait: cancel_after.or(max_wait),
            is_cancelled_then: cancel_after.is_some(),
            retries_left: self.number(row, field::MAX_RETRIES),
            slice_prefix: self.extra_text(row, field::SLICE_PREFIX, names),
        };
        *spec = JobSpec::new(runtime, row.job.recorded_wait, details);
        let slices = self.value(row, field::SLICES);
        let elastic = (self
            .number(row, field::MIN_SLICES)
            .and_then(NonZeroU32::new))
        .filter(|least| least.get() < slices && row.job.accelerators != Some(Amount(0)))
        .map(|min_slices| Elastic { slices, min_slices });
        let mut request = Request {
            amount: row
                .job
                .accelerators
                .or_else(|| self.drawn(row, field::ACCELERATORS))
                .unwrap_or(Amount::whole(1)),
            nodes: self.number(row, field::NODES),
            slices: elastic.map_or(slices, |elastic| elastic.min_slices.get()),
            within: self.extra_text(row, field::WITHIN, names),
            pool: self.text(row, row.job.pool, field::POOL, names),
            accelerator: self.extra_text(row, field::ACCELERATOR, names),
            constraint: self.extra_text(row, field::CONSTRAINT, names),
        };
        let mut time_limit = row
            .job
            .time_limit
            .or_else(|| self.drawn(row, field::TIME_LIMIT));
        let mut needs = (
            self.number(row, field::CPUS),
            self.number(row, field::MEMORY),
        );
        let is_recorded = trace.is_some_and(|trace| trace.recorded);
        let mut is_exclusive = self.value(row, field::EXCLUSIVE);
        if self.defaults.could_apply(request.pool, options.qos) {
            std::hint::cold_path();
            request.pool = self.defaults.allowing(request.pool, time_limit, names);
            let defaults = self.defaults.of(request.pool, options.qos, names);
            needs = (self.defaults).cpus_and_memory(&defaults, &request, needs, names);
            time_limit =
                defaults::time_limit(time_limit, &defaults, is_recorded.then_some(runtime));
            is_exclusive |= defaults.is_exclusive;
        }
        if is_exclusive {
            request = self.defaults.whole_nodes(request, names);
        }
        let (cpus, memory) = needs;
        let job = Job {
            id,
            request,
            cpu_mem: if cpus.or(memory).is_some() {
                CpuMem::new(cpus.unwrap_or_default(), memory.unwrap_or_default())
            } else {
                CpuMem::default()
            },
            work: Work {
                remaining: runtime,
                setup: details.startup,
                time_limit,
                never_times_out: is_recorded && !details.is_cancelled_then,
                checkpointing: self.checkpointing(row),
                quick_interval: (self.number(row, field::MEMORY_CHECKPOINT_INTERVAL))
                    .map_or(Micros::ZERO, |interval| interval.max(Micros::TICK)),
                quick_write: self.value(row, field::MEMORY_CHECKPOINT_WRITE),
                in_memory: Micros::ZERO,
                elastic,
            },
            speeds: match trace.filter(|trace| !trace.speeds.is_empty()) {
                Some(trace) => {
                    std::hint::cold_path();
                    Some(Arc::new(trace.speeds.of(row.job, &self.workload.speeds)))
                }
                None => self.speeds.clone(),
            },
            priority: self.value(row, field::PRIORITY),
            user: self.text(row, row.job.user, field::USER, names),
            account: self
                .accounts
                .of(row.job.account, trace, cluster.account_names_mut())
                .or_else(|| self.drawn_text(row, field::ACCOUNT)),
            options,
            deadline: self.number(row, field::DEADLINE),
            is_filler: self.workload.is_filler(),
            submit,
            ..Job::default()
        };
        *cluster.job_mut(slot) = job;
    }
}
