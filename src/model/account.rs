//! The account tree and the QOS, with the limits that they set on running jobs.

use super::{Amount, FlavorQuota, Micros, PreemptMode, QueueSettings, Scenario, words};

/// An account's place in [`Scenario::accounts`].
pub type AccountId = usize;
/// A QOS's place in [`Scenario::qos`].
pub type QosId = usize;

/// What limits, billing and priority count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Resource {
    Accelerators,
    Cpus,
    /// In bytes.
    Memory,
    Nodes,
    Jobs,
}
words!(Resource { Accelerators "accelerators", Cpus "cpus", Memory "memory", Nodes "nodes", Jobs "jobs" });

/// A value for each [`Resource`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ByResource<T>(pub [T; 5]);

impl<T> std::ops::Index<Resource> for ByResource<T> {
    type Output = T;

    fn index(&self, resource: Resource) -> &T {
        &self.0[resource as usize]
    }
}

/// The most that some running jobs may hold together.
pub type Limits = ByResource<Option<f64>>;

impl Limits {
    /// These limits, and those of `other` where these set none.
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| {
            self.0[index].or(other.0[index])
        }))
    }
}

#[derive(Clone, Debug)]
pub struct Account {
    pub name: String,
    /// `None` at the top of the tree. No account is its own ancestor.
    pub parent: Option<AccountId>,
    /// Against its siblings: the accounts and users with the same parent. Only `kueue` takes 0.
    pub share: f64,
    pub quota: Option<Amount>,
    pub borrow_limit: Amount,
    /// Its quotas under `kueue`, in the order in which it tries them. A plain `quota` is one of these.
    pub flavors: Vec<FlavorQuota>,
    pub queue: QueueSettings,
    /// For the association factor of users that have none; inherited from the parent.
    pub priority: f64,
    /// On the jobs of the account and of all accounts below it, together.
    pub limits: Limits,
    /// On each user's jobs in this account; inherited from the parent.
    pub user_limits: Limits,
    /// Those with settings, who count in the tree even if they have no job. Jobs may name others,
    /// who have a share of 1.
    pub users: Vec<Association>,
}

/// One user in one account.
#[derive(Clone, Debug)]
pub struct Association {
    pub user: String,
    pub share: f64,
    /// With the account's filled in.
    pub priority: f64,
    /// Billing-seconds at time 0.
    pub usage: f64,
    /// With the account's `user_limits` filled in.
    pub limits: Limits,
}

#[derive(Clone, Debug)]
pub struct Qos {
    pub name: String,
    pub priority: f64,
    pub usage_factor: f64,
    /// On all its jobs together.
    pub limits: Limits,
    /// On each user's jobs in it.
    pub user_limits: Limits,
    /// On each account's jobs in it, without those of the accounts below.
    pub account_limits: Limits,
    /// Whether its limits count before those of a partition's QOS.
    pub over_partition: bool,
    pub max_time: Option<Micros>,
    /// The QOS whose jobs its jobs may preempt.
    pub preempts: Vec<QosId>,
    /// These three say how its jobs are preempted, in place of the scheduler's settings.
    pub preempt_mode: Option<PreemptMode>,
    pub grace_time: Option<Micros>,
    pub min_runtime: Option<Micros>,
}

/// The running jobs that a limit counts. "The user" and "the account" are those of the job at hand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LimitScope {
    /// The jobs of this account and of those below it.
    Account(AccountId),
    /// The user's jobs in this account.
    Association(AccountId),
    /// The jobs that have this QOS, or run in a partition that has it.
    Qos(QosId),
    /// The user's among those.
    QosUser(QosId),
    /// The account's among those.
    QosAccount(QosId),
    /// All the user's jobs.
    User,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limit {
    pub scope: LimitScope,
    pub resource: Resource,
    pub most: f64,
    /// If not, another limit takes precedence: the job counts towards this one, but may pass it.
    pub is_enforced: bool,
}

impl Scenario {
    pub fn has_limits(&self) -> bool {
        let of_users = self
            .accounts
            .iter()
            .flat_map(|account| &account.users)
            .map(|user| user.limits);
        let of_accounts = self
            .accounts
            .iter()
            .flat_map(|account| [account.limits, account.user_limits]);
        let of_qos = self
            .qos
            .iter()
            .flat_map(|qos| [qos.limits, qos.user_limits, qos.account_limits]);
        let mut all = of_users
            .chain(of_accounts)
            .chain(of_qos)
            .chain([self.scheduler.user_limits]);
        all.any(|limits| limits != Limits::default())
    }

