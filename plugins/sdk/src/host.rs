//! The other side of the ABI: calls a plugin's table, in this process.

use std::ptr;

use serde::{Deserialize, Serialize};

use crate::abi::{self, Bytes, Handle, Status, Table};

/// What a plugin may do during a call. See [`Turn`](crate::Turn).
pub trait Host {
    fn now_ns(&self) -> i64;
    fn publish(&mut self, topic: &str, payload: &[u8]);
    fn wants(&self, topic: &str) -> bool;
    fn wake_at(&mut self, time_ns: i64);
    fn checkpoint(&mut self);
    fn trouble(&mut self, reason: &str);
}

/// Each call takes one run of bytes with it, and gives one back.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "call", rename_all = "snake_case")]
pub enum Call {
    /// From settings, or nil, to a descriptor.
    Describe,
    /// Takes a [`Setup`](crate::Setup).
    Create,
    Message {
        topic: String,
    },
    Tick,
    /// From arguments to a result.
    Command {
        name: String,
    },
    Save,
    Restore {
        version: u32,
    },
    Destroy,
}

impl Call {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Describe => "describe",
            Self::Create => "create",
            Self::Message { .. } => "message",
            Self::Tick => "tick",
            Self::Command { .. } => "command",
            Self::Save => "save",
            Self::Restore { .. } => "restore",
            Self::Destroy => "destroy",
        }
    }
}

pub struct Instance {
    table: Table,
    /// Once it has been created.
    handle: Option<Handle>,
}

struct Caller<'a> {
    host: &'a mut dyn Host,
    answer: Vec<u8>,
}

impl Instance {
    /// # Safety
    /// The table's functions must keep the header's rules, and stay loaded while this lives.
    pub unsafe fn new(table: Table) -> Self {
        Self { table, handle: None }
    }

    /// The status, and the result or the error's text. A function that the table lacks does nothing.
    pub fn call(&mut self, call: &Call, body: &[u8], host: &mut dyn Host) -> (Status, Vec<u8>) {
        let now_ns = host.now_ns();
        let mut caller = Caller { host, answer: Vec::new() };
        let host = (&raw mut caller).cast();
        let turn =
            &abi::Turn { host, now_ns, answer, publish, wants, wake_at, checkpoint, trouble };
        let (table, body) = (self.table, Bytes::of(body));
        // SAFETY: the bytes and the turn outlive the call, and the handle is one that `create`
        // made and `destroy` has not had. `new` was promised the rest.
        let status = unsafe {
            match (call, self.handle) {
                (Call::Describe, _) => table.describe.map(|describe| describe(turn, body)),
                (Call::Create, None) => {
                    let mut handle = ptr::null_mut();
                    let status = table.create.map(|create| create(&mut handle, turn, body));
                    self.handle = status.is_none_or(|status| status == abi::OK).then_some(handle);
                    status
                }
                (Call::Create, Some(_)) | (_, None) => {
                    return (abi::FATAL, b"the call came out of order".into());
                }
                (Call::Message { topic }, Some(handle)) => {
                    table.message.map(|message| message(handle, turn, Bytes::of(topic), body))
                }
                (Call::Tick, Some(handle)) => table.tick.map(|tick| tick(handle, turn)),
                (Call::Command { name }, Some(handle)) => {
                    table.command.map(|command| command(handle, turn, Bytes::of(name), body))
                }
                (Call::Save, Some(handle)) => table.save.map(|save| save(handle, turn)),
                (Call::Restore { version }, Some(handle)) => {
                    table.restore.map(|restore| restore(handle, turn, *version, body))
                }
                (Call::Destroy, Some(_)) => {
                    self.destroy();
                    None
                }
            }
        };
        (status.unwrap_or(abi::OK), caller.answer)
    }

    fn destroy(&mut self) {
        if let Some((handle, destroy)) = self.handle.take().zip(self.table.destroy) {
            // SAFETY: `create` made the handle, and it is given up here.
            unsafe { destroy(handle) }
        }
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        self.destroy();
    }
}

/// Writes the turn's functions, each of which is given its caller and the plugin's bytes as slices.
macro_rules! callbacks {
    ($(fn $name:ident($caller:ident $(, $bytes:ident)* $(; $plain:ident: $kind:ty)?) $(-> $result:ty)? $body:block)*) => {$(
        unsafe extern "C" fn $name(turn: &abi::Turn $(, $bytes: Bytes)* $(, $plain: $kind)?) $(-> $result)? {
            // SAFETY: a plugin uses a turn only during its call and on its thread, where `host` is
            // the `Caller` of that call. Its bytes last until this returns.
            let ($caller, $($bytes,)*) = unsafe { (&mut *turn.host.cast::<Caller>(), $($bytes.as_slice(),)*) };
            $body
        }
    )*};
}

callbacks! {
    fn answer(caller, bytes) { caller.answer = bytes.into() }
    fn publish(caller, topic, payload) { caller.host.publish(&String::from_utf8_lossy(topic), payload) }
    fn wants(caller, topic) -> bool { caller.host.wants(&String::from_utf8_lossy(topic)) }
    fn wake_at(caller; time_ns: i64) { caller.host.wake_at(time_ns) }
    fn checkpoint(caller) { caller.host.checkpoint() }
    fn trouble(caller, reason) { caller.host.trouble(&String::from_utf8_lossy(reason)) }
}
