//! Slurm's periodic backfill: each job that cannot start books whole nodes at its earliest start.

use std::ops::Range;

use super::profile::{Profile, Span, held_on_open_nodes};
use super::{Plan, Precedents, Proposal};
use crate::cluster::{BitSet, Cluster, Shape, Slot, Space, Word};
use crate::model::{Micros, PoolId, Scenario};
use crate::scheduler::placement::Placer;

pub struct Bookings {
    /// By pool; of no use until `is_begun`.
    diaries: Vec<Diary>,
    is_begun: bool,
    precedents: Precedents,
    barred: Vec<(PoolId, Word)>,
}

struct Diary {
    /// A bound on what is neither held nor booked, which spares most looks at the nodes.
    free: Profile,
    /// Each with its place in `words`.
    bookings: Vec<(Span, Range<usize>)>,
    words: Vec<Word>,
    /// Empty between uses.
    union: BitSet,
}

impl Diary {
    /// Adds the nodes that are booked at any time of the span, or just as it ends.
    fn booked(&mut self, pool: PoolId, span: &Span, barred: &mut Vec<(PoolId, Word)>) {
        for (_, words) in self
            .bookings
            .iter()
            .filter(|(own, _)| own.start <= span.end && own.end > span.start)
        {
            self.words[words.clone()]
                .iter()
                .for_each(|&word| self.union.insert(word));
        }
        let first = barred.len();
        barred.extend(self.union.words().map(|word| (pool, word)));
        barred[first..]
            .iter()
            .for_each(|&(_, word)| self.union.remove(word));
    }
}

impl Bookings {
    pub fn new(scenario: &Scenario) -> Self {
        let diary = |nodes| Diary {
            free: Profile::default(),
            bookings: Vec::new(),
            words: Vec::new(),
            union: BitSet::empty(nodes),
        };
        let diaries = scenario
            .pools
            .iter()
            .map(|pool| diary(pool.nodes))
            .collect();
        Self {
            diaries,
            is_begun: false,
            precedents: Precedents::default(),
            barred: Vec::new(),
        }
    }

    fn begin(&mut self, cluster: &Cluster<'_>) {
        self.is_begun = true;
        self.precedents.0.clear();
        for (pool, diary) in self.diaries.iter_mut().enumerate() {
            diary.free.forecast(cluster, pool, &[]);
            diary.bookings.clear();
            diary.words.clear();
        }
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
            let span = time..time + length;
            self.barred.clear();
            self.barred.extend(cluster.notices.barring(span.end));
            pools
                .iter()
                .for_each(|&pool| self.diaries[pool].booked(pool, &span, &mut self.barred));
            cluster.forecast.move_to(pools, time, &cluster.attempts);
            let capacity = &mut cluster.forecast.capacity;
            let closed = capacity.close_for_now(self.barred.iter().copied());
            let fits = capacity.fits(pools, shape);
            if fits {
                placer.place(capacity, pools, shape);
            }
            capacity.reopen(closed);
            if fits {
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
        let mut best: Option<(Span, &[PoolId], _)> = None;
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
                best = Some((
                    start..start + length,
                    &site.pools,
                    placer.allocation().clone(),
                ));
            }
        }
        self.precedents = precedents;
        if let Some((span, pools, allocation)) = best {
            // As in Slurm, both ends are rounded down, but a booking lasts at least one step.
            let step = cluster.scenario.scheduler.slurm.bf_resolution;
            let start = span.start.round_down(step).max(cluster.now);
            let end = span.end.round_down(step).max(start + step);
            for &pool in pools {
                let diary = &mut self.diaries[pool];
                let first = diary.words.len();
                diary.words.extend(
                    allocation
                        .words()
                        .filter(|held| held.1 == pool)
                        .map(|held| held.2),
                );
                diary.bookings.push((start..end, first..diary.words.len()));
                diary.free.take(
                    &(span.start..span.end.min(end)),
                    held_on_open_nodes(cluster, pool, &allocation),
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
        let (&[pool], true) = (proposal.pools, self.is_begun) else {
            return None;
        };
        self.diaries[pool].free.lasts(
            &(cluster.now..cluster.now + proposal.shortest),
            proposal.shape.size().0 as i64,
        )
    }

    fn bar(
        &mut self,
        cluster: &Cluster<'_>,
        proposal: &Proposal<'_>,
        barred: &mut Vec<(PoolId, Word)>,
    ) {
        for &pool in proposal.pools.iter().filter(|_| self.is_begun) {
            self.diaries[pool].booked(pool, &(cluster.now..cluster.now + proposal.longest), barred);
        }
    }

    fn started(&mut self, cluster: &Cluster<'_>, slot: Slot) {
        let attempt = cluster.attempt(slot);
        for &pool in attempt.pools.iter().filter(|_| self.is_begun) {
            self.diaries[pool].free.take(
                &(cluster.now..attempt.expected_end()),
                held_on_open_nodes(cluster, pool, &attempt.allocation),
            );
        }
    }
}
