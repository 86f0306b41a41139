//! `include/attune_plugin.h` in Rust. The header has the rules for each function.

use std::ffi::c_void;

pub const VERSION: u32 = 1;
/// The one symbol that a plugin exports. It is a [`Table`].
pub const ENTRY: &str = "attune_plugin";

pub type Status = u32;
pub const OK: Status = 0;
pub const ERROR: Status = 1;
pub const FATAL: Status = 2;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Bytes {
    data: *const u8,
    size: usize,
}

impl Bytes {
    pub fn of(bytes: &(impl AsRef<[u8]> + ?Sized)) -> Self {
        let bytes = bytes.as_ref();
        Self { data: bytes.as_ptr(), size: bytes.len() }
    }

    /// # Safety
    /// The bytes must stay where they are, unchanged, for `'a`.
    pub unsafe fn as_slice<'a>(self) -> &'a [u8] {
        if self.data.is_null() {
            return &[];
        }
        // SAFETY: the pointer is not null, and the caller vouches for the rest.
        unsafe { std::slice::from_raw_parts(self.data, self.size) }
    }
}

#[repr(C)]
pub struct Turn {
    pub host: *mut c_void,
    pub now_ns: i64,
    pub answer: unsafe extern "C" fn(&Turn, Bytes),
    pub publish: unsafe extern "C" fn(&Turn, Bytes, Bytes),
    pub wants: unsafe extern "C" fn(&Turn, Bytes) -> bool,
    pub wake_at: unsafe extern "C" fn(&Turn, i64),
    pub checkpoint: unsafe extern "C" fn(&Turn),
    pub trouble: unsafe extern "C" fn(&Turn, Bytes),
}

pub type Handle = *mut c_void;
pub type Deliver = unsafe extern "C" fn(Handle, &Turn, Bytes, Bytes) -> Status;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Table {
    pub abi_version: u32,
    pub describe: Option<unsafe extern "C" fn(&Turn, Bytes) -> Status>,
    pub create: Option<unsafe extern "C" fn(&mut Handle, &Turn, Bytes) -> Status>,
    pub message: Option<Deliver>,
    pub tick: Option<unsafe extern "C" fn(Handle, &Turn) -> Status>,
    pub command: Option<Deliver>,
    pub save: Option<unsafe extern "C" fn(Handle, &Turn) -> Status>,
    pub restore: Option<unsafe extern "C" fn(Handle, &Turn, u32, Bytes) -> Status>,
    pub destroy: Option<unsafe extern "C" fn(Handle)>,
}
