//! Tells when a hand or a thing hides the eyes or the mouth. The mesh draws them all the same.

use std::slice;

use opencv::imgproc;
use opencv::prelude::*;

use super::mesh::Mesh;
use crate::warp::{Beyond, Warper};
use crate::{Device, Library, Network, Picture, Result};

const INPUT_PX: u16 = 48;
const MOST_HIDDEN: f32 = 0.5;

#[derive(Clone, Copy, Debug, Default)]
pub struct Cover {
    pub eyes: bool,
    pub mouth: bool,
}

impl Cover {
    pub fn hides_anything(self) -> bool {
        self.eyes || self.mouth
    }
}

pub struct CoverNetwork {
    network: Network,
    warper: Warper,
    grey: Mat,
}

impl CoverNetwork {
    pub fn new(library: &Library) -> Result<Self> {
        // It is too small to be worth the trip to a GPU.
        let network = library.load("face-cover", Device::Cpu)?;
        Ok(Self { network, warper: Warper::new(INPUT_PX, Beyond::Edge), grey: Mat::default() })
    }

    pub fn read(&mut self, picture: &Picture, mesh: Mesh) -> Result<Cover> {
        let face = self.warper.crop(picture, mesh.fer_square(), &[])?;
        imgproc::cvt_color_def(face, &mut self.grey, imgproc::COLOR_BGR2GRAY)?;
        let outputs = self.network.run(slice::from_ref(&self.grey))?;
        let hidden = outputs.get(0, "hidden")?;
        Ok(Cover { eyes: hidden[0] > MOST_HIDDEN, mouth: hidden[1] > MOST_HIDDEN })
    }
}
