//! Runs plugins, each in a child process. A [`Driver`] calls one, on whatever clock it is given.
//! Live, a node wraps the driver, and adds checkpoints and reloading.

mod bundled;
mod check;
pub mod child;
mod code;
mod contract;
mod driver;
mod intake;
mod launch;
mod line;
mod loader;
mod log;
mod node;
mod process;
mod registry;
mod samples;
mod scaffold;
mod settings;
mod trust;
mod vault;

pub use self::bundled::BUNDLED;
pub use self::check::check;
pub use self::code::{bare_name, in_project, node_name};
pub use self::driver::{Driver, Refusal};
pub use self::launch::{DEFAULT_SOURCE, Spec};
pub use self::node::{Info, KIND, PluginNode};
pub use self::registry::{Change, Folders, Piece, Registry};
pub use self::scaffold::{Language, scaffold};
pub use self::settings::{PluginSettings, Surroundings};
pub use self::vault::Vault;

/// A new file that only its owner can read, since it may hold pictures. It replaces no other.
pub fn private_file(path: &std::path::Path) -> std::io::Result<std::fs::File> {
    use std::os::unix::fs::OpenOptionsExt;

    std::fs::File::options().write(true).create_new(true).mode(0o600).open(path)
}
