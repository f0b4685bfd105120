//! JSON files that carry a format's version.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// The version of the stored folders' format.
pub const FORMAT: u32 = 1;

/// Reads one, refusing a format that this version does not know.
pub fn read<T: DeserializeOwned>(path: &Path) -> io::Result<T> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }
    let text = std::fs::read(path)?;
    let Versioned { format } = serde_json::from_slice(&text)?;
    if format > FORMAT {
        return Err(io::Error::other(format!(
            "it is in format {format}, which takes a newer podsim than this one"
        )));
    }
    Ok(serde_json::from_slice(&text)?)
}

pub fn write(path: &Path, content: &impl Serialize) -> io::Result<()> {
    let mut file = BufWriter::new(std::fs::File::create(path)?);
    serde_json::to_writer_pretty(&mut file, content)?;
    writeln!(file)?;
    file.flush()
}
