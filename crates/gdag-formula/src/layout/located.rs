//! Rows to predict in a product: weighted sums of its values, plus noise that no data bear on.
//!
//! Along each axis a new value is `m + e`, where `m` is a sum of held values and `e` is noise of
//! variance `d`. If its whole prior variance is `v`, the product's noise has the variance
//! `Π v − Π (v − d)`. So a new place at one time needs only the old places at that time.

use gdag::components::Extension;
use gdag::{Expression, Model, Sd, Solver};

use super::product::Product;
use super::{Layout, Marginal, Site, independent};
use crate::frame::Factor;
use crate::{Frame, Result};

/// Where some rows lie in a product, whatever its parameters are.
#[derive(Debug)]
pub(crate) struct Located {
    /// The piece of each row. New groups count on from the last.
    pub(super) pieces: Vec<u32>,
    /// For each layout, the distinct sites of each piece in turn.
    pub(super) axes: Vec<Factor<(u32, Site)>>,
    /// The values that need no parameter.
    pub held: Tables,
}

/// For each layout and each of its distinct sites, the value there and its prior variance.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tables(Vec<Vec<Option<(Extension, f64)>>>);

impl Product {
    pub fn locate(&self, frame: &Frame, notes: &mut Vec<String>) -> Result<Located> {
        let pieces = match &self.groups {
            None => vec![0; frame.len()],
            Some(groups) => groups.locate(frame, notes)?,
        };
        let (mut axes, mut held) = (Vec::new(), Vec::new());
        for (axis, layout) in self.layouts.iter().enumerate() {
            let sites = pieces.iter().zip(layout.sites(frame, notes)?);
            let keys =
                Factor::of_keys(sites.map(|(&piece, site)| Some((piece, site.map(f64::to_bits)))));
            let keys = keys.sorted_by(|a, b| a.0.cmp(&b.0));
            let keys = keys.relabelled(|(piece, bits)| (*piece, bits.map(f64::from_bits)));
            let value = |(piece, site): &(u32, Site)| {
                let weights = self.pieces.get(*piece as usize)?.layouts[axis].weights(site)?;
                let variance = 0.0;
                Some((Extension { weights, variance }, f64::NAN))
            };
            held.push(keys.levels.iter().map(value).collect());
            axes.push(keys);
        }
        let held = Tables(held);
        Ok(Located { pieces, axes, held })
    }

    /// Completes the tables of `located` for these `values` of the model's parameters.
    pub fn extend(&self, located: &Located, values: &[f64]) -> Result<Tables> {
        let mut tables = located.held.0.clone();
        let is_held = Vec::from_iter(tables.iter().map(|own| own.iter().all(Option::is_some)));
        for (axis, (table, keys)) in tables.iter_mut().zip(&located.axes).enumerate() {
            let lacking = Vec::from_iter((0..table.len()).filter(|&key| table[key].is_none()));
            let piece = |key: usize| keys.levels[key].0.min(self.pieces.len() as u32);
            for own in lacking.chunk_by(|&a, &b| piece(a) == piece(b)) {
                let sites = Vec::from_iter(own.iter().map(|&key| keys.levels[key].1));
                let found = values_at(self.layout(keys.levels[own[0]].0, axis), &sites, values)?;
                for (&key, extension) in own.iter().zip(found) {
                    table[key] = extension.map(|own| (own, f64::NAN));
                }
            }
            let is_needed = self.groups.is_some()
                || (0..is_held.len()).any(|other| other != axis && !is_held[other]);
            if is_needed {
                add_variances(&*self.layouts[axis], table, values)?;
            }
            for (value, key) in table.iter_mut().zip(&keys.levels) {
                if let (Some((extension, variance)), None) =
                    (value, self.pieces.get(key.0 as usize))
                {
                    *extension = independent(*variance);
                }
            }
        }
        Ok(Tables(tables))
    }

