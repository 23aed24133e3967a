//! The numbers in the rows, copied from the model into the order of the layout.

use gdag_sparse::{Buffer, DoubleDouble, NONE, Scalar, log_product, vectorised};
use rayon::prelude::*;

use super::{Chunk, CrossNumbers, Kind, RUN, Row, Source, Structure, front, stand_in};
use crate::model::{CONSTANT, Edge, Revision};
use crate::{Model, Result};

pub(crate) struct Numbers {
    /// The value of each of the model's slots.
    pub slots: Vec<f64>,
    /// The terms of the log density that belong to no row.
    pub log_normaliser: f64,
    /// The value of each observed node.
    pub observed: Buffer<f64>,
    pub(super) coefficients: Buffer<f64>,
    pub(super) precisions: Buffer<f64>,
    /// The slot that scales each precision. A change of weights alone then needs no copying.
    scales: Buffer<u32>,
    pub(super) targets: Buffer<f64>,
    /// What rounding each target lost, which matters when observed values are large.
    target_rests: Buffer<f64>,
    pub cross: CrossNumbers,
    /// The model that was copied.
    pub revision: Option<Revision>,
    /// Whether any coefficient or target depends on the parameters.
    varying: bool,
}

/// The numbers of one chunk.
#[derive(Clone, Copy)]
pub(crate) struct ChunkNumbers<'a> {
    pub nodes: &'a [u32],
    pub columns: &'a [u32],
    pub coefficients: &'a [f64],
    pub precisions: &'a [f64],
    pub scales: &'a [u32],
    targets: &'a [f64],
    target_rests: &'a [f64],
    slots: &'a [f64],
}

impl ChunkNumbers<'_> {
    #[inline(always)]
    pub fn weight(&self, row: Row) -> f64 {
        self.precisions[row.index] * self.slots[self.scales[row.index] as usize]
    }

    /// The weight of each row.
    #[inline(always)]
    pub fn weights(&self) -> impl Iterator<Item = f64> {
        self.precisions
            .iter()
            .zip(self.scales)
            .map(|(precision, &scale)| precision * self.slots[scale as usize])
    }

    #[inline(always)]
    pub fn target<T: Scalar>(&self, row: Row) -> T {
        let mut target = DoubleDouble::from_f64(self.targets[row.index]);
        if T::ROUNDOFF < f64::ROUNDOFF {
            target.1 = self.target_rests[row.index];
        }
        T::nearest(target)
    }

    /// `a'x − b`.
    #[inline(always)]
    pub fn residual<T: Scalar>(&self, row: Row, x: impl Fn(usize) -> T) -> T {
        let mut residual = -self.target::<T>(row);
        for (&a, &column) in row.of(self.coefficients).iter().zip(row.of(self.columns)) {
            residual = residual.plus_product(T::from(a), x(column as usize));
        }
        residual
    }
}

/// One chunk's part of the arrays that are copied.
struct Copied<'a> {
    coefficients: &'a mut [f64],
    precisions: &'a mut [f64],
    scales: &'a mut [u32],
    targets: &'a mut [f64],
    target_rests: &'a mut [f64],
}

impl Numbers {
    pub fn new(structure: &Structure) -> Result<Self> {
        let rows = structure.layout.nodes.len();
        Ok(Self {
            slots: Vec::new(),
            log_normaliser: 0.0,
            observed: Buffer::zeroed(structure.column_of.len())?,
            coefficients: Buffer::zeroed(structure.layout.columns.len())?,
            precisions: Buffer::zeroed(rows)?,
            scales: Buffer::zeroed(rows)?,
            targets: Buffer::zeroed(rows)?,
            target_rests: Buffer::zeroed(rows)?,
            cross: CrossNumbers::default(),
            revision: None,
            varying: false,
        })
    }

    #[inline(always)]
    pub fn of<'a>(&'a self, structure: &'a Structure, chunk: &Chunk) -> ChunkNumbers<'a> {
        ChunkNumbers {
            nodes: &structure.layout.nodes[chunk.rows.clone()],
            columns: &structure.layout.columns[chunk.entries.clone()],
            coefficients: &self.coefficients[chunk.entries.clone()],
            precisions: &self.precisions[chunk.rows.clone()],
            scales: &self.scales[chunk.rows.clone()],
            targets: &self.targets[chunk.rows.clone()],
            target_rests: &self.target_rests[chunk.rows.clone()],
            slots: &self.slots,
        }
    }

    /// Whether any coefficient or target depends on the parameters.
    pub fn is_varying(&self) -> bool {
        self.varying
    }

    /// What the scaling of the multipliers adds to the log determinant.
    pub fn log_stand_ins(&self, structure: &Structure) -> f64 {
        let stand_ins: Vec<f64> = structure
            .layout
            .exact
            .iter()
            .map(|row| self.precisions[row.index])
            .collect();
        log_product(&stand_ins, |weight| weight)
    }

    /// Brings the numbers up to date with a model that the structure fits.
    pub fn update(
        &mut self,
        structure: &Structure,
        model: &Model,
        parameters: &[f64],
    ) -> Result<()> {
        model.evaluate(parameters, &mut self.slots)?;
        self.log_normaliser = model.log_normaliser(&self.slots)?;
        if self.revision != Some(model.revision()) {
            let observed = self
                .observed
                .par_iter_mut()
                .zip(&model.nodes)
                .with_min_len(RUN);
            observed.for_each(|(value, node)| *value = node.value);
            self.copy(structure, model);
            self.cross.sum(&structure.cross, model);
            self.revision = Some(model.revision());
        } else if self.varying {
            self.copy(structure, model);
        }
        self.cross.scale(&structure.cross, &self.slots);
        stand_in::choose(structure, self);
        Ok(())
    }

