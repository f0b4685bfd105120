//! A discrete-event simulator of accelerator-cluster scheduling.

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
