//! Slurm's periodic backfill: each job that cannot start books whole nodes at its earliest start.

use super::profile::{Profile, Span};
use super::{Plan, Precedents, Proposal};
use crate::cluster::{Allocation, Capacity, Cluster, Shape, Slot, Space, Word};
use crate::model::{Micros, PoolId, Scenario};
use crate::scheduler::placement::Placer;

pub struct Bookings {
    /// By pool; of no use until `is_begun`.
    diaries: Vec<Diary>,
    is_begun: bool,
    precedents: Precedents,
    /// Every node empty, and closed between uses.
    blank: Capacity,
    /// Buffers.
    nodes: Vec<(PoolId, Word)>,
    best: Allocation,
}

#[derive(Default)]
struct Diary {
    /// A bound on what is neither held nor booked, which spares most looks at the nodes.
    free: Profile,
    bookings: Vec<(Span, Word)>,
    /// By word, the nodes last asked for. Jobs alike ask nearly the same, so it is kept.
    union: Vec<u64>,
    /// The starts and the ends of the spans that would meet the same bookings, and how many it has seen.
    union_holds_for: (Span, Span, usize),
}

impl Diary {
    /// By word, the nodes that are booked at any time of the span, or just as it ends.
    fn booked(&mut self, span: &Span) -> &[u64] {
        let (starts, ends, seen) = &mut self.union_holds_for;
        if !starts.contains(&span.start) || !ends.contains(&span.end) {
            (*starts, *ends, *seen) = (Micros::ZERO..Micros::NEVER, Micros::ZERO..Micros::NEVER, 0);
            self.union.fill(0);
        }
        for (own, word) in &self.bookings[*seen..] {
            if own.end <= span.start {
                starts.start = starts.start.max(own.end);
            } else if own.start > span.end {
                ends.end = ends.end.min(own.start);
            } else {
                (starts.end, ends.start) = (starts.end.min(own.end), ends.start.max(own.start));
                self.union[word.index as usize] |= word.bits;
            }
        }
        *seen = self.bookings.len();
        &self.union
    }

    fn list_booked(&mut self, pool: PoolId, span: &Span, nodes: &mut Vec<(PoolId, Word)>) {
        let words = (0..).zip(self.booked(span)).filter(|(_, bits)| **bits != 0);
        nodes.extend(words.map(|(index, &bits)| (pool, Word { index, bits })));
    }
}

impl Bookings {
    pub fn new(scenario: &Scenario) -> Self {
        let diary = |nodes: u32| Diary {
            union: vec![0; nodes.div_ceil(64) as usize],
            ..Diary::default()
        };
        Self {
            diaries: scenario
                .pools
                .iter()
                .map(|pool| diary(pool.nodes))
                .collect(),
            is_begun: false,
            precedents: Precedents::default(),
            blank: Capacity::new(&scenario.pools),
            nodes: Vec::new(),
            best: Allocation::default(),
        }
    }

    fn begin(&mut self, cluster: &Cluster<'_>) {
        self.is_begun = true;
        self.precedents.0.clear();
        for (pool, diary) in self.diaries.iter_mut().enumerate() {
            diary.free.forecast(cluster, pool, &[]);
            diary.bookings.clear();
            diary.union_holds_for = Default::default();
        }
    }

    /// Places the shape, if it fits, on the nodes that the forecast has free and that are not booked in the span.
    fn place(
        &mut self,
        cluster: &mut Cluster<'_>,
        placer: &mut Placer<'_>,
        (pools, shape): (&[PoolId], &Shape),
        span: &Span,
    ) -> bool {
        let mut place_on = |capacity: &mut Capacity| {
            capacity
                .fits(pools, shape)
                .then(|| placer.place(capacity, pools, shape))
                .is_some()
        };
        let forecast = &mut cluster.forecast.capacity;
        self.nodes.clear();
        if let &[pool] = pools
            && shape.is_plain()
            && forecast[pool].levels().is_empty()
            && cluster.notices.is_empty()
        {
            // The same, but quicker: few nodes are left at an earliest start, while many are booked.
            let (booked, whole) = (self.diaries[pool].booked(span), forecast[pool].whole());
            let left = (0..).zip(booked).map(|(index, booked)| Word {
                index,
                bits: whole.bits(index) & !booked,
            });
            self.nodes
                .extend(left.filter(|word| word.bits != 0).map(|word| (pool, word)));
            self.nodes
                .iter()
                .for_each(|&(_, word)| _ = self.blank[pool].open(word));
            let fits = place_on(&mut self.blank);
            self.nodes
                .iter()
                .for_each(|&(_, word)| _ = self.blank[pool].close(word));
            return fits;
        }
        self.nodes.extend(cluster.notices.barring(span.end));
        pools
            .iter()
            .for_each(|&pool| self.diaries[pool].list_booked(pool, span, &mut self.nodes));
        let closed = forecast.close_for_now(self.nodes.iter().copied());
        let fits = place_on(forecast);
        forecast.reopen(closed);
        fits
    }

