//! Training runs, as the TensorFlow event files in a folder record them.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use super::InputError;
use super::text::unreadable;
use super::tfevents::{Event, read_records};

/// The events of one folder, in the order in which they were written.
#[derive(Debug, Default)]
pub struct TrainingRun {
    pub folder: PathBuf,
    pub events: Vec<TrainingEvent>,
    pub records: u64,
    /// The files whose last record is torn.
    pub torn: Vec<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TrainingEvent {
    /// Unix seconds.
    pub time: f64,
    pub step: i64,
    pub mark: Mark,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    /// The first record of a file.
    Opened,
    Start,
    /// A summary, which shows that its step was done.
    Progress,
    /// A checkpoint has been written.
    Checkpoint,
    Stop,
}

pub fn is_event_file(path: &Path) -> bool {
    path.file_name()
        .is_some_and(|name| name.to_string_lossy().contains("tfevents"))
        && path.is_file()
}

/// The runs at or below `path`: one for each folder that has event files.
pub fn read_training_runs(path: &Path) -> Result<Vec<TrainingRun>, InputError> {
    let mut runs = BTreeMap::<PathBuf, TrainingRun>::new();
    // A file's name begins with the time at which it was opened.
    for entry in walkdir::WalkDir::new(path).sort_by_file_name() {
        let file = entry
            .map_err(|error| unreadable(path, &error.into()))?
            .into_path();
        if is_event_file(&file) {
            let folder = file.parent().unwrap_or(path).to_owned();
            let run = runs.entry(folder.clone()).or_insert(TrainingRun {
                folder,
                ..TrainingRun::default()
            });
            let bytes = File::open(&file).map_err(|error| unreadable(&file, &error))?;
            if !read_records(BufReader::new(bytes), |event| run.add(&event))
                .map_err(|error| error.in_file(&file))?
            {
                run.torn.push(file);
            }
        }
    }
    if runs.is_empty() {
        let error = InputError::new("the folder has no file with `tfevents` in its name");
        return Err(error
            .in_file(path)
            .fix("name a training run's folder, or one file"));
    }
    Ok(runs.into_values().collect())
}

impl TrainingRun {
    fn add(&mut self, event: &Event) {
        let mark = match event.session_log.as_ref().map(|log| log.status) {
            Some(1) => Some(Mark::Start),
            Some(2) => Some(Mark::Stop),
            Some(3) => Some(Mark::Checkpoint),
            _ if event.summary.is_some() => Some(Mark::Progress),
            _ => event.file_version.as_ref().map(|_| Mark::Opened),
        };
        self.events.extend(mark.map(|mark| TrainingEvent {
            time: event.wall_time,
            step: event.step.max(0),
            mark,
        }));
        self.records += 1;
    }
}
