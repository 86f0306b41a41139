//! A row of square panels to plot on.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use opencv::core::{CV_8UC3, Mat, Point, Rect, Scalar, Vector};
use opencv::imgcodecs::imencode_def;
use opencv::imgproc::{self, FILLED, FONT_HERSHEY_SIMPLEX, LINE_AA};

const SIDE_PX: i32 = 360;
const MARGIN_PX: i32 = 90;
const INK: Scalar = Scalar::new(40.0, 40.0, 40.0, 0.0);
const RULE: Scalar = Scalar::new(220.0, 220.0, 220.0, 0.0);
/// Blue and orange, which colour-blind readers can tell apart.
const COLOURS: [Scalar; 2] =
    [Scalar::new(178.0, 114.0, 0.0, 0.0), Scalar::new(0.0, 120.0, 230.0, 0.0)];

pub struct Canvas(Mat);

/// A name, and shares from 0 to 1 at places from 0 up.
pub type Curve<'a> = (&'a str, Vec<(f64, f64)>);

impl Canvas {
    pub fn new(panels: i32) -> Result<Self> {
        let step = SIDE_PX + MARGIN_PX;
        Ok(Self(Mat::new_rows_cols_with_default(
            step + 30,
            panels * step + 30,
            CV_8UC3,
            Scalar::all(255.0),
        )?))
    }

    pub fn check_name(path: &Path) -> Result<()> {
        ensure!(
            path.extension().is_some_and(|it| it == "png"),
            "the name of the plot must end in .png"
        );
        Ok(())
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        let mut png = Vector::new();
        imencode_def(".png", &self.0, &mut png)?;
        fs::write(path, png).with_context(|| format!("cannot write {}", path.display()))
    }

    pub fn curves(&mut self, index: i32, curves: [Curve; 2]) -> Result<()> {
        let whole = curves[0].1.last().map_or(1.0, |(place, _)| *place);
        let at = |place: f64, share: f64| {
            let side = f64::from(SIDE_PX);
            panel(index).tl()
                + Point::new((side * place / whole) as i32, (side * (1.0 - share)) as i32)
        };
        for share in [0.0, 0.25, 0.5, 0.75, 1.0] {
            imgproc::line(&mut self.0, at(0.0, share), at(whole, share), RULE, 1, LINE_AA, 0)?;
            self.text(&format!("{}%", 100.0 * share), at(0.0, share) - Point::new(30, 0), INK)?;
            let place = (share * whole).round();
            self.text(&place.to_string(), at(place, 0.0) + Point::new(0, 18), INK)?;
        }
        for (((name, points), colour), height) in curves.iter().zip(COLOURS).zip([0.12, 0.06]) {
            let points =
                Vector::<Point>::from_iter(points.iter().map(|&(place, share)| at(place, share)));
            imgproc::polylines(&mut self.0, &points, false, colour, 2, LINE_AA, 0)?;
            for point in points {
                imgproc::circle(&mut self.0, point, 4, colour, FILLED, LINE_AA, 0)?;
            }
            self.text(name, at(0.85 * whole, height), colour)?;
        }
        Ok(())
    }

    /// A row for each name, and a last column for no answer. It has the colour of that curve.
    pub fn confusion(
        &mut self,
        index: i32,
        curve: usize,
        names: &[String],
        counts: &[Vec<usize>],
    ) -> Result<()> {
        let (panel, colour) = (panel(index), COLOURS[curve]);
        let (width, height) = (SIDE_PX / (names.len() as i32 + 1), SIDE_PX / names.len() as i32);
        let centre = |column: i32, row: i32| {
            panel.tl() + Point::new(column * width + width / 2, row * height + height / 2)
        };
        for (name, column) in names.iter().map(String::as_str).chain(["none"]).zip(0..) {
            self.text(name, Point::new(centre(column, 0).x, panel.br().y + 18), INK)?;
        }
        for ((name, counts), row) in names.iter().zip(counts).zip(0..) {
            self.text(name, Point::new(panel.x - 38, centre(0, row).y), INK)?;
            let total = counts.iter().sum::<usize>().max(1);
            for (&count, column) in counts.iter().zip(0..) {
                let depth = 0.05 + 0.6 * count as f64 / total as f64;
                let shade = Scalar::from_array(colour.0.map(|full| 255.0 + depth * (full - 255.0)));
                let cell = Rect::new(
                    panel.x + column * width,
                    panel.y + row * height,
                    width - 1,
                    height - 1,
                );
                imgproc::rectangle(&mut self.0, cell, shade, FILLED, imgproc::LINE_8, 0)?;
                self.text(&count.to_string(), centre(column, row), INK)?;
            }
        }
        Ok(())
    }

    pub fn level(&mut self, index: i32, name: &str, share: f64) -> Result<()> {
        let left = panel(index).tl() + Point::new(0, (f64::from(SIDE_PX) * (1.0 - share)) as i32);
        imgproc::line(&mut self.0, left, left + Point::new(SIDE_PX, 0), INK, 1, LINE_AA, 0)?;
        self.text(name, left + Point::new(SIDE_PX - 36, -10), INK)
    }

    pub fn caption(&mut self, index: i32, above: &str, below: &str) -> Result<()> {
        let panel = panel(index);
        let middle = panel.x + SIDE_PX / 2;
        self.text(above, Point::new(middle, panel.y - 25), INK)?;
        self.text(below, Point::new(middle, panel.br().y + 45), INK)
    }

    fn text(&mut self, text: &str, centre: Point, colour: Scalar) -> Result<()> {
        let (font, scale) = (FONT_HERSHEY_SIMPLEX, 0.45);
        let size = imgproc::get_text_size(text, font, scale, 1, &mut 0)?;
        let origin = centre + Point::new(-size.width / 2, size.height / 2);
        Ok(imgproc::put_text(&mut self.0, text, origin, font, scale, colour, 1, LINE_AA, false)?)
    }
}

fn panel(index: i32) -> Rect {
    Rect::new(MARGIN_PX + index * (SIDE_PX + MARGIN_PX), 50, SIDE_PX, SIDE_PX)
}
