//! Policies by name.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::str::FromStr;
use std::sync::Arc;

use super::guard::{Fault, Guarded, Reporter};
use super::kueue::Kueue;
use super::order::{Keyed, Ranking};
use super::{
    Backfill, Eviction, Host, Order, Placement, PolicyError, Shortcuts, backfill, eviction, order,
    placement,
};
use crate::model::{
    BackfillKind, EvictionKind, OrderKind, PlacementKind, Policy, PolicyKind, PolicyNames,
    Scenario, Word, same_word,
};

/// The scenario's `[scheduler.params]`.
pub struct Params<'a> {
    given: &'a BTreeMap<String, String>,
    /// The keys that policies asked for and did not find, and those that they found.
    missed: RefCell<BTreeSet<String>>,
    read: RefCell<BTreeSet<String>>,
}

impl Params<'_> {
    /// The value of one key, if it is there.
    ///
    /// # Errors
    /// A message that names the key, if its value is not a `T`.
    pub fn get<T: FromStr<Err: Display>>(&self, key: &str) -> Result<Option<T>, String> {
        let parse = |text: &String| {
            text.parse()
                .map_err(|error| format!("`scheduler.params.{key}` is {text:?}: {error}"))
        };
        let text = self.given.get(key);
        let asked = if text.is_some() {
            &self.read
        } else {
            &self.missed
        };
        asked.borrow_mut().insert(key.to_owned());
        text.map(parse).transpose()
    }

    /// A key that none read may be another policy's. One that is nearly a key that was missed is a slip.
    fn check_spelling(&self) -> Result<(), PolicyError> {
        for unread in self
            .given
            .keys()
            .filter(|key| !self.read.borrow().contains(*key))
        {
            let is_near = |key: &&String| {
                strsim::normalized_damerau_levenshtein(&key.to_lowercase(), &unread.to_lowercase())
                    >= 0.75
            };
            if let Some(meant) = self.missed.borrow().iter().find(is_near) {
                return Err(PolicyError(format!(
                    "no policy reads `scheduler.params.{unread}`; did you mean `{meant}`?"
                )));
            }
        }
        Ok(())
    }
}

