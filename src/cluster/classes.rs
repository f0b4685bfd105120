//! Classes of request, each worked out once: where it may run, and in what shape.

use std::hash::{Hash, Hasher};

use foldhash::HashMap;

use super::calendar::reserved_nodes;
use super::capacity::Capacity;
use super::fit::Space;
use super::pool_groups::{alike, pool_lists, span_unlike};
use super::room::{NodeSet, Usable};
use super::shape::{CpuMem, Shape};
use crate::model::{Amount, Micros, Names, Partition, PoolId, Scenario, Symbol, Wiring};

pub type ClassId = u32;

/// All that decides where a job can run, but for its CPUs and memory, which vary too much to group by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Request {
    /// Per slice.
    pub amount: Amount,
    pub nodes: Option<u32>,
    pub slices: u32,
    pub within: Option<Symbol>,
    pub pool: Option<Symbol>,
    pub accelerator: Option<Symbol>,
    pub constraint: Option<Symbol>,
}

/// Every job's request is hashed, so it goes in as one number.
impl Hash for Request {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let texts = [self.within, self.pool, self.accelerator, self.constraint]
            .into_iter()
            .fold(0, |sum, text| {
                sum << 16 ^ text.map_or(0, |text| text.index() as u64 + 1)
            });
        let sizes =
            self.amount.0 ^ u64::from(self.nodes.unwrap_or(0)) << 32 ^ u64::from(self.slices) << 55;
        state.write_u128(u128::from(texts) << 64 | u128::from(sizes));
    }
}

/// Pools that one attempt may span.
#[derive(Clone, Debug)]
pub struct PoolGroup {
    pub pools: Vec<PoolId>,
    /// Without CPUs and memory.
    pub bare: Shape,
}

impl PoolGroup {
    /// `None` if the nodes have too few CPUs or too little memory.
    #[inline]
    pub fn shape(&self, cpu_mem: CpuMem) -> Option<Shape> {
        if cpu_mem.is_none() {
            Some(self.bare)
        } else {
            self.bare.with_cpu_mem(cpu_mem)
        }
    }
}

/// Where the jobs with one request can run.
#[derive(Clone, Debug, Default)]
pub struct Class {
    /// In order of preference; only those that could hold it when healthy and empty.
    pub groups: Vec<PoolGroup>,
    /// The pools of all groups.
    pub pools: Vec<PoolId>,
    /// The waits, in rising order, after which more of those pools open to it.
    pub overflows: Vec<Micros>,
    /// The partitions that the request names: the highest tier first, then the highest priority.
    pub partitions: Vec<u32>,
    /// Whether their rules differ, so that a job waits once for each.
    pub has_unlike_partitions: bool,
    /// It may use only this reservation's nodes, while that is in force.
    pub reservation: Option<u32>,
    /// It may not start before the reservation that the job names is over for good.
    pub opens_at: Micros,
}

impl Class {
    #[inline(never)]
    fn is_heavy(&self, cpu_mem: CpuMem) -> bool {
        let mut shapes = self.groups.iter().map(|group| group.shape(cpu_mem));
        shapes.any(|shape| shape.is_none_or(|shape| shape.is_heavy()))
    }

    /// In the first group or, under a limit on nodes, in the one where it takes the most.
    #[inline]
    pub fn nodes_per_slice(&self, is_limited: bool) -> u32 {
        let nodes = |group: &PoolGroup| group.bare.nodes_per_slice();
        if is_limited {
            std::hint::cold_path();
            return self.groups.iter().map(nodes).max().unwrap_or(1);
        }
        self.groups.first().map_or(1, nodes)
    }
}

/// What one of a job's entries in the queue may use, beyond its request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Restriction {
    /// Only the pools of this partition.
    pub partition: Option<u32>,
    /// Only the nodes of this reservation.
    pub inside: Option<u32>,
    /// Only the time after this reservation.
    pub after: Option<u32>,
}

/// Every class that has been asked for.
pub struct Classes<'a> {
    scenario: &'a Scenario,
    healthy: Capacity,
    first_retirement: Micros,
    limits_cpu_mem: bool,
    known: HashMap<Request, ClassId>,
    /// The time is the longest `overflow_after` that the job has waited out.
    restricted: HashMap<(Request, Restriction, Micros), ClassId>,
    /// By a class, and the places of the groups that a job's CPUs, memory or limits rule out.
    narrowed: HashMap<(ClassId, Vec<usize>), ClassId>,
    classes: Vec<Class>,
    /// By pool, the size of the smallest domains that any request has had to respect.
    grains: Vec<u32>,
}

