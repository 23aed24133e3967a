//! A field in space and time whose small features fade sooner than its large ones.
//!
//! With `δ = 1/duration` and the drift `B`, an implicit step is `(I + C⁻¹(δL + B)) xₜ = xₜ₋₁ + e`,
//! where `e` has the precision `τL/2δ`. Without drift, a mode of `C⁻¹L` with the eigenvalue `λ` then
//! has the stationary precision `τλ²(1 + δλ/2)`, which the first time is given. For short steps that
//! is a Matérn field of smoothness 1.

use std::f64::consts::PI;

use gdag_mesh::Mesh;

use super::diffusivity;
use super::elements::{Elements, Integrals, Rows};
use crate::components::Process;
use crate::components::factor::{Factor, Spread, Terms, Undirected};
use crate::{Coefficient, DualNum, Error, Model, Result};

const LAPLACIAN: Integrals = [1.0, 0.0, 1.0, 0.0, 0.0];
const SLOPES: [Integrals; 2] = [[0.0, 0.0, 0.0, 1.0, 0.0], [0.0, 0.0, 0.0, 0.0, 1.0]];

impl Process {
    /// A field that diffuses and decays, at so many `times` by the vertices of `mesh`. It is not
    /// separable: a pattern as wide as the `range` fades sooner than the mean level, which falls to
    /// about a third in `duration` steps.
    ///
    /// At each time it is close to [`Self::spde`], with variance 1, and is somewhat smoother if the
    /// duration is short. A `drift` carries it so far along each axis in a step. That should be well
    /// below the range, since an implicit step also blurs what it carries.
    ///
    /// # Errors
    /// If there are no times, or more rows than memory can hold.
    pub fn diffusion(
        model: &mut Model,
        mesh: &Mesh,
        times: usize,
        [range, duration]: [impl Into<Coefficient>; 2],
        drift: Option<[Coefficient; 2]>,
    ) -> Result<Self> {
        if times == 0 {
            return Err(Error::InvalidArgument(
                "a diffusion needs at least one time".into(),
            ));
        }
        let (elements, count) = (Elements::new(mesh), mesh.vertices());
        let derived = model.derive_many([range.into(), duration.into()], |[range, duration]| {
            let (spread, half) = (diffusivity(range), (duration * 2.0).recip());
            // This makes the variance 1: the integral of `1/λ²(1 + δλ/2)` from 1 upwards.
            let tau = (-half * half.recip().ln_1p() + 1.0) / (spread * 4.0 * PI);
            let noise = tau / (half * 4.0);
            vec![
                spread,
                half * 2.0 + 1.0,
                half * 2.0 * spread,
                tau * (half + 1.0),
                tau * half * spread,
                noise,
                noise * spread,
            ]
        });
        let [
            spread,
            decay,
            blur,
            first_mass,
            first_stiffness,
            mass,
            stiffness,
        ] = derived[..]
        else {
            unreachable!("there are seven derived values");
        };
        let drift = drift.into_iter().flatten().zip(SLOPES);
        let step = elements.operator(
            decay,
            &Vec::from_iter([(blur, LAPLACIAN)].into_iter().chain(drift)),
        );
        let start = elements.operator(1.0.into(), &[(spread, LAPLACIAN)]);
        let (first, later) = (
            elements.energy(first_mass, first_stiffness),
            elements.energy(mass, stiffness),
        );

        let mut determinant = |rows: &Rows| model.log_determinant(count, rows);
        let squared = Vec::from_iter(step.iter().map(|terms| (terms.clone(), 1.0.into())));
        let log_determinant = vec![
            2.0 * determinant(&elements.energy(1.0.into(), spread)),
            (-2.0 * elements.log_mass()).into(),
            determinant(&first),
            (times - 1) as f64 * determinant(&squared),
            (times - 1) as f64 * determinant(&later),
        ];

        let innovation = |(vertex, terms): (usize, &Terms)| {
            let present = terms.iter().map(|&(other, weight)| (count + other, weight));
            present.chain([(vertex, (-1.0).into())]).collect()
        };
        let second = substitute(
            &later,
            &Vec::from_iter(step.iter().enumerate().map(innovation)),
        );
        let terms: usize = second.iter().map(|row| row.0.len()).sum();
        // The rows here take three times the memory of the model's own.
        model.reserve(
            times.saturating_mul(second.len()),
            times.saturating_mul(4 * terms),
        )?;
        let mut rows = substitute(&first, &start);
        for earlier in (0..times - 1).map(|time| time * count) {
            let shift = |terms: &Terms| {
                terms
                    .iter()
                    .map(|&(at, weight)| (earlier + at, weight))
                    .collect()
            };
            rows.extend(
                second
                    .iter()
                    .map(|(terms, precision)| (shift(terms), *precision)),
            );
        }
        let field = Undirected {
            rows,
            pieces: Vec::new(),
            log_determinant,
        };
        Ok(Self::undirected(
            Factor::directed(&[times, count], |_, _| Spread::Flat),
            field,
        ))
    }
}

/// The `rows`, with each variable replaced by one of the `combinations`.
fn substitute(rows: &Rows, combinations: &[Terms]) -> Rows {
    let expand = |&(variable, outer): &(usize, Coefficient)| {
        combinations[variable]
            .iter()
            .map(move |&(other, inner)| (other, outer * inner))
    };
    rows.iter()
        .map(|(terms, precision)| (terms.iter().flat_map(expand).collect(), *precision))
        .collect()
}
