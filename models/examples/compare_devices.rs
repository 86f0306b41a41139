//! Runs the default networks on a device and on the CPU, and prints their times and how far apart
//! their outputs are. Its arguments are the device and the path of an ONNX Runtime that has it.

use std::time::Instant;

use anyhow::{Context, Result};
use attune_models::{Cache, Colour, Device, EngineOptions, Library, Network};
use opencv::core::{Rect, Size};
use opencv::imgcodecs::{IMREAD_COLOR, IMREAD_GRAYSCALE, imread};
use opencv::imgproc::resize_def;
use opencv::prelude::*;

const ROUNDS: usize = 40;
/// More than the largest batch.
const PICTURES: i32 = 11;

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let device: Device = serde_json::from_value(arguments.next().context("name a device")?.into())?;
    let options = EngineOptions { onnxruntime: arguments.next().map(Into::into), threads: None };
    let library = Library::open(Cache::new(Cache::default_dir()), options)?;
    for name in ["face-detector", "face-mesh", "body-detector", "body-landmarks", "emotion"] {
        let started = Instant::now();
        let (mut network, counts) = if name.ends_with("detector") {
            (library.load(name, device)?, [1].as_slice())
        } else {
            (library.load_batched(name, device)?, [1, 3, 8].as_slice())
        };
        println!("{name} loads in {:.2} s", started.elapsed().as_secs_f64());

        let mut on_cpu = library.load(name, Device::Cpu)?;
        let pictures = pictures_for(&network, library.cache())?;
        for &count in counts {
            println!("  {count} at once: {:.2} ms", median_ms(&mut network, &pictures[..count])?);
        }
        println!("  1 on the CPU: {:.2} ms", median_ms(&mut on_cpu, &pictures[..1])?);
        println!("  largest difference: {:.1e}", difference(&mut network, &mut on_cpu, &pictures)?);
    }
    Ok(())
}

/// Squares from left to right across a photograph of several people.
fn pictures_for(network: &Network, cache: &Cache) -> Result<Vec<Mat>> {
    let input = &network.manifest().input;
    let mode = if input.colour == Colour::Grey { IMREAD_GRAYSCALE } else { IMREAD_COLOR };
    let photo = imread(cache.file("sample-multi-face")?, mode)?;
    let side = photo.rows() / 2;
    let square = |index| {
        let place = Rect::new(index * (photo.cols() - side) / PICTURES, side / 4, side, side);
        let mut picture = Mat::default();
        resize_def(&photo.roi(place)?, &mut picture, Size::new(input.width, input.height))?;
        Ok(picture)
    };
    (0..PICTURES).map(square).collect()
}

fn median_ms(network: &mut Network, pictures: &[Mat]) -> Result<f64> {
    let mut times_ms = Vec::new();
    for _ in 0..ROUNDS {
        let started = Instant::now();
        network.run(pictures)?;
        times_ms.push(started.elapsed().as_secs_f64() * 1e3);
    }
    times_ms.sort_by(f64::total_cmp);
    Ok(times_ms[ROUNDS / 2])
}

/// Relative, for values beyond 1.
fn difference(network: &mut Network, reference: &mut Network, pictures: &[Mat]) -> Result<f32> {
    let (found, expected) = (network.run(pictures)?, reference.run(pictures)?);
    let mut largest = 0.0;
    for output in network.manifest().outputs.keys() {
        for index in 0..pictures.len() {
            let pairs = found.get(index, output)?.iter().zip(expected.get(index, output)?);
            largest = pairs.map(|(a, b)| (a - b).abs() / b.abs().max(1.0)).fold(largest, f32::max);
        }
    }
    Ok(largest)
}
