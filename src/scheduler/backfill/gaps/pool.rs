//! The gaps of one pool, in order of start.

use crate::cluster::{BitSet, Future, Piece, Word};
use crate::model::{Micros, Pool, PoolId};

const NONE: u32 = u32::MAX;
/// The place of an empty node in [`PoolGaps::rooms`].
const WHOLE: u32 = 0;

/// From the start of its step, each of these nodes has at least its room free, for any attempt that
/// ends before `end`.
///
/// A node that is partly held has a gap for each time at which one of its jobs ends, with more room
/// than the one before. A gap that becomes void stays, and ends at 0.
#[derive(Clone, Copy, Debug)]
pub struct Gap {
    pub end: Micros,
    bits: u64,
    word: u32,
    /// Of its nodes.
    pub count: u32,
    /// In [`PoolGaps::rooms`].
    room: u32,
    /// The next gap of its step.
    next: u32,
}

impl Gap {
    #[inline]
    pub fn nodes(&self) -> Word {
        Word::all_at(self.word).masked(self.bits)
    }
}

/// The gaps that begin at one time.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub start: Micros,
    /// The nodes of those that have no end. None of the others ends after `last_end`.
    pub endless: u32,
    pub last_end: Micros,
    first: u32,
}

impl Step {
    #[inline]
    fn count(&mut self, end: Micros, nodes: u32) {
        match end {
            Micros::NEVER => self.endless += nodes,
            _ => self.last_end = self.last_end.max(end),
        }
    }
}

/// Where a gap is. New steps begin later than any gap that is named so, and do not move its step.
#[derive(Clone, Copy)]
pub struct GapAt {
    pub step: u32,
    pub id: u32,
}

/// What becomes of the gaps on some nodes.
#[derive(Clone, Copy)]
pub enum Cut {
    EndAt(Micros),
    /// So much is taken from their room, from this time on.
    Take(Piece, Micros),
}

/// Gaps that are being added to one step.
struct Batch {
    step: usize,
    /// No gap of the batch has a lower id.
    first: u32,
    last: u32,
}

pub struct PoolGaps {
    pub is_loaded: bool,
    /// Whether each node has at most one gap at any time, and a booking can touch only gaps that serve
    /// its job. That is so while no node is partly held and none is closed for a while, since bookings
    /// last at least one step of their rounding.
    pub is_simple: bool,
    /// The thousandths of an accelerator that a gap needs to be of use to any job.
    least_room: u64,
    pub steps: Vec<Step>,
    /// By id.
    pub all: Vec<Gap>,
    rooms: Vec<Piece>,
    /// By word of nodes, the gap that a batch last added there.
    latest: Vec<u32>,
    /// Buffers: by node, its room so far; and the nodes whose gap has resumed after a cut.
    node_rooms: Vec<Piece>,
    resumed: BitSet,
}

impl PoolGaps {
    pub fn new(pool: &Pool) -> Self {
        Self {
            is_loaded: false,
            is_simple: true,
            least_room: 0,
            steps: Vec::new(),
            all: Vec::new(),
            rooms: vec![Piece::node_of(pool)],
            latest: vec![NONE; pool.nodes.div_ceil(u64::BITS) as usize],
            node_rooms: Vec::new(),
            resumed: BitSet::empty(pool.nodes),
        }
    }

    /// The room of a gap on a node that is partly held.
    #[inline]
    pub fn room_if_mixed(&self, gap: &Gap) -> Option<&Piece> {
        (gap.room != WHOLE).then(|| self.room(gap))
    }

    #[inline]
    fn room(&self, gap: &Gap) -> &Piece {
        &self.rooms[gap.room as usize]
    }

    /// Tells the gaps that have room for a piece.
    #[inline]
    pub fn holds<'a>(&'a self, piece: &'a Piece) -> impl Fn(&Gap) -> bool + 'a {
        let fits_whole = piece.fits_in(&self.rooms[WHOLE as usize]);
        move |gap| match gap.room {
            WHOLE => fits_whole,
            _ => piece.fits_in(self.room(gap)),
        }
    }

