//! One pool's free room over time.

use std::ops::Range;

use foldhash::HashMap;

use super::bin::Bin;
use crate::cluster::{Cluster, PartHold, Piece, Shape, Slot, Word};
use crate::model::{Micros, PoolId};
use crate::scheduler::backfill::profile::{Profile, Span};

/// Empty nodes are counted by *cell*: the smallest domain that any job must respect, else the pool.
#[derive(Default)]
pub struct Line {
    pub nodes: u32,
    pub node: Piece,
    grain: u32,
    empty: Profile,
    /// The same by cell, if there are several.
    cells: Vec<Profile>,
    /// Thousandths of accelerators, if a node has several. It only spares searching.
    free: Option<Profile>,
    pub bins: Vec<Bin>,
    /// For each node that is partly held now, its place in `bins`.
    bin_of: HashMap<u32, usize>,
}

/// When the notice on a node runs out, if that is before `end`.
fn deadlines(
    cluster: &Cluster<'_>,
    pool: PoolId,
    word: Word,
    end: Micros,
) -> impl Iterator<Item = (Micros, Word)> {
    let notices = cluster
        .notices
        .all()
        .take_while(move |notice| notice.0 < end);
    notices
        .filter(move |notice| {
            (notice.1, notice.2.index) == (pool, word.index) && notice.2.bits & word.bits != 0
        })
        .map(move |notice| (notice.0, word.masked(notice.2.bits)))
}

impl Line {
    /// Becomes the pool's future if attempts end when expected, `gone` end now, and no node comes back.
    pub fn begin(&mut self, cluster: &Cluster<'_>, pool: PoolId, gone: &[Slot]) {
        let (stock, now) = (&cluster.eventual[pool], cluster.now);
        (self.nodes, self.node, self.grain) =
            (stock.nodes(), *stock.node(), cluster.kinds.grain(pool));
        self.bins.clear();
        self.bin_of.clear();
        self.empty
            .restart(now, stock.whole_in(0..self.nodes).into());
        if self.grain < self.nodes {
            self.cells
                .resize_with(self.nodes.div_ceil(self.grain) as usize, Profile::default);
        }
        for (cell, profile) in (0..).zip(&mut self.cells) {
            profile.restart(
                now,
                stock
                    .whole_in(cell * self.grain..(cell + 1) * self.grain)
                    .into(),
            );
        }
        for (deadline, _, word) in cluster.notices.all().filter(|notice| notice.1 == pool) {
            self.note(stock.open_nodes().common(word), |profile, count| {
                profile.note(deadline, -count)
            });
        }
        let is_plain = self.cells.is_empty() && stock.is_all_open() && cluster.notices.is_empty();
        for (end, slot) in cluster
            .forecast
            .ends(pool)
            .filter(|(_, slot)| !gone.contains(slot))
        {
            let attempt = cluster.attempt(slot);
            let allocation = &attempt.allocation;
            if is_plain && allocation.parts.is_empty() && attempt.pools.len() == 1 {
                self.empty
                    .note_taken(end, (attempt.size.0 / self.node.amount.0) as i64);
                continue;
            }
            for hold in allocation.whole.iter().filter(|hold| hold.pool == pool) {
                let mut word = stock.open_nodes().common(hold.word);
                if !cluster.notices.is_empty() {
                    for (deadline, struck) in deadlines(cluster, pool, word, end) {
                        self.note(struck, |profile, count| profile.note_taken(deadline, count));
                        word.bits ^= struck.bits;
                    }
                }
                self.note(word, |profile, count| profile.note_taken(end, count));
            }
            for hold in allocation
                .parts
                .iter()
                .filter(|hold| hold.pool == pool && stock.open_nodes().contains(hold.node))
            {
                let bin = self.bin_for(cluster, hold);
                self.bins[bin].add(
                    &hold.piece,
                    hold.piece.is_share().then_some(hold.label),
                    &(now..end),
                );
            }
        }
        for bin in &self.bins {
            let profiles = self
                .cells
                .get_mut(bin.cell as usize)
                .into_iter()
                .chain([&mut self.empty]);
            profiles.for_each(|profile| profile.note_taken(bin.span.end, 1));
        }
        self.cells
            .iter_mut()
            .chain([&mut self.empty])
            .for_each(Profile::add_up);
        if self.node.accelerators() > 1 {
            self.free
                .get_or_insert_default()
                .forecast(cluster, pool, gone);
        }
    }

    fn note(&mut self, word: Word, note: impl Fn(&mut Profile, i64)) {
        note(&mut self.empty, word.count().into());
        if !self.cells.is_empty() {
            word.by_domain(self.grain)
                .for_each(|(cell, count)| note(&mut self.cells[cell], count.into()));
        }
    }

