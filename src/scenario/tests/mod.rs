//! Scenario texts in, models and messages out.

mod inputs;
mod mistakes;
mod mutations;
mod overrides;
mod reference;
mod values;
mod warnings;

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::field::Result;
use super::{Document, Inputs, Resolved};
use crate::scheduler::Policies;

/// Three lines, to which tests add the pool's other keys or further tables.
const POOL: &str = "[pools.gpu]\nnodes = 8\naccelerators_per_node = 8\n";
const JOBS: &str = "[workloads.w]\ncount = 1\naccelerators = 8\nruntime = 60\n";

fn document(text: &str) -> Document {
    Document::parse(text, Path::new("s.toml")).unwrap()
}

fn resolve_with(document: &Document, inputs: &Inputs) -> Result<Resolved> {
    document.resolve(inputs, &Policies::default().names())
}

fn resolve(text: &str) -> Result<Resolved> {
    resolve_with(
        &Document::parse(text, Path::new("s.toml"))?,
        &Inputs::default(),
    )
}

/// A scratch folder for a scenario and its input files.
struct Folder(TempDir);

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        for (name, text) in files {
            folder.write(name, text);
        }
        folder
    }

    fn write(&self, name: &str, text: &str) -> PathBuf {
        let path = self.0.path().join(name);
        fs::write(&path, text).unwrap();
        path
    }

    fn document(&self, text: &str) -> Result<Document> {
        Document::parse(text, &self.0.path().join("s.toml"))
    }

    fn resolve(&self, text: &str) -> Result<Resolved> {
        resolve_with(&self.document(text)?, &Inputs::default())
    }
}

#[track_caller]
fn assert_says(message: impl ToString, parts: &[&str]) {
    let message = message.to_string();
    for part in parts {
        assert!(message.contains(part), "{part:?} is not in {message:?}");
    }
}
