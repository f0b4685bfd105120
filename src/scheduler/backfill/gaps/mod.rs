//! The stretches of time in which nodes are free and not booked.

mod pool;
mod search;

use std::cmp::Reverse;

use crate::cluster::{BitSet, Future, NodeSet, Piece, Span, Word};
use crate::model::{Micros, Pool, PoolId};
use pool::{Cut, GapAt, PoolGaps};
pub use search::Search;

/// The gaps of all pools that begin within the backfill window.
pub struct Gaps {
    pools: Vec<PoolGaps>,
    /// The end of the window.
    last: Micros,
    /// The earliest start of any gap that was left out for lying past it.
    pub first_left_out: Micros,
    /// For the gaps that are open now, and for those that begin by a later time.
    lengths: [Lengths; 2],
    /// Buffers.
    nodes: NodeSet,
    to_cut: Vec<GapAt>,
}

/// How long the gaps are that have room for a piece and begin by a time.
#[derive(Default)]
struct Lengths {
    /// The piece and the time, or `None` if the gaps have changed since.
    asked: Option<(Piece, Micros)>,
    pools: Vec<PoolId>,
    /// At least so many nodes have a gap with no end.
    endless: u32,
    /// Longest first, each with the nodes of all so far. It is empty until that is needed.
    list: Vec<(Micros, u32)>,
}

impl Gaps {
    pub fn new(pools: &[Pool]) -> Self {
        Self {
            pools: pools.iter().map(PoolGaps::new).collect(),
            last: Micros::ZERO,
            first_left_out: Micros::NEVER,
            lengths: Default::default(),
            nodes: NodeSet::new(pools),
            to_cut: Vec::new(),
        }
    }

    /// Starts again, with a window that ends at `last`.
    pub fn restart(&mut self, last: Micros) {
        self.pools
            .iter_mut()
            .for_each(|pool| pool.is_loaded = false);
        (self.last, self.first_left_out) = (last, Micros::NEVER);
        self.note_change(None);
    }

    fn note_change(&mut self, left_out: Option<Micros>) {
        self.lengths.iter_mut().for_each(|it| it.asked = None);
        self.first_left_out = self.first_left_out.min(left_out.unwrap_or(Micros::NEVER));
    }

    pub fn is_loaded(&self, pool: PoolId) -> bool {
        self.pools[pool].is_loaded
    }

    /// Whether no node of the pool is partly held, or closed for a while.
    pub fn is_simple(&self, pool: PoolId) -> bool {
        self.pools[pool].is_simple
    }

    /// Works out a pool's gaps, if attempts end when expected and no node comes back into service.
    pub fn load(&mut self, future: Future<'_>, pool: PoolId) {
        let left_out = self.pools[pool].load(future, pool, self.last);
        self.note_change(left_out);
        let window = future.cluster.now..self.last;
        for closure in future.cluster.calendar.closures(pool, window) {
            let until = closure.span.end;
            self.pools[pool].is_simple &= until == Micros::NEVER;
            // An attempt may end just as a closure begins, though not just as a booking does.
            let cut = Cut::EndAt(closure.span.start + Micros::TICK);
            self.cut_words(pool, [closure.word].into_iter(), &cut, (until, until));
        }
    }

    /// Books nodes of one pool. It is quicker if it is given the search that found room on all of them.
    pub fn book(&mut self, search: Option<&Search>, pool: PoolId, nodes: &BitSet, span: &Span) {
        let (gaps, cut) = (&mut self.pools[pool], Cut::EndAt(span.start));
        let listed = match search.filter(|_| gaps.is_simple) {
            Some(search) => search.serving_in(pool),
            None => {
                gaps.list_to_cut(nodes, span.end, &cut, &mut self.to_cut);
                &self.to_cut
            }
        };
        let is_left_out = gaps.cut(listed, (nodes, &cut), span.end, self.last);
        self.note_change(is_left_out.then_some(span.end));
    }

