//! `gdag diagnose`.
