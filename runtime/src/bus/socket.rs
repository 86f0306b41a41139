//! ZeroMQ sockets for actors: waking on them, and moving frames through them without a copy.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::os::fd::BorrowedFd;
use std::os::unix::fs::FileTypeExt;
use std::os::unix::net::UnixStream;
use std::task::{Poll, ready};

use anyhow::{Context, Result, anyhow, ensure};
use attune_protocol::wire;
use bytes::Bytes;
use futures_util::Stream;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use super::Packet;

/// Something may have happened on a socket.
pub struct Wake;

/// ZeroMQ signals edges, and any call on the socket may swallow one. So after a wake, and after
/// any send, its owner must receive until there is nothing left.
pub fn wakes(socket: &zmq::Socket) -> Result<impl Stream<Item = Wake> + use<>> {
    // SAFETY: the descriptor is open while `socket` is borrowed. We keep a duplicate, because
    // libzmq closes its own at a time of its choosing.
    let descriptor = unsafe { BorrowedFd::borrow_raw(socket.get_fd()?) }.try_clone_to_owned()?;
    // SAFETY: an `OwnedFd` stays open, and the same, until it is dropped.
    let descriptor = unsafe { AsyncFd::register_with_interest(descriptor, Interest::READABLE) }?;
    Ok(futures_util::stream::poll_fn(move |context| {
        let ready = ready!(descriptor.poll_read_ready(context));
        Poll::Ready(ready.ok().map(|mut ready| ready.clear_ready()).map(|()| Wake))
    }))
}

pub fn bind(socket: &zmq::Socket, endpoint: &str) -> Result<()> {
    // libzmq would silently delete whatever is at the path.
    if let Some(path) = endpoint.strip_prefix("ipc://")
        && let Ok(found) = std::fs::symlink_metadata(path)
    {
        ensure!(found.file_type().is_socket(), "cannot listen at {endpoint}: a file is there");
        ensure!(UnixStream::connect(path).is_err(), "{endpoint} is already in use");
    }
    socket.bind(endpoint).map_err(|error| match error {
        zmq::Error::EADDRINUSE => {
            anyhow!("the port of {endpoint} is already in use: stop what has it, or choose another")
        }
        error => anyhow!("cannot listen at {endpoint}: {error}"),
    })
}

/// The parts of the next message, if one is waiting.
pub fn try_receive(socket: &zmq::Socket) -> zmq::Result<Option<Vec<Bytes>>> {
    Ok(try_receive_from(socket)?.map(|(_, parts)| parts))
}

/// The same, with the name that the sender's key is listed under.
pub fn try_receive_from(socket: &zmq::Socket) -> zmq::Result<Option<(Option<String>, Vec<Bytes>)>> {
    let mut parts = Vec::new();
    loop {
        let mut part = match socket.recv_msg(zmq::DONTWAIT) {
            Err(zmq::Error::EAGAIN) => return Ok(None),
            Err(zmq::Error::EINTR) => continue,
            part => part?,
        };
        let sender = (!part.get_more()).then(|| part.gets("User-Id").map(String::from));
        parts.push(Bytes::from_owner(Part(part)));
        if let Some(sender) = sender {
            return Ok(Some((sender, parts)));
        }
    }
}

struct Part(zmq::Message);

impl AsRef<[u8]> for Part {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

/// A header and its packets, as the parts of one message.
pub fn pack(header: &impl Serialize, packets: Vec<Packet>) -> Result<Vec<Bytes>> {
    let header = Bytes::from(wire::encode_payload(header)?);
    Ok([header].into_iter().chain(packets.into_iter().map(Packet::into_bytes)).collect())
}

pub fn unpack<T: DeserializeOwned>(parts: &[Bytes]) -> Result<(T, Vec<Packet>)> {
    let (header, packets) = parts.split_first().context("a message without a header")?;
    let packets = packets.iter().cloned().map(Packet::from_bytes).collect::<Result<_, _>>()?;
    Ok((wire::decode(header)?, packets))
}

pub fn send(
    socket: &mut zmq::Socket,
    parts: impl IntoIterator<Item = Bytes>,
    flags: i32,
) -> zmq::Result<()> {
    let mut parts = parts.into_iter().peekable();
    while let Some(part) = parts.next() {
        let more = if parts.peek().is_some() { zmq::SNDMORE } else { 0 };
        while let Err(error) = lend(socket, part.clone(), flags | more) {
            if error != zmq::Error::EINTR {
                return Err(error);
            }
        }
    }
    Ok(())
}

/// Sends shared bytes as they lie. The zmq crate can only copy them or take them for itself.
fn lend(socket: &mut zmq::Socket, bytes: Bytes, flags: i32) -> zmq::Result<()> {
    unsafe extern "C" fn release(_data: *mut c_void, loan: *mut c_void) {
        // SAFETY: `loan` is the box made below, and libzmq hands it back exactly once.
        drop(unsafe { Box::from_raw(loan.cast::<Bytes>()) });
    }

    let (data, length) = (bytes.as_ptr().cast_mut().cast(), bytes.len());
    let loan = Box::into_raw(Box::new(bytes)).cast();
    let mut message = MaybeUninit::uninit();
    let message = message.as_mut_ptr();
    // SAFETY: `loan` keeps `data` alive until `release`, and libzmq only reads it. The message is
    // used only once initialised, and a failed send leaves it ours to close.
    unsafe {
        if zmq_sys::zmq_msg_init_data(message, data, length, Some(release), loan) != 0 {
            release(data, loan);
            return Err(zmq::Error::ENOMEM);
        }
        if zmq_sys::zmq_msg_send(message, socket.as_mut_ptr(), flags) < 0 {
            let error = zmq::Error::from_raw(zmq_sys::zmq_errno());
            zmq_sys::zmq_msg_close(message);
            return Err(error);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_cross_without_a_copy_and_are_given_back() {
        let context = zmq::Context::new();
        let receiver = context.socket(zmq::PULL).unwrap();
        let mut sender = context.socket(zmq::PUSH).unwrap();
        let frame = Bytes::from(vec![7; 1000]);
        assert_eq!(send(&mut sender, [frame.clone()], zmq::DONTWAIT), Err(zmq::Error::EAGAIN));

        bind(&receiver, "inproc://test").unwrap();
        sender.connect("inproc://test").unwrap();
        send(&mut sender, [Bytes::new(), frame.clone()], 0).unwrap();
        let parts = try_receive(&receiver).unwrap().unwrap();
        assert_eq!((parts.len(), parts[1].as_ptr()), (2, frame.as_ptr()));
        drop(parts);
        assert!(frame.is_unique());
    }

    #[test]
    fn the_linked_libzmq_has_curve() {
        assert_eq!(zmq::has("curve"), Some(true));
    }
}
