//! A model as weighted rows. Nothing after this sees the model.
//!
//! Given the observed nodes, each node is a residual `r = a'x − b` in the latent vector, with a
//! weight `w`. The posterior has precision `K = Σ w a a'` and mean `K⁻¹ Σ w b a`.
//!
//! An exact row gets an ordinary stand-in weight and one more variable, its multiplier, which in
//! turn gets a row of weight −1. Together they form `[K C'; C 0]`, so every formula for rows holds
//! for exact ones too, and no answer depends on the stand-in.
//!
//! An observation with another likelihood is a row too. Its weight and target come from its
//! [`Site`], the quadratic that stands for its log density.

mod arrange;
mod cross;
mod layout;
mod long;
mod lower;
mod numbers;
mod scatter;
mod stand_in;
mod structure;

use std::ops::Range;

use gdag_sparse::parallel;

pub(crate) use cross::{CrossNumbers, CrossProducts};
pub(crate) use layout::{Chunk, Row};
pub(crate) use long::LONG;
pub(crate) use lower::Kind;
pub(crate) use numbers::{ChunkNumbers, Dependence, Dependences, Numbers, Site, Sites};
pub(crate) use scatter::{Scatter, with_local};
pub(crate) use structure::Structure;

/// Parallel loops over nodes, rows or columns take this many at a time.
pub(crate) const RUN: usize = 1 << 13;

/// The indices below `len`, a [`RUN`] at a time.
pub(crate) fn runs(len: usize) -> impl ExactSizeIterator<Item = Range<usize>> + Send {
    (0..len.div_ceil(RUN)).map(move |run| run * RUN..len.min((run + 1) * RUN))
}

/// Sets each of `values` from its index, in parallel.
pub(crate) fn fill<V: Send>(values: &mut [V], value: impl Fn(usize) -> V + Sync) {
    parallel::for_each(values.chunks_mut(RUN).enumerate(), |(run, values)| {
        for (index, own) in (run * RUN..).zip(values) {
            *own = value(index);
        }
    });
}

/// The `value` of each index below `len`.
pub(crate) fn tabulate<V: Send + Clone + Default>(
    len: usize,
    value: impl Fn(usize) -> V + Sync,
) -> Vec<V> {
    let mut values = vec![V::default(); len];
    fill(&mut values, value);
    values
}

/// Whether every index below `len` passes the `test`.
pub(crate) fn all(len: usize, test: impl Fn(usize) -> bool + Sync) -> bool {
    !parallel::map(runs(len), |mut run| run.all(&test)).contains(&false)
}

/// Takes the next chunk's part of an array.
pub(crate) fn front<'a, V>(rest: &mut &'a mut [V], len: usize) -> &'a mut [V] {
    rest.split_off_mut(..len)
        .expect("the chunks cover the array")
}
