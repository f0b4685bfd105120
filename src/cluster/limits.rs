//! What the running jobs hold, against the quotas and limits on it.

use foldhash::HashMap;
use smallvec::SmallVec;

use super::job::Job;
use super::shape::CpuMem;
use crate::model::{Amount, LimitScope, Names, QosId, Resource, Scenario, Symbol};

/// One limit on what one group of jobs holds together.
pub type LimitId = u32;

/// The limits that apply to a job. The default is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct LimitSet(u32);

impl LimitSet {
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }
}

struct Limit {
    /// `None` for an account's `quota` with its `borrow_limit`.
    scope: Option<LimitScope>,
    resource: Resource,
    /// These two are in the units of [`Job::amount_of`].
    most: u64,
    held: u64,
}

/// How a limit bears on a job that counts towards it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Force {
    Enforced,
    /// The job is known to have run, so it may exceed the limit if no other job counts towards it.
    UnlessAlone,
    /// Another limit takes precedence.
    Overridden,
}

type Members = SmallVec<[(LimitId, Force); 2]>;

/// What a [`LimitSet`] stands for.
#[derive(Default)]
struct Set {
    members: Members,
    counts_cpus: bool,
    counts_memory: bool,
    most_nodes: Option<u64>,
}

impl Set {
    fn new(members: &Members, limits: &[Limit]) -> Self {
        let on = |resource| {
            let all = members
                .iter()
                .map(|&(id, force)| (&limits[id as usize], force));
            all.filter(move |(limit, _)| limit.resource == resource)
        };
        let most = |(limit, force): (&Limit, _)| match force {
            Force::Overridden => u64::MAX,
            Force::Enforced | Force::UnlessAlone => limit.most,
        };
        Self {
            members: members.clone(),
            counts_cpus: on(Resource::Cpus).next().is_some(),
            counts_memory: on(Resource::Memory).next().is_some(),
            most_nodes: on(Resource::Nodes).map(most).min(),
        }
    }
}

/// All that decides a job's limits: its user, its account, its QOS, its partition's QOS, and whether
/// it is recorded.
type Owner = (
    Option<Symbol>,
    Option<Symbol>,
    Option<QosId>,
    Option<QosId>,
    bool,
);

/// What some running jobs hold of each limit, for asking what would be allowed without them.
#[derive(Clone, Debug, Default)]
pub struct Freed(SmallVec<[(LimitId, i128); 2]>);

impl Freed {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn of(&self, limit: LimitId) -> i128 {
        let entry = self.0.iter().find(|entry| entry.0 == limit);
        entry.map_or(0, |entry| entry.1)
    }

    fn add(&mut self, limit: LimitId, amount: i128) {
        match self.0.iter_mut().find(|entry| entry.0 == limit) {
            Some(entry) => entry.1 += amount,
            None => self.0.push((limit, amount)),
        }
    }
}

pub struct Limits<'a> {
    scenario: &'a Scenario,
    /// The accounts with settings come first, in the scenario's order.
    pub account_names: Names,
    /// By account with settings.
    quotas: Vec<Option<LimitId>>,
    limits: Vec<Limit>,
    /// By [`LimitSet`].
    sets: Vec<Set>,
    has_any: bool,
    /// A limit for each user or account is made when the first of its jobs comes.
    limit_ids: HashMap<(LimitScope, Resource, Option<Symbol>), LimitId>,
    set_ids: HashMap<Members, LimitSet>,
    sets_by_owner: HashMap<Owner, LimitSet>,
}

impl<'a> Limits<'a> {
    pub fn new(scenario: &'a Scenario) -> Self {
        let (mut account_names, mut limits) = (Names::default(), Vec::new());
        let quotas = Vec::from_iter(scenario.accounts.iter().map(|account| {
            account_names.intern(&account.name);
            let most = account.quota?.0.saturating_add(account.borrow_limit.0);
            limits.push(Limit {
                scope: None,
                resource: Resource::Accelerators,
                most,
                held: 0,
            });
            Some(limits.len() as LimitId - 1)
        }));
        Self {
            scenario,
            account_names,
            has_any: !limits.is_empty() || scenario.has_limits(),
            quotas,
            limits,
            sets: vec![Set::default()],
            limit_ids: HashMap::default(),
            set_ids: HashMap::from_iter([(Members::new(), LimitSet(0))]),
            sets_by_owner: HashMap::default(),
        }
    }

