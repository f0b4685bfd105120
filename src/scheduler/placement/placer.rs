//! Turns a shape that fits into nodes: a domain for each slice, then the policy's choice inside it.

use std::ops::Range;

use super::best_fit::BestFit;
use super::{DomainChoice, Offer, Placement};
use crate::cluster::{Allocation, Capacity, Closed, Pieces, Region, Shape, Space, Word};
use crate::model::{Pool, PoolId};
use crate::scheduler::guard::Blame;

pub struct Placer<'a> {
    policy: Box<dyn Placement>,
    choice: DomainChoice,
    draft: Draft<'a>,
}

/// An allocation in the making. Its earlier steps are held only once a later step must see them.
struct Draft<'a> {
    pools: &'a [Pool],
    blame: Blame,
    allocation: Allocation,
    whole_held: usize,
    parts_held: usize,
}

impl<'a> Placer<'a> {
    pub fn new(pools: &'a [Pool], (policy, blame): (Box<dyn Placement>, Blame)) -> Self {
        let draft = Draft {
            pools,
            blame,
            allocation: Allocation::default(),
            whole_held: 0,
            parts_held: 0,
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

    /// Chooses nodes for a shape that fits, and leaves `capacity` as it was.
    pub fn place(&mut self, capacity: &mut Capacity, mut pools: &[PoolId], shape: &Shape) {
        if pools.len() > 1 {
            pools = pools
                .chunks(1)
                .find(|pool| capacity.fits(pool, shape))
                .unwrap_or(pools);
        }
        self.draft.allocation.clear();
        if shape.slices == 1
            && (shape.large.count == 0 || shape.small.count == 0)
            && capacity[pools[0]].levels().is_empty()
        {
            // One offer of the whole pool, as for most jobs.
            let pieces = if shape.small.count == 0 {
                &shape.large
            } else {
                &shape.small
            };
            return self.draft.ask(
                capacity,
                &Region::all(pools),
                shape,
                (pieces, 0),
                &*self.policy,
            );
        }
        if !self.slice_by_slice(capacity, pools, shape) {
            self.draft.release(capacity);
            self.draft.allocation.clear();
            self.packed(capacity, pools, shape);
        }
        self.draft.release(capacity);
    }

    /// `false` if the policy's choices for the first slices leave no room for the rest.
    fn slice_by_slice(&mut self, capacity: &mut Capacity, pools: &[PoolId], shape: &Shape) -> bool {
        for slice in 0..shape.slices {
            if slice > 0 {
                self.draft.hold(capacity);
            }
            let anywhere = || {
                let region = Region::all(pools);
                (shape.within.is_none()
                    && (slice == 0 || capacity.slices_in(&region, shape, 1) > 0))
                    .then_some(region)
            };
            let Some(region) = self.domain(capacity, pools, shape).or_else(anywhere) else {
                return false;
            };
            self.draft
                .fill(capacity, &region, shape, slice..slice + 1, &*self.policy);
        }
        true
    }

    /// Packs the slices in the way that the rule for what fits counts on.
    fn packed(&mut self, capacity: &mut Capacity, pools: &[PoolId], shape: &Shape) {
        let mut placed = 0;
        for region in capacity.regions(pools, shape).collect::<Vec<_>>() {
            let count = capacity.slices_in(&region, shape, shape.slices - placed);
            self.draft
                .fill(capacity, &region, shape, placed..placed + count, &BestFit);
            placed += count;
        }
    }

    fn domain<'p>(
        &self,
        capacity: &Capacity,
        pools: &'p [PoolId],
        shape: &Shape,
    ) -> Option<Region<'p>> {
        let within = shape.within.map(|(level, _)| level);
        if self.choice != DomainChoice::Tightest {
            return self.domain_of_level(capacity, pools, shape, within?);
        }
        let levels = within.map_or(capacity[pools[0]].levels().len(), |level| level + 1);
        (0..levels).find_map(|level| self.domain_of_level(capacity, pools, shape, level))
    }

