//! One pool's free room over time.

use std::ops::Range;

use foldhash::HashMap;

use super::profile::{Profile, whole};
use super::shared_node::SharedNode;
use crate::cluster::{
    Closure, NodePart, Piece, Question, Releases, Shape, Slot, Span, State, View, Word,
};
use crate::model::{Micros, PoolId};

/// Empty nodes are counted by *cell*: the smallest domain that any job must respect, else the pool.
#[derive(Default)]
pub struct PoolAvailability {
    pub nodes: u32,
    pub node: Piece,
    grain: u32,
    empty: Profile,
    /// The same by cell, if there are several.
    cells: Vec<Profile>,
    /// Accelerators, if a node can have several jobs. It only spares searching.
    free: Option<Profile>,
    pub shared: Vec<SharedNode>,
    /// For each node that is partly held now, its index in `shared`.
    shared_of: HashMap<u32, usize>,
    closures: Vec<Closure>,
}

impl PoolAvailability {
    /// Becomes the pool's future if attempts end when expected, `gone` end now, and no node comes back.
    pub fn begin(&mut self, view: &mut View<'_>, pool: PoolId, gone: &[Slot]) {
        let cluster = view.cluster;
        let (capacity, now) = (&cluster.in_service[pool], cluster.now);
        let (open, idle) = (capacity.open_nodes(), cluster.in_service.room().pool(pool));
        (self.nodes, self.node, self.grain) = (
            capacity.nodes(),
            *capacity.node(),
            cluster.classes.grain(pool),
        );
        self.shared.clear();
        self.shared_of.clear();
        self.empty.restart(now, capacity.idle_count() as i32);
        if self.grain < self.nodes {
            self.cells
                .resize_with(self.nodes.div_ceil(self.grain) as usize, Profile::default);
        }
        for (cell, profile) in (0..).zip(&mut self.cells) {
            profile.restart(
                now,
                idle.count_idle(cell * self.grain..(cell + 1) * self.grain) as i32,
            );
        }
        self.closures = cluster
            .calendar
            .closures(pool, now..cluster.calendar.search_limit(now))
            .collect();
        for index in 0..self.closures.len() {
            let Closure { span, word } = self.closures[index].clone();
            self.note_taken(open.common(word), &span, 1);
        }
        let is_plain = self.cells.is_empty() && self.closures.is_empty() && gone.is_empty();
        if is_plain
            && !cluster.has_cpu_jobs
            && capacity.is_all_open()
            && view.free()[pool].mixed().is_empty()
        {
            return self.begin_from_releases(now, view.releases(pool));
        }
        let future = view.future();
        for (end, _, attempt) in future
            .ends(pool)
            .filter(|(_, slot, _)| !gone.contains(slot))
        {
            let allocation = &attempt.allocation;
            for held in allocation.whole_in(pool) {
                self.note_running(open.common(held.word), now..end);
            }
            for held in allocation
                .parts_in(pool)
                .filter(|held| open.contains(held.node))
            {
                let shared = self.shared_for(cluster, held);
                self.shared[shared].add(
                    &held.piece,
                    held.piece.is_share().then_some(held.label),
                    &(now..end),
                );
            }
        }
        for shared in &self.shared {
            let profiles = self
                .cells
                .get_mut(shared.cell as usize)
                .into_iter()
                .chain([&mut self.empty]);
            profiles.for_each(|profile| profile.note_taken(shared.span.end, 1));
        }
        self.cells
            .iter_mut()
            .chain([&mut self.empty])
            .for_each(Profile::add_up);
        if self.node.accelerators() > 1 || cluster.has_cpu_jobs {
            self.free
                .get_or_insert_default()
                .forecast(future, pool, gone);
        }
    }

    /// The same, where every attempt holds whole nodes and any node is as good as another.
    fn begin_from_releases(&mut self, now: Micros, releases: &Releases) {
        let (nodes, each) = (self.nodes as i32, whole(self.node.amount));
        if each == 1 {
            return self.empty.rise_to(nodes, now, releases, |count| count);
        }
        self.empty
            .rise_to(nodes, now, releases, |count| count / each);
        self.free
            .get_or_insert_default()
            .rise_to(nodes * each, now, releases, |count| count);
    }

    /// Notes that an attempt holds these nodes. While one of them is closed as well, it counts once.
    fn note_running(&mut self, nodes: Word, span: Span) {
        self.note_taken(nodes, &span, 1);
        for index in 0..self.closures.len() {
            let Closure { span: closed, word } = self.closures[index].clone();
            if word.index == nodes.index && word.bits & nodes.bits != 0 && closed.start < span.end {
                self.note_taken(
                    nodes.masked(word.bits),
                    &(closed.start..closed.end.min(span.end)),
                    -1,
                );
            }
        }
    }

