//! Draws a report: the learning curve, and beside it the two confusion matrices.

use std::path::Path;

use anyhow::Result;

use super::report::Report;
use crate::cli::eval::canvas::Canvas;

pub fn draw(report: &Report, path: &Path) -> Result<()> {
    let mut canvas = Canvas::new(3)?;
    let partners = report.curve.iter().map(|point| (point.played_s, point.partners_accuracy));
    let strangers = report.curve.iter().map(|point| (point.played_s, point.strangers_accuracy));
    canvas.caption(0, "expressions mirrored rightly", "seconds of play")?;
    canvas.curves(0, [("partners", partners.collect()), ("strangers", strangers.collect())])?;
    canvas.level(0, "chance", 1.0 / report.expressions.len() as f64)?;
    for ((curve, (who, counts)), index) in report.confusions().into_iter().enumerate().zip(1..) {
        canvas.caption(index, who, "the robot's answer")?;
        canvas.confusion(index, curve, &report.expressions, counts)?;
    }
    canvas.save(path)
}
