//! A plugin's process, and the limits that it is held to.

use std::ffi::CStr;
use std::fs;
use std::io::{self, ErrorKind, PipeReader, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result};

use super::line;
use super::log::Log;

/// How often a plugin that is in a call is looked in on.
const GLANCE: Duration = Duration::from_millis(50);
const DEFAULT_MEMORY_MB: u32 = 2048;
/// Perception comes first when the processor is short.
const NICENESS: i32 = 10;

/// Who sees what a plugin prints.
#[derive(Clone)]
pub enum Audience {
    Log(Log),
    StandardError,
    /// It has the terminal, and no deadlines or limits.
    Debugger,
}

/// Reading and writing it is talking to the child. An error says what became of the child, in
/// words that follow its name.
pub struct Process {
    child: Child,
    line: UnixStream,
    log_thread: Option<JoinHandle<Option<PipeReader>>>,
    is_debugged: bool,
    pub memory_limit_mb: u32,
    patience: Duration,
    /// Counted in glances, so that a computer that was frozen does not wake to find it hung.
    waited: Duration,
}

impl Process {
    /// The child is killed when the calling *thread* ends.
    pub fn spawn(mut command: Command, audience: &Audience) -> Result<Self> {
        let (line, far_end) = UnixStream::pair()?;
        line.set_read_timeout(Some(GLANCE))?;
        line.set_write_timeout(Some(GLANCE))?;
        let (number, parent) = (far_end.as_raw_fd(), std::process::id());
        command.env(line::VARIABLE, number.to_string()).stdout(io::stderr());
        let is_debugged = matches!(audience, Audience::Debugger);
        if !is_debugged {
            command.stdin(Stdio::null()).process_group(0);
        }
        let mut log_thread = None;
        if let Audience::Log(log) = audience {
            let (output, input) = io::pipe()?;
            command.stdout(input.try_clone()?).stderr(input);
            log_thread = Some(log.collect(output));
        }
        // SAFETY: between fork and exec this makes only system calls, with plain values.
        unsafe {
            command.pre_exec(move || {
                // OpenCV opens cameras without CLOEXEC, and a child would keep them busy.
                for other in 3..1024 {
                    libc::fcntl(other, libc::F_SETFD, libc::FD_CLOEXEC);
                }
                libc::fcntl(number, libc::F_SETFD, 0);
                libc::nice(NICENESS);
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                match libc::getppid() as u32 == parent {
                    true => Ok(()),
                    false => Err(ErrorKind::BrokenPipe.into()),
                }
            });
        }
        let program = command.get_program().to_owned();
        let child = command.spawn().with_context(|| format!("cannot run {}", program.display()))?;
        // When memory runs out all the same, the kernel is to take the plugin and not the host.
        fs::write(format!("/proc/{}/oom_score_adj", child.id()), "1000").ok();
        let (memory_limit_mb, patience, waited) = (DEFAULT_MEMORY_MB, GLANCE, Duration::ZERO);
        Ok(Self { child, line, log_thread, is_debugged, memory_limit_mb, patience, waited })
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Shutting this down ends any wait on the process.
    pub fn line(&self) -> io::Result<UnixStream> {
        self.line.try_clone()
    }

    /// Starts the deadline of a call.
    pub fn allow(&mut self, patience: Duration) {
        (self.patience, self.waited) = (patience, Duration::ZERO);
    }

    /// Fails if it has died or broken a limit.
    pub fn look_in(&mut self) -> io::Result<()> {
        let log_thread = self.log_thread.take_if(|thread| thread.is_finished());
        let problem = if log_thread.is_some_and(|thread| matches!(thread.join(), Ok(Some(_)))) {
            "flooded its log with more than 4 MiB in a second".into()
        } else if let Some(status) = self.child.try_wait()? {
            match status.signal() {
                Some(signal) => format!("died of {}", signal_name(signal)),
                None => format!("exited with status {}", status.code().unwrap_or_default()),
            }
        } else if !self.is_debugged && memory_kb(self.id()) >> 10 > self.memory_limit_mb.into() {
            format!("went over its memory limit of {} MB", self.memory_limit_mb)
        } else {
            return Ok(());
        };
        Err(io::Error::other(problem))
    }

    fn patiently(
        &mut self,
        mut io: impl FnMut(&UnixStream) -> io::Result<usize>,
    ) -> io::Result<usize> {
        loop {
            match io(&self.line).map_err(|error| error.kind()) {
                Ok(size @ 1..) => return Ok(size),
                Err(ErrorKind::Interrupted) => continue,
                Err(ErrorKind::WouldBlock) => self.look_in()?,
                _ => return Err(self.cause_of_hanging_up()),
            }
            self.waited += GLANCE;
            if self.waited > self.patience && !self.is_debugged {
                return Err(io::Error::other(format!("hung for more than {:?}", self.patience)));
            }
        }
    }

    /// A dying process closes its files a moment before it can be waited for.
    fn cause_of_hanging_up(&mut self) -> io::Error {
        let cause = (0..40).find_map(|_| {
            thread::sleep(GLANCE / 2);
            self.look_in().err()
        });
        cause.unwrap_or_else(|| io::Error::other("hung up on its host"))
    }
}

impl Read for Process {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.patiently(|mut line| line.read(buffer))
    }
}

impl Write for Process {
    fn write(&mut self, buffer: &[u8]) -> io::Result<usize> {
        self.patiently(|mut line| line.write(buffer))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.is_debugged {
            // The debugger puts the terminal right when its user quits it.
            self.line.shutdown(std::net::Shutdown::Both).ok();
        } else {
            // SAFETY: `kill` takes plain values. The group is the child's own, with its workers.
            unsafe { libc::kill(-(self.id() as i32), libc::SIGKILL) };
        }
        self.child.wait().ok();
    }
}

fn signal_name(signal: i32) -> String {
    // SAFETY: glibc returns a C string that lasts until this thread calls `strsignal` again.
    let name = unsafe { CStr::from_ptr(libc::strsignal(signal)) }.to_string_lossy();
    format!("signal {signal} ({name})")
}

/// What a process and its descendants really hold. A limit on address space would stop PyTorch
/// and CUDA, which reserve far more than they use.
fn memory_kb(process: u32) -> u64 {
    let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
    let own = status.lines().filter_map(|line| {
        let size = ["RssAnon:", "RssShmem:"].iter().find_map(|key| line.strip_prefix(key))?;
        size.trim_end_matches("kB").trim().parse::<u64>().ok()
    });
    let children = fs::read_to_string(format!("/proc/{process}/task/{process}/children"));
    let children = children.unwrap_or_default();
    own.chain(children.split_whitespace().filter_map(|id| id.parse().ok()).map(memory_kb)).sum()
}
