//! Runs the pipeline over files: every frame, in order, on the recording's clock.

mod annotate;
mod lessons;
mod pipeline;
mod portraits;
mod table;

pub use annotate::Annotated;
pub use lessons::start_with_lessons;
pub use pipeline::{Pipeline, Seen};
pub use portraits::Portraits;
pub use table::Table;
