//! `gdag fit`.
