//! A job's story in plain lines, and as JSON.

mod json;
mod text;

use super::node_names::NodeNames;
use crate::experiment::explain::{Attempt, Job, Story};
use crate::metrics::human::counted;
use crate::model::{Flavor, JobId, Micros, Outcome, PolicyKind, Resource, Scenario, Word};
use crate::sim::{Shortage, ShortageKind, WaitReason};

pub fn text(scenario: &Scenario, story: &Story) -> String {
    Teller::new(scenario, story).text()
}

pub fn json(scenario: &Scenario, story: &Story) -> serde_json::Value {
    Teller::new(scenario, story).json()
}

/// A reason's name, its wording, and the other job that it is about.
fn describe(reason: WaitReason) -> (&'static str, &'static str, Option<JobId>) {
    use WaitReason as R;
    let (name, words) = match reason {
        R::NotBefore => ("not_before", "its own not_before had not passed"),
        R::RequeueDelay => ("requeue_delay", "it was waiting out the requeue delay"),
        R::Parent(_) => ("dependency", "it depended on job"),
        R::Dependency => (
            "dependency",
            "it waited for an earlier job of its name, or out its dependency_delay",
        ),
        R::ArrayLimit => (
            "array_limit",
            "its array had as many tasks under way as its array_limit allows",
        ),
        R::Overflow => (
            "overflow_after",
            "it had not waited long enough to overflow into its pools",
        ),
        R::Quota => ("quota", "its account had too little quota left"),
        R::Short(Shortage { kind, .. }) => match kind {
            ShortageKind::UsedUp => ("quota", "too little was left of the quota"),
            ShortageKind::BorrowLimit => {
                ("borrow_limit", "it would have passed the borrowing limit")
            }
            ShortageKind::LendLimit => (
                "lend_limit",
                "idle quota was kept from it by the lending limit",
            ),
            ShortageKind::Lent => (
                "quota_lent",
                "others had borrowed, and it could not take back, the quota",
            ),
        },
        R::Head(_) => ("head", "it could not pass the head of its queue, job"),
        R::Victims => (
            "victims",
            "the jobs that it evicted were in their grace time",
        ),
        R::Parked => (
            "parked",
            "there was quota for it, but nothing had made Kueue try it again",
        ),
        R::NoFlavor => (
            "no_flavor",
            "no flavor of its queue had nodes that could hold it",
        ),
        R::Limit(..) => ("limit", "it would have exceeded the limit"),
        R::Reservation(_) => (
            "reservation",
            "it could not start because of the reservation",
        ),
        R::TooFewFree => ("too_few_free", "too few accelerators were free"),
        R::WrongPlaces => (
            "wrong_places",
            "enough accelerators were free, but in the wrong places",
        ),
        R::NodesOut => (
            "nodes_out",
            "nodes that it needed were out of service or draining",
        ),
        R::Notice => (
            "notice",
            "it would not have ended before an announced outage",
        ),
        R::Behind(_) => ("behind", "it fitted, but was in the queue behind job"),
        R::HeldFor(_) => ("held_for", "it fitted, but the room was held for job"),
        R::NotConsidered => ("not_considered", "it fitted, but backfill passed it over"),
        R::NextCycle => (
            "next_cycle",
            "it fitted, and waited for the scheduler's next cycle",
        ),
    };
    match reason {
        R::Behind(job) | R::Head(job) | R::HeldFor(job) | R::Parent(job) => {
            (name, words, Some(job))
        }
        _ => (name, words, None),
    }
}

fn sum(lengths: impl Iterator<Item = Micros>) -> Micros {
    lengths.fold(Micros::ZERO, |sum, length| sum + length)
}

struct Teller<'a> {
    scenario: &'a Scenario,
    story: &'a Story,
    names: NodeNames,
}

impl<'a> Teller<'a> {
    /// The key of the scenario that a reason is about.
    fn key_of(&self, reason: WaitReason) -> Option<String> {
        match reason {
            WaitReason::Limit(scope, resource) => Some(self.scenario.limit_key(scope, resource)),
            WaitReason::Reservation(id) => Some(format!(
                "reservations.{}",
                self.scenario.reservations[id].name
            )),
            WaitReason::Short(it) => Some(self.quota_key(it)),
            _ => None,
        }
    }

