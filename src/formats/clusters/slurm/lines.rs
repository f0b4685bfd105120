//! The lines of slurm.conf, with those of the files that it includes.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::formats::text::numbered_lines;
use crate::formats::{InputError, quote, read_text};

/// The most files that one configuration may include, and so also the end of any cycle.
const MOST_FILES: usize = 1_000;

/// `Key=Value Key=Value …`, with at least one pair.
#[derive(Clone)]
pub(super) struct Line {
    file: Rc<Path>,
    number: u32,
    pairs: Vec<(String, String)>,
}

impl Line {
    /// The value of the first key, if it is this one.
    pub fn defines(&self, key: &str) -> Option<&str> {
        self.pairs[0]
            .0
            .eq_ignore_ascii_case(key)
            .then(|| self.pairs[0].1.as_str())
    }

    /// The last value of a key.
    pub fn get(&self, key: &str) -> Option<&str> {
        let pair = self
            .pairs
            .iter()
            .rfind(|(own, _)| own.eq_ignore_ascii_case(key));
        pair.map(|(_, value)| value.as_str())
    }

    pub fn read<T>(
        &self,
        key: &str,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<Option<T>, InputError> {
        self.get(key)
            .map(parse)
            .transpose()
            .map_err(|problem| self.error(key, problem))
    }

    pub fn error(&self, key: &str, problem: impl Into<String>) -> InputError {
        InputError::new(problem)
            .in_file(&self.file)
            .at_line(self.number)
            .at_key(key)
    }

    /// This line, with the values of `defaults` for the keys that it lacks.
    pub fn over(&self, defaults: Option<&Self>) -> Self {
        let inherited = defaults
            .iter()
            .flat_map(|defaults| &defaults.pairs)
            .filter(|(key, _)| self.get(key).is_none());
        Self {
            pairs: self.pairs.iter().chain(inherited).cloned().collect(),
            file: self.file.clone(),
            number: self.number,
        }
    }
}

#[derive(Default)]
pub(super) struct Conf {
    pub lines: Vec<Line>,
    /// The files being read, outermost first.
    open: Vec<PathBuf>,
    files: usize,
}

impl Conf {
    pub fn parse(text: &str, path: &Path) -> Result<Self, InputError> {
        let mut conf = Self::default();
        conf.add(text, path)?;
        Ok(conf)
    }

    /// The last line that sets a key of the whole cluster.
    pub fn setting(&self, key: &str) -> Option<&Line> {
        self.lines
            .iter()
            .rfind(|line| line.get(key).is_some() && line.defines("PartitionName").is_none())
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.setting(key)?.get(key)
    }

    fn add(&mut self, text: &str, path: &Path) -> Result<(), InputError> {
        self.open.push(path.canonicalize().unwrap_or_default());
        let file = Rc::<Path>::from(path);
        let mut lines =
            numbered_lines(text).map(|(number, line)| (number, without_comment(line).trim_end()));
        while let Some((number, first)) = lines.next() {
            let mut line = first.trim_start().to_owned();
            while line.ends_with('\\') {
                line.pop();
                line.extend(lines.next().map(|(_, next)| next));
            }
            let here = |error: InputError| {
                if error.file.is_some() {
                    error
                } else {
                    error.in_file(path).at_line(number)
                }
            };
            match included(&line) {
                Some(pattern) => self.include(pattern, path).map_err(here)?,
                None if line.trim().is_empty() => {}
                None => self.lines.push(Line {
                    file: file.clone(),
                    number,
                    pairs: pairs(&line).map_err(here)?,
                }),
            }
        }
        self.open.pop();
        Ok(())
    }

    fn include(&mut self, pattern: &str, from: &Path) -> Result<(), InputError> {
        let pattern = pattern.replace(
            "%c",
            &self.get("ClusterName").unwrap_or_default().to_lowercase(),
        );
        let folder = from.parent().unwrap_or(Path::new(""));
        // A copy of the configuration still names the paths of the machine that it came from.
        let parts: Vec<_> = Path::new(&pattern).components().collect();
        let mut places = (0..parts.len())
            .map(|from| matches(&folder.join(parts[from..].iter().collect::<PathBuf>())));
        let Some(paths) = places.find(|paths| !paths.is_empty()) else {
            let error =
                InputError::new(format!("the included file {} is missing", quote(&pattern)));
            return Err(error.fix("copy it beside this file, or remove the line"));
        };
        for path in paths {
            self.files += 1;
            if path
                .canonicalize()
                .is_ok_and(|path| self.open.contains(&path))
            {
                return Err(
                    InputError::new(format!("{} includes itself", quote(&pattern)))
                        .fix("remove the line"),
                );
            }
            if self.files > MOST_FILES || self.open.len() > 32 {
                return Err(InputError::new(format!(
                    "this is past the limit of {MOST_FILES} included files, 32 deep"
                )));
            }
            self.add(&read_text(&path)?, &path)?;
        }
        Ok(())
    }
}

/// The files at a path whose name may hold one `*`.
fn matches(pattern: &Path) -> Vec<PathBuf> {
    let name = pattern.file_name().unwrap_or_default().to_string_lossy();
    let mut paths = vec![pattern.to_owned()];
    if let Some((start, end)) = name.split_once('*') {
        let entries = pattern
            .with_file_name(".")
            .read_dir()
            .into_iter()
            .flatten()
            .flatten();
        let names = entries.map(|entry| entry.file_name().to_string_lossy().into_owned());
        paths = names
            .filter(|name| name.starts_with(start) && name.ends_with(end))
            .map(|name| pattern.with_file_name(name))
            .collect();
    }
    paths.retain(|path| path.is_file());
    paths.sort();
    paths
}

fn without_comment(line: &str) -> &str {
    let mut marks = line.match_indices('#').map(|(at, _)| at);
    marks
        .find(|at| !line[..*at].ends_with('\\'))
        .map_or(line, |at| &line[..at])
}

pub(super) fn included(line: &str) -> Option<&str> {
    let (word, path) = line.trim().split_once(char::is_whitespace)?;
    word.eq_ignore_ascii_case("include")
        .then(|| path.trim().trim_matches('"'))
}

fn pairs(line: &str) -> Result<Vec<(String, String)>, InputError> {
    let (mut pairs, mut rest) = (Vec::new(), line.trim());
    while !rest.is_empty() {
        let pair = rest
            .split_once('=')
            .filter(|(key, _)| !key.trim_end().contains(char::is_whitespace));
        let Some((key, after)) = pair else {
            let error = InputError::new(format!("{} is not `Key=Value`", quote(rest)));
            return Err(
                error.fix("put `#` before a comment, and quotes around a value with spaces")
            );
        };
        let value = after.trim_start();
        let word = value.split(char::is_whitespace).next().unwrap_or_default();
        let (value, after) = match value.strip_prefix('"') {
            Some(quoted) => quoted
                .split_once('"')
                .ok_or_else(|| InputError::new("a quote is never closed").at_key(key))?,
            // `Nodes= Default=NO` has an empty value, but `Parameters = a=1` has not.
            None if value.len() < after.len()
                && !key.ends_with(' ')
                && !pairs.is_empty()
                && word.contains('=') =>
            {
                ("", value)
            }
            None => value.split_at(word.len()),
        };
        pairs.push((key.trim_end().to_owned(), value.to_owned()));
        rest = after.trim_start();
    }
    Ok(pairs)
}