    /// The key that sets a limit. That of one user in an account is given as the account's `user_limits`.
    pub fn limit_key(&self, scope: LimitScope, resource: Resource) -> String {
        let table = match scope {
            LimitScope::Account(id) => format!("accounts.{}.limits", self.accounts[id].name),
            LimitScope::Association(id) => {
                format!("accounts.{}.user_limits", self.accounts[id].name)
            }
            LimitScope::Qos(id) => format!("qos.{}.limits", self.qos[id].name),
            LimitScope::QosUser(id) => format!("qos.{}.user_limits", self.qos[id].name),
            LimitScope::QosAccount(id) => format!("qos.{}.account_limits", self.qos[id].name),
            LimitScope::User => "scheduler.user_limits".to_owned(),
        };
        format!("{table}.{}", super::Word::word(resource))
    }

    /// By account, whether it is one of Kueue's queues: it has `flavors`, and is no other's parent.
    pub fn queues(&self) -> Vec<bool> {
        let mut queues = Vec::from_iter(self.accounts.iter().map(|it| !it.flavors.is_empty()));
        let parents = self.accounts.iter().filter_map(|it| it.parent);
        parents.for_each(|parent| queues[parent] = false);
        queues
    }

    /// The account, its parent, and so on to the top.
    pub fn ancestry(&self, account: Option<AccountId>) -> impl Iterator<Item = AccountId> {
        std::iter::successors(account, |account| self.accounts[*account].parent)
    }

    /// Every limit that a job counts towards. `account` is `None` unless it has settings.
    ///
    /// As in Slurm, the first to set a limit of some kind wins, even if it is looser: the
    /// partition's QOS, the job's QOS, the account tree, and last the scheduler's `user_limits`.
    pub fn limits_on(
        &self,
        user: Option<&str>,
        account: Option<AccountId>,
        qos: Option<QosId>,
        partition_qos: Option<QosId>,
    ) -> Vec<Limit> {
        let mut levels = [partition_qos.filter(|id| Some(*id) != qos), qos];
        if qos.is_some_and(|id| self.qos[id].over_partition) {
            levels.reverse();
        }
        let of_qos = |scope: fn(QosId) -> LimitScope, limits: fn(&Qos) -> Limits| {
            let ids = levels.into_iter().flatten();
            ids.map(move |id| vec![(scope(id), limits(&self.qos[id]))])
        };
        // Each kind of limit is a list of sources in order of precedence. The tree is one source.
        let tree = self.ancestry(account);
        let tree = tree.map(|id| (LimitScope::Account(id), self.accounts[id].limits));
        let totals = of_qos(LimitScope::Qos, |qos| qos.limits).chain([tree.collect()]);
        let mut kinds: Vec<Vec<_>> = vec![
            totals.collect(),
            of_qos(LimitScope::QosAccount, |qos| qos.account_limits).collect(),
        ];
        if let Some(user) = user {
            let association = account.map(|id| {
                let account = &self.accounts[id];
                let listed = account.users.iter().find(|listed| listed.user == user);
                let limits = listed.map_or(account.user_limits, |listed| listed.limits);
                vec![(LimitScope::Association(id), limits)]
            });
            let default = vec![(LimitScope::User, self.scheduler.user_limits)];
            let sources = of_qos(LimitScope::QosUser, |qos| qos.user_limits);
            kinds.push(sources.chain(association).chain([default]).collect());
        }
        let mut found = Vec::new();
        for (sources, &resource) in kinds.iter().flat_map(|sources| {
            let resources = <Resource as super::Word>::ALL.iter();
            resources.map(move |resource| (sources, resource))
        }) {
            let before = found.len();
            for source in sources {
                let is_enforced = found.len() == before;
                found.extend(source.iter().filter_map(|&(scope, limits)| {
                    Some(Limit {
                        scope,
                        resource,
                        most: limits[resource]?,
                        is_enforced,
                    })
                }));
            }
        }
        found
    }
}
