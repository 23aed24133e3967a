//! Reads tables of samples, and reads and writes sparse matrices.
