//! Lets a command finish tidily when it is told to stop.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// From now on these signals do not end the process.
pub fn catch_interrupts() {
    catch(0);
}

/// The same but once, for a command that loses nothing if it is ended while it tidies up.
pub fn catch_first_interrupt() {
    catch(libc::SA_RESETHAND);
}

fn catch(flags: i32) {
    extern "C" fn note(_signal: i32) {
        IS_INTERRUPTED.store(true, Relaxed);
    }

    // SAFETY: all zeros is a valid `sigaction`, which blocks no signal.
    let mut action: libc::sigaction = unsafe { std::mem::zeroed() };
    action.sa_sigaction = note as *const () as libc::sighandler_t;
    action.sa_flags = libc::SA_RESTART | flags;
    for signal in [libc::SIGINT, libc::SIGTERM] {
        // SAFETY: `action` outlives the call, and the handler only stores to an atomic.
        unsafe { libc::sigaction(signal, &action, std::ptr::null_mut()) };
    }
}

pub fn is_interrupted() -> bool {
    IS_INTERRUPTED.load(Relaxed)
}