impl<'a> Classes<'a> {
    pub fn new(scenario: &'a Scenario) -> Self {
        let grains = scenario.pools.iter().map(|pool| pool.nodes).collect();
        Self {
            scenario,
            healthy: Capacity::all_open(&scenario.pools),
            first_retirement: scenario
                .pools
                .iter()
                .filter_map(|pool| pool.end)
                .min()
                .unwrap_or(Micros::NEVER),
            limits_cpu_mem: (scenario.pools.iter())
                .any(|pool| pool.cpus_per_node.or(pool.memory_per_node).is_some()),
            known: HashMap::default(),
            restricted: HashMap::default(),
            narrowed: HashMap::default(),
            classes: Vec::new(),
            grains,
        }
    }

    pub fn get(&self, id: ClassId) -> &Class {
        &self.classes[id as usize]
    }

    /// The size of the smallest domains of this pool that any request so far has had to respect.
    pub fn grain(&self, pool: PoolId) -> u32 {
        self.grains[pool]
    }

    /// The class of a request that may use all its pools.
    pub fn of(&mut self, request: &Request, names: &Names) -> ClassId {
        if let Some(&id) = self.known.get(request) {
            return id;
        }
        std::hint::cold_path();
        let id = self.add(request, Restriction::default(), Micros::NEVER, names);
        self.known.insert(*request, id);
        id
    }

    /// The same under a restriction, and with only the pools whose `overflow_after` is at most `waited`.
    pub fn restricted(
        &mut self,
        request: &Request,
        restriction: Restriction,
        waited: Micros,
        names: &Names,
    ) -> ClassId {
        if let Some(&id) = self.restricted.get(&(*request, restriction, waited)) {
            return id;
        }
        let id = self.add(request, restriction, waited, names);
        self.restricted.insert((*request, restriction, waited), id);
        id
    }

    /// A job's CPUs and memory, or none if no pool limits them.
    #[inline]
    pub fn limited_part(&self, cpu_mem: CpuMem) -> CpuMem {
        if self.limits_cpu_mem {
            cpu_mem
        } else {
            CpuMem::default()
        }
    }

    /// Whether a job with these CPUs and this memory is [heavy](Shape::is_heavy) in any of the pools.
    #[inline]
    pub fn is_heavy(&self, id: ClassId, cpu_mem: CpuMem) -> bool {
        !self.limited_part(cpu_mem).is_none() && self.get(id).is_heavy(cpu_mem)
    }

    /// The class without the groups that could never hold these CPUs and this memory.
    #[inline]
    pub fn narrow(&mut self, id: ClassId, cpu_mem: CpuMem) -> ClassId {
        if !self.is_heavy(id, cpu_mem) {
            id
        } else {
            self.without_too_small(id, cpu_mem)
        }
    }

    /// Whether the group could hold these CPUs and this memory if it were healthy and empty.
    pub fn could_hold(&self, group: &PoolGroup, cpu_mem: CpuMem) -> bool {
        (group.shape(cpu_mem)).is_some_and(|shape| self.healthy.room().fits(&group.pools, &shape))
    }

    #[inline(never)]
    fn without_too_small(&mut self, id: ClassId, cpu_mem: CpuMem) -> ClassId {
        let class = self.get(id);
        let holds = |group| self.could_hold(group, cpu_mem);
        let places = 0..class.groups.len();
        let ruled_out = Vec::from_iter(places.filter(|&place| !holds(&class.groups[place])));
        self.without(id, ruled_out)
    }

    /// The class without the groups in which the job would take more nodes than this, unless that
    /// is all of them.
    #[inline(never)]
    pub fn within_nodes(&mut self, id: ClassId, most: u64) -> ClassId {
        let groups = &self.get(id).groups;
        let takes_more = |&place: &usize| u64::from(groups[place].bare.nodes()) > most;
        let ruled_out = Vec::from_iter((0..groups.len()).filter(takes_more));
        if ruled_out.len() == groups.len() {
            return id;
        }
        self.without(id, ruled_out)
    }

    fn without(&mut self, id: ClassId, ruled_out: Vec<usize>) -> ClassId {
        if ruled_out.is_empty() {
            return id;
        }
        let class = self.get(id);
        let places = 0..class.groups.len();
        let key = (id, ruled_out);
        if let Some(&id) = self.narrowed.get(&key) {
            return id;
        }
        let kept = places.filter(|place| !key.1.contains(place));
        let kept = kept.map(|place| class.groups[place].clone()).collect();
        let id = self.push(Class {
            groups: kept,
            ..class.clone()
        });
        self.narrowed.insert(key, id);
        id
    }

    /// Whether some group of a narrowed class could hold it without the pools retired by `now`.
    #[inline]
    pub fn could_ever_start(&self, id: ClassId, cpu_mem: CpuMem, now: Micros) -> bool {
        if now < self.first_retirement {
            !self.get(id).groups.is_empty()
        } else {
            self.outlives_retirements(id, cpu_mem, now)
        }
    }

