//! The free capacity of one pool. Nodes are numbered from 0 within it.

use std::ops::Range;

use super::allocation::{NodePart, WholeNodes};
use super::bitset::{BitSet, Word};
use super::shape::{CpuMem, Piece};
use crate::model::{Amount, Pool};

/// Whether something is taken from what is free, or given back to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Take,
    Give,
}

impl Change {
    pub fn opposite(self) -> Self {
        match self {
            Self::Take => Self::Give,
            Self::Give => Self::Take,
        }
    }

    #[inline]
    fn apply<T: std::ops::AddAssign + std::ops::SubAssign>(self, free: &mut T, amount: T) {
        match self {
            Self::Take => *free -= amount,
            Self::Give => *free += amount,
        }
    }
}

/// A node is *empty*, held whole, or *mixed*: partly held, as in Slurm. Empty and wholly held nodes
/// are handled 64 at a time, and only mixed ones have counts of their own.
///
/// A node is *open* if it takes new work. Attempts hold and release closed nodes like any others,
/// but only open ones count as free.
#[derive(Clone, Debug)]
pub struct PoolCapacity {
    nodes: u32,
    /// One empty node.
    node: Piece,
    open: BitSet,
    open_count: u32,
    /// By word, open or not.
    empty: Vec<u64>,
    /// Open and empty.
    idle: BitSet,
    idle_count: u32,
    /// Open or not.
    mixed: BitSet,
    /// By node, if it is mixed: the accelerators that no job uses at all.
    unused: Vec<u32>,
    /// By node, if it is mixed and the pool limits them.
    cpu_mem_free: Vec<CpuMem>,
    /// By node: the pieces on it that have no accelerator. Empty until there is one.
    cpu_pieces: Vec<u32>,
    /// The open mixed nodes by their `unused`, with their number.
    by_unused: Vec<Option<Box<(BitSet, u32)>>>,
    /// The values of `unused` that any open mixed node has.
    unused_counts: BitSet,
    shares: Shares,
    /// On open nodes.
    free: Amount,
    /// For each topology level: its domains' size, and what is free in each.
    levels: Vec<(u32, Vec<Amount>)>,
}

/// The accelerators that jobs share. The lists are empty until the first share is taken.
#[derive(Clone, Debug, Default)]
struct Shares {
    /// By node: the label of each shared accelerator, and the thousandths left on it.
    left: Vec<Vec<(u32, u64)>>,
    /// By node, if it is open and has no unused accelerator: the most left on any of them.
    most: Vec<u16>,
    /// The greatest `most` in each word of nodes.
    most_in_word: Vec<u16>,
}

impl PoolCapacity {
    /// All nodes empty and closed.
    pub fn new(pool: &Pool) -> Self {
        let domains = |size: u32| (size, vec![Amount(0); pool.nodes.div_ceil(size) as usize]);
        let words = Word::covering(0..pool.nodes);
        Self {
            nodes: pool.nodes,
            node: Piece::node_of(pool),
            open: BitSet::empty(pool.nodes),
            open_count: 0,
            empty: words.map(|word| word.bits).collect(),
            idle: BitSet::empty(pool.nodes),
            idle_count: 0,
            mixed: BitSet::empty(pool.nodes),
            unused: Vec::new(),
            cpu_mem_free: Vec::new(),
            cpu_pieces: Vec::new(),
            by_unused: Vec::new(),
            unused_counts: BitSet::empty(pool.accelerators_per_node + 1),
            shares: Shares::default(),
            free: Amount(0),
            levels: Vec::from_iter(pool.topology.iter().map(|level| domains(level.nodes))),
        }
    }

    pub fn nodes(&self) -> u32 {
        self.nodes
    }

    /// All of one node.
    pub fn node(&self) -> &Piece {
        &self.node
    }

    /// What is free on open nodes.
    pub fn free(&self) -> Amount {
        self.free
    }

    /// For each topology level: its domains' size, and what is free in each.
    pub fn levels(&self) -> &[(u32, Vec<Amount>)] {
        &self.levels
    }

    pub fn open_nodes(&self) -> &BitSet {
        &self.open
    }

    pub fn is_all_open(&self) -> bool {
        self.open_count == self.nodes
    }

    /// The nodes that are open and empty.
    pub fn idle(&self) -> &BitSet {
        &self.idle
    }

    pub fn idle_count(&self) -> u32 {
        self.idle_count
    }

