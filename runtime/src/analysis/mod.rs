//! Runs the pipeline over files: every frame, in order, on the recording's clock.

mod annotate;
mod pipeline;
mod portraits;
mod table;

pub use annotate::Annotated;
pub use pipeline::{Pipeline, Seen};
pub use portraits::Portraits;
pub use table::Table;
