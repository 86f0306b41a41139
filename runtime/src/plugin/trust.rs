//! Whether a file may be loaded into the robot.

use std::env::consts::ARCH;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};

/// Refuses a file that another user could have written or put in its place.
pub fn check_writers(path: &Path) -> Result<()> {
    for path in [std::path::absolute(path)?, path.canonicalize()?] {
        for (depth, part) in path.ancestors().enumerate() {
            let metadata = fs::metadata(part)?;
            // In a folder such as /tmp others can add files, but cannot replace a folder of ours.
            let is_sticky = depth > 1 && metadata.mode() & libc::S_ISVTX != 0;
            ensure!(
                is_sticky || !others_can_write(&metadata),
                "other users can write to {0} (own it, and run `chmod go-w {0}`)",
                part.display()
            );
        }
    }
    Ok(())
}

fn others_can_write(metadata: &Metadata) -> bool {
    // SAFETY: neither call takes anything, and neither can fail.
    let (user, group) = unsafe { (libc::geteuid(), libc::getegid()) };
    // Debian and Ubuntu give each user a group of their own, and let it write their files.
    let is_private_group = user != 0 && group == user && metadata.gid() == group;
    let forbidden = libc::S_IWOTH | if is_private_group { 0 } else { libc::S_IWGRP };
    metadata.mode() & forbidden != 0 || ![0, user].contains(&metadata.uid())
}

/// The loader calls another architecture's file missing, and dies of SIGBUS on half a file.
pub fn check_library(bytes: &[u8]) -> Result<()> {
    const CUT_SHORT: &str = "it is cut short, or still being written";
    let is_elf = bytes.iter().zip(b"\x7fELF").all(|(byte, magic)| byte == magic);
    ensure!(is_elf, "it is neither a Linux shared library nor a `.py` file");
    let header = bytes.get(..64).context(CUT_SHORT)?;
    let number = |at: usize, size: usize| {
        header[at..at + size].iter().rfold(0, |number, &byte| number << 8 | u64::from(byte))
    };
    let architecture = match number(18, 2) {
        3 => "x86",
        40 => "arm",
        62 => "x86_64",
        183 => "aarch64",
        243 => "riscv64",
        _ => "another architecture",
    };
    ensure!(
        architecture == ARCH,
        "it is built for {architecture}, and this computer's architecture is {ARCH}"
    );
    // The table of sections comes last.
    let end = number(40, 8).saturating_add(number(58, 2) * number(60, 2));
    ensure!(end <= bytes.len() as u64, CUT_SHORT);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_whole_file_passes_and_no_part_of_it_does() {
        let program = fs::read("/proc/self/exe").unwrap();
        check_library(&program).unwrap();
        for length in [0, 3, 63, 64, program.len() / 2, program.len() - 1] {
            let error = check_library(&program[..length]).unwrap_err();
            assert!(error.to_string().contains("cut short"), "{length}: {error}");
        }
    }
}