    /// The nodes that are partly held, open or not.
    pub fn mixed(&self) -> &BitSet {
        &self.mixed
    }

    /// Whether any job has ever held a share of an accelerator here.
    pub fn has_shares(&self) -> bool {
        !self.shares.left.is_empty()
    }

    pub fn is_empty(&self, node: u32) -> bool {
        self.empty_among(Word::of(node)).bits != 0
    }

    fn empty_among(&self, word: Word) -> Word {
        word.masked(self.empty[word.index as usize])
    }

    /// The accelerators that are free on these nodes, open or not.
    pub fn free_on(&self, word: Word) -> Amount {
        let mixed = self.mixed.common(word).nodes();
        let on_mixed: u64 = mixed.map(|node| self.free_on_mixed(node)).sum();
        Amount(self.node.amount.times(self.empty_among(word).count()).0 + on_mixed)
    }

    /// The accelerators, CPUs and memory that are free on a node, open or not.
    pub fn left_on(&self, node: u32) -> Piece {
        if self.mixed.contains(node) {
            Piece {
                amount: Amount(self.free_on_mixed(node)),
                cpu_mem: self.cpu_mem_on(node),
            }
        } else if self.is_empty(node) {
            self.node
        } else {
            Piece::default()
        }
    }

    /// The accelerators of a mixed node that no job uses at all.
    pub fn unused_on(&self, node: u32) -> u32 {
        self.unused[node as usize]
    }

    fn cpu_mem_on(&self, node: u32) -> CpuMem {
        *(self.cpu_mem_free.get(node as usize)).unwrap_or(&CpuMem::UNLIMITED)
    }

    fn free_on_mixed(&self, node: u32) -> u64 {
        let unused = Amount::whole(self.unused_on(node).into()).0;
        if !self.has_shares() {
            return unused;
        }
        std::hint::cold_path();
        unused
            + self
                .shares_on(node)
                .iter()
                .map(|&(_, left)| left)
                .sum::<u64>()
    }

    /// The label of each shared accelerator of the node, and the thousandths left on it.
    pub fn shares_on(&self, node: u32) -> &[(u32, u64)] {
        self.shares.left.get(node as usize).map_or(&[], |left| left)
    }

    /// The open mixed nodes with at least so many unused accelerators, in sets of equal numbers of
    /// them, fewest first.
    pub(super) fn mixed_by_unused(&self, least: u32) -> impl Iterator<Item = &BitSet> {
        let counts = self.unused_counts.nodes_from(least);
        counts.filter_map(|count| Some(&self.by_unused[count as usize].as_ref()?.0))
    }

    /// Whether so much could fit on a node that has no unused accelerator.
    #[inline]
    pub(super) fn could_join_full(&self, share: Amount) -> bool {
        share.0 == 0 || self.has_shares() && share.0 < Amount::UNIT
    }

    /// The open nodes that have no unused accelerator, but room for the share on a shared one. A
    /// share of nothing needs none.
    pub(super) fn full_but_for(
        &self,
        share: Amount,
        nodes: Range<u32>,
    ) -> impl Iterator<Item = u32> {
        let Shares {
            most, most_in_word, ..
        } = &self.shares;
        let suffices = move |left: u16| u64::from(left) >= share.0;
        let is_wanted = self.could_join_full(share);
        Word::covering(
            nodes.start..if is_wanted {
                nodes.end.min(self.nodes)
            } else {
                0
            },
        )
        .filter(move |word| share.0 == 0 || suffices(most_in_word[word.index as usize]))
        .flat_map(|word| self.open.common(self.mixed.common(word)).nodes())
        .filter(move |&node| match share.0 {
            0 => self.unused_on(node) == 0,
            _ => suffices(most[node as usize]),
        })
    }

    /// Whether a mixed node has room for `piece`.
    #[inline]
    pub(super) fn mixed_has_room(&self, node: u32, piece: &Piece) -> bool {
        let has_accelerators = self.unused_on(node) >= piece.accelerators()
            || self.fullest_shared(node, piece.amount).is_some();
        has_accelerators && piece.cpu_mem.fits_in(self.cpu_mem_on(node))
    }

