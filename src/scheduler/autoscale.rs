//! Which stopped nodes the waiting jobs need.

use super::placement::Placer;
use super::{Hold, Scheduler};
use crate::cluster::{
    BitSet, Capacity, Cluster, Filter, Freed, Rank, Shape, Space, Usable, Walk, Word,
};
use crate::model::{Amount, Micros, PoolId};

/// The nodes of one pool that the autoscaler has out of service.
#[derive(Clone, Debug, Default)]
pub struct Dormant {
    pub stopped: BitSet,
    pub starting: BitSet,
}

/// The waiting jobs laid out on what is free, what is starting, and what has been found needed.
struct Layout {
    capacity: Capacity,
    /// The same nodes with no job on them.
    in_service: Capacity,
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
        let mut layout = Layout::new(cluster, dormant);
        let (placer, barred) = (&mut self.admission.placer, &mut self.admission.barred);
        let mut promised = Freed::default();
        let mut blocked = vec![false; dormant.len()];
        let mut walk = Walk::default();
        // Where jobs are admitted, only those count, and each in its own flavor.
        let grants = self
            .host
            .as_ref()
            .map(|host| &host.grants)
            .filter(|it| it.is_in_use);
        let mut admitted = grants.map(|grants| (grants, grants.unplaced()));
        while layout.stopped.iter().any(|stopped| !stopped.is_empty()) {
            let (slot, visit) = match &mut admitted {
                Some((_, unplaced)) => (unplaced.pop(), None),
                None => {
                    let visit = walk.next(&cluster.queue, Rank::LAST, Amount(u64::MAX));
                    (visit.map(|visit| visit.slot), visit)
                }
            };
            let Some(slot) = slot else { break };
            let job = cluster.job(slot);
            if cluster.limits.exceeded_after(job, &promised).is_some() {
                continue;
            }
            let flavor = grants.and_then(|grants| grants.flavor_of(cluster.scenario, slot));
            let groups = Vec::from_iter(cluster.class_of(slot).groups_in(flavor));
            let shapes = groups
                .iter()
                .filter_map(|it| Some((&it.pools[..], it.shape(job.cpu_mem)?)));
            let groups = Vec::from_iter(
                shapes.filter(|(pools, _)| !pools.iter().any(|&pool| blocked[pool])),
            );
            // Nodes that would have to go before it ended are of no use to it.
            let lengths = groups
                .iter()
                .map(|(pools, shape)| cluster.planned_length(slot, pools[0], shape));
            let length = lengths.max().unwrap_or_default();
            barred.clear();
            cluster.bar_by_calendar(slot, length, barred);
            let usable = Usable::except(barred);
            let later = if layout.lay_out(placer, &groups, usable) {
                cluster.limits.use_up(job, &mut promised);
                Filter::ALL
            } else {
                layout.make_plannable(placer, &groups, usable);
                for &pool in &cluster.class_of(slot).pools {
                    blocked[pool] |= self.hold == Hold::Pools;
                }
                // A shorter job of the lane may be barred from fewer nodes. A longer one, or one whose
                // slices need more CPUs or memory, may need further nodes to be given a reservation.
                let is_barred = !barred.is_clear();
                cluster.bar_by_calendar(slot, Micros::NEVER, barred);
                if is_barred
                    || !barred.is_clear() && !layout.is_plannable(&groups, Usable::Except(barred))
                    || job.request.slices > 1 && cluster.can_cpu_mem_bind()
                {
                    Filter::ALL
                } else {
                    cluster.needing_less(slot, Micros::ZERO)
                }
            };
            let later = if self.shortcuts.are_on() {
                later
            } else {
                Filter::ALL
            };
            if let Some(visit) = visit {
                walk.go_on(&cluster.queue, visit.lane, visit.rank, &later);
            } else if let Some((grants, unplaced)) = &mut admitted {
                unplaced.go_on(grants.next_alike(slot));
            }
        }
        layout.needed
    }
}

impl Layout {
    fn new(cluster: &Cluster<'_>, dormant: &[Dormant]) -> Self {
        let stopped = dormant.iter().map(|pool| pool.stopped.clone()).collect();
        let mut layout = Self {
            capacity: cluster.free().clone(),
            in_service: cluster.in_service.clone(),
            stopped,
            needed: Vec::new(),
        };
        for (pool, dormant) in dormant.iter().enumerate() {
            dormant
                .starting
                .words()
                .for_each(|word| layout.open(pool, word));
        }
        layout
    }

    fn open(&mut self, pool: PoolId, word: Word) {
        self.capacity.open(pool, word);
        self.in_service.open(pool, word);
    }

    /// Gives the job nodes that it could start on, waking some only if it must.
    fn lay_out(
        &mut self,
        placer: &mut Placer<'_>,
        groups: &[(&[PoolId], Shape)],
        usable: Usable<'_>,
    ) -> bool {
        for may_wake in [false, true] {
            for (pools, shape) in groups {
                let stopped = if may_wake {
                    self.stopped_in(pools, usable)
                } else {
                    Vec::new()
                };
                if let Some(woken) =
                    place_waking(&mut self.capacity, placer, (pools, shape), usable, &stopped)
                {
                    self.wake(woken);
                    return self.capacity.allocate(placer.allocation());
                }
            }
        }
        false
    }

    /// Whether the job would fit on the nodes in service, once they are empty.
    fn is_plannable(&self, groups: &[(&[PoolId], Shape)], usable: Usable<'_>) -> bool {
        let room = self.in_service.on(usable);
        groups.iter().any(|(pools, shape)| room.fits(pools, shape))
    }

    /// A job that needs both busy and stopped nodes wakes enough to be given a reservation.
    fn make_plannable(
        &mut self,
        placer: &mut Placer<'_>,
        groups: &[(&[PoolId], Shape)],
        usable: Usable<'_>,
    ) {
        if self.is_plannable(groups, usable) {
            return;
        }
        for (pools, shape) in groups {
            let stopped = self.stopped_in(pools, usable);
            if let Some(woken) = place_waking(
                &mut self.in_service,
                placer,
                (pools, shape),
                usable,
                &stopped,
            ) {
                return self.wake(woken);
            }
        }
    }

    fn stopped_in(&self, pools: &[PoolId], usable: Usable<'_>) -> Vec<(PoolId, Word)> {
        let stopped = |&pool: &PoolId| {
            (self.stopped[pool].words()).map(move |word| (pool, usable.among(pool, word)))
        };
        pools.iter().flat_map(stopped).collect()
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
    usable: Usable<'_>,
    stopped: &[(PoolId, Word)],
) -> Option<Vec<(PoolId, Word)>> {
    let mut free = capacity.what_if();
    let mut opened: Vec<(PoolId, Word)> = Vec::new();
    let mut words = stopped.iter();
    while !free.on(usable).fits(pools, shape) {
        let &(pool, word) = words.next()?;
        free.open(pool, word);
        opened.extend(word.nodes().map(|node| (pool, Word::of(node))));
    }
    let mut needed = Vec::new();
    for &(pool, node) in opened.iter().rev() {
        free.close(pool, node);
        if !free.on(usable).fits(pools, shape) {
            free.open(pool, node);
            needed.push((pool, node));
        }
    }
    placer.place(&mut free, usable, pools, shape);
    needed.reverse();
    Some(needed)
}
