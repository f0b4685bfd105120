//! Turns a shape that fits into nodes: a domain for each slice, then the policy's choice inside it.

use std::ops::Range;

use super::best_fit::BestFit;
use super::{DomainChoice, Offer, Placement};
use crate::cluster::{Allocation, Pieces, Region, Room, Shape, Space, Usable, WhatIf, Word};
use crate::model::{Pool, PoolId};
use crate::scheduler::guard::Reporter;

pub struct Placer<'a> {
    policy: Box<dyn Placement>,
    choice: DomainChoice,
    draft: Draft<'a>,
}

/// An allocation in the making. Its earlier steps are taken from the capacity only once a later step must see them.
struct Draft<'a> {
    pools: &'a [Pool],
    reporter: Reporter,
    allocation: Allocation,
    whole_taken: usize,
    parts_taken: usize,
    /// See [`Offer`].
    further_jobs: u32,
}

impl<'a> Placer<'a> {
    pub fn new(pools: &'a [Pool], (policy, reporter): (Box<dyn Placement>, Reporter)) -> Self {
        let draft = Draft {
            pools,
            reporter,
            allocation: Allocation::default(),
            whole_taken: 0,
            parts_taken: 0,
            further_jobs: 0,
        };
        Self {
            choice: policy.domain(),
            policy,
            draft,
        }
    }

    /// The result of the last [`Self::place`].
    pub fn allocation(&self) -> &Allocation {
        &self.draft.allocation
    }

    pub fn allocation_mut(&mut self) -> &mut Allocation {
        &mut self.draft.allocation
    }

    /// Chooses usable nodes for a shape that fits on them, and leaves `free` as it was.
    #[inline]
    pub fn place(
        &mut self,
        free: &mut WhatIf<'_>,
        usable: Usable<'_>,
        mut pools: &[PoolId],
        shape: &Shape,
    ) {
        let room = free.on(usable);
        if pools.len() > 1 {
            pools = first_that_fits(room, pools, shape);
        }
        self.draft.restart();
        if has_one_offer(free, pools, shape) {
            let pieces = if shape.small.count == 0 {
                &shape.large
            } else {
                &shape.small
            };
            return (self.draft).ask(room, &Region::all(pools), shape, (pieces, 0), &*self.policy);
        }
        if !self.slice_by_slice(free.what_if(), usable, pools, shape) {
            self.draft.restart();
            self.packed(free.what_if(), usable, pools, shape);
        }
    }

    /// The same for at least one of `most` identical jobs that fit, each on nodes of its own. Returns
    /// the number of jobs in the allocation.
    #[inline]
    pub fn place_many(
        &mut self,
        free: &mut WhatIf<'_>,
        usable: Usable<'_>,
        (pools, shape): (&[PoolId], &Shape),
        most: u32,
    ) -> u32 {
        let most = if pools.len() == 1 && has_one_offer(free, pools, shape) {
            most
        } else {
            1
        };
        self.draft.further_jobs = most - 1;
        self.place(free, usable, pools, shape);
        most - std::mem::take(&mut self.draft.further_jobs)
    }

    /// `false` if the policy's choices for the first slices leave no room for the rest.
    #[inline(never)]
    fn slice_by_slice(
        &mut self,
        mut free: WhatIf<'_>,
        usable: Usable<'_>,
        pools: &[PoolId],
        shape: &Shape,
    ) -> bool {
        for slice in 0..shape.slices {
            self.draft.take_from(&mut free);
            let room = free.on(usable);
            let anywhere = || {
                let region = Region::all(pools);
                (shape.within.is_none() && (slice == 0 || room.slices_in(&region, shape, 1) > 0))
                    .then_some(region)
            };
            let Some(region) = self.domain(room, pools, shape).or_else(anywhere) else {
                return false;
            };
            (self.draft).fill(
                (&mut free, usable),
                &region,
                shape,
                slice..slice + 1,
                &*self.policy,
            );
        }
        true
    }

    /// Packs the slices in the way that the rule for what fits counts on.
    #[cold]
    fn packed(
        &mut self,
        mut free: WhatIf<'_>,
        usable: Usable<'_>,
        pools: &[PoolId],
        shape: &Shape,
    ) {
        let mut placed = 0;
        for region in Vec::from_iter(free.on(usable).regions(pools, shape)) {
            let count = free
                .on(usable)
                .slices_in(&region, shape, shape.slices - placed);
            (self.draft).fill(
                (&mut free, usable),
                &region,
                shape,
                placed..placed + count,
                &BestFit,
            );
            placed += count;
        }
    }

    fn domain<'p>(&self, room: Room<'_>, pools: &'p [PoolId], shape: &Shape) -> Option<Region<'p>> {
        let within = shape.within.map(|(level, _)| level);
        if self.choice != DomainChoice::Tightest {
            return self.domain_of_level(room, pools, shape, within?);
        }
        let levels = within.map_or(room.pool(pools[0]).capacity.levels().len(), |level| {
            level + 1
        });
        (0..levels).find_map(|level| self.domain_of_level(room, pools, shape, level))
    }

