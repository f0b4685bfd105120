//! The emptiest nodes, one from each of the smallest topology domains in turn.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{DomainChoice, Offer, Placement};
use crate::cluster::Word;

pub struct Spread;

impl Placement for Spread {
    fn place(&self, offer: &mut Offer<'_>) {
        if let &[pool] = offer.region.pools
            && offer.pools[pool].topology.is_empty()
            && offer.capacity[pool].whole_in(offer.region.nodes.clone()) >= offer.needed
        {
            return offer.take_from(pool, offer.empty_nodes(pool));
        }
        let mut nodes = offer.nodes();
        nodes.sort_by_key(|node| Reverse(node.free));
        let mut turns = BTreeMap::new();
        let mut ranked = Vec::with_capacity(nodes.len());
        for node in nodes {
            let level = offer.capacity[node.pool].levels().first();
            let domain = level.map(|(size, free)| {
                (
                    node.pool,
                    node.node / size,
                    free[(node.node / size) as usize],
                )
            });
            let turn = turns.entry(domain).or_insert(0u32);
            *turn += 1;
            ranked.push(((*turn, Reverse(domain.map(|domain| domain.2))), node));
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        ranked.truncate(offer.needed as usize);
        ranked.sort_by_key(|(_, node)| node.number());
        ranked
            .iter()
            .for_each(|(_, node)| offer.take_lowest(node.pool, Word::of(node.node)));
    }

    fn domain(&self) -> DomainChoice {
        DomainChoice::Emptiest
    }
}
