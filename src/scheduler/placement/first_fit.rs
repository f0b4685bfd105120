//! The lowest-numbered nodes.

use super::{Offer, Placement};
use crate::cluster::Word;

pub struct FirstFit;

impl Placement for FirstFit {
    fn place(&self, offer: &mut Offer<'_>) {
        for &pool in offer.region.pools {
            if offer.is_whole {
                offer.take_from(pool, offer.empty_nodes(pool));
                continue;
            }
            let split = offer.capacity[pool].lowest_split_with_room(
                offer.region.nodes.clone(),
                offer.piece,
                offer.needed,
            );
            let lowest = offer
                .empty_nodes(pool)
                .flat_map(Word::nodes)
                .take(offer.needed as usize)
                .chain(split);
            if offer.needed == 1 {
                offer.take_from(pool, lowest.min().into_iter().map(Word::of));
            } else {
                let mut nodes: Vec<u32> = lowest.collect();
                nodes.sort_unstable();
                offer.take_from(pool, nodes.into_iter().map(Word::of));
            }
        }
    }
}