    /// The earliest start inside the window. The placer is left with its nodes.
    fn search(
        &mut self,
        cluster: &mut Cluster<'_>,
        placer: &mut Placer<'_>,
        (pools, shape): (&[PoolId], &Shape),
        length: Micros,
        mut time: Micros,
    ) -> Option<Micros> {
        loop {
            if let &[pool] = pools {
                time = self.diaries[pool]
                    .free
                    .earliest(time, length, shape.size().0 as i64)?;
            }
            if time > cluster.now + cluster.scenario.scheduler.slurm.bf_window {
                return None;
            }
            cluster.forecast.move_to(pools, time, &cluster.attempts);
            if self.place(cluster, placer, (pools, shape), &(time..time + length)) {
                return Some(time);
            }
            time = pools
                .iter()
                .filter_map(|&pool| self.diaries[pool].free.next_step(time))
                .min()?;
        }
    }
}

impl Plan for Bookings {
    fn reset(&mut self) {
        self.is_begun = false;
    }

    fn enter(&mut self, cluster: &mut Cluster<'_>, placer: &mut Placer<'_>, slot: Slot) -> bool {
        cluster.forecast.catch_up(&cluster.attempts);
        if !self.is_begun {
            self.begin(cluster);
        }
        let kind = cluster.kind_of(slot);
        let mut precedents = std::mem::take(&mut self.precedents);
        let mut best: Option<(Span, &[PoolId])> = None;
        for (place, site) in kind.sites.iter().enumerate() {
            let Some(shape) = site.shape(cluster.job(slot).extras) else {
                continue;
            };
            let length = cluster.planned_length(slot, site.pools[0], &shape);
            let search = |cluster: &mut Cluster<'_>, from| {
                self.search(cluster, placer, (&site.pools, &shape), length, from)
            };
            if let Some(start) = precedents.earliest(cluster, (slot, place), length, search)
                && best.as_ref().is_none_or(|best| start < best.0.start)
            {
                best = Some((start..start + length, &site.pools));
                std::mem::swap(&mut self.best, placer.allocation_mut());
            }
        }
        self.precedents = precedents;
        if let Some((span, pools)) = best {
            // As in Slurm, both ends are rounded down, but a booking lasts at least one step.
            let step = cluster.scenario.scheduler.slurm.bf_resolution;
            let start = span.start.round_down(step).max(cluster.now);
            let end = span.end.round_down(step).max(start + step);
            for &pool in pools {
                let diary = &mut self.diaries[pool];
                let own = self.best.words().filter(|held| held.1 == pool);
                diary.bookings.extend(own.map(|held| (start..end, held.2)));
                diary.free.take(
                    &(span.start..span.end.min(end)),
                    self.best.held_on_open(pool, &cluster.eventual[pool]).0 as i64,
                );
                diary.free.split(end);
            }
        }
        true
    }

    fn has_depth(&self) -> bool {
        true
    }

    fn screen(&mut self, cluster: &mut Cluster<'_>, proposal: &Proposal<'_>) -> Option<Micros> {
        let &[pool] = proposal.pools else {
            return None;
        };
        self.diaries[pool].free.lasts(
            &(cluster.now..cluster.now + proposal.shortest),
            proposal.shape.size().0 as i64,
        )
    }

    fn longest_by(
        &self,
        cluster: &Cluster<'_>,
        pool: PoolId,
        shape: &Shape,
        end: Micros,
    ) -> Option<Micros> {
        let settings = &cluster.scenario.scheduler.slurm;
        let until =
            (end + settings.bf_resolution).min(cluster.now + settings.bf_window + Micros::TICK);
        self.diaries[pool]
            .free
            .longest_gap(until, shape.size().0 as i64)
    }

    fn bar(
        &mut self,
        cluster: &Cluster<'_>,
        proposal: &Proposal<'_>,
        barred: &mut Vec<(PoolId, Word)>,
    ) {
        for &pool in proposal.pools {
            self.diaries[pool].list_booked(
                pool,
                &(cluster.now..cluster.now + proposal.longest),
                barred,
            );
        }
    }

    fn started(&mut self, cluster: &Cluster<'_>, slot: Slot) {
        let attempt = cluster.attempt(slot);
        for &pool in &attempt.pools {
            self.diaries[pool].free.take(
                &(cluster.now..attempt.expected_end()),
                attempt.held_on_open(pool, &cluster.eventual[pool]).0 as i64,
            );
        }
    }
}