    #[inline(never)]
    fn outlives_retirements(&self, id: ClassId, cpu_mem: CpuMem, now: Micros) -> bool {
        let in_service = |&pool: &PoolId| self.scenario.pools[pool].end.is_none_or(|end| now < end);
        self.get(id).groups.iter().any(|group| {
            if group.pools.iter().all(in_service) {
                return true;
            }
            let pools: Vec<PoolId> = group.pools.iter().copied().filter(in_service).collect();
            group
                .shape(cpu_mem)
                .is_some_and(|shape| self.healthy.room().fits(&pools, &shape))
        })
    }

    #[cold]
    fn add(
        &mut self,
        request: &Request,
        restriction: Restriction,
        waited: Micros,
        names: &Names,
    ) -> ClassId {
        let (scenario, all) = (self.scenario, &self.scenario.pools);
        let reservation = |id: u32| &scenario.reservations[id as usize];
        let reserved = restriction.inside.map(|id| {
            let mut nodes = NodeSet::new(all);
            reserved_nodes(scenario, reservation(id))
                .into_iter()
                .for_each(|(pool, word)| nodes.insert(pool, word));
            nodes
        });
        let room = self
            .healthy
            .on(reserved.as_ref().map_or(Usable::All, Usable::Only));
        let opens_at = restriction
            .after
            .map(reservation)
            .map_or(Micros::ZERO, |named| match named.every {
                Some(_) => Micros::NEVER,
                None => named.start + named.duration,
            });
        let lists = if opens_at < Micros::NEVER {
            pool_lists(scenario, request, restriction.partition, waited, names)
        } else {
            Vec::new()
        };
        let mut groups: Vec<PoolGroup> = Vec::new();
        for pools in lists.iter().flat_map(|list| alike(all, request, list)) {
            let first = &all[pools[0]];
            let within = request
                .within
                .and_then(|level| first.level(names.get(level)));
            let shape = Shape::new(first, request.amount, request.nodes, request.slices, within);
            let shape = shape.map(|shape| shape.beside_cpu_jobs(scenario.has_cpu_jobs()));
            let Some(shape) = shape.filter(|shape| room.fits(&pools, shape)) else {
                continue;
            };
            let wired = shape.blocks.and_then(|_| {
                first
                    .topology
                    .iter()
                    .find(|level| level.wiring != Wiring::Any)
            });
            for size in wired
                .map(|level| level.nodes)
                .into_iter()
                .chain(shape.within.map(|(_, size)| size))
            {
                pools
                    .iter()
                    .for_each(|&pool| self.grains[pool] = self.grains[pool].min(size));
            }
            if groups.iter().all(|group| group.pools != pools) {
                groups.push(PoolGroup { pools, bare: shape });
            }
        }
        if groups.is_empty() && request.within.is_none() {
            groups.extend(
                lists
                    .iter()
                    .find_map(|list| span_unlike(all, request, list, room)),
            );
        }
        let listed = request
            .pool
            .into_iter()
            .flat_map(|list| names.get(list).split(';'));
        let mut partitions =
            Vec::from_iter(listed.filter_map(|name| scenario.partition_named(name.trim())));
        let settings = |id: usize| &scenario.partitions[id];
        partitions.sort_by(|&a, &b| {
            (settings(b).tier.cmp(&settings(a).tier))
                .then(settings(b).priority.total_cmp(&settings(a).priority))
        });
        let rules = |it: &Partition| {
            (
                it.tier,
                it.priority,
                it.qos,
                it.billing,
                it.preempt_mode,
                it.grace_time,
            )
        };
        self.push(Class {
            groups,
            has_unlike_partitions: partitions
                .iter()
                .any(|&id| rules(settings(id)) != rules(settings(partitions[0]))),
            partitions: partitions.into_iter().map(|id| id as u32).collect(),
            reservation: restriction.inside,
            opens_at,
            ..Class::default()
        })
    }

    /// Fills in what follows from the class's groups.
    fn push(&mut self, mut class: Class) -> ClassId {
        class.pools = sorted_set(
            class
                .groups
                .iter()
                .flat_map(|group| group.pools.iter().copied()),
        );
        let waits = class
            .pools
            .iter()
            .map(|&pool| self.scenario.pools[pool].overflow_after);
        class.overflows = sorted_set(waits.filter(|&wait| wait > Micros::ZERO));
        self.classes.push(class);
        self.classes.len() as ClassId - 1
    }
}

fn sorted_set<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    items
        .collect::<std::collections::BTreeSet<T>>()
        .into_iter()
        .collect()
}
