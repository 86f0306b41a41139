//! What the host and a plugin's process say to each other. Each frame is two little-endian sizes,
//! a MessagePack header and a body.
//!
//! It is a socket pair and not ZeroMQ: it has no address for others to reach, it closes when
//! either side dies, and a plugin's own Python needs no pyzmq.

use std::io::{self, Read, Write};
use std::path::PathBuf;

use attune_protocol::wire;
use attune_sdk::abi::Status;
use attune_sdk::host::Call;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Holds the number of the child's end.
pub const VARIABLE: &str = "ATTUNE_PLUGIN_LINE";
const MAX_HEADER_BYTES: usize = 1 << 16;
/// The largest thing that crosses is a saved state.
const MAX_BODY_BYTES: usize = 2 << 30;

/// The host's first frame.
#[derive(Serialize, Deserialize)]
pub struct Load {
    /// Absent for a bundled plugin.
    pub copy: Option<PathBuf>,
    /// What the user knows it as: its path, or its name.
    pub origin: PathBuf,
}

/// Each later one. The child answers with any number of `Publish` and one `Done`.
#[derive(Serialize, Deserialize)]
pub struct Request {
    pub call: Call,
    pub now_ns: i64,
    pub wanted: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Said {
    Publish(String),
    Done(Done),
}

#[derive(Default, Serialize, Deserialize)]
pub struct Done {
    pub status: Status,
    pub wake_ns: Option<i64>,
    pub checkpoint: bool,
    pub trouble: Option<String>,
}

pub fn send(line: &mut impl Write, header: &impl Serialize, body: &[u8]) -> io::Result<()> {
    let header = wire::encode_payload(header).map_err(io::Error::other)?;
    check_sizes(header.len(), body.len())?;
    let sizes = [header.len(), body.len()].map(|size| (size as u32).to_le_bytes());
    let mut start = [sizes.as_flattened(), &header].concat();
    // A small frame in one write wakes its reader once.
    let (first, rest) = body.split_at(body.len().min(MAX_HEADER_BYTES));
    start.extend(first);
    line.write_all(&start)?;
    line.write_all(rest)
}

pub fn receive<T: DeserializeOwned>(line: &mut impl Read) -> io::Result<(T, Vec<u8>)> {
    let mut sizes = [[0; 4]; 2];
    line.read_exact(sizes.as_flattened_mut())?;
    let [header_bytes, body_bytes] = sizes.map(|size| u32::from_le_bytes(size) as usize);
    check_sizes(header_bytes, body_bytes)?;
    let (mut header, mut body) = (vec![0; header_bytes], vec![0; body_bytes]);
    line.read_exact(&mut header)?;
    let header = wire::decode(&header).map_err(|_| io::Error::other("sent garbage to its host"))?;
    line.read_exact(&mut body)?;
    Ok((header, body))
}

fn check_sizes(header_bytes: usize, body_bytes: usize) -> io::Result<()> {
    match header_bytes <= MAX_HEADER_BYTES && body_bytes <= MAX_BODY_BYTES {
        true => Ok(()),
        false => Err(io::Error::other("sent garbage to its host, or more than 2 GiB at once")),
    }
}
