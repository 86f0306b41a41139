//! Lets a command finish tidily when it is told to stop.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// From now on these signals do not end the process.
pub fn catch_interrupts() {
    extern "C" fn note(_signal: i32) {
        IS_INTERRUPTED.store(true, Relaxed);
    }

    for signal in [libc::SIGINT, libc::SIGTERM] {
        // SAFETY: the handler only stores to an atomic.
        unsafe { libc::signal(signal, note as *const () as libc::sighandler_t) };
    }
}

pub fn is_interrupted() -> bool {
    IS_INTERRUPTED.load(Relaxed)
}
