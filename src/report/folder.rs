//! Result folders that appear whole or not at all, and never cost the user a file.
//!
//! A result is written in a hidden draft folder and then moved into place. Its `.podsim` file lists
//! the files that podsim wrote, and a later result removes those and no others.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use walkdir::WalkDir;

const LISTING: &str = ".podsim";
/// Removed first and moved in last, so that a folder which has it is whole.
const SUMMARY: &str = "summary.json";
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
        let out = std::path::absolute(out)?;
        let parent = out.parent().unwrap_or(&out);
        let mut builder = tempfile::Builder::new();
        builder.prefix(DRAFT_PREFIX);
        let dir = if out.exists() {
            refuse_if_foreign(&out)?;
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

    /// Puts the result in its place.
    pub fn publish(mut self) -> io::Result<()> {
        let mut new = files_in(self.path())?;
        new.remove(Path::new(LISTING));
        self.listing.write_all(lines(&new).as_bytes())?;
        if !self.out.exists() && fs::rename(self.path(), &self.out).is_ok() {
            return Ok(());
        }

        let mut listing = claim(&self.out)?;
        // Of two results for one folder the later wins, where locks are to be had.
        let _ = listing.lock();
        let old = listed_files(&self.out)?;
        if let Some(taken) = new
            .difference(&old)
            .find(|file| self.out.join(file).exists())
        {
            return Err(io::Error::other(format!(
                "it holds a {} that podsim did not write; move that file, or choose another folder",
                taken.display()
            )));
        }
        // Until the last step both results' files are listed, so a kill leaves none unaccounted for.
        listing.write_all(lines(&new).as_bytes())?;
        for file in summary_last(&old).rev() {
            fs::remove_file(self.out.join(file))?;
            for folder in file
                .ancestors()
                .skip(1)
                .filter(|folder| folder.file_name().is_some())
            {
                // This fails, as it should, while the folder holds anything.
                let _ = fs::remove_dir(self.out.join(folder));
            }
        }
        for file in summary_last(&new) {
            let target = self.out.join(file);
            fs::create_dir_all(target.parent().unwrap_or(&self.out))?;
            fs::rename(self.path().join(file), target)?;
        }
        listing.set_len(0)?;
        listing.write_all(&fs::read(self.path().join(LISTING))?)
    }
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

/// Lets `write` add files to the result in `out`, and lists them as podsim's.
pub fn amend<T>(out: &Path, write: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    let before = files_in(out)?;
    let written = write();
    // A copy that has lost its listing stays the user's.
    if let Ok(mut listing) = File::options().append(true).open(out.join(LISTING)) {
        listing.write_all(lines(&(&files_in(out)? - &before)).as_bytes())?;
    }
    written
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

/// The files under `dir`, relative to it. Links are not followed.
fn files_in(dir: &Path) -> io::Result<BTreeSet<PathBuf>> {
    let mut files = BTreeSet::new();
    for entry in WalkDir::new(dir) {
        let entry = entry?;
        if !entry.file_type().is_dir() {
            files.extend(entry.path().strip_prefix(dir).map(Path::to_owned));
        }
    }
    Ok(files)
}

/// The listed files that really lie under `out`.
fn listed_files(out: &Path) -> io::Result<BTreeSet<PathBuf>> {
    let root = out.canonicalize()?;
    let listing = fs::read_to_string(out.join(LISTING))?;
    let files = listing.lines().filter(|line| *line != LISTING);
    let inside = |file: &PathBuf| {
        let real = root.join(file).canonicalize();
        real.is_ok_and(|real| real.starts_with(&root) && real.is_file())
    };
    Ok(files.map(PathBuf::from).filter(inside).collect())
}

fn lines(files: &BTreeSet<PathBuf>) -> String {
    files
        .iter()
        .map(|file| format!("{}\n", file.display()))
        .collect()
}

fn summary_last(files: &BTreeSet<PathBuf>) -> impl DoubleEndedIterator<Item = &PathBuf> {
    let others = files.iter().filter(|file| *file != Path::new(SUMMARY));
    others.chain(files.get(Path::new(SUMMARY)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn draft_of(out: &Path, files: &[&str]) -> Draft {
        let draft = Draft::begin(out).unwrap();
        for file in files {
            let path = draft.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, "podsim's").unwrap();
        }
        draft
    }

    fn names(dir: &Path) -> String {
        lines(&files_in(dir).unwrap()).replace('\n', " ")
    }

    #[test]
    fn a_result_replaces_the_last_and_spares_the_users_files() {
        let dir = tempfile::tempdir().unwrap();
        let out = dir.path().join("out");
        draft_of(&out, &[SUMMARY, "jobs.csv", "charts/a.svg"])
            .publish()
            .unwrap();
        fs::write(out.join("charts/mine.svg"), "mine").unwrap();
        amend(&out, || fs::write(out.join("report.html"), "")).unwrap();
        draft_of(&out, &[SUMMARY]).publish().unwrap();
        assert_eq!(
            names(dir.path()),
            "out/.podsim out/charts/mine.svg out/summary.json "
        );
    }

    #[test]
    fn a_users_file_is_not_overwritten() {
        let dir = tempfile::tempdir().unwrap();
        let out = dir.path().join("out");
        draft_of(&out, &[SUMMARY]).publish().unwrap();
        fs::write(out.join("jobs.csv"), "mine").unwrap();
        assert!(draft_of(&out, &[SUMMARY, "jobs.csv"]).publish().is_err());
        assert_eq!(fs::read_to_string(out.join("jobs.csv")).unwrap(), "mine");
        assert!(out.join(SUMMARY).exists());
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
        live.publish().unwrap();
        assert_eq!(names(dir.path()), "a/.podsim a/summary.json ");
    }
}
