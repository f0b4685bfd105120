//! Slurm's periodic backfill: each job that cannot start books whole nodes at its earliest start.

use std::ops::Range;

use super::batches::Batches;
use super::gaps::{Gaps, Search};
use super::plan::{LowerBounds, Plan, Proposal, Reserved};
use crate::cluster::{
    Capacity, Filter, NodePart, NodeSet, Piece, PoolGroup, Shape, Slot, Space, Span, State, Usable,
    View, Word,
};
use crate::model::{Micros, PoolId, Scenario, SlurmSettings, Stream};
use crate::scheduler::Shortcuts;
use crate::scheduler::placement::Placer;

pub struct Bookings {
    settings: SlurmSettings,
    shortcuts: Shortcuts,
    /// By pool.
    bookings: Vec<Booked>,
    /// The time that the bookings and the running jobs leave. Of no use until `is_begun`.
    gaps: Gaps,
    is_begun: bool,
    batches: Batches,
    bounds: LowerBounds,
    /// The search that has found a job's best start so far, and the one in another group of pools.
    best: Search,
    other: Search,
    /// Every node empty and open, for placing a job on the nodes of a search.
    blank: Capacity,
    /// Buffers.
    nodes: NodeSet,
    booked: NodeSet,
}

/// The bookings of one pool.
#[derive(Clone, Default)]
struct Booked {
    /// Each with the place of its nodes in `nodes`.
    spans: Vec<(Span, Range<usize>)>,
    nodes: Vec<Word>,
}

/// A waiting job in one of its groups of pools.
struct Want<'a> {
    pools: &'a [PoolId],
    shape: Shape,
    length: Micros,
    /// It needs at least `count` nodes with room for `piece`.
    piece: Piece,
    count: u32,
    /// Whether any such nodes will do, and placement looks at no others. Then the gaps alone say where
    /// it fits. Else they only rule times out, and the forecast of the whole pool decides.
    is_simple: bool,
    /// Whether its start has been put off to the end of a batch.
    is_late: bool,
}

/// A piece, and how many nodes with room for it the shape needs at the least.
fn least_need(shape: &Shape) -> (Piece, u32) {
    match shape.large.count {
        0 => (shape.small.piece, 1),
        count => (shape.large.piece, count.saturating_mul(shape.slices)),
    }
}

impl Bookings {
    pub fn new(scenario: &Scenario, shortcuts: Shortcuts, root: Stream) -> Self {
        let pools = &scenario.pools;
        Self {
            settings: scenario.scheduler.slurm,
            shortcuts,
            bookings: vec![Booked::default(); pools.len()],
            gaps: Gaps::new(pools),
            is_begun: false,
            batches: Batches::new(scenario.scheduler.slurm.bf_batch, root),
            bounds: LowerBounds::new(shortcuts),
            best: Search::new(pools),
            other: Search::new(pools),
            blank: Capacity::all_open(pools),
            nodes: NodeSet::new(pools),
            booked: NodeSet::new(pools),
        }
    }

    #[inline]
    fn load(&mut self, view: &mut View<'_>, pools: &[PoolId]) {
        for &pool in pools {
            if !self.gaps.is_loaded(pool) {
                self.gaps.load(view.future(), pool);
            }
        }
    }

    fn want<'a>(&self, view: &View<'_>, slot: Slot, group: &'a PoolGroup) -> Option<Want<'a>> {
        let (pools, shape) = (
            &group.pools[..],
            group.shape(view.cluster.job(slot).cpu_mem)?,
        );
        let length = view.cluster.queued_length(slot, pools[0], &shape);
        if !self.shortcuts.are_on() {
            return Some(Want {
                pools,
                shape,
                length,
                piece: Piece::default(),
                count: 0,
                is_simple: false,
                is_late: false,
            });
        }
        let (piece, count) = least_need(&shape);
        let is_simple = count == shape.nodes()
            && !piece.is_share()
            && !view.cluster.has_cpu_jobs
            && (pools.iter()).all(|&pool| {
                !view.free()[pool].has_shares() && view.free()[pool].levels().is_empty()
            });
        Some(Want {
            pools,
            shape,
            length,
            piece,
            count,
            is_simple,
            is_late: false,
        })
    }

