//! EASY backfill: in each pool, the first job that cannot start is promised a time, but not nodes.

use std::ops::Range;

use super::{Plan, Proposal, Start};
use crate::cluster::{Cluster, Question, Shape, Slot, Space};
use crate::model::{Amount, Micros, PoolId, Scenario};
use crate::scheduler::placement::Placer;

/// While a pool is reserved, the cluster's forecast of it stands at the reserved time.
pub struct Easy {
    reservations: Vec<Reservation>,
    /// The pools of all reservations.
    reserved: Vec<PoolId>,
    /// By pool, its place in `reservations`.
    by_pool: Vec<Option<usize>>,
}

struct Reservation {
    /// In [`Easy::reserved`].
    pools: Range<usize>,
    shape: Shape,
    start: Micros,
    end: Micros,
}

impl Easy {
    pub fn new(scenario: &Scenario) -> Self {
        Self {
            reservations: Vec::new(),
            reserved: Vec::new(),
            by_pool: vec![None; scenario.pools.len()],
        }
    }

    /// Lists those of `pools` that are not reserved, from `first` in `reserved`.
    fn list_unreserved(&mut self, first: usize, pools: &[PoolId]) {
        self.reserved.truncate(first);
        self.reserved
            .extend(pools.iter().filter(|&&pool| self.by_pool[pool].is_none()));
    }

    fn is_delayed(
        &self,
        cluster: &mut Cluster<'_>,
        reservation: &Reservation,
        start: &Start<'_>,
    ) -> bool {
        let pools = &self.reserved[reservation.pools.clone()];
        if cluster.now + start.length <= reservation.start
            || !pools.iter().any(|&pool| start.allocation.touches(pool))
        {
            return false;
        }
        let Cluster {
            forecast,
            attempts,
            notices,
            ..
        } = cluster;
        forecast.catch_up(attempts);
        if let (&[pool], [], []) = (pools, start.victims, &start.allocation.parts[..])
            && reservation.shape.is_plain()
            && notices.is_empty()
        {
            let taken: u32 = start
                .allocation
                .whole
                .iter()
                .filter(|hold| hold.pool == pool)
                .map(|hold| hold.count)
                .sum();
            return forecast.capacity.whole(pool, 0..u32::MAX)
                < reservation.shape.whole_nodes() + taken;
        }
        start
            .victims
            .iter()
            .for_each(|&victim| forecast.hold(&attempts[victim], false));
        pools
            .iter()
            .for_each(|&pool| forecast.capacity.hold_in(pool, start.allocation, true));
        let fits = forecast.capacity.fits_without(
            notices.barring(reservation.end),
            pools,
            &reservation.shape,
        );
        pools
            .iter()
            .for_each(|&pool| forecast.capacity.hold_in(pool, start.allocation, false));
        start
            .victims
            .iter()
            .for_each(|&victim| forecast.hold(&attempts[victim], true));
        !fits
    }
}

impl Plan for Easy {
    fn reset(&mut self) {
        self.reservations.clear();
        self.reserved
            .drain(..)
            .for_each(|pool| self.by_pool[pool] = None);
    }

    fn enter(&mut self, cluster: &mut Cluster<'_>, _: &mut Placer<'_>, slot: Slot) -> bool {
        let (kind, first) = (cluster.kind_of(slot), self.reserved.len());
        let (mut best, mut is_plannable) = (None::<(usize, Reservation)>, false);
        for (place, site) in kind.sites.iter().enumerate() {
            self.list_unreserved(first, &site.pools);
            let pools = &self.reserved[first..];
            if pools.is_empty() || !cluster.eventual.fits(pools, &site.bare) {
                continue;
            }
            is_plannable = true;
            let Some(shape) = site.shape(cluster.job(slot).extras) else {
                continue;
            };
            let length = cluster.planned_length(slot, pools[0], &shape);
            let question = Question {
                pools,
                shape: &shape,
                length,
                now: cluster.now,
            };
            if let Some(start) =
                cluster
                    .forecast
                    .earliest(&question, &cluster.attempts, &cluster.notices)
                && best.as_ref().is_none_or(|best| start < best.1.start)
            {
                best = Some((
                    place,
                    Reservation {
                        pools: first..self.reserved.len(),
                        shape,
                        start,
                        end: start + length,
                    },
                ));
            }
        }
        self.reserved.truncate(first);
        if let Some((site, reservation)) = best {
            self.list_unreserved(first, &kind.sites[site].pools);
            cluster.forecast.move_to(
                &self.reserved[first..],
                reservation.start,
                &cluster.attempts,
            );
            self.reserved[first..]
                .iter()
                .for_each(|&pool| self.by_pool[pool] = Some(self.reservations.len()));
            self.reservations.push(reservation);
        }
        is_plannable && !self.is_complete()
    }

    fn is_complete(&self) -> bool {
        self.reserved.len() == self.by_pool.len()
    }

    fn screen(&mut self, cluster: &mut Cluster<'_>, proposal: &Proposal<'_>) -> Option<Micros> {
        let place = self.by_pool[proposal.pools[0]]?;
        let reservation = &self.reservations[place];
        let gap = reservation.start - cluster.now;
        if proposal.shortest <= gap
            || proposal
                .pools
                .iter()
                .any(|&pool| self.by_pool[pool] != Some(place))
        {
            return None;
        }
        cluster.forecast.catch_up(&cluster.attempts);
        let free = cluster
            .forecast
            .capacity
            .free_in(&self.reserved[reservation.pools.clone()]);
        (free.0 < reservation.shape.size().0 + proposal.shape.size().0).then_some(gap)
    }

    fn sieve(&self, cluster: &mut Cluster<'_>) -> Option<(Amount, Micros)> {
        let ([reservation], true) = (&self.reservations[..], self.is_complete()) else {
            return None;
        };
        cluster.forecast.catch_up(&cluster.attempts);
        let spare = cluster
            .forecast
            .capacity
            .free()
            .0
            .saturating_sub(reservation.shape.size().0);
        Some((Amount(spare), reservation.start - cluster.now))
    }

    fn clash(&mut self, cluster: &mut Cluster<'_>, start: &Start<'_>) -> Option<Micros> {
        let delayed = self
            .reservations
            .iter()
            .find(|reservation| self.is_delayed(cluster, reservation, start))?;
        Some(delayed.start - cluster.now)
    }
}