    /// How many times `piece` fits on a mixed node.
    pub(super) fn places_on(&self, node: u32, piece: &Piece) -> u64 {
        let unused = Amount::whole(self.unused_on(node).into());
        let shared = self.shares_on(node).iter();
        let on_shared: u64 = shared
            .filter_map(|(_, left)| left.checked_div(piece.amount.0))
            .sum();
        (piece.places_in(unused) + on_shared).min(piece.cpu_mem.places_in(self.cpu_mem_on(node)))
    }

    /// Whether the node is open and has room for `piece`.
    pub fn has_room(&self, node: u32, piece: &Piece) -> bool {
        self.open.contains(node)
            && (self.is_empty(node)
                || self.mixed.contains(node) && self.mixed_has_room(node, piece))
    }

    /// The label of the node's fullest shared accelerator that has room for `share`.
    #[inline(never)]
    fn fullest_shared(&self, node: u32, share: Amount) -> Option<u32> {
        let with_room = self
            .shares_on(node)
            .iter()
            .filter(|(_, left)| *left >= share.0);
        let fullest = with_room.min_by_key(|&&(label, left)| (left, label));
        fullest.map(|&(label, _)| label)
    }

    /// The label of the accelerator that a share on this node would use.
    pub fn label_for(&self, node: u32, share: Amount) -> u32 {
        self.fullest_shared(node, share)
            .unwrap_or_else(|| self.unused_label(node))
    }

    /// A label that none of the node's shared accelerators has.
    pub fn unused_label(&self, node: u32) -> u32 {
        let labels = self.shares_on(node).iter();
        labels
            .map(|(label, _)| label.wrapping_add(1))
            .max()
            .unwrap_or(0)
    }

    /// `Give` opens those of the nodes that are closed, and `Take` closes those that are open.
    pub(super) fn change_open(&mut self, word: Word, change: Change) {
        let word = match change {
            Change::Take => self.open.common(word),
            Change::Give => word.masked(!self.open.bits(word.index)),
        };
        self.open.toggle(word);
        change.apply(&mut self.open_count, word.count());
        let empty = self.empty_among(word);
        self.index_idle(empty, change);
        self.count_idle(empty.count(), change);
        for node in self.mixed.common(word).nodes() {
            self.index_mixed(node, change);
        }
    }

    /// Takes empty nodes whole, or gives back nodes that were taken so.
    #[inline]
    pub(super) fn change_whole(&mut self, all: &[WholeNodes], change: Change) {
        let mut count = 0;
        if self.is_all_open() && self.levels.is_empty() {
            // The same as below, and measurably quicker for wide jobs.
            for nodes in all {
                self.empty[nodes.word.index as usize] ^= nodes.word.bits;
                self.idle.toggle(nodes.word);
                count += nodes.count;
            }
        } else {
            for nodes in all {
                self.empty[nodes.word.index as usize] ^= nodes.word.bits;
                let open = self.open.common(nodes.word);
                self.index_idle(open, change);
                count += if open == nodes.word {
                    nodes.count
                } else {
                    open.count()
                };
            }
        }
        self.count_idle(count, change);
    }

    /// Takes nodes whole, as far as they are idle. Returns whether all were.
    #[inline]
    pub(super) fn take_whole_if_free(&mut self, all: &[WholeNodes]) -> bool {
        let mut count = 0;
        for nodes in all {
            if self.idle.common(nodes.word) != nodes.word {
                return false;
            }
            self.empty[nodes.word.index as usize] ^= nodes.word.bits;
            self.index_idle(nodes.word, Change::Take);
            count += nodes.count;
        }
        self.count_idle(count, Change::Take);
        true
    }

    /// Takes a part of a node that has room for it, or gives it back.
    pub(super) fn change_part(&mut self, part: &NodePart, change: Change) {
        let (node, word) = (part.node, Word::of(part.node));
        let (is_open, all) = (self.open.contains(node), self.node.accelerators());
        let whole = [WholeNodes {
            slice: part.slice,
            pool: part.pool,
            word,
            count: 1,
        }];
        if self.is_empty(node) {
            if self.unused.is_empty() {
                self.make_lists_for_mixed();
            }
            self.change_whole(&whole, Change::Take);
            self.mixed.insert(word);
            self.unused[node as usize] = all;
        } else if is_open {
            self.index_mixed(node, Change::Take);
        }
        let accelerators = if part.piece.is_share() {
            self.change_share(part, change)
        } else {
            part.piece.accelerators()
        };
        change.apply(&mut self.unused[node as usize], accelerators);
        if let Some(free) = self.cpu_mem_free.get_mut(node as usize) {
            change.apply(&mut free.cpus, part.piece.cpu_mem.cpus);
            change.apply(&mut free.memory, part.piece.cpu_mem.memory);
        }
        if part.piece.amount.0 == 0 {
            std::hint::cold_path();
            self.cpu_pieces.resize(self.nodes as usize, 0);
            (change.opposite()).apply(&mut self.cpu_pieces[node as usize], 1);
        }
        if self.unused_on(node) == all
            && self
                .cpu_pieces
                .get(node as usize)
                .is_none_or(|&count| count == 0)
        {
            self.mixed.remove(word);
            self.change_whole(&whole, Change::Give);
        } else if is_open {
            self.index_mixed(node, Change::Give);
        }
    }

