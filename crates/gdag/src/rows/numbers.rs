//! The numbers in the rows, copied from the model into the order of the layout.

use std::sync::OnceLock;

use gdag_sparse::{Buffer, DoubleDouble, NONE, Scalar, parallel, two_sum, vectorised};

use super::lower::Source;
use super::{Chunk, CrossNumbers, Kind, Row, Structure, fill, front, stand_in};
use crate::model::{Edge, Revision};
use crate::{Model, Result};

pub(crate) struct Numbers {
    /// The value of each of the model's slots.
    pub slots: Vec<f64>,
    /// The terms of the log density that belong to no row.
    pub log_normaliser: f64,
    /// The value of each observed node.
    pub observed: Buffer<f64>,
    /// How many normal rows are of missing observations. Such a row is `0 = 0`, with the weight 1.
    pub missing: usize,
    pub coefficients: Buffer<f64>,
    pub precisions: Buffer<f64>,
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
    /// How they do, by chunk. Only derivatives need this.
    dependences: OnceLock<Vec<Dependences>>,
}

/// The quadratic `slope d − weight d²/2` that stands for an observation's log density, where `d` is
/// its predictor less `centre`. Its row has the residual `−d`.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Site {
    pub centre: f64,
    pub slope: f64,
    pub weight: f64,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Sites<'a> {
    pub all: &'a [Site],
    /// The sum of their log densities at their centres.
    pub log_density: f64,
    /// What a negative weight is multiplied by: 1 keeps it, 0 drops it and −1 reflects it.
    pub negative: f64,
}

/// The parts of one chunk's rows that are a multiple of a slot, in the order of the rows.
pub(crate) struct Dependences {
    /// Of `−a`, by entry.
    pub coefficients: Vec<Dependence>,
    /// Of `b`, by row.
    pub targets: Vec<Dependence>,
    /// Whether no target varies, and each coefficient that does has only the one part.
    are_multiples: bool,
}

impl Dependences {
    pub fn is_empty(&self) -> bool {
        self.coefficients.is_empty() && self.targets.is_empty()
    }
}

pub(crate) struct Dependence {
    pub index: u32,
    pub slot: u32,
    pub multiple: f64,
}

/// The numbers of one chunk.
#[derive(Clone, Copy)]
pub(crate) struct ChunkNumbers<'a> {
    pub nodes: &'a [u32],
    pub columns: &'a [u32],
    pub coefficients: &'a [f64],
    pub precisions: &'a [f64],
    pub scales: &'a [u32],
    pub slots: &'a [f64],
    targets: &'a [f64],
    target_rests: &'a [f64],
    sites: Sites<'a>,
    first_site: usize,
}

