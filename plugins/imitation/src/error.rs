use std::path::PathBuf;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("`{name}` must be {rule}")]
    Setting { name: &'static str, rule: String },
    #[error("{}: {reason}", path.display())]
    File { path: PathBuf, reason: String },
    #[error("the memory is for signatures of {expected} values, and these have {found}")]
    SignatureLength { expected: usize, found: usize },
    #[error("the memory was learned with another `preset` or other `features`")]
    OtherRecipe,
    #[error("the least-squares system has no solution")]
    Singular,
    #[error(transparent)]
    OpenCv(#[from] opencv::Error),
    #[error(transparent)]
    Shape(#[from] ndarray::ShapeError),
}

pub(crate) fn check_range<T: PartialOrd + std::fmt::Display>(
    name: &'static str,
    value: T,
    range: std::ops::RangeInclusive<T>,
) -> Result<()> {
    if range.contains(&value) {
        return Ok(());
    }
    Err(Error::Setting { name, rule: format!("from {} to {}", range.start(), range.end()) })
}
