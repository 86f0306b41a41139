//! The manifests that are built into the program.

use crate::manifest::{Asset, Manifest};
use crate::{Error, Result};

macro_rules! manifests {
    ($($name:literal),* $(,)?) => {
        [("onnxruntime", ONNXRUNTIME), $(($name, include_str!(concat!("../manifests/", $name, ".toml")))),*]
    };
}

#[cfg(target_arch = "aarch64")]
const ONNXRUNTIME: &str = include_str!("../manifests/onnxruntime-aarch64.toml");
#[cfg(target_arch = "x86_64")]
const ONNXRUNTIME: &str = include_str!("../manifests/onnxruntime-x86_64.toml");

const MANIFESTS: &[(&str, &str)] = &manifests![
    "face-detector",
    "face-mesh",
    "face-cover",
    "body-detector",
    "body-landmarks",
    "emotion",
    "face-identity",
    "resnet18",
    "sample-clip",
    "sample-single-face",
    "sample-face-noface",
    "sample-noface-face",
    "sample-no-face",
    "sample-multi-face",
    "sample-alpha",
    "sample-grey",
];

/// A test pins that every built-in manifest parses, so none is dropped here.
pub(crate) fn assets() -> Vec<Asset> {
    MANIFESTS.iter().filter_map(|(name, text)| Asset::parse(text, name).ok()).collect()
}

pub(crate) fn asset(name: &str) -> Result<Asset> {
    Asset::parse(text(name)?, name)
}

impl Manifest {
    /// The built-in manifest of that name, or the one in a `.toml` file.
    pub fn find(name_or_path: &str) -> Result<Self> {
        if name_or_path.to_ascii_lowercase().ends_with(".toml") {
            Self::read(name_or_path.as_ref())
        } else {
            Self::parse(text(name_or_path)?, name_or_path)
        }
    }
}

fn text(name: &str) -> Result<&'static str> {
    MANIFESTS.iter().find(|(known, _)| *known == name).map(|(_, text)| *text).ok_or_else(|| {
        Error::UnknownModel {
            name: name.to_owned(),
            known: MANIFESTS.iter().map(|(known, _)| *known).collect::<Vec<_>>().join(", "),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_manifest_parses_and_is_filed_under_its_own_name() {
        for (name, _) in MANIFESTS {
            assert_eq!(asset(name).unwrap().name, *name);
        }
        let other_architecture = include_str!("../manifests/onnxruntime-aarch64.toml");
        assert_eq!(Asset::parse(other_architecture, "aarch64").unwrap().name, "onnxruntime");
    }
}
