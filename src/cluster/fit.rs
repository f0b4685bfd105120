//! The one rule for what fits. Rejection, backfill, eviction, autoscaling and `explain` all use it.

use std::ops::Range;

use super::shape::{Blocks, Piece, Shape};
use crate::model::PoolId;

/// Free room: at this moment, at a later one, or throughout a stretch of time.
pub trait Space {
    fn pool_nodes(&self, pool: PoolId) -> u32;

    /// How many of these nodes are wholly free.
    fn whole(&self, pool: PoolId, nodes: Range<u32>) -> u32;

    /// For each of these nodes that is partly held and has room for `piece`, how many times it has.
    fn places<'a>(
        &'a self,
        pool: PoolId,
        nodes: Range<u32>,
        piece: &'a Piece,
    ) -> impl Iterator<Item = u64> + 'a;

    /// Whether any of these nodes has room for `piece`.
    fn has_place(&self, pool: PoolId, nodes: Range<u32>, piece: &Piece) -> bool {
        self.whole(pool, nodes.clone()) > 0 || self.places(pool, nodes, piece).next().is_some()
    }

    /// Whether the accelerators alone rule the shape out; a shortcut, which may always say no.
    fn lacks(&self, _pools: &[PoolId], _shape: &Shape) -> bool {
        false
    }

    #[inline]
    fn fits(&self, pools: &[PoolId], shape: &Shape) -> bool {
        match *pools {
            [pool] if shape.is_plain() => self.whole(pool, 0..u32::MAX) >= shape.whole_nodes(),
            _ if shape.is_one_part() => {
                (pools.iter()).any(|&pool| self.has_place(pool, 0..u32::MAX, &shape.small.piece))
            }
            _ => self.fits_by_region(pools, shape),
        }
    }

    #[inline(never)]
    fn fits_by_region(&self, pools: &[PoolId], shape: &Shape) -> bool {
        if self.lacks(pools, shape) {
            return false;
        }
        let Some((level, size)) = shape.within else {
            return self.slices_in(&Region::all(pools), shape, shape.slices) >= shape.slices;
        };
        let mut missing = shape.slices;
        for pool in pools.chunks(1) {
            for domain in self.domains_for(pool[0], (level, size), shape) {
                missing -= self.slices_in(&Region::domain(pool, domain, size), shape, missing);
                if missing == 0 {
                    return true;
                }
            }
        }
        false
    }

    /// The domains of a level, of so many nodes each. It may leave out those that cannot hold a slice.
    fn domains_for(
        &self,
        pool: PoolId,
        (_level, size): (usize, u32),
        _shape: &Shape,
    ) -> impl Iterator<Item = u32> {
        0..self.pool_nodes(pool).div_ceil(size)
    }

    /// The regions that the shape's slices may not straddle.
    fn regions<'a, 'p>(
        &'a self,
        pools: &'p [PoolId],
        shape: &Shape,
    ) -> impl Iterator<Item = Region<'p>> + use<'a, 'p, Self> {
        let anywhere = shape.within.is_none().then(|| Region::all(pools));
        let domains = shape.within.into_iter().flat_map(move |(_, size)| {
            pools.chunks(1).flat_map(move |pool| {
                (0..self.pool_nodes(pool[0]).div_ceil(size))
                    .map(move |domain| Region::domain(pool, domain, size))
            })
        });
        anywhere.into_iter().chain(domains)
    }

    /// How many slices fit in one region, counting no further than `wanted`.
    #[inline]
    fn slices_in(&self, region: &Region<'_>, shape: &Shape, wanted: u32) -> u32 {
        let nodes = region.nodes.clone();
        match (region.pools, shape.large.count, shape.small.count) {
            _ if shape.blocks.is_some() => self.count_slices(region, shape, wanted),
            (&[pool], 0, _) if wanted == 1 => {
                self.has_place(pool, nodes, &shape.small.piece).into()
            }
            (&[pool], large, 0) if shape.is_whole(&shape.large.piece) => {
                wanted.min(self.whole(pool, nodes) / large)
            }
            _ => self.count_slices(region, shape, wanted),
        }
    }

    /// The same for any shape.
    #[inline(never)]
    fn count_slices(&self, region: &Region<'_>, shape: &Shape, wanted: u32) -> u32 {
        if let Some(blocks) = shape.blocks {
            let needed = wanted as usize * blocks.per_slice as usize;
            return self.free_blocks(region, shape, blocks).take(needed).count() as u32
                / blocks.per_slice;
        }
        let whole: u64 = region
            .pools
            .iter()
            .map(|&pool| u64::from(self.whole(pool, region.nodes.clone())))
            .sum();
        let (large, small, wanted) = (
            u64::from(shape.large.count),
            u64::from(shape.small.count),
            u64::from(wanted),
        );
        if whole >= wanted * (large + small) {
            return wanted as u32;
        }
        let places = |piece| {
            region
                .pools
                .iter()
                .flat_map(move |&pool| self.places(pool, region.nodes.clone(), piece))
        };
        let packed = || {
            let by_whole = whole.checked_div(large).unwrap_or(u64::MAX).min(wanted);
            if small == 0 || by_whole == 0 {
                return by_whole;
            }
            // m slices leave whole − m × large empty nodes, so m ≤ on_mixed + (whole − m × large) × each.
            let piece = &shape.small.piece;
            let on_mixed: u64 = places(piece).take(by_whole as usize).sum();
            if on_mixed >= by_whole {
                return by_whole;
            }
            let each = piece
                .places_in(shape.node.amount)
                .min(piece.cpu_mem.places_in(shape.node.cpu_mem));
            by_whole.min((on_mixed + whole * each) / (1 + large * each))
        };
        let apart = || {
            // A node with room for a large piece has room for a small one.
            let by = |piece, count: u64| {
                (whole + places(piece).take((wanted * count) as usize).count() as u64) / count
            };
            let by_large = by(&shape.large.piece, large);
            if small == 0 {
                by_large
            } else {
                by_large.min(by(&shape.small.piece, large + small))
            }
        };
        let slices = if !shape.packs {
            apart()
        } else if large == 0 || shape.is_whole(&shape.large.piece) {
            packed()
        } else {
            // Its large pieces may also join jobs that have no accelerator.
            packed().max(apart())
        };
        slices.min(wanted) as u32
    }

    /// The wholly free blocks of a wired shape, lowest first.
    fn free_blocks<'a>(
        &'a self,
        region: &'a Region<'a>,
        shape: &Shape,
        blocks: Blocks,
    ) -> impl Iterator<Item = (PoolId, Range<u32>)> + use<'a, Self> {
        let start = region.nodes.start;
        let origin = shape.within.map_or(0, |(_, size)| start / size * size);
        let first = origin + (start - origin).next_multiple_of(blocks.nodes);
        region.pools.iter().flat_map(move |&pool| {
            let count = region
                .nodes
                .end
                .min(self.pool_nodes(pool))
                .saturating_sub(first)
                / blocks.nodes;
            let all = (0..count)
                .map(move |block| first + block * blocks.nodes..first + (block + 1) * blocks.nodes);
            all.filter(move |nodes| self.whole(pool, nodes.clone()) == blocks.nodes)
                .map(move |nodes| (pool, nodes))
        })
    }
}

/// The same range of nodes in each of some pools. It may reach past a pool's last node.
#[derive(Clone, Debug)]
pub struct Region<'a> {
    pub pools: &'a [PoolId],
    pub nodes: Range<u32>,
}

impl<'a> Region<'a> {
    pub fn all(pools: &'a [PoolId]) -> Self {
        Self {
            pools,
            nodes: 0..u32::MAX,
        }
    }

    pub fn domain(pool: &'a [PoolId], domain: u32, size: u32) -> Self {
        Self {
            pools: pool,
            nodes: domain * size..(domain + 1).saturating_mul(size),
        }
    }
}
