//! Result folders that appear whole or not at all, and never cost the user a file.
//!
//! A result is written in a hidden draft folder and then moved into place. It removes only the
//! unedited files of an earlier result of its own kind. Anything else that is in its way is moved
//! to a folder beside it, and an input file stays where it is.

mod kept;
mod listing;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use serde_json::value::RawValue;
use tempfile::TempDir;

use crate::scenario::{BUNDLE, InputFiles};
pub use kept::write_keeping;
use kept::{Kept, shown, with_mark};
use listing::{Listing, checksum};

const LISTING: &str = ".podsim";
/// Removed first and moved in last, so that a folder which has it is whole.
pub const SUMMARY: &str = "summary.json";
const DRAFT_PREFIX: &str = ".podsim-draft-";

/// A result that is being written. Dropping it leaves the destination as it was.
pub struct Draft {
    /// Locked for as long as this process lives, which tells a live draft from one left by a kill.
    listing: File,
    dir: TempDir,
    out: PathBuf,
}

impl Draft {
    /// Fails at once if `out` cannot be written, or holds files and no earlier result.
    pub fn begin(out: &Path) -> io::Result<Self> {
        if out.exists() {
            refuse_if_foreign(out)?;
        }
        Self::for_folder(out)
    }

    /// A draft for `out`, whatever that holds.
    pub fn for_folder(out: &Path) -> io::Result<Self> {
        let out = out.canonicalize().or_else(|_| std::path::absolute(out))?;
        let parent = out.parent().unwrap_or(&out);
        let mut builder = tempfile::Builder::new();
        builder.prefix(DRAFT_PREFIX);
        let dir = if out.exists() {
            remove_dead_drafts(&out);
            let inside = builder.tempdir_in(&out)?;
            // Beside is tidier after a kill, but `out` may be a mount point, or its parent read-only.
            match builder.tempdir_in(parent) {
                Ok(beside) if fs::rename(&inside, &beside).is_ok() => beside,
                _ => inside,
            }
        } else {
            fs::create_dir_all(parent)?;
            builder.tempdir_in(parent)?
        };
        remove_dead_drafts(parent);
        let mut listing = File::create(dir.path().join(LISTING))?;
        // Where the file system has no locks, the listing stays empty, so the draft is never taken for dead.
        if listing.try_lock().is_ok() {
            writeln!(listing, "{LISTING}")?;
        }
        Ok(Self { listing, dir, out })
    }

    /// Where to write the files.
    pub fn path(&self) -> &Path {
        self.dir.path()
    }

    /// Puts the result in the place of the earlier one, and returns notes on what was kept of that.
    /// `inputs` are those that lie in the folder, by their paths there.
    pub fn publish(mut self, inputs: &InputFiles) -> io::Result<Vec<String>> {
        let mut new = Listing::of_files_in(self.path())?;
        self.listing.write_all(new.text().as_bytes())?;
        if !self.out.exists() && fs::rename(self.path(), &self.out).is_ok() {
            return Ok(Vec::new());
        }

        let mut listing = claim(&self.out)?;
        // Of two results for one folder the later wins, where locks are to be had.
        let _ = listing.lock();
        let old = Listing::read(&self.out)?;
        let mut notes = self.give_way_to(&inputs.data, &mut new)?;
        let mut kept = self.kept();
        let reason = self.reason_to_keep(&old);
        if reason.is_some() {
            fs::write(kept.dir()?.join(LISTING), old.text())?;
        }
        // Until the last step both results' files are listed, so a kill leaves none unaccounted for.
        listing.write_all(new.text().as_bytes())?;
        let obstacles = self.obstacles(&new);
        let earlier = BTreeSet::from_iter(old.files().chain(obstacles.iter().copied()));
        for file in summary_last(earlier).into_iter().rev() {
            let is_input = inputs.has(file);
            if is_input && !obstacles.contains(file) {
                reason.as_ref().map(|_| kept.copy(file)).transpose()?;
            } else if (reason.is_some() && old.has(file))
                || self.would_lose(file, is_input, &old, &new)
            {
                kept.take(file)?;
            } else {
                fs::remove_file(self.out.join(file))?;
            }
            for folder in file.ancestors().skip(1).filter(|dir| is_within(dir)) {
                // This fails, as it should, while the folder holds anything.
                let _ = fs::remove_dir(self.out.join(folder));
            }
        }
        self.move_in(&new)?;
        rewrite(&mut listing, &new)?;
        notes.extend(match reason {
            Some(reason) => Some(format!(
                "{} held {reason}, which is kept in {}.",
                shown(&self.out),
                shown(&kept.dir()?)
            )),
            None => kept.note(),
        });
        Ok(notes)
    }

