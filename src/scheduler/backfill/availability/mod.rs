//! Free room over time, for a plan with many reservations.
//!
//! A reservation takes counts of empty nodes in topology domains, and places on partly held nodes.
//! Whatever fits these counts can be given real nodes, as any set of intervals can be coloured.

mod list;
mod pool;
mod profile;
mod series;
mod shared_node;

use std::ops::Range;

use crate::cluster::{
    Allocation, NodeSet, Piece, Question, Region, Shape, Slot, Space, Span, State, Usable, View,
    Word,
};
use crate::model::{Micros, PoolId};
use pool::PoolAvailability;
use profile::whole;
use shared_node::SharedNode;

#[derive(Default)]
pub struct Availability {
    pools: Vec<PoolAvailability>,
    /// What the last reservation or attempt changed.
    journal: Vec<(PoolId, Change)>,
    spans_pools: bool,
}

enum Change {
    Empty { cell: u32, span: Span, count: u32 },
    Free { span: Span, accelerators: i32 },
    Item { shared: usize, old_end: Micros },
}

/// What is free throughout a span.
struct Window<'a>(&'a [PoolAvailability], &'a Span);

impl Space for Window<'_> {
    fn pool_nodes(&self, pool: PoolId) -> u32 {
        self.0[pool].nodes
    }

    fn whole(&self, pool: PoolId, nodes: Range<u32>) -> u32 {
        let room = &self.0[pool];
        room.cells_in(&nodes)
            .map(|cell| room.empty_in(cell, self.1))
            .sum()
    }

    fn places<'a>(
        &'a self,
        pool: PoolId,
        nodes: Range<u32>,
        piece: &'a Piece,
    ) -> impl Iterator<Item = u64> + 'a {
        self.0[pool]
            .shared_with_room(&nodes, piece, self.1)
            .map(|(_, places)| places)
    }
}

impl Availability {
    /// Becomes the future of the running attempts but for `gone`.
    pub fn begin(&mut self, view: &mut View<'_>, gone: &[Slot]) {
        self.pools
            .resize_with(view.cluster.scenario.pools.len(), PoolAvailability::default);
        for (pool, room) in self.pools.iter_mut().enumerate() {
            room.begin(view, pool, gone);
        }
        self.spans_pools = false;
    }

    /// Whether the same reservations could be laid out in another way.
    pub fn has_choices(&self) -> bool {
        self.spans_pools || self.pools.iter().any(PoolAvailability::has_choices)
    }

    pub fn lasts(&self, pool: PoolId, shape: &Shape, span: &Span) -> Option<Micros> {
        self.pools[pool].lasts(shape, span)
    }

    pub fn longest_gap(&self, pool: PoolId, shape: &Shape, until: Micros) -> Option<Micros> {
        self.pools[pool].longest_gap(shape, until)
    }

    /// Whether an attempt that starts now would leave all that is reserved.
    pub fn allows_attempt(
        &mut self,
        cluster: &State<'_>,
        allocation: &Allocation,
        length: Micros,
    ) -> bool {
        if let ([first, ..], []) = (&allocation.whole[..], &allocation.parts[..])
            && allocation.whole.iter().all(|held| held.pool == first.pool)
            && !self.pools[first.pool].has_cells()
        {
            let nodes = allocation.whole.iter().map(|held| held.count).sum();
            return self.pools[first.pool].has_empty(nodes, &(cluster.now..cluster.now + length));
        }
        let fits = self.add_attempt(cluster, allocation, length);
        self.undo();
        fits
    }

    /// Enters an attempt that starts now, unless it would take what is reserved.
    pub fn add_attempt(
        &mut self,
        cluster: &State<'_>,
        allocation: &Allocation,
        length: Micros,
    ) -> bool {
        self.journal.clear();
        let span = cluster.now..cluster.now + length;
        let mut fits = true;
        for held in allocation.whole.chunk_by(|a, b| a.pool == b.pool) {
            let (pool, nodes) = (held[0].pool, held.iter().map(|held| held.count).sum());
            self.take_free(
                pool,
                &span,
                whole(self.pools[pool].node.amount.times(nodes)),
            );
            if !self.pools[pool].has_cells() {
                fits &= self.take_empty(pool, 0, &span, nodes);
                continue;
            }
            for held in held {
                for (cell, count) in self.pools[pool].cell_counts(held.word) {
                    fits &= self.take_empty(pool, cell, &span, count);
                }
            }
        }
        for held in &allocation.parts {
            let shared = self.pools[held.pool].shared_for(cluster, held);
            fits &= self.add_item(
                held.pool,
                shared,
                &held.piece,
                held.piece.is_share().then_some(held.label),
                &span,
            );
        }
        for held in &allocation.parts {
            self.take_free(held.pool, &span, whole(held.piece.amount));
        }
        if !fits {
            self.undo();
        }
        fits
    }

