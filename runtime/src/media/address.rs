//! What a `source` setting names.

use std::fmt;
use std::path::PathBuf;

use serde::Deserialize;

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "toml::Value")]
pub enum Address {
    Camera(PathBuf),
    Stream(String),
    Pipeline(String),
    /// A video, a picture or a folder of them.
    Files(PathBuf),
}

impl From<&str> for Address {
    fn from(text: &str) -> Self {
        let has_scheme = text
            .split_once("://")
            .is_some_and(|(scheme, _)| scheme.chars().all(char::is_alphanumeric));
        if let Ok(number) = text.parse::<u16>() {
            Self::Camera(format!("/dev/video{number}").into())
        } else if text.starts_with("/dev/video") || text.starts_with("/dev/v4l/") {
            Self::Camera(text.into())
        } else if has_scheme {
            Self::Stream(text.into())
        } else if (text.contains(" ! ") || text.contains("://"))
            && !std::path::Path::new(text).exists()
        {
            Self::Pipeline(text.into())
        } else {
            Self::Files(text.into())
        }
    }
}

impl TryFrom<toml::Value> for Address {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        match value {
            toml::Value::String(text) if !text.is_empty() => Ok(text.as_str().into()),
            toml::Value::Integer(number) if number >= 0 => Ok(number.to_string().as_str().into()),
            _ => Err("expected a camera number, a path, a URL or a GStreamer pipeline"),
        }
    }
}

/// Leaves out whatever may be a password, since this ends up in logs and in `health`.
impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Camera(device) => write!(formatter, "camera {}", device.display()),
            Self::Files(path) => path.display().fmt(formatter),
            Self::Stream(url) => {
                let (scheme, rest) = url.split_once("://").unwrap_or_default();
                // With an `@` after a `?`, either side of it may be the secret.
                let (login, after_login) = rest.rsplit_once('@').unwrap_or(("", rest));
                let host =
                    after_login.split(['/', '?']).next().filter(|_| !login.contains(['?', '=']));
                write!(formatter, "the stream at {scheme}://{}", host.unwrap_or("…"))
            }
            Self::Pipeline(pipeline) => {
                let first = pipeline.split_whitespace().next().unwrap_or_default();
                write!(formatter, "the GStreamer pipeline from {first}")
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_is_told_apart_and_shown_without_secrets() {
        for (text, shown) in [
            ("2", "camera /dev/video2"),
            ("/dev/v4l/by-id/usb-head", "camera /dev/v4l/by-id/usb-head"),
            ("rtsp://me:p@ss/word@cam:554/live?token=x", "the stream at rtsp://cam:554"),
            (
                "rtspsrc location=rtsp://me:pw@cam ! decodebin",
                "the GStreamer pipeline from rtspsrc",
            ),
            ("http://cam/v?user=me@lab.org&pwd=x", "the stream at http://…"),
            ("uridecodebin uri=rtsp://me:pw@cam", "the GStreamer pipeline from uridecodebin"),
            ("clips/100% wow!.mp4", "clips/100% wow!.mp4"),
        ] {
            assert_eq!(Address::from(text).to_string(), shown);
        }
    }
}
