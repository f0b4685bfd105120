//! The search for a start among the gaps.

use super::Gaps;
use super::pool::{Gap, PoolGaps};
use crate::cluster::{NodeSet, Piece, Word, count_step};
use crate::model::{Micros, Pool, PoolId};

/// Goes forward in time, and keeps the gaps that have room for a piece for a length from then.
pub struct Search {
    pub time: Micros,
    /// The nodes of those gaps.
    pub count: u32,
    /// Each pool's are in order of start.
    pub(super) serving: Vec<Serving>,
    /// The earliest end of any of them.
    first_end: Micros,
    /// The nodes that have been counted, in the pools where one can have several gaps.
    counted: NodeSet,
    piece: Piece,
    length: Micros,
    /// For each pool, how many of its steps have been looked at.
    cursors: Vec<(PoolId, usize)>,
}

#[derive(Clone, Copy)]
pub struct Serving {
    pub start: Micros,
    pub pool: u32,
    pub id: u32,
}

impl Search {
    /// Longer than any gap that has an end, and short enough to fit in one that has none.
    const LONGEST: Micros = Micros(i64::MAX / 2);

    pub fn new(pools: &[Pool]) -> Self {
        Self {
            time: Micros::ZERO,
            count: 0,
            serving: Vec::new(),
            first_end: Micros::NEVER,
            counted: NodeSet::new(pools),
            piece: Piece::default(),
            length: Micros::ZERO,
            cursors: Vec::new(),
        }
    }

    /// The pools must be loaded.
    pub fn begin(&mut self, pools: &[PoolId], piece: Piece, length: Micros, from: Micros) {
        (self.piece, self.length, self.time) = (piece, length.min(Self::LONGEST), from);
        self.cursors.clear();
        self.cursors.extend(pools.iter().map(|&pool| (pool, 0)));
        self.serving.clear();
        self.restart_count();
    }

    /// The nodes and the room of the gaps that serve, each pool's in order of start.
    #[inline]
    pub fn serving<'g>(
        &self,
        gaps: &'g Gaps,
    ) -> impl DoubleEndedIterator<Item = (PoolId, Word, &'g Piece)> {
        self.serving.iter().map(|serving| {
            let pool = &gaps.pools[serving.pool as usize];
            let gap = &pool.all[serving.id as usize];
            (serving.pool as PoolId, gap.nodes(), pool.room(gap))
        })
    }

    /// Whether the attempt would end in time, if it began now or at `start`.
    #[inline]
    fn is_long_enough(&self, start: Micros, end: Micros) -> bool {
        end.0 - self.time.max(start).0 > self.length.0
    }

    /// Goes on to the first time at which `needed` nodes have room, if there is one by `last`.
    pub fn find(&mut self, gaps: &mut Gaps, needed: u32, last: Micros) -> bool {
        while self.time <= last {
            let mut next = last + Micros::TICK;
            for index in 0..self.cursors.len() {
                let pool = self.cursors[index].0;
                next = next.min(self.take_in(index, &mut gaps.pools[pool], needed));
            }
            if self.count >= needed {
                return true;
            }
            self.move_to(gaps, next);
        }
        false
    }

    /// Takes in a pool's gaps that have begun. Unless that gives the `needed` nodes, it returns the next
    /// time at which one that could serve begins.
    #[inline]
    fn take_in(&mut self, index: usize, gaps: &mut PoolGaps, needed: u32) -> Micros {
        let (pool, mut cursor) = self.cursors[index];
        let mut next = Micros::NEVER;
        while let Some(step) = gaps.steps.get(cursor) {
            count_step();
            let could_serve = self.is_long_enough(step.start, step.end);
            if step.start > self.time && (could_serve || self.count >= needed) {
                next = step.start;
                break;
            }
            if could_serve {
                let (start, mut last_end) = (step.start, Micros::ZERO);
                for (id, gap) in gaps.gaps_of(step) {
                    last_end = last_end.max(gap.end);
                    if self.is_long_enough(start, gap.end) && self.piece.fits_in(gaps.room(gap)) {
                        self.add(pool, gaps, gap);
                        let pool = pool as u32;
                        self.serving.push(Serving { start, pool, id });
                    }
                }
                gaps.steps[cursor].end = last_end;
            }
            cursor += 1;
        }
        self.cursors[index].1 = cursor;
        next
    }

    /// Goes on to the next time at which any gap begins.
    pub fn step(&mut self, gaps: &Gaps) {
        self.refresh(gaps);
        let next = |&(pool, cursor): &(PoolId, _)| gaps.pools[pool].steps.get::<usize>(cursor);
        let starts = self.cursors.iter().filter_map(next).map(|step| step.start);
        self.move_to(gaps, starts.min().unwrap_or(Micros::NEVER));
    }

    /// Takes in the bookings that have been made since the last [`Self::find`].
    pub fn refresh(&mut self, gaps: &Gaps) {
        for (pool, cursor) in &mut self.cursors {
            *cursor = gaps.pools[*pool].count_by(self.time);
        }
        self.recount(gaps);
    }

    #[inline]
    pub fn move_to(&mut self, gaps: &Gaps, time: Micros) {
        self.time = time;
        if !self.is_long_enough(time, self.first_end) {
            self.recount(gaps);
        }
    }

    fn restart_count(&mut self) {
        self.counted.clear();
        (self.count, self.first_end) = (0, Micros::NEVER);
    }

    fn recount(&mut self, gaps: &Gaps) {
        self.restart_count();
        let mut kept = 0;
        for index in 0..self.serving.len() {
            let serving = self.serving[index];
            let pool = &gaps.pools[serving.pool as usize];
            let gap = &pool.all[serving.id as usize];
            if self.is_long_enough(serving.start, gap.end) {
                self.add(serving.pool as PoolId, pool, gap);
                self.serving[kept] = serving;
                kept += 1;
            }
        }
        self.serving.truncate(kept);
    }

    #[inline(always)]
    fn add(&mut self, pool: PoolId, gaps: &PoolGaps, gap: &Gap) {
        self.first_end = self.first_end.min(gap.end);
        if gaps.is_simple {
            self.count += gap.count;
        } else {
            let nodes = gap.nodes();
            let new = nodes.masked(!self.counted.of(pool).bits(nodes.index));
            self.counted.insert(pool, new);
            self.count += new.count();
        }
    }
}
