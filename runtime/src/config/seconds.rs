use std::time::Duration;

use serde::Deserialize;

/// A length of time that users write as a number of seconds.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "f64")]
pub struct Seconds(pub Duration);

impl TryFrom<f64> for Seconds {
    type Error = &'static str;

    fn try_from(seconds: f64) -> Result<Self, Self::Error> {
        let is_sensible = (0.001..=86_400.0).contains(&seconds);
        is_sensible
            .then(|| Self(Duration::from_secs_f64(seconds)))
            .ok_or("expected 0.001 to 86400 seconds")
    }
}

impl std::str::FromStr for Seconds {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().unwrap_or(f64::NAN).try_into()
    }
}