    /// Reserves the shape at the first time from `time` at which it fits for `length`.
    pub fn reserve_earliest(
        &mut self,
        pools: &[PoolId],
        shape: &Shape,
        length: Micros,
        mut time: Micros,
    ) -> Option<Micros> {
        loop {
            if let &[pool] = pools {
                time = self.pools[pool].earliest_by_totals(shape, length, time)?;
            }
            if self.reserve(pools, shape, &(time..time + length)) {
                return Some(time);
            }
            time = pools
                .iter()
                .filter_map(|&pool| self.pools[pool].next_step(time))
                .min()?;
        }
    }

    /// The same for at least one of `most` identical jobs, each as early as it fits. It tells `reserved`
    /// of each start with its number of jobs, and returns `None` if it found no room for one. Unless
    /// `may_start_later`, all that it reserves start together. It cannot be undone.
    #[inline]
    pub fn reserve_many(
        &mut self,
        job: &Question<'_>,
        (most, may_start_later): (u32, bool),
        mut reserved: impl FnMut(Micros, u32),
    ) -> Option<()> {
        match *job.pools {
            [pool] if self.pools[pool].only_counts(job.shape) => {
                self.pools[pool].take_earliest(job, (most, may_start_later), reserved)
            }
            _ => (self.reserve_earliest(job.pools, job.shape, job.length, job.from))
                .map(|start| reserved(start, 1)),
        }
    }

    /// Reserves the shape for the span, if it fits.
    pub fn reserve(&mut self, pools: &[PoolId], shape: &Shape, span: &Span) -> bool {
        self.journal.clear();
        let fits = match *pools {
            [pool] if self.pools[pool].only_counts(shape) => {
                self.take_free(pool, span, whole(shape.size()));
                self.take_empty(pool, 0, span, shape.whole_nodes())
            }
            _ => self.reserve_by_region(pools, shape, span),
        };
        if !fits {
            self.undo();
        }
        fits
    }

    fn reserve_by_region(&mut self, pools: &[PoolId], shape: &Shape, span: &Span) -> bool {
        self.spans_pools |= pools.len() > 1;
        let shape = &shape.with_whole_accelerators();
        let window = Window(&self.pools, span);
        let mut missing = shape.slices;
        let shares = window.regions(pools, shape).map_while(|region| {
            let slices = (missing > 0).then(|| window.slices_in(&region, shape, missing))?;
            missing -= slices;
            Some((region, slices))
        });
        let shares: Vec<_> = shares.filter(|(_, slices)| *slices > 0).collect();
        missing == 0
            && shares
                .iter()
                .all(|(region, slices)| self.reserve_in(region, shape, *slices, span))
    }

    fn reserve_in(&mut self, region: &Region<'_>, shape: &Shape, slices: u32, span: &Span) -> bool {
        if let Some(blocks) = shape.blocks {
            let window = Window(&self.pools, span);
            let free: Vec<_> = window
                .free_blocks(region, shape, blocks)
                .take((slices * blocks.per_slice) as usize)
                .collect();
            return free.into_iter().all(|(pool, nodes)| {
                self.reserve_whole(
                    &Region {
                        pools: &[pool],
                        nodes,
                    },
                    blocks.nodes,
                    span,
                )
            });
        }
        let mut used = Vec::new();
        [shape.large, shape.small].iter().all(|pieces| {
            let count = pieces.count * slices;
            if shape.is_whole(&pieces.piece) {
                return self.reserve_whole(region, count, span);
            }
            (0..count).all(|_| {
                let shared = self.reserve_piece(region, &pieces.piece, span, &used);
                used.extend(shared.filter(|_| !shape.packs));
                shared.is_some()
            })
        })
    }

