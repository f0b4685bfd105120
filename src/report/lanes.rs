//! Sets side by side the attempts that share a node.
//!
//! The engine counts a node's accelerators and does not number them, but a picture must put each
//! attempt somewhere.

use std::cmp::Reverse;
use std::ops::Range;

use foldhash::HashMap;

use super::node_names::joined;
use crate::model::{Amount, Micros, NodeId, Pool};

/// By node, when each lane was last left.
#[derive(Default)]
pub struct Lanes(HashMap<NodeId, Vec<Micros>>);

impl Lanes {
    /// Takes `count` of a node's lanes, of which there may be `most`, and returns them in order.
    ///
    /// Calls must come in the order of their ends. Taking the lanes that were left last then never
    /// needs more of them than are in use at once; if that is over `most`, some are shared.
    pub fn take(&mut self, node: NodeId, count: u32, most: u32, time: &Range<Micros>) -> Vec<u32> {
        let left = self.0.entry(node).or_default();
        let free = left.iter().filter(|left| **left <= time.start).count();
        let needed = left.len() + (count as usize).saturating_sub(free);
        left.resize(needed.min(most as usize), Micros(-1));
        let mut lanes: Vec<u32> = (0..left.len() as u32).collect();
        lanes.sort_by_key(|lane| match left[*lane as usize] {
            left if left <= time.start => (Micros::ZERO, Reverse(left)),
            left => (left, Reverse(left)),
        });
        lanes.truncate(count as usize);
        lanes.sort_unstable();
        for lane in &lanes {
            left[*lane as usize] = time.end;
        }
        lanes
    }

    /// The accelerators, numbered from 0 within `pool`, of `per_node` on each of `nodes`. A share
    /// of an accelerator counts as all of it.
    pub fn accelerators(
        &mut self,
        pool: &Pool,
        nodes: Range<NodeId>,
        per_node: Amount,
        time: &Range<Micros>,
    ) -> Vec<Range<u32>> {
        let size = pool.accelerators_per_node;
        let first_of = |node: NodeId| (node - pool.first_node) * size;
        if per_node == pool.node_size() {
            return Vec::from([first_of(nodes.start)..first_of(nodes.end); 1]);
        }
        let count = per_node.0.div_ceil(Amount::UNIT) as u32;
        let each = nodes.flat_map(|node| {
            let lanes = self.take(node, count, size, time).into_iter();
            lanes.map(move |lane| first_of(node) + lane..first_of(node) + lane + 1)
        });
        joined(each).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_attempt_finds_the_lane_that_short_ones_left_alone() {
        let mut lanes = Lanes::default();
        let mut take = |start, end| lanes.take(0, 1, 2, &(Micros(start)..Micros(end)));
        assert_eq!(take(0, 2), [0]);
        assert_eq!(take(1, 4), [1]);
        // Lane 0 is free too, but the next attempt, which began at 3, fits only there.
        assert_eq!(take(5, 6), [1]);
        assert_eq!(take(3, 7), [0]);
    }
}
