//! `gdag sample`.
