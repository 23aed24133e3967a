//! What the observed rows leave open: combinations of fixed effects and flat starts that vanish in
//! all of them. A row in which one does not vanish cannot be predicted.

use super::Component;
use super::fields::Start;
use crate::design::{ByRow, Dependence};

/// A sum vanishes if it is this small beside its terms.
const CANCELLED: f64 = 1e-9;

#[derive(Clone, Debug)]
pub(super) struct Dependences {
    slacks: Vec<f64>,
    /// Each one's multiple of each of the design's centred columns.
    pub columns: ByRow,
    /// Likewise of the values of each component that takes part in any.
    pub values: Vec<Option<ByRow>>,
}

impl Dependences {
    /// The recipes are in so many `columns`, and then in the `starts`, each with its component.
    pub fn new(
        all: &[&Dependence],
        columns: usize,
        starts: &[(usize, Start)],
        components: &[Component],
    ) -> Self {
        let entries = (all.iter().zip(0..)).flat_map(|(own, number)| {
            own.recipe
                .entries()
                .map(move |(at, multiple)| (at, number, multiple))
        });
        let values = |(index, component): (usize, &Component)| {
            let of_start = move |(at, number, multiple): (usize, u32, f64)| {
                let start = at.checked_sub(columns).map(|start| &starts[start]);
                let own = start
                    .filter(|start| start.0 == index)
                    .map_or(&[][..], |own| &own.1.values);
                own.iter()
                    .map(move |&(offset, value)| (offset, number, multiple * value))
            };
            let entries = entries.clone().flat_map(of_start);
            (entries.clone().next().is_some()).then(|| ByRow::gather(entries, component.len()))
        };
        Self {
            slacks: all.iter().map(|own| own.slack).collect(),
            values: components.iter().enumerate().map(values).collect(),
            columns: ByRow::gather(entries.clone().filter(|entry| entry.0 < columns), columns),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.slacks.is_empty()
    }

    /// Whether each dependence vanishes in a row, given the number and the value of each of its terms.
    pub fn hold(&self, terms: &mut [(u32, f64)]) -> bool {
        terms.sort_by_key(|term| term.0);
        terms.chunk_by(|a, b| a.0 == b.0).all(|own| {
            let (sum, size) = (own.iter()).fold((0.0, 0.0), |(sum, size), term| {
                (sum + term.1, size + term.1.abs())
            });
            f64::abs(sum) <= self.slacks[own[0].0 as usize].max(CANCELLED * size)
        })
    }
}