    /// Leaves the job's earliest start in `best`, if it has one inside the window.
    fn find<'a>(&mut self, view: &mut View<'a>, slot: Slot) -> Option<Want<'a>> {
        let cluster = view.cluster;
        let (mut best, mut last) = (None, cluster.now + self.settings.bf_window);
        for (index, group) in cluster.class_of(slot).groups.iter().enumerate() {
            let Some(want) = self.want(view, slot, group) else {
                continue;
            };
            self.load(view, want.pools);
            let Self {
                bounds,
                gaps,
                other,
                bookings,
                nodes,
                ..
            } = self;
            let found = bounds.earliest(cluster, (slot, index), want.length, |from| {
                if from > last {
                    return Err(from);
                }
                other.begin(want.pools, want.piece, want.length, from);
                let is_found = search(other, (gaps, bookings), nodes, view, &want, last);
                if is_found {
                    Ok(other.time)
                } else {
                    Err(last + Micros::TICK)
                }
            });
            if let Some(want) = found.and_then(|_| self.accept(view, want, last)) {
                (best, last) = (Some(want), self.best.time - Micros::TICK);
            }
        }
        best
    }

    /// Makes the start that `other` has found the best, once it is at the end of its batch.
    #[inline]
    fn accept<'a>(
        &mut self,
        view: &mut View<'_>,
        mut want: Want<'a>,
        last: Micros,
    ) -> Option<Want<'a>> {
        if let Some(end) = self
            .batches
            .end_after(view.future(), want.pools, self.other.time)
        {
            want.is_late = true;
            self.other.move_to(&self.gaps, end);
            let plan = (&self.gaps, &self.bookings[..]);
            search(&mut self.other, plan, &mut self.nodes, view, &want, last).then_some(())?;
        }
        std::mem::swap(&mut self.best, &mut self.other);
        Some(want)
    }

    /// Fills `booked` with the nodes of up to `most` identical jobs at the time of `best`, and returns
    /// the number of jobs.
    fn place(
        &mut self,
        view: &mut View<'_>,
        placer: &mut Placer<'_>,
        want: &Want<'_>,
        most: u32,
    ) -> u32 {
        let (
            search,
            &Want {
                pools, ref shape, ..
            },
        ) = (&self.best, want);
        self.booked.clear();
        if !want.is_simple {
            let span = search.time..search.time + want.length;
            list_barred(view.cluster, &self.bookings, pools, &span, &mut self.nodes);
            placer.place(
                &mut view.free_at(pools, span.start),
                Usable::except(&self.nodes),
                pools,
                shape,
            );
            placer
                .allocation()
                .words()
                .for_each(|(_, pool, word)| self.booked.insert(pool, word));
            return 1;
        }
        let jobs = most.min(search.count() / want.count);
        if jobs * want.count == search.count() {
            // They take every node that has room, so there is nothing to choose.
            for &pool in pools {
                let nodes = search.serving(&self.gaps, pool).map(|(nodes, _)| nodes);
                self.booked.extend(pool, nodes);
            }
            return jobs;
        }
        // Placement sees the search's nodes alone, each as full as it will be then.
        let mut free = self.blank.what_if();
        self.nodes.clear();
        for &pool in pools {
            let serving = || search.serving(&self.gaps, pool);
            self.nodes.extend(pool, serving().map(|(nodes, _)| nodes));
            if self.gaps.is_simple(pool) {
                continue;
            }
            // Until the jobs are placed, `booked` has the nodes whose room is known.
            for (nodes, room) in serving() {
                let new = nodes.masked(!self.booked.of(pool).bits(nodes.index));
                self.booked.insert(pool, new);
                let piece = room.map_or_else(Piece::default, |room| free[pool].node().minus(room));
                for node in new.nodes().take_while(|_| piece.amount.0 > 0) {
                    let part = NodePart {
                        slice: 0,
                        pool,
                        node,
                        piece,
                        label: 0,
                    };
                    free.take(&[], &[part]);
                }
            }
        }
        self.booked.clear();
        let mut left = jobs;
        while left > 0 {
            left -= placer.place_many(&mut free, Usable::Only(&self.nodes), (pools, shape), left);
            let allocation = placer.allocation();
            for &pool in pools {
                let whole = allocation.whole_in(pool).map(|held| held.word);
                self.booked.extend(pool, whole);
            }
            for part in &allocation.parts {
                self.booked.insert(part.pool, Word::of(part.node));
            }
            if left > 0 {
                (allocation.words()).for_each(|(_, pool, word)| self.nodes.remove(pool, word));
            }
        }
        jobs
    }
}

