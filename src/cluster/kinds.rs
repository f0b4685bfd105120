//! Kinds of request, each worked out once: where it may run, and in what shape.

use std::hash::{Hash, Hasher};
use std::rc::Rc;

use foldhash::HashMap;

use super::bitset::Word;
use super::capacity::Capacity;
use super::fit::Space;
use super::shape::{Extras, Shape};
use crate::model::{Amount, Micros, Names, PoolId, Scenario, Symbol, Wiring};

pub type KindId = u32;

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
}

/// Every job's request is hashed, so it goes in as one number.
impl Hash for Request {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let texts = [self.within, self.pool, self.accelerator]
            .into_iter()
            .fold(0, |sum, text| {
                sum << 21 ^ text.map_or(0, |text| text.index() as u64 + 1)
            });
        let sizes =
            self.amount.0 ^ u64::from(self.nodes.unwrap_or(0)) << 32 ^ u64::from(self.slices) << 55;
        state.write_u128(u128::from(texts) << 64 | u128::from(sizes));
    }
}

/// Pools that one attempt may span.
#[derive(Clone, Debug)]
pub struct Site {
    pub pools: Vec<PoolId>,
    /// Without CPUs and memory.
    pub bare: Shape,
}

impl Site {
    /// `None` if the nodes have too few CPUs or too little memory.
    pub fn shape(&self, extras: Extras) -> Option<Shape> {
        if extras.is_none() {
            Some(self.bare)
        } else {
            self.bare.with_extras(extras)
        }
    }
}

#[derive(Debug)]
pub struct Kind {
    /// In order of preference; only those that could hold it when healthy and empty.
    pub sites: Vec<Site>,
    /// The pools of all sites.
    pub pools: Vec<PoolId>,
    /// The waits, in rising order, after which more of those pools open to it.
    pub overflows: Vec<Micros>,
}

pub struct Kinds<'a> {
    scenario: &'a Scenario,
    healthy: Capacity,
    first_retirement: Micros,
    known: HashMap<Request, KindId>,
    /// By request, and the longest `overflow_after` that it has waited out.
    staged: HashMap<(Request, Micros), KindId>,
    /// By a kind, and the places of the sites that a job's CPUs or memory rule out.
    narrowed: HashMap<(KindId, Vec<usize>), KindId>,
    kinds: Vec<Rc<Kind>>,
    /// By pool, the size of the smallest domains that any request has had to respect.
    grains: Vec<u32>,
}

impl<'a> Kinds<'a> {
    pub fn new(scenario: &'a Scenario) -> Self {
        let mut healthy = Capacity::new(&scenario.pools);
        for (id, pool) in scenario.pools.iter().enumerate() {
            Word::covering(0..pool.nodes).for_each(|word| _ = healthy[id].open(word));
        }
        let grains = scenario.pools.iter().map(|pool| pool.nodes).collect();
        Self {
            scenario,
            healthy,
            first_retirement: scenario
                .pools
                .iter()
                .filter_map(|pool| pool.end)
                .min()
                .unwrap_or(Micros::NEVER),
            known: HashMap::default(),
            staged: HashMap::default(),
            narrowed: HashMap::default(),
            kinds: Vec::new(),
            grains,
        }
    }

    pub fn get(&self, id: KindId) -> &Rc<Kind> {
        &self.kinds[id as usize]
    }

    /// The size of the smallest domains of this pool that any request so far has had to respect.
    pub fn grain(&self, pool: PoolId) -> u32 {
        self.grains[pool]
    }

    /// The kind of a request that may use all its pools.
    pub fn of(&mut self, request: &Request, names: &Names) -> KindId {
        if let Some(&id) = self.known.get(request) {
            return id;
        }
        let id = self.add(request, Micros::NEVER, names);
        self.known.insert(*request, id);
        id
    }

    /// The kind of a request that may use only the pools whose `overflow_after` is at most `waited`.
    pub fn after_waiting(&mut self, request: &Request, waited: Micros, names: &Names) -> KindId {
        if let Some(&id) = self.staged.get(&(*request, waited)) {
            return id;
        }
        let id = self.add(request, waited, names);
        self.staged.insert((*request, waited), id);
        id
    }

    /// The kind without the sites that could never hold these CPUs and this memory.
    #[inline]
    pub fn narrow(&mut self, id: KindId, extras: Extras) -> KindId {
        if extras.is_none() {
            id
        } else {
            self.without_too_small(id, extras)
        }
    }

