//! The order of jobs, waiting or running.

use super::Plain;
use crate::properties::world::{ONE, Time};

impl Plain<'_> {
    /// The first goes first.
    pub(super) fn in_order(&self, mut jobs: Vec<usize>) -> Vec<usize> {
        jobs.sort_unstable();
        let mut keyed = Vec::from_iter(jobs.into_iter().map(|job| (self.key(job), job)));
        keyed.sort_by(|a, b| a.0.partial_cmp(&b.0).unwrap());
        keyed.into_iter().map(|(_, job)| job).collect()
    }

    fn key(&self, number: usize) -> f64 {
        let job = &self.world.jobs[number];
        let running = self.running.iter().find(|own| own.job == number);
        match (self.world.scheduler.order, running) {
            ("fifo", _) => 0.0,
            ("priority", _) => -job.priority as f64,
            ("las", _) => self.usage(number, self.now) as f64,
            ("sjf", None) => self.jobs[number].progress.course(job, 1.0).expected as f64,
            ("sjf", Some(running)) => {
                let pace = job.time_limit.map_or(running.course.pace, |_| 1.0);
                ((running.expected_end() - self.now) as f64 / pace).round()
            }
            _ => -self.multifactor(number),
        }
    }

    /// What the job had held by this time.
    fn usage(&self, job: usize, until: Time) -> i64 {
        let past = self.jobs[job]
            .attempts
            .iter()
            .map(|own| (own.start, own.end));
        let running = self.running.iter().filter(|own| own.job == job);
        let spans = past.chain(running.map(|own| (own.start, until)));
        let held = spans.map(|(start, end)| (end.min(until) - start).max(0));
        held.sum::<Time>() * self.world.jobs[job].size()
    }

    fn multifactor(&self, number: usize) -> f64 {
        let (world, job) = (self.world, &self.world.jobs[number]);
        let settings = &world.scheduler;
        let reckoned = self.now - self.now % settings.calc_period;
        let last = self.jobs[number].attempts.last();
        let joined = last.map_or(job.submit + job.not_before, |own| {
            own.end + settings.requeue_delay
        });
        let age = ((reckoned - joined) as f64 / settings.max_age as f64).min(1.0);
        let nodes = 0..world.nodes();
        let all: i64 = nodes
            .map(|node| world.pool_of(node).hardware.accelerators)
            .sum();
        let size = job.size() as f64 / (all * ONE) as f64;
        let factors = [age, self.fair_tree(number, reckoned), size];
        let terms = factors.iter().zip(settings.weights);
        terms.map(|(factor, weight)| factor * weight).sum()
    }

    /// The share of the users seen so far who are served no worse than this job's.
    fn fair_tree(&self, number: usize, reckoned: Time) -> f64 {
        let owner = |job: usize| (self.world.jobs[job].account, self.world.jobs[job].user);
        let mut users = std::collections::BTreeMap::<_, i64>::new();
        for job in (0..self.jobs.len()).filter(|&job| self.jobs[job].has_queued) {
            *users.entry(owner(job)).or_default() += self.usage(job, reckoned);
        }
        let served = |user: &(Option<usize>, usize)| {
            let fellows = || users.iter().filter(|(other, _)| other.0 == user.0);
            let all = fellows().map(|(_, usage)| usage).sum::<i64>() as f64;
            let share = user
                .0
                .map_or(1, |account| self.world.accounts[account].share);
            let own = (users[user] * fellows().count() as i64) as f64;
            (all / share as f64, own / all.max(1.0))
        };
        let own = served(&owner(number));
        users.keys().filter(|other| served(other) >= own).count() as f64 / users.len() as f64
    }
}
