//! Users' names as file names.

use std::collections::BTreeSet;

/// Gives names that any file system takes, and that differ even where letter case does not count.
#[derive(Default)]
pub struct FileNames(BTreeSet<String>);

impl FileNames {
    pub fn next(&mut self, name: &str) -> String {
        let plain = |c: char| {
            if c.is_ascii_alphanumeric() || c == '-' {
                c
            } else {
                '_'
            }
        };
        let stem: String = name.chars().map(plain).take(100).collect();
        let mut name = stem.clone();
        for number in 2.. {
            if self.0.insert(name.to_lowercase()) {
                break;
            }
            name = format!("{stem}-{number}");
        }
        name
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_stay_in_their_folder_and_apart() {
        let mut names = super::FileNames::default();
        let given = ["../a", "job", "JOB"].map(|name| names.next(name));
        assert_eq!(given, ["___a", "job", "JOB-2"]);
    }
}
