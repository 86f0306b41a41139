//! Long work, such as training, that must not hold up a call.

use std::panic::resume_unwind;
use std::thread::{self, JoinHandle};

/// Work on a thread of its own. Ask for ticks, and [`take`](Self::take) its result in one of them.
pub struct Background<T> {
    thread: Option<JoinHandle<T>>,
    waits: bool,
}

impl<T: Send + 'static> Background<T> {
    /// `live` is that of the [`Setup`](crate::Setup). Offline, the first `take` waits for the
    /// result, so that a replay does not depend on the speed of the computer.
    pub fn start(live: bool, work: impl FnOnce() -> T + Send + 'static) -> Self {
        Self { thread: Some(thread::spawn(work)), waits: !live }
    }

    /// The result, once. A panic of the work becomes a panic here.
    pub fn take(&mut self) -> Option<T> {
        let finished = self.thread.take_if(|thread| self.waits || thread.is_finished())?;
        Some(finished.join().unwrap_or_else(|panic| resume_unwind(panic)))
    }
}
