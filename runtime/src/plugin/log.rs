//! Keeps what a plugin prints, in a file of bounded size.

use std::fs::{self, File};
use std::io::{self, PipeReader, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_BYTES_A_SECOND: usize = 4 << 20;

#[derive(Clone)]
pub struct Log(pub PathBuf);

impl Log {
    fn older(&self) -> PathBuf {
        self.0.with_extension("1")
    }

    pub fn exists(&self) -> bool {
        self.0.exists() || self.older().exists()
    }

    /// Copies whatever is added from now on, for ever.
    pub fn follow(&self, output: &mut impl Write) -> io::Result<()> {
        let mut shown = self.0.metadata().map_or(0, |file| file.len());
        loop {
            thread::sleep(Duration::from_millis(200));
            let Ok(mut file) = File::open(&self.0) else { continue };
            let was_rotated = file.metadata()?.len() < shown;
            shown = file.seek(SeekFrom::Start(if was_rotated { 0 } else { shown }))?;
            shown += io::copy(&mut file, output)?;
        }
    }

    /// Adds a line of the host's own.
    pub fn note(&self, text: &str) {
        self.append(format!("attune: {text}\n").as_bytes());
    }

    /// A full disk loses the log, and must not stop the plugin.
    fn append(&self, bytes: &[u8]) {
        let write = || -> io::Result<()> {
            let mut file = File::options().create(true).append(true).open(&self.0)?;
            file.write_all(bytes)?;
            if file.metadata()?.len() > MAX_FILE_BYTES {
                fs::rename(&self.0, self.older())?;
            }
            Ok(())
        };
        write().ok();
    }

    pub fn last_lines(&self, count: usize) -> String {
        let files = [self.older(), self.0.clone()].map(|file| fs::read(file).unwrap_or_default());
        let bytes = files.concat();
        let text = String::from_utf8_lossy(&bytes);
        let lines: Vec<_> = text.split_inclusive('\n').collect();
        lines[lines.len().saturating_sub(count)..].concat()
    }

    /// The thread ends with the output, or gives the pipe back once that is a flood. Left open and
    /// unread, it holds the plugin still until it is killed.
    pub fn collect(&self, mut output: PipeReader) -> JoinHandle<Option<PipeReader>> {
        let log = self.clone();
        thread::spawn(move || {
            let (mut buffer, mut since, mut total) = (vec![0; 1 << 16], Instant::now(), 0);
            while let Ok(size @ 1..) = output.read(&mut buffer) {
                if since.elapsed() > Duration::from_secs(1) {
                    (since, total) = (Instant::now(), 0);
                }
                total += size;
                if total > MAX_BYTES_A_SECOND {
                    return Some(output);
                }
                log.append(&buffer[..size]);
            }
            None
        })
    }
}
