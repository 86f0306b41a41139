//! What an action may be called.

use anyhow::{Result, ensure};
use serde::{Deserialize, Deserializer};
use unicode_normalization::UnicodeNormalization;

const MAX_CHARS: usize = 64;

pub fn check(label: &str) -> Result<()> {
    // Characters that print as nothing are among those that `escape_debug` spells out.
    let is_visible = label.chars().any(|it| !it.is_whitespace() && it.escape_debug().len() == 1);
    ensure!(
        is_visible && !label.contains(char::is_control) && label.chars().count() <= MAX_CHARS,
        "a label is 1 to {MAX_CHARS} characters on one line"
    );
    Ok(())
}

/// The same whatever spaces are around it, and however its accents were typed.
pub fn tidy(label: &str) -> String {
    label.trim().nfc().collect()
}

pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    Ok(tidy(&String::deserialize(from)?))
}
