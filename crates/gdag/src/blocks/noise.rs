//! The standard normals that perturb the rows in a draw. Each depends on the seed and the row's node
//! alone, so a seed gives the same draw under any ordering.

use std::convert::Infallible;

use gdag_sparse::mix;
use rand::TryRng;
use rand_distr::{Distribution, StandardNormal};

/// Each node has so many numbers of a seed's stream to itself. A normal seldom takes two.
const NUMBERS_PER_NODE: u64 = 61;

#[inline(always)]
fn start(seed: u64, node: u32) -> u64 {
    seed.wrapping_add(NUMBERS_PER_NODE * u64::from(node) + 1)
}

/// The noise of up to [`LANES`](gdag_sparse::LANES) draws.
#[derive(Clone, Copy)]
pub(crate) enum Noise<'a> {
    /// A draw for each seed.
    Seeded(&'a [u64]),
    /// One draw, with this noise by node.
    Given(&'a [f64]),
}

impl Noise<'_> {
    #[inline(always)]
    pub fn draws(self) -> usize {
        match self {
            Self::Seeded(seeds) => seeds.len(),
            Self::Given(_) => 1,
        }
    }

    #[inline(always)]
    pub(super) fn get(self, draw: usize, node: u32) -> f64 {
        match self {
            Self::Seeded(seeds) => normal(mix(start(seeds[draw], node)), seeds[draw], node),
            Self::Given(values) => values[node as usize],
        }
    }

    /// The noise of each of the `nodes`. Their first bits are found beforehand, in vector lanes.
    #[inline(always)]
    pub(super) fn fill(self, draw: usize, values: &mut [f64], nodes: &[u32]) {
        let pairs = values.iter_mut().zip(nodes);
        let Self::Seeded(seeds) = self else {
            return pairs.for_each(|(value, &node)| *value = self.get(draw, node));
        };
        let seed = seeds[draw];
        for (value, &node) in pairs {
            *value = f64::from_bits(mix(start(seed, node)));
        }
        finish(values, seed, nodes);
    }
}

// In a function of its own, the loop has the registers to itself.
#[inline(never)]
fn finish(values: &mut [f64], seed: u64, nodes: &[u32]) {
    for (value, &node) in values.iter_mut().zip(nodes) {
        *value = normal(value.to_bits(), seed, node);
    }
}

#[inline(always)]
fn normal(first: u64, seed: u64, node: u32) -> f64 {
    StandardNormal.sample(&mut Stream {
        first,
        seed,
        node,
        taken: 0,
    })
}

/// A node's random bits, of which the `first` are known.
struct Stream {
    first: u64,
    seed: u64,
    node: u32,
    taken: u64,
}

impl TryRng for Stream {
    type Error = Infallible;

    #[inline(always)]
    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        self.taken += 1;
        Ok(match self.taken - 1 {
            0 => self.first,
            position => later(self.seed, self.node, position),
        })
    }

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok(self.try_next_u64()? as u32)
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        rand::rand_core::utils::fill_bytes_via_next_word(bytes, || self.try_next_u64())
    }
}

#[cold]
fn later(seed: u64, node: u32, position: u64) -> u64 {
    mix(start(seed, node).wrapping_add(position))
}
