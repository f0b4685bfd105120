//! The search for a start among the gaps.

use super::Gaps;
use super::pool::{Gap, GapAt, PoolGaps};
use crate::cluster::{NodeSet, Piece, Word, count_step, grown};
use crate::model::{Micros, Pool, PoolId};

/// Goes forward in time, and keeps the gaps that have room for a piece for a length from then.
pub struct Search {
    pub time: Micros,
    piece: Piece,
    length: Micros,
    /// Those before `pool_count` are in use, and the rest are buffers.
    pools: Vec<PoolSearch>,
    pool_count: usize,
    tally: Tally,
}

#[derive(Default)]
struct PoolSearch {
    pool: PoolId,
    /// How many of its steps have been looked at.
    cursor: usize,
    /// In order of start.
    serving: Vec<GapAt>,
}

/// Of the gaps that serve.
struct Tally {
    nodes: u32,
    first_end: Micros,
    /// The nodes that have been counted, in the pools where one can have several gaps.
    counted: NodeSet,
}

impl Tally {
    fn clear(&mut self) {
        self.counted.clear();
        (self.nodes, self.first_end) = (0, Micros::NEVER);
    }

    #[inline(always)]
    fn add(&mut self, pool: PoolId, gaps: &PoolGaps, gap: &Gap) {
        self.first_end = self.first_end.min(gap.end);
        if gaps.is_simple {
            self.nodes += gap.count;
        } else {
            let nodes = gap.nodes();
            let new = nodes.masked(!self.counted.of(pool).bits(nodes.index));
            self.counted.insert(pool, new);
            self.nodes += new.count();
        }
    }
}

/// Whether an attempt from `start` would be over before a gap's end.
#[inline]
fn ends_before(start: Micros, length: Micros, end: Micros) -> bool {
    end.0 - start.0 > length.0
}

impl Search {
    /// Longer than any gap that has an end, and short enough to fit in one that has none.
    const LONGEST: Micros = Micros(i64::MAX / 2);

    pub fn new(pools: &[Pool]) -> Self {
        Self {
            time: Micros::ZERO,
            piece: Piece::default(),
            length: Micros::ZERO,
            pools: Vec::new(),
            pool_count: 0,
            tally: Tally {
                nodes: 0,
                first_end: Micros::NEVER,
                counted: NodeSet::new(pools),
            },
        }
    }

    /// The pools must be loaded.
    pub fn begin(&mut self, pools: &[PoolId], piece: Piece, length: Micros, from: Micros) {
        (self.piece, self.length, self.time) = (piece, length.min(Self::LONGEST), from);
        self.pool_count = pools.len();
        for (place, &pool) in pools.iter().enumerate() {
            let search = grown(&mut self.pools, place);
            (search.pool, search.cursor) = (pool, 0);
            search.serving.clear();
        }
        self.tally.clear();
    }

    /// How many nodes have room.
    pub fn count(&self) -> u32 {
        self.tally.nodes
    }

    pub(super) fn serving_in(&self, pool: PoolId) -> &[GapAt] {
        let search = (self.pools[..self.pool_count].iter()).find(|search| search.pool == pool);
        search.map_or(&[], |search| &search.serving)
    }

    /// The nodes of a pool's gaps that serve, the latest first, and their room if they are partly held.
    #[inline]
    pub fn serving<'g>(
        &self,
        gaps: &'g Gaps,
        pool: PoolId,
    ) -> impl Iterator<Item = (Word, Option<&'g Piece>)> {
        let gaps = &gaps.pools[pool];
        self.serving_in(pool).iter().rev().map(|at| {
            let gap = &gaps.all[at.id as usize];
            (gap.nodes(), gaps.room_if_mixed(gap))
        })
    }

    /// Goes on to the first time at which `needed` nodes have room, if there is one by `last`.
    pub fn find(&mut self, gaps: &Gaps, needed: u32, last: Micros) -> bool {
        while self.time <= last {
            let mut next = last + Micros::TICK;
            for place in 0..self.pool_count {
                let pool = &gaps.pools[self.pools[place].pool];
                next = next.min(self.take_in(place, pool, needed, last));
            }
            if self.count() >= needed {
                return true;
            }
            self.move_to(gaps, next);
        }
        false
    }

    /// Takes in a pool's gaps that have begun. Unless that gives the `needed` nodes, it returns the next
    /// time at which one that could serve begins. In a lone pool it moves on itself while no gap drops out.
    #[inline]
    fn take_in(&mut self, place: usize, gaps: &PoolGaps, needed: u32, last: Micros) -> Micros {
        let (search, tally, length) = (&mut self.pools[place], &mut self.tally, self.length);
        let (holds, mut time) = (gaps.holds(&self.piece), self.time);
        let (mut next, mut cursor) = (Micros::NEVER, search.cursor);
        while let Some(step) = gaps.steps.get(cursor) {
            count_step();
            let start = step.start.max(time);
            let could_serve = step.endless > 0 || ends_before(start, length, step.last_end);
            if start > time && (could_serve || tally.nodes >= needed) {
                if self.pool_count > 1
                    || tally.nodes >= needed
                    || start > last
                    || !ends_before(start, length, tally.first_end)
                {
                    next = start;
                    break;
                }
                time = start;
            }
            if could_serve {
                for (id, gap) in gaps.gaps_of(step) {
                    if ends_before(start, length, gap.end) && holds(gap) {
                        tally.add(search.pool, gaps, gap);
                        let step = cursor as u32;
                        search.serving.push(GapAt { step, id });
                    }
                }
            }
            cursor += 1;
        }
        (search.cursor, self.time) = (cursor, time);
        next
    }

    /// Goes on to the next time at which any gap begins.
    pub fn step(&mut self, gaps: &Gaps) {
        self.refresh(gaps);
        let next = |search: &PoolSearch| gaps.pools[search.pool].steps.get(search.cursor);
        let steps = self.pools[..self.pool_count].iter().filter_map(next);
        let time = steps.map(|step| step.start).min();
        self.move_to(gaps, time.unwrap_or(Micros::NEVER));
    }

    /// Takes in the bookings that have been made since the last [`Self::find`].
    pub fn refresh(&mut self, gaps: &Gaps) {
        for search in &mut self.pools[..self.pool_count] {
            let steps = &gaps.pools[search.pool].steps[..search.cursor];
            let last = steps.iter().rposition(|step| step.start <= self.time);
            search.cursor = last.map_or(0, |last| last + 1);
        }
        self.recount(gaps);
    }

    #[inline]
    pub fn move_to(&mut self, gaps: &Gaps, time: Micros) {
        self.time = time;
        if !ends_before(time, self.length, self.tally.first_end) {
            self.recount(gaps);
        }
    }

    fn recount(&mut self, gaps: &Gaps) {
        let (time, length, tally) = (self.time, self.length, &mut self.tally);
        tally.clear();
        for PoolSearch { pool, serving, .. } in &mut self.pools[..self.pool_count] {
            let (gaps, mut kept) = (&gaps.pools[*pool], 0);
            // Which gaps stay is hard to foresee, so that is worked out with no branch.
            for place in 0..serving.len() {
                let at = serving[place];
                serving[kept] = at;
                kept += usize::from(ends_before(time, length, gaps.all[at.id as usize].end));
            }
            serving.truncate(kept);
            for at in serving {
                tally.add(*pool, gaps, &gaps.all[at.id as usize]);
            }
        }
    }
}
