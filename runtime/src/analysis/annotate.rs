//! Draws people on their frames, and saves the result as a video or a picture.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use attune_models::Picture;
use attune_protocol::Joint::{self, *};
use attune_protocol::{Body, BoundingBox, Face, Image, PerFrame, Person};
use opencv::core::{Mat, MatTraitConst, Point, Rect, Scalar, Size, Vector};
use opencv::imgproc::{self, FILLED, FONT_HERSHEY_SIMPLEX, LINE_AA};
use opencv::videoio::{CAP_FFMPEG, VideoWriter, VideoWriterTrait, VideoWriterTraitConst};

use super::Seen;

const LIMBS: [&[Joint]; 5] = [
    &[LeftEar, LeftEye, Nose, RightEye, RightEar],
    &[LeftWrist, LeftElbow, LeftShoulder, RightShoulder, RightElbow, RightWrist],
    &[LeftShoulder, LeftHip, LeftKnee, LeftAnkle],
    &[RightShoulder, RightHip, RightKnee, RightAnkle],
    &[LeftHip, RightHip],
];
const VISIBLE: f32 = 0.5;
/// Blue, green, red. They stay apart for colour-blind eyes.
const COLOURS: [[f64; 3]; 6] = [
    [233.0, 180.0, 86.0],
    [0.0, 159.0, 230.0],
    [115.0, 200.0, 0.0],
    [66.0, 228.0, 240.0],
    [167.0, 121.0, 204.0],
    [40.0, 110.0, 255.0],
];

pub struct Annotated {
    path: PathBuf,
    /// `None` for a picture.
    fps: Option<f64>,
    video: Option<VideoWriter>,
    /// Whoever comes first gets the first colour.
    ids: Vec<String>,
}

impl Annotated {
    pub fn new(path: &Path, fps: Option<f64>) -> Self {
        Self { path: path.into(), fps, video: None, ids: Vec::new() }
    }

    pub fn add(&mut self, seen: &Seen) -> Result<()> {
        let frame: PerFrame<Image> = seen.frame.decode()?;
        let mut picture = Picture::new(&frame.value)?.mat().try_clone()?;
        for person in &seen.people.people {
            let number = self.ids.iter().position(|id| *id == person.id).unwrap_or_else(|| {
                self.ids.push(person.id.clone());
                self.ids.len() - 1
            });
            let [blue, green, red] = COLOURS[number % COLOURS.len()];
            Pen::new(&mut picture, Scalar::new(blue, green, red, 0.0))?.person(person)?;
        }
        self.save(&picture).with_context(|| format!("cannot write {}", self.path.display()))
    }

    fn save(&mut self, picture: &Mat) -> Result<()> {
        let Some(fps) = self.fps else {
            let extension = format!(".{}", self.path.extension().unwrap_or_default().display());
            let mut bytes = Vector::new();
            let encoded =
                opencv::imgcodecs::imencode(&extension, picture, &mut bytes, &Vector::new());
            ensure!(encoded.unwrap_or(false), "a picture's name must end in .png or .jpg");
            return Ok(std::fs::write(&self.path, bytes)?);
        };
        let video = match &mut self.video {
            Some(video) => video,
            None => self.video.insert(open_video(&self.path, fps, picture.size()?)?),
        };
        Ok(video.write(picture)?)
    }
}

fn open_video(path: &Path, fps: f64, size: Size) -> Result<VideoWriter> {
    let extension = path.extension().unwrap_or_default();
    let is_video = ["mp4", "mov", "mkv"].iter().any(|known| extension.eq_ignore_ascii_case(known));
    ensure!(is_video, "a video's name must end in .mp4, .mov or .mkv");
    std::fs::File::create(path)?;
    let (name, h264) =
        (format!("file:{}", path.display()), VideoWriter::fourcc('a', 'v', 'c', '1')?);
    let video = VideoWriter::new_with_backend(&name, CAP_FFMPEG, h264, fps, size, true)?;
    ensure!(video.is_opened()?, "this OpenCV cannot encode H.264");
    Ok(video)
}

