//! Files to text.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytes;
use flate2::bufread::MultiGzDecoder;
use memchr::{memchr, memrchr};

use super::InputError;
use crate::model::limits;

/// A file's text, unpacked if it is gzipped, with every line ending in `\n` alone.
///
/// It is UTF-8, or UTF-16 with a byte-order mark. Bytes that are neither become U+FFFD, which
/// matters only to a reader that uses the text around them.
pub fn read_text(path: &Path) -> Result<String, InputError> {
    read_blocks(path)?.collect()
}

/// The same text in blocks of whole lines, for a reader that need not hold it all.
pub(super) fn read_blocks(
    path: &Path,
) -> Result<impl Iterator<Item = Result<String, InputError>>, InputError> {
    let mut blocks = Blocks::open(path).map_err(|error| unreadable(path, &error))?;
    Ok(std::iter::from_fn(move || {
        blocks
            .next()
            .map_err(|error| unreadable(path, &error))
            .transpose()
    }))
}

/// The message for a file that cannot be opened or read.
pub(super) fn unreadable(path: &Path, error: &io::Error) -> InputError {
    let problem = match error.kind() {
        io::ErrorKind::NotFound => InputError::new("there is no such file").fix("check its path"),
        _ => InputError::new(format!("cannot be read: {error}")),
    };
    problem.in_file(path)
}

struct Blocks {
    bytes: Box<dyn Read>,
    /// The start of a line whose end has not been read.
    rest: Vec<u8>,
    read: u64,
}

impl Blocks {
    const CHUNK: usize = 1 << 16;

    fn open(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        check_size(file.metadata()?.len())?;
        let mut file = BufReader::with_capacity(Self::CHUNK, file);
        let unpacked: Box<dyn Read> = if file.fill_buf()?.starts_with(&[0x1f, 0x8b]) {
            Box::new(MultiGzDecoder::new(file))
        } else {
            Box::new(file)
        };
        Ok(Self {
            bytes: Box::new(DecodeReaderBytes::new(unpacked)),
            rest: Vec::new(),
            read: 0,
        })
    }

    fn next(&mut self) -> io::Result<Option<String>> {
        let mut block = std::mem::take(&mut self.rest);
        loop {
            let before = block.len();
            block.reserve(Self::CHUNK);
            self.read += self
                .bytes
                .by_ref()
                .take(Self::CHUNK as u64)
                .read_to_end(&mut block)? as u64;
            check_size(self.read)?;
            let new = &block[before..];
            if memchr(0, new).is_some() {
                return Err(io::Error::other(
                    "it is not text; save it as UTF-8 text (a spreadsheet as CSV), plain or gzipped",
                ));
            }
            if let Some(end) = memrchr(b'\n', new) {
                self.rest = block.split_off(before + end + 1);
            } else if !new.is_empty() {
                continue;
            }
            return Ok((!block.is_empty()).then(|| to_text(block)));
        }
    }
}

fn check_size(bytes: u64) -> io::Result<()> {
    if bytes <= limits::FILE_BYTES {
        return Ok(());
    }
    let gibibytes = limits::FILE_BYTES >> 30;
    Err(io::Error::other(format!(
        "it is past the limit of {gibibytes} GiB; split it"
    )))
}

fn to_text(bytes: Vec<u8>) -> String {
    let text = String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
    match memchr(b'\r', text.as_bytes()) {
        Some(_) => text.replace("\r\n", "\n").replace('\r', "\n"),
        None => text,
    }
}

/// Each line with its number, from 1.
pub(super) fn numbered_lines(text: &str) -> impl Iterator<Item = (u32, &str)> {
    (1..).zip(lines(text))
}

pub(super) fn lines(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let end = memchr(b'\n', text.as_bytes()).unwrap_or(text.len());
        let line = (!text.is_empty()).then(|| &text[..end]);
        text = text.get(end + 1..).unwrap_or_default();
        line
    })
}
