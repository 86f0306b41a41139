//! Draws a report: the learning curve, and beside it the two confusion matrices.

use std::fs;
use std::path::Path;

use anyhow::Result;
use opencv::core::{CV_8UC3, Mat, Point, Rect, Scalar, Vector};
use opencv::imgcodecs::imencode_def;
use opencv::imgproc::{self, FILLED, FONT_HERSHEY_SIMPLEX, LINE_AA};

use super::report::Report;

const SIDE_PX: i32 = 360;
const MARGIN_PX: i32 = 90;
const INK: Scalar = Scalar::new(40.0, 40.0, 40.0, 0.0);
const RULE: Scalar = Scalar::new(220.0, 220.0, 220.0, 0.0);
/// For partners and for strangers: blue and orange, which colour-blind readers can tell apart.
const COLOURS: [Scalar; 2] =
    [Scalar::new(178.0, 114.0, 0.0, 0.0), Scalar::new(0.0, 120.0, 230.0, 0.0)];

struct Canvas(Mat);

pub fn draw(report: &Report, path: &Path) -> Result<()> {
    let step = SIDE_PX + MARGIN_PX;
    let paper =
        Mat::new_rows_cols_with_default(step + 30, 3 * step + 30, CV_8UC3, Scalar::all(255.0))?;
    let mut canvas = Canvas(paper);
    let panel = |index: i32| Rect::new(MARGIN_PX + index * step, 50, SIDE_PX, SIDE_PX);
    canvas.curve(report, panel(0))?;
    for (((who, counts), colour), index) in report.confusions().into_iter().zip(COLOURS).zip(1..) {
        canvas.caption(panel(index), who, "the robot's answer")?;
        canvas.confusion(&report.expressions, counts, colour, panel(index))?;
    }
    let mut png = Vector::new();
    imencode_def(".png", &canvas.0, &mut png)?;
    Ok(fs::write(path, png)?)
}

impl Canvas {
    fn curve(&mut self, report: &Report, panel: Rect) -> Result<()> {
        self.caption(panel, "expressions mirrored rightly", "seconds of play")?;
        let whole_s = report.curve.last().map_or(1.0, |point| point.played_s);
        let at = |time_s: f64, share: f64| {
            let side = f64::from(SIDE_PX);
            panel.tl() + Point::new((side * time_s / whole_s) as i32, (side * (1.0 - share)) as i32)
        };
        for share in [0.0, 0.25, 0.5, 0.75, 1.0] {
            imgproc::line(&mut self.0, at(0.0, share), at(whole_s, share), RULE, 1, LINE_AA, 0)?;
            self.text(&format!("{}%", 100.0 * share), at(0.0, share) - Point::new(30, 0), INK)?;
            let time_s = share * whole_s;
            self.text(&format!("{time_s:.0}"), at(time_s, 0.0) + Point::new(0, 18), INK)?;
        }
        let chance = 1.0 / report.expressions.len() as f64;
        imgproc::line(&mut self.0, at(0.0, chance), at(whole_s, chance), INK, 1, LINE_AA, 0)?;
        self.text("chance", at(0.9 * whole_s, chance + 0.03), INK)?;

        for (series, (who, colour)) in
            ["partners", "strangers"].into_iter().zip(COLOURS).enumerate()
        {
            let points = Vector::<Point>::from_iter(report.curve.iter().map(|point| {
                at(point.played_s, [point.partners_accuracy, point.strangers_accuracy][series])
            }));
            imgproc::polylines(&mut self.0, &points, false, colour, 2, LINE_AA, 0)?;
            for point in points {
                imgproc::circle(&mut self.0, point, 4, colour, FILLED, LINE_AA, 0)?;
            }
            self.text(who, at(0.85 * whole_s, 0.12 - 0.06 * series as f64), colour)?;
        }
        Ok(())
    }

    fn confusion(
        &mut self,
        names: &[String],
        counts: &[Vec<usize>],
        colour: Scalar,
        panel: Rect,
    ) -> Result<()> {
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

    fn caption(&mut self, panel: Rect, above: &str, below: &str) -> Result<()> {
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
