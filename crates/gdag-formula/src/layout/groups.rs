//! Independent groups: the levels of a factor, or the combinations of several that occur.

use gdag::Model;
use gdag::components::{Extension, Process};

use super::{Coordinate, Dimension, Layout, Marginal, Number, Site, Values, independent, only};
use crate::formula::Syntax;
use crate::frame::{Factor, lookalikes};
use crate::{Frame, Result};

#[derive(Debug)]
pub(crate) struct Groups {
    /// Each factor with its levels.
    factors: Vec<(Syntax, Vec<String>)>,
    /// For each later factor, the pairs that occur of a combination so far and one of its levels.
    pairs: Vec<Vec<(u32, u32)>>,
}

impl Groups {
    /// The groups, and that of each row.
    pub fn new(
        factors: &[Syntax],
        frame: &Frame,
        notes: &mut Vec<String>,
    ) -> Result<(Self, Vec<u32>)> {
        let (mut named, mut pairs, mut codes) = (Vec::new(), Vec::new(), None);
        for syntax in factors {
            let own = frame.labels(syntax)?;
            notes.extend(lookalikes(&own.levels, syntax));
            named.push((syntax.clone(), own.levels));
            codes = Some(codes.map_or_else(
                || own.codes.clone(),
                |earlier: Vec<u32>| {
                    let crossed = Factor::pairs(&earlier, &own.codes);
                    pairs.push(crossed.levels);
                    crossed.codes
                },
            ));
        }
        let factors = named;
        Ok((Self { factors, pairs }, codes.unwrap_or_default()))
    }

    /// Such as `a:b`.
    pub fn name(&self) -> String {
        Vec::from_iter(self.names()).join(":")
    }

    pub fn names(&self) -> impl Iterator<Item = String> {
        self.factors.iter().map(|factor| factor.0.to_string())
    }

    /// The level of each factor in `group`.
    pub fn labels(&self, mut group: usize) -> Vec<&str> {
        let mut labels = Vec::new();
        for (pairs, (_, levels)) in self.pairs.iter().zip(&self.factors[1..]).rev() {
            labels.push(&levels[pairs[group].1 as usize][..]);
            group = pairs[group].0 as usize;
        }
        labels.push(&self.factors[0].1[group]);
        labels.reverse();
        labels
    }

    /// The group of each row of `frame`. New ones are numbered on from the last.
    pub fn locate(&self, frame: &Frame, notes: &mut Vec<String>) -> Result<Vec<u32>> {
        let numbered = |known: Vec<Option<u32>>, count: usize| {
            let numbers = known.into_iter().zip(count as u32..);
            Vec::from_iter(numbers.map(|(known, new)| known.unwrap_or(new)))
        };
        let mut codes = Vec::new();
        for (index, (syntax, levels)) in self.factors.iter().enumerate() {
            let labels = frame.labels(syntax)?;
            let known = frame.recognise(&labels, levels, syntax)?;
            let new = labels
                .levels
                .iter()
                .zip(&known)
                .filter(|pair| pair.1.is_none());
            notes.extend(lookalikes(
                levels.iter().chain(new.map(|pair| pair.0)),
                syntax,
            ));
            let own = labels.spread(&numbered(known, levels.len()), 0);
            let Some(pairs) = index.checked_sub(1).map(|index| &self.pairs[index]) else {
                codes = own;
                continue;
            };
            let crossed = Factor::pairs(&codes, &own);
            let find = |pair| pairs.binary_search(pair).ok().map(|at| at as u32);
            let known = crossed.levels.iter().map(find).collect();
            codes = crossed.spread(&numbered(known, pairs.len()), 0);
        }
        Ok(codes)
    }
}

impl Layout for Groups {
    fn len(&self) -> usize {
        self.pairs.last().map_or(self.factors[0].1.len(), Vec::len)
    }

    fn dimensions(&self) -> Vec<Dimension> {
        let labels = (0..self.len()).map(|group| self.labels(group).join(":"));
        let coordinate = Coordinate::new(self.name(), Values::Labels(labels.collect()));
        vec![Dimension::unordered(vec![coordinate])]
    }

    fn description(&self) -> String {
        format!("{} groups", self.len())
    }

    fn process(&self, _: &mut Model, _: Number<'_>) -> Result<Process> {
        Ok(Process::independent(self.len()))
    }

    fn marginal(&self) -> Marginal {
        Marginal::Unit
    }

    fn sites(&self, frame: &Frame, notes: &mut Vec<String>) -> Result<Vec<Site>> {
        let groups = self.locate(frame, notes)?.into_iter();
        Ok(groups.map(|group| [group.into(), 0.0, 0.0]).collect())
    }

    fn weights(&self, &[group, ..]: &Site) -> Option<Vec<(usize, f64)>> {
        ((group as usize) < self.len()).then(|| only(group as usize))
    }

    fn extend(&self, sites: &[Site], _: &[f64]) -> Result<Vec<Option<Extension>>> {
        Ok(vec![Some(independent(1.0)); sites.len()])
    }

    fn covering(
        &self,
        held: &[usize],
        sites: &[Site],
        _: &mut Model,
        _: &[f64],
    ) -> Result<(Process, Vec<usize>)> {
        let count = held.len() + sites.len();
        Ok((Process::independent(count), (0..count).collect()))
    }
}