    /// Gives all random rows the same influence, and all rows the target 0. That keeps a singular
    /// model singular, and cures one that is only ill-conditioned by its weights.
    pub fn equilibrate(&mut self, structure: &Structure, model: &Model) {
        self.revision = None;
        self.cross.equilibrate(&structure.cross, model);
        self.targets.fill(0.0);
        self.target_rests.fill(0.0);
        for chunk in &structure.layout.chunks {
            chunk.for_each_row(|row| {
                let size: f64 = row
                    .of(&self.coefficients[chunk.entries.clone()])
                    .iter()
                    .map(|a| a * a)
                    .sum();
                if row.kind == Kind::Random && size.is_normal() {
                    self.precisions[chunk.rows.start + row.index] = size.recip();
                    self.scales[chunk.rows.start + row.index] = 0;
                }
            });
        }
        stand_in::choose(structure, self);
    }

    fn copy(&mut self, structure: &Structure, model: &Model) {
        let mut rest = Copied {
            coefficients: &mut self.coefficients,
            precisions: &mut self.precisions,
            scales: &mut self.scales,
            targets: &mut self.targets,
            target_rests: &mut self.target_rests,
        };
        let part = |chunk: &Chunk| Copied {
            coefficients: front(&mut rest.coefficients, chunk.entries.len()),
            precisions: front(&mut rest.precisions, chunk.rows.len()),
            scales: front(&mut rest.scales, chunk.rows.len()),
            targets: front(&mut rest.targets, chunk.rows.len()),
            target_rests: front(&mut rest.target_rests, chunk.rows.len()),
        };
        let parts: Vec<_> = structure.layout.chunks.iter().map(part).collect();
        let copy = |(mut part, chunk): (Copied<'_>, &Chunk)| {
            vectorised(
                #[inline(always)]
                || {
                    part.copy_coefficients(structure, chunk, model, &self.slots)
                        | part.copy_rows(structure, chunk, model, &self.slots)
                },
            )
        };
        self.varying = parts
            .into_par_iter()
            .zip(&structure.layout.chunks)
            .map(copy)
            .reduce(|| false, |a, b| a | b);
    }
}

/// Each method returns whether it met a parameter.
impl Copied<'_> {
    #[inline(always)]
    fn copy_coefficients(
        &mut self,
        structure: &Structure,
        chunk: &Chunk,
        model: &Model,
        slots: &[f64],
    ) -> bool {
        let mut varying = false;
        for (a, &source) in self
            .coefficients
            .iter_mut()
            .zip(&structure.layout.sources[chunk.entries.clone()])
        {
            *a = match Source(source).edge() {
                None if Source(source) == Source::ONE => 1.0,
                None => -1.0,
                Some(first) => {
                    // Repeated parents may cancel, so their sum is rounded only once.
                    let mut edges = structure.edges(first).map(|edge| &model.edges[edge]);
                    let mut term = |edge: &Edge| {
                        varying |= edge.slot != 0;
                        DoubleDouble::from_f64(-edge.value(slots))
                    };
                    let sum = edges.next().map_or(DoubleDouble::ZERO, &mut term);
                    edges.fold(sum, |sum, edge| sum.add_accurate(term(edge))).0
                }
            };
        }
        varying
    }

    #[inline(always)]
    fn copy_rows(
        &mut self,
        structure: &Structure,
        chunk: &Chunk,
        model: &Model,
        slots: &[f64],
    ) -> bool {
        let (layout, all, mut varying) = (&structure.layout, &model.nodes[..], false);
        let Copied {
            precisions,
            scales,
            targets,
            target_rests,
            ..
        } = self;
        let (precisions, scales, targets, target_rests) = (
            &mut **precisions,
            &mut **scales,
            &mut **targets,
            &mut **target_rests,
        );
        let (nodes, constants) = (
            &layout.nodes[chunk.rows.clone()],
            &layout.constants[chunk.rows.clone()],
        );
        chunk.for_each_row(
            #[inline(always)]
            |Row { kind, index, .. }| {
                let node = &all[nodes[index] as usize];
                (precisions[index], scales[index]) = match kind {
                    Kind::Random => (node.precision, node.scale),
                    Kind::Exact | Kind::PartialSum => (1.0, 0),
                    Kind::Multiplier => (-1.0, 0),
                };
                let mut target = DoubleDouble::ZERO;
                if matches!(kind, Kind::Random | Kind::Exact) {
                    (target.0, target.1) = gdag_sparse::two_sum(node.intercept, -node.value);
                }
                if constants[index] != NONE {
                    for edge in structure
                        .edges(constants[index])
                        .map(|edge| &model.edges[edge])
                    {
                        varying |= edge.slot != 0;
                        target = target.plus_product(
                            edge.value(slots).into(),
                            model.known(edge.parent).into(),
                        );
                    }
                }
                (targets[index], target_rests[index]) = (target.0, target.1);
            },
        );
        varying
    }
}

impl Model {
    /// The value of an observed parent, or 1 for a constant.
    #[inline]
    pub(crate) fn known(&self, parent: u32) -> f64 {
        if parent == CONSTANT {
            1.0
        } else {
            self.nodes[parent as usize].value
        }
    }
}