    /// The variance of the noise in `row`, or why the row has no value.
    pub fn noise(
        &self,
        located: &Located,
        tables: &Tables,
        row: usize,
    ) -> std::result::Result<f64, String> {
        // The variances of the noise and of the held part, over the axes so far.
        let (mut noise, mut held) = (0.0, 1.0);
        let times = |a: f64, b: f64| if a == 0.0 || b == 0.0 { 0.0 } else { a * b };
        for (axis, layout) in self.layouts.iter().enumerate() {
            let (own, variance) = located
                .value(tables, axis, row)
                .ok_or_else(|| layout.reach())?;
            noise = times(noise, *variance) + times(held, own.variance);
            held = times(held, variance - own.variance);
        }
        match noise.is_finite() {
            true => Ok(noise),
            false => Err(super::UNDETERMINED.into()),
        }
    }

    /// The offsets and the weights of the values in `row`.
    pub fn weights(&self, located: &Located, tables: &Tables, row: usize) -> Vec<(usize, f64)> {
        let Some(piece) = self.pieces.get(located.pieces[row] as usize) else {
            return Vec::new();
        };
        let factors = piece.layouts.iter().enumerate().map(|(axis, layout)| {
            let own = located.value(tables, axis, row);
            (own.map_or(&[][..], |own| &own.0.weights), layout.len())
        });
        let mut product = super::kronecker(factors);
        product.iter_mut().for_each(|entry| entry.0 += piece.first);
        product
    }

    /// A new group is measured against the whole layout.
    pub(super) fn layout(&self, piece: u32, axis: usize) -> &dyn Layout {
        let piece = self.pieces.get(piece as usize);
        &*piece.map_or(&self.layouts, |piece| &piece.layouts)[axis]
    }
}

impl Tables {
    pub(super) fn at(&self, axis: usize, key: u32) -> Option<&(Extension, f64)> {
        self.0[axis][key as usize].as_ref()
    }
}

impl Located {
    fn value<'a>(
        &self,
        tables: &'a Tables,
        axis: usize,
        row: usize,
    ) -> Option<&'a (Extension, f64)> {
        tables.at(axis, self.axes[axis].codes[row])
    }
}

/// The values at `sites`, held or not.
fn values_at(
    layout: &dyn Layout,
    sites: &[Site],
    values: &[f64],
) -> Result<Vec<Option<Extension>>> {
    let held = Vec::from_iter(sites.iter().map(|site| layout.weights(site)));
    let beyond = sites.iter().zip(&held).filter(|pair| pair.1.is_none());
    let mut beyond = layout
        .extend(&Vec::from_iter(beyond.map(|pair| *pair.0)), values)?
        .into_iter();
    let value = |weights: Option<Vec<_>>| match weights {
        Some(weights) => Some(Extension {
            weights,
            variance: 0.0,
        }),
        None => beyond.next().flatten(),
    };
    Ok(held.into_iter().map(value).collect())
}

/// Gives each value in `table` its prior variance.
fn add_variances(
    layout: &dyn Layout,
    table: &mut [Option<(Extension, f64)>],
    values: &[f64],
) -> Result<()> {
    let mut known = Vec::from_iter(table.iter_mut().flatten());
    let variances = match layout.marginal() {
        Marginal::Unit => vec![1.0; known.len()],
        Marginal::Infinite => vec![f64::INFINITY; known.len()],
        Marginal::Varying => {
            let (mut model, mut solver) = (Model::new(), Solver::new());
            let process = layout.process(&mut model, &|own| values[own.index()].into())?;
            let field = model.field("prior", &process, Sd(1.0))?;
            let sum = |index: usize| -> Expression {
                let weights = known[index].0.weights.iter();
                weights
                    .map(|&(offset, weight)| weight * field[offset])
                    .sum()
            };
            let held = solver.posterior(&model)?.variances_of(known.len(), sum)?;
            held.iter()
                .zip(&known)
                .map(|(held, own)| held + own.0.variance)
                .collect()
        }
    };
    (known.iter_mut().zip(variances)).for_each(|(own, variance)| own.1 = variance);
    Ok(())
}