    /// Notes that each of these nodes is taken `times` times during the span.
    fn note_taken(&mut self, nodes: Word, span: &Span, times: i32) {
        let note = |profile: &mut Profile, count: u32| {
            profile.note(span.start, -times * (count as i32));
            if span.end < Micros::NEVER {
                profile.note(span.end, times * (count as i32));
            }
        };
        note(&mut self.empty, nodes.count());
        if !self.cells.is_empty() {
            (nodes.by_domain(self.grain))
                .for_each(|(cell, count)| note(&mut self.cells[cell], count));
        }
    }

    /// The index of a node that is to be partly held from now; a new one has a span of no length.
    pub fn shared_for(&mut self, cluster: &State<'_>, held: &NodePart) -> usize {
        *self.shared_of.entry(held.node).or_insert_with(|| {
            let node = Word::of(held.node);
            let closures = self.closures.iter();
            let its = closures.filter(|closure| {
                closure.word.index == node.index && closure.word.bits & node.bits != 0
            });
            let deadline = its
                .map(|closure| closure.span.start.max(cluster.now))
                .min()
                .unwrap_or(Micros::NEVER);
            self.shared.push(SharedNode::new(
                Some(held.node),
                held.node / self.grain,
                cluster.now,
                deadline,
            ));
            self.shared.len() - 1
        })
    }

    /// [`Availability::reserve_many`](super::Availability::reserve_many), for a shape for which
    /// [`Self::only_counts`].
    #[inline]
    pub fn take_earliest(
        &mut self,
        job: &Question<'_>,
        (most, may_start_later): (u32, bool),
        mut reserved: impl FnMut(Micros, u32),
    ) -> Option<()> {
        let (length, nodes) = (job.length, job.shape.whole_nodes() as i32);
        let mut note = |(start, count): (Micros, u32)| {
            if let Some(free) = &mut self.free {
                free.take(
                    &(start..start + length),
                    whole(job.shape.size().times(count)),
                );
            }
            reserved(start, count);
        };
        let (start, count) = self.empty.take_earliest(job.from, length, nodes, most)?;
        note((start, count));
        // A sweep costs as much as several single searches.
        if may_start_later && most - count > 3 {
            let later = self.empty.take_series(start, length, nodes, most - count);
            later.iter().copied().for_each(note);
        }
        Some(())
    }

    /// Whether the pool's totals say all there is to say about the shape.
    pub fn only_counts(&self, shape: &Shape) -> bool {
        self.cells.is_empty() && shape.is_plain()
    }

    /// Whether empty nodes are also counted in parts of the pool.
    pub fn has_cells(&self) -> bool {
        !self.cells.is_empty()
    }

    /// Whether so many of the pool's nodes are empty throughout the span.
    pub fn has_empty(&self, nodes: u32, span: &Span) -> bool {
        self.empty.lasts(span, nodes as i32).is_none()
    }

    pub fn has_choices(&self) -> bool {
        !self.cells.is_empty() || !self.shared.is_empty()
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
            .clamp(0, self.nodes as i32) as u32
    }

    /// Takes empty nodes, or with a negative count gives them back. Returns whether there were enough.
    pub fn take_empty(&mut self, cell: u32, span: &Span, count: i32) -> bool {
        let in_pool = self.empty.take(span, count);
        self.cells
            .get_mut(cell as usize)
            .map_or(in_pool, |cell| cell.take(span, count))
    }

    pub fn take_free(&mut self, span: &Span, accelerators: i32) {
        if let Some(free) = &mut self.free {
            free.take(span, accelerators);
        }
    }

    /// The shared nodes among these nodes that the piece could join, and how many times.
    pub fn shared_with_room<'a>(
        &'a self,
        nodes: &Range<u32>,
        piece: &'a Piece,
        span: &'a Span,
    ) -> impl Iterator<Item = (usize, u64)> + use<'a> {
        let cells = self.cells_in(nodes);
        let inside = self
            .shared
            .iter()
            .enumerate()
            .filter(move |(_, shared)| cells.contains(&shared.cell));
        inside.filter_map(move |(index, shared)| {
            let places = shared.places(&self.node, piece, span);
            (places > 0 && self.empty_in(shared.cell, &(shared.span.end..span.end)) > 0)
                .then_some((index, places))
        })
    }

    /// If the pool's totals cannot hold the shape for the whole span, for how long they can.
    pub fn lasts(&self, shape: &Shape, span: &Span) -> Option<Micros> {
        let by_nodes = self.empty.lasts(span, shape.whole_nodes() as i32);
        by_nodes.or_else(|| self.free.as_ref()?.lasts(span, whole(shape.size())))
    }

    /// By the pool's totals, the longest that the shape could last if it began before `until`.
    pub fn longest_gap(&self, shape: &Shape, until: Micros) -> Option<Micros> {
        let by_nodes = self.empty.longest_gap(until, shape.whole_nodes() as i32)?;
        self.free.as_ref().map_or(Some(by_nodes), |free| {
            Some(by_nodes.min(free.longest_gap(until, whole(shape.size()))?))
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
                .earliest(time, length, shape.whole_nodes() as i32)?;
            match &self.free {
                Some(free) => match free.earliest(time, length, whole(shape.size()))? {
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
