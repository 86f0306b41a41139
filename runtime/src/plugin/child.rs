//! The child process of a native plugin: `attune plugin child`.

use std::io::BufReader;
use std::os::fd::FromRawFd;
use std::os::unix::net::UnixStream;

use anyhow::{Context, Result, anyhow, ensure};
use attune_sdk::abi::{self, Table};
use attune_sdk::host::{Host, Instance};

use super::bundled;
use super::line::{self, Done, Load, Request, Said};

pub fn serve() -> Result<()> {
    extern "C" fn go_on(_signal: i32) {}

    let number = std::env::var(line::VARIABLE).context("only attune itself runs this")?.parse()?;
    // SAFETY: the host left this descriptor open for us alone, the name is a C string, and the
    // handler does nothing.
    let line = unsafe {
        libc::prctl(libc::PR_SET_NAME, c"attune-plugin".as_ptr());
        libc::fcntl(number, libc::F_SETFD, libc::FD_CLOEXEC);
        // A service manager signals every process at once, and the host has yet to save our state.
        libc::signal(libc::SIGTERM, go_on as *const () as libc::sighandler_t);
        // Rust's own handler is for its stack guard, and would swallow a `raise(SIGSEGV)`.
        libc::signal(libc::SIGSEGV, libc::SIG_DFL);
        UnixStream::from_raw_fd(number)
    };
    let mut reader = BufReader::new(&line);
    let (code, _) = line::receive(&mut reader)?;
    // SAFETY: the library is never unloaded. Whether it keeps the rules cannot be known, which is
    // why it has a process to itself.
    let mut instance = load(&code).map(|table| unsafe { Instance::new(table) });
    while let Ok((request, body)) = line::receive::<Request>(&mut reader) {
        let mut turn = Relay { line: &line, request: &request, done: Done::default() };
        let (status, answer) = match &mut instance {
            Ok(instance) => instance.call(&request.call, &body, &mut turn),
            Err(error) => (abi::ERROR, format!("{error:#}").into()),
        };
        // SAFETY: with a null pointer, this flushes what a C plugin has printed on any stream.
        unsafe { libc::fflush(std::ptr::null_mut()) };
        line::send(&mut &line, &Said::Done(Done { status, ..turn.done }), &answer)?;
    }
    Ok(())
}

fn load(code: &Load) -> Result<Table> {
    use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};

    let Some(copy) = &code.copy else {
        return bundled::find(&code.origin.to_string_lossy()).context("it is not bundled");
    };
    // SAFETY: running the library's code is what this process is for. Binding every symbol now
    // finds a missing one while the old version can still go on.
    let library = unsafe { Library::open(Some(copy), RTLD_NOW | RTLD_LOCAL) }?;
    let library = Box::leak(Box::new(library));
    // SAFETY: the symbol is taken as a plain address.
    let table = *unsafe { library.get::<*const Table>(abi::ENTRY) }.map_err(|_| {
        anyhow!("it does not export the symbol `{}` (in Rust, call `export!`)", abi::ENTRY)
    })?;
    // SAFETY: every version of the table starts with its number.
    let version = unsafe { table.cast::<u32>().read() };
    ensure!(
        version == abi::VERSION,
        "it is built for ABI version {version}, and this attune has ABI version {}",
        abi::VERSION
    );
    // SAFETY: it says that it has this layout.
    Ok(unsafe { table.read() })
}

/// Passes on what the plugin does during one call.
struct Relay<'a> {
    line: &'a UnixStream,
    request: &'a Request,
    done: Done,
}

impl Host for Relay<'_> {
    fn now_ns(&self) -> i64 {
        self.request.now_ns
    }

    fn publish(&mut self, topic: &str, payload: &[u8]) {
        if let Err(error) = line::send(&mut self.line, &Said::Publish(topic.into()), payload) {
            crate::process::exit(Err(error.into()));
        }
    }

    fn wants(&self, topic: &str) -> bool {
        self.request.wanted.iter().any(|wanted| wanted == topic)
    }

    fn wake_at(&mut self, time_ns: i64) {
        self.done.wake_ns = Some(time_ns);
    }

    fn checkpoint(&mut self) {
        self.done.checkpoint = true;
    }

    fn trouble(&mut self, reason: &str) {
        self.done.trouble = Some(reason.into());
    }
}
