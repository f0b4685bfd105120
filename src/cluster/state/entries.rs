//! Where a job may run, and its entries in the queue.
//!
//! As in Slurm, a job that names several partitions with different rules waits once for each, with
//! that partition's rank and limits. It also has an entry for each reservation that it may use. The
//! job itself is its first entry. The others are copies in slots of their own, which last while it waits.

use smallvec::SmallVec;

use super::{Cluster, State};
use crate::cluster::classes::Restriction;
use crate::cluster::{Job, Slot};
use crate::model::Micros;

/// What tells one of a job's entries from the others.
#[derive(Clone, Copy, Debug, Default)]
pub struct Entry {
    /// The partition whose rules apply.
    partition: Option<u32>,
    /// Whether it may use only that partition's pools.
    is_confined: bool,
    /// It may use only the nodes of this reservation.
    reservation: Option<u32>,
}

impl State<'_> {
    /// The job that an entry belongs to.
    #[inline]
    pub fn owner_of(&self, entry: Slot) -> Slot {
        self.job(entry).entry_of.unwrap_or(entry)
    }

    /// The entries of a job that is in the queue, in order of preference.
    pub fn entries(&self, slot: Slot) -> impl Iterator<Item = Slot> {
        std::iter::successors(Some(slot), |&entry| self.job(entry).next_entry)
    }

    /// Whether the job is sure to have one entry, which is not confined.
    #[inline]
    fn has_plain_entry(&self, job: &Job) -> bool {
        self.scenario.reservations.is_empty()
            && !self.classes.get(job.final_class).has_unlike_partitions
    }

    /// The entries that the job could have, in order of preference.
    fn possible_entries(&self, job: &Job) -> SmallVec<[Entry; 2]> {
        let class = self.classes.get(job.final_class);
        let partition = class.partitions.first().copied();
        let user = job.user.map(|user| self.names.get(user));
        let account = job
            .account
            .map(|account| self.limits.account_names.get(account));
        let lists =
            |names: &[String], name| names.iter().any(|listed| Some(listed.as_str()) == name);
        let reservations = (0..)
            .zip(&self.scenario.reservations)
            .filter(|&(id, reservation)| {
                let is_let_in = match job.options.reservation {
                    Some(named) => named == id as usize,
                    None => {
                        lists(&reservation.users, user) || lists(&reservation.accounts, account)
                    }
                };
                is_let_in && reservation.window_from(self.now).is_some()
            });
        let mut entries = SmallVec::from_iter(reservations.map(|(id, _)| Entry {
            partition,
            is_confined: false,
            reservation: Some(id),
        }));
        if class.has_unlike_partitions {
            entries.extend(class.partitions.iter().map(|&id| Entry {
                partition: Some(id),
                is_confined: true,
                reservation: None,
            }));
        } else {
            entries.push(Entry {
                partition,
                ..Entry::default()
            });
        }
        entries.truncate(u8::MAX.into());
        entries
    }

    /// Gives a job or a copy of it the class and limits of an entry. Returns whether it could start
    /// as that entry on the healthy, empty cluster.
    fn make_entry(&mut self, slot: Slot, entry: Entry) -> bool {
        let Self {
            jobs,
            classes,
            names,
            limits,
            ..
        } = self;
        let job = &mut jobs[slot as usize];
        job.partition = entry.partition;
        let restriction = Restriction {
            partition: entry.partition.filter(|_| entry.is_confined),
            inside: entry.reservation,
            after: job
                .options
                .reservation
                .map(|id| id as u32)
                .filter(|_| entry.reservation.is_none()),
        };
        job.limits = limits.set_for(job, names);
        let most_nodes = limits.most_nodes(job);
        let mut class_after = |waited| {
            let class = classes.restricted(&job.request, restriction, waited, names);
            let class = classes.narrow(class, job.cpu_mem);
            most_nodes.map_or(class, |most| classes.within_nodes(class, most))
        };
        let (widest, class) = (class_after(Micros::NEVER), class_after(job.overflow_waited));
        job.class = class;
        job.nodes_per_slice = classes.get(widest).nodes_per_slice(most_nodes.is_some());
        limits.could_ever_allow(job) && classes.could_ever_start(widest, job.cpu_mem, job.submit)
    }
}

