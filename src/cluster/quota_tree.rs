//! The arithmetic of Kueue's quotas over the account tree: what each account has, keeps and uses.

use crate::model::{Account, AccountId, FlavorId};

/// An amount of each of [`QUOTA_RESOURCES`](crate::model::QUOTA_RESOURCES).
pub type Amounts = [i64; 3];

/// How much an account borrows for its weight. Those of weight 0 that borrow exceed all others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Share(u64);

impl Share {
    pub const NONE: Self = Self(0);
}

/// Larger than any sum of quotas, and small enough to add to.
const UNLIMITED: i64 = i64::MAX / 2;

/// One resource of one flavor in one account.
#[derive(Clone, Copy, Debug)]
pub struct Cell {
    /// Its own, and what the accounts below it lend.
    pub quota: i64,
    /// The part of that which it does not lend.
    pub kept: i64,
    /// The most that it may use.
    pub ceiling: i64,
    /// What its jobs hold; for a cohort, what its children use beyond what they keep.
    pub used: i64,
    /// What is available to it when nothing runs.
    pub potential: i64,
}

impl Cell {
    /// What only this account can use.
    #[inline]
    pub fn spare(&self) -> i64 {
        (self.kept - self.used).max(0)
    }

    #[inline]
    pub fn borrowed(&self) -> i64 {
        (self.used - self.quota).max(0)
    }

    /// What its parent would count more, if it used so much more.
    #[inline]
    fn passes_up(&self, more: i64) -> i64 {
        (self.used + more - self.kept).max(0) - (self.used - self.kept).max(0)
    }
}

#[derive(Clone, Debug)]
struct Member {
    parent: Option<AccountId>,
    height: u8,
    weight: f64,
    /// These two are summed over the flavors.
    borrowed: Amounts,
    lendable: [f64; 3],
    share: Share,
}

impl Member {
    #[inline]
    fn share_with(&self, borrowed: Amounts) -> Share {
        let mut largest = 0.0_f64;
        for (borrowed, lendable) in borrowed.into_iter().zip(self.lendable) {
            if borrowed > 0 && lendable > 0.0 {
                largest = largest.max(borrowed as f64 * 1000.0 / lendable);
            }
        }
        // The bits of numbers that are not negative sort as the numbers do.
        match (largest > 0.0, self.weight > 0.0) {
            (false, _) => Share::NONE,
            (true, true) => Share((largest / self.weight).to_bits().max(1)),
            (true, false) => Share(largest.to_bits() | 1 << 63),
        }
    }
}

/// How an account would stand if it used more, or less.
#[derive(Clone, Copy, Debug)]
pub struct Standing {
    pub share: Share,
    /// Whether it would borrow any of what it uses more of.
    pub borrows: bool,
    /// What its parent would use more.
    pub passed_up: Amounts,
}

#[derive(Clone, Debug)]
pub struct QuotaTree {
    members: Vec<Member>,
    /// By flavor, resource and account.
    cells: Vec<Cell>,
}

impl QuotaTree {
    /// With nothing used.
    pub fn new(accounts: &[Account], flavors: usize) -> Self {
        let member = |account: &Account| Member {
            parent: account.parent,
            height: 0,
            weight: account.share,
            borrowed: [0; 3],
            lendable: [0.0; 3],
            share: Share::NONE,
        };
        let empty = Cell {
            quota: 0,
            kept: 0,
            ceiling: UNLIMITED,
            used: 0,
            potential: 0,
        };
        let mut tree = Self {
            members: accounts.iter().map(member).collect(),
            cells: vec![empty; flavors * 3 * accounts.len()],
        };
        let columns = || (0..flavors).flat_map(|flavor| (0..3).map(move |it| (flavor, it)));
        let order = tree.bottom_up();
        for &id in &order {
            let parent = accounts[id].parent;
            for own in &accounts[id].flavors {
                for (resource, quota) in own.quotas.iter().enumerate() {
                    let Some(quota) = quota else { continue };
                    let cell = tree.cell_mut(id, own.flavor, resource);
                    cell.quota += quota.nominal;
                    if parent.is_some() {
                        let all = cell.quota;
                        cell.kept = quota.lend_limit.map_or(0, |most| (all - most).max(0));
                        cell.ceiling = quota.borrow_limit.map_or(UNLIMITED, |most| all + most);
                    }
                }
            }
            for (flavor, resource) in columns() {
                let cell = tree.cell_mut(id, flavor, resource);
                let lent = cell.quota - cell.kept;
                match parent {
                    Some(parent) => tree.cell_mut(parent, flavor, resource).quota += lent,
                    None => cell.ceiling = cell.quota,
                }
            }
            if let Some(parent) = parent {
                let height = tree.members[id].height + 1;
                tree.members[parent].height = tree.members[parent].height.max(height);
            }
        }
        for &id in order.iter().rev() {
            for (flavor, resource) in columns() {
                let above = accounts[id].parent;
                let above = above.map(|parent| tree.cell(parent, flavor, resource).potential);
                tree.members[id].lendable[resource] += above.unwrap_or(0) as f64;
                let cell = tree.cell_mut(id, flavor, resource);
                cell.potential = above.map_or(cell.quota, |it| (it + cell.kept).min(cell.ceiling));
            }
        }
        tree
    }

