//! `attune run`.

use anyhow::Result;
use clap::Args;

use super::{Folders, Setup};
use crate::console::{self, Console};
use crate::host;

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    setup: Setup,
    /// Serve the web console, and print its address
    #[arg(long)]
    console: bool,
    /// The console's port on 127.0.0.1; 0 is any that is free
    #[arg(long, value_name = "PORT", requires = "console", default_value_t = console::DEFAULT_PORT)]
    console_port: u16,
}

impl Run {
    pub fn run(self, folders: &Folders) -> Result<()> {
        let (config, state) = (self.setup.load()?, folders.state());
        let console = self.console.then(|| Console::bind(self.console_port, &state)).transpose()?;
        host::run(&config, &state, folders.cache(), |_| console.into_iter().for_each(Console::open))
    }
}
