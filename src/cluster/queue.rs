//! The waiting jobs, in lanes of like jobs. The order of the whole queue is a merge of the lanes.

use foldhash::HashMap;

use super::Slot;
use super::classes::ClassId;
use super::limits::LimitSet;
use super::rank::{Rank, Term};
use super::shape::CpuMem;
use super::treap::{Filter, Needs, Treaps, Tree};
use crate::model::{Amount, Micros, QosId, Symbol};

pub type LaneId = u32;

/// What the jobs of a lane have in common: all that bears on a start but their [`Needs`]. So the
/// reason for which one is refused often holds for the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LaneKey {
    pub class: ClassId,
    pub limits: LimitSet,
    /// As far as one of those limits counts them, or the scheduler wants lanes of like CPUs.
    pub cpu_mem: CpuMem,
    pub group: Group,
    /// Only where eviction is on.
    pub priority: (i64, Option<QosId>),
    /// These two only where backfill looks at so many jobs of each.
    pub array: Option<u64>,
    pub user: Option<Symbol>,
}

/// Jobs to which the order gives one [`Term`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Group {
    pub id: u32,
    /// Under multifactor priority: the bits of the points that never change, and for jobs that did not
    /// become eligible when they were submitted, when they did.
    pub points: u64,
    pub cohort: Micros,
}

#[derive(Debug)]
struct Lane {
    key: LaneKey,
    term: Term,
    tree: Tree,
    first: Option<Slot>,
    size: Amount,
    /// None of its jobs needs more.
    most: CpuMem,
}

impl Lane {
    /// A job's place in the whole queue, from its place in the lane.
    #[inline]
    fn in_queue(&self, rank: Rank) -> Rank {
        self.term.apply(rank)
    }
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
    pub term: Term,
    pub size: Amount,
    pub needs: Needs,
}

#[derive(Debug, Default)]
pub struct Queue {
    treaps: Treaps,
    lanes: Vec<Lane>,
    by_key: HashMap<LaneKey, LaneId>,
    /// The lanes that are not in `by_key`.
    vacant: Vec<LaneId>,
    /// By class, the lane that was last used; it spares most hashing.
    last_lanes: Vec<LaneId>,
    length: u32,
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

    pub fn is_empty(&self) -> bool {
        self.heads.is_empty()
    }

    pub fn len(&self) -> u32 {
        self.length
    }

    /// Whether any job ranks before `rank`.
    #[inline]
    pub fn has_any_before(&self, rank: Rank) -> bool {
        self.heads.first().is_some_and(|first| first.rank < rank)
    }

    #[inline]
    pub fn rank(&self, lane: LaneId, slot: Slot) -> Rank {
        self.lanes[lane as usize].in_queue(self.treaps.rank(slot))
    }

    pub fn first(&self, lane: LaneId) -> Option<Slot> {
        self.lanes[lane as usize].first
    }

    /// A waiting job's size, and the least that an attempt of it would be expected to last.
    pub fn extent(&self, lane: LaneId, slot: Slot) -> (Amount, Micros) {
        (self.lanes[lane as usize].size, self.treaps.length(slot))
    }

    /// No job of the lane needs more CPUs or memory.
    pub fn most_needed(&self, lane: LaneId) -> CpuMem {
        self.lanes[lane as usize].most
    }

    /// A waiting job's length, if it is known to be the same wherever it is placed.
    #[inline]
    pub fn fixed_length(&self, slot: Slot) -> Option<Micros> {
        self.treaps.fixed_length(slot)
    }

    /// The least that an attempt of any of the lane's jobs would be expected to last.
    #[inline]
    pub fn shortest(&self, lane: LaneId) -> Micros {
        self.treaps.shortest(self.lanes[lane as usize].tree)
    }

    /// How many of the lane's jobs rank before `rank`.
    pub fn count_before(&self, lane: LaneId, rank: Rank) -> u32 {
        let lane = &self.lanes[lane as usize];
        match lane.term {
            _ if rank == Rank::LAST => self.treaps.count(lane.tree),
            Term::Add(0) => self.treaps.count_until(lane.tree, |job| job >= rank),
            _ => (self.treaps).count_until(lane.tree, |job| lane.in_queue(job) >= rank),
        }
    }

    /// The heads that rank before `rank`.
    #[inline]
    pub fn heads_before(&self, rank: Rank) -> &[Head] {
        // Most jobs join at the back and leave from the front.
        match &self.heads[..] {
            [first, ..] if rank <= first.rank => &[],
            all @ [.., last] if last.rank < rank => all,
            all => &all[..all.partition_point(|head| head.rank < rank)],
        }
    }

    /// Whether the filter may pick any job of the lane.
    #[inline]
    pub fn may_have(&self, lane: LaneId, filter: &Filter) -> bool {
        !filter.less_than.is_none()
            || filter.shorter_than == Micros::NEVER
            || filter.shorter_than > self.shortest(lane)
    }

    /// The lane's first job after `after` that the filter picks.
    #[inline]
    pub fn next(&self, id: LaneId, after: Rank, filter: &Filter) -> Option<(Rank, Slot)> {
        let lane = &self.lanes[id as usize];
        let slot = match lane.term {
            Term::Add(0) => self.treaps.next(lane.tree, |job| job > after, filter),
            _ => (self.treaps).next(lane.tree, |job| lane.in_queue(job) > after, filter),
        }?;
        Some((self.rank(id, slot), slot))
    }

