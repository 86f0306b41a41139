//! Session records. Each is a CSV file, encrypted with age to the therapist's public key.

mod recorder;
pub mod report;
mod row;
mod shelf;

pub use recorder::Recorder;
pub use row::{Row, read_rows, write_rows};
pub use shelf::{Entry, Shelf};

/// What a record's file is called, after its id.
pub const EXTENSION: &str = ".csv.age";