impl ChunkNumbers<'_> {
    /// The row's place among the chunk's sites, if it is one.
    #[inline(always)]
    pub fn site_index(&self, row: Row) -> Option<usize> {
        (row.kind == Kind::Site).then(|| row.index - self.first_site)
    }

    #[inline(always)]
    fn site(&self, row: Row) -> Option<&Site> {
        self.site_index(row).map(|index| &self.sites.all[index])
    }

    #[inline(always)]
    fn site_weight(&self, site: &Site) -> f64 {
        site.weight.max(self.sites.negative * site.weight)
    }

    #[inline(always)]
    pub fn weight(&self, row: Row) -> f64 {
        match self.site(row) {
            Some(site) => self.site_weight(site),
            None => self.precisions[row.index] * self.slots[self.scales[row.index] as usize],
        }
    }

    #[inline(always)]
    pub fn fill_weights(&self, weights: &mut [f64]) {
        let rows = self.precisions.iter().zip(self.scales);
        for (weight, (precision, &scale)) in weights.iter_mut().zip(rows) {
            *weight = precision * self.slots[scale as usize];
        }
        for (weight, site) in weights[self.first_site..].iter_mut().zip(self.sites.all) {
            *weight = self.site_weight(site);
        }
    }

    #[inline(always)]
    pub fn slope(&self, row: Row) -> f64 {
        self.site(row).map_or(0.0, |site| site.slope)
    }

    #[inline(always)]
    pub fn target<T: Scalar>(&self, row: Row) -> T {
        match self.site(row) {
            Some(site) => self.offset::<T>(row) - T::from(site.centre),
            None => self.offset(row),
        }
    }

    /// The target without a site's centre, which leaves the known part of its predictor.
    #[inline(always)]
    pub fn offset<T: Scalar>(&self, row: Row) -> T {
        let mut target = DoubleDouble::from_f64(self.targets[row.index]);
        if T::ROUNDOFF < f64::ROUNDOFF {
            target.1 = self.target_rests[row.index];
        }
        T::nearest(target)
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
            missing: 0,
            coefficients: Buffer::zeroed(structure.layout.columns.len())?,
            precisions: Buffer::zeroed(rows)?,
            scales: Buffer::zeroed(rows)?,
            targets: Buffer::zeroed(rows)?,
            target_rests: Buffer::zeroed(rows)?,
            cross: CrossNumbers::default(),
            revision: None,
            varying: false,
            dependences: OnceLock::new(),
        })
    }

    #[inline(always)]
    pub fn of<'a>(
        &'a self,
        structure: &'a Structure,
        chunk: &Chunk,
        sites: Sites<'a>,
    ) -> ChunkNumbers<'a> {
        ChunkNumbers {
            nodes: &structure.layout.nodes[chunk.rows.clone()],
            columns: &structure.layout.columns[chunk.entries.clone()],
            coefficients: &self.coefficients[chunk.entries.clone()],
            precisions: &self.precisions[chunk.rows.clone()],
            scales: &self.scales[chunk.rows.clone()],
            slots: &self.slots,
            targets: &self.targets[chunk.rows.clone()],
            target_rests: &self.target_rests[chunk.rows.clone()],
            sites: Sites {
                all: &sites.all[chunk.sites.clone()],
                ..sites
            },
            first_site: chunk.rows_before(Kind::Site),
        }
    }

    /// Brings the numbers up to date with the slots, and with a model that the structure fits. The
    /// stand-ins are then still to be [chosen](Self::choose_stand_ins).
    pub fn update(&mut self, structure: &Structure, model: &Model) -> Result<()> {
        self.log_normaliser = model.log_normaliser(&self.slots)?;
        if self.revision != Some(model.revision()) {
            model.check_missing()?;
            self.dependences.take();
            fill(&mut self.observed, |node| model.nodes[node].value);
            self.missing = self.copy(structure, model) + self.cross.sum(&structure.cross, model);
            self.revision = Some(model.revision());
        } else if self.varying && !self.rescale(structure) {
            self.copy(structure, model);
        }
        self.cross.scale(&structure.cross, &self.slots);
        Ok(())
    }

    pub fn choose_stand_ins(&mut self, structure: &Structure, sites: Sites<'_>) {
        stand_in::choose(structure, self, sites);
    }

    /// Gives all random rows the same influence, and all rows the target 0. That keeps a singular
    /// model singular, and cures one that is only ill-conditioned by its weights. Returns such sites.
    pub fn equilibrate(&mut self, structure: &Structure, model: &Model) -> Vec<Site> {
        self.revision = None;
        self.cross.equilibrate(&structure.cross, model);
        self.targets.fill(0.0);
        self.target_rests.fill(0.0);
        let mut sites = Vec::new();
        for chunk in &structure.layout.chunks {
            for row in chunk.rows_of(..Kind::Exact) {
                let coefficients = row.of(&self.coefficients[chunk.entries.clone()]);
                let size: f64 = coefficients.iter().map(|a| a * a).sum();
                let weight = if size.is_normal() { size.recip() } else { 1.0 };
                let index = chunk.rows.start + row.index;
                (self.precisions[index], self.scales[index]) = (weight, 0);
                sites.extend((row.kind == Kind::Site).then_some(Site {
                    weight,
                    ..Site::default()
                }));
            }
        }
        sites
    }

    /// The dependences of each chunk, which must have been [traced](Self::trace).
    pub fn dependences(&self) -> &[Dependences] {
        self.dependences.get().expect("the rows were traced")
    }

    /// Finds how the rows depend on the slots, unless that is known.
    pub fn trace(&self, structure: &Structure, model: &Model) {
        if self.dependences.get().is_some() {
            return;
        }
        let layout = &structure.layout;
        let all = parallel::map(layout.chunks.iter(), |chunk| {
            let (mut coefficients, mut targets, mut entry) = (Vec::new(), Vec::new(), 0);
            let mut are_multiples = true;
            let varying = |index: usize, first: u32, is_known: bool| {
                let edges = structure.edges(first).map(|edge| &model.edges[edge]);
                edges
                    .filter(|edge| edge.slot != 0)
                    .map(move |edge| Dependence {
                        index: index as u32,
                        slot: edge.slot,
                        multiple: edge.coefficient
                            * if is_known {
                                model.known(edge.parent)
                            } else {
                                1.0
                            },
                    })
            };
            for row in chunk.rows_of(..).take_while(|_| self.varying) {
                let index = chunk.rows.start + row.index;
                if !model.nodes[layout.nodes[index] as usize].is_missing() || row.kind.is_exact() {
                    for (p, &source) in row
                        .of(&layout.sources[chunk.entries.clone()])
                        .iter()
                        .enumerate()
                    {
                        let first = Source(source).edge().unwrap_or(NONE);
                        let before = coefficients.len();
                        coefficients.extend(varying(entry + p, first, false));
                        are_multiples &=
                            before == coefficients.len() || structure.edges(first).nth(1).is_none();
                    }
                    targets.extend(varying(row.index, layout.constants[index], true));
                }
                entry += row.len;
            }
            Dependences {
                are_multiples: are_multiples && targets.is_empty(),
                coefficients,
                targets,
            }
        });
        // Another thread may have been quicker, with the same result.
        let _ = self.dependences.set(all);
    }

    /// Sets only the coefficients that vary, if each is known to be a multiple of one slot. That spares
    /// reading the model's edges, which lie in another order.
    fn rescale(&mut self, structure: &Structure) -> bool {
        let layout = &structure.layout;
        let all = self
            .dependences
            .get()
            .filter(|all| layout.exact.is_empty() && all.iter().all(|own| own.are_multiples));
        let Some(all) = all else { return false };
        let mut rest = &mut self.coefficients[..];
        let parts = layout
            .chunks
            .iter()
            .map(|chunk| front(&mut rest, chunk.entries.len()));
        parallel::for_each(parts.zip(all), |(coefficients, own)| {
            for of in &own.coefficients {
                coefficients[of.index as usize] = -of.multiple * self.slots[of.slot as usize];
            }
        });
        true
    }

    /// Returns the number of normal rows that are missing.
    fn copy(&mut self, structure: &Structure, model: &Model) -> usize {
        let mut rest = Copied {
            coefficients: &mut self.coefficients,
            precisions: &mut self.precisions,
            scales: &mut self.scales,
            targets: &mut self.targets,
            target_rests: &mut self.target_rests,
        };
        let chunks = structure.layout.chunks.iter();
        let parts = chunks.clone().map(|chunk| Copied {
            coefficients: front(&mut rest.coefficients, chunk.entries.len()),
            precisions: front(&mut rest.precisions, chunk.rows.len()),
            scales: front(&mut rest.scales, chunk.rows.len()),
            targets: front(&mut rest.targets, chunk.rows.len()),
            target_rests: front(&mut rest.target_rests, chunk.rows.len()),
        });
        let found = parallel::map(parts.zip(chunks), |(mut part, chunk)| {
            let varying = vectorised(
                #[inline(always)]
                || {
                    part.copy_coefficients(structure, chunk, model, &self.slots)
                        | part.copy_rows(structure, chunk, model, &self.slots)
                },
            );
            (varying, part.drop_missing(structure, chunk, model))
        });
        self.varying = found.iter().any(|found| found.0);
        found.iter().map(|found| found.1).sum()
    }
}

