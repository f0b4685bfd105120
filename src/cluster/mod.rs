//! Indexed state.
