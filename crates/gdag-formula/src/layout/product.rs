//! Separable products of layouts, which hold only the cells that their rows need.

use std::sync::Arc;

use gdag::Model;
use gdag::components::Process;

use super::{Coordinate, Dimension, Groups, Layout, Placed, Placement, Values};
use crate::design::ByRow;
use crate::formula::FieldTerm;
use crate::{Frame, Result};

/// A field may always have this many cells, or else so many for each row.
const ALWAYS_ALLOWED: usize = 5_000_000;
const MOST_PER_ROW: usize = 20;

/// An array of up to so many cells is kept whole, however few of them have a row.
const SMALL: usize = 2_000;

/// One array, or an array for each of some independent groups.
#[derive(Debug)]
pub(crate) struct Product {
    /// The groups, if each has a piece of its own. They are then not among the layouts.
    pub(super) groups: Option<Groups>,
    pub(super) layouts: Vec<Arc<dyn Layout>>,
    pub(super) pieces: Vec<Piece>,
}

#[derive(Debug)]
pub(super) struct Piece {
    /// The offset of its first value among all.
    pub first: usize,
    pub layouts: Vec<Arc<dyn Layout>>,
}

fn size<'a>(layouts: impl IntoIterator<Item = &'a Arc<dyn Layout>>) -> usize {
    (layouts.into_iter()).fold(1, |size, layout| layout.len().saturating_mul(size))
}

impl Piece {
    fn new(first: usize, factors: Vec<Placed>) -> (Self, Placement) {
        let mut placements = factors.iter().map(|(layout, own)| (own, layout.len()));
        let (start, _) = placements.next().expect("a field has a process");
        let placement = placements.fold(start.clone(), |all, (own, len)| all.by(own, len));
        let layouts = factors.into_iter().map(|factor| factor.0).collect();
        (Self { first, layouts }, placement)
    }
}

impl Product {
    /// From the `factors` of `term`, each placed by itself.
    pub fn place(
        term: &FieldTerm,
        factors: Vec<Placed>,
        frame: &Frame,
    ) -> Result<(Self, Placement)> {
        let whole = size(factors.iter().map(|factor| &factor.0));
        let most = ALWAYS_ALLOWED
            .max(MOST_PER_ROW * frame.len())
            .min(u32::MAX as usize);
        if whole > SMALL
            && let Some(ragged) = Self::by_group(term, &factors, frame, most.min(whole / 2))?
        {
            return Ok(ragged);
        }
        if whole > most {
            let extents = Vec::from_iter(factors.iter().map(|own| own.0.len().to_string()));
            return Err(term.processes[0].syntax.error(format!(
                "this field would have {} cells for only {} rows; \
                 use coarser coordinates, or `matern` for scattered points",
                extents.join(" × "),
                frame.len()
            )));
        }
        let (piece, placement) = Piece::new(0, factors);
        let product = Self {
            groups: None,
            layouts: piece.layouts.clone(),
            pieces: vec![piece],
        };
        Ok((product, placement))
    }

    /// The product with a piece for each independent group, if that has `most` cells at most.
    fn by_group(
        term: &FieldTerm,
        factors: &[Placed],
        frame: &Frame,
        most: usize,
    ) -> Result<Option<(Self, Placement)>> {
        let (mut syntax, mut others) = (Vec::new(), Vec::new());
        for (process, factor) in term.processes.iter().zip(factors) {
            match process.independent_groups() {
                Some(groups) => syntax.extend_from_slice(groups),
                None => others.push(factor),
            }
        }
        if syntax.is_empty() {
            return Ok(None);
        }
        let (groups, codes) = Groups::new(&syntax, frame, &mut Vec::new())?;
        let rows = codes
            .iter()
            .zip(0..)
            .map(|(&group, row)| (group as usize, row, 1.0));
        let members = ByRow::gather(rows, groups.len());
        let (mut pieces, mut placements, mut first) = (Vec::new(), Vec::new(), 0_usize);
        for group in 0..groups.len() {
            let rows = Vec::from_iter(members.at(group).iter().map(|member| member.0));
            let parts = Vec::from_iter(others.iter().map(|factor| part(factor, &rows)));
            let end = first.saturating_add(size(parts.iter().map(|own| &own.0)));
            if end > most {
                return Ok(None);
            }
            let (piece, placement) = Piece::new(std::mem::replace(&mut first, end), parts);
            pieces.push(piece);
            placements.push(placement);
        }
        let mut done = vec![0; groups.len()];
        let entries = codes.iter().flat_map(|&group| {
            let (group, first) = (group as usize, pieces[group as usize].first);
            done[group] += 1;
            (placements[group].of(done[group] - 1)).map(move |(at, weight)| (first + at, weight))
        });
        let has_weights = !placements[0].weights.is_empty();
        let placement = Placement::gather(placements[0].width, entries, has_weights);
        let product = Self {
            groups: Some(groups),
            layouts: others.iter().map(|factor| factor.0.clone()).collect(),
            pieces,
        };
        Ok(Some((product, placement)))
    }

