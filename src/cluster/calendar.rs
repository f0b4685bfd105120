//! When nodes may be used. Notices of strikes and reservations write to it, and every start and every
//! plan reads it.

use std::collections::BTreeMap;
use std::ops::Range;

use super::bitset::Word;
use super::count_step;
use super::room::NodeSet;
use crate::model::{Micros, PoolId, Reservation, Scenario};

/// A stretch of time.
pub type Span = Range<Micros>;

/// A plan looks at no more windows of one reservation than this.
const MOST_WINDOWS: usize = 1_000;

/// Nodes that no attempt may be expected to hold during a span. One may end just as it begins.
#[derive(Clone, Debug)]
pub struct Closure {
    pub span: Span,
    pub word: Word,
}

#[derive(Debug)]
pub struct Calendar<'a> {
    /// By the time of the strike, the pool and the word: the nodes under notice. No plan counts on
    /// their coming back.
    notices: BTreeMap<(Micros, PoolId, u32), u64>,
    reservations: Vec<(&'a Reservation, Vec<(PoolId, Word)>)>,
}

/// The nodes of a reservation.
pub fn reserved_nodes(scenario: &Scenario, reservation: &Reservation) -> Vec<(PoolId, Word)> {
    let words = reservation.nodes.iter().flat_map(|nodes| {
        let pool = scenario.pool_of(nodes.start);
        let first = scenario.pools[pool].first_node;
        Word::covering(nodes.start - first..nodes.end - first).map(move |word| (pool, word))
    });
    words.collect()
}

/// Whether a reservation keeps out an attempt that is expected to last for this span.
fn overlaps(reservation: &Reservation, span: &Span) -> bool {
    let window = reservation.window_from(span.start);
    window.is_some_and(|window| window.start < span.end)
}

impl<'a> Calendar<'a> {
    pub fn new(scenario: &'a Scenario) -> Self {
        let reservations = scenario.reservations.iter();
        Self {
            notices: BTreeMap::new(),
            reservations: reservations
                .map(|it| (it, reserved_nodes(scenario, it)))
                .collect(),
        }
    }

    /// Changes the time of the strike of which a node has notice.
    pub(super) fn move_notice(
        &mut self,
        pool: PoolId,
        node: u32,
        old: Option<Micros>,
        new: Option<Micros>,
    ) {
        let word = Word::of(node);
        for strike in old.into_iter().chain(new) {
            let key = (strike, pool, word.index);
            let bits = self.notices.entry(key).or_default();
            *bits ^= word.bits;
            if *bits == 0 {
                self.notices.remove(&key);
            }
        }
    }

    /// Adds the nodes that an attempt may not use if it is expected to last for this span.
    #[inline]
    pub fn bar(&self, span: &Span, barred: &mut NodeSet) {
        if !(self.notices.is_empty() && self.reservations.is_empty()) {
            self.bar_but_for(None, span, barred);
        }
    }

    /// The same, for an attempt that one reservation lets in.
    #[inline(never)]
    pub fn bar_but_for(&self, inside: Option<u32>, span: &Span, barred: &mut NodeSet) {
        count_step();
        for (&(_, pool, index), &bits) in self.notices.range(..(span.end, 0, 0)) {
            barred.insert(pool, Word { index, bits });
        }
        for (id, (reservation, nodes)) in (0..).zip(&self.reservations) {
            if Some(id) != inside && overlaps(reservation, span) {
                nodes
                    .iter()
                    .for_each(|&(pool, word)| barred.insert(pool, word));
            }
        }
    }

    /// The nodes of a reservation if it is in force at this time, and else none.
    pub fn nodes_inside(&self, id: u32, time: Micros) -> &[(PoolId, Word)] {
        let (reservation, nodes) = &self.reservations[id as usize];
        if overlaps(reservation, &(time..time + Micros::TICK)) {
            nodes
        } else {
            &[]
        }
    }

    /// The first reservation that keeps such an attempt off nodes of these pools.
    pub fn reservation_against(&self, span: &Span, pools: &[PoolId]) -> Option<usize> {
        self.reservations.iter().position(|(reservation, nodes)| {
            overlaps(reservation, span) && nodes.iter().any(|node| pools.contains(&node.0))
        })
    }

    /// For attempts that start `now`: the least end from which later ends bar no further nodes, or 0 if
    /// none does.
    #[inline]
    pub fn settled_from(&self, now: Micros) -> Micros {
        let notice = self.notices.last_key_value().map(|(key, _)| key.0);
        let last = self
            .windows_from(now)
            .map(|window| window.start)
            .chain(notice)
            .max();
        last.map_or(Micros::ZERO, |last| last + Micros::TICK)
    }

    fn windows_from(&self, time: Micros) -> impl Iterator<Item = Span> {
        self.reservations
            .iter()
            .filter_map(move |(reservation, _)| reservation.window_from(time))
    }

    /// When a reservation next begins or ends.
    pub fn next_change(&self, after: Micros) -> Micros {
        let changes = self.windows_from(after).map(|window| {
            if window.start > after {
                window.start
            } else {
                window.end
            }
        });
        changes.min().unwrap_or(Micros::NEVER)
    }

    /// When a reservation next ends.
    pub fn next_reopening(&self, after: Micros) -> Option<Micros> {
        self.windows_from(after).map(|window| window.end).min()
    }

    /// The time by which every reservation has ended, or has recurred twice after `time`. A search
    /// that finds no start by then gives up.
    pub fn search_limit(&self, time: Micros) -> Micros {
        let limit = |(reservation, _): &(&Reservation, _)| {
            Some(
                reservation.window_from(time)?.end + reservation.every.unwrap_or_default().times(2),
            )
        };
        self.reservations
            .iter()
            .filter_map(limit)
            .fold(time, Micros::max)
    }

    /// The closures of a pool's nodes that reach into a span, and for each reservation the first after it.
    pub fn closures(&self, pool: PoolId, span: Span) -> impl Iterator<Item = Closure> + '_ {
        let in_pool = self.notices.iter().filter(move |(key, _)| key.1 == pool);
        let notices = in_pool.map(|(&(strike, _, index), &bits)| Closure {
            span: strike..Micros::NEVER,
            word: Word { index, bits },
        });
        notices.chain(
            self.reservations
                .iter()
                .flat_map(move |(reservation, nodes)| {
                    let next = move |window: &Span| {
                        reservation
                            .window_from(window.end)
                            .filter(|_| window.start <= span.end)
                    };
                    let windows = std::iter::successors(reservation.window_from(span.start), next);
                    windows.take(MOST_WINDOWS).flat_map(move |window| {
                        let in_pool = nodes.iter().filter(move |node| node.0 == pool);
                        in_pool.map(move |&(_, word)| Closure {
                            span: window.clone(),
                            word,
                        })
                    })
                }),
        )
    }
}
