//! Tells, at next to no cost, whether anything in the picture has moved.

use opencv::core;
use opencv::prelude::*;

use crate::camera::Thumbnail;
use crate::lookout::mark_changes;
use crate::{Picture, Result};

/// As few thumbnail pixels as the smallest face that can be found changes.
const LEAST_CHANGE: i32 = 4;

#[derive(Default)]
pub struct Stillness {
    now: Thumbnail,
    before: Mat,
    changed: Mat,
}

impl Stillness {
    /// Since the last time that it had, so that the slowest movement adds up.
    pub fn has_moved(&mut self, picture: &Picture) -> Result<bool> {
        self.now.shrink(picture)?;
        let has_moved = self.before.empty() || {
            mark_changes(&self.now.grey, &self.before, &mut self.changed)?;
            core::count_non_zero(&self.changed)? >= LEAST_CHANGE
        };
        if has_moved {
            self.now.grey.copy_to(&mut self.before)?;
        }
        Ok(has_moved)
    }
}