    fn domain_of_level<'p>(
        &self,
        capacity: &Capacity,
        pools: &'p [PoolId],
        shape: &Shape,
        level: usize,
    ) -> Option<Region<'p>> {
        let mut best: Option<(u64, Region<'p>)> = None;
        for pool in pools.chunks(1) {
            let (size, free) = &capacity[pool[0]].levels()[level];
            if *size < shape.large.count + shape.small.count {
                return None;
            }
            for (domain, free) in (0..).zip(free).filter(|(_, free)| **free >= shape.amount) {
                let rating = match self.choice {
                    DomainChoice::Lowest => 0,
                    DomainChoice::Emptiest => shape.node.amount.times(*size).0 - free.0,
                    DomainChoice::Tightest => free.0 - shape.amount.0,
                };
                let region = Region::domain(pool, domain, *size);
                if best.as_ref().is_none_or(|best| rating < best.0)
                    && capacity.slices_in(&region, shape, 1) > 0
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

impl Draft<'_> {
    /// Places some slices that fit in one region.
    fn fill(
        &mut self,
        capacity: &mut Capacity,
        region: &Region<'_>,
        shape: &Shape,
        slices: Range<u32>,
        policy: &dyn Placement,
    ) {
        if shape.blocks.is_some() {
            return slices.for_each(|slice| self.fill_blocks(capacity, region, shape, slice));
        }
        let mut closed = Closed::default();
        let mut step = None;
        for pieces in [&shape.large, &shape.small]
            .into_iter()
            .filter(|pieces| pieces.count > 0)
        {
            for slice in slices.clone() {
                if let Some(first_part) = step.replace(self.allocation.parts.len()) {
                    self.hold(capacity);
                    if !shape.packs {
                        let taken = self.allocation.parts[first_part..]
                            .iter()
                            .map(|hold| (hold.pool, Word::of(hold.node)));
                        closed.append(capacity.close_for_now(taken));
                    }
                }
                self.ask(capacity, region, shape, (pieces, slice), policy);
            }
        }
        capacity.reopen(closed);
    }

    /// Has the policy place one slice's equal pieces.
    #[inline]
    fn ask(
        &mut self,
        capacity: &Capacity,
        region: &Region<'_>,
        shape: &Shape,
        (pieces, slice): (&Pieces, u32),
        policy: &dyn Placement,
    ) {
        let mut offer = self.offer(capacity, region, shape, pieces, slice);
        policy.place(&mut offer);
        match (offer.mistake, offer.needed) {
            (Some(mistake), _) => self.blame.report(mistake),
            (None, 0) => {}
            (None, needed) => self.blame.report(&format!(
                "took {} of the {} nodes that a job needs",
                pieces.count - needed,
                pieces.count
            )),
        }
    }

    /// A wired slice takes the lowest free blocks, and fills them from their lowest nodes.
    fn fill_blocks(
        &mut self,
        capacity: &mut Capacity,
        region: &Region<'_>,
        shape: &Shape,
        slice: u32,
    ) {
        self.hold(capacity);
        let Some(blocks) = shape.blocks else { return };
        let mut free = capacity.free_blocks(region, shape, blocks);
        let (mut pool, mut nodes) = (0, 0..0);
        for pieces in [&shape.large, &shape.small] {
            let mut offer = self.offer(capacity, region, shape, pieces, slice);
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
        capacity: &'o Capacity,
        region: &'o Region<'o>,
        shape: &Shape,
        pieces: &'o Pieces,
        slice: u32,
    ) -> Offer<'o> {
        Offer {
            pools: self.pools,
            capacity,
            region,
            piece: &pieces.piece,
            is_whole: shape.is_whole(&pieces.piece),
            slice,
            needed: pieces.count,
            parts_before: self.allocation.parts.len(),
            allocation: &mut self.allocation,
            mistake: None,
        }
    }

    fn hold(&mut self, capacity: &mut Capacity) {
        let Allocation { whole, parts } = &self.allocation;
        capacity.hold_each(&whole[self.whole_held..], &parts[self.parts_held..], true);
        (self.whole_held, self.parts_held) = (whole.len(), parts.len());
    }

    fn release(&mut self, capacity: &mut Capacity) {
        if self.whole_held + self.parts_held == 0 {
            return;
        }
        let Allocation { whole, parts } = &self.allocation;
        capacity.hold_each(&whole[..self.whole_held], &parts[..self.parts_held], false);
        (self.whole_held, self.parts_held) = (0, 0);
    }
}
