//! Dense optical flow by inverse search (DIS), which is far cheaper than the paper's Farnebäck.

use glam::Vec2;
use opencv::core::{Ptr, Vec2f};
use opencv::prelude::*;
use opencv::video::{DISOpticalFlow, DISOpticalFlow_PRESET_ULTRAFAST};

use crate::Result;

pub struct Flow(Ptr<DISOpticalFlow>);

impl Flow {
    pub fn new() -> Result<Self> {
        let mut search = DISOpticalFlow::create(DISOpticalFlow_PRESET_ULTRAFAST)?;
        // The preset stops at a quarter of the size, where a hand is smaller than a patch.
        search.set_finest_scale(1)?;
        Ok(Self(search))
    }

    /// How far each pixel of one grey picture has moved in the next, row by row.
    pub fn between(&mut self, before: &Mat, after: &Mat) -> Result<Vec<Vec2>> {
        // A fresh matrix, because OpenCV takes what it holds as a first guess.
        let mut flow = Mat::default();
        self.0.calc(before, after, &mut flow)?;
        Ok(flow.data_typed::<Vec2f>()?.iter().map(|shift| Vec2::from(shift.0)).collect())
    }
}
