//! Opens a network stream with deadlines, which OpenCV takes from 4.5.4 on.

use std::time::Duration;

use anyhow::{Result, ensure};
use opencv::core::{CV_VERSION_MAJOR, CV_VERSION_MINOR, CV_VERSION_REVISION, Vector};
use opencv::videoio::{CAP_FFMPEG, VideoCapture, VideoCaptureTraitConst};

/// `CAP_PROP_OPEN_TIMEOUT_MSEC` and `CAP_PROP_READ_TIMEOUT_MSEC`, which earlier headers lack.
const DEADLINES: [i32; 2] = [53, 54];

pub fn open(url: &str, deadline: Duration) -> Result<VideoCapture> {
    let deadline_ms = deadline.as_millis().try_into()?;
    let mut parameters = Vector::new();
    if [CV_VERSION_MAJOR, CV_VERSION_MINOR, CV_VERSION_REVISION] >= [4, 5, 4] {
        parameters.extend(DEADLINES.into_iter().flat_map(|property| [property, deadline_ms]));
    }
    let video = VideoCapture::from_file_with_params(url, CAP_FFMPEG, &parameters)?;
    ensure!(video.is_opened()?, "it does not answer, refuses us, or sends no video");
    Ok(video)
}

/// The constructor of that name takes precedence, in each OpenCV that has it.
#[allow(dead_code)]
trait WithoutParameters {
    fn from_file_with_params(url: &str, api: i32, _: &Vector<i32>) -> opencv::Result<VideoCapture> {
        VideoCapture::from_file(url, api)
    }
}

impl WithoutParameters for VideoCapture {}
