//! Free room over time, for a plan with many reservations.
//!
//! A reservation takes counts of empty nodes in topology domains, and places on partly held nodes.
//! Whatever fits these counts can be given real nodes, as any set of intervals can be coloured.

mod bin;
mod line;

use std::ops::Range;

use super::profile::Span;
use crate::cluster::{Allocation, Cluster, Piece, Region, Shape, Slot, Space, Word};
use crate::model::{Micros, PoolId};
use bin::Bin;
use line::Line;

#[derive(Default)]
pub struct Timeline {
    /// By pool.
    lines: Vec<Line>,
    /// What the last reservation or attempt changed.
    journal: Vec<(PoolId, Change)>,
    spans_pools: bool,
}

enum Change {
    Empty { cell: u32, span: Span, count: u32 },
    Free { span: Span, thousandths: i64 },
    Item { bin: usize, old_end: Micros },
}

/// What is free throughout a span.
struct Window<'a>(&'a [Line], &'a Span);

impl Space for Window<'_> {
    fn pool_nodes(&self, pool: PoolId) -> u32 {
        self.0[pool].nodes
    }

    fn whole(&self, pool: PoolId, nodes: Range<u32>) -> u32 {
        let line = &self.0[pool];
        line.cells_in(&nodes)
            .map(|cell| line.empty_in(cell, self.1))
            .sum()
    }

    fn places<'a>(
        &'a self,
        pool: PoolId,
        nodes: Range<u32>,
        piece: &'a Piece,
    ) -> impl Iterator<Item = u64> + 'a {
        self.0[pool]
            .bins_with_room(&nodes, piece, self.1)
            .map(|(_, places)| places)
    }
}

impl Timeline {
    /// Becomes the future of the running attempts but for `gone`. The forecast must have caught up.
    pub fn begin(&mut self, cluster: &Cluster<'_>, gone: &[Slot]) {
        self.lines
            .resize_with(cluster.scenario.pools.len(), Line::default);
        self.lines
            .iter_mut()
            .enumerate()
            .for_each(|(pool, line)| line.begin(cluster, pool, gone));
        self.spans_pools = false;
    }

    /// Whether the same reservations could be laid out in another way.
    pub fn has_choices(&self) -> bool {
        self.spans_pools || self.lines.iter().any(Line::has_choices)
    }

    pub fn lasts(&self, pool: PoolId, shape: &Shape, span: &Span) -> Option<Micros> {
        self.lines[pool].lasts(shape, span)
    }

    pub fn longest_gap(&self, pool: PoolId, shape: &Shape, until: Micros) -> Option<Micros> {
        self.lines[pool].longest_gap(shape, until)
    }

