//! The update that a finished panel sends to a tile of a later one.

use std::ops::Range;

use gdag_sparse::{LANES, Lanes, Scalar};
use gdag_symbolic::PANEL_WIDTH;
use pulp::Simd;

use crate::kernel::{Left, Product, Right, less, transpose};

/// Up to so many entries are quicker one by one than in windows.
const FEW_ENTRIES: usize = 4;

/// The rows of a finished panel that an update uses, from the first of its block on.
pub struct Contribution<'a, T> {
    pub values: &'a [T],
    pub pivots: &'a [T],
    /// Where each row lies in the target's supernode, and where the target starts in that.
    pub relative: &'a [u32],
    pub shift: u32,
    /// How many of the first rows are columns of the target.
    pub block: usize,
    /// The rows that lie in the target's tile.
    pub rows: Range<usize>,
    /// The next update's block and its width, to be fetched while this one is at work.
    pub next: (*const T, usize),
}

/// Rows of a panel from `top` on, in whole windows.
pub struct Tile<'a, T> {
    pub values: &'a mut [Lanes<T>],
    pub windows: usize,
    pub top: usize,
}

impl<T: Scalar> Contribution<'_, T> {
    /// Where a row lies in the target panel.
    #[inline(always)]
    fn position(&self, row: usize) -> usize {
        (self.relative[row] - self.shift) as usize
    }

    #[inline(always)]
    fn row(&self, row: usize) -> &[T] {
        &self.values[row * self.pivots.len()..][..self.pivots.len()]
    }

    #[inline(always)]
    fn times<'a>(
        &'a self,
        right: Right<'a, T>,
    ) -> Product<'a, T, impl Fn(usize) -> usize, impl Fn(usize) -> usize> {
        let depth = self.pivots.len();
        Product {
            left: Left {
                values: self.values,
                row: move |i| i * depth,
                depth: |k| k,
                span: depth,
            },
            right,
            depth,
        }
    }

    /// Subtracts `L D L'` from `tile`.
    #[inline(always)]
    pub fn update<S: Simd>(&self, simd: S, tile: Tile<'_, T>, packed: &mut [Lanes<T>]) {
        let Tile {
            values,
            windows,
            top,
        } = tile;
        let start_of = |row: usize| (self.position(row) - top) * windows;
        if let (&[pivot], ..=LANES) = (self.pivots, self.block) {
            for j in 0..self.block {
                let (target, scaled) = (
                    &mut values.as_flattened_mut()[self.position(j)..],
                    -self.values[j] * pivot,
                );
                for i in self.rows.start.max(j)..self.rows.end {
                    let sum = &mut target[start_of(i) * LANES];
                    *sum = sum.plus_product(self.values[i], scaled);
                }
            }
        } else if self.block * self.rows.len() <= FEW_ENTRIES && self.pivots.len() <= 2 * LANES {
            for j in 0..self.block {
                for i in self.rows.start.max(j)..self.rows.end {
                    let mut sum = T::ZERO;
                    for ((&a, &b), &pivot) in self.row(i).iter().zip(self.row(j)).zip(self.pivots) {
                        sum = sum.plus_product(a, b * pivot);
                    }
                    values.as_flattened_mut()[start_of(i) * LANES + self.position(j)] -= sum;
                }
            }
        } else {
            self.update_windows(simd, values, start_of, packed);
        }
    }

    /// Spreads the block over the windows that it touches, so that results land in whole ones.
    #[inline(always)]
    fn update_windows<S: Simd>(
        &self,
        simd: S,
        tile: &mut [Lanes<T>],
        start_of: impl Fn(usize) -> usize,
        packed: &mut [Lanes<T>],
    ) {
        let depth = self.pivots.len();
        let (mut touched, mut ends) = ([0u8; PANEL_WIDTH / LANES], [0u8; PANEL_WIDTH / LANES]);
        let (mut j, mut count) = (0, 0);
        while j < self.block {
            let (w, mut rows) = (self.position(j) / LANES, [None; LANES]);
            while j < self.block && self.position(j) / LANES == w {
                rows[self.position(j) % LANES] = Some(self.row(j));
                j += 1;
            }
            transpose(
                simd,
                rows,
                |k| self.pivots[k],
                &mut packed[count * depth..][..depth],
            );
            (touched[count], ends[count]) = (w as u8, j as u8);
            count += 1;
        }
        // Only the lower triangle of the target's diagonal block is needed.
        let windows_up_to = |row: usize| match row < self.block {
            true => {
                1 + ends[..count]
                    .iter()
                    .take_while(|&&end| usize::from(end) <= row)
                    .count()
            }
            false => count,
        };
        let ahead = |row: usize, w: usize| match row - self.rows.start {
            done if w > 0 && done < PANEL_WIDTH => {
                Some(self.next.0.wrapping_add(done * self.next.1))
            }
            _ => Some(self.values.as_ptr().wrapping_add((row + LANES) * depth)),
        };
        let place = (start_of, |w: usize| usize::from(touched[w]));
        self.times(Right::packed(packed, depth)).subtract_fetching(
            simd,
            tile,
            self.rows.clone(),
            windows_up_to,
            place,
            ahead,
        );
    }

    /// Subtracts the block times the source's `solved` right-hand sides from the target's.
    #[inline(always)]
    pub fn forward<S: Simd>(&self, simd: S, solved: &[Lanes<T>], sums: &mut [Lanes<T>]) {
        if self.block * solved.len() > FEW_ENTRIES * LANES {
            let place = (|row| self.position(row), |w| w);
            return self.times(Right::packed(solved, 0)).subtract_from(
                simd,
                sums,
                0..self.block,
                |_| 1,
                place,
            );
        }
        for j in 0..self.block {
            let sum = &mut sums[self.position(j)];
            let mut own = *sum;
            for (&entry, &solved) in self.row(j).iter().zip(solved) {
                own = less(simd, own, entry, solved);
            }
            *sum = own;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Checks one update, with the rows at every `spacing`-th position, against its definition.
    fn check<S: Simd>(simd: S, (depth, block, below): (usize, usize, usize), spacing: usize) {
        let (height, windows) = (block + below, (block * spacing).div_ceil(LANES));
        let values: Vec<f64> = (0..height * depth)
            .map(|i| (i * 7 % 13) as f64 - 6.0)
            .collect();
        let pivots: Vec<f64> = (0..depth).map(|k| k as f64 - 2.0).collect();
        let relative: Vec<u32> = (0..height).map(|row| (3 + row * spacing) as u32).collect();
        let (top, next) = (block * spacing, (values.as_ptr(), 0));
        let contribution = Contribution {
            values: &values,
            pivots: &pivots,
            relative: &relative,
            shift: 3,
            block,
            rows: block..height,
            next,
        };
        let mut tile = vec![[0.0; LANES]; below * spacing * windows];
        let mut expected = tile.clone();
        contribution.update(
            simd,
            Tile {
                values: &mut tile,
                windows,
                top,
            },
            &mut vec![[0.0; LANES]; windows * depth],
        );
        for (i, j) in (block..height).flat_map(|i| (0..block).map(move |j| (i, j))) {
            let sum: f64 = (0..depth)
                .map(|k| values[i * depth + k] * pivots[k] * values[j * depth + k])
                .sum();
            expected.as_flattened_mut()[(i * spacing - top) * windows * LANES + j * spacing] = -sum;
        }
        assert_eq!(tile, expected);
    }

    #[test]
    fn every_instruction_set_gives_the_same_update() {
        for shape in [(1, 3, 5), (5, 1, 2), (9, 11, 23), (50, 53, 61)] {
            for spacing in [1, 2] {
                check(pulp::Scalar::new(), shape, spacing);
                #[cfg(target_arch = "x86_64")]
                if let Some(avx2) = pulp::x86::V3::try_new() {
                    check(avx2, shape, spacing);
                }
                crate::kernel::with_simd!(|simd| check(simd, shape, spacing));
            }
        }
    }
}
