//! A loaded network: pictures in, named lists of numbers out.

use std::sync::Arc;

use opencv::core::Mat;
use ort::session::Session;
use ort::value::{TensorElementType, ValueType};

use super::feed::Feed;
use super::run::{Lane, Outputs, Run};
use crate::{Device, Error, Manifest, Result};

pub struct Network {
    manifest: Arc<Manifest>,
    device: Device,
    /// At least one, from the smallest batch to the largest.
    lanes: Vec<Lane>,
}

impl Network {
    /// Opens a session for single pictures and, if the network takes any number, for each of `batches`.
    pub(super) fn new(
        manifest: Manifest,
        device: Device,
        batches: &[usize],
        open_session: impl Fn(usize) -> Result<Session>,
    ) -> Result<Self> {
        let mut lanes = Vec::new();
        for &batch in [1].iter().chain(batches) {
            let session = open_session(batch)?;
            let takes_any_number = declared_batch(&session, &manifest)? < 0;
            let mut lane = Lane { session, feed: Feed::new(batch, &manifest.input) };
            // A GPU loads its libraries and plans its kernels in the first run. Left to the first
            // frame, that would look like a hang, or fail too late to choose the CPU.
            if device != Device::Cpu {
                lane.infer(&manifest)?;
            }
            lanes.push(lane);
            if !takes_any_number {
                break;
            }
        }
        Ok(Self { manifest: Arc::new(manifest), device, lanes })
    }

    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// The device in use, which is never `Auto`.
    pub fn device(&self) -> Device {
        self.device
    }

    /// Starts a run in the smallest batch that holds this many pictures, or else the largest.
    pub fn begin(&mut self, pictures: usize) -> Run<'_> {
        let too_small = self.lanes.partition_point(|lane| lane.feed.batch() < pictures);
        let index = too_small.min(self.lanes.len() - 1);
        Run::new(&mut self.lanes[index], self.manifest.clone())
    }

    /// A whole run, for pictures that are all at hand.
    pub fn run(&mut self, pictures: &[Mat]) -> Result<Outputs> {
        let mut run = self.begin(pictures.len());
        pictures.iter().try_for_each(|picture| run.add(picture))?;
        run.finish()
    }
}

/// How many pictures the session takes, negative for any number, provided that the manifest fits it.
fn declared_batch(session: &Session, manifest: &Manifest) -> Result<i64> {
    let mismatch = |cause: String| {
        Error::network(&manifest.name, format!("its manifest does not fit it: {cause}"))
    };
    let [port] = session.inputs() else {
        return Err(mismatch("it must have one input".into()));
    };
    let offered: Vec<_> = session.outputs().iter().map(|output| output.name()).collect();
    if let Some(name) = manifest.outputs.values().find(|name| !offered.contains(&name.as_str())) {
        return Err(mismatch(format!("it has no output `{name}`, only {offered:?}")));
    }
    let input = &manifest.input;
    let wanted = [1, input.colour.channels() as i64, input.height.into(), input.width.into()];
    match port.dtype() {
        ValueType::Tensor { ty: TensorElementType::Float32, shape, .. }
            if shape.len() == 4
                && shape.iter().zip(wanted).all(|(&dim, wanted)| dim < 0 || dim == wanted) =>
        {
            Ok(shape[0])
        }
        other => {
            Err(mismatch(format!("it takes {other}, and the manifest gives floats of {wanted:?}")))
        }
    }
}
