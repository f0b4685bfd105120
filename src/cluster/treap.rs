//! Ordered lists of waiting jobs, which can be searched for a job that needs less than another.

use super::Slot;
use super::rank::Rank;
use super::shape::CpuMem;
use crate::model::Micros;

/// What tells the jobs of one lane apart.
#[derive(Clone, Copy, Debug)]
pub struct Needs {
    /// No attempt of it would be expected to end sooner than this.
    pub length: Micros,
    /// Whether every attempt would be expected to take just that long, wherever it is placed.
    pub is_length_fixed: bool,
    pub cpu_mem: CpuMem,
}

/// Picks the jobs of a lane that are shorter than a length, or need fewer CPUs, or less memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Filter {
    pub shorter_than: Micros,
    pub less_than: CpuMem,
}

impl Filter {
    pub const NONE: Self = Self::shorter_than(Micros::ZERO);
    pub const ALL: Self = Self::shorter_than(Micros::NEVER);

    pub const fn shorter_than(length: Micros) -> Self {
        Self {
            shorter_than: length,
            less_than: CpuMem { cpus: 0, memory: 0 },
        }
    }

    /// Picks the jobs that either picks.
    #[inline]
    pub fn or(self, other: Self) -> Self {
        Self {
            shorter_than: self.shorter_than.max(other.shorter_than),
            less_than: self.less_than.at_least(other.less_than),
        }
    }
}

/// The root of one list in [`Treaps`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tree(Slot);

impl Tree {
    pub const EMPTY: Self = Self(Slot::MAX);
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    rank: Rank,
    length: Micros,
    is_length_fixed: bool,
    /// Of its subtree: the least length, the number of jobs, and whether they are all identical.
    shortest: Micros,
    count: u32,
    is_uniform: bool,
    children: [Tree; 2],
    /// The next job of the list.
    next: Tree,
}

/// Search trees over job slots. Every operation takes time logarithmic in the list's length.
///
/// A search is told where to begin by a function `is_after`, which must be false for the ranks up to
/// some point and true for the rest.
#[derive(Debug, Default)]
pub struct Treaps {
    /// By slot.
    entries: Vec<Entry>,
    /// By slot: its CPUs and memory, and the least of each in its subtree. They lie apart, and are
    /// left empty while no job has any, so that other clusters do not pay for them.
    cpu_mem: Vec<(CpuMem, CpuMem)>,
    /// A buffer.
    path: Vec<Tree>,
}

impl Treaps {
    fn entry(&self, tree: Tree) -> Option<&Entry> {
        self.entries.get(tree.0 as usize)
    }

    pub fn rank(&self, slot: Slot) -> Rank {
        self.entries[slot as usize].rank
    }

    pub fn length(&self, slot: Slot) -> Micros {
        self.entries[slot as usize].length
    }

    #[inline]
    pub fn fixed_length(&self, slot: Slot) -> Option<Micros> {
        let entry = &self.entries[slot as usize];
        entry.is_length_fixed.then_some(entry.length)
    }

    #[inline]
    pub fn shortest(&self, tree: Tree) -> Micros {
        self.entry(tree).map_or(Micros::NEVER, |top| top.shortest)
    }

    /// Whether the scheduler would treat two jobs of one lane the same in every way.
    #[inline]
    pub fn are_identical(&self, a: Slot, b: Slot) -> bool {
        let [first, second] = [a, b].map(|slot| &self.entries[slot as usize]);
        let cpu_mem = |slot| self.cpu_mem.get(slot as usize).map(|both| both.0);
        first.is_length_fixed
            && second.is_length_fixed
            && first.length == second.length
            && cpu_mem(a) == cpu_mem(b)
    }

    #[inline]
    pub fn insert(&mut self, tree: Tree, slot: Slot, rank: Rank, needs: &Needs) -> Tree {
        let entry = Entry {
            rank,
            length: needs.length,
            is_length_fixed: needs.is_length_fixed,
            shortest: needs.length,
            count: 1,
            is_uniform: true,
            children: [Tree::EMPTY; 2],
            next: Tree::EMPTY,
        };
        if self.entries.len() <= slot as usize {
            std::hint::cold_path();
            self.entries.resize(slot as usize + 1, entry);
        }
        self.entries[slot as usize] = entry;
        if !(self.cpu_mem.is_empty() && needs.cpu_mem.is_none()) {
            std::hint::cold_path();
            self.cpu_mem.resize(self.entries.len(), Default::default());
            self.cpu_mem[slot as usize] = (needs.cpu_mem, needs.cpu_mem);
        }
        match tree {
            Tree::EMPTY => Tree(slot),
            _ => self.link(tree, slot, rank),
        }
    }