/// Goes on to the first time by `last` at which the job fits.
#[inline]
fn search(
    search: &mut Search,
    (gaps, bookings): (&Gaps, &[Booked]),
    barred: &mut NodeSet,
    view: &mut View<'_>,
    want: &Want<'_>,
    last: Micros,
) -> bool {
    while search.find(gaps, want.count, last) {
        if want.is_simple {
            return true;
        }
        let span = search.time..search.time + want.length;
        list_barred(view.cluster, bookings, want.pools, &span, barred);
        if view
            .free_at(want.pools, span.start)
            .on(Usable::except(barred))
            .fits(want.pools, &want.shape)
        {
            return true;
        }
        search.step(gaps);
    }
    false
}

/// Lists the nodes that are closed or booked against an attempt.
fn list_barred(
    cluster: &State<'_>,
    bookings: &[Booked],
    pools: &[PoolId],
    span: &Span,
    barred: &mut NodeSet,
) {
    barred.clear();
    cluster.calendar.bar(span, barred);
    bar_booked(bookings, pools, span, barred);
}

/// Adds the nodes that are booked at any time of the span, or just as it ends.
fn bar_booked(bookings: &[Booked], pools: &[PoolId], span: &Span, barred: &mut NodeSet) {
    for &pool in pools {
        let Booked { spans, nodes } = &bookings[pool];
        for (booked, places) in spans {
            if booked.start <= span.end && span.start < booked.end {
                barred.extend(pool, nodes[places.clone()].iter().copied());
            }
        }
    }
}

impl Plan for Bookings {
    fn clear(&mut self) {
        self.is_begun = false;
        for booked in &mut self.bookings {
            booked.spans.clear();
            booked.nodes.clear();
        }
    }

    fn reserve(
        &mut self,
        view: &mut View<'_>,
        placer: &mut Placer<'_>,
        slot: Slot,
        mut count: u32,
    ) -> Reserved {
        let (cluster, step) = (view.cluster, self.settings.bf_resolution);
        let last = cluster.now + self.settings.bf_window;
        if !std::mem::replace(&mut self.is_begun, true) {
            self.gaps.restart(last);
            self.bounds.clear();
            self.batches.started.clear();
        }
        let mut reserved = Reserved {
            start: Micros::NEVER,
            later: Filter::ALL,
        };
        let mut found = self.find(view, slot);
        while let Some(want) = found {
            count -= self.place(view, placer, &want, if want.is_late { 1 } else { count });
            // As in Slurm, both ends are rounded down, but a booking lasts at least one step.
            let start = self.best.time.round_down(step).max(cluster.now);
            let span = start
                ..(self.best.time + want.length)
                    .round_down(step)
                    .max(start + step);
            for &pool in want.pools {
                let nodes = self.booked.of(pool);
                if nodes.is_empty() {
                    continue;
                }
                let booked = &mut self.bookings[pool];
                let first = booked.nodes.len();
                nodes.words().for_each(|word| booked.nodes.push(word));
                (booked.spans).push((span.clone(), first..booked.nodes.len()));
                (self.gaps).book(want.is_simple.then_some(&self.best), pool, nodes, &span);
            }
            reserved.start = reserved.start.min(start);
            if count == 0 {
                return reserved;
            }
            found = if cluster.class_of(slot).groups.len() > 1 || want.is_late {
                self.find(view, slot)
            } else {
                std::mem::swap(&mut self.best, &mut self.other);
                self.other.refresh(&self.gaps);
                let plan = (&self.gaps, &self.bookings[..]);
                let is_found = search(&mut self.other, plan, &mut self.nodes, view, &want, last);
                is_found.then(|| self.accept(view, want, last)).flatten()
            };
        }
        reserved.later = cluster.needing_less(slot, cluster.greatest_length(slot));
        reserved
    }

