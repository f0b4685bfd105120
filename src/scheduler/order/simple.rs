//! The orders that need only a key.

use super::Order;
use crate::scheduler::Job;

pub struct Fifo;

impl Order for Fifo {
    fn key(&self, _: &Job<'_>) -> f64 {
        0.0
    }
}

pub struct ShortestFirst;

impl Order for ShortestFirst {
    fn key(&self, job: &Job<'_>) -> f64 {
        job.expected_length()
    }
}

pub struct HighestPriority;

impl Order for HighestPriority {
    fn key(&self, job: &Job<'_>) -> f64 {
        -(job.priority() as f64)
    }
}

pub struct LeastAttained;

impl Order for LeastAttained {
    fn key(&self, job: &Job<'_>) -> f64 {
        job.attained()
    }
}
