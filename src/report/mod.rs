//! Results as CSV, JSON, charts, pages and exports.
