//! TensorFlow event files: the messages that podsim uses, and the records that frame them.

use std::io::{self, Write};

use prost::Message;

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

#[cfg(test)]
mod tests {
    #[test]
    fn the_checksum_is_tensorflows() {
        let expected = 0xC78A_B0E5_u32.to_le_bytes();
        assert_eq!(super::masked_crc(b"123456789"), expected);
    }
}
