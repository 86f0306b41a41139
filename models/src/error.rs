//! What can go wrong in this crate. Each message names the cause and, where there is one, the fix.

use std::io;
use std::path::{Path, PathBuf};

use crate::Device;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no model named `{name}`; the names are {known}")]
    UnknownModel { name: String, known: String },
    #[error("the manifest {manifest} is not valid: {cause}")]
    Manifest { manifest: String, cause: String },
    #[error("{} is corrupt (its SHA-256 is wrong); run `attune models fetch {name}` to repair it", path.display())]
    Corrupt { name: String, path: PathBuf },
    #[error(
        "{origin} is not the file that the manifest of `{name}` describes: its SHA-256 differs"
    )]
    WrongFile { name: String, origin: String },
    #[error(
        "cannot download {what}: {cause}. Without a network, bring it in a folder and run \
         `attune models fetch --from FOLDER`"
    )]
    Download { what: String, cause: String },
    #[error("{} has no copy of `{name}`; put {wanted} there", folder.display())]
    NotInFolder { name: String, wanted: String, folder: PathBuf },
    #[error("cannot take {member} out of {}: {cause}", wheel.display())]
    Wheel { wheel: PathBuf, member: String, cause: zip::result::ZipError },
    #[error("cannot {action} {}: {cause}", path.display())]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
    #[error("cannot import the network of `{name}`: {cause}")]
    Import { name: String, cause: String },
    #[error("cannot use ONNX Runtime from {}: {cause}", path.display())]
    Runtime { path: PathBuf, cause: String },
    #[error(
        "the device `{device}` is not available: {cause}. Point the `onnxruntime` setting at a build for that \
         device, or choose `cpu` or `auto`"
    )]
    Device { device: Device, cause: String },
    #[error("the model `{name}` failed: {cause}")]
    Network { name: String, cause: String },
    #[error("{0}")]
    Picture(String),
    #[error("OpenCV failed: {0}")]
    OpenCv(opencv::Error),
}

// Not `#[from]`, which would make a chain of causes print the message twice.
impl From<opencv::Error> for Error {
    fn from(error: opencv::Error) -> Self {
        Self::OpenCv(error)
    }
}

impl Error {
    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { action, path: path.to_owned(), cause }
    }

    pub(crate) fn network(name: &str, cause: impl ToString) -> Self {
        Self::Network { name: name.to_owned(), cause: cause.to_string() }
    }
}