    #[inline(never)]
    fn link(&mut self, tree: Tree, slot: Slot, rank: Rank) -> Tree {
        let (mut below, mut above, mut neighbours) = (tree, None, [Tree::EMPTY; 2]);
        while self
            .entry(below)
            .is_some_and(|top| weight(top.rank) >= weight(rank))
        {
            self.include(below.0, slot);
            let top = &self.entries[below.0 as usize];
            let side = usize::from(rank > top.rank);
            neighbours[1 - side] = below;
            (above, below) = (Some((below, side)), top.children[side]);
        }
        self.entries[slot as usize].children = self.split(below, rank, &mut neighbours);
        self.entries[slot as usize].next = neighbours[1];
        if let Some(before) = self.entries.get_mut(neighbours[0].0 as usize) {
            before.next = Tree(slot);
        }
        let new = self.summarize(Tree(slot));
        let Some((above, side)) = above else {
            return new;
        };
        self.entries[above.0 as usize].children[side] = new;
        tree
    }

    #[inline]
    pub fn remove(&mut self, tree: Tree, slot: Slot) -> Tree {
        match self.entries[tree.0 as usize].count {
            1 => Tree::EMPTY,
            _ => self.unlink(tree, slot),
        }
    }

    #[inline(never)]
    fn unlink(&mut self, tree: Tree, slot: Slot) -> Tree {
        let gone = self.entries[slot as usize];
        let last_below = self.last(gone.children[0]);
        let rest = self.join(gone.children[0], gone.children[1]);
        let root = if tree.0 == slot { rest } else { tree };
        self.path.clear();
        let (mut above, mut last_above) = (tree, None);
        while above.0 != slot {
            self.path.push(above);
            let entry = &mut self.entries[above.0 as usize];
            entry.count -= 1;
            let is_before = entry.rank < gone.rank;
            last_above = if is_before { Some(above.0) } else { last_above };
            let child = &mut entry.children[usize::from(is_before)];
            above = if child.0 == slot {
                std::mem::replace(child, rest)
            } else {
                *child
            };
        }
        if let Some(before) = last_below.or(last_above) {
            self.entries[before as usize].next = gone.next;
        }
        // The summaries change from the bottom up, as far as they change at all. Only `is_uniform`
        // may be left false where it has become true, which costs a longer search at the worst.
        while let Some(above) = self.path.pop() {
            let least = |treaps: &Self| {
                let cpu_mem = treaps.cpu_mem.get(above.0 as usize).map(|both| both.1);
                (treaps.entries[above.0 as usize].shortest, cpu_mem)
            };
            let before = least(self);
            self.summarize(above);
            if least(self) == before {
                break;
            }
        }
        root
    }

    fn last(&self, mut tree: Tree) -> Option<Slot> {
        let mut last = None;
        while let Some(entry) = self.entry(tree) {
            last = Some(tree.0);
            tree = entry.children[1];
        }
        last
    }

    /// The job that follows one in its list, or did until that was taken out.
    #[inline]
    pub fn after(&self, slot: Slot) -> Option<Slot> {
        let next = self.entries[slot as usize].next;
        (next != Tree::EMPTY).then_some(next.0)
    }

    pub fn count(&self, tree: Tree) -> u32 {
        self.entry(tree).map_or(0, |top| top.count)
    }

    /// How many jobs come before the first that `is_after`.
    pub fn count_until(&self, mut tree: Tree, is_after: impl Fn(Rank) -> bool) -> u32 {
        let mut count = 0;
        while let Some(entry) = self.entry(tree) {
            let is_before = !is_after(entry.rank);
            tree = entry.children[usize::from(is_before)];
            if is_before {
                count += entry.count - self.count(tree);
            }
        }
        count
    }

    /// The first job that `is_after` and that the filter picks.
    #[inline]
    pub fn next(
        &self,
        tree: Tree,
        is_after: impl Fn(Rank) -> bool,
        filter: &Filter,
    ) -> Option<Slot> {
        let longest = match filter.shorter_than {
            Micros::NEVER => i64::MAX,
            Micros(length) => length.saturating_sub(1),
        };
        let is_short = move |length: Micros| length.0 <= longest;
        if filter.less_than.is_none() || self.cpu_mem.is_empty() {
            let (any, this) = (
                |_, e: &Entry| is_short(e.shortest),
                |_, e: &Entry| is_short(e.length),
            );
            return self.search(tree, &is_after, &any, &this);
        }
        let is_less = |needs: CpuMem| !filter.less_than.fits_in(needs);
        self.search(
            tree,
            &is_after,
            &|slot, entry| is_short(entry.shortest) || is_less(self.cpu_mem[slot as usize].1),
            &|slot, entry| is_short(entry.length) || is_less(self.cpu_mem[slot as usize].0),
        )
    }

