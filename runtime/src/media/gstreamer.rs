//! Checks a GStreamer pipeline. OpenCV starts whatever part of a misspelt one can be built, and
//! then waits for ever.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::null_mut;

use anyhow::{Context, Result, bail};
use libloading::os::unix::Library;

const PARSE_FLAG_FATAL_ERRORS: c_int = 1;

#[repr(C)]
struct GError {
    domain: u32,
    code: c_int,
    message: *const c_char,
}

type Init = unsafe extern "C" fn(*mut c_void, *mut c_void);
type Parse =
    unsafe extern "C" fn(*const c_char, *mut c_void, c_int, *mut *mut GError) -> *mut c_void;
type Release<T> = unsafe extern "C" fn(*mut T);

pub fn check(pipeline: &str) -> Result<()> {
    let pipeline = CString::new(pipeline)?;
    let loaded = Library::this();
    // SAFETY: the types are those of GStreamer 1 and GLib, which OpenCV keeps loaded. Parsing
    // gives us either an element or an error to own, and each is released once, after its last use.
    unsafe {
        loaded.get::<Init>("gst_init").context("this OpenCV has no GStreamer")?(
            null_mut(),
            null_mut(),
        );
        let parse = loaded.get::<Parse>("gst_parse_launch_full")?;
        let mut error = null_mut();
        let element = parse(pipeline.as_ptr(), null_mut(), PARSE_FLAG_FATAL_ERRORS, &mut error);
        if !element.is_null() {
            loaded.get::<Release<c_void>>("gst_object_unref")?(element);
        }
        if let Some(GError { message, .. }) = error.as_ref() {
            let message = CStr::from_ptr(*message).to_string_lossy().into_owned();
            loaded.get::<Release<GError>>("g_error_free")?(error);
            bail!(message);
        }
    }
    Ok(())
}