    /// Returns 1 if that took an unused accelerator or left one unused, else 0.
    #[inline(never)]
    fn change_share(&mut self, part: &NodePart, change: Change) -> u32 {
        if !self.has_shares() {
            let words = self.empty.len();
            self.shares = Shares {
                left: vec![Vec::new(); self.nodes as usize],
                most: vec![0; words * 64],
                most_in_word: vec![0; words],
            };
        }
        let shared = &mut self.shares.left[part.node as usize];
        let Some(index) = shared.iter().position(|&(label, _)| label == part.label) else {
            shared.push((part.label, Amount::UNIT - part.piece.amount.0));
            return 1;
        };
        change.apply(&mut shared[index].1, part.piece.amount.0);
        if shared[index].1 < Amount::UNIT {
            return 0;
        }
        shared.swap_remove(index);
        1
    }

    /// Enters open, empty nodes in the indexes of what is free, or takes them out.
    #[inline]
    fn index_idle(&mut self, word: Word, change: Change) {
        self.idle.toggle(word);
        if !self.levels.is_empty() {
            self.count_in_domains(word, self.node.amount, change);
        }
    }

    /// So much on each of these nodes becomes free in their domains, or is taken.
    #[inline(never)]
    fn count_in_domains(&mut self, word: Word, each: Amount, change: Change) {
        for (size, free) in &mut self.levels {
            for (domain, count) in word.by_domain(*size) {
                change.apply(&mut free[domain].0, each.0 * u64::from(count));
            }
        }
    }

    #[inline]
    fn count_idle(&mut self, count: u32, change: Change) {
        change.apply(&mut self.idle_count, count);
        change.apply(&mut self.free.0, self.node.amount.0 * u64::from(count));
    }

    /// Enters an open, mixed node in the indexes of what is free, or takes it out.
    fn index_mixed(&mut self, node: u32, change: Change) {
        let amount = self.free_on_mixed(node);
        change.apply(&mut self.free.0, amount);
        for (size, free) in &mut self.levels {
            change.apply(&mut free[(node / *size) as usize].0, amount);
        }
        let unused = self.unused_on(node);
        if unused > 0 {
            let new = || {
                std::hint::cold_path();
                Box::new((BitSet::empty(self.nodes), 0))
            };
            let (nodes, count) = &mut **self.by_unused[unused as usize].get_or_insert_with(new);
            nodes.toggle(Word::of(node));
            change.apply(count, 1);
            self.unused_counts.set(Word::of(unused), *count > 0);
        } else if amount > 0 {
            self.index_shares(node, change);
        }
    }

    /// The same for what is left on the shared accelerators of a node that has no unused one.
    #[inline(never)]
    fn index_shares(&mut self, node: u32, change: Change) {
        let left = self.shares_on(node).iter().map(|&(_, left)| left as u16);
        let most = left.max().filter(|_| change == Change::Give);
        let (shares, word) = (&mut self.shares, node as usize / 64);
        shares.most[node as usize] = most.unwrap_or(0);
        let in_word = shares.most[word * 64..][..64].iter();
        shares.most_in_word[word] = in_word.fold(0, |most, &left| most.max(left));
    }

    /// Pools whose jobs only ever take whole nodes never pay for the lists by node.
    #[cold]
    fn make_lists_for_mixed(&mut self) {
        self.unused = vec![0; self.nodes as usize];
        self.by_unused = vec![None; self.node.accelerators() as usize + 1];
        if self.node.cpu_mem != CpuMem::UNLIMITED {
            self.cpu_mem_free = vec![self.node.cpu_mem; self.nodes as usize];
        }
    }
}
