//! Each account's use of the cluster, against the share that it was given.

use std::collections::BTreeMap;

use super::replication::Row;
use super::{Group, Grouping, Measure};
use crate::cluster::grown;
use crate::model::{OrderKind, Scenario};
use crate::sim::{Area, JobRecord};

/// What the accounts' jobs held in the window, whenever they were submitted.
#[derive(Default)]
pub struct AccountUse {
    /// By the account's symbol.
    held: Vec<Option<(String, Area)>>,
}

impl AccountUse {
    #[inline]
    pub fn add(&mut self, job: &JobRecord<'_>) {
        if let Some((symbol, name)) = job.account {
            grown(&mut self.held, symbol.index())
                .get_or_insert_with(|| (name.to_owned(), 0))
                .1 += job.held;
        }
    }

    /// For every account that has settings or jobs, by name.
    pub fn rows(&self, scenario: &Scenario) -> Vec<(Group, Vec<Row>)> {
        let listed = &scenario.accounts;
        let ids: BTreeMap<&str, usize> = listed
            .iter()
            .map(|account| &*account.name)
            .zip(0..)
            .collect();
        let mut held: BTreeMap<&str, Area> = ids.keys().map(|&name| (name, 0)).collect();
        let mut total = 0;
        for (name, area) in self.held.iter().flatten() {
            total += area;
            let ancestors = scenario.ancestry(ids.get(&**name).copied()).skip(1);
            for name in ancestors.map(|id| &listed[id].name).chain([name]) {
                *held.entry(name).or_default() += area;
            }
        }

        // The shares that compete under each account, and at the top, where an account without
        // settings has 1.
        let users = listed
            .iter()
            .map(|account| account.users.iter().map(|user| user.share).sum());
        let mut below: Vec<f64> = users.collect();
        let mut top = (held.len() - ids.len()) as f64;
        for account in listed {
            *account.parent.map_or(&mut top, |parent| &mut below[parent]) += account.share;
        }
        let among_siblings =
            |id: usize| listed[id].share / listed[id].parent.map_or(top, |parent| below[parent]);
        let share = |name: &str| match ids.get(name) {
            Some(&id) => scenario.ancestry(Some(id)).map(among_siblings).product(),
            None => 1.0 / top,
        };
        let order = &scenario.scheduler.order;
        let has_shares = *order == OrderKind::FairShare || *order == OrderKind::Multifactor;
        let rows = |(name, held): (&str, Area)| {
            let mut rows = vec![(
                Measure::UseShare,
                (total > 0).then(|| held as f64 / total as f64),
            )];
            rows.extend(has_shares.then(|| (Measure::FairShare, Some(share(name)))));
            (Group::new(Grouping::Account, name), rows)
        };
        held.into_iter().map(rows).collect()
    }
}