    fn without_too_small(&mut self, id: KindId, extras: Extras) -> KindId {
        let kind = self.get(id).clone();
        let holds = |site: &Site| {
            site.shape(extras)
                .is_some_and(|shape| self.healthy.fits(&site.pools, &shape))
        };
        let places = 0..kind.sites.len();
        let ruled_out = Vec::from_iter(places.clone().filter(|&place| !holds(&kind.sites[place])));
        if ruled_out.is_empty() {
            return id;
        }
        let key = (id, ruled_out);
        if let Some(&id) = self.narrowed.get(&key) {
            return id;
        }
        let kept = places.filter(|place| !key.1.contains(place));
        let id = self.push(kept.map(|place| kind.sites[place].clone()).collect());
        self.narrowed.insert(key, id);
        id
    }

    /// Whether some site of a narrowed kind could hold it without the pools retired by `now`.
    #[inline]
    pub fn could_ever_start(&self, id: KindId, extras: Extras, now: Micros) -> bool {
        if now < self.first_retirement {
            !self.get(id).sites.is_empty()
        } else {
            self.outlives_retirements(id, extras, now)
        }
    }

    fn outlives_retirements(&self, id: KindId, extras: Extras, now: Micros) -> bool {
        let in_service = |&pool: &PoolId| self.scenario.pools[pool].end.is_none_or(|end| now < end);
        self.get(id).sites.iter().any(|site| {
            if site.pools.iter().all(in_service) {
                return true;
            }
            let pools: Vec<PoolId> = site.pools.iter().copied().filter(in_service).collect();
            site.shape(extras)
                .is_some_and(|shape| self.healthy.fits(&pools, &shape))
        })
    }

    fn add(&mut self, request: &Request, waited: Micros, names: &Names) -> KindId {
        let all = &self.scenario.pools;
        let mut sites: Vec<Site> = Vec::new();
        for pools in self.pool_groups(request, waited, names) {
            let first = &all[pools[0]];
            let within = request
                .within
                .and_then(|level| first.level(names.get(level)));
            let shape = Shape::new(first, request.amount, request.nodes, request.slices, within);
            let Some(shape) = shape.filter(|shape| self.healthy.fits(&pools, shape)) else {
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
            if sites.iter().all(|site| site.pools != pools) {
                sites.push(Site { pools, bare: shape });
            }
        }
        self.push(sites)
    }

    fn push(&mut self, sites: Vec<Site>) -> KindId {
        let all = &self.scenario.pools;
        let pools = sorted_set(sites.iter().flat_map(|site| site.pools.iter().copied()));
        let overflows = sorted_set(
            pools
                .iter()
                .map(|&pool| all[pool].overflow_after)
                .filter(|&wait| wait > Micros::ZERO),
        );
        let id = self.kinds.len() as KindId;
        self.kinds.push(Rc::new(Kind {
            sites,
            pools,
            overflows,
        }));
        id
    }

    /// The pools that the request allows, in order of preference, with those together that an
    /// attempt may span. Names that the scenario lacks, which only recordings have, restrict nothing.
    fn pool_groups(&self, request: &Request, waited: Micros, names: &Names) -> Vec<Vec<PoolId>> {
        let all = &self.scenario.pools;
        let listed = request
            .pool
            .into_iter()
            .flat_map(|list| names.get(list).split(';'));
        let mut lists: Vec<Vec<PoolId>> = listed
            .filter_map(|name| self.scenario.pools_named(name.trim()))
            .collect();
        if lists.is_empty() {
            lists = (0..all.len()).map(|pool| vec![pool]).collect();
        }
        let types = request
            .accelerator
            .map(|list| names.get(list))
            .filter(|list| all.iter().any(|pool| pool.has_accelerator(list)));
        let allowed = |&pool: &PoolId| {
            let pool = &all[pool];
            pool.overflow_after <= waited
                && types.is_none_or(|list| pool.has_accelerator(list))
                && request
                    .within
                    .is_none_or(|level| pool.level(names.get(level)).is_some())
        };
        let mut groups: Vec<Vec<PoolId>> = Vec::new();
        for list in lists {
            let first = groups.len();
            for pool in list.into_iter().filter(allowed) {
                match groups[first..]
                    .iter_mut()
                    .find(|group| request.within.is_none() && all[group[0]].is_like(&all[pool]))
                {
                    Some(group) if group.contains(&pool) => {}
                    Some(group) => group.push(pool),
                    None => groups.push(vec![pool]),
                }
            }
        }
        groups
    }
}

fn sorted_set<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    items
        .collect::<std::collections::BTreeSet<T>>()
        .into_iter()
        .collect()
}
