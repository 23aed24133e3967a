//! Matérn fields on meshes (Lindgren, Rue and Lindström, 2011).
//!
//! The field solves `(κ² − ∇·H∇) x = noise`. With linear elements of lumped mass `C` and stiffness
//! `G`, let `L = C + G/κ²`. Then `C⁻¹L x` is independent noise of precision `C κ²/4π`, which is a
//! row for each vertex, and the normaliser needs only the determinant of `L`.

mod diffusion;
mod elements;

use std::f64::consts::PI;

use gdag_mesh::Mesh;

use self::elements::{Elements, Rows};
use super::Process;
use super::factor::{Factor, Spread, Undirected};
use crate::{Coefficient, Dual, DualNum, Model};

impl Process {
    /// A Matérn field of smoothness 1 at the vertices of `mesh`. [`Mesh::locate`] gives its weights
    /// at any other point.
    ///
    /// The correlation at the distance `range` is 0.14, and the variance is 1. Both need triangles
    /// that are several times smaller than the range. Near the mesh's rim, the variance is doubled.
    ///
    /// ```
    /// use gdag::components::Process;
    /// use gdag::mesh::{Region, Surface};
    /// use gdag::{Expression, Model, Sd, Solver};
    ///
    /// let stations = [[0.0, 0.0], [9.0, 1.0], [4.0, 7.0]];
    /// let mesh = Region::around(Surface::Plane, &stations)?.mesh(0.2)?;
    /// let mut model = Model::new();
    /// let process = Process::spde(&mut model, &mesh, 3.0);
    /// let field = model.field("ozone", &process, Sd(2.0))?;
    ///
    /// let weights = mesh.locate([4.1, 2.5]).unwrap().weights;
    /// let ozone: Expression = weights.iter().map(|&(vertex, weight)| weight * field[vertex]).sum();
    /// assert!((Solver::new().posterior(&model)?.variance(&ozone)? - 4.0).abs() < 0.1);
    /// # Ok::<(), gdag::Error>(())
    /// ```
    pub fn spde(model: &mut Model, mesh: &Mesh, range: impl Into<Coefficient>) -> Self {
        let (elements, range) = (Elements::new(mesh), range.into());
        let diffusivity = model.derive([range], |[range]| diffusivity(range));
        let operator = elements.operator(1.0.into(), &[(diffusivity, [1.0, 0.0, 1.0, 0.0, 0.0])]);
        let energy = elements.energy(1.0.into(), diffusivity);
        Self::matern_on(model, &elements, range, operator, &energy)
    }

    /// [`Self::spde`], with a range that depends on the direction.
    ///
    /// For `stretch = [r cos 2θ, r sin 2θ]`, the longest range is at the angle `θ` from the first
    /// axis towards the second, and is `exp(r)` times the shortest. `range` is their geometric mean.
    /// The two numbers are free of bounds, and zero for an isotropic field.
    pub fn anisotropic_spde(
        model: &mut Model,
        mesh: &Mesh,
        range: impl Into<Coefficient>,
        stretch: [impl Into<Coefficient>; 2],
    ) -> Self {
        let (elements, range, [along, across]) =
            (Elements::new(mesh), range.into(), stretch.map(Into::into));
        let derived = model.derive_many([range, along, across], |[range, along, across]| {
            let ([xx, xy, yy], scale) = (exponential(along, across), diffusivity(range));
            // The determinant is 1, so `H` is `xx (∂x + ∂y xy/xx)² + ∂y²/xx`.
            vec![scale * xx, scale * xy, scale * yy, xy / xx, scale / xx]
        });
        let parts = [0, 1, 2].map(|part| {
            (
                derived[part],
                std::array::from_fn(|own| f64::from(own == part)),
            )
        });
        let operator = elements.operator(1.0.into(), &parts);
        let mut energy = elements.masses(1.0.into());
        for element in mesh.elements() {
            let slopes = |axis: usize, factor: Coefficient| {
                let corners = element.corners.into_iter().zip(element.slopes);
                corners.map(move |(corner, slopes)| (corner, slopes[axis] * factor))
            };
            let sheared = slopes(0, 1.0.into()).chain(slopes(1, derived[3]));
            energy.push((sheared.collect(), element.area * derived[0]));
            energy.push((slopes(1, 1.0.into()).collect(), element.area * derived[4]));
        }
        Self::matern_on(model, &elements, range, operator, &energy)
    }

    /// From the rows of `C⁻¹L`, and rows whose squares add up to `L`.
    fn matern_on(
        model: &mut Model,
        elements: &Elements,
        range: Coefficient,
        operator: Vec<super::factor::Terms>,
        energy: &Rows,
    ) -> Self {
        let count = operator.len();
        let precision = |range: Dual| (diffusivity(range) * 4.0 * PI).recip();
        let derived = model.derive_many([range], move |[range]| {
            vec![precision(range), precision(range).ln()]
        });
        let precisions = elements.mass.iter().map(|&mass| mass * derived[0]);
        let field = Undirected {
            rows: operator.into_iter().zip(precisions).collect(),
            pieces: Vec::new(),
            log_determinant: vec![
                2.0 * model.log_determinant(count, energy),
                count as f64 * derived[1],
                (-elements.log_mass()).into(),
            ],
        };
        Self::undirected(Factor::directed(&[count], |_, _| Spread::Flat), field)
    }
}

/// `1/κ²`, or no number for a range that is none.
fn diffusivity(range: Dual) -> Dual {
    match range.re > 0.0 {
        true => range * range / 8.0,
        false => f64::NAN.into(),
    }
}

/// The entries of the exponential of the matrix with the rows `(a, b)` and `(b, −a)`.
pub(super) fn exponential(a: Dual, b: Dual) -> [Dual; 3] {
    let square = a * a + b * b;
    // The root has no derivative at zero, though these functions of it do.
    let (even, odd) = match square.re < 1e-8 {
        true => (square / 2.0 + 1.0, square / 6.0 + 1.0),
        false => (square.sqrt().cosh(), square.sqrt().sinh() / square.sqrt()),
    };
    [even + odd * a, odd * b, even - odd * a]
}
