//! The matrices of linear finite elements, as rows.

use gdag_mesh::{Element, Mesh};

use crate::Coefficient;
use crate::components::factor::Terms;

/// The stiffness across the diagonal of a rectangle is zero. Rounding leaves less than this of it,
/// which would fill the factor for nothing.
const ROUNDING: f64 = 1e-7;

/// Combinations of variables, each with its precision.
pub(super) type Rows = Vec<(Terms, Coefficient)>;

/// With `φ` for one vertex's basis function and `ψ` for another's, the integrals of `φx ψx`,
/// `φx ψy + φy ψx`, `φy ψy`, `φ ψx` and `φ ψy`.
pub(super) type Integrals = [f64; 5];

pub(super) struct Elements {
    all: Vec<Element>,
    /// A third of the area around each vertex.
    pub mass: Vec<f64>,
    /// For each vertex, its neighbours with their integrals.
    neighbours: Vec<Vec<(usize, Integrals)>>,
}

impl Elements {
    pub fn new(mesh: &Mesh) -> Self {
        let all: Vec<Element> = mesh.elements().collect();
        let mut mass = vec![0.0; mesh.vertices()];
        let mut neighbours: Vec<Vec<(usize, Integrals)>> = vec![Vec::new(); mesh.vertices()];
        for element in &all {
            element
                .corners
                .iter()
                .for_each(|&corner| mass[corner] += element.area / 3.0);
            for (vertex, other, integrals) in pairs(element) {
                let known = &mut neighbours[vertex];
                match known.iter_mut().find(|known| known.0 == other) {
                    Some((_, sums)) => {
                        *sums = std::array::from_fn(|part| sums[part] + integrals[part])
                    }
                    None => known.push((other, integrals)),
                }
            }
        }
        Self {
            all,
            mass,
            neighbours,
        }
    }

    pub fn log_mass(&self) -> f64 {
        self.mass.iter().map(|mass| mass.ln()).sum()
    }

    /// The rows of `diagonal × I + C⁻¹ Σ coefficient × M`. Each `M` is a mix of the integrals.
    pub fn operator(
        &self,
        diagonal: Coefficient,
        parts: &[(Coefficient, Integrals)],
    ) -> Vec<Terms> {
        let row = |(vertex, neighbours): (usize, &Vec<(usize, Integrals)>)| {
            let (mut terms, mass) = (vec![(vertex, diagonal)], self.mass[vertex]);
            for &(coefficient, mix) in parts {
                let entry = |(other, integrals): &(usize, Integrals)| {
                    (
                        *other,
                        integrals.iter().zip(mix).map(|(a, b)| a * b).sum::<f64>(),
                    )
                };
                let size: f64 = neighbours.iter().map(|own| entry(own).1.abs()).sum();
                let entries = neighbours
                    .iter()
                    .map(entry)
                    .filter(|own| own.1.abs() > ROUNDING * size);
                // A constant has no slope, so each row adds up to zero.
                let own = -entries.clone().map(|own| own.1).sum::<f64>();
                let entries = entries.chain((own.abs() > ROUNDING * size).then_some((vertex, own)));
                terms.extend(entries.map(|(other, value)| (other, value / mass * coefficient)));
            }
            terms
        };
        self.neighbours.iter().enumerate().map(row).collect()
    }

    /// Rows whose squares add up to `factor × C`.
    pub fn masses(&self, factor: Coefficient) -> Rows {
        let row = |(vertex, &mass): (usize, &f64)| (vec![(vertex, 1.0.into())], mass * factor);
        self.mass.iter().enumerate().map(row).collect()
    }

    /// Rows whose squares add up to `of_mass × C + of_stiffness × G`.
    ///
    /// The stiffness is a sum of squared differences along the edges. An obtuse angle can make an
    /// edge's weight negative, and then its triangles are taken apart, as squared slopes.
    pub fn energy(&self, of_mass: Coefficient, of_stiffness: Coefficient) -> Rows {
        let weight = |integrals: Integrals| -integrals[0] - integrals[2];
        let weigh = |all: &Vec<(usize, Integrals)>| {
            Vec::from_iter(all.iter().map(|own| (own.0, weight(own.1))))
        };
        let mut edges: Vec<Vec<(usize, f64)>> = self.neighbours.iter().map(weigh).collect();
        let (mut rows, mut left) = (self.masses(of_mass), Vec::from_iter(&self.all));
        loop {
            let is_negative = |(vertex, other, _): (usize, usize, _)| {
                edges[vertex]
                    .iter()
                    .any(|own| own.0 == other && own.1 < -ROUNDING)
            };
            let obtuse =
                Vec::from_iter(left.extract_if(.., |element| pairs(element).any(is_negative)));
            if obtuse.is_empty() {
                break;
            }
            for element in obtuse {
                for (vertex, other, integrals) in pairs(element) {
                    edges[vertex]
                        .iter_mut()
                        .filter(|own| own.0 == other)
                        .for_each(|own| own.1 -= weight(integrals));
                }
                let slopes = |axis: usize| {
                    element
                        .corners
                        .into_iter()
                        .zip(element.slopes.map(|own| own[axis].into()))
                        .collect()
                };
                rows.extend([0, 1].map(|axis| (slopes(axis), element.area * of_stiffness)));
            }
        }
        for (vertex, edges) in edges.iter().enumerate() {
            for &(other, weight) in edges
                .iter()
                .filter(|own| own.0 < vertex && own.1 > ROUNDING)
            {
                rows.push((
                    vec![(vertex, 1.0.into()), (other, (-1.0).into())],
                    weight * of_stiffness,
                ));
            }
        }
        rows
    }
}

/// Each ordered pair of an element's corners, with its part of their integrals.
fn pairs(element: &Element) -> impl Iterator<Item = (usize, usize, Integrals)> {
    [(0, 1), (1, 0), (1, 2), (2, 1), (2, 0), (0, 2)]
        .into_iter()
        .map(|(i, j)| {
            let ([ax, ay], [bx, by]) = (element.slopes[i], element.slopes[j]);
            let integrands = [ax * bx, ax * by + ay * bx, ay * by, bx / 3.0, by / 3.0];
            (
                element.corners[i],
                element.corners[j],
                integrands.map(|own| own * element.area),
            )
        })
}
