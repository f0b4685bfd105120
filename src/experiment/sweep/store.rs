//! A sweep's finished runs on disk.
//!
//! Until it is merged, a sweep lives in the folder `unfinished`: its manifest, and a journal for
//! each process that has worked on it. A journal is a header line and then a line per run, so
//! processes share no file and need no lock, and a kill tears at most the last line, whose run is
//! then done again. Merging leaves the manifest and one journal, in order, beside the result.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::num::{NonZeroU32, NonZeroU64};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use super::{Manifest, Shard};
use crate::experiment::{Sample, json, limits};
use crate::formats::InputError;

const UNFINISHED: &str = "unfinished";
const MANIFEST: &str = "sweep.json";
const MERGED: &str = "runs.jsonl";

#[derive(Serialize, Deserialize)]
struct Header {
    fingerprint: String,
    shard: Shard,
}

#[derive(Serialize, Deserialize)]
pub struct Record {
    pub run: u64,
    pub outcome: Outcome,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Sample(Box<Sample>),
    Error(String),
}

/// The sweep that a folder holds.
pub struct Earlier {
    pub manifest: Manifest,
    pub merged: bool,
}

impl Earlier {
    /// The unfinished one, if there are both.
    pub fn find(out: &Path) -> Result<Option<Self>, InputError> {
        for (dir, merged) in [(out.join(UNFINISHED), false), (out.to_owned(), true)] {
            let path = dir.join(MANIFEST);
            if path.is_file() {
                let manifest: Manifest = json::read(&path).map_err(unreadable(&path))?;
                if !(1..=limits::RUNS).contains(&manifest.runs()) {
                    return Err(InputError::new("it is damaged").in_file(&path));
                }
                return Ok(Some(Self { manifest, merged }));
            }
        }
        Ok(None)
    }

    /// What differs in `new`, as a clause.
    pub fn change(&self, new: &Manifest) -> Option<String> {
        let old = &self.manifest;
        ((&old.podsim, &old.fingerprint) != (&new.podsim, &new.fingerprint)).then(|| {
            if old.podsim != new.podsim {
                format!(
                    "podsim's version has changed from {} to {}",
                    old.podsim, new.podsim
                )
            } else if !old.keys.iter().eq(&new.keys) {
                "the varied keys or values have changed".to_owned()
            } else if (old.seed, old.replications) != (new.seed, new.replications) {
                "the seed or the replications have changed".to_owned()
            } else {
                "the scenario or one of its input files has changed".to_owned()
            }
        })
    }
}

fn unreadable(path: &Path) -> impl Fn(io::Error) -> InputError {
    move |error| InputError::new(format!("cannot read it: {error}")).in_file(path)
}

/// Where a run's line is.
#[derive(Clone, Copy)]
struct Place {
    offset: u64,
    journal: u32,
    length: NonZeroU32,
}

/// The runs that a folder held when it was scanned.
pub struct Store {
    out: PathBuf,
    journals: Vec<PathBuf>,
    /// By run.
    places: Vec<Option<Place>>,
    /// Into how many shards the sweep was cut; the most, if in several ways.
    pub shards: NonZeroU64,
    /// How many of the runs of the shard that was asked for ended in an error.
    pub failed: u64,
}

impl Store {
    /// Finds the runs of `shard`, and refuses a journal of another sweep.
    pub fn scan(out: &Path, manifest: &Manifest, shard: Shard) -> Result<Self, InputError> {
        let entries = fs::read_dir(out.join(UNFINISHED))
            .into_iter()
            .flatten()
            .flatten();
        let mut journals: Vec<_> = entries.map(|entry| entry.path()).collect();
        journals.retain(|path| {
            path.extension()
                .is_some_and(|extension| extension == "jsonl")
        });
        journals.sort();
        journals.extend(Some(out.join(MERGED)).filter(|path| path.is_file()));
        let mut store = Self {
            out: out.to_owned(),
            journals: Vec::new(),
            places: vec![None; manifest.runs() as usize],
            shards: NonZeroU64::MIN,
            failed: 0,
        };
        for path in journals {
            let belongs = store
                .index(&path, manifest, shard)
                .map_err(unreadable(&path))?;
            if !belongs && !path.ends_with(MERGED) {
                return Err(InputError::new(
                    "this shard is from another sweep, with another scenario, input or version",
                )
                .in_file(&path)
                .fix("remove it, and run that shard again"));
            }
            store.journals.push(path);
        }
        Ok(store)
    }

