//! The emptiest nodes, one from each of the smallest topology domains in turn.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{DomainChoice, FreeNode, Offer, Placement};
use crate::cluster::{PoolRoom, Word, count_step};
use crate::model::Amount;

pub struct Spread;

impl Placement for Spread {
    fn place(&self, offer: &mut Offer<'_>) {
        if let &[pool] = offer.region.pools {
            let room = offer.room.pool(pool);
            if room.capacity.levels().is_empty()
                && room.count_idle(offer.region.nodes.clone()) >= offer.needed
            {
                return offer.take_idle(pool);
            }
            if offer.needed == 1 && offer.piece.amount.0 > 0 && !room.capacity.has_shares() {
                let node = emptiest_node(room, offer);
                return offer.take_from(pool, node.into_iter().map(Word::of));
            }
        }
        let mut nodes = offer.nodes();
        // A node whose accelerators are all free may still have jobs that hold none.
        let is_idle = |node: &FreeNode| {
            offer
                .room
                .pool(node.pool)
                .count_idle(node.node..node.node + 1)
        };
        nodes.sort_by_cached_key(|node| Reverse((node.free, is_idle(node))));
        let mut turns = BTreeMap::new();
        let mut ranked = Vec::with_capacity(nodes.len());
        for node in nodes {
            let domain = domain_of(offer.room.pool(node.pool), node.node);
            let domain = domain.map(|(domain, free)| (node.pool, domain, free));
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

/// The node's smallest domain, and what is free in it.
fn domain_of(room: PoolRoom<'_>, node: u32) -> Option<(u32, Amount)> {
    count_step();
    let domain = node / room.capacity.levels().first()?.0;
    Some((domain, room.free_in_domain(0, domain)))
}

/// The same choice for one node, without sorting them all. It goes through them from the emptiest,
/// and stops at the first whose domain is as empty as any.
fn emptiest_node(room: PoolRoom<'_>, offer: &Offer<'_>) -> Option<u32> {
    let nodes = offer.region.nodes.clone();
    let most = room.capacity.levels().first().and_then(|(size, free)| {
        let domains =
            (nodes.start / size) as usize..free.len().min(nodes.end.div_ceil(*size) as usize);
        free[domains].iter().copied().max()
    });
    let mixed = Vec::from_iter(room.mixed_by_unused(nodes.clone(), offer.piece));
    let idle = room.idle(nodes).flat_map(Word::nodes);
    let mut best = None;
    for node in idle.chain(mixed.into_iter().rev().flatten()) {
        let free = domain_of(room, node).map(|(_, free)| free);
        if free == most {
            return Some(node);
        }
        if best.is_none_or(|(best, _)| free > best) {
            best = Some((free, node));
        }
    }
    best.map(|(_, node)| node)
}
