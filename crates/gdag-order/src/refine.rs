//! Thins a separator by moving single vertices (Fiduccia and Mattheyses, 1982).
//!
//! A pass moves separator vertices to one side, and takes their neighbours on the other side into
//! the separator (Ashcraft and Liu, 1994). It goes on for a while after it stops gaining, so as to
//! climb out of a local minimum, and then returns to the best cut that it met.

use gdag_sparse::Pattern;

use crate::cut::{Cut, Side};
use crate::queue::Queue;

const MOST_PASSES: usize = 12;

/// A pass ends after four fruitless moves for each vertex of the separator, within these limits.
const PATIENCE: std::ops::Range<usize> = 30..1000;

/// It also ends at a cut that costs so many times the best.
const HOPELESS: f64 = 1.25;

/// Refines cuts of one graph.
pub struct Refiner<'a> {
    adjacency: &'a Pattern,
    weights: &'a [u32],
    /// The separator's vertices, each with its gain: by how much the separator shrinks if it moves.
    queue: Queue,
    separator: Vec<u32>,
    /// The vertices that have changed sides in this pass, and where each came from.
    changes: Vec<(u32, Side)>,
}

impl<'a> Refiner<'a> {
    pub fn new(adjacency: &'a Pattern, weights: &'a [u32]) -> Self {
        Self {
            adjacency,
            weights,
            queue: Queue::new(weights.len()),
            separator: Vec::new(),
            changes: Vec::new(),
        }
    }

    /// The best cut that a side meets as it grows from `seed`, refined.
    pub fn grow(&mut self, seed: usize) -> Cut {
        let (total, own) = (self.weights.iter().sum::<u32>(), self.weights[seed]);
        let mut cut = Cut {
            sides: vec![Side::Right; self.weights.len()],
            sizes: [0, total - own, own],
        };
        cut.sides[seed] = Side::Separator;
        self.refine(&mut cut);
        cut
    }

    /// Makes passes to each side in turn, until neither gains.
    pub fn refine(&mut self, cut: &mut Cut) {
        let vertices = (0..).zip(&cut.sides);
        let separator = vertices.filter(|(_, side)| **side == Side::Separator);
        self.separator.clear();
        self.separator.extend(separator.map(|(vertex, _)| vertex));
        let mut sides = [Side::Left, Side::Right];
        if cut.sizes[0] > cut.sizes[1] {
            sides.reverse();
        }
        for pass in 0..MOST_PASSES {
            let before = cut.cost();
            self.pass(cut, sides);
            if pass > 0 && cut.cost() >= before {
                break;
            }
            sides.reverse();
        }
    }

    fn pass(&mut self, cut: &mut Cut, [to, from]: [Side; 2]) {
        self.queue.clear();
        self.changes.clear();
        for &vertex in &self.separator {
            let neighbours = self.adjacency[vertex as usize].iter();
            let loss = |&other: &u32| {
                self.weights[other as usize] * u32::from(cut.sides[other as usize] == from)
            };
            let gain =
                self.weights[vertex as usize] as i32 - neighbours.map(loss).sum::<u32>() as i32;
            self.queue.push(vertex, gain);
        }
        let patience = (4 * self.separator.len()).clamp(PATIENCE.start, PATIENCE.end);
        let (mut best, mut fruitless) = ((cut.cost(), cut.sizes, 0), 0);
        while let Some(vertex) = self.queue.pop() {
            self.change(cut, vertex, to);
            for &other in &self.adjacency[vertex as usize] {
                if cut.sides[other as usize] == from {
                    self.admit(cut, other, from);
                }
            }
            fruitless += 1;
            if cut.cost() < best.0 {
                (best, fruitless) = ((cut.cost(), cut.sizes, self.changes.len()), 0);
            } else if best.0.is_finite() && (fruitless > patience || cut.cost() > HOPELESS * best.0)
            {
                break;
            }
        }
        for (vertex, side) in self.changes.drain(best.2..).rev() {
            cut.sides[vertex as usize] = side;
        }
        cut.sizes = best.1;
        let admitted = self.changes.iter().filter(|change| change.1 == from);
        self.separator.extend(admitted.map(|change| change.0));
        self.separator
            .retain(|&vertex| cut.sides[vertex as usize] == Side::Separator);
    }

    /// Takes `vertex` into the separator, which makes its neighbours there cheaper to move.
    fn admit(&mut self, cut: &mut Cut, vertex: u32, from: Side) {
        self.change(cut, vertex, Side::Separator);
        let weight = self.weights[vertex as usize] as i32;
        let mut gain = weight;
        for &other in &self.adjacency[vertex as usize] {
            let side = cut.sides[other as usize];
            gain -= self.weights[other as usize] as i32 * i32::from(side == from);
            if side == Side::Separator {
                self.queue.raise(other, weight);
            }
        }
        self.queue.push(vertex, gain);
    }

    fn change(&mut self, cut: &mut Cut, vertex: u32, to: Side) {
        let from = std::mem::replace(&mut cut.sides[vertex as usize], to);
        cut.sizes[from as usize] -= self.weights[vertex as usize];
        cut.sizes[to as usize] += self.weights[vertex as usize];
        self.changes.push((vertex, from));
    }
}
