//! Reads a camera, a stream or a video file, frame by frame.

use std::ffi::OsString;
use std::fs::File;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use opencv::core::{Mat, MatTraitConst, Size};
use opencv::imgproc;
use opencv::videoio::{self as cv, VideoCapture, VideoCaptureTrait, VideoCaptureTraitConst};

use super::container::{self, Container};
use super::resizes::{self, Resize};
use super::{Address, Rotation, SourceSettings, vp8};
use crate::clock::{MILLISECOND_NS, SECOND_NS};

/// FFmpeg plays text files as video, with these codecs.
const TEXT_CODECS: [&[u8; 4]; 4] = [b"ansi", b"bint", b"xbin", b"idf\0"];
/// A damaged frame looks like the end of the file, so the end is tried this often.
const TRIES_AT_THE_END: u32 = 100;
const LONG_GAP: Duration = Duration::from_millis(200);
const LONGEST_SKIP: Duration = Duration::from_secs(1);
const FALLBACK_FPS: f64 = 30.0;

pub struct Capture {
    video: VideoCapture,
    /// How many frames it claims, when it is a recording. A camera or a live stream has no end.
    pub declared_frames: Option<u64>,
    pub fps: f64,
    rotation: Rotation,
    missing_bytes: u64,
    damaged_frames: u32,
    /// The time of the frame that was last grabbed, from the start of the recording.
    pub position_ns: Option<i64>,
    last_grab: Option<Instant>,
    last_gap: Duration,
    pixel_aspect: f64,
    known_resize: Resize,
    vp8_headers: Option<vp8::Headers>,
    picture: Mat,
}

impl Capture {
    pub fn open_file(path: &Path) -> Result<Self> {
        let Container { missing_bytes, rotation } = container::inspect(&File::open(path)?)?;
        // The prefix keeps FFmpeg from taking a colon in the name for a protocol.
        let name = OsString::from_iter(["file:".as_ref(), path.as_os_str()]);
        let video = VideoCapture::from_file(&name, cv::CAP_FFMPEG)?;
        let codec = (video.get(cv::CAP_PROP_FOURCC)? as u32).to_le_bytes();
        ensure!(video.is_opened()? || missing_bytes == 0, truncated(missing_bytes));
        ensure!(
            video.is_opened()? && !TEXT_CODECS.contains(&&codec),
            "it is not a video or a picture"
        );
        let capture = Self::new(video)?;
        Ok(Self {
            declared_frames: capture.declared_frames.or(Some(0)),
            rotation,
            missing_bytes,
            vp8_headers: vp8::Headers::open(&name, codec)?,
            ..capture
        })
    }

    pub fn open_live(settings: &SourceSettings) -> Result<Self> {
        let video = match &settings.source {
            Address::Camera(device) => open_camera(device, settings)?,
            Address::Stream(url) => super::stream::open(url, settings.timeout_s.0)?,
            Address::Pipeline(pipeline) => {
                let sink =
                    " ! videoconvert ! video/x-raw,format=BGR ! appsink max-buffers=1 drop=true";
                let pipeline =
                    [pipeline.as_str(), if pipeline.contains("appsink") { "" } else { sink }]
                        .concat();
                super::gstreamer::check(&pipeline)?;
                let video = VideoCapture::from_file(&pipeline, cv::CAP_GSTREAMER)?;
                ensure!(video.is_opened()?, "it does not start: try it with gst-launch-1.0");
                video
            }
            Address::Files(path) => return Self::open_file(path),
        };
        Self::new(video)
    }

    fn new(mut video: VideoCapture) -> Result<Self> {
        video.set(cv::CAP_PROP_ORIENTATION_AUTO, 0.0)?;
        let count = |property| video.get(property).map(|value| value as u64);
        super::check_size(count(cv::CAP_PROP_FRAME_WIDTH)?, count(cv::CAP_PROP_FRAME_HEIGHT)?)?;
        let fps = Some(video.get(cv::CAP_PROP_FPS)?).filter(|fps| (0.01..=1000.0).contains(fps));
        Ok(Self {
            declared_frames: Some(count(cv::CAP_PROP_FRAME_COUNT)?).filter(|&frames| frames > 0),
            fps: fps.unwrap_or(FALLBACK_FPS),
            known_resize: resizes::last(),
            vp8_headers: None,
            pixel_aspect: video.get(cv::CAP_PROP_SAR_NUM)? / video.get(cv::CAP_PROP_SAR_DEN)?,
            last_grab: None,
            last_gap: Duration::ZERO,
            video,
            rotation: Rotation::default(),
            missing_bytes: 0,
            damaged_frames: 0,
            position_ns: None,
            picture: Mat::default(),
        })
    }

    /// Moves to the next frame. False at the end of a recording.
    pub fn advance(&mut self) -> Result<bool> {
        let has_frame = self.grab()?;
        let resize = resizes::last();
        let logged =
            (std::mem::replace(&mut self.known_resize, resize) != resize).then_some(resize.size);
        let stated = self.vp8_headers.as_mut().map(vp8::Headers::advance).transpose()?.flatten();
        if let Some(size) = stated.or(logged) {
            let own = [cv::CAP_PROP_FRAME_WIDTH, cv::CAP_PROP_FRAME_HEIGHT]
                .map(|side| self.video.get(side).map_or(0, |px| px as i32));
            let ([width, height], [new_width, new_height]) = (own, size);
            ensure!(
                own == size,
                "its resolution changes from {width}x{height} to {new_width}x{new_height}"
            );
        }
        Ok(has_frame)
    }

