//! The files that scenarios name, each read once however many scenarios share it.

use std::cell::RefCell;
use std::fs::File;
use std::hash::Hash;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::SystemTime;

use foldhash::HashMap;
use sha2::{Digest, Sha256};

use super::field::{Field, Result};
use super::kind::{Quantity, Unit};
use super::profile::Profile;
use crate::formats::{self, Faults, InputError, JobOptions, Skipped};
use crate::model::Micros;

/// A cache of input files, which threads may share.
#[derive(Default)]
pub struct Inputs {
    jobs: Cache<(PathBuf, JobOptions), Loaded<Profile>>,
    faults: Cache<PathBuf, Loaded<Faults>>,
    columns: Cache<(PathBuf, String, formats::Quantity), Loaded<[f64]>>,
    /// Keyed by address, which is stable as `jobs` never lets a trace go.
    shared_ids: Cache<Vec<usize>, Vec<bool>>,
}

type Loaded<T> = (Arc<Source>, Arc<T>);

/// A file as it was read.
#[derive(Debug, Default)]
pub struct Source {
    /// Absolute.
    pub path: PathBuf,
    /// When it had last been changed, before it was read.
    modified: Option<SystemTime>,
    sha256: OnceLock<String>,
    pub skipped: Skipped,
    pub notes: Vec<String>,
    /// The date of its time 0, if it has dates.
    pub origin: Option<Micros>,
}

impl Source {
    /// Worked out when first asked for. It is `unknown` if the file is no longer as it was read.
    pub fn sha256(&self) -> &str {
        self.sha256.get_or_init(|| {
            sha256_of_file(&self.path)
                .ok()
                .filter(|_| modified(&self.path) == self.modified)
                .unwrap_or_else(|| "unknown".to_owned())
        })
    }

    /// For warnings, which are stored and so must not depend on where the file lies.
    pub fn name(&self) -> std::path::Display<'_> {
        Path::new(self.path.file_name().unwrap_or_default()).display()
    }
}

struct Cache<K, V>(Mutex<HashMap<K, V>>);

impl<K, V> Default for Cache<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Hash + Eq, V: Clone> Cache<K, V> {
    /// The lock is held while `make` runs, so that threads wait for a file and do not all read it.
    fn get(&self, key: K, make: impl FnOnce() -> Result<V>) -> Result<V> {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(value) = known.get(&key) {
            return Ok(value.clone());
        }
        let value = make()?;
        known.insert(key, value.clone());
        Ok(value)
    }
}

/// One scenario's way to [`Inputs`], which notes the files that it used.
pub struct Files<'a> {
    inputs: &'a Inputs,
    used: RefCell<Vec<Arc<Source>>>,
}

impl<'a> Files<'a> {
    pub fn new(inputs: &'a Inputs) -> Self {
        Self {
            inputs,
            used: RefCell::default(),
        }
    }

    pub fn into_used(self) -> Vec<Arc<Source>> {
        self.used.into_inner()
    }

    fn load<K: Hash + Eq, T: ?Sized>(
        &self,
        field: &Field,
        cache: &Cache<K, Loaded<T>>,
        key: impl FnOnce(PathBuf) -> K,
        read: impl FnOnce(&Path) -> Result<(Source, Arc<T>)>,
    ) -> Result<Loaded<T>> {
        let named = field.path()?;
        let unreadable = |error: io::Error| {
            let fix = if field.node.line.is_some() {
                "a path is relative to the scenario file"
            } else {
                "check the path"
            };
            field.error(format!("cannot read `{}`: {error}", named.display()), fix)
        };
        let path = named.canonicalize().map_err(unreadable)?;
        let (source, content) = cache.get(key(path.clone()), || {
            if !path.is_file() {
                return Err(field.error(
                    format!("`{}` is not a file", named.display()),
                    "name a file, not a folder or a pipe",
                ));
            }
            let modified = modified(&path);
            let (source, content) = read(&named)?;
            Ok((
                Arc::new(Source {
                    path,
                    modified,
                    ..source
                }),
                content,
            ))
        })?;
        let mut used = self.used.borrow_mut();
        if !used.iter().any(|other| Arc::ptr_eq(other, &source)) {
            used.push(source.clone());
        }
        Ok((source, content))
    }

    pub fn jobs(&self, field: &Field, options: &JobOptions) -> Result<Loaded<Profile>> {
        self.load(
            field,
            &self.inputs.jobs,
            |path| (path, options.clone()),
            |path| {
                let file = formats::read_jobs(path, options)?;
                let source = Source {
                    skipped: file.skipped,
                    notes: file.notes,
                    origin: file.origin,
                    ..Source::default()
                };
                Ok((source, Arc::new(Profile::of(file.trace))))
            },
        )
    }

    pub fn faults(&self, field: &Field) -> Result<Arc<Faults>> {
        let loaded = self.load(
            field,
            &self.inputs.faults,
            |path| path,
            |path| {
                let file = formats::read_faults(path)?;
                let source = Source {
                    skipped: file.skipped,
                    origin: file.origin,
                    ..Source::default()
                };
                Ok((source, Arc::new(file.faults)))
            },
        );
        Ok(loaded?.1)
    }

    /// The values in a column, all within the range of `quantity`.
    pub fn column(&self, field: &Field, column: &str, quantity: Quantity) -> Result<Arc<[f64]>> {
        let unit = match quantity.unit {
            Unit::Seconds => formats::Quantity::Seconds,
            Unit::Bytes => formats::Quantity::Bytes,
            _ => formats::Quantity::Number,
        };
        let (_, values) = self.load(
            field,
            &self.inputs.columns,
            |path| (path, column.to_owned(), unit),
            |path| {
                let (values, skipped) = formats::read_column(path, column, unit)?;
                Ok((
                    Source {
                        skipped,
                        ..Source::default()
                    },
                    values.into(),
                ))
            },
        )?;
        // A recorded gap may be 0 though a constant one may not.
        let range = Quantity {
            above: false,
            ..quantity
        };
        match values.iter().find(|value| !range.holds(**value)) {
            Some(value) => Err(field.locate(
                InputError::new(format!("the column `{column}` holds {value}")).fix(format!(
                    "each value must be {} {}",
                    range.unit.noun(),
                    range.range()
                )),
            )),
            None => Ok(values),
        }
    }

    /// For each trace, whether another has one of its job ids.
    pub fn share_ids(&self, traces: &[Arc<Profile>]) -> Vec<bool> {
        let key = traces.iter().map(|own| Arc::as_ptr(own).addr()).collect();
        let shared = self
            .inputs
            .shared_ids
            .get(key, || Ok(Profile::share_ids(traces)));
        shared.unwrap_or_default()
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|file| file.modified()).ok()
}

fn sha256_of_file(path: &Path) -> io::Result<String> {
    let mut file = BufReader::with_capacity(1 << 16, File::open(path)?);
    let mut hash = Sha256::new();
    loop {
        let chunk = file.fill_buf()?;
        let length = chunk.len();
        if length == 0 {
            return Ok(hex(hash));
        }
        hash.update(chunk);
        file.consume(length);
    }
}

pub fn hex(hash: Sha256) -> String {
    hash.finalize()
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}
