//! The TOML file, overrides and validation, to a model.