type Factory<T> = Arc<dyn Fn(&Params<'_>, Reporter) -> Result<Box<T>, String> + Send + Sync>;

/// The user's policies of one kind.
struct Registered<T: ?Sized>(Vec<(String, Factory<T>)>);

impl<T: ?Sized> Default for Registered<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: ?Sized> Clone for Registered<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: ?Sized> Registered<T> {
    fn add(&mut self, name: &str, factory: Factory<T>) {
        self.0.retain(|(known, _)| !same_word(known, name));
        self.0.push((name.to_owned(), factory));
    }

    fn find(&self, name: &str) -> Option<&Factory<T>> {
        self.0
            .iter()
            .find(|(known, _)| same_word(known, name))
            .map(|(_, factory)| factory)
    }

    /// Its names, after those of the built-in policies `K` that it does not replace.
    fn names<K: Word>(&self) -> Vec<String> {
        let built_in = K::words()
            .into_iter()
            .filter(|name| self.find(name).is_none());
        let added = self.0.iter().map(|row| row.0.as_str());
        (built_in.map(str::to_owned))
            .chain(added.map(str::to_owned))
            .collect()
    }

    /// The user's policy of this name, else the kind of the built-in one.
    fn choose<K: Word>(
        &self,
        policy: &Policy<K>,
        reporter: &Reporter,
        params: &Params<'_>,
    ) -> Result<Choice<T, K>, PolicyError> {
        let unknown = || PolicyError(format!("there is no {} policy `{policy}`", reporter.kind));
        let Some(factory) = self.find(policy.name()) else {
            return policy.kind().map(Choice::BuiltIn).ok_or_else(unknown);
        };
        let made = reporter.call(|| factory(params, reporter.clone()));
        if let Some(Err(reason)) = &made {
            reporter.report(&format!("cannot be set up: {reason}"));
        }
        reporter.fault.check()?;
        made.and_then(Result::ok)
            .map(Choice::Added)
            .ok_or_else(unknown)
    }
}

enum Choice<T: ?Sized, K> {
    Added(Box<T>),
    BuiltIn(K),
}

/// The policies that scenarios can name: the built-in ones, and those added here.
///
/// Each `with_` method takes a function that makes the policy from the scenario's
/// `[scheduler.params]`, or says what is wrong with them. It is called once for each replication.
/// A policy takes the place of a built-in one of the same name.
#[derive(Clone, Default)]
pub struct Policies {
    policies: Registered<dyn super::Policy>,
    orders: Registered<dyn Order>,
    backfills: Registered<dyn Backfill>,
    placements: Registered<dyn Placement>,
    evictions: Registered<dyn Eviction>,
    labels: Vec<String>,
    pub(crate) shortcuts: Shortcuts,
}

/// One scenario's policies.
pub(super) struct Chosen {
    pub host: Option<Host>,
    pub ranking: Box<dyn Ranking>,
    pub backfill: Box<dyn Backfill>,
    pub placement: (Box<dyn Placement>, Reporter),
    pub is_placement_steady: bool,
    /// In order of precedence.
    pub evictions: Vec<eviction::Rule>,
    pub fault: Fault,
}

impl Policies {
    /// Adds a value for `scheduler.policy`: a whole scheduler.
    #[must_use]
    pub fn with_policy<P: super::Policy + 'static>(
        mut self,
        name: &str,
        make: impl Fn(&Params<'_>) -> Result<P, String> + Send + Sync + 'static,
    ) -> Self {
        self.policies
            .add(name, Arc::new(move |params, _| Ok(Box::new(make(params)?))));
        self
    }

    /// Adds a value for a varied `scheduler.policy` that leaves the scenario's own scheduler in
    /// place. It names the baseline of a comparison.
    #[must_use]
    pub fn with_label(mut self, name: &str) -> Self {
        self.labels.push(name.to_owned());
        self
    }

    pub(crate) fn is_label(&self, key: &str, value: &str) -> bool {
        key == "scheduler.policy" && self.labels.iter().any(|label| label == value)
    }

    /// Whether this is a value of `scheduler.policy` already.
    pub fn has_policy(&self, name: &str) -> bool {
        let names = self.policies.names::<PolicyKind>();
        names.iter().any(|known| same_word(known, name))
    }

    /// Adds a value for `scheduler.order`.
    #[must_use]
    pub fn with_order<P: Order + 'static>(
        mut self,
        name: &str,
        make: impl Fn(&Params<'_>) -> Result<P, String> + Send + Sync + 'static,
    ) -> Self {
        self.orders.add(
            name,
            Arc::new(move |params, reporter| Ok(Box::new(Guarded(make(params)?, reporter)))),
        );
        self
    }

    /// Adds a value for `scheduler.backfill`.
    #[must_use]
    pub fn with_backfill<P: Backfill + 'static>(
        mut self,
        name: &str,
        make: impl Fn(&Params<'_>) -> Result<P, String> + Send + Sync + 'static,
    ) -> Self {
        self.backfills.add(
            name,
            Arc::new(move |params, reporter| Ok(Box::new(Guarded(make(params)?, reporter)))),
        );
        self
    }

    /// Adds a value for `scheduler.placement`.
    #[must_use]
    pub fn with_placement<P: Placement + 'static>(
        mut self,
        name: &str,
        make: impl Fn(&Params<'_>) -> Result<P, String> + Send + Sync + 'static,
    ) -> Self {
        self.placements.add(
            name,
            Arc::new(move |params, reporter| Ok(Box::new(Guarded(make(params)?, reporter)))),
        );
        self
    }

    /// Adds a value for the list `scheduler.eviction`.
    #[must_use]
    pub fn with_eviction<P: Eviction + 'static>(
        mut self,
        name: &str,
        make: impl Fn(&Params<'_>) -> Result<P, String> + Send + Sync + 'static,
    ) -> Self {
        self.evictions.add(
            name,
            Arc::new(move |params, reporter| Ok(Box::new(Guarded(make(params)?, reporter)))),
        );
        self
    }

    pub(crate) fn names(&self) -> PolicyNames {
        PolicyNames {
            policy: self.policies.names::<PolicyKind>(),
            order: self.orders.names::<OrderKind>(),
            backfill: self.backfills.names::<BackfillKind>(),
            placement: self.placements.names::<PlacementKind>(),
            eviction: self.evictions.names::<EvictionKind>(),
        }
    }

    /// Whether the scenario's policies accept its `[scheduler.params]`.
    pub(crate) fn check(&self, scenario: &Scenario) -> Result<(), PolicyError> {
        self.choose(scenario).map(drop)
    }

    pub(super) fn choose(&self, scenario: &Scenario) -> Result<Chosen, PolicyError> {
        let (settings, fault) = (&scenario.scheduler, Fault::default());
        let reporter = |kind, name: &str| Reporter {
            fault: fault.clone(),
            kind,
            name: name.to_owned(),
        };

        let params = Params {
            given: &settings.params,
            missed: RefCell::default(),
            read: RefCell::default(),
        };
        let named = reporter("scheduler", settings.policy.name());
        let host = match self.policies.choose(&settings.policy, &named, &params)? {
            Choice::Added(policy) => Some(Host::new(policy, named, scenario)),
            Choice::BuiltIn(PolicyKind::Standard) => None,
            Choice::BuiltIn(PolicyKind::Kueue) => {
                let policy = Box::new(Kueue::new(scenario, self.shortcuts));
                Some(Host::new(policy, named, scenario))
            }
        };
        let named = reporter("order", settings.order.name());
        let ranking = match self.orders.choose(&settings.order, &named, &params)? {
            Choice::Added(order) => Box::new(Keyed::new(order)),
            Choice::BuiltIn(kind) => order::built_in(kind, scenario),
        };
        let named = reporter("backfill", settings.backfill.name());
        let backfill: Box<dyn Backfill> =
            match self.backfills.choose(&settings.backfill, &named, &params)? {
                _ if host.is_some() => Box::new(backfill::BuiltIn(BackfillKind::Greedy)),
                Choice::Added(backfill) => backfill,
                Choice::BuiltIn(kind) => Box::new(backfill::BuiltIn(kind)),
            };
        let named = reporter("placement", settings.placement.name());
        let placement = (self.placements).choose(&settings.placement, &named, &params)?;
        let is_placement_steady = matches!(
            placement,
            Choice::BuiltIn(PlacementKind::BestFit | PlacementKind::FirstFit)
        );
        let placement = match placement {
            Choice::Added(placement) => placement,
            Choice::BuiltIn(kind) => placement::built_in(kind),
        };
        let mut evictions = Vec::new();
        for rule in settings.eviction.iter().filter(|_| host.is_none()) {
            let named = reporter("eviction", rule.name());
            evictions.push(match self.evictions.choose(rule, &named, &params)? {
                Choice::Added(policy) => eviction::Rule {
                    basis: eviction::Basis::Custom,
                    policy,
                },
                Choice::BuiltIn(kind) => eviction::built_in(kind),
            });
        }
        params.check_spelling()?;
        evictions.sort_by_key(|rule| rule.basis);
        Ok(Chosen {
            host,
            ranking,
            backfill,
            is_placement_steady,
            placement: (placement, named),
            evictions,
            fault,
        })
    }
}
