//! Turns pictures into a network's input, in buffers that are kept from run to run.

use opencv::core::{self, CV_32F, Mat, MatTraitConst};

use crate::Result;
use crate::manifest::Input;

#[derive(Default)]
pub struct Feed {
    channel: Mat,
    planes: Vec<f32>,
}

impl Feed {
    /// The pictures as normalised planes: picture, channel, row, column.
    pub fn planes(&mut self, pictures: &[Mat], input: &Input) -> Result<&[f32]> {
        let plane_len = (input.width * input.height) as usize;
        self.planes.resize(pictures.len() * input.colour.channels() * plane_len, 0.0);
        let channels = pictures
            .iter()
            .flat_map(|picture| input.channels().map(move |channel| (picture, channel)));
        for ((picture, channel), plane) in channels.zip(self.planes.chunks_mut(plane_len)) {
            core::extract_channel(picture, &mut self.channel, channel.source as i32)?;
            let mut plane = Mat::new_rows_cols_with_data_mut(input.height, input.width, plane)?;
            self.channel.convert_to(
                &mut plane,
                CV_32F,
                channel.gain.into(),
                channel.offset.into(),
            )?;
        }
        Ok(&self.planes)
    }
}