    /// A step's gaps, with their ids. Of one node's, that with more room comes later.
    #[inline]
    pub fn gaps_of(&self, step: &Step) -> impl Iterator<Item = (u32, &Gap)> + use<'_> {
        let mut next = step.first;
        std::iter::from_fn(move || {
            let gap = self.all.get(next as usize)?;
            Some((std::mem::replace(&mut next, gap.next), gap))
        })
    }

    /// Works out the gaps that begin by `last`, if attempts end when expected and no node comes back
    /// into service. Returns the first end of an attempt that lies past it.
    pub fn load(&mut self, future: Future<'_>, pool: PoolId, last: Micros) -> Option<Micros> {
        let (now, free) = (future.cluster.now, &future.free[pool]);
        let open = free.open_nodes();
        self.least_room = u64::from(!future.cluster.has_cpu_jobs);
        (self.is_loaded, self.is_simple) = (true, free.mixed().is_empty());
        self.all.clear();
        self.steps.clear();
        self.rooms.truncate(1);
        self.latest.fill(NONE);
        let mut batch = self.new_step(0, now);
        for nodes in free.idle().words() {
            self.push(&mut batch, (nodes, nodes.count()), Micros::NEVER, WHOLE);
        }
        if !self.is_simple {
            self.node_rooms.resize(free.nodes() as usize, *free.node());
        }
        for node in free.mixed().words().flat_map(Word::nodes) {
            self.node_rooms[node as usize] = free.left_on(node);
            self.push_mixed(&mut batch, node, open);
        }
        for (end, _, attempt) in future.ends(pool) {
            if end > last {
                return Some(end);
            }
            if end > self.steps[batch.step].start {
                batch = self.new_step(batch.step + 1, end);
            }
            for held in attempt.allocation.whole_in(pool) {
                let nodes = open.common(held.word);
                let count = count_of(nodes, (held.word, held.count));
                self.push(&mut batch, (nodes, count), Micros::NEVER, WHOLE);
            }
            for part in attempt.allocation.parts_in(pool) {
                let room = &mut self.node_rooms[part.node as usize];
                *room = room.plus(&part.piece);
                self.push_mixed(&mut batch, part.node, open);
            }
        }
        None
    }

    /// Adds an endless gap for the room that a node has so far.
    fn push_mixed(&mut self, batch: &mut Batch, node: u32, open: &BitSet) {
        let room = self.node_rooms[node as usize];
        if open.contains(node) && room.amount.0 >= self.least_room {
            let room = self.add_room(room);
            self.push(batch, (Word::of(node), 1), Micros::NEVER, room);
        }
    }

    fn add_room(&mut self, room: Piece) -> u32 {
        if room == self.rooms[WHOLE as usize] {
            return WHOLE;
        }
        if self.rooms.last() != Some(&room) {
            self.rooms.push(room);
        }
        self.rooms.len() as u32 - 1
    }

    #[inline]
    fn new_step(&mut self, place: usize, start: Micros) -> Batch {
        let step = Step {
            start,
            endless: 0,
            last_end: Micros::ZERO,
            first: NONE,
        };
        self.steps.insert(place, step);
        self.batch_at(place)
    }

    #[inline]
    fn batch_at(&self, step: usize) -> Batch {
        Batch {
            step,
            first: self.all.len() as u32,
            last: NONE,
        }
    }

    fn batch_from(&mut self, start: Micros) -> Batch {
        let place = self.steps.partition_point(|step| step.start < start);
        match self.steps.get(place) {
            Some(step) if step.start == start => self.batch_at(place),
            _ => self.new_step(place, start),
        }
    }

    /// Adds a gap, or joins it to a like one of the batch.
    #[inline(always)]
    fn push(&mut self, batch: &mut Batch, (nodes, count): (Word, u32), end: Micros, room: u32) {
        if count == 0 {
            return;
        }
        let step = &mut self.steps[batch.step];
        step.count(end, count);
        let (id, latest) = (
            self.all.len() as u32,
            &mut self.latest[nodes.index as usize],
        );
        if *latest >= batch.first
            && let Some(gap) = self.all.get_mut(*latest as usize)
            && (gap.end, gap.room) == (end, room)
            && gap.bits & nodes.bits == 0
        {
            (gap.bits, gap.count) = (gap.bits | nodes.bits, gap.count + count);
            return;
        }
        *latest = id;
        let before = self
            .all
            .get_mut(std::mem::replace(&mut batch.last, id) as usize);
        let next = std::mem::replace(before.map_or(&mut step.first, |gap| &mut gap.next), id);
        self.all.push(Gap {
            end,
            bits: nodes.bits,
            word: nodes.index,
            count,
            room,
            next,
        });
    }

    /// Lists in order the gaps on these nodes that begin by `time`, and that the cut would change.
    pub fn list_to_cut(&self, nodes: &BitSet, time: Micros, cut: &Cut, list: &mut Vec<GapAt>) {
        let (Cut::EndAt(from) | Cut::Take(_, from)) = *cut;
        list.clear();
        let begun = self.steps.iter().take_while(|step| step.start <= time);
        for (place, step) in (0..).zip(begun) {
            if step.endless == 0 && step.last_end <= from {
                continue;
            }
            for (id, gap) in self.gaps_of(step) {
                if nodes.common(gap.nodes()).bits != 0 && gap.end > from {
                    list.push(GapAt { step: place, id });
                }
            }
        }
    }

    /// Cuts those of the listed gaps that lie on `nodes`, and from `until` gives the nodes back what they
    /// had. Returns whether that was left out, since it lies past `last`.
    #[inline(always)]
    pub fn cut(
        &mut self,
        listed: &[GapAt],
        (nodes, cut): (&BitSet, &Cut),
        until: Micros,
        last: Micros,
    ) -> bool {
        let (mut batch, mut is_left_out) = (None, false);
        for &GapAt { step, id } in listed.iter().rev() {
            let gap = self.all[id as usize];
            let part = nodes.common(gap.nodes());
            if part.bits == 0 {
                continue;
            }
            let count = count_of(part, (gap.nodes(), gap.count));
            if until < gap.end && until <= last {
                let batch = batch.get_or_insert_with(|| self.batch_from(until));
                let mut going_on = (part, count);
                if !self.is_simple {
                    // A node's latest gap comes first. It has the most room, so it is the one that goes on.
                    let new = part.masked(!self.resumed.bits(part.index));
                    self.resumed.insert(new);
                    going_on = (new, count_of(new, going_on));
                }
                self.push(batch, going_on, gap.end, gap.room);
            } else {
                is_left_out |= until < gap.end;
            }
            let (end, room) = match cut {
                Cut::EndAt(end) => (gap.end.min(*end), gap.room),
                Cut::Take(piece, _) => match self.room(&gap).minus(piece) {
                    left if left.amount.0 < self.least_room => (Micros::ZERO, gap.room),
                    left => (gap.end, self.add_room(left)),
                },
            };
            let step = &mut self.steps[step as usize];
            let is_void = end <= step.start || step.start == until;
            let end = if is_void { Micros::ZERO } else { end };
            step.endless -= if gap.end == Micros::NEVER { count } else { 0 };
            step.count(end, count);
            let new_id = self.all.len() as u32;
            let kept = &mut self.all[id as usize];
            if count == gap.count {
                (kept.end, kept.room) = (end, room);
                continue;
            }
            (kept.bits, kept.count) = (gap.bits ^ part.bits, gap.count - count);
            if !is_void {
                let next = std::mem::replace(&mut kept.next, new_id);
                self.all.push(Gap {
                    end,
                    bits: part.bits,
                    word: part.index,
                    count,
                    room,
                    next,
                });
            }
        }
        self.resumed.clear();
        is_left_out
    }
}

/// How many nodes a part has of a word whose count is known. It is mostly all of them.
#[inline]
fn count_of(part: Word, (all, count): (Word, u32)) -> u32 {
    if part.bits == all.bits {
        count
    } else {
        part.count()
    }
}
