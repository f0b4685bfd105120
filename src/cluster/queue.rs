//! The waiting jobs, in lanes of like jobs. The order of the whole queue is a merge of the lanes.

use foldhash::HashMap;

use super::Slot;
use super::kinds::KindId;
use super::lane::{Forest, Rank, Tree};
use crate::model::{Amount, Micros, Symbol};

pub type LaneId = u32;

/// What the jobs of a lane have in common. If one is refused, the reason often holds for them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LaneKey {
    pub kind: KindId,
    /// Only an account with a quota.
    pub account: Option<Symbol>,
    /// The order may add a term of its own to the keys of each group.
    pub group: u32,
    /// Only where eviction is on.
    pub priority: i64,
}

#[derive(Debug)]
struct Lane {
    key: LaneKey,
    term: i64,
    tree: Tree,
    first: Option<Slot>,
    size: Amount,
}

/// The first job of a lane.
#[derive(Clone, Copy, Debug)]
pub struct Head {
    pub rank: Rank,
    pub size: Amount,
    pub lane: LaneId,
    pub slot: Slot,
}

/// Where a waiting job is filed.
#[derive(Clone, Copy, Debug)]
pub struct Filing {
    pub key: LaneKey,
    pub rank: Rank,
    /// The order's present term for the key's group.
    pub term: i64,
    pub size: Amount,
    /// No attempt of it would be expected to end sooner than this.
    pub length: Micros,
}

#[derive(Debug, Default)]
pub struct Queue {
    forest: Forest,
    lanes: Vec<Lane>,
    by_key: HashMap<LaneKey, LaneId>,
    /// By kind, the lane that was last used; it spares most hashing.
    last_lanes: Vec<LaneId>,
    /// In order.
    heads: Vec<Head>,
}

impl Queue {
    /// The first job of each lane that has any, in order.
    pub fn heads(&self) -> &[Head] {
        &self.heads
    }

    pub fn key(&self, lane: LaneId) -> &LaneKey {
        &self.lanes[lane as usize].key
    }

    pub fn rank(&self, lane: LaneId, slot: Slot) -> Rank {
        self.forest
            .rank(slot)
            .shifted(self.lanes[lane as usize].term)
    }

    /// A waiting job's size, and the least that an attempt of it would be expected to last.
    pub fn extent(&self, lane: LaneId, slot: Slot) -> (Amount, Micros) {
        (self.lanes[lane as usize].size, self.forest.length(slot))
    }

    /// How many of the lane's jobs rank before `rank`.
    pub fn count_before(&self, lane: LaneId, rank: Rank) -> u32 {
        let own = &self.lanes[lane as usize];
        self.forest
            .count_before(own.tree, rank.shifted(own.term.wrapping_neg()))
    }

    /// The heads that rank before `rank`.
    pub fn heads_before(&self, rank: Rank) -> &[Head] {
        // Most jobs join at the back and leave from the front.
        match &self.heads[..] {
            [first, ..] if rank <= first.rank => &[],
            all @ [.., last] if last.rank < rank => all,
            all => &all[..all.partition_point(|head| head.rank < rank)],
        }
    }

    /// The lane's first job after `after` whose length is at most `limit`.
    pub fn next(&self, lane: LaneId, after: Rank, limit: Micros) -> Option<(Rank, Slot)> {
        let own = &self.lanes[lane as usize];
        let slot = self
            .forest
            .next(own.tree, after.shifted(own.term.wrapping_neg()), limit)?;
        Some((self.rank(lane, slot), slot))
    }

    pub fn insert(&mut self, slot: Slot, filing: &Filing) -> LaneId {
        let id = self.lane_for(filing.key);
        let lane = &mut self.lanes[id as usize];
        (lane.term, lane.size) = (filing.term, filing.size);
        let first = lane.first;
        lane.tree = self
            .forest
            .insert(lane.tree, slot, filing.rank, filing.length);
        if first.is_none_or(|first| filing.rank < self.forest.rank(first)) {
            self.replace_head(id, Some(slot));
        }
        id
    }

    pub fn remove(&mut self, id: LaneId, slot: Slot) {
        let lane = &mut self.lanes[id as usize];
        lane.tree = self.forest.remove(lane.tree, slot);
        if lane.first == Some(slot) {
            let next = self.forest.first(lane.tree);
            self.replace_head(id, next);
        }
    }

    /// Takes the order's new term for each group.
    pub fn set_terms(&mut self, term_of: impl Fn(u32) -> i64) {
        for head in &mut self.heads {
            let lane = &mut self.lanes[head.lane as usize];
            lane.term = term_of(lane.key.group);
            head.rank = self.forest.rank(head.slot).shifted(lane.term);
        }
        self.heads.sort_unstable_by_key(|head| head.rank);
    }

    fn lane_for(&mut self, key: LaneKey) -> LaneId {
        let kind = key.kind as usize;
        if self.last_lanes.len() <= kind {
            self.last_lanes.resize(kind + 1, LaneId::MAX);
        }
        if self
            .lanes
            .get(self.last_lanes[kind] as usize)
            .is_none_or(|lane| lane.key != key)
        {
            self.last_lanes[kind] = *self.by_key.entry(key).or_insert_with(|| {
                self.lanes.push(Lane {
                    key,
                    term: 0,
                    tree: Tree::EMPTY,
                    first: None,
                    size: Amount(0),
                });
                (self.lanes.len() - 1) as LaneId
            });
        }
        self.last_lanes[kind]
    }

    fn replace_head(&mut self, lane: LaneId, new: Option<Slot>) {
        let own = &mut self.lanes[lane as usize];
        let (old, size) = (std::mem::replace(&mut own.first, new), own.size);
        let place_of = |slot| self.heads_before(self.rank(lane, slot)).len();
        let head = new.map(|slot| Head {
            rank: self.rank(lane, slot),
            size,
            lane,
            slot,
        });
        match (
            old.map(place_of),
            head.map(|head| (head, place_of(head.slot))),
        ) {
            (Some(from), Some((head, to))) if to == from || to == from + 1 => {
                self.heads[from] = head
            }
            (from, to) => {
                if let Some(from) = from {
                    self.heads.remove(from);
                }
                if let Some((head, to)) = to {
                    self.heads
                        .insert(to - usize::from(from.is_some_and(|from| from < to)), head);
                }
            }
        }
    }
}