    /// Counts the jobs in a row that are identical to `like`, from the first that `is_after` until one
    /// that `is_past`. Returns the count, and the job that ends the row.
    pub fn count_alike(
        &self,
        tree: Tree,
        (is_after, is_past): (impl Fn(Rank) -> bool, impl Fn(Rank) -> bool),
        like: Slot,
    ) -> (u32, Option<Slot>) {
        let (mut count, range) = (0, (Some(&is_after), Some(&is_past)));
        let end = self.add_alike(tree, range, like, &mut count);
        (count, end)
    }

    /// An end of the range is `None` if the whole subtree is known to lie inside it.
    fn add_alike(
        &self,
        mut tree: Tree,
        (mut from, to): (
            Option<&impl Fn(Rank) -> bool>,
            Option<&impl Fn(Rank) -> bool>,
        ),
        like: Slot,
        count: &mut u32,
    ) -> Option<Slot> {
        loop {
            let entry = self.entry(tree)?;
            if from.is_none_or(|is_after| is_after(entry.rank)) {
                let is_alike = self.are_identical(tree.0, like);
                if from.is_none() && to.is_none() && is_alike && entry.is_uniform {
                    *count += entry.count;
                    return None;
                }
                let past = to.filter(|is_past| is_past(entry.rank));
                let end = self.add_alike(entry.children[0], (from, past), like, count);
                if end.is_some() || past.is_some() || !is_alike {
                    return end.or(Some(tree.0));
                }
                (*count, from) = (*count + 1, None);
            }
            tree = entry.children[1];
        }
    }

    #[inline]
    fn search(
        &self,
        mut tree: Tree,
        is_after: &impl Fn(Rank) -> bool,
        may_hold_one: &impl Fn(Slot, &Entry) -> bool,
        is_one: &impl Fn(Slot, &Entry) -> bool,
    ) -> Option<Slot> {
        let holding = |tree: Tree| self.entry(tree).filter(|top| may_hold_one(tree.0, top));
        // The lowest job on the way down that is one, or has one in the subtree of the jobs after it.
        let mut lowest = None;
        while let Some(entry) = holding(tree) {
            let is_after = is_after(entry.rank);
            if is_after && (is_one(tree.0, entry) || holding(entry.children[1]).is_some()) {
                lowest = Some((tree, entry));
            }
            tree = entry.children[usize::from(!is_after)];
        }
        let (mut tree, mut entry) = lowest?;
        while !is_one(tree.0, entry) {
            tree = entry.children[1];
            entry = self.entry(tree)?;
            while let Some(earlier) = holding(entry.children[0]) {
                (tree, entry) = (entry.children[0], earlier);
            }
        }
        Some(tree.0)
    }

    /// It also notes the jobs on either side of `rank`, where the tree has them.
    fn split(&mut self, tree: Tree, rank: Rank, neighbours: &mut [Tree; 2]) -> [Tree; 2] {
        let Some(&top) = self.entry(tree) else {
            return [Tree::EMPTY; 2];
        };
        let side = usize::from(rank > top.rank);
        neighbours[1 - side] = tree;
        let mut halves = self.split(top.children[side], rank, neighbours);
        self.entries[tree.0 as usize].children[side] = halves[1 - side];
        halves[1 - side] = self.summarize(tree);
        halves
    }

    fn join(&mut self, low: Tree, high: Tree) -> Tree {
        match (self.entry(low).copied(), self.entry(high).copied()) {
            (None, _) => high,
            (_, None) => low,
            (Some(a), Some(b)) if weight(a.rank) > weight(b.rank) => {
                self.entries[low.0 as usize].children[1] = self.join(a.children[1], high);
                self.summarize(low)
            }
            (_, Some(b)) => {
                self.entries[high.0 as usize].children[0] = self.join(low, b.children[0]);
                self.summarize(high)
            }
        }
    }

