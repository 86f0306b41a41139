//! Turns pictures into a network's input, in buffers that are kept from run to run.

use opencv::core::{self, CV_32F, Mat, MatTraitConst, Vector};

use crate::Result;
use crate::manifest::Input;

#[derive(Default)]
pub struct Feed {
    channels: Vector<Mat>,
    planes: Vec<f32>,
}

impl Feed {
    /// The pictures as normalised planes: picture, channel, row, column.
    pub fn planes(&mut self, pictures: &[Mat], input: &Input) -> Result<&[f32]> {
        let plane_len = (input.width * input.height) as usize;
        let picture_len = plane_len * input.colour.channels();
        self.planes.resize(pictures.len() * picture_len, 0.0);
        for (picture, planes) in pictures.iter().zip(self.planes.chunks_mut(picture_len)) {
            core::split(picture, &mut self.channels)?;
            for (channel, plane) in input.channels().zip(planes.chunks_mut(plane_len)) {
                let mut plane = Mat::new_rows_cols_with_data_mut(input.height, input.width, plane)?;
                let bytes = self.channels.get(channel.source)?;
                bytes.convert_to(&mut plane, CV_32F, channel.gain.into(), channel.offset.into())?;
            }
        }
        Ok(&self.planes)
    }
}
