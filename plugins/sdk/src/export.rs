//! Puts a [`Plugin`] behind the C ABI.
//!
//! The functions here rely on the header's rules: bytes last for the call, and a handle is one
//! that `create` made, used by one call at a time and never after `destroy`.

use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Context, Result};

use crate::abi::{self, Bytes, Handle, Status, Table};
use crate::{Command, Descriptor, Message, Plugin, Setup, Turn, Value, decode, encode, to_value};

/// Makes this type the plugin of a `cdylib`.
#[macro_export]
macro_rules! export {
    ($plugin:ty) => {
        #[unsafe(export_name = "attune_plugin")]
        pub static ATTUNE_PLUGIN: $crate::abi::Table = $crate::table::<$plugin>();
    };
}

/// The table that [`export!`] exports, for a plugin that is linked into a program instead.
pub const fn table<P: Plugin>() -> Table {
    Table {
        abi_version: abi::VERSION,
        describe: Some(describe::<P>),
        create: Some(create::<P>),
        message: Some(message::<P>),
        tick: Some(tick::<P>),
        command: Some(command::<P>),
        save: Some(save::<P>),
        restore: Some(restore::<P>),
        destroy: Some(destroy::<P>),
    }
}

/// Answers with the result or the error's text, and keeps a panic from crossing the ABI.
fn respond(turn: &abi::Turn, call: impl FnOnce(&mut Turn) -> Result<Vec<u8>>) -> Status {
    let (status, answer) = match catch_unwind(AssertUnwindSafe(|| call(&mut Turn(turn)))) {
        Ok(Ok(result)) => (abi::OK, result),
        Ok(Err(error)) => (abi::ERROR, format!("{error:#}").into()),
        Err(panic) => {
            let text = panic.downcast_ref::<&str>().copied();
            let text = text.or(panic.downcast_ref::<String>().map(String::as_str));
            (abi::FATAL, format!("panicked: {}", text.unwrap_or("no message")).into())
        }
    };
    // SAFETY: the turn is that of the call in progress, and the bytes outlive this call.
    unsafe { (turn.answer)(turn, Bytes::of(&answer)) };
    status
}

fn settings<P: Plugin>(given: &Option<Value>) -> Result<P::Settings> {
    match given {
        Some(given) => decode(&encode(given)?).context("bad settings"),
        None => Ok(P::Settings::default()),
    }
}

unsafe extern "C" fn describe<P: Plugin>(turn: &abi::Turn, given: Bytes) -> Status {
    // SAFETY: see the module's note.
    let given = unsafe { given.as_slice() };
    respond(turn, |_| {
        let descriptor = P::describe(&settings::<P>(&decode(given)?)?);
        encode(&Descriptor { settings: Some(to_value(&P::Settings::default())?), ..descriptor })
    })
}

unsafe extern "C" fn create<P: Plugin>(
    made: &mut Handle,
    turn: &abi::Turn,
    setup: Bytes,
) -> Status {
    // SAFETY: see the module's note.
    let setup = unsafe { setup.as_slice() };
    respond(turn, |_| {
        let setup: Setup = decode(setup)?;
        let plugin = P::create(settings::<P>(&setup.settings)?, &setup)?;
        *made = Box::into_raw(Box::new(plugin)).cast();
        Ok(Vec::new())
    })
}

unsafe extern "C" fn message<P: Plugin>(
    plugin: Handle,
    turn: &abi::Turn,
    topic: Bytes,
    payload: Bytes,
) -> Status {
    // SAFETY: see the module's note.
    let (plugin, topic, payload) =
        unsafe { (&mut *plugin.cast::<P>(), topic.as_slice(), payload.as_slice()) };
    respond(turn, |turn| {
        plugin.message(&Message { topic: str::from_utf8(topic)?, payload }, turn)?;
        Ok(Vec::new())
    })
}

unsafe extern "C" fn tick<P: Plugin>(plugin: Handle, turn: &abi::Turn) -> Status {
    // SAFETY: see the module's note.
    let plugin = unsafe { &mut *plugin.cast::<P>() };
    respond(turn, |turn| plugin.tick(turn).map(|()| Vec::new()))
}

unsafe extern "C" fn command<P: Plugin>(
    plugin: Handle,
    turn: &abi::Turn,
    name: Bytes,
    args: Bytes,
) -> Status {
    // SAFETY: see the module's note.
    let (plugin, name, args) =
        unsafe { (&mut *plugin.cast::<P>(), name.as_slice(), args.as_slice()) };
    respond(turn, |turn| {
        encode(&plugin.command(&Command { name: str::from_utf8(name)?, args }, turn)?)
    })
}

unsafe extern "C" fn save<P: Plugin>(plugin: Handle, turn: &abi::Turn) -> Status {
    // SAFETY: see the module's note.
    let plugin = unsafe { &*plugin.cast::<P>() };
    respond(turn, |_| plugin.save())
}

unsafe extern "C" fn restore<P: Plugin>(
    plugin: Handle,
    turn: &abi::Turn,
    version: u32,
    state: Bytes,
) -> Status {
    // SAFETY: see the module's note.
    let (plugin, state) = unsafe { (&mut *plugin.cast::<P>(), state.as_slice()) };
    respond(turn, |_| plugin.restore(version, state).map(|()| Vec::new()))
}

unsafe extern "C" fn destroy<P: Plugin>(plugin: Handle) {
    // SAFETY: see the module's note.
    let plugin = unsafe { Box::from_raw(plugin.cast::<P>()) };
    // The panic has been printed, and there is nobody left to tell.
    catch_unwind(AssertUnwindSafe(|| drop(plugin))).ok();
}
