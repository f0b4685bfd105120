//! Slurm's least-loaded nodes: those with the most free accelerators, then the lowest.

use std::cmp::Reverse;

use super::{Offer, Placement};
use crate::cluster::Word;

pub struct LeastLoaded;

impl Placement for LeastLoaded {
    fn place(&self, offer: &mut Offer<'_>) {
        for &pool in offer.region.pools {
            offer.take_idle(pool);
        }
        if offer.needed == 0 {
            return;
        }
        let mut mixed = Vec::new();
        for &pool in offer.region.pools {
            let free = |node| offer.room.pool(pool).capacity.free_on(Word::of(node));
            mixed.extend(
                offer
                    .mixed_nodes(pool)
                    .map(|node| (Reverse(free(node)), pool, node)),
            );
        }
        mixed.sort_unstable();
        mixed
            .into_iter()
            .for_each(|(_, pool, node)| offer.take_lowest(pool, Word::of(node)));
    }
}
