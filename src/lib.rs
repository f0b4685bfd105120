//! A discrete-event simulator of accelerator-cluster scheduling.
//!
//! Most people want the `podsim` command. The library serves two needs:
//!
//! - [`Simulation`] runs a scenario file and gives its metrics.
//! - [`main`] is the whole command line, for a program that adds its own [`Policies`].

mod cli;
mod cluster;
mod experiment;
mod formats;
mod metrics;
mod model;
mod report;
mod scenario;
mod scheduler;
mod sim;

pub use cli::main;
pub use experiment::{Simulation, SimulationError, Summary};
pub use metrics::Estimate;
pub use scheduler::{
    Backfill, DomainChoice, Eviction, FreeNode, Hold, Job, Offer, Order, Params, Placement,
    Policies,
};