    /// Adds the draft's files to the result, and returns a note if any that they replace was kept.
    pub fn amend(self) -> io::Result<Option<String>> {
        // A copy that has lost its listing stays the user's.
        let listing = File::options().append(true).open(self.out.join(LISTING));
        let _ = listing.as_ref().map(File::lock);
        let (mut all, new) = (
            Listing::read(&self.out)?,
            Listing::of_files_in(self.path())?,
        );
        let mut kept = self.kept();
        for file in self.obstacles(&new) {
            if self.would_lose(file, false, &all, &new) {
                kept.take(file)?;
            }
        }
        self.move_in(&new)?;
        if let Ok(mut listing) = listing {
            all.update(new);
            rewrite(&mut listing, &all)?;
        }
        Ok(kept.note())
    }

    /// It lies where the draft does, to which files of `out` are known to be movable.
    fn kept(&self) -> Kept {
        Kept::new(&self.out, self.path().parent().unwrap_or(&self.out))
    }

    /// Renames each new file that would change one of `inputs`, which scenarios go on naming.
    fn give_way_to(&self, inputs: &[PathBuf], new: &mut Listing) -> io::Result<Vec<String>> {
        let mut notes = Vec::new();
        for input in inputs {
            let path = self.out.join(input);
            if new.has(input) && !new.matches(input, checksum(&path).as_deref()) {
                let mut name = newer_name(input);
                while inputs.contains(&name) {
                    name = newer_name(&name);
                }
                fs::rename(self.path().join(input), self.path().join(&name))?;
                new.rename(input, &name);
                notes.push(format!(
                    "{} is an input of this scenario, so it is left as it was, and the result's own is {}.",
                    shown(&path),
                    shown(&self.out.join(name))
                ));
            }
        }
        Ok(notes)
    }

    /// What the earlier result is, if the new one is no substitute for it.
    fn reason_to_keep(&self, old: &Listing) -> Option<String> {
        let field = |dir: &Path, file: &str, name: &str| {
            // A summary can be large, so the other fields are passed over.
            let text = fs::read_to_string(dir.join(file)).ok()?;
            let fields: BTreeMap<String, &RawValue> = serde_json::from_str(&text).ok()?;
            serde_json::from_str::<String>(fields.get(name)?.get()).ok()
        };
        let changed = |file, name| {
            let earlier = field(&self.out, file, name).filter(|_| old.has(Path::new(file)));
            earlier.filter(|earlier| Some(earlier) != field(self.path(), file, name).as_ref())
        };
        if let Some(kind) = changed(SUMMARY, "kind") {
            Some(format!("the result of `podsim {kind}`"))
        } else if old.has(Path::new("runs.jsonl")) && changed("sweep.json", "fingerprint").is_some()
        {
            Some("another sweep".to_owned())
        } else {
            let reason = "a result that an earlier podsim wrote and you may have edited";
            old.lacks_checksums().then(|| reason.to_owned())
        }
    }

