//! Paired comparison of variants.

use serde::{Deserialize, Serialize};

/// What a paired difference shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Better,
    Worse,
    /// For a metric of which neither more nor less is better.
    Higher,
    Lower,
    /// Equal in every replication.
    Same,
    /// The interval includes zero, or there is none.
    Inconclusive,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Better => "better",
            Self::Worse => "worse",
            Self::Higher => "higher",
            Self::Lower => "lower",
            Self::Same => "same",
            Self::Inconclusive => "inconclusive",
        }
    }
}