    /// A job that had no start inside the window may have one once the window has moved on.
    fn valid_until(&self, first_start: Micros) -> Micros {
        first_start.min(self.gaps.first_left_out - self.settings.bf_window)
    }

    fn check_totals(&mut self, view: &mut View<'_>, proposal: &Proposal<'_>) -> Result<(), Filter> {
        let (cluster, pools) = (view.cluster, proposal.pools);
        if !self.shortcuts.are_on()
            || pools
                .iter()
                .all(|&pool| self.bookings[pool].spans.is_empty())
        {
            return Ok(());
        }
        self.load(view, pools);
        let now = (cluster.now, cluster.now);
        match self.gaps.longest(pools, least_need(proposal.shape), now) {
            length if proposal.longest < length || length == Micros::NEVER => Ok(()),
            length => Err(cluster.needing_less(proposal.slot, length)),
        }
    }

    /// The nodes that are free for the proposal may all be booked soon after it. Only a job that fits
    /// in before that could take one.
    fn could_take_nodes(&mut self, view: &mut View<'_>, proposal: &Proposal<'_>) -> Micros {
        self.load(view, proposal.pools);
        let (now, step) = (view.cluster.now, self.settings.bf_resolution);
        let end = now + proposal.longest.max(Micros::TICK);
        // After a short closure, a booking could be rounded down to before the proposal's end.
        let doubtful = now + proposal.longest + Micros::TICK..end.round_down(step) + step;
        let mut last = now;
        for &pool in proposal.pools {
            for gap_end in self.gaps.ends_of_open(pool, now) {
                if gap_end == Micros::NEVER || doubtful.contains(&gap_end) {
                    return Micros::NEVER;
                }
                last = last.max(gap_end);
            }
        }
        last - now
    }

    fn could_start_before(
        &mut self,
        view: &mut View<'_>,
        group: &PoolGroup,
        end: Micros,
    ) -> Micros {
        self.load(view, &group.pools);
        // A booking's start is rounded down.
        let (now, step) = (view.cluster.now, self.settings.bf_resolution);
        let last = end.round_down(step) + step - Micros::TICK;
        let need = least_need(&group.bare);
        self.gaps.longest(&group.pools, need, (now, last))
    }

    fn bar(&self, cluster: &State<'_>, proposal: &Proposal<'_>, barred: &mut NodeSet) {
        let span = cluster.now..cluster.now + proposal.longest;
        bar_booked(&self.bookings, proposal.pools, &span, barred);
    }

    fn started(&mut self, cluster: &State<'_>, slot: Slot) {
        self.batches.started.push(slot);
        let (allocation, span) = (
            &cluster.attempt(slot).allocation,
            &(cluster.now..cluster.attempt(slot).expected_end()),
        );
        for &pool in &cluster.attempt(slot).pools {
            let nodes = allocation.whole_in(pool).map(|nodes| nodes.word);
            self.gaps
                .occupy(pool, nodes, cluster.in_service[pool].node(), span);
        }
        for part in &allocation.parts {
            self.gaps.note_mixed(part.pool);
            self.gaps.occupy(
                part.pool,
                [Word::of(part.node)].into_iter(),
                &part.piece,
                span,
            );
        }
    }
}
