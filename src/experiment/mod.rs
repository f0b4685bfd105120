//! Replications, and the questions answered with them.