impl Copied<'_> {
    /// Returns whether it met a parameter.
    #[inline(always)]
    fn copy_coefficients(
        &mut self,
        structure: &Structure,
        chunk: &Chunk,
        model: &Model,
        slots: &[f64],
    ) -> bool {
        let (sources, mut varying) = (&structure.layout.sources[chunk.entries.clone()], false);
        for (a, &source) in self.coefficients.iter_mut().zip(sources) {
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

    /// Returns whether it met a parameter.
    #[inline(always)]
    fn copy_rows(
        &mut self,
        structure: &Structure,
        chunk: &Chunk,
        model: &Model,
        slots: &[f64],
    ) -> bool {
        let (all, mut varying) = (&model.nodes[..], false);
        // Local copies stay in registers.
        let (precisions, scales) = (&mut *self.precisions, &mut *self.scales);
        let (targets, target_rests) = (&mut *self.targets, &mut *self.target_rests);
        let nodes = &structure.layout.nodes[chunk.rows.clone()];
        let constants = &structure.layout.constants[chunk.rows.clone()];
        for Row { kind, index, .. } in chunk.rows_of(..) {
            let node = &all[nodes[index] as usize];
            (precisions[index], scales[index]) = match kind {
                Kind::Random => (node.precision, node.scale),
                Kind::Multiplier => (-1.0, 0),
                _ => (1.0, 0),
            };
            let mut target = DoubleDouble::ZERO;
            (target.0, target.1) = match kind {
                Kind::Random | Kind::Exact => two_sum(node.intercept, -node.value),
                Kind::Site => (node.intercept, 0.0),
                Kind::PartialSum | Kind::Multiplier => (0.0, 0.0),
            };
            for edge in structure.edges(constants[index]) {
                let edge = &model.edges[edge];
                varying |= edge.slot != 0;
                let known = model.known(edge.parent);
                target = target.plus_product(edge.value(slots).into(), known.into());
            }
            (targets[index], target_rests[index]) = (target.0, target.1);
        }
        varying
    }

    /// Empties the rows of missing observations, and counts the normal ones.
    fn drop_missing(&mut self, structure: &Structure, chunk: &Chunk, model: &Model) -> usize {
        let (nodes, mut count, mut end) = (&structure.layout.nodes[chunk.rows.clone()], 0, 0);
        for row in chunk
            .rows_of(..Kind::Exact)
            .take_while(|_| model.has_missing())
        {
            end += row.len;
            if model.nodes[nodes[row.index] as usize].is_missing() {
                self.coefficients[end - row.len..end].fill(0.0);
                (self.precisions[row.index], self.scales[row.index]) = (1.0, 0);
                (self.targets[row.index], self.target_rests[row.index]) = (0.0, 0.0);
                count += usize::from(row.kind == Kind::Random);
            }
        }
        count
    }
}
