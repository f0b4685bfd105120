//! A resolved scenario written down: the copy in a result folder, and its fingerprint.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use sha2::{Digest, Sha256};

use super::Resolved;
use super::field::Field;
use super::inputs::hex;
use super::kind::Kind;
use super::tree::Value;

impl Resolved {
    /// The scenario with its overrides applied and the hashes of its input files. Paths are
    /// absolute, so it gives the same result from any folder.
    pub fn to_toml(&self) -> String {
        let mut root = self.table(&|path| absolute(path).to_string_lossy().into_owned());
        let hashes = self.sources.iter().map(|source| {
            (
                source.path.to_string_lossy().into_owned(),
                source.sha256().into(),
            )
        });
        if !self.sources.is_empty() {
            root.insert("inputs".to_owned(), toml::Value::Table(hashes.collect()));
        }
        root.to_string()
    }

    /// A hash of the scenario and the content of its input files, wherever they lie.
    pub fn fingerprint(&self) -> String {
        let content = |path| {
            let path = absolute(path);
            let source = self.sources.iter().find(|source| source.path == path);
            source.map_or("", |source| source.sha256()).to_owned()
        };
        hex(Sha256::new_with_prefix(self.table(&content).to_string()))
    }

    /// Every value that is given, by its dotted key, but for the name and the variants.
    pub fn settings(&self) -> IndexMap<String, String> {
        let mut root = self.table(&|path| absolute(path).to_string_lossy().into_owned());
        root.retain(|key, _| !["name", "description", "variants"].contains(&key));
        let mut settings = IndexMap::new();
        flatten("", root, &mut settings);
        settings
    }

    /// Whether the file or an override gives this top-level key.
    pub fn sets(&self, key: &str) -> bool {
        self.document.field().get(key).is_some()
    }

    fn table(&self, spell_path: &impl Fn(PathBuf) -> String) -> toml::Table {
        let scenario = &self.scenario;
        let mut root = toml::Table::from_iter([
            ("version".to_owned(), 1.into()),
            ("name".to_owned(), scenario.name.as_str().into()),
            ("seed".to_owned(), 0.into()),
            ("replications".to_owned(), 1.into()),
        ]);
        for (name, field) in self.document.field().entries() {
            if name != "inputs" && !(name == "variants" && self.document.is_variant) {
                root.insert(name.to_owned(), written(&field, spell_path));
            }
        }
        root
    }
}

fn flatten(prefix: &str, table: toml::Table, settings: &mut IndexMap<String, String>) {
    for (name, value) in table {
        let key = format!("{prefix}{name}");
        match value {
            toml::Value::Table(table) => flatten(&format!("{key}."), table, settings),
            toml::Value::String(text) => drop(settings.insert(key, text)),
            other => drop(settings.insert(key, other.to_string())),
        }
    }
}

fn written(field: &Field, spell_path: &impl Fn(PathBuf) -> String) -> toml::Value {
    match (&field.node.value, field.kind) {
        (Value::Table(_), _) => {
            let entries = field
                .entries_as_written()
                .map(|(name, field)| (name.to_owned(), written(&field, spell_path)));
            toml::Value::Table(entries.collect())
        }
        (Value::List(_), _) => toml::Value::Array(
            field
                .items()
                .iter()
                .map(|item| written(item, spell_path))
                .collect(),
        ),
        (_, Kind::Path) if !field.is_unset() => spell_path(field.beside(&field.shown())).into(),
        _ => field.node.to_toml(),
    }
}

/// A file that only a disabled table or another variant names need not exist.
fn absolute(path: PathBuf) -> PathBuf {
    Path::canonicalize(&path)
        .or_else(|_| std::path::absolute(&path))
        .unwrap_or(path)
}