/// Draws in one colour, in the 0 to 1 coordinates of the protocol.
struct Pen<'a> {
    picture: &'a mut Mat,
    size: Size,
    colour: Scalar,
    width: i32,
}

impl<'a> Pen<'a> {
    fn new(picture: &'a mut Mat, colour: Scalar) -> Result<Self> {
        let size = picture.size()?;
        Ok(Self { picture, size, colour, width: (size.width.max(size.height) / 400).max(1) })
    }

    fn person(&mut self, person: &Person) -> Result<()> {
        person.body.iter().try_for_each(|body| self.body(body))?;
        person.face.iter().try_for_each(|face| self.face(face))?;
        let face = person.face.as_ref();
        let bounds = face.map(|face| face.bounds).or(person.body.as_ref().map(|body| body.bounds));
        // OpenCV's fonts have only ASCII.
        let name = person.name.as_deref().filter(|name| name.is_ascii());
        let who = name.or(person.id.split('-').next()).unwrap_or_default();
        let emotion = face.and_then(|face| face.emotion.as_ref());
        let caption = emotion.map_or(who.into(), |emotion| format!("{who} {}", emotion.label));
        bounds.into_iter().try_for_each(|bounds| self.caption(&caption, bounds))
    }

    fn body(&mut self, body: &Body) -> Result<()> {
        for pair in LIMBS.iter().flat_map(|limb| limb.windows(2)) {
            let [[x0, y0, seen0], [x1, y1, seen1]] =
                [pair[0], pair[1]].map(|end| body.keypoints[end]);
            if seen0.min(seen1) >= VISIBLE {
                self.line([x0, y0], [x1, y1])?;
            }
        }
        Ok(())
    }

    /// A box, and a needle from its middle along the way that the head points.
    fn face(&mut self, face: &Face) -> Result<()> {
        let [x0, y0, x1, y1] = face.bounds;
        let corners = Rect::from_points(self.point([x0, y0]), self.point([x1, y1]));
        imgproc::rectangle(self.picture, corners, self.colour, self.width, LINE_AA, 0)?;
        let Some(head) = face.head else { return Ok(()) };
        let [x, y] = [(x0 + x1) / 2.0, (y0 + y1) / 2.0];
        let [right, up] = [head.yaw_deg, head.pitch_deg].map(|angle| angle.to_radians().sin());
        self.line([x, y], [x + right * (x1 - x0), y - up * (y1 - y0)])
    }

    fn caption(&mut self, text: &str, [x0, y0, ..]: BoundingBox) -> Result<()> {
        let (scale, weight) = (0.25 + 0.15 * f64::from(self.width), (self.width + 1) / 2);
        let mut descent = 0;
        let size = imgproc::get_text_size(text, FONT_HERSHEY_SIMPLEX, scale, weight, &mut descent)?;
        let (corner, height) = (self.point([x0, y0]), size.height + 2 * descent);
        let plate = Rect::new(corner.x, (corner.y - height).max(0), size.width + 4, height);
        imgproc::rectangle(self.picture, plate, self.colour, FILLED, LINE_AA, 0)?;
        let (origin, black) =
            (Point::new(plate.x + 2, plate.y + height - descent), Scalar::all(0.0));
        Ok(imgproc::put_text(
            self.picture,
            text,
            origin,
            FONT_HERSHEY_SIMPLEX,
            scale,
            black,
            weight,
            LINE_AA,
            false,
        )?)
    }

    fn line(&mut self, from: [f32; 2], to: [f32; 2]) -> Result<()> {
        let (from, to) = (self.point(from), self.point(to));
        Ok(imgproc::line(self.picture, from, to, self.colour, self.width, LINE_AA, 0)?)
    }

    fn point(&self, [x, y]: [f32; 2]) -> Point {
        Point::new((x * self.size.width as f32) as i32, (y * self.size.height as f32) as i32)
    }
}
