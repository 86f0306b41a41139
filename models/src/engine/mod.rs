//! Runs networks on ONNX Runtime.

mod device;
mod feed;
mod library;
mod network;
mod run;

pub use device::Device;
pub use library::{EngineOptions, Library};
pub use network::Network;
pub use run::{Outputs, Run};