    fn reserve_whole(&mut self, region: &Region<'_>, mut needed: u32, span: &Span) -> bool {
        for &pool in region.pools {
            for cell in self.pools[pool].cells_in(&region.nodes) {
                let count = if needed > 0 {
                    self.pools[pool].empty_in(cell, span).min(needed)
                } else {
                    0
                };
                if count > 0 {
                    self.take_empty(pool, cell, span, count);
                    self.take_free(pool, span, whole(self.pools[pool].node.amount.times(count)));
                    needed -= count;
                }
            }
        }
        needed == 0
    }

    /// Puts a piece on a shared node that is not `used`, else on an empty one, and returns that node.
    fn reserve_piece(
        &mut self,
        region: &Region<'_>,
        piece: &Piece,
        span: &Span,
        used: &[(PoolId, usize)],
    ) -> Option<(PoolId, usize)> {
        let with_room = region.pools.iter().flat_map(|&pool| {
            self.pools[pool]
                .shared_with_room(&region.nodes, piece, span)
                .map(move |(shared, _)| (pool, shared))
        });
        let found = { with_room }.find(|shared| !used.contains(shared));
        let (pool, shared) = found.or_else(|| {
            region.pools.iter().find_map(|&pool| {
                let room = &mut self.pools[pool];
                let cell = room
                    .cells_in(&region.nodes)
                    .find(|&cell| room.empty_in(cell, span) > 0)?;
                room.shared
                    .push(SharedNode::new(None, cell, span.start, Micros::NEVER));
                Some((pool, room.shared.len() - 1))
            })
        })?;
        self.take_free(pool, span, whole(piece.amount));
        self.add_item(pool, shared, piece, None, span)
            .then_some((pool, shared))
    }

    fn add_item(
        &mut self,
        pool: PoolId,
        index: usize,
        piece: &Piece,
        label: Option<u32>,
        span: &Span,
    ) -> bool {
        let room = &mut self.pools[pool];
        let shared = &mut room.shared[index];
        self.journal.push((
            pool,
            Change::Item {
                shared: index,
                old_end: shared.span.end,
            },
        ));
        let (added, cell) = (shared.add(piece, label, span), shared.cell);
        let has_room = !shared.is_overfull(&room.node, span);
        self.take_empty(pool, cell, &added, 1) && has_room
    }

    fn take_empty(&mut self, pool: PoolId, cell: u32, span: &Span, count: u32) -> bool {
        self.journal.push((
            pool,
            Change::Empty {
                cell,
                span: span.clone(),
                count,
            },
        ));
        self.pools[pool].take_empty(cell, span, count as i32)
    }

    fn take_free(&mut self, pool: PoolId, span: &Span, accelerators: i32) {
        self.journal.push((
            pool,
            Change::Free {
                span: span.clone(),
                accelerators,
            },
        ));
        self.pools[pool].take_free(span, accelerators);
    }

    /// Takes back the last reservation or attempt. A shared node that it added stays, with no length.
    pub fn undo(&mut self) {
        while let Some((pool, change)) = self.journal.pop() {
            let room = &mut self.pools[pool];
            match change {
                Change::Empty { cell, span, count } => {
                    _ = room.take_empty(cell, &span, -(count as i32))
                }
                Change::Free { span, accelerators } => room.take_free(&span, -accelerators),
                Change::Item { shared, old_end } => {
                    room.shared[shared].items.pop();
                    room.shared[shared].span.end = old_end;
                }
            }
        }
    }

    /// Lists real nodes for the last reservation, which begins now.
    pub fn nodes_for_last(&self, view: &View<'_>, barred: &NodeSet, nodes: &mut NodeSet) {
        let usable = Usable::except(barred);
        nodes.clear();
        for &(pool, ref change) in &self.journal {
            let room = &self.pools[pool];
            match change {
                Change::Item { shared, .. } => {
                    if let Some(node) = room.shared[*shared].node {
                        nodes.insert(pool, usable.among(pool, Word::of(node)));
                    }
                }
                Change::Empty { cell, span, count } if span.start == view.cluster.now => {
                    let mut needed = *count;
                    for idle in view.free().on(usable).pool(pool).idle(room.nodes_of(*cell)) {
                        let taken = Usable::Except(nodes).among(pool, idle).lowest(needed);
                        needed -= taken.count();
                        nodes.insert(pool, taken);
                    }
                }
                _ => {}
            }
        }
    }
}
