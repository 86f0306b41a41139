//! A model or a learner's state is too large for a fuzzer to invent, so its input edits a real one.

/// Each five bytes of `edits` are a place in `original` and what to put there.
pub fn edited(original: &[u8], edits: &[u8]) -> Vec<u8> {
    let mut bytes = original.to_vec();
    for &[a, b, c, d, value] in edits.as_chunks().0 {
        // Mostly near the end, where a TFLite file has its structure.
        let back = (u32::from_le_bytes([a, b, c, d]) >> (a % 20)) as usize % original.len();
        bytes[original.len() - 1 - back] = value;
    }
    bytes
}
