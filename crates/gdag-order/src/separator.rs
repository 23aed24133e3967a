//! Chooses between the two ways to find a separator.
//!
//! Level sets win on lattices, and the multilevel search on scattered points. Both are tried on the
//! whole graph. The loser then rests until the pieces are small enough to have another shape.

use gdag_sparse::{Graph, parallel};

use crate::cut::{Cut, Side};
use crate::levels::{self, Coordinates};
use crate::multilevel;
use crate::refine::Refiner;

/// The first cuts decide most of the flops. Pieces over this fraction of the graph get fresh
/// coordinates and two multilevel searches.
const TOP: usize = 9;

/// A piece may have another shape than one that is so many times its size.
const RESHAPED: usize = 8;

/// Ratios of the level cut's cost to the multilevel one's: up to where it wins, and from where it
/// is not worth trying again soon.
const LEVELS_WIN: f64 = 0.92;
const TIE: f64 = 1.03;
const LEVELS_LOSE: f64 = 1.18;

/// Both methods cut across a long piece, so they tie until it is only so many separators long.
const LONG: usize = 32;

/// What the cuts of larger pieces have shown.
pub struct Separators {
    /// The size of the whole graph.
    whole: usize,
    /// The piece's coordinates, if it has any, and the size of the piece that they were found in.
    coordinates: Vec<Coordinates>,
    found_in: usize,
    /// The largest piece that each method is tried on.
    levels_from: usize,
    multilevel_from: usize,
}

impl Separators {
    pub fn new(whole: usize) -> Self {
        Self {
            whole,
            coordinates: Vec::new(),
            found_in: whole,
            levels_from: whole,
            multilevel_from: whole,
        }
    }

    /// What holds for these `vertices` of the piece.
    pub fn for_part(&self, vertices: &[u32]) -> Self {
        let coordinates = match &self.coordinates[..] {
            [] => Vec::new(),
            all => vertices
                .iter()
                .map(|&vertex| all[vertex as usize])
                .collect(),
        };
        Self {
            coordinates,
            ..*self
        }
    }

    /// The cheapest cut of a connected piece with this `corner`, unless it is too dense to have one.
    pub fn cut(&mut self, piece: &Graph, corner: u32, depth: Depth<'_>) -> Option<Cut> {
        let (size, is_top) = (piece.len(), piece.len() > self.whole / TOP);
        let searched = || {
            let cuts = parallel::map(0..1 + u32::from(is_top), |seed| {
                multilevel::cut(piece, seed.into())
            });
            cuts.into_iter().flatten().min_by(Cut::by_cost)
        };
        let (levels_rest, multilevel_rests) =
            (size > self.levels_from, size > self.multilevel_from);
        let mut level_cut = || {
            if self.coordinates.is_empty() || is_top || size < self.found_in / RESHAPED {
                (self.coordinates, self.found_in) =
                    (levels::coordinates(piece, corner, depth()), size);
            }
            let mut cut = levels::cut(piece, &self.coordinates)?;
            Refiner::new(piece.adjacency(), &vec![1; size]).refine(&mut cut);
            Some(cut)
        };
        if levels_rest {
            return searched();
        } else if multilevel_rests {
            return level_cut().or_else(searched);
        }
        let cuts = <[_; 2]>::from(parallel::join(level_cut, searched));
        let [level, other] = cuts
            .each_ref()
            .map(|cut| cut.as_ref().map_or(f64::INFINITY, Cut::cost));
        let best = cuts.into_iter().flatten().min_by(Cut::by_cost)?;
        match level / other {
            ..LEVELS_WIN => self.multilevel_from = 0,
            ..TIE => {
                let separator = best.sizes[Side::Separator as usize] as usize;
                self.multilevel_from = (size / RESHAPED).max(LONG * separator);
            }
            ..LEVELS_LOSE => {}
            _ => (self.levels_from, self.coordinates) = (size / RESHAPED.pow(2), Vec::new()),
        }
        Some(best)
    }
}

/// Gives the depth of each vertex of a piece, if that is known.
pub type Depth<'a> = &'a (dyn Fn() -> Option<Vec<u32>> + Sync);