    pub fn layouts(&self) -> &[Arc<dyn Layout>] {
        &self.layouts
    }

    pub fn len(&self) -> usize {
        let last = &self.pieces[self.pieces.len() - 1];
        last.first + size(&last.layouts)
    }

    /// The extents that go with the [coordinates](Self::coordinates).
    pub fn shape(&self) -> Vec<usize> {
        match self.groups {
            Some(_) => vec![self.len()],
            None => Vec::from_iter(
                self.dimensions()
                    .iter()
                    .map(|own| own.coordinates[0].values.len()),
            ),
        }
    }

    /// The process of each piece, with the offset of its first value.
    pub fn processes(&self, model: &mut Model) -> Result<Vec<(usize, Process)>> {
        let process = |piece: &Piece| {
            let mut product = piece.layouts[0].process(model, &Into::into)?;
            for layout in &piece.layouts[1..] {
                product = product.by(&layout.process(model, &Into::into)?);
            }
            Ok((piece.first, product))
        };
        self.pieces.iter().map(process).collect()
    }

    /// Those of the layouts, whole.
    pub fn dimensions(&self) -> Vec<Dimension> {
        self.layouts
            .iter()
            .flat_map(|layout| layout.dimensions())
            .collect()
    }

    /// For each dimension of the values, its coordinates. Pieces follow each other along one.
    pub fn coordinates(&self) -> Vec<Vec<Coordinate>> {
        let Some(groups) = &self.groups else {
            return self
                .dimensions()
                .into_iter()
                .map(|own| own.coordinates)
                .collect();
        };
        let mut all: Vec<Coordinate> = Vec::new();
        for (group, piece) in self.pieces.iter().enumerate() {
            let len = size(&piece.layouts);
            let label = |(name, label): (String, &str)| {
                Coordinate::new(name, Values::Labels(vec![label.into(); len]))
            };
            let mut own = Vec::from_iter(groups.names().zip(groups.labels(group)).map(label));
            let mut stride = len;
            for dimension in piece.layouts.iter().flat_map(|layout| layout.dimensions()) {
                let extent = dimension.coordinates[0].values.len();
                stride /= extent;
                own.extend(
                    dimension
                        .coordinates
                        .into_iter()
                        .map(|Coordinate { name, values }| {
                            Coordinate::new(
                                name,
                                values.select((0..len).map(|at| at / stride % extent)),
                            )
                        }),
                );
            }
            match group {
                0 => all = own,
                _ => (all.iter_mut().zip(own)).for_each(|(all, own)| all.values.append(own.values)),
            }
        }
        vec![all]
    }

    pub fn description(&self) -> String {
        let groups = (self.groups.iter())
            .map(|own| format!("{}, each with its own cells", own.description()));
        let layouts = self.layouts.iter().map(|layout| layout.description());
        Vec::from_iter(groups.chain(layouts)).join("; ")
    }
}

/// The least part of a layout that holds these `rows`, and their places in it.
fn part((layout, placement): &Placed, rows: &[u32]) -> Placed {
    let own = placement.select(rows);
    match layout.part(&own.offsets) {
        Some((part, offsets)) => (part, Placement { offsets, ..own }),
        None => (layout.clone(), own),
    }
}
