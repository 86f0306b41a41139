//! Carries messages from whoever makes them to whoever wants them.

mod inlet;
mod ledger;
mod mailbox;
mod outlet;
mod packet;
mod ports;
mod router;
pub mod socket;

pub use inlet::Inlet;
pub use mailbox::Mailbox;
pub use outlet::Outlet;
pub use packet::Packet;
pub use ports::{Ports, Role};
pub use router::{Published, Reader, Router};