    fn quota_key(
        &self,
        Shortage {
            kind,
            account,
            flavor,
            resource,
        }: Shortage,
    ) -> String {
        let (account, flavor) = (
            &self.scenario.accounts[account],
            &self.scenario.flavors[flavor].name,
        );
        let key = match kind {
            ShortageKind::BorrowLimit => "borrow_limit",
            ShortageKind::LendLimit => "lend_limit",
            ShortageKind::UsedUp | ShortageKind::Lent => "quota",
        };
        match flavor == Flavor::WHOLE_CLUSTER {
            true => format!("accounts.{}.{key}", account.name),
            false => format!(
                "accounts.{}.flavors.{flavor}.{key}.{}",
                account.name,
                resource.word()
            ),
        }
    }

    /// Whether the job's account is a queue of `kueue`.
    fn has_queue(&self) -> bool {
        let accounts = &self.scenario.accounts;
        let own = accounts
            .iter()
            .position(|it| Some(&it.name) == self.story.job.account.as_ref());
        self.scenario.scheduler.policy == PolicyKind::Kueue
            && own.is_some_and(|id| self.scenario.queues()[id])
    }

    /// Whether the job had its quota, and waited for room on the nodes.
    fn is_admitted(&self, reason: WaitReason) -> bool {
        use WaitReason as R;
        let is_about_room = matches!(
            reason,
            R::TooFewFree
                | R::WrongPlaces
                | R::NodesOut
                | R::Notice
                | R::Reservation(_)
                | R::Limit(..)
                | R::Overflow
        );
        is_about_room && self.has_queue()
    }

    fn new(scenario: &'a Scenario, story: &'a Story) -> Self {
        let names = NodeNames::new(&scenario.pools);
        Self {
            scenario,
            story,
            names,
        }
    }

    fn name(&self, job: JobId) -> String {
        self.scenario.job_name(job).to_string()
    }

    fn workload(&self) -> &str {
        &self.scenario.workloads[self.story.job.id.workload as usize].name
    }

    fn nodes(&self, attempt: &Attempt) -> String {
        self.names.list(attempt.nodes.iter().cloned()).to_string()
    }

    fn disruption(&self, attempt: &Attempt) -> Option<&str> {
        let Outcome::Struck { disruption, .. } = attempt.outcome else {
            return None;
        };
        Some(&self.scenario.disruptions[disruption?].name)
    }

    fn rejection(&self) -> String {
        let Job {
            accelerators,
            min_slices,
            account,
            ..
        } = &self.story.job;
        let (size, all) = (
            accelerators.times(*min_slices),
            self.scenario.accelerators(),
        );
        let mut accounts = self.scenario.accounts.iter();
        let account = accounts.find(|known| Some(&known.name) == account.as_ref());
        let allowed = account
            .and_then(|account| Some(account.quota?.as_f64() + account.borrow_limit.as_f64()));
        match allowed {
            _ if size > all => format!(
                "the whole cluster has {}",
                counted(all.as_f64(), "accelerator")
            ),
            Some(allowed) if size.as_f64() > allowed => {
                format!(
                    "its account may hold at most {}",
                    counted(allowed, "accelerator")
                )
            }
            _ => self.rejection_by_limit(size.as_f64()),
        }
    }

    /// The story does not hold a job's CPUs, memory and nodes, so limits on those are only suspects.
    fn rejection_by_limit(&self, accelerators: f64) -> String {
        let (scenario, job) = (self.scenario, &self.story.job);
        let account = scenario
            .accounts
            .iter()
            .position(|known| Some(&known.name) == job.account.as_ref());
        let qos = scenario
            .qos
            .iter()
            .position(|known| Some(&known.name) == job.qos.as_ref());
        let partition_qos = job.partition.and_then(|id| scenario.partitions[id].qos);
        let limits = scenario.limits_on(job.user.as_deref(), account, qos, partition_qos);
        let mut text =
            "it would fit in none of the pools that it may use, even healthy and empty".to_owned();
        if self.has_queue() {
            text = "in none of its queue's flavors could it ever have both the quota and the nodes"
                .to_owned();
        }
        for limit in limits.iter().filter(|limit| limit.is_enforced) {
            let key = scenario.limit_key(limit.scope, limit.resource);
            let asked = match limit.resource {
                Resource::Accelerators => accelerators,
                Resource::Jobs => 1.0,
                Resource::Cpus | Resource::Memory | Resource::Nodes => {
                    text += &format!(", or it alone exceeds the limit `{key}`");
                    continue;
                }
            };
            if asked > limit.most {
                return format!("it alone exceeds the limit `{key}`");
            }
        }
        text
    }

    fn lost(&self) -> Micros {
        sum(self.story.attempts().map(|attempt| attempt.lost))
    }
}
