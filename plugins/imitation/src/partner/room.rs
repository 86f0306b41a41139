//! Made-up scenes with nobody in them, from a bare wall to a cluttered shelf.

use fastrand::Rng;
use opencv::core::{self as cv, Mat, Point, Point2f, Rect, RotatedRect, Scalar, Size, Size2f};
use opencv::imgproc::{self, FILLED, LINE_AA};

use super::camera::between;
use crate::Result;
use crate::matrix::made;
use crate::vision::{HEIGHT, WIDTH};

/// Shapes of all sizes that hide one another, which has the statistics of a natural picture.
pub fn empty_room(random: &mut Rng) -> Result<Mat> {
    let (darkest, lightest) = (between(random, 0.0, 100.0), between(random, 150.0, 255.0));
    let wall = Scalar::all(between(random, darkest, lightest));
    let mut room = Mat::new_rows_cols_with_default(HEIGHT, WIDTH, cv::CV_8U, wall)?;
    let shapes = between(random, 1.0, 6.0).exp();
    for shape in 0..shapes as u32 {
        let shade = Scalar::all(between(random, darkest, lightest));
        let longest = 200.0 / (1.0 + f64::from(shape)).powf(0.35);
        let [width, height] = [(); 2].map(|()| between(random, 2.0, longest) as i32);
        let Point { x, y } = Point::new(random.i32(0..WIDTH), random.i32(0..HEIGHT));
        match random.u8(0..4) {
            0 => {
                let end =
                    Point::new(x + random.i32(-width..width), y + random.i32(-height..height));
                imgproc::line(
                    &mut room,
                    Point::new(x, y),
                    end,
                    shade,
                    random.i32(1..4),
                    LINE_AA,
                    0,
                )?;
            }
            1 => {
                let (centre, size) =
                    (Point2f::new(x as f32, y as f32), Size2f::new(width as f32, height as f32));
                let oval = RotatedRect::new(centre, size, 180.0 * random.f32())?;
                imgproc::ellipse_rotated_rect(&mut room, oval, shade, FILLED, LINE_AA)?;
            }
            _ => {
                let block = Rect::new(x - width / 2, y - height / 2, width, height);
                imgproc::rectangle(&mut room, block, shade, FILLED, LINE_AA, 0)?;
            }
        }
    }
    let softness_px = between(random, 0.4, 1.2);
    made(|out| imgproc::gaussian_blur_def(&room, out, Size::default(), softness_px))
}
