//! Precision estimation.

fn main() {}