    fn grab(&mut self) -> Result<bool> {
        if self.declared_frames.is_none() {
            return self.grab_newest().map(|()| true);
        }
        for failed_tries in 0..TRIES_AT_THE_END {
            if self.video.grab()? {
                self.damaged_frames += failed_tries;
                let stated_ns =
                    (self.video.get(cv::CAP_PROP_POS_MSEC)? * MILLISECOND_NS as f64) as i64;
                // OpenCV gives 0 for the last few frames of a file.
                self.position_ns = Some(match self.position_ns {
                    Some(last_ns) if stated_ns <= last_ns => {
                        last_ns.saturating_add(self.period_ns())
                    }
                    _ => stated_ns.max(0),
                });
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// After opening or a pause, old frames wait in buffers. They are skipped until one has to be
    /// waited for.
    fn grab_newest(&mut self) -> Result<()> {
        let mut grab = || {
            let asked = Instant::now();
            ensure!(self.video.grab()?, "it stopped sending frames");
            Ok(asked.elapsed())
        };
        grab()?;
        let gap = self.last_grab.map(|last| last.elapsed());
        if gap.is_none_or(|gap| gap > LONG_GAP.max(2 * self.last_gap)) {
            let (started, half_period) = (Instant::now(), Duration::from_secs_f64(0.5 / self.fps));
            while grab()? < half_period && started.elapsed() < LONGEST_SKIP {}
        }
        (self.last_grab, self.last_gap) = (Some(Instant::now()), gap.unwrap_or_default());
        Ok(())
    }

    /// Whether a recording has ended well before its stated length. A video that was trimmed
    /// without encoding it again, or whose sound runs on, does so too.
    pub fn ended_early(&self) -> bool {
        let stated_ns = self.declared_frames.unwrap_or(0) as f64 * self.period_ns() as f64;
        let played_ns = self.position_ns.unwrap_or(0).saturating_add(5 * self.period_ns());
        (played_ns as f64) < 0.9 * stated_ns
    }

    pub fn period_ns(&self) -> i64 {
        (SECOND_NS as f64 / self.fps) as i64
    }

    /// The frame that [`Capture::advance`] moved to.
    pub fn picture(&mut self) -> Result<&Mat> {
        let is_read = self.video.retrieve(&mut self.picture, 0)? && !self.picture.empty();
        ensure!(is_read, "a frame cannot be decoded");
        // DVDs and camcorders store pixels that are not square. An unknown aspect is 0 or NaN.
        if (0.2..5.0).contains(&self.pixel_aspect) && (self.pixel_aspect - 1.0).abs() > 0.02 {
            let stored = std::mem::take(&mut self.picture);
            imgproc::resize(
                &stored,
                &mut self.picture,
                Size::default(),
                self.pixel_aspect,
                1.0,
                imgproc::INTER_LINEAR,
            )?;
        }
        if let Some(upright) = self.rotation.apply(&self.picture)? {
            self.picture = upright;
        }
        Ok(&self.picture)
    }

    /// Fails if part of the file is known to be missing or unreadable.
    pub fn check_whole(&self) -> Result<()> {
        ensure!(self.missing_bytes == 0, truncated(self.missing_bytes));
        ensure!(
            self.damaged_frames == 0,
            "it is damaged: {} frames cannot be decoded",
            self.damaged_frames
        );
        Ok(())
    }
}

fn truncated(missing_bytes: u64) -> String {
    format!("it is truncated: its last {missing_bytes} bytes are missing")
}

fn open_camera(device: &Path, settings: &SourceSettings) -> Result<VideoCapture> {
    // OpenCV says only that it failed.
    if let Err(error) = File::options().read(true).write(true).open(device) {
        match error.kind() {
            std::io::ErrorKind::NotFound => {
                bail!("there is no such camera: plug it in, or choose another --source")
            }
            std::io::ErrorKind::PermissionDenied => {
                bail!("permission denied: join the `video` group")
            }
            _ => bail!(error),
        }
    }
    let mut video = VideoCapture::from_file(device, cv::CAP_V4L2)?;
    ensure!(video.is_opened()?, "it is busy, or is not a V4L2 capture device");
    let number =
        |setting: Option<std::num::NonZeroU16>| setting.map(|value| f64::from(value.get()));
    let asked = [
        ("format", cv::CAP_PROP_FOURCC, settings.format.map(|code| f64::from(code.0))),
        ("width", cv::CAP_PROP_FRAME_WIDTH, number(settings.width)),
        ("height", cv::CAP_PROP_FRAME_HEIGHT, number(settings.height)),
        ("fps", cv::CAP_PROP_FPS, number(settings.fps)),
    ];
    let asked =
        asked.into_iter().filter_map(|(name, property, value)| Some((name, property, value?)));
    for (_, property, value) in asked.clone() {
        video.set(property, value)?;
    }
    // One buffer fills while the other is read, and none is left to hold an old frame.
    video.set(cv::CAP_PROP_BUFFERSIZE, 2.0)?;
    for (name, property, value) in asked {
        if video.get(property)?.round() != value {
            tracing::warn!(
                "{} does not offer that `{name}`, and chose its nearest",
                settings.source
            );
        }
    }
    Ok(video)
}
