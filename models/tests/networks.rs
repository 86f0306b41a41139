//! The imported networks against LiteRT and against their float form, and what the engine refuses.

mod common;

use std::fs;
use std::path::Path;

use anyhow::Result;
use attune_models::{Device, Library, Network};
use opencv::core::{CV_8UC1, CV_8UC3, Mat, Scalar, Size, Vec3b};
use opencv::prelude::*;
use opencv::{imgproc, videoio};

/// Loads a built-in network through an edited copy of its manifest, as a user would their own.
fn load_edited(library: &Library, name: &str, edit: impl Fn(String) -> String) -> Result<Network> {
    let text = fs::read_to_string(format!("{}/manifests/{name}.toml", env!("CARGO_MANIFEST_DIR")))?;
    let manifest = tempfile::Builder::new().suffix(".toml").tempfile()?;
    fs::write(&manifest, edit(text))?;
    Ok(library.load(&manifest.path().to_string_lossy(), Device::Cpu)?)
}

fn load_float(library: &Library, name: &str) -> Result<Network> {
    load_edited(library, name, |text| text.replace("int8 = true", ""))
}

fn pattern(side: i32) -> Result<Mat> {
    let value =
        |x: i32, y: i32, c: i32| (x * (c + 1) + y * (3 - c) + (x / 24 + y / 32) % 2 * 90) as u8;
    let pixels: Vec<_> = (0..side * side)
        .map(|i| Vec3b::from([0, 1, 2].map(|c| value(i % side, i / side, c))))
        .collect();
    Ok(Mat::new_rows_cols_with_data(side, side, &pixels)?.try_clone()?)
}

#[test]
fn imported_networks_match_litert() {
    // Five evenly spaced values of each output, from LiteRT 2.4.1 on the same pattern.
    let expected = [
        ("face-detector", "boxes", 2304 * 16, [-6.0591, 2.3095, -3.5338, 9.2694, 8.9758]),
        ("face-detector", "scores", 2304, [-13.435, -12.6102, -14.7853, -10.8638, -94.6756]),
        ("face-mesh", "landmarks", 468 * 3, [87.2264, 12.951, -5.2272, -6.5549, -5.7691]),
        ("face-mesh", "presence", 1, [-11.4776; 5]),
        ("body-detector", "boxes", 2254 * 12, [-4.6093, -4.6395, 8.6117, 7.5433, 0.166]),
        ("body-detector", "scores", 2254, [-76.7042, -6.3265, -85.0508, -90.2819, -24.7317]),
        ("body-landmarks", "landmarks", 39 * 5, [134.779, 4.9371, -66.0399, 140.1648, 9.1668]),
        ("body-landmarks", "presence", 1, [0.007; 5]),
    ];
    let library = common::library().unwrap();
    for (name, output, len, samples) in expected {
        let mut network = load_float(&library, name).unwrap();
        let side = network.manifest().input.width;
        let blank =
            Mat::new_rows_cols_with_default(side, side, CV_8UC3, Scalar::default()).unwrap();
        let outputs = network.run(&[blank, pattern(side).unwrap()]).unwrap();
        let values = outputs.get(1, output).unwrap();
        assert_eq!(values.len(), len, "{name} {output}");
        for (place, sample) in samples.into_iter().enumerate() {
            let value = values[(len - 1) * place / 4];
            assert!((value - sample).abs() < 0.005, "{name} {output}: {value} against {sample}");
        }
    }
}

/// For each visible keypoint, in torso lengths: how far the default network is from the float one, then how far the
/// default and the float one each moved since the frame before. Crops are fixed, with the hips at their centre.
fn compare(
    video: &Path,
    hips: [f64; 2],
    side_heights: f64,
    frames: usize,
) -> Result<Vec<[f32; 3]>> {
    let library = common::library()?;
    let mut networks =
        [library.load("body-landmarks", Device::Cpu)?, load_float(&library, "body-landmarks")?];
    let mut video = videoio::VideoCapture::from_file_def(video)?;
    let (mut frame, mut crop, mut history) = (Mat::default(), [Mat::default()], Vec::new());
    while history.len() < frames && video.read(&mut frame)? {
        let (width, height) = (f64::from(frame.cols()), f64::from(frame.rows()));
        let scale = 256.0 / (side_heights * height);
        let rows = [
            [scale, 0.0, 128.0 - scale * hips[0] * width],
            [0.0, scale, 128.0 - scale * hips[1] * height],
        ];
        imgproc::warp_affine_def(
            &frame,
            &mut crop[0],
            &Mat::from_slice_2d(&rows)?,
            Size::new(256, 256),
        )?;
        let mut run = |which: usize| {
            anyhow::Ok(networks[which].run(&crop)?.get(0, "landmarks")?.as_chunks::<5>().0.to_vec())
        };
        history.push([run(0)?, run(1)?]);
    }
    let mut rows = Vec::new();
    for ([fast_before, float_before], [fast, float]) in history.iter().zip(history.iter().skip(1)) {
        let distance = |a: [f32; 5], b: [f32; 5]| (a[0] - b[0]).hypot(a[1] - b[1]);
        let torso = (distance(float[11], float[23]) + distance(float[12], float[24])) / 2.0;
        for point in (0..33).filter(|&point| float[point][3] > 0.0 && float[point][4] > 0.0) {
            let pairs = [(fast, float), (fast, fast_before), (float, float_before)];
            rows.push(pairs.map(|(a, b)| distance(a[point], b[point]) / torso));
        }
    }
    Ok(rows)
}

