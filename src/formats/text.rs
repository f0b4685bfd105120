//! Files to text.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytes;
use flate2::bufread::MultiGzDecoder;

use super::InputError;
use crate::model::limits;

/// A file's text, unpacked if it is gzipped, with every line ending in `\n` alone.
///
/// It is UTF-8, or UTF-16 with a byte-order mark. Bytes that are neither become U+FFFD, which
/// matters only to a reader that uses the text around them.
pub fn read_text(path: &Path) -> Result<String, InputError> {
    let bytes = read_bytes(path).map_err(|error| unreadable(path, &error))?;
    let text = String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
    Ok(if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text
    })
}

/// The message for a file that cannot be opened or read.
pub(super) fn unreadable(path: &Path, error: &io::Error) -> InputError {
    let problem = match error.kind() {
        io::ErrorKind::NotFound => InputError::new("there is no such file").fix("check its path"),
        _ => InputError::new(format!("cannot be read: {error}")),
    };
    problem.in_file(path)
}

fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    const CHUNK: u64 = 1 << 18;
    let too_large = || {
        let gibibytes = limits::FILE_BYTES >> 30;
        io::Error::other(format!("it is past the limit of {gibibytes} GiB; split it"))
    };
    let file = File::open(path)?;
    if file.metadata()?.len() > limits::FILE_BYTES {
        return Err(too_large());
    }
    let mut file = BufReader::with_capacity(CHUNK as usize, file);
    let unpacked: Box<dyn Read> = if file.fill_buf()?.starts_with(&[0x1f, 0x8b]) {
        Box::new(MultiGzDecoder::new(file))
    } else {
        Box::new(file)
    };
    let mut decoded = DecodeReaderBytes::new(unpacked);
    let mut bytes = Vec::new();
    loop {
        let before = bytes.len();
        if decoded.by_ref().take(CHUNK).read_to_end(&mut bytes)? == 0 {
            return Ok(bytes);
        }
        if bytes[before..].contains(&0) {
            return Err(io::Error::other(
                "it is not text; save it as UTF-8 text (a spreadsheet as CSV), plain or gzipped",
            ));
        }
        if bytes.len() as u64 > limits::FILE_BYTES {
            return Err(too_large());
        }
    }
}

/// Each line with its number, from 1.
pub(super) fn numbered_lines(text: &str) -> impl Iterator<Item = (u32, &str)> {
    (1..).zip(text.split_terminator('\n'))
}