    /// Whatever in `out` has the path of a new file, or is a file where a folder must be.
    fn obstacles<'a>(&self, new: &'a Listing) -> BTreeSet<&'a Path> {
        let blocks = |path: &&Path| {
            let found = self.out.join(path);
            found.symlink_metadata().is_ok() && (new.has(path) || !found.is_dir())
        };
        new.files()
            .flat_map(Path::ancestors)
            .filter(blocks)
            .collect()
    }

    /// Whether `file` holds something that neither the new result has nor podsim could write again.
    fn would_lose(&self, file: &Path, is_input: bool, old: &Listing, new: &Listing) -> bool {
        let found = checksum(&self.out.join(file));
        // A bundled input may be the only copy on this machine.
        let is_output =
            old.matches(file, found.as_deref()) && !is_input && !file.starts_with(BUNDLE);
        !is_output && !new.matches(file, found.as_deref())
    }

    fn move_in(&self, new: &Listing) -> io::Result<()> {
        for file in summary_last(new.files()) {
            let target = self.out.join(file);
            fs::create_dir_all(target.parent().unwrap_or(&self.out))?;
            fs::rename(self.path().join(file), target)?;
        }
        Ok(())
    }

    /// Copies into the draft the files of the result in `from`.
    pub fn copy_from(&self, from: &Path) -> io::Result<()> {
        let listed = match from.join(LISTING).exists() {
            true => Listing::read(from)?,
            false => Listing::of_files_in(from)?,
        };
        for file in listed.files() {
            fs::copy(from.join(file), self.place_for(file)?)?;
        }
        Ok(())
    }

    /// The path in the draft of a file of the result, with its folder made.
    pub fn place_for(&self, file: impl AsRef<Path>) -> io::Result<PathBuf> {
        let file = file.as_ref();
        if !is_within(file) {
            let problem = format!("{} is no name for a file of a result", file.display());
            return Err(io::Error::other(problem));
        }
        let path = self.path().join(file);
        fs::create_dir_all(path.parent().unwrap_or(self.path()))?;
        Ok(path)
    }
}

/// The name that a result's file takes when an input has the usual one.
pub fn newer_name(file: &Path) -> PathBuf {
    with_mark(file, "new")
}

/// Marks `out` as a result folder, making it if need be, and opens its listing for appending.
pub fn claim(out: &Path) -> io::Result<File> {
    fs::create_dir_all(out)?;
    refuse_if_foreign(out)?;
    File::options()
        .append(true)
        .create(true)
        .open(out.join(LISTING))
}

fn rewrite(file: &mut File, listing: &Listing) -> io::Result<()> {
    file.set_len(0)?;
    file.write_all(format!("{LISTING}\n{}", listing.text()).as_bytes())
}

/// Whether a relative path names something below its folder.
fn is_within(path: &Path) -> bool {
    let is_name = |part| matches!(part, Component::Normal(_));
    path.file_name().is_some() && path.components().all(is_name)
}

fn summary_last<'a>(files: impl IntoIterator<Item = &'a Path>) -> Vec<&'a Path> {
    let mut files = Vec::from_iter(files);
    files.sort_by_key(|file| *file == Path::new(SUMMARY));
    files
}

fn refuse_if_foreign(out: &Path) -> io::Result<()> {
    if !out.is_dir() {
        return Err(io::Error::other("it is a file, not a folder"));
    }
    let holds_files = fs::read_dir(out)?.flatten().any(|entry| !is_draft(&entry));
    if holds_files && !out.join(LISTING).is_file() {
        return Err(io::Error::other(
            "it holds files that are not a podsim result; choose a new or empty folder",
        ));
    }
    Ok(())
}

fn is_draft(entry: &fs::DirEntry) -> bool {
    entry
        .file_name()
        .to_string_lossy()
        .starts_with(DRAFT_PREFIX)
}

