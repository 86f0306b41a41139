//! Prints the CPU time that networks take to load and to run, and the memory that they hold.
//! Its arguments are model names or manifest paths.

use anyhow::{Context, Result};
use attune_models::{Cache, Device, EngineOptions, Library};
use opencv::core::{self, CV_8U, CV_MAKETYPE, Mat, Scalar};

const ROUNDS: usize = 200;

fn main() -> Result<()> {
    let (started_ms, before_kb) = (cpu_ms(), resident_kb()?);
    let library = Library::open(Cache::new(Cache::default_dir()), EngineOptions::default())?;
    let mut timed = Vec::new();
    for name in std::env::args().skip(1) {
        let network = library.load(&name, Device::Auto)?;
        let input = &network.manifest().input;
        let kind = CV_MAKETYPE(CV_8U, input.colour.channels() as i32);
        let mut picture =
            Mat::new_rows_cols_with_default(input.height, input.width, kind, Scalar::default())?;
        core::randu(&mut picture, &Scalar::all(0.0), &Scalar::all(255.0))?;
        timed.push((name, network, [picture], Vec::new()));
    }
    println!("loaded in {:.0} ms", cpu_ms() - started_ms);

    // Taking turns, as in the pipeline, leaves no network a warm cache.
    for _ in 0..ROUNDS {
        for (_, network, pictures, times_ms) in &mut timed {
            let started_ms = cpu_ms();
            network.run(pictures)?;
            times_ms.push(cpu_ms() - started_ms);
        }
    }
    for (name, network, _, times_ms) in &mut timed {
        times_ms.sort_by(f64::total_cmp);
        println!(
            "{name} on {}: median {:.2} ms, least {:.2} ms",
            network.device(),
            times_ms[ROUNDS / 2],
            times_ms[0]
        );
    }
    println!("resident memory grew from {} MB to {} MB", before_kb / 1024, resident_kb()? / 1024);
    Ok(())
}

fn cpu_ms() -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid for writing, and every Linux has this clock.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    time.tv_sec as f64 * 1e3 + time.tv_nsec as f64 / 1e6
}

fn resident_kb() -> Result<u64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).context("no VmRSS")?;
    Ok(line.trim_end_matches("kB").trim().parse()?)
}