    /// The limits on a job in its present partition.
    #[inline]
    pub(super) fn set_for(&mut self, job: &Job, names: &Names) -> LimitSet {
        match self.has_any {
            true => self.look_up_set(job, names),
            false => LimitSet::default(),
        }
    }

    #[inline(never)]
    fn look_up_set(&mut self, job: &Job, names: &Names) -> LimitSet {
        let partition_qos = job
            .partition
            .and_then(|id| self.scenario.partitions[id as usize].qos);
        let owner = (
            job.user,
            job.account,
            job.options.qos,
            partition_qos,
            job.work.never_times_out,
        );
        match self.sets_by_owner.get(&owner) {
            Some(&set) => set,
            None => self.add_set(owner, names),
        }
    }

    fn add_set(&mut self, owner: Owner, names: &Names) -> LimitSet {
        let (user, account, qos, partition_qos, is_recorded) = owner;
        let settings = account
            .map(Symbol::index)
            .filter(|&id| id < self.scenario.accounts.len());
        let mut members =
            Members::from_iter(self.quota_of(account).map(|(id, _)| (id, Force::Enforced)));
        for limit in self.scenario.limits_on(
            user.map(|user| names.get(user)),
            settings,
            qos,
            partition_qos,
        ) {
            let whose = match limit.scope {
                LimitScope::Account(_) | LimitScope::Qos(_) => None,
                LimitScope::QosAccount(_) => account,
                LimitScope::Association(_) | LimitScope::QosUser(_) | LimitScope::User => user,
            };
            let (scope, resource) = (limit.scope, limit.resource);
            let id = *self
                .limit_ids
                .entry((scope, resource, whose))
                .or_insert_with(|| {
                    let most = (limit.most * Job::units_in(resource)).round() as u64;
                    self.limits.push(Limit {
                        scope: Some(scope),
                        resource,
                        most,
                        held: 0,
                    });
                    self.limits.len() as LimitId - 1
                });
            members.push((
                id,
                match (limit.is_enforced, is_recorded) {
                    (false, _) => Force::Overridden,
                    (true, true) => Force::UnlessAlone,
                    (true, false) => Force::Enforced,
                },
            ));
        }
        let set = *self.set_ids.entry(members).or_insert_with_key(|members| {
            self.sets.push(Set::new(members, &self.limits));
            LimitSet(self.sets.len() as u32 - 1)
        });
        self.sets_by_owner.insert(owner, set);
        set
    }

    /// Whose limit it is, and on what; `None` for a quota.
    pub fn describe(&self, limit: LimitId) -> Option<(LimitScope, Resource)> {
        let limit = &self.limits[limit as usize];
        Some((limit.scope?, limit.resource))
    }

    fn quota_of(&self, account: Option<Symbol>) -> Option<(LimitId, Amount)> {
        let index = account?.index();
        Some((
            (*self.quotas.get(index)?)?,
            self.scenario.accounts[index].quota?,
        ))
    }

    /// Each limit that the job counts towards, with what it takes of it.
    fn charges(&self, job: &Job) -> impl Iterator<Item = (LimitId, Force, u64)> {
        let members = self.sets[job.limits.0 as usize].members.iter();
        members.map(|&(id, force)| (id, force, job.amount_of(self.limits[id as usize].resource)))
    }

    /// Each limit that the job counts towards, with the room that it needs under it to start.
    pub fn demands(&self, job: &Job) -> impl Iterator<Item = (LimitId, u64)> {
        self.charges(job).map(|(id, force, amount)| match force {
            Force::Enforced => (id, amount),
            Force::UnlessAlone => (id, amount.min(self.limits[id as usize].most)),
            Force::Overridden => (id, 0),
        })
    }

    /// How much more the running jobs may hold.
    pub fn room(&self, limit: LimitId) -> u64 {
        let Limit { most, held, .. } = self.limits[limit as usize];
        most.saturating_sub(held)
    }

    /// The key of the scenario that sets the limit.
    pub fn key(&self, limit: LimitId) -> String {
        if let Some((scope, resource)) = self.describe(limit) {
            return self.scenario.limit_key(scope, resource);
        }
        let mut accounts = self.scenario.accounts.iter().zip(&self.quotas);
        let account = accounts.find(|(_, quota)| **quota == Some(limit));
        format!(
            "accounts.{}.quota",
            account.map_or("", |(account, _)| &account.name)
        )
    }

    fn held(&self, limit: LimitId, freed: &Freed) -> i128 {
        i128::from(self.limits[limit as usize].held) - freed.of(limit)
    }

