//! The noise of rows to predict, jointly.
//!
//! That noise is what is left of a new value after its weighted sum of held ones. It does not depend
//! on the data, so the same difference in a draw from the prior is a draw of it: conditioning by
//! kriging (Journel and Huijbregts, 1978). The prior needs only the values that the rows mention.

use gdag::components::Process;
use gdag::{Expression, Model, Sd};

use super::product::Product;
use super::{Located, Tables};
use crate::Result;
use crate::frame::Factor;

/// Offsets in a process, with their weights.
type Weights = Vec<(usize, f64)>;

/// One axis of a prior.
struct Cover {
    process: Process,
    /// For each row, its value and the part of that which is held.
    rows: Factor<[Weights; 2]>,
}

impl Product {
    /// The noise of each of these `rows` at unit scale, in nodes that it adds to `model`.
    pub fn joint_noise(
        &self,
        located: &Located,
        tables: &Tables,
        values: &[f64],
        rows: &[usize],
        model: &mut Model,
    ) -> Result<Vec<Expression>> {
        let mut order = Vec::from_iter(0..rows.len());
        order.sort_by_key(|&index| located.pieces[rows[index]]);
        let mut sums = vec![Expression::new(); rows.len()];
        for piece in order.chunk_by(|&a, &b| located.pieces[rows[a]] == located.pieces[rows[b]]) {
            let own = Vec::from_iter(piece.iter().map(|&index| rows[index]));
            let covers = (0..self.layouts.len())
                .map(|axis| self.cover(axis, located, tables, values, &own, model));
            let covers = covers.collect::<Result<Vec<_>>>()?;
            let process = (covers[1..].iter())
                .fold(covers[0].process.clone(), |all, own| all.by(&own.process));
            let field = model.field("new values", &process, Sd(1.0))?;
            for (row, &index) in piece.iter().enumerate() {
                for (side, sign) in [1.0, -1.0].into_iter().enumerate() {
                    let factors = covers.iter().map(|cover| {
                        let weights = &cover.rows.levels[cover.rows.codes[row] as usize][side];
                        (&weights[..], cover.process.shape().into_iter().product())
                    });
                    for (offset, weight) in super::kronecker(factors) {
                        sums[index] += sign * weight * field[offset];
                    }
                }
            }
        }
        Ok(sums)
    }

    /// The prior along `axis` of some `rows` of one piece.
    fn cover(
        &self,
        axis: usize,
        located: &Located,
        tables: &Tables,
        values: &[f64],
        rows: &[usize],
        model: &mut Model,
    ) -> Result<Cover> {
        let (layout, keys) = (
            self.layout(located.pieces[rows[0]], axis),
            &located.axes[axis],
        );
        let used = Factor::of_keys(rows.iter().map(|&row| Some(keys.codes[row])));
        let (mut held, mut sites, mut parts) = (Vec::new(), Vec::new(), Vec::new());
        for &key in &used.levels {
            let site = keys.levels[key as usize].1;
            let known = tables
                .at(axis, key)
                .map_or(Vec::new(), |own| own.0.weights.clone());
            let whole = layout.weights(&site);
            held.extend(
                known
                    .iter()
                    .chain(whole.iter().flatten())
                    .map(|entry| entry.0),
            );
            sites.extend(whole.is_none().then_some(site));
            parts.push((whole, known));
        }
        held.sort_unstable();
        held.dedup();
        let (process, offsets) = layout.covering(&held, &sites, model, values)?;
        let mut new = offsets[held.len()..].iter();
        let moved = |weights: Weights| -> Weights {
            let offset = |at| offsets[held.partition_point(|&own| own < at)];
            weights
                .into_iter()
                .map(|(at, weight)| (offset(at), weight))
                .collect()
        };
        let both = |(whole, known): (Option<Weights>, Weights)| {
            let value =
                whole.map_or_else(|| Vec::from_iter(new.next().map(|&at| (at, 1.0))), moved);
            [value, moved(known)]
        };
        let rows = Factor {
            levels: parts.into_iter().map(both).collect(),
            codes: used.codes,
        };
        Ok(Cover { process, rows })
    }
}
