//! Perception as plain functions and structs: a picture goes in, a typed result comes out.
