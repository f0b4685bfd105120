//! The tightest domain, then the nodes with the fewest unused accelerators that suffice, then the lowest.

use smallvec::SmallVec;

use super::{DomainChoice, Offer, Placement};
use crate::cluster::Word;

pub struct BestFit;

impl Placement for BestFit {
    fn place(&self, offer: &mut Offer<'_>) {
        match offer.region.pools {
            _ if offer.is_whole => {}
            &[pool] if offer.needed == 1 => {
                let nodes = offer.region.nodes.clone();
                if let Some(node) = offer.room.pool(pool).first_mixed(nodes, offer.piece) {
                    return offer.take_lowest(pool, Word::of(node));
                }
            }
            _ => take_mixed(offer),
        }
        for &pool in offer.region.pools {
            offer.take_idle(pool);
        }
    }

    fn domain(&self) -> DomainChoice {
        DomainChoice::Tightest
    }
}

#[inline(never)]
fn take_mixed(offer: &mut Offer<'_>) {
    let mut nodes = SmallVec::<[_; 8]>::new();
    for &pool in offer.region.pools {
        let tightest = offer.mixed_nodes(pool).take(offer.needed as usize);
        nodes.extend(tightest.map(|node| (pool, node)));
    }
    nodes.sort_by_key(|&(pool, node)| offer.room.pool(pool).capacity.unused_on(node));
    for (pool, node) in nodes {
        offer.take_lowest(pool, Word::of(node));
    }
}
