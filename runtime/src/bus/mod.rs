//! Carries messages from whoever makes them to whoever wants them.

mod ledger;
mod mailbox;
mod outlet;
mod packet;
mod router;
pub mod socket;

pub use outlet::Outlet;
pub use packet::Packet;
pub use router::{Ports, Published, Reader, Router};
