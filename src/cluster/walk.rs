//! Going through the queue in order, by merging its lanes.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Slot;
use super::queue::{Head, LaneId, Queue};
use super::rank::Rank;
use super::treap::Filter;
use crate::model::Amount;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Visit {
    pub rank: Rank,
    pub lane: LaneId,
    pub slot: Slot,
    /// Whether it is the first of its lane.
    pub is_head: bool,
}

/// Visits the first job of each lane. A lane is left out from then on, unless it is given to
/// [`Self::go_on`] or its first job leaves the queue.
#[derive(Debug, Default)]
pub struct Walk {
    /// In the queue's heads.
    position: usize,
    later: BinaryHeap<Reverse<Visit>>,
    last: Option<Rank>,
}

impl Walk {
    pub fn restart(&mut self) {
        self.position = 0;
        self.later.clear();
        self.last = None;
    }

    /// The next job ahead of `before`, passing over lanes whose jobs are larger than `largest`. It may
    /// have left the queue since the walk noted it.
    #[inline(always)]
    pub fn next(&mut self, queue: &Queue, before: Rank, largest: Amount) -> Option<Visit> {
        let heads = queue.heads();
        while heads
            .get(self.position)
            .is_some_and(|head| head.size > largest)
        {
            self.position += 1;
        }
        let head = heads.get(self.position).map(|head| Visit {
            rank: head.rank,
            lane: head.lane,
            slot: head.slot,
            is_head: true,
        });
        let later = self.later.peek().map(|later| later.0);
        let visit = match (head, later) {
            (Some(head), Some(later)) if later.rank < head.rank => later,
            _ => head.or(later)?,
        };
        if visit.rank >= before {
            return None;
        }
        if visit.is_head {
            self.position += 1;
        }
        if later.is_some_and(|later| later.rank == visit.rank) {
            self.drop_noted(visit.rank);
        }
        self.last = Some(visit.rank);
        Some(visit)
    }

    /// A job that was noted may since have become the first of its lane, and is visited only once.
    #[inline(never)]
    fn drop_noted(&mut self, rank: Rank) {
        while self.later.peek().is_some_and(|later| later.0.rank == rank) {
            self.later.pop();
        }
    }

    /// The rank of the job that would be visited next.
    pub fn peek(&self, queue: &Queue) -> Rank {
        let head = queue.heads().get(self.position).map(|head| head.rank);
        let later = self.later.peek().map(|later| later.0.rank);
        head.into_iter().chain(later).min().unwrap_or(Rank::LAST)
    }

    /// The lanes that it would yet visit ahead of `before`, in no useful order.
    pub fn lanes_ahead(&self, queue: &Queue, before: Rank) -> impl Iterator<Item = LaneId> {
        let heads = queue.heads_before(before).get(self.position..);
        let later = self.later.iter().filter(move |later| later.0.rank < before);
        (heads.unwrap_or_default().iter().rev().map(|head| head.lane))
            .chain(later.map(|later| later.0.lane))
    }

    /// Will visit the lane's first job after `after` that the filter picks.
    #[inline]
    pub fn go_on(&mut self, queue: &Queue, lane: LaneId, after: Rank, filter: &Filter) {
        if queue.may_have(lane, filter) {
            self.search_lane(queue, lane, after, filter);
        }
    }

    #[inline(never)]
    fn search_lane(&mut self, queue: &Queue, lane: LaneId, after: Rank, filter: &Filter) {
        if let Some((rank, slot)) = queue.next(lane, after, filter) {
            self.go_on_to(lane, rank, slot);
        }
    }

    /// Will visit this later job of a lane.
    pub fn go_on_to(&mut self, lane: LaneId, rank: Rank, slot: Slot) {
        self.later.push(Reverse(Visit {
            rank,
            lane,
            slot,
            is_head: false,
        }));
    }

    /// Begins after `rank`. Of the lanes that have a job up to there, it visits only `lanes`.
    pub fn skip_to(&mut self, queue: &Queue, rank: Rank, lanes: &mut Vec<LaneId>) {
        self.later.clear();
        self.last = Some(rank);
        self.position = queue.heads().partition_point(|head| head.rank <= rank);
        if self.position == 0 {
            return;
        }
        lanes.sort_unstable();
        lanes.dedup();
        for &lane in lanes.iter() {
            if (queue.first(lane)).is_some_and(|first| queue.rank(lane, first) <= rank) {
                self.go_on(queue, lane, rank, &Filter::ALL);
            }
        }
    }

    /// Takes back [`Self::go_on`] for these lanes, which must be sorted.
    pub fn drop_lanes(&mut self, lanes: &[LaneId]) {
        self.later
            .retain(|visit| lanes.binary_search(&visit.0.lane).is_err());
    }

    /// Finds its place again after a job has left the queue. If that job was yet to be visited, it still is.
    pub fn resume(&mut self, queue: &Queue) {
        let heads = queue.heads();
        let is_passed = |head: &Head| Some(head.rank) <= self.last;
        // The place has seldom moved by more than one.
        let near = self.position.min(heads.len());
        let back = heads[..near].iter().rposition(is_passed);
        let passed = back.map_or(0, |place| place + 1);
        self.position = passed
            + heads[passed..]
                .iter()
                .take_while(|head| is_passed(head))
                .count();
    }
}
