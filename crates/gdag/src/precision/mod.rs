//! Estimates a sparse precision matrix through its Cholesky factor.
