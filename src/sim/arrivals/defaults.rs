//! What a job's partition and QOS fill in or cut as it is submitted.

use foldhash::HashMap;

use crate::cluster::Request;
use crate::model::{Amount, JobDefaults, Micros, Names, QosId, Resource, Scenario, Symbol, limits};

/// The scenario's settings for the names that jobs give, each looked up once.
pub struct Defaults<'a> {
    scenario: &'a Scenario,
    any_partition_has_some: bool,
    partitions: HashMap<Symbol, JobDefaults>,
    /// By a list of partitions: each `max_time` among them in rising order, with the list of those
    /// that allow longer.
    longer: HashMap<Symbol, Vec<(Micros, Symbol)>>,
    shortest_max_time: Micros,
    qos: HashMap<Symbol, Option<QosId>>,
}

impl<'a> Defaults<'a> {
    pub fn new(scenario: &'a Scenario) -> Self {
        let mut partitions = scenario.partitions.iter();
        Self {
            scenario,
            any_partition_has_some: partitions.any(|partition| {
                partition.defaults != JobDefaults::default() || partition.qos.is_some()
            }),
            partitions: HashMap::default(),
            longer: HashMap::default(),
            shortest_max_time: (scenario.partitions.iter())
                .filter_map(|partition| partition.defaults.max_time)
                .fold(Micros::NEVER, Micros::min),
            qos: HashMap::default(),
        }
    }

    pub fn qos(&mut self, name: Symbol, names: &Names) -> Option<QosId> {
        let mut all = self.scenario.qos.iter();
        let find = || all.position(|qos| qos.name == names.get(name));
        *self.qos.entry(name).or_insert_with(find)
    }

    /// Whether a job's partitions or its QOS may have any.
    #[inline]
    pub fn could_apply(&self, pool: Option<Symbol>, qos: Option<QosId>) -> bool {
        qos.is_some() || pool.is_some() && self.any_partition_has_some
    }

    /// A job's `pool` without the partitions whose `max_time` is below its time limit. If that would
    /// leave none, those with the longest stay.
    pub fn allowing(
        &mut self,
        pool: Option<Symbol>,
        time_limit: Option<Micros>,
        names: &mut Names,
    ) -> Option<Symbol> {
        let Some(limit) = time_limit.filter(|limit| *limit > self.shortest_max_time) else {
            return pool;
        };
        let (scenario, list) = (self.scenario, pool?);
        let longer = self.longer.entry(list).or_insert_with(|| {
            let max_time = |name: &str| {
                let partition = scenario.partition_named(name.trim());
                let most = partition.and_then(|id| scenario.partitions[id].defaults.max_time);
                most.unwrap_or(Micros::NEVER)
            };
            let listed = names.get(list).to_owned();
            let mut times = Vec::from_iter(listed.split(';').map(max_time));
            times.sort_unstable();
            times.dedup();
            times.pop();
            let above = |time: Micros| {
                let kept = listed.split(';').filter(|name| max_time(name) > time);
                (time, names.intern(&Vec::from_iter(kept).join(";")))
            };
            times.into_iter().map(above).collect()
        });
        let passed = longer.iter().rfind(|(time, _)| *time < limit);
        Some(passed.map_or(list, |(_, kept)| *kept))
    }

    /// Those of the first partition in a job's `pool`, with the `max_time` of the QOS if that is less.
    pub fn of(&mut self, pool: Option<Symbol>, qos: Option<QosId>, names: &Names) -> JobDefaults {
        let scenario = self.scenario;
        let capped = |mut defaults: JobDefaults, qos: Option<QosId>| {
            let most = qos.and_then(|qos| scenario.qos[qos].max_time);
            defaults.max_time = defaults.max_time.into_iter().chain(most).min();
            defaults
        };
        let Some(list) = pool.filter(|_| self.any_partition_has_some) else {
            return capped(JobDefaults::default(), qos);
        };
        let defaults = self.partitions.entry(list).or_insert_with(|| {
            let mut listed = names.get(list).split(';');
            let first = listed.find_map(|name| scenario.partition_named(name.trim()));
            let first = first.map(|id| &scenario.partitions[id]);
            first.map_or_else(JobDefaults::default, |first| {
                capped(first.defaults, first.qos)
            })
        });
        capped(*defaults, qos)
    }

    /// The request of an exclusive job: whole nodes of the first of its pools that can hold it.
    #[cold]
    pub fn whole_nodes(&self, request: Request, names: &Names) -> Request {
        let text = |symbol: Option<Symbol>| symbol.map(|symbol| names.get(symbol));
        let pools = self.scenario.usable_pools(
            text(request.pool),
            text(request.accelerator),
            text(request.constraint),
        );
        let amount = pools.iter().filter(|pool| pool.nodes > 0).find_map(|pool| {
            let least = request.amount.0.div_ceil(pool.node_size().0).max(1);
            let nodes = request.nodes.map_or(least, u64::from);
            (nodes >= least).then(|| {
                Amount::whole(
                    (nodes * u64::from(pool.accelerators_per_node)).min(limits::ACCELERATORS),
                )
            })
        });
        Request {
            amount: amount.unwrap_or(request.amount),
            ..request
        }
    }

    /// The CPUs and memory of a slice, with the defaults for those that the job does not give.
    pub fn cpus_and_memory(
        &self,
        defaults: &JobDefaults,
        request: &Request,
        (cpus, memory): (Option<f64>, Option<f64>),
        names: &Names,
    ) -> (Option<f64>, Option<f64>) {
        let accelerators = request.amount.as_f64();
        let cpus = cpus.or(defaults
            .cpus_per_accelerator
            .map(|each| each * accelerators));
        let nodes = || {
            request.nodes.map_or_else(
                || {
                    let text = |symbol: Option<Symbol>| symbol.map(|symbol| names.get(symbol));
                    let pools = self.scenario.usable_pools(
                        text(request.pool),
                        text(request.accelerator),
                        None,
                    );
                    let size = pools.first().map_or(1, |pool| pool.accelerators_per_node);
                    (accelerators / f64::from(size)).ceil().max(1.0)
                },
                f64::from,
            )
        };
        let memory = memory.or_else(|| {
            let (resource, each) = defaults.memory?;
            Some(
                each * match resource {
                    Resource::Accelerators => accelerators,
                    // Slurm gives a job one CPU on each node unless it asks for more.
                    Resource::Cpus => cpus.unwrap_or_else(nodes),
                    Resource::Nodes | Resource::Memory | Resource::Jobs => nodes(),
                },
            )
        });
        (cpus, memory)
    }
}

/// A job's time limit in its partition. A job that is `recorded` to have run for so long keeps a
/// limit at least as long.
pub fn time_limit(
    asked: Option<Micros>,
    defaults: &JobDefaults,
    recorded: Option<Micros>,
) -> Option<Micros> {
    let wanted = asked.or(defaults.default_time);
    let limit = wanted.into_iter().chain(defaults.max_time).min()?;
    Some(match recorded {
        Some(runtime) if Some(limit) != asked => limit.max(runtime),
        _ => limit,
    })
}
