//! TensorFlow event files: the messages that podsim uses, and the records that frame them.

use std::io::{self, BufRead, Read, Write};

use prost::Message;

use super::InputError;

#[derive(Clone, PartialEq, Message)]
pub struct Event {
    /// In Unix seconds.
    #[prost(double, tag = "1")]
    pub wall_time: f64,
    #[prost(int64, tag = "2")]
    pub step: i64,
    #[prost(string, optional, tag = "3")]
    pub file_version: Option<String>,
    #[prost(message, optional, tag = "5")]
    pub summary: Option<Summary>,
    #[prost(message, optional, tag = "7")]
    pub session_log: Option<SessionLog>,
}

#[derive(Clone, PartialEq, Message)]
pub struct SessionLog {
    /// 1 is START, 2 is STOP and 3 is CHECKPOINT.
    #[prost(int32, tag = "1")]
    pub status: i32,
}

#[derive(Clone, PartialEq, Message)]
pub struct Summary {
    #[prost(message, repeated, tag = "1")]
    pub value: Vec<Value>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Value {
    #[prost(string, tag = "1")]
    pub tag: String,
    #[prost(float, optional, tag = "2")]
    pub simple_value: Option<f32>,
}

fn masked_crc(bytes: &[u8]) -> [u8; 4] {
    let crc = crc32c::crc32c(bytes);
    crc.rotate_right(15).wrapping_add(0xA282_EAD8).to_le_bytes()
}

/// A record is a length and a payload, each followed by its checksum.
pub fn write_record(out: &mut impl Write, event: &Event) -> io::Result<()> {
    let payload = event.encode_to_vec();
    for part in [&(payload.len() as u64).to_le_bytes()[..], &payload] {
        out.write_all(part)?;
        out.write_all(&masked_crc(part))?;
    }
    Ok(())
}

fn is_intact(part: &[u8]) -> bool {
    part.split_last_chunk()
        .is_some_and(|(bytes, sum)| masked_crc(bytes) == *sum)
}

/// Visits a file's events, and tells whether its last record is whole.
pub(super) fn read_records(
    mut file: impl BufRead,
    mut visit: impl FnMut(Event),
) -> Result<bool, InputError> {
    let failed = |error: io::Error| InputError::new(format!("cannot be read: {error}"));
    let (mut bytes, mut offset) = (Vec::new(), 0);
    let mut next = |bytes: &mut Vec<u8>, length: u64| {
        bytes.clear();
        let is_whole = file
            .by_ref()
            .take(length)
            .read_to_end(bytes)
            .map_err(failed)? as u64
            == length;
        Ok::<_, InputError>((is_whole, file.fill_buf().map_err(failed)?.is_empty()))
    };
    loop {
        let broken = |what| {
            let error = InputError::new(format!("the record at byte {offset} {what}"));
            error.fix("the file is damaged, or is no TensorFlow event file")
        };
        let (is_whole, _) = next(&mut bytes, 12)?;
        // A crash can leave zeros where the last blocks were to be.
        if !is_whole || offset > 0 && bytes.iter().all(|byte| *byte == 0) {
            return Ok(bytes.is_empty());
        }
        let length = bytes.first_chunk().filter(|_| is_intact(&bytes));
        let length = u64::from_le_bytes(*length.ok_or_else(|| broken("has a wrong checksum"))?);
        match next(&mut bytes, length.saturating_add(4))? {
            (true, _) if is_intact(&bytes) => {}
            (_, true) => return Ok(false),
            (_, false) => return Err(broken("has a wrong checksum")),
        }
        let event = Event::decode(&bytes[..bytes.len() - 4])
            .ok()
            .filter(|event| (0.0..1e11).contains(&event.wall_time));
        visit(event.ok_or_else(|| broken("is no event"))?);
        offset += length + 16;
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_checksum_is_tensorflows() {
        let expected = 0xC78A_B0E5_u32.to_le_bytes();
        assert_eq!(super::masked_crc(b"123456789"), expected);
    }
}