    /// The bin of a node that is to be partly held from now; a new one is of no length.
    pub fn bin_for(&mut self, cluster: &Cluster<'_>, hold: &PartHold) -> usize {
        *self.bin_of.entry(hold.node).or_insert_with(|| {
            let deadline = deadlines(cluster, hold.pool, Word::of(hold.node), Micros::NEVER)
                .next()
                .map_or(Micros::NEVER, |notice| notice.0);
            self.bins.push(Bin::new(
                Some(hold.node),
                hold.node / self.grain,
                cluster.now,
                deadline,
            ));
            self.bins.len() - 1
        })
    }

    /// Whether the pool's totals say all there is to say about the shape.
    pub fn only_counts(&self, shape: &Shape) -> bool {
        self.cells.is_empty() && shape.is_plain()
    }

    pub fn has_choices(&self) -> bool {
        !self.cells.is_empty() || !self.bins.is_empty()
    }

    /// The cells of these nodes, which must be whole cells.
    pub fn cells_in(&self, nodes: &Range<u32>) -> Range<u32> {
        nodes.start / self.grain..nodes.end.min(self.nodes).div_ceil(self.grain)
    }

    pub fn nodes_of(&self, cell: u32) -> Range<u32> {
        cell * self.grain..(cell + 1) * self.grain
    }

    pub fn cell_counts(&self, word: Word) -> impl Iterator<Item = (u32, u32)> + use<> {
        word.by_domain(self.grain)
            .map(|(cell, count)| (cell as u32, count))
    }

    /// How many nodes of the cell are empty throughout the span.
    pub fn empty_in(&self, cell: u32, span: &Span) -> u32 {
        self.cells
            .get(cell as usize)
            .unwrap_or(&self.empty)
            .lowest(span)
            .clamp(0, self.nodes.into()) as u32
    }

    /// Takes empty nodes, or with a negative count gives them back. Returns whether there were enough.
    pub fn take_empty(&mut self, cell: u32, span: &Span, count: i64) -> bool {
        let in_pool = self.empty.take(span, count);
        self.cells
            .get_mut(cell as usize)
            .map_or(in_pool, |cell| cell.take(span, count))
    }

    pub fn take_free(&mut self, span: &Span, thousandths: i64) {
        if let Some(free) = &mut self.free {
            free.take(span, thousandths);
        }
    }

    /// The bins among these nodes that the piece could join, and how many times.
    pub fn bins_with_room<'a>(
        &'a self,
        nodes: &Range<u32>,
        piece: &'a Piece,
        span: &'a Span,
    ) -> impl Iterator<Item = (usize, u64)> + use<'a> {
        let cells = self.cells_in(nodes);
        let inside = self
            .bins
            .iter()
            .enumerate()
            .filter(move |(_, bin)| cells.contains(&bin.cell));
        inside.filter_map(move |(place, bin)| {
            let places = bin.places(&self.node, piece, span);
            (places > 0 && self.empty_in(bin.cell, &(bin.span.end..span.end)) > 0)
                .then_some((place, places))
        })
    }

    /// If the pool's totals cannot hold the shape for the whole span, for how long they can.
    pub fn lasts(&self, shape: &Shape, span: &Span) -> Option<Micros> {
        let by_nodes = self.empty.lasts(span, shape.whole_nodes().into());
        by_nodes.or_else(|| self.free.as_ref()?.lasts(span, shape.size().0 as i64))
    }

    /// By the pool's totals, the longest that the shape could last if it began before `until`.
    pub fn longest_gap(&self, shape: &Shape, until: Micros) -> Option<Micros> {
        let by_nodes = self.empty.longest_gap(until, shape.whole_nodes().into())?;
        self.free.as_ref().map_or(Some(by_nodes), |free| {
            Some(by_nodes.min(free.longest_gap(until, shape.size().0 as i64)?))
        })
    }

    /// The first time from `time` at which the pool's totals could hold the shape for `length`.
    pub fn earliest_by_totals(
        &self,
        shape: &Shape,
        length: Micros,
        mut time: Micros,
    ) -> Option<Micros> {
        loop {
            time = self
                .empty
                .earliest(time, length, shape.whole_nodes().into())?;
            match &self.free {
                Some(free) => match free.earliest(time, length, shape.size().0 as i64)? {
                    later if later > time => time = later,
                    _ => return Some(time),
                },
                None => return Some(time),
            }
        }
    }

    /// The next time at which anything ends.
    pub fn next_step(&self, after: Micros) -> Option<Micros> {
        self.free.as_ref().unwrap_or(&self.empty).next_step(after)
    }
}