    /// Notes the runs in the next journal, and says whether it is this sweep's.
    fn index(&mut self, path: &Path, manifest: &Manifest, shard: Shard) -> io::Result<bool> {
        let mut reader = BufReader::new(File::open(path)?);
        let mut line = Vec::new();
        let mut offset = reader.read_until(b'\n', &mut line)? as u64;
        // One that was killed before its header was whole has no runs.
        let Ok(header) = serde_json::from_slice::<Header>(&line) else {
            return Ok(true);
        };
        if header.fingerprint != manifest.fingerprint {
            return Ok(false);
        }
        self.shards = self.shards.max(header.shard.count);
        while shard.overlaps(header.shard) {
            line.clear();
            let Some(length) = NonZeroU32::new(reader.read_until(b'\n', &mut line)? as u32) else {
                break;
            };
            if let Ok(Record { run, outcome }) = serde_json::from_slice(&line)
                && let Some(place @ None) = self.places.get_mut(run as usize)
            {
                let journal = self.journals.len() as u32;
                *place = Some(Place {
                    offset,
                    journal,
                    length,
                });
                self.failed += u64::from(shard.has(run) && matches!(outcome, Outcome::Error(_)));
            }
            offset += line.len() as u64;
        }
        Ok(true)
    }

    pub fn has(&self, run: u64) -> bool {
        self.places[run as usize].is_some()
    }

    pub fn missing(&self, shard: Shard) -> impl Iterator<Item = u64> {
        (0..self.places.len() as u64).filter(move |&run| shard.has(run) && !self.has(run))
    }

    /// Of `count` shards, those that lack a run.
    pub fn missing_shards(&self, count: NonZeroU64) -> BTreeSet<u64> {
        let mut shards = BTreeSet::new();
        shards.extend(self.missing(Shard::WHOLE).map(|run| run % count));
        shards
    }

    /// Reads a run that the store has.
    pub fn read(&self, run: u64) -> io::Result<Record> {
        let place = self.places[run as usize].ok_or(io::ErrorKind::NotFound)?;
        // There may be more journals than a process may keep open.
        let mut file = File::open(&self.journals[place.journal as usize])?;
        file.seek(SeekFrom::Start(place.offset))?;
        let mut line = vec![0; place.length.get() as usize];
        file.read_exact(&mut line)?;
        Ok(serde_json::from_slice(&line)?)
    }

    /// Marks the folder as holding this sweep, unfinished. Several processes may do so at once.
    pub fn begin(&self, manifest: &Manifest) -> io::Result<()> {
        fs::create_dir_all(self.out.join(UNFINISHED))?;
        let (_, draft) = self.unique_file(".", ".tmp")?;
        json::write(&draft, manifest)?;
        fs::rename(draft, self.out.join(UNFINISHED).join(MANIFEST))
    }

    pub(super) fn open_journal(&self, manifest: &Manifest, shard: Shard) -> io::Result<Journal> {
        let name = format!("shard-{}-of-{}.", shard.index, shard.count);
        Journal::new(self.unique_file(&name, ".jsonl")?.0, manifest, shard)
    }

    fn unique_file(&self, prefix: &str, suffix: &str) -> io::Result<(File, PathBuf)> {
        // A temporary file's usual permissions would keep colleagues out.
        let file = tempfile::Builder::new()
            .prefix(prefix)
            .suffix(suffix)
            .make_in(self.out.join(UNFINISHED), |path| File::create_new(path))?;
        Ok(file.keep()?)
    }

    /// Writes the merged manifest and journal into `dir`, showing `visit` each run in order.
    pub fn write_merged(
        &self,
        dir: &Path,
        manifest: &Manifest,
        mut visit: impl FnMut(&Record),
    ) -> io::Result<()> {
        json::write(&dir.join(MANIFEST), manifest)?;
        let journal = Journal::new(File::create(dir.join(MERGED))?, manifest, Shard::WHOLE)?;
        (0..manifest.runs())
            .try_for_each(|run| journal.append(&self.read(run).inspect(&mut visit)?))
    }

    /// Removes every run that the sweep in `out` has kept. A merged result's other files stay.
    pub fn forget(out: &Path) -> io::Result<()> {
        Self::discard(out)?;
        if out.join(MANIFEST).is_file() && out.join(MERGED).is_file() {
            fs::remove_file(out.join(MERGED))?;
        }
        Ok(())
    }

    /// Removes the unfinished sweep in `out`, if there is one, and no other file.
    pub fn discard(out: &Path) -> io::Result<()> {
        let dir = out.join(UNFINISHED);
        for entry in fs::read_dir(&dir).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let is = |prefix, suffix| name.starts_with(prefix) && name.ends_with(suffix);
            if name == MANIFEST || is("shard-", ".jsonl") || is(".", ".tmp") {
                fs::remove_file(entry.path())?;
            }
        }
        // This fails, as it should, while the folder holds anything.
        let _ = fs::remove_dir(dir);
        Ok(())
    }
}

/// Unbuffered, so that each line outlives a kill.
pub(super) struct Journal(Mutex<File>);

impl Journal {
    fn new(file: File, manifest: &Manifest, shard: Shard) -> io::Result<Self> {
        let journal = Self(Mutex::new(file));
        let fingerprint = manifest.fingerprint.clone();
        journal.append(&Header { fingerprint, shard })?;
        Ok(journal)
    }

    pub fn append(&self, content: &impl Serialize) -> io::Result<()> {
        let mut line = serde_json::to_vec(content)?;
        line.push(b'\n');
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .write_all(&line)
    }
}
