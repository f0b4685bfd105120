//! Which stopped nodes the waiting jobs need.

use super::placement::Placer;
use super::{Hold, Scheduler};
use crate::cluster::{BitSet, Capacity, Cluster, Rank, Shape, Space, Walk, Word};
use crate::model::{Amount, Micros, PoolId};

/// The nodes of one pool that the autoscaler has out of service.
#[derive(Clone, Debug, Default)]
pub struct Dormant {
    pub stopped: BitSet,
    pub starting: BitSet,
}

/// The waiting jobs laid out on what is free, what is starting, and what has been found needed.
struct Rehearsal {
    capacity: Capacity,
    /// The same nodes with no job on them.
    eventual: Capacity,
    /// By pool, those still stopped.
    stopped: Vec<BitSet>,
    needed: Vec<(PoolId, Word)>,
}

impl Scheduler<'_> {
    /// The stopped nodes to start for the jobs in the queue. `dormant` is by pool.
    pub fn nodes_to_wake(
        &mut self,
        cluster: &Cluster<'_>,
        dormant: &[Dormant],
    ) -> Vec<(PoolId, Word)> {
        let mut rehearsal = Rehearsal::new(cluster, dormant);
        let placer = &mut self.trial.placer;
        let mut promised = cluster.accounts.clone();
        let mut blocked = vec![false; dormant.len()];
        let mut walk = Walk::default();
        while rehearsal.stopped.iter().any(|stopped| !stopped.is_empty())
            && let Some(visit) = walk.next(&cluster.queue, Rank::LAST, Amount(u64::MAX))
        {
            let job = cluster.job(visit.slot);
            if !promised.allows(job.account, job.size()) {
                continue;
            }
            let kind = cluster.kinds.get(job.kind);
            let usable = kind
                .sites
                .iter()
                .filter(|site| !site.pools.iter().any(|&pool| blocked[pool]));
            let sites: Vec<(&[PoolId], Shape)> = usable
                .filter_map(|site| Some((&site.pools[..], site.shape(job.extras)?)))
                .collect();
            // Nodes that would have to go before it ended are of no use to it.
            let longest = sites
                .iter()
                .map(|(pools, shape)| cluster.planned_length(visit.slot, pools[0], shape))
                .max();
            let barred: Vec<_> = cluster
                .notices
                .barring(cluster.now + longest.unwrap_or_default())
                .collect();
            let is_laid_out = rehearsal.lay_out(placer, &sites, &barred);
            if is_laid_out {
                promised.hold(job.account, job.size(), true);
            } else {
                rehearsal.make_plannable(placer, &sites, &barred);
                kind.pools
                    .iter()
                    .for_each(|&pool| blocked[pool] |= self.hold == Hold::Pools);
            }
            if is_laid_out || !job.extras.is_none() || !barred.is_empty() {
                walk.go_on(&cluster.queue, visit.lane, visit.rank, Micros::NEVER);
            }
        }
        rehearsal.needed
    }
}

impl Rehearsal {
    fn new(cluster: &Cluster<'_>, dormant: &[Dormant]) -> Self {
        let stopped = dormant.iter().map(|pool| pool.stopped.clone()).collect();
        let mut rehearsal = Self {
            capacity: cluster.capacity.clone(),
            eventual: cluster.eventual.clone(),
            stopped,
            needed: Vec::new(),
        };
        for (pool, dormant) in dormant.iter().enumerate() {
            dormant
                .starting
                .words()
                .for_each(|word| rehearsal.open(pool, word));
        }
        rehearsal
    }

    fn open(&mut self, pool: PoolId, word: Word) {
        self.capacity[pool].open(word);
        self.eventual[pool].open(word);
    }

    /// Gives the job nodes that it could start on, waking some only if it must.
    fn lay_out(
        &mut self,
        placer: &mut Placer<'_>,
        sites: &[(&[PoolId], Shape)],
        barred: &[(PoolId, Word)],
    ) -> bool {
        for may_wake in [false, true] {
            for (pools, shape) in sites {
                let stopped = if may_wake {
                    self.stopped_in(pools, barred)
                } else {
                    Vec::new()
                };
                if let Some(woken) =
                    place_waking(&mut self.capacity, placer, (pools, shape), barred, &stopped)
                {
                    self.wake(woken);
                    self.capacity.hold(placer.allocation(), true);
                    return true;
                }
            }
        }
        false
    }

    /// A job that needs both busy and stopped nodes wakes enough to be given a reservation.
    fn make_plannable(
        &mut self,
        placer: &mut Placer<'_>,
        sites: &[(&[PoolId], Shape)],
        barred: &[(PoolId, Word)],
    ) {
        if sites.iter().any(|(pools, shape)| {
            self.eventual
                .fits_without(barred.iter().copied(), pools, shape)
        }) {
            return;
        }
        for (pools, shape) in sites {
            let stopped = self.stopped_in(pools, barred);
            if let Some(woken) =
                place_waking(&mut self.eventual, placer, (pools, shape), barred, &stopped)
            {
                return self.wake(woken);
            }
        }
    }

    fn stopped_in(&self, pools: &[PoolId], barred: &[(PoolId, Word)]) -> Vec<(PoolId, Word)> {
        let usable = |pool, word: Word| {
            let same_word = barred
                .iter()
                .filter(|barred| (barred.0, barred.1.index) == (pool, word.index));
            (
                pool,
                same_word.fold(word, |word, barred| word.masked(!barred.1.bits)),
            )
        };
        pools
            .iter()
            .flat_map(|&pool| {
                self.stopped[pool]
                    .words()
                    .map(move |word| usable(pool, word))
            })
            .collect()
    }

    fn wake(&mut self, nodes: Vec<(PoolId, Word)>) {
        for &(pool, word) in &nodes {
            self.stopped[pool].remove(word);
            self.open(pool, word);
        }
        self.needed.extend(nodes);
    }
}

/// Places the shape with the lowest of the `stopped` nodes that suffice, and returns those that it needs.
fn place_waking(
    capacity: &mut Capacity,
    placer: &mut Placer<'_>,
    (pools, shape): (&[PoolId], &Shape),
    barred: &[(PoolId, Word)],
    stopped: &[(PoolId, Word)],
) -> Option<Vec<(PoolId, Word)>> {
    let closed = capacity.close_for_now(barred.iter().copied());
    let mut opened: Vec<(PoolId, u32)> = Vec::new();
    let mut words = stopped.iter();
    while !capacity.fits(pools, shape)
        && let Some(&(pool, word)) = words.next()
    {
        capacity[pool].open(word);
        opened.extend(word.nodes().map(|node| (pool, node)));
    }
    let fits = capacity.fits(pools, shape);
    let mut needed = Vec::new();
    if fits {
        for &(pool, node) in opened.iter().rev() {
            capacity[pool].close(Word::of(node));
            if !capacity.fits(pools, shape) {
                capacity[pool].open(Word::of(node));
                needed.push((pool, Word::of(node)));
            }
        }
        placer.place(capacity, pools, shape);
    }
    opened
        .iter()
        .for_each(|&(pool, node)| _ = capacity[pool].close(Word::of(node)));
    capacity.reopen(closed);
    needed.reverse();
    fits.then_some(needed)
}