    /// Enters an attempt that starts now, unless it would take what is reserved.
    pub fn add_attempt(
        &mut self,
        cluster: &Cluster<'_>,
        allocation: &Allocation,
        length: Micros,
    ) -> bool {
        self.journal.clear();
        let span = cluster.now..cluster.now + length;
        let mut fits = true;
        for hold in &allocation.whole {
            for (cell, count) in self.lines[hold.pool].cell_counts(hold.word) {
                fits &= self.take_empty(hold.pool, cell, &span, count);
            }
        }
        for hold in &allocation.parts {
            let bin = self.lines[hold.pool].bin_for(cluster, hold);
            fits &= self.add_item(
                hold.pool,
                bin,
                &hold.piece,
                hold.piece.is_share().then_some(hold.label),
                &span,
            );
        }
        for pool in (0..self.lines.len()).filter(|&pool| allocation.touches(pool)) {
            self.take_free(
                pool,
                &span,
                allocation.held_on_open(pool, &cluster.eventual[pool]).0 as i64,
            );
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
                time = self.lines[pool].earliest_by_totals(shape, length, time)?;
            }
            if self.reserve(pools, shape, &(time..time + length)) {
                return Some(time);
            }
            time = pools
                .iter()
                .filter_map(|&pool| self.lines[pool].next_step(time))
                .min()?;
        }
    }

    /// Reserves the shape for the span, if it fits.
    pub fn reserve(&mut self, pools: &[PoolId], shape: &Shape, span: &Span) -> bool {
        self.journal.clear();
        let fits = match *pools {
            [pool] if self.lines[pool].only_counts(shape) => {
                self.take_free(pool, span, shape.size().0 as i64);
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
        let window = Window(&self.lines, span);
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
            let window = Window(&self.lines, span);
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
                let bin = self.reserve_piece(region, &pieces.piece, span, &used);
                used.extend(bin.filter(|_| !shape.packs));
                bin.is_some()
            })
        })
    }

    fn reserve_whole(&mut self, region: &Region<'_>, mut needed: u32, span: &Span) -> bool {
        for &pool in region.pools {
            for cell in self.lines[pool].cells_in(&region.nodes) {
                let count = if needed > 0 {
                    self.lines[pool].empty_in(cell, span).min(needed)
                } else {
                    0
                };
                if count > 0 {
                    self.take_empty(pool, cell, span, count);
                    self.take_free(
                        pool,
                        span,
                        self.lines[pool].node.amount.times(count).0 as i64,
                    );
                    needed -= count;
                }
            }
        }
        needed == 0
    }

    /// Puts a piece in a bin that is not `used`, else on an empty node, and returns the bin.
    fn reserve_piece(
        &mut self,
        region: &Region<'_>,
        piece: &Piece,
        span: &Span,
        used: &[(PoolId, usize)],
    ) -> Option<(PoolId, usize)> {
        let with_room = region.pools.iter().flat_map(|&pool| {
            self.lines[pool]
                .bins_with_room(&region.nodes, piece, span)
                .map(move |(bin, _)| (pool, bin))
        });
        let found = { with_room }.find(|bin| !used.contains(bin));
        let (pool, bin) = found.or_else(|| {
            region.pools.iter().find_map(|&pool| {
                let line = &mut self.lines[pool];
                let cell = line
                    .cells_in(&region.nodes)
                    .find(|&cell| line.empty_in(cell, span) > 0)?;
                line.bins
                    .push(Bin::new(None, cell, span.start, Micros::NEVER));
                Some((pool, line.bins.len() - 1))
            })
        })?;
        self.take_free(pool, span, piece.amount.0 as i64);
        self.add_item(pool, bin, piece, None, span)
            .then_some((pool, bin))
    }

    fn add_item(
        &mut self,
        pool: PoolId,
        place: usize,
        piece: &Piece,
        label: Option<u32>,
        span: &Span,
    ) -> bool {
        let line = &mut self.lines[pool];
        let bin = &mut line.bins[place];
        self.journal.push((
            pool,
            Change::Item {
                bin: place,
                old_end: bin.span.end,
            },
        ));
        let (added, cell) = (bin.add(piece, label, span), bin.cell);
        let has_room = !bin.is_overfull(&line.node, span);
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
        self.lines[pool].take_empty(cell, span, count.into())
    }

    fn take_free(&mut self, pool: PoolId, span: &Span, thousandths: i64) {
        self.journal.push((
            pool,
            Change::Free {
                span: span.clone(),
                thousandths,
            },
        ));
        self.lines[pool].take_free(span, thousandths);
    }

    /// Takes back the last reservation or attempt. A bin that it opened stays, with no length.
    pub fn undo(&mut self) {
        while let Some((pool, change)) = self.journal.pop() {
            let line = &mut self.lines[pool];
            match change {
                Change::Empty { cell, span, count } => {
                    _ = line.take_empty(cell, &span, -i64::from(count))
                }
                Change::Free { span, thousandths } => line.take_free(&span, -thousandths),
                Change::Item { bin, old_end } => {
                    line.bins[bin].items.pop();
                    line.bins[bin].span.end = old_end;
                }
            }
        }
    }

    /// Real nodes for the last reservation, which is from now until `end`.
    pub fn nodes_for_last(&self, cluster: &Cluster<'_>, end: Micros) -> Vec<(PoolId, Word)> {
        let mut nodes: Vec<(PoolId, Word)> = Vec::new();
        for &(pool, ref change) in &self.journal {
            let line = &self.lines[pool];
            match change {
                Change::Item { bin, .. } => {
                    nodes.extend(line.bins[*bin].node.map(|node| (pool, Word::of(node))))
                }
                Change::Empty { cell, span, count } if span.start == cluster.now => {
                    let mut needed = *count;
                    for mut word in cluster.capacity[pool]
                        .whole()
                        .words_in(line.nodes_of(*cell))
                    {
                        for (_, gone) in cluster
                            .notices
                            .barring(end)
                            .chain(nodes.iter().copied())
                            .filter(|(own, _)| *own == pool)
                        {
                            word = word.masked(if gone.index == word.index {
                                !gone.bits
                            } else {
                                u64::MAX
                            });
                        }
                        let word = word.lowest(needed);
                        needed -= word.count();
                        nodes.extend((word.bits != 0).then_some((pool, word)));
                    }
                }
                _ => {}
            }
        }
        nodes
    }
}
