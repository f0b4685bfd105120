//! The tightest domain, then the nodes with the fewest unused accelerators that suffice, then the lowest.

use super::{DomainChoice, Offer, Placement};
use crate::cluster::Word;

pub struct BestFit;

impl Placement for BestFit {
    fn place(&self, offer: &mut Offer<'_>) {
        if !offer.is_whole {
            for &pool in offer.region.pools {
                offer.take_from(pool, offer.split_nodes(pool).map(Word::of));
            }
        }
        for &pool in offer.region.pools {
            offer.take_from(pool, offer.empty_nodes(pool));
        }
    }

    fn domain(&self) -> DomainChoice {
        DomainChoice::Tightest
    }
}
