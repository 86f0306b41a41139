//! Real pictures and videos of people, by expression.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use opencv::core::{Mat, MatTraitConst, Size};
use opencv::videoio::{self, VideoCapture, VideoCaptureTrait, VideoCaptureTraitConst};
use opencv::{imgcodecs, imgproc};

use crate::matrix::made;
use crate::vision::{HEIGHT, WIDTH};
use crate::{Error, Result};

const PICTURE_EXTENSIONS: [&str; 8] = ["png", "jpg", "jpeg", "pgm", "bmp", "tif", "tiff", "webp"];
const VIDEO_EXTENSIONS: [&str; 6] = ["mp4", "mov", "mkv", "webm", "avi", "gif"];
/// No more of a video is used.
const LONGEST_TAKE_FRAMES: usize = 300;

/// A picture or a video in grey, just large enough to cover a frame.
pub struct Take {
    frames: Vec<Mat>,
    fps: f64,
}

impl Take {
    /// Every picture and video in a folder, in order of name.
    pub fn all_in(folder: &Path) -> Result<Vec<Self>> {
        let takes =
            media_in(folder)?.iter().map(|path| Self::open(path)).collect::<Result<Vec<_>>>()?;
        if takes.is_empty() {
            return Err(fault(folder, "it holds no picture or video"));
        }
        Ok(takes)
    }

    pub fn still(picture: Mat) -> Self {
        Self { frames: vec![picture], fps: 0.0 }
    }

    fn open(path: &Path) -> Result<Self> {
        let mut take = Self { frames: Vec::new(), fps: 0.0 };
        if has_extension(path, &PICTURE_EXTENSIONS) {
            let bytes = std::fs::read(path).map_err(|error| fault(path, error))?;
            let picture = imgcodecs::imdecode(&bytes.as_slice(), imgcodecs::IMREAD_COLOR).ok();
            take.frames.extend(picture.filter(|it| !it.empty()).map(|it| fitted(&it)).transpose()?);
        } else {
            // The prefix keeps FFmpeg from taking a colon in the name for a protocol.
            let name = format!("file:{}", path.display());
            let mut video = VideoCapture::from_file(&name, videoio::CAP_FFMPEG)?;
            take.fps = video.get(videoio::CAP_PROP_FPS)?;
            let mut frame = Mat::default();
            while take.frames.len() < LONGEST_TAKE_FRAMES && video.read(&mut frame)? {
                take.frames.push(fitted(&frame)?);
            }
        }
        if take.frames.is_empty() {
            return Err(fault(path, "it is damaged, or not a picture or a video"));
        }
        Ok(take)
    }

    pub fn is_still(&self) -> bool {
        self.frames.len() == 1
    }

    /// A video plays forwards and backwards, so that it never jumps.
    pub fn at(&self, time_s: f64) -> &Mat {
        let count = self.frames.len();
        let step = (time_s * self.fps) as usize % (2 * count);
        &self.frames[step.min(2 * count - 1 - step)]
    }
}

pub struct Person {
    pub name: String,
    pub takes: BTreeMap<String, Vec<Take>>,
}

/// Reads the files of these expressions, named `PERSON_EXPRESSION` or `PERSON_EXPRESSION_TAKE`.
/// As in the Yale Face Database, `normal` is neutral. A person need not have every expression.
pub fn people_in(folder: &Path, expressions: &[String]) -> Result<Vec<Person>> {
    let mut people = BTreeMap::<String, BTreeMap<String, Vec<Take>>>::new();
    for path in media_in(folder)? {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let mut words = stem.split(['_', '.']);
        let (Some(person), Some(word)) = (words.next(), words.next()) else { continue };
        let is_named = |name: &&String| *name == word || (*name == "neutral" && word == "normal");
        if let Some(expression) = expressions.iter().find(is_named) {
            let takes = people.entry(person.into()).or_default();
            takes.entry(expression.clone()).or_default().push(Take::open(&path)?);
        }
    }
    if people.is_empty() {
        let list = expressions.join(", ");
        return Err(fault(
            folder,
            format!("no file is named PERSON_EXPRESSION.png for any of {list}"),
        ));
    }
    Ok(people.into_iter().map(|(name, takes)| Person { name, takes }).collect())
}

fn media_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let paths = std::fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<std::io::Result<_>>());
    let mut paths: Vec<PathBuf> = paths.map_err(|error| fault(folder, error))?;
    paths.retain(|path| {
        let is_hidden = path.file_name().unwrap_or_default().as_encoded_bytes().starts_with(b".");
        !is_hidden
            && (has_extension(path, &PICTURE_EXTENSIONS) || has_extension(path, &VIDEO_EXTENSIONS))
    });
    paths.sort();
    Ok(paths)
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    extensions.iter().any(|known| path.extension().unwrap_or_default().eq_ignore_ascii_case(known))
}

fn fitted(colour: &Mat) -> Result<Mat> {
    let (width, height) = (f64::from(colour.cols()), f64::from(colour.rows()));
    let scale = (f64::from(WIDTH) / width).max(f64::from(HEIGHT) / height);
    let grey = made(|out| imgproc::cvt_color_def(colour, out, imgproc::COLOR_BGR2GRAY))?;
    made(|out| imgproc::resize(&grey, out, Size::default(), scale, scale, imgproc::INTER_AREA))
}

fn fault(path: &Path, reason: impl ToString) -> Error {
    Error::File { path: path.into(), reason: reason.to_string() }
}