    /// Every account, each before its parent.
    pub fn bottom_up(&self) -> Vec<AccountId> {
        let mut order = Vec::from_iter(0..self.members.len());
        order.sort_by_cached_key(|&id| std::cmp::Reverse(self.path(id).count()));
        order
    }

    #[inline]
    pub fn cell(&self, id: AccountId, flavor: FlavorId, resource: usize) -> &Cell {
        &self.cells[(flavor * 3 + resource) * self.members.len() + id]
    }

    #[inline]
    fn cell_mut(&mut self, id: AccountId, flavor: FlavorId, resource: usize) -> &mut Cell {
        &mut self.cells[(flavor * 3 + resource) * self.members.len() + id]
    }

    #[inline]
    pub fn parent(&self, id: AccountId) -> Option<AccountId> {
        self.members[id].parent
    }

    /// The account, its parent, and so on to the top.
    #[inline]
    pub fn path(&self, id: AccountId) -> impl Iterator<Item = AccountId> {
        std::iter::successors(Some(id), |&id| self.parent(id))
    }

    pub fn accounts(&self) -> usize {
        self.members.len()
    }

    /// Whether an account could use so much of a flavor if nothing else ran.
    pub fn could_ever_hold(&self, id: AccountId, flavor: FlavorId, amounts: Amounts) -> bool {
        (0..3).all(|it| amounts[it] <= self.cell(id, flavor, it).potential)
    }

    pub fn is_cohort(&self, id: AccountId) -> bool {
        self.members[id].height > 0
    }

    #[inline]
    pub fn share(&self, id: AccountId) -> Share {
        self.members[id].share
    }

    /// How much more the account can use, and the account whose ceiling says so.
    #[inline]
    pub fn room(&self, id: AccountId, flavor: FlavorId, resource: usize) -> (i64, AccountId) {
        let (mut least, mut spare) = ((i64::MAX, id), 0);
        for id in self.path(id) {
            let cell = self.cell(id, flavor, resource);
            let room = spare + cell.ceiling - cell.used;
            if room < least.0 {
                least = (room, id);
            }
            spare += cell.spare();
        }
        least
    }

    /// Negative while more is booked than there is.
    #[inline]
    pub fn available(&self, id: AccountId, flavor: FlavorId, resource: usize) -> i64 {
        self.room(id, flavor, resource).0
    }

    #[inline]
    pub fn fits(&self, id: AccountId, flavor: FlavorId, need: Amounts) -> bool {
        (0..3).all(|it| need[it] == 0 || need[it] <= self.available(id, flavor, it))
    }

    /// Whether the account's own quota has room for so much more.
    #[inline]
    pub fn is_within_quota(&self, id: AccountId, flavor: FlavorId, need: Amounts) -> bool {
        (0..3).all(|it| {
            let cell = self.cell(id, flavor, it);
            need[it] == 0 || cell.used + need[it] <= cell.quota
        })
    }

    /// Whether it borrows any resource of which `among` has some.
    #[inline]
    pub fn borrows(&self, id: AccountId, flavor: FlavorId, among: Amounts) -> bool {
        (0..3).any(|it| among[it] > 0 && self.cell(id, flavor, it).borrowed() > 0)
    }

    /// The height of the lowest account whose quota has room for a request, and whether that is
    /// below the top. If none has, the top's height.
    #[inline]
    pub fn source(
        &self,
        mut id: AccountId,
        flavor: FlavorId,
        resource: usize,
        mut need: i64,
    ) -> (u8, bool) {
        loop {
            let (cell, member) = (self.cell(id, flavor, resource), &self.members[id]);
            match member.parent {
                Some(parent) if cell.used + need > cell.quota => id = parent,
                parent => return (member.height, parent.is_some()),
            }
            need -= cell.spare();
        }
    }

    #[inline]
    pub fn standing(&self, id: AccountId, flavor: FlavorId, more: Amounts) -> Standing {
        let member = &self.members[id];
        let (mut borrowed, mut borrows, mut passed_up) = (member.borrowed, false, [0; 3]);
        for resource in 0..3 {
            if more[resource] != 0 {
                let cell = self.cell(id, flavor, resource);
                let over = (cell.used + more[resource] - cell.quota).max(0);
                borrowed[resource] += over - cell.borrowed();
                borrows |= over > 0;
                passed_up[resource] = cell.passes_up(more[resource]);
            }
        }
        Standing {
            share: member.share_with(borrowed),
            borrows,
            passed_up,
        }
    }

    /// Has an account use more, or with negative amounts less.
    #[inline]
    pub fn add(&mut self, id: AccountId, flavor: FlavorId, mut more: Amounts) {
        let mut next = Some(id);
        while let Some(id) = next.filter(|_| more != [0; 3]) {
            let mut borrowed = self.members[id].borrowed;
            for (resource, more) in more.iter_mut().enumerate().filter(|it| *it.1 != 0) {
                let cell = self.cell_mut(id, flavor, resource);
                let (before, passed_up) = (cell.borrowed(), cell.passes_up(*more));
                cell.used += std::mem::replace(more, passed_up);
                borrowed[resource] += cell.borrowed() - before;
            }
            let member = &mut self.members[id];
            (member.borrowed, member.share) = (borrowed, member.share_with(borrowed));
            next = member.parent;
        }
    }

    #[inline]
    pub fn remove(&mut self, id: AccountId, flavor: FlavorId, less: Amounts) {
        self.add(id, flavor, less.map(|amount| -amount));
    }
}