    /// Takes a piece of each of these nodes for an attempt that starts now.
    pub fn occupy(
        &mut self,
        pool: PoolId,
        nodes: impl Iterator<Item = Word>,
        piece: &Piece,
        span: &Span,
    ) {
        if self.is_loaded(pool) {
            // A whole node's next gap follows a booking, which the attempt ends before.
            let by = if self.pools[pool].is_simple {
                span.start
            } else {
                span.end
            };
            self.cut_words(pool, nodes, &Cut::Take(*piece, span.start), (by, span.end));
        }
    }

    /// Notes that a node of the pool is partly held.
    pub fn note_mixed(&mut self, pool: PoolId) {
        self.pools[pool].is_simple = false;
    }

    /// Cuts the gaps of these nodes that begin `by` one time, `until` another.
    fn cut_words(
        &mut self,
        pool: PoolId,
        words: impl Iterator<Item = Word>,
        cut: &Cut,
        (by, until): (Micros, Micros),
    ) {
        self.nodes.clear();
        words.for_each(|word| self.nodes.insert(pool, word));
        if !self.nodes.is_clear() {
            let (gaps, nodes) = (&mut self.pools[pool], self.nodes.of(pool));
            gaps.list_to_cut(nodes, by, cut, &mut self.to_cut);
            let is_left_out = gaps.cut(&self.to_cut, (nodes, cut), until, self.last);
            self.note_change(is_left_out.then_some(until));
        }
    }

    /// The ends of the gaps that are open now.
    pub fn ends_of_open(&self, pool: PoolId, now: Micros) -> impl Iterator<Item = Micros> {
        let gaps = &self.pools[pool];
        let begun = gaps.steps.iter().take_while(move |step| step.start <= now);
        begun.flat_map(|step| gaps.gaps_of(step).map(|(_, gap)| gap.end))
    }

    /// The length that an attempt must stay under, for `needed` nodes to have room for the piece from
    /// some time up to `last`. It may count a node twice, and so be too long.
    pub fn longest(
        &mut self,
        pools: &[PoolId],
        (piece, needed): (Piece, u32),
        (now, last): (Micros, Micros),
    ) -> Micros {
        let lengths = &mut self.lengths[usize::from(last > now)];
        let list = &mut lengths.list;
        if lengths.asked != Some((piece, last)) || lengths.pools != pools {
            (lengths.asked, lengths.endless) = (Some((piece, last)), 0);
            pools.clone_into(&mut lengths.pools);
            list.clear();
        }
        if needed <= lengths.endless {
            return Micros::NEVER;
        }
        if list.is_empty() {
            let mut endless = 0;
            for gaps in pools.iter().map(|&pool| &self.pools[pool]) {
                let holds = gaps.holds(&piece);
                for step in gaps.steps.iter().take_while(|step| step.start <= last) {
                    let start = step.start.max(now);
                    if step.last_end > start || !gaps.is_simple {
                        for (_, gap) in gaps.gaps_of(step) {
                            match list.last_mut() {
                                _ if gap.end <= start || !holds(gap) => {}
                                _ if gap.end == Micros::NEVER => endless += gap.count,
                                Some(alike) if alike.0 == gap.end - start => alike.1 += gap.count,
                                _ => list.push((gap.end - start, gap.count)),
                            }
                        }
                    } else {
                        endless += step.endless;
                    }
                    if endless >= needed {
                        lengths.endless = endless;
                        list.clear();
                        return Micros::NEVER;
                    }
                }
            }
            list.push((Micros::NEVER, endless));
            list.sort_unstable_by_key(|gap| Reverse(gap.0));
            (1..list.len())
                .for_each(|index| list[index].1 = list[index].1.saturating_add(list[index - 1].1));
        }
        let enough = list.get(list.partition_point(|gap| gap.1 < needed));
        enough.map_or(Micros::ZERO, |gap| gap.0)
    }
}
