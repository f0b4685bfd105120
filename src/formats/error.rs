//! Mistakes in what the user gave, told so that they can be mended.

use std::fmt;
use std::path::{Path, PathBuf};

/// Bad input. Its `Display` is the whole message: `FILE:LINE: KEY: PROBLEM; FIX`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct InputError {
    pub file: Option<PathBuf>,
    /// Counts from 1.
    pub line: Option<u32>,
    /// The key, column or flag at fault.
    pub key: Option<String>,
    pub problem: String,
    pub fix: Option<String>,
}

impl InputError {
    pub fn new(problem: impl Into<String>) -> Self {
        Self {
            problem: problem.into(),
            ..Self::default()
        }
    }

    /// Names the file, unless the error already names one.
    pub fn in_file(mut self, file: &Path) -> Self {
        self.file.get_or_insert_with(|| file.to_owned());
        self
    }

    pub fn at_line(mut self, line: u32) -> Self {
        self.line = Some(line);
        self
    }

    pub fn at_key(mut self, key: impl Into<String>) -> Self {
        self.key = Some(key.into());
        self
    }

    pub fn fix(mut self, fix: impl Into<String>) -> Self {
        self.fix = Some(fix.into());
        self
    }
}

impl fmt::Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(f, "{}:{line}: ", file.display())?,
            (Some(file), None) => write!(f, "{}: ", file.display())?,
            (None, Some(line)) => write!(f, "line {line}: ")?,
            (None, None) => {}
        }
        if let Some(key) = &self.key {
            write!(f, "{}: ", quote(key))?;
        }
        f.write_str(&self.problem)?;
        self.fix.iter().try_for_each(|fix| write!(f, "; {fix}"))
    }
}

impl std::error::Error for InputError {}

/// The user's text for a message: in backticks, on one line, and cut short if it is long.
pub fn quote(text: &str) -> String {
    const LONGEST: usize = 80;
    let shown = text.chars().take(LONGEST);
    let shown: String = shown
        .map(|c| if c.is_control() { ' ' } else { c })
        .collect();
    let rest = text.chars().nth(LONGEST).map_or("", |_| "…");
    format!("`{shown}{rest}`")
}

/// The first few names, quoted, with commas between them.
pub fn listing<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> String {
    const MOST: usize = 24;
    let mut names = names.into_iter();
    let shown = names.by_ref().take(MOST);
    let shown: Vec<_> = shown.map(|name| quote(name.as_ref())).collect();
    match names.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// The candidate that `word` is most likely a slip for, if any is close.
pub fn suggest<S: AsRef<str>>(word: &str, candidates: impl IntoIterator<Item = S>) -> Option<S> {
    let word = word.to_lowercase();
    let allowed = (word.len() / 3).clamp(1, 3);
    let near = |candidate: &S| candidate.as_ref().len().abs_diff(word.len()) <= allowed;
    let distance = |candidate: &S| strsim::osa_distance(&word, &candidate.as_ref().to_lowercase());
    candidates
        .into_iter()
        .filter(near)
        .map(|candidate| (distance(&candidate), candidate))
        .filter(|(distance, _)| *distance <= allowed)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

/// The fix for an unknown word: "did you mean `X`?", or else the list of those that would do.
pub fn choices<S: AsRef<str>>(word: &str, candidates: impl IntoIterator<Item = S>) -> String {
    let candidates: Vec<_> = candidates.into_iter().collect();
    match suggest(word, &candidates) {
        Some(near) => format!("did you mean {}?", quote(near.as_ref())),
        None if candidates.is_empty() => "there are none to choose from".to_owned(),
        None => format!("use one of {}", listing(&candidates)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_names_the_place_the_problem_and_the_fix() {
        let error = InputError::new("unknown key")
            .in_file(Path::new("a.toml"))
            .at_line(3)
            .at_key("backfil")
            .fix(choices("backfil", ["order", "backfill"]));
        assert_eq!(
            error.to_string(),
            "a.toml:3: `backfil`: unknown key; did you mean `backfill`?"
        );
    }

    #[test]
    fn a_word_far_from_all_candidates_gets_the_list() {
        assert_eq!(choices("x", ["fifo", "sjf"]), "use one of `fifo`, `sjf`");
    }
}
