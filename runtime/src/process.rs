//! What holds for the whole process, from its first instruction to its last.

use std::io::{self, Write};

use opencv::core::{LogLevel, set_log_level, set_num_threads};

/// Must run before any thread starts.
pub fn prepare() {
    // SAFETY: no other thread exists yet that could read the environment.
    unsafe {
        std::env::set_var("ORT_DISABLE_TELEMETRY", "1");
        // With either, OpenCV would take FFmpeg's log away from us.
        std::env::remove_var("OPENCV_FFMPEG_LOGLEVEL");
        std::env::remove_var("OPENCV_FFMPEG_DEBUG");
    }
    // A core dump would put pictures on disk. The limit is inherited by children, and the flag
    // also stops crash collectors, which ignore the limit.
    // SAFETY: both calls take plain values, and the `rlimit` outlives its call.
    unsafe {
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
        libc::prctl(libc::PR_SET_DUMPABLE, 0);
    }
    // By default each node's thread gets a heap of its own, and keeps the most that it ever held.
    // The thresholds are above a 1080p frame, so that no frame costs fresh pages.
    // SAFETY: `mallopt` takes plain values.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
        libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 32 << 20);
    }
    crate::media::resizes::listen().ok();
    // Each node has a thread of its own, so OpenCV's pool would only spin beside them.
    set_num_threads(0).and(set_log_level(LogLevel::LOG_LEVEL_SILENT)).ok();
}

/// Loading a network leaves several times its size in holes.
pub fn give_back_free_memory() {
    // SAFETY: `malloc_trim` takes a plain value.
    unsafe { libc::malloc_trim(0) };
}

/// Reports the outcome and ends the process.
pub fn exit(outcome: anyhow::Result<()>) -> ! {
    let code = match outcome.and_then(|()| Ok(io::stdout().flush()?)) {
        Ok(()) => 0,
        Err(error) if is_closed_pipe(&error) => 0,
        Err(error) => {
            writeln!(io::stderr(), "error: {error:#}").ok();
            1
        }
    };
    // SAFETY: `_exit` takes a plain value. Unlike `exit` it runs no C++ destructors, which would
    // pull libraries from under a hung node's thread.
    unsafe { libc::_exit(code) }
}

/// The reader of our output, such as `head`, has all that it wants. Any other pipe that breaks is
/// a failure.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    let mut output = libc::pollfd { fd: libc::STDOUT_FILENO, events: 0, revents: 0 };
    // SAFETY: `output` is the one `pollfd` that we say there is, and it outlives the call.
    let has_hung_up = unsafe { libc::poll(&mut output, 1, 0) } == 1;
    has_hung_up && causes.any(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}
