//! A model as weighted rows. Nothing after this sees kinds of node.
//!
//! Given the observed nodes, each node is a residual `r = a'x − b` in the latent vector, with a
//! weight `w`. The posterior has precision `K = Σ w a a'` and mean `K⁻¹ Σ w b a`.
//!
//! An exact row gets an ordinary stand-in weight and one more variable, its multiplier, which in
//! turn gets a row of weight −1. Together they form `[K C'; C 0]`, so every formula for rows holds
//! for exact ones too, and no answer depends on the stand-in.

mod arrange;
mod cross;
mod layout;
mod long;
mod lower;
mod numbers;
mod scatter;
mod stand_in;
mod structure;

pub(crate) use cross::{CrossNumbers, CrossProducts};
pub(crate) use layout::{Chunk, Row};
pub(crate) use lower::{Kind, Source};
pub(crate) use numbers::{ChunkNumbers, Numbers};
pub(crate) use scatter::{Part, Scatter, with_local};
pub(crate) use structure::Structure;

/// Parallel loops over nodes, rows or columns take at least this many at a time.
pub(crate) const RUN: usize = 1 << 13;

/// Takes the next chunk's part of an array.
fn front<'a, V>(rest: &mut &'a mut [V], len: usize) -> &'a mut [V] {
    rest.split_off_mut(..len)
        .expect("the chunks cover the array")
}
