//! A loaded network: pictures in, named lists of numbers out.

use std::sync::Arc;

use opencv::core::{CV_8U, Mat, MatTraitConst};
use ort::session::Session;
use ort::value::{DynValue, TensorElementType, TensorRef, ValueType};

use super::feed::Feed;
use crate::{Device, Error, Manifest, Result};

/// The most pictures that go to a GPU at once.
pub(super) const LARGEST_BATCH: usize = 8;

pub struct Network {
    manifest: Arc<Manifest>,
    session: Session,
    device: Device,
    batch: usize,
    feed: Feed,
}

/// What a network gave for each picture of one run.
pub struct Outputs {
    manifest: Arc<Manifest>,
    pictures: usize,
    batch: usize,
    /// For each batch, one tensor for each of the manifest's outputs.
    tensors: Vec<DynValue>,
}

impl Network {
    pub(super) fn new(manifest: Manifest, session: Session, device: Device) -> Result<Self> {
        let mismatch = |cause: String| {
            Error::network(&manifest.name, format!("its manifest does not fit it: {cause}"))
        };
        let [port] = session.inputs() else {
            return Err(mismatch("it must have one input".into()));
        };
        let input = &manifest.input;
        let wanted = [1, input.colour.channels() as i64, input.height.into(), input.width.into()];
        let shape = match port.dtype() {
            ValueType::Tensor { ty: TensorElementType::Float32, shape, .. }
                if shape.len() == 4
                    && shape.iter().zip(wanted).all(|(&dim, wanted)| dim < 0 || dim == wanted) =>
            {
                shape
            }
            other => {
                return Err(mismatch(format!(
                    "it takes {other}, and the manifest gives floats of {wanted:?}"
                )));
            }
        };
        let offered: Vec<_> = session.outputs().iter().map(|output| output.name()).collect();
        if let Some(name) = manifest.outputs.values().find(|name| !offered.contains(&name.as_str()))
        {
            return Err(mismatch(format!("it has no output `{name}`, only {offered:?}")));
        }
        // On a CPU a batch is no faster, and falls out of the cache.
        let batch = if shape[0] < 0 && device != Device::Cpu { LARGEST_BATCH } else { 1 };
        Ok(Self { manifest: Arc::new(manifest), session, device, batch, feed: Feed::default() })
    }

    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// The device in use, which is never `Auto`.
    pub fn device(&self) -> Device {
        self.device
    }

    /// Runs on 8-bit pictures of exactly the input's size: BGR, or one channel for a grey model.
    pub fn run(&mut self, pictures: &[Mat]) -> Result<Outputs> {
        pictures.iter().try_for_each(|picture| self.check(picture))?;
        let Manifest { name, input, outputs, .. } = &*self.manifest;
        let failed = |error| Error::network(name, error);
        let mut tensors = Vec::new();
        for batch in pictures.chunks(self.batch) {
            let shape =
                [batch.len(), input.colour.channels(), input.height as usize, input.width as usize];
            let planes = TensorRef::from_array_view((shape, self.feed.planes(batch, input)?))
                .map_err(failed)?;
            let mut results = self.session.run(ort::inputs![planes]).map_err(failed)?;
            for output in outputs.values() {
                tensors.push(
                    results
                        .remove(output)
                        .ok_or_else(|| Error::network(name, format!("it gave no `{output}`")))?,
                );
            }
        }
        Ok(Outputs {
            manifest: self.manifest.clone(),
            pictures: pictures.len(),
            batch: self.batch,
            tensors,
        })
    }

    fn check(&self, picture: &Mat) -> Result<()> {
        let input = &self.manifest.input;
        let wanted = [input.width, input.height, input.colour.channels() as i32];
        let given = [picture.cols(), picture.rows(), picture.channels()];
        if given == wanted && picture.depth() == CV_8U {
            return Ok(());
        }
        let bits = picture.elem_size1() * 8;
        let cause = format!(
            "it takes 8-bit pictures of {wanted:?} (width, height, channels), not {bits}-bit of {given:?}"
        );
        Err(Error::network(&self.manifest.name, cause))
    }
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
        let len = values.len() / self.batch.min(self.pictures - batch_index * self.batch);
        Ok(&values[within * len..][..len])
    }
}