    /// Works out a subtree's summary from those of its children.
    #[inline]
    fn summarize(&mut self, tree: Tree) -> Tree {
        let top = &mut self.entries[tree.0 as usize];
        (top.shortest, top.count, top.is_uniform) = (top.length, 1, true);
        let children = top.children;
        if let Some((cpu_mem, least)) = self.cpu_mem.get_mut(tree.0 as usize) {
            *least = *cpu_mem;
        }
        for child in children.into_iter().filter(|&child| child != Tree::EMPTY) {
            self.include(tree.0, child.0);
        }
        tree
    }

    /// Adds the summary of one subtree to that of another.
    #[inline(always)]
    fn include(&mut self, top: Slot, below: Slot) {
        let added = self.entries[below as usize];
        let stays_uniform = added.is_uniform && self.are_identical(top, below);
        let entry = &mut self.entries[top as usize];
        entry.shortest = entry.shortest.min(added.shortest);
        entry.count += added.count;
        entry.is_uniform &= stays_uniform;
        if let Some(&(_, added)) = self.cpu_mem.get(below as usize) {
            let least = &mut self.cpu_mem[top as usize].1;
            (least.cpus, least.memory) =
                (least.cpus.min(added.cpus), least.memory.min(added.memory));
        }
    }
}

/// A scrambled serial number stands in for the treap's random priority.
fn weight(rank: Rank) -> u64 {
    let mixed = rank.unique_part().wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ (mixed >> 32)).wrapping_mul(0xbf58_476d_1ce4_e5b9)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use rand::RngExt;

    use super::*;
    use crate::model::Stream;

    #[test]
    fn finds_what_a_scan_finds() {
        let mut rng = Stream::root(3, 0).rng();
        let (mut treaps, mut tree) = (Treaps::default(), Tree::EMPTY);
        let mut plain: BTreeMap<Rank, (Slot, Needs)> = BTreeMap::new();
        for serial in 0..5_000 {
            let (slot, key) = (rng.random_range(0..300), rng.random_range(0..20));
            let mut draw = |usual: u64| {
                if rng.random_bool(0.9) {
                    usual
                } else {
                    rng.random_range(0..usual)
                }
            };
            let needs = Needs {
                length: Micros(draw(1_000) as i64),
                is_length_fixed: true,
                cpu_mem: CpuMem {
                    cpus: draw(64),
                    memory: draw(500),
                },
            };
            if plain.values().any(|entry| entry.0 == slot) {
                plain.retain(|_, entry| entry.0 != slot);
                tree = treaps.remove(tree, slot);
            } else {
                plain.insert(Rank::new(0, key, serial, 0), (slot, needs));
                tree = treaps.insert(tree, slot, Rank::new(0, key, serial, 0), &needs);
            }

            let after = Rank::new(0, key, serial / 2, 0);
            let is_after = |rank| rank > after;
            let scan = |picks: &dyn Fn(&Needs) -> bool| {
                let mut later = plain.iter().filter(|(rank, _)| is_after(**rank));
                later
                    .find(|(_, entry)| picks(&entry.1))
                    .map(|(_, entry)| entry.0)
            };
            let filter = Filter {
                shorter_than: Micros(rng.random_range(0..200)),
                less_than: CpuMem {
                    cpus: rng.random_range(0..9),
                    memory: rng.random_range(0..99),
                },
            };
            let picked = scan(&|needs| {
                needs.length < filter.shorter_than
                    || needs.cpu_mem.cpus < filter.less_than.cpus
                    || needs.cpu_mem.memory < filter.less_than.memory
            });
            assert_eq!(treaps.next(tree, is_after, &filter), picked);
            assert_eq!(
                treaps.count_until(tree, is_after) as usize,
                plain.range(..=after).count()
            );
            let first = plain.values().next();
            let linked = std::iter::successors(first.map(|it| it.0), |&slot| treaps.after(slot));
            assert!(linked.eq(plain.values().map(|entry| entry.0)));
            if let Some(&(like, first)) = first {
                let past = Rank::new(0, key + rng.random_range(0..3), serial, 0);
                let is_alike =
                    |needs: &Needs| (needs.length, needs.cpu_mem) == (first.length, first.cpu_mem);
                let later = plain.iter().filter(|(rank, _)| is_after(**rank));
                let row = later
                    .clone()
                    .take_while(|(rank, job)| **rank < past && is_alike(&job.1));
                let (count, range) = (row.count(), (is_after, |rank| rank >= past));
                let end = later.map(|(_, job)| job.0).nth(count);
                assert_eq!(treaps.count_alike(tree, range, like), (count as u32, end));
            }
        }
    }
}
