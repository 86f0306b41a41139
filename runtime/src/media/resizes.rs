//! Notices a video whose resolution changes midway.
//!
//! OpenCV 4.6 goes on converting at the first size, and says nothing. FFmpeg does tell its log
//! whenever a decoder sets itself up anew, so the log is where we listen. It is otherwise unwanted:
//! we name the cause of a bad file ourselves, and FFmpeg would print stream passwords.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::{Mutex, OnceLock, PoisonError};

use libloading::os::unix::Library;

type Logger = unsafe extern "C" fn(*mut c_void, c_int, *const c_char, *mut c_void);
type GetNumber = unsafe extern "C" fn(*mut c_void, *const c_char, c_int, *mut i64) -> c_int;
type GetSize =
    unsafe extern "C" fn(*mut c_void, *const c_char, c_int, *mut c_int, *mut c_int) -> c_int;

/// What `ff_get_format` logs, with the decoder as its subject.
const SET_UP: &[u8] = b"Format %s chosen by get_format()";

static OPTIONS: OnceLock<(GetNumber, GetSize)> = OnceLock::new();
/// The log does not say whose decoder it was, so one resize is told to every capture.
static LAST: Mutex<Resize> = Mutex::new(Resize { number: 0, size: [0; 2] });

#[derive(Clone, Copy, PartialEq)]
pub struct Resize {
    number: u64,
    pub size: [i32; 2],
}

pub fn last() -> Resize {
    *LAST.lock().unwrap_or_else(PoisonError::into_inner)
}

/// An OpenCV that is not linked to FFmpeg has no log to listen to.
pub fn listen() -> Result<(), libloading::Error> {
    let process = Library::this();
    // SAFETY: these are the signatures in libavutil's `opt.h` and `log.h`, and it is never unloaded.
    unsafe {
        let options = (*process.get("av_opt_get_int")?, *process.get("av_opt_get_image_size")?);
        OPTIONS.get_or_init(|| options);
        process.get::<unsafe extern "C" fn(Logger)>("av_log_set_callback")?(hear);
    }
    Ok(())
}

unsafe extern "C" fn hear(subject: *mut c_void, _: c_int, format: *const c_char, _: *mut c_void) {
    // SAFETY: FFmpeg passes a C string.
    let is_set_up = unsafe { CStr::from_ptr(format) }.to_bytes().starts_with(SET_UP);
    let Some((get_number, get_size)) = OPTIONS.get().filter(|_| is_set_up) else { return };
    let (mut frames, mut width, mut height) = (0, 0, 0);
    // SAFETY: the subject of a log line starts with its class, which is all that these calls need.
    unsafe {
        get_number(subject, c"frame_number".as_ptr(), 0, &mut frames);
        get_size(subject, c"video_size".as_ptr(), 0, &mut width, &mut height);
    }
    if frames > 0 {
        let mut last = LAST.lock().unwrap_or_else(PoisonError::into_inner);
        *last = Resize { number: last.number + 1, size: [width, height] };
    }
}