fn remove_dead_drafts(dir: &Path) {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    for draft in entries.filter(is_draft).map(|entry| entry.path()) {
        let dead = File::options()
            .append(true)
            .open(draft.join(LISTING))
            .is_ok_and(|listing| {
                listing.metadata().is_ok_and(|file| file.len() > 0) && listing.try_lock().is_ok()
            });
        if dead {
            // One that cannot be removed is in nobody's way.
            let _ = fs::remove_dir_all(draft);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn draft_of(out: &Path, files: &[&str]) -> Draft {
        let draft = Draft::begin(out).unwrap();
        for file in files {
            fs::write(draft.place_for(file).unwrap(), "podsim's").unwrap();
        }
        draft
    }

    fn publish(out: &Path, files: &[&str]) -> Vec<String> {
        draft_of(out, files)
            .publish(&InputFiles::default())
            .unwrap()
    }

    fn names(dir: &Path) -> String {
        let listing = Listing::of_files_in(dir).unwrap();
        Vec::from_iter(listing.files().map(Path::to_string_lossy)).join(" ")
    }

    #[test]
    fn a_result_replaces_the_last_and_spares_the_users_files() {
        let dir = tempfile::tempdir().unwrap();
        let out = dir.path().join("out");
        publish(&out, &[SUMMARY, "jobs.csv", "charts/a.svg"]);
        fs::write(out.join("charts/mine.svg"), "mine").unwrap();
        assert_eq!(draft_of(&out, &["report.html"]).amend().unwrap(), None);
        assert_eq!(publish(&out, &[SUMMARY]), [""; 0]);
        assert_eq!(
            names(dir.path()),
            "out/.podsim out/charts/mine.svg out/summary.json"
        );
    }

    #[test]
    fn a_users_file_or_folder_that_is_in_the_way_is_kept() {
        let dir = tempfile::tempdir().unwrap();
        let out = dir.path().join("out");
        publish(&out, &[SUMMARY]);
        fs::create_dir(out.join("ledger.csv")).unwrap();
        let mine = ["charts", "jobs.csv", "ledger.csv/notes"];
        for file in mine {
            fs::write(out.join(file), "mine").unwrap();
        }
        publish(&out, &[SUMMARY, "jobs.csv", "ledger.csv", "charts/a.svg"]);
        for file in mine {
            let kept = dir.path().join("out.kept-1").join(file);
            assert_eq!(fs::read_to_string(kept).unwrap(), "mine");
        }
        assert_eq!(names(&out), "charts/a.svg jobs.csv ledger.csv summary.json");
    }

    #[test]
    fn a_listing_reaches_no_file_outside_its_folder() {
        let dir = tempfile::tempdir().unwrap();
        let (out, outside) = (dir.path().join("out"), dir.path().join("mine"));
        publish(&out, &[SUMMARY]);
        fs::write(&outside, "mine").unwrap();
        std::os::unix::fs::symlink(dir.path(), out.join("link")).unwrap();
        let sum = checksum(&outside).unwrap();
        let mut listing = claim(&out).unwrap();
        for path in ["../mine", "link/mine", outside.to_str().unwrap()] {
            writeln!(listing, "{path}\t{sum}").unwrap();
        }
        publish(&out, &[SUMMARY]);
        assert_eq!(names(dir.path()), "mine out/.podsim out/summary.json");
    }

    #[test]
    fn a_folder_of_other_files_is_refused() {
        let dir = tempfile::tempdir().unwrap();
        fs::write(dir.path().join(SUMMARY), "mine").unwrap();
        assert!(Draft::begin(dir.path()).is_err());
        assert!(Draft::begin(&dir.path().join(SUMMARY)).is_err());
    }

    #[test]
    fn dropped_and_dead_drafts_leave_nothing_and_live_ones_are_spared() {
        let dir = tempfile::tempdir().unwrap();
        let dead = dir.path().join(format!("{DRAFT_PREFIX}killed"));
        fs::create_dir(&dead).unwrap();
        fs::write(dead.join(LISTING), LISTING).unwrap();
        let live = draft_of(&dir.path().join("a"), &[SUMMARY]);
        drop(draft_of(&dir.path().join("b"), &[SUMMARY]));
        live.publish(&InputFiles::default()).unwrap();
        assert_eq!(names(dir.path()), "a/.podsim a/summary.json");
    }
}