fn quantiles(rows: &[[f32; 3]], share: f32) -> [f32; 3] {
    [0, 1, 2].map(|column| {
        let mut values: Vec<_> = rows.iter().map(|row| row[column]).collect();
        values.sort_by(f32::total_cmp);
        values[(values.len() as f32 * share) as usize]
    })
}

#[test]
fn int8_keypoints_stay_close_to_float_on_the_sample_clip() {
    let clip = common::library().unwrap().cache().file("sample-single-face").unwrap();
    let rows = compare(&clip, [0.5, 1.5], 3.6, 10).unwrap();
    assert!(rows.len() > 90, "only {} keypoints were visible", rows.len());
    let [error, ..] = quantiles(&rows, 0.95);
    assert!(error < 0.05, "{error}");
}

#[test]
#[ignore = "needs ../shared"]
fn int8_keypoints_stay_close_to_float_on_people_outside_the_calibration() {
    let shared = Path::new(env!("CARGO_MANIFEST_DIR"))
        .ancestors()
        .map(|dir| dir.join("shared"))
        .find(|dir| dir.is_dir());
    let clips = shared.unwrap().join("data/actions/utd_mhad");
    let mut rows = Vec::new();
    for (action, subject) in [(2, 2), (3, 2), (4, 2), (2, 4), (4, 4), (5, 4)] {
        let clip = clips.join(format!("a{action}_s{subject}_t2_color.mp4"));
        rows.extend(compare(&clip, [0.5, 0.58], 1.1, 40).unwrap());
    }
    let (median, high) = (quantiles(&rows, 0.5), quantiles(&rows, 0.95));
    println!(
        "{} keypoints; [error, int8 step, float step]: median {median:?}, 95% {high:?}",
        rows.len()
    );
    assert!(rows.len() > 5000 && high[0] < 0.05);
    assert!(median[1] < median[2] + 0.005, "int8 adds jitter");
}

#[test]
fn the_emotion_network_gives_a_probability_for_each_label() {
    let mut network = common::library().unwrap().load("emotion", Device::Auto).unwrap();
    assert_eq!(network.device(), Device::Cpu);
    let face = Mat::new_rows_cols_with_default(48, 48, CV_8UC1, Scalar::all(120.0)).unwrap();
    let outputs = network.run(&[face]).unwrap();
    let scores = outputs.get(0, "scores").unwrap();
    assert_eq!(scores.len(), network.manifest().labels.len());
    assert!((scores.iter().sum::<f32>() - 1.0).abs() < 1e-4);
    assert!(outputs.get(1, "scores").is_err() && outputs.get(0, "boxes").is_err());
}

#[test]
fn mistakes_are_refused_with_their_cause() {
    let library = common::library().unwrap();
    let refusal = |name, device| library.load(name, device).err().unwrap().to_string();
    assert!(refusal("emotion", Device::Cuda).contains("`cuda` is not available"));
    assert!(refusal("emotion", Device::Tensorrt).contains("`tensorrt` is not available"));
    assert!(refusal("face-mash", Device::Cpu).contains("face-mesh"));
    assert!(refusal("absent.toml", Device::Cpu).contains("absent.toml"));
    for (from, to, cause) in [
        ("width = 192", "width = 100", "does not fit"),
        ("width = 192", "widht = 192", "widht"),
        ("version = 1", "version = 2", "version 2"),
        ("deviation = [255.0]", "deviation = [0.0]", "positive"),
        ("conv2d_31", "nothing", "no output `nothing`"),
    ] {
        let error =
            load_edited(&library, "face-mesh", |text| text.replace(from, to)).err().unwrap();
        assert!(error.to_string().contains(cause), "{error}");
    }
    let mut mesh = library.load("face-mesh", Device::Cpu).unwrap();
    assert!(
        mesh.run(&[pattern(100).unwrap()]).err().unwrap().to_string().contains("[100, 100, 3]")
    );
}
