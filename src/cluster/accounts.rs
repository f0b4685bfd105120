//! What each account holds, against its quota.

use crate::model::{Account, Amount, Names, Symbol};

#[derive(Clone)]
pub struct Accounts<'a> {
    /// The accounts with settings come first, in the scenario's order.
    pub names: Names,
    settings: &'a [Account],
    held: Vec<Amount>,
}

impl<'a> Accounts<'a> {
    pub fn new(settings: &'a [Account]) -> Self {
        let mut names = Names::default();
        settings
            .iter()
            .for_each(|account| _ = names.intern(&account.name));
        Self {
            names,
            settings,
            held: vec![Amount(0); settings.len()],
        }
    }

    pub fn settings(&self, account: Option<Symbol>) -> Option<&'a Account> {
        self.settings.get(account?.index())
    }

    /// The account, if it has a quota.
    pub fn limited(&self, account: Option<Symbol>) -> Option<Symbol> {
        account.filter(|_| {
            self.settings(account)
                .is_some_and(|settings| settings.quota.is_some())
        })
    }

    /// The most that it may hold at once, borrowing included.
    pub fn ceiling(&self, account: Option<Symbol>) -> Amount {
        let ceiling =
            |settings: &Account| Some(settings.quota?.0.saturating_add(settings.borrow_limit.0));
        Amount(self.settings(account).and_then(ceiling).unwrap_or(u64::MAX))
    }

    /// Counted only for accounts with settings.
    pub fn held(&self, account: Option<Symbol>) -> Amount {
        account
            .and_then(|account| self.held.get(account.index()))
            .copied()
            .unwrap_or_default()
    }

    pub fn allows(&self, account: Option<Symbol>, more: Amount) -> bool {
        account.is_none() || self.held(account).0.saturating_add(more.0) <= self.ceiling(account).0
    }

    /// Whether it would be past its own quota with so much more; `None` if it has no quota.
    pub fn borrows(&self, account: Option<Symbol>, more: Amount) -> Option<bool> {
        Some(self.held(account).0.saturating_add(more.0) > self.settings(account)?.quota?.0)
    }

    pub fn has_quotas(&self) -> bool {
        self.settings
            .iter()
            .any(|settings| settings.quota.is_some())
    }

    pub fn any_borrows(&self) -> bool {
        self.settings
            .iter()
            .zip(&self.held)
            .any(|(settings, held)| settings.quota.is_some_and(|quota| *held > quota))
    }

    pub fn hold(&mut self, account: Option<Symbol>, amount: Amount, held: bool) {
        if let Some(total) = account.and_then(|account| self.held.get_mut(account.index())) {
            total.0 = if held {
                total.0 + amount.0
            } else {
                total.0 - amount.0
            };
        }
    }
}