    /// A job and the identical ones that follow it in its lane and rank before `end`: their number,
    /// a rank from which the lane's other jobs follow, and the first of those.
    pub fn identical_run(&self, id: LaneId, slot: Slot, end: Rank) -> (u32, Rank, Option<Slot>) {
        /// A longer run is counted in the tree.
        const FOLLOWED: u32 = 6;
        let (lane, mut last) = (&self.lanes[id as usize], slot);
        for count in 1..=FOLLOWED {
            match self.treaps.after(last) {
                Some(next)
                    if self.treaps.are_identical(slot, next) && self.rank(id, next) < end =>
                {
                    last = next;
                }
                next => return (count, self.rank(id, last), next),
            }
        }
        let rank = self.rank(id, last);
        let range = (
            |job| lane.in_queue(job) > rank,
            |job| lane.in_queue(job) >= end,
        );
        let (count, next) = self.treaps.count_alike(lane.tree, range, slot);
        let end = next.map_or(end, |next| end.min(self.rank(id, next)));
        (1 + FOLLOWED + count, end.previous(), next)
    }

    /// Returns the job's lane, and its place in the whole queue.
    #[inline]
    pub fn insert(&mut self, slot: Slot, filing: &Filing) -> (LaneId, Rank) {
        let id = self.lane_for(&filing.key);
        let lane = &mut self.lanes[id as usize];
        lane.tree = (self.treaps).insert(lane.tree, slot, filing.rank, &filing.needs);
        self.length += 1;
        if let Some(first) = lane.first {
            let rank = lane.in_queue(filing.rank);
            lane.most = lane.most.at_least(filing.needs.cpu_mem);
            if filing.rank < self.treaps.rank(first) {
                self.replace_head(id, first, slot);
            }
            return (id, rank);
        }
        // A lane that has jobs keeps its term until the whole queue is put in order again.
        (lane.first, lane.term, lane.size) = (Some(slot), filing.term, filing.size);
        lane.most = filing.needs.cpu_mem;
        let head = Head {
            rank: lane.in_queue(filing.rank),
            size: lane.size,
            lane: id,
            slot,
        };
        self.heads.insert(self.heads_before(head.rank).len(), head);
        (id, head.rank)
    }

    #[inline]
    pub fn remove(&mut self, id: LaneId, slot: Slot) {
        let lane = &mut self.lanes[id as usize];
        lane.tree = self.treaps.remove(lane.tree, slot);
        self.length -= 1;
        if lane.first != Some(slot) {
            return;
        }
        if let Some(next) = self.treaps.after(slot) {
            return self.replace_head(id, slot, next);
        }
        lane.first = None;
        if self.heads.pop_if(|last| last.lane == id).is_none() {
            self.heads.remove(self.head_index(id, slot));
        }
    }

    /// Takes the order's new term for each group.
    pub fn set_terms(&mut self, term_of: impl Fn(&Group) -> Term) {
        for head in &mut self.heads {
            let lane = &mut self.lanes[head.lane as usize];
            lane.term = term_of(&lane.key.group);
            head.rank = lane.in_queue(self.treaps.rank(head.slot));
        }
        self.heads.sort_by_key(|head| head.rank);
    }

    #[inline]
    fn lane_for(&mut self, key: &LaneKey) -> LaneId {
        let is_its = |&id: &LaneId| (self.lanes.get(id as usize)).is_some_and(|it| it.key == *key);
        let last = self.last_lanes.get(key.class as usize).copied();
        last.filter(is_its).unwrap_or_else(|| self.look_up(*key))
    }

    #[inline(never)]
    fn look_up(&mut self, key: LaneKey) -> LaneId {
        let known = self.by_key.get(&key).copied();
        let (lane, class) = (
            known.unwrap_or_else(|| self.add_lane(key)),
            key.class as usize,
        );
        if self.last_lanes.len() <= class {
            self.last_lanes.resize(class + 1, LaneId::MAX);
        }
        self.last_lanes[class] = lane;
        lane
    }

    fn add_lane(&mut self, key: LaneKey) -> LaneId {
        // Each job array has a lane, so empty lanes must be used again.
        if self.by_key.len() > 2 * self.heads.len() + 4_096 {
            let empty =
                (self.by_key).extract_if(|_, lane| self.lanes[*lane as usize].first.is_none());
            self.vacant.extend(empty.map(|(_, lane)| lane));
            self.vacant.sort_unstable();
            self.last_lanes.clear();
        }
        let lane = Lane {
            key,
            term: Term::Add(0),
            tree: Tree::EMPTY,
            first: None,
            size: Amount(0),
            most: CpuMem::default(),
        };
        let id = self.vacant.pop().unwrap_or(self.lanes.len() as LaneId);
        match self.lanes.get_mut(id as usize) {
            Some(vacant) => *vacant = lane,
            None => self.lanes.push(lane),
        }
        self.by_key.insert(key, id);
        id
    }

    /// Where in `heads` a job of the lane is or would be.
    #[inline(never)]
    fn head_index(&self, lane: LaneId, slot: Slot) -> usize {
        self.heads_before(self.rank(lane, slot)).len()
    }

    #[inline(never)]
    fn replace_head(&mut self, lane: LaneId, old: Slot, new: Slot) {
        self.lanes[lane as usize].first = Some(new);
        let (from, rank) = (self.head_index(lane, old), self.rank(lane, new));
        let head = Head {
            rank,
            slot: new,
            ..self.heads[from]
        };
        let mut to = self.heads_before(rank).len();
        if to > from {
            to -= 1;
            self.heads.copy_within(from + 1..=to, from);
        } else {
            self.heads.copy_within(to..from, to + 1);
        }
        self.heads[to] = head;
    }
}
