//! Which sites or regions are next to which.

use gdag_sparse::{Pattern, narrow};
use rustc_hash::FxHashMap;

use crate::{Error, Result};

/// An undirected graph on sites numbered from 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Neighbours(pub(super) Pattern);

impl Neighbours {
    /// The graph of `sites` with these `edges`, each given once or both ways.
    ///
    /// # Errors
    /// If an edge joins a site to itself or to one that does not exist.
    pub fn new(sites: usize, edges: impl IntoIterator<Item = (usize, usize)>) -> Result<Self> {
        narrow(sites, "sites")?;
        let mut ends = Vec::new();
        for (a, b) in edges {
            if a == b || a.max(b) >= sites {
                return Err(Error::InvalidArgument(format!(
                    "the edge ({a}, {b}) must join two different sites below {sites}"
                )));
            }
            ends.extend([(a as u32, b as u32), (b as u32, a as u32)]);
        }
        ends.sort_unstable();
        ends.dedup();
        Ok(Self(Pattern::from_pairs(sites, ends.into_iter())))
    }

    /// The graph of lattice `cells` that share a side. A cell that is not listed is masked.
    ///
    /// # Errors
    /// If a cell is listed twice.
    pub fn lattice(cells: &[[i64; 2]]) -> Result<Self> {
        let lattice = Lattice::new(cells)?;
        let edges = cells.iter().enumerate().flat_map(|(site, &cell)| {
            [[1, 0], [0, 1]].map(|step| Some((site, lattice.beside(cell, step)?)))
        });
        Self::new(cells.len(), edges.flatten())
    }

    /// The number of sites.
    pub fn sites(&self) -> usize {
        self.0.len()
    }

    /// The neighbours of `site`, in ascending order.
    pub(super) fn of(&self, site: usize) -> impl ExactSizeIterator<Item = usize> {
        self.0[site].iter().map(|&other| other as usize)
    }

    /// Each edge once, with the lower site first.
    pub(super) fn edges(&self) -> impl Iterator<Item = (usize, usize)> {
        self.0
            .pairs()
            .map(|(a, b)| (a as usize, b as usize))
            .filter(|(a, b)| a < b)
    }

    /// The sites of each connected piece.
    pub(super) fn pieces(&self) -> Vec<Vec<usize>> {
        let mut seen = vec![false; self.sites()];
        let mut unseen = |site: &usize| !std::mem::replace(&mut seen[*site], true);
        let piece = |first: usize| {
            let (mut piece, mut done) = (unseen(&first).then(|| vec![first])?, 0);
            while let Some(&site) = piece.get(done) {
                piece.extend(self.of(site).filter(&mut unseen));
                done += 1;
            }
            Some(piece)
        };
        (0..self.sites()).filter_map(piece).collect()
    }
}

/// The site of each cell.
pub(super) struct Lattice(FxHashMap<[i64; 2], usize>);

impl Lattice {
    pub fn new(cells: &[[i64; 2]]) -> Result<Self> {
        let mut sites = FxHashMap::default();
        for (site, &cell) in cells.iter().enumerate() {
            if sites.insert(cell, site).is_some() {
                return Err(Error::InvalidArgument(format!(
                    "cell {cell:?} is listed twice; give each once"
                )));
            }
        }
        Ok(Self(sites))
    }

    pub fn beside(&self, [x, y]: [i64; 2], [right, up]: [i64; 2]) -> Option<usize> {
        self.0
            .get(&[x.checked_add(right)?, y.checked_add(up)?])
            .copied()
    }
}
