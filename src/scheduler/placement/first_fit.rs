//! The lowest-numbered nodes.

use super::{Offer, Placement};
use crate::cluster::Word;

pub struct FirstFit;

impl Placement for FirstFit {
    fn place(&self, offer: &mut Offer<'_>) {
        for &pool in offer.region.pools {
            if offer.is_whole {
                offer.take_idle(pool);
                continue;
            }
            // The lowest nodes of all are among the lowest of each of these lists.
            let (room, nodes) = (offer.room.pool(pool), offer.region.nodes.clone());
            let needed = offer.needed as usize;
            let mixed = room.mixed_by_unused(nodes.clone(), offer.piece);
            let lowest = (offer.idle_nodes(pool).flat_map(Word::nodes).take(needed))
                .chain(room.full_with_room(nodes, offer.piece).take(needed))
                .chain(mixed.flat_map(|nodes| nodes.take(needed)));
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
