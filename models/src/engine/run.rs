//! One run of a network over any number of pictures.

use std::sync::Arc;

use opencv::core::{CV_8U, Mat, MatTraitConst};
use ort::session::Session;
use ort::value::DynValue;

use super::feed::Feed;
use crate::{Error, Manifest, Result};

/// A session and its input, for batches of one size.
pub(super) struct Lane {
    pub session: Session,
    pub feed: Feed,
}

/// Takes pictures one by one, so that the caller can make each in the same buffer.
pub struct Run<'a> {
    lane: &'a mut Lane,
    outputs: Outputs,
}

/// What a network gave for each picture of one run.
pub struct Outputs {
    manifest: Arc<Manifest>,
    pictures: usize,
    batch: usize,
    /// For each batch, one tensor for each of the manifest's outputs.
    tensors: Vec<DynValue>,
}

impl Lane {
    /// Runs on whatever the feed holds, and gives the manifest's outputs in order.
    pub fn infer(&mut self, manifest: &Manifest) -> Result<Vec<DynValue>> {
        let failed = |error| Error::network(&manifest.name, error);
        let planes = self.feed.tensor().map_err(failed)?;
        let mut results = self.session.run(ort::inputs![planes]).map_err(failed)?;
        let take = |output: &String| {
            let absent = || Error::network(&manifest.name, format!("it gave no `{output}`"));
            results.remove(output).ok_or_else(absent)
        };
        manifest.outputs.values().map(take).collect()
    }
}

impl<'a> Run<'a> {
    pub(super) fn new(lane: &'a mut Lane, manifest: Arc<Manifest>) -> Self {
        let batch = lane.feed.batch();
        Self { lane, outputs: Outputs { manifest, pictures: 0, batch, tensors: Vec::new() } }
    }

    /// Takes an 8-bit picture of exactly the input's size: BGR, or one channel for a grey model.
    pub fn add(&mut self, picture: &Mat) -> Result<()> {
        let Outputs { manifest, pictures, batch, tensors } = &mut self.outputs;
        check(picture, manifest)?;
        self.lane.feed.put(*pictures % *batch, picture, &manifest.input)?;
        *pictures += 1;
        if pictures.is_multiple_of(*batch) {
            tensors.extend(self.lane.infer(manifest)?);
        }
        Ok(())
    }

    /// The rest of a batch that is not full holds earlier pictures, whose outputs are never read.
    pub fn finish(self) -> Result<Outputs> {
        let Self { lane, mut outputs } = self;
        if !outputs.pictures.is_multiple_of(outputs.batch) {
            outputs.tensors.extend(lane.infer(&outputs.manifest)?);
        }
        Ok(outputs)
    }
}

fn check(picture: &Mat, manifest: &Manifest) -> Result<()> {
    let input = &manifest.input;
    let wanted = [input.width, input.height, input.colour.channels() as i32];
    let given = [picture.cols(), picture.rows(), picture.channels()];
    if given == wanted && picture.depth() == CV_8U {
        return Ok(());
    }
    let bits = picture.elem_size1() * 8;
    let cause = format!(
        "it takes 8-bit pictures of {wanted:?} (width, height, channels), not {bits}-bit of {given:?}"
    );
    Err(Error::network(&manifest.name, cause))
}

impl Outputs {
    /// The values of the output that the manifest calls `name`.
    pub fn get(&self, picture_index: usize, name: &str) -> Result<&[f32]> {
        let Manifest { name: model, outputs, .. } = &*self.manifest;
        let place = outputs
            .keys()
            .position(|known| known == name)
            .filter(|_| picture_index < self.pictures);
        let place = place.ok_or_else(|| {
            Error::network(model, format!("it has no `{name}` for picture {picture_index}"))
        })?;
        let (batch_index, within) = (picture_index / self.batch, picture_index % self.batch);
        let tensor = &self.tensors[batch_index * outputs.len() + place];
        let (_, values) =
            tensor.try_extract_tensor::<f32>().map_err(|error| Error::network(model, error))?;
        let len = values.len() / self.batch;
        Ok(&values[within * len..][..len])
    }
}