    fn domain_of_level<'p>(
        &self,
        room: Room<'_>,
        pools: &'p [PoolId],
        shape: &Shape,
        level: usize,
    ) -> Option<Region<'p>> {
        let mut best: Option<(u64, Region<'p>)> = None;
        for pool in pools.chunks(1) {
            let (size, free) = &room.pool(pool[0]).capacity.levels()[level];
            if *size < shape.nodes_per_slice() {
                return None;
            }
            for (domain, _) in (0..).zip(free).filter(|(_, free)| **free >= shape.amount) {
                let free = room.pool(pool[0]).free_in_domain(level, domain);
                let rating = match self.choice {
                    DomainChoice::Lowest => 0,
                    DomainChoice::Emptiest => shape.node.amount.times(*size).0 - free.0,
                    DomainChoice::Tightest => free.0.saturating_sub(shape.amount.0),
                };
                let region = Region::domain(pool, domain, *size);
                if best.as_ref().is_none_or(|best| rating < best.0)
                    && room.slices_in(&region, shape, 1) > 0
                {
                    if rating == 0 {
                        return Some(region);
                    }
                    best = Some((rating, region));
                }
            }
        }
        best.map(|best| best.1)
    }
}

/// The first pool that holds the shape alone, else all of them.
#[inline(never)]
fn first_that_fits<'p>(room: Room<'_>, pools: &'p [PoolId], shape: &Shape) -> &'p [PoolId] {
    let mut alone = pools.chunks(1);
    alone.find(|pool| room.fits(pool, shape)).unwrap_or(pools)
}

/// Whether the job's pieces are all alike and the whole pool is on offer, as for most jobs.
#[inline]
fn has_one_offer(free: &WhatIf<'_>, pools: &[PoolId], shape: &Shape) -> bool {
    shape.slices == 1
        && (shape.large.count == 0 || shape.small.count == 0)
        && free[pools[0]].levels().is_empty()
}

impl Draft<'_> {
    /// Places some slices that fit in one region.
    fn fill(
        &mut self,
        (free, usable): (&mut WhatIf<'_>, Usable<'_>),
        region: &Region<'_>,
        shape: &Shape,
        slices: Range<u32>,
        policy: &dyn Placement,
    ) {
        if shape.blocks.is_some() {
            return slices.for_each(|slice| self.fill_blocks((free, usable), region, shape, slice));
        }
        let mut closed = Vec::new();
        let mut step = None;
        for pieces in [&shape.large, &shape.small]
            .into_iter()
            .filter(|pieces| pieces.count > 0)
        {
            for slice in slices.clone() {
                if let Some(first_part) = step.replace(self.allocation.parts.len()) {
                    self.take_from(free);
                    if !shape.packs {
                        let taken = self.allocation.parts[first_part..]
                            .iter()
                            .map(|hold| (hold.pool, Word::of(hold.node)));
                        for (pool, word) in taken {
                            free.close(pool, word);
                            closed.push((pool, word));
                        }
                    }
                }
                self.ask(free.on(usable), region, shape, (pieces, slice), policy);
            }
        }
        closed
            .into_iter()
            .for_each(|(pool, word)| free.open(pool, word));
    }

    /// Has the policy place one slice's equal pieces.
    #[inline]
    fn ask(
        &mut self,
        room: Room<'_>,
        region: &Region<'_>,
        shape: &Shape,
        (pieces, slice): (&Pieces, u32),
        policy: &dyn Placement,
    ) {
        let mut offer = self.offer(room, region, shape, pieces, slice);
        policy.place(&mut offer);
        let (mistake, needed, further_jobs) = (offer.mistake, offer.needed, offer.further_jobs);
        self.further_jobs = further_jobs;
        match (mistake, needed) {
            (Some(mistake), _) => self.reporter.report(mistake),
            (None, 0) => {}
            (None, needed) => self.reporter.report(&format!(
                "took {} of the {} nodes that a job needs",
                pieces.count - needed,
                pieces.count
            )),
        }
    }

    /// A wired slice takes the lowest free blocks, and fills them from their lowest nodes.
    fn fill_blocks(
        &mut self,
        (free, usable): (&mut WhatIf<'_>, Usable<'_>),
        region: &Region<'_>,
        shape: &Shape,
        slice: u32,
    ) {
        self.take_from(free);
        let Some(blocks) = shape.blocks else { return };
        let room = free.on(usable);
        let mut free = room.free_blocks(region, shape, blocks);
        let (mut pool, mut nodes) = (0, 0..0);
        for pieces in [&shape.large, &shape.small] {
            let mut offer = self.offer(room, region, shape, pieces, slice);
            while offer.needed > 0 {
                if nodes.is_empty() {
                    let Some(block) = free.next() else { return };
                    (pool, nodes) = block;
                }
                let end = nodes.end.min(nodes.start + offer.needed);
                offer.take_range(pool, nodes.start..end);
                nodes.start = end;
            }
        }
    }

    fn offer<'o>(
        &'o mut self,
        room: Room<'o>,
        region: &'o Region<'o>,
        shape: &Shape,
        pieces: &'o Pieces,
        slice: u32,
    ) -> Offer<'o> {
        Offer {
            pools: self.pools,
            room,
            region,
            piece: &pieces.piece,
            is_whole: shape.is_whole(&pieces.piece),
            slice,
            needed: pieces.count,
            each: pieces.count,
            further_jobs: self.further_jobs,
            parts_before: self.allocation.parts.len(),
            allocation: &mut self.allocation,
            mistake: None,
        }
    }

    #[inline]
    fn restart(&mut self) {
        self.allocation.clear();
        (self.whole_taken, self.parts_taken) = (0, 0);
    }

    /// Takes the steps so far from the capacity.
    fn take_from(&mut self, free: &mut WhatIf<'_>) {
        let Allocation { whole, parts } = &self.allocation;
        free.take(&whole[self.whole_taken..], &parts[self.parts_taken..]);
        (self.whole_taken, self.parts_taken) = (whole.len(), parts.len());
    }
}
