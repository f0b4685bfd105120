//! Turns the faults of a user's policy into an error that names it.

use std::cell::OnceCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use super::{Backfill, DomainChoice, Eviction, Hold, Job, Offer, Order, Placement, PolicyError};

/// The first fault of any policy in a run. No decision is handed out after it.
#[derive(Clone, Default)]
pub struct Fault(Rc<OnceCell<PolicyError>>);

impl Fault {
    #[inline]
    pub fn check(&self) -> Result<(), PolicyError> {
        self.0.get().map_or(Ok(()), |error| {
            std::hint::cold_path();
            Err(error.clone())
        })
    }
}

/// Reports the faults of one policy, with its name.
#[derive(Clone)]
pub struct Reporter {
    pub fault: Fault,
    pub kind: &'static str,
    pub name: String,
}

impl Reporter {
    #[cold]
    pub fn report(&self, what: &str) {
        let _ = self.fault.0.set(PolicyError(format!(
            "the {} policy `{}` {what}",
            self.kind, self.name
        )));
    }

    /// `None` if the call panics.
    pub fn call<T>(&self, call: impl FnOnce() -> T) -> Option<T> {
        catch_unwind(AssertUnwindSafe(call))
            .inspect_err(|_| self.report("panicked"))
            .ok()
    }

    fn number(&self, call: impl FnOnce() -> f64) -> f64 {
        let number = self.call(call).unwrap_or_default();
        if number.is_nan() {
            self.report("gave NaN, which cannot be put in order");
        }
        number
    }
}

pub struct Guarded<P>(pub P, pub Reporter);

impl<P: Order> Order for Guarded<P> {
    fn key(&self, job: &Job<'_>) -> f64 {
        self.1.number(|| self.0.key(job))
    }
}

impl<P: Backfill> Backfill for Guarded<P> {
    fn hold(&self) -> Hold {
        self.1.call(|| self.0.hold()).unwrap_or(Hold::Nothing)
    }

    fn may_pass(&self, job: &Job<'_>) -> bool {
        self.1.call(|| self.0.may_pass(job)).unwrap_or_default()
    }
}

impl<P: Placement> Placement for Guarded<P> {
    fn place(&self, offer: &mut Offer<'_>) {
        self.1.call(|| self.0.place(offer));
    }

    fn domain(&self) -> DomainChoice {
        self.1
            .call(|| self.0.domain())
            .unwrap_or(DomainChoice::Lowest)
    }
}

impl<P: Eviction> Eviction for Guarded<P> {
    fn may_evict(&self, job: &Job<'_>, victim: &Job<'_>) -> bool {
        self.1
            .call(|| self.0.may_evict(job, victim))
            .unwrap_or_default()
    }

    fn cost(&self, victim: &Job<'_>) -> f64 {
        self.1.number(|| self.0.cost(victim))
    }
}
