//! Slurm's choice: the lowest nodes of the shortest run of consecutive nodes that is long enough.
//! While none is, it takes the longest whole.

use std::cmp::Reverse;
use std::ops::Range;

use super::{Offer, Placement};
use crate::cluster::Word;
use crate::model::PoolId;

pub struct Consecutive;

impl Placement for Consecutive {
    fn place(&self, offer: &mut Offer<'_>) {
        if let &[pool] = offer.region.pools
            && offer.is_whole
            && offer.capacity[pool].whole_in(offer.region.nodes.clone()) == offer.needed
        {
            // There is no choice, as is usual at a booking's earliest start.
            return offer.take_from(pool, offer.empty_nodes(pool));
        }
        let mut runs = runs(offer);
        let shortest_for = |runs: &[(PoolId, Range<u32>)], needed: u32| {
            runs.iter()
                .filter(|run| run.1.len() >= needed as usize)
                .min_by_key(|run| run.1.len())
                .cloned()
        };
        if let Some((pool, run)) = shortest_for(&runs, offer.needed) {
            return offer.take_range(pool, run);
        }
        runs.sort_by_key(|run| Reverse(run.1.len()));
        for (place, (pool, run)) in runs.iter().enumerate() {
            if run.len() < offer.needed as usize {
                offer.take_range(*pool, run.clone());
            } else if let Some((pool, run)) = shortest_for(&runs[place..], offer.needed) {
                return offer.take_range(pool, run);
            }
        }
    }
}

/// The runs of nodes on offer, lowest first.
fn runs(offer: &Offer<'_>) -> Vec<(PoolId, Range<u32>)> {
    let mut runs: Vec<(PoolId, Range<u32>)> = Vec::new();
    for &pool in offer.region.pools {
        runs.extend(
            offer
                .empty_nodes(pool)
                .flat_map(Word::runs)
                .map(|run| (pool, run)),
        );
        if !offer.is_whole {
            runs.extend(offer.split_nodes(pool).map(|node| (pool, node..node + 1)));
        }
    }
    runs.sort_by_key(|(pool, run)| (*pool, run.start));
    runs.dedup_by(|next, run| {
        let joins = (next.0, next.1.start) == (run.0, run.1.end);
        if joins {
            run.1.end = next.1.end;
        }
        joins
    });
    runs
}