impl Cluster<'_> {
    /// Works out a new job's class and limits. Returns whether it could start on the healthy, empty
    /// cluster.
    #[inline]
    pub fn classify(&mut self, slot: Slot) -> bool {
        let State {
            jobs,
            classes,
            names,
            limits,
            ..
        } = &mut self.state;
        let job = &mut jobs[slot as usize];
        job.class = classes.of(&job.request, names);
        job.is_heavy = classes.is_heavy(job.class, job.cpu_mem);
        if job.is_heavy {
            job.class = classes.narrow(job.class, job.cpu_mem);
        }
        (job.final_class, job.overflow_waited) = (job.class, Micros::NEVER);
        job.partition = classes.get(job.class).partitions.first().copied();
        job.limits = limits.set_for(job, names);
        // A limit on nodes does not narrow `final_class`, since another entry may have other limits.
        let most_nodes = limits.most_nodes(job);
        if let Some(most) = most_nodes {
            job.class = classes.within_nodes(job.class, most);
        }
        job.nodes_per_slice = classes.get(job.class).nodes_per_slice(most_nodes.is_some());
        let job = self.job(slot);
        if self.has_plain_entry(job) {
            return self.limits.could_ever_allow(job)
                && self
                    .classes
                    .could_ever_start(job.class, job.cpu_mem, job.submit);
        }
        std::hint::cold_path();
        let entries = self.possible_entries(job);
        entries
            .into_iter()
            .any(|entry| self.state.make_entry(slot, entry))
    }

    /// Lets a job that is not in the queue use the pools whose `overflow_after` it has waited out.
    /// Returns the wait after which more open to it.
    pub fn open_overflow_pools(&mut self, slot: Slot, waited: Micros) -> Option<Micros> {
        let job = &mut self.state.jobs[slot as usize];
        let overflows = &self.state.classes.get(job.final_class).overflows;
        let (past, ahead) = overflows.split_at(overflows.partition_point(|&wait| wait <= waited));
        let (next, partition) = (ahead.first().copied(), job.partition);
        job.overflow_waited = past.last().copied().unwrap_or_default();
        self.state.make_entry(
            slot,
            Entry {
                partition,
                ..Entry::default()
            },
        );
        next
    }

    /// Makes the entries of a job that is about to join the queue. [`Job::next_entry`] leads to them.
    #[inline]
    pub fn make_entries(&mut self, slot: Slot) {
        if !self.has_plain_entry(self.job(slot)) {
            self.make_all_entries(slot);
        }
    }

    #[inline(never)]
    fn make_all_entries(&mut self, slot: Slot) {
        let entries = self.possible_entries(self.job(slot));
        let mut possible = entries.clone();
        possible.retain(|entry| self.state.make_entry(slot, *entry));
        let mut next = None;
        for (number, &entry) in possible.iter().enumerate().skip(1).rev() {
            let copy = self.vacant_slot();
            *self.job_mut(copy) = Job {
                entry_of: Some(slot),
                entry: number as u8,
                next_entry: next,
                ..self.job(slot).clone()
            };
            self.state.make_entry(copy, entry);
            next = Some(copy);
        }
        if let Some(&first) = possible.first().or(entries.last()) {
            self.state.make_entry(slot, first);
        }
        self.job_mut(slot).next_entry = next;
    }

    /// Takes a job out of the queue, with all its entries. Does nothing if it is not there.
    #[inline]
    pub fn dequeue(&mut self, slot: Slot) {
        self.unfile(slot);
        while let Some(copy) = self.job(slot).next_entry {
            std::hint::cold_path();
            self.unfile(copy);
            self.job_mut(slot).next_entry = self.job(copy).next_entry;
            self.state.openings += 1;
            self.state.vacant.push(copy);
        }
    }

    /// For a job that has just left the queue to start: gives it the class and limits of the entry that
    /// was admitted.
    #[inline]
    pub fn adopt_entry(&mut self, entry: Slot) {
        if let &Job {
            entry_of: Some(slot),
            class,
            limits,
            partition,
            nodes_per_slice,
            ..
        } = self.job(entry)
        {
            let job = self.job_mut(slot);
            (job.class, job.limits, job.partition, job.nodes_per_slice) =
                (class, limits, partition, nodes_per_slice);
        }
    }
}
