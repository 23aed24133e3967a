//! `gdag precision`.
