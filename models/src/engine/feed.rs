//! Turns pictures into a network's input, in buffers that are kept from run to run.

use opencv::core::{self, CV_32F, Mat, MatTraitConst, Vector};
use ort::value::TensorRef;

use crate::Result;
use crate::manifest::Input;

pub struct Feed {
    /// Picture, channel, row, column.
    shape: [usize; 4],
    channels: Vector<Mat>,
    planes: Vec<f32>,
}

impl Feed {
    pub fn new(batch: usize, input: &Input) -> Self {
        let shape = [batch, input.colour.channels(), input.height as usize, input.width as usize];
        Self { shape, channels: Vector::new(), planes: vec![0.0; shape.iter().product()] }
    }

    pub fn batch(&self) -> usize {
        self.shape[0]
    }

    /// Writes a picture into its place in the batch.
    pub fn put(&mut self, place: usize, picture: &Mat, input: &Input) -> Result<()> {
        let plane_len = (input.width * input.height) as usize;
        let planes = &mut self.planes[place * self.shape[1] * plane_len..];
        core::split(picture, &mut self.channels)?;
        for (channel, plane) in input.channels().zip(planes.chunks_mut(plane_len)) {
            let mut plane = Mat::new_rows_cols_with_data_mut(input.height, input.width, plane)?;
            let bytes = self.channels.get(channel.source)?;
            bytes.convert_to(&mut plane, CV_32F, channel.gain.into(), channel.offset.into())?;
        }
        Ok(())
    }

    pub fn tensor(&self) -> ort::Result<TensorRef<'_, f32>> {
        TensorRef::from_array_view((self.shape, self.planes.as_slice()))
    }
}