    /// The limits that starting the job would exceed, if so much of each were held.
    fn exceeded(&self, job: &Job, held: impl Fn(LimitId) -> i128) -> impl Iterator<Item = LimitId> {
        self.charges(job).filter_map(move |(id, force, amount)| {
            let held = held(id);
            let applies = force == Force::Enforced || (force == Force::UnlessAlone && held > 0);
            (applies && held + i128::from(amount) > self.limits[id as usize].most.into())
                .then_some(id)
        })
    }

    /// The job's CPUs and memory, as far as a limit counts them.
    #[inline]
    pub fn limited_part(&self, job: &Job) -> CpuMem {
        let set = &self.sets[job.limits.0 as usize];
        CpuMem {
            cpus: if set.counts_cpus { job.cpu_mem.cpus } else { 0 },
            memory: if set.counts_memory {
                job.cpu_mem.memory
            } else {
                0
            },
        }
    }

    /// If the job counts towards a limit on nodes, the most that it could ever hold.
    #[inline]
    pub(super) fn most_nodes(&self, job: &Job) -> Option<u64> {
        self.sets[job.limits.0 as usize].most_nodes
    }

    /// Whether the job would be allowed with nothing else running.
    #[inline]
    pub(super) fn could_ever_allow(&self, job: &Job) -> bool {
        job.limits.is_empty() || self.first_exceeded(job, |_| 0).is_none()
    }

    #[inline(never)]
    fn first_exceeded(&self, job: &Job, held: impl Fn(LimitId) -> i128) -> Option<LimitId> {
        self.exceeded(job, held).next()
    }

    /// The first limit that starting the job would exceed.
    #[inline]
    pub fn exceeded_by(&self, job: &Job) -> Option<LimitId> {
        if job.limits.is_empty() {
            None
        } else {
            self.first_exceeded(job, |id| self.limits[id as usize].held.into())
        }
    }

    pub fn all_exceeded_by(&self, job: &Job) -> impl Iterator<Item = LimitId> {
        self.exceeded(job, |id| self.limits[id as usize].held.into())
    }

    pub fn exceeded_after(&self, job: &Job, freed: &Freed) -> Option<LimitId> {
        self.exceeded(job, |id| self.held(id, freed)).next()
    }

    /// Whether any limit of the set would hold another amount.
    #[inline]
    pub fn is_changed_by(&self, set: LimitSet, freed: &Freed) -> bool {
        let members = &self.sets[set.0 as usize].members;
        (freed.0.iter()).any(|entry| members.iter().any(|member| member.0 == entry.0))
    }

    pub fn applies_to(&self, limit: LimitId, job: &Job) -> bool {
        self.sets[job.limits.0 as usize]
            .members
            .iter()
            .any(|member| member.0 == limit)
    }

    /// Supposes that the job has stopped.
    pub fn free(&self, job: &Job, freed: &mut Freed) {
        self.charges(job)
            .for_each(|(limit, _, amount)| freed.add(limit, amount.into()));
    }

    /// Supposes that the job runs.
    pub fn use_up(&self, job: &Job, freed: &mut Freed) {
        self.charges(job)
            .for_each(|(limit, _, amount)| freed.add(limit, -i128::from(amount)));
    }

    /// Whether the account would be past its own quota with so much more; `None` if it has no quota.
    pub fn borrows(&self, account: Option<Symbol>, more: Amount, freed: &Freed) -> Option<bool> {
        let (limit, quota) = self.quota_of(account)?;
        Some(self.held(limit, freed) + i128::from(more.0) > quota.0.into())
    }

    pub fn any_borrows(&self) -> bool {
        self.scenario
            .accounts
            .iter()
            .zip(&self.quotas)
            .any(|(account, limit)| {
                limit.map(|limit| Amount(self.limits[limit as usize].held)) > account.quota
            })
    }

    #[inline]
    pub(super) fn count_start(&mut self, job: &Job) {
        if !job.limits.is_empty() {
            self.count(job, u64::wrapping_add);
        }
    }

    #[inline]
    pub(super) fn count_stop(&mut self, job: &Job) {
        if !job.limits.is_empty() {
            self.count(job, u64::wrapping_sub);
        }
    }

    #[inline(never)]
    fn count(&mut self, job: &Job, change: impl Fn(u64, u64) -> u64) {
        for &(id, _) in &self.sets[job.limits.0 as usize].members {
            let limit = &mut self.limits[id as usize];
            limit.held = change(limit.held, job.amount_of(limit.resource));
        }
    }
}
