//! Write a plugin for attune: implement [`Plugin`], and [`export!`] it from a `cdylib`.
//!
//! ```
//! use attune_sdk::protocol::People;
//! use attune_sdk::{Descriptor, Message, NoSettings, Output, Plugin, Result, Setup, Turn};
//!
//! #[derive(serde::Serialize)]
//! struct Count {
//!     people: usize,
//! }
//!
//! struct Counter;
//!
//! impl Plugin for Counter {
//!     type Settings = NoSettings;
//!
//!     fn describe(_: &NoSettings) -> Descriptor {
//!         Descriptor::new("counter", "0.1.0")
//!             .input("people/{source}")
//!             .output(Output::state("count/{source}"))
//!     }
//!
//!     fn create(_: NoSettings, _: &Setup) -> Result<Self> {
//!         Ok(Self)
//!     }
//!
//!     fn message(&mut self, message: &Message, turn: &mut Turn) -> Result<()> {
//!         let seen: People = message.decode()?;
//!         turn.publish("count/{source}", &Count { people: seen.people.len() })
//!     }
//! }
//!
//! attune_sdk::export!(Counter);
//! ```

pub mod abi;
mod background;
mod descriptor;
mod export;
pub mod host;
mod plugin;
mod turn;

pub use anyhow::{self, Result};
pub use attune_protocol as protocol;
pub use attune_protocol::Value;

pub use self::background::Background;
pub use self::descriptor::{CommandInfo, Descriptor, Input, Limits, Output};
pub use self::export::table;
pub use self::plugin::{Command, Message, NoSettings, Plugin, Setup, decode, encode, to_value};
pub use self::turn::Turn;
