//! The terms on a mesh: `spde(x, y)` and `diffusion(x, y, time)`.

use super::process::Axis;
use super::syntax::Syntax;
use crate::{Formula, Result};

#[derive(Clone, Debug)]
pub(crate) struct MeshTerm {
    pub axes: [Syntax; 2],
    /// Whether they are a longitude and a latitude, if the formula says.
    pub sphere: Option<bool>,
    /// The file of the user's own mesh, which leaves no other choice.
    pub file: Option<Syntax>,
    pub boundary: Option<Syntax>,
    pub edge: Option<f64>,
    /// Which of two fields this is, if there are two.
    pub scale: Option<Scale>,
    pub is_anisotropic: bool,
    /// That of a diffusion, and whether it drifts.
    pub time: Option<Axis>,
    pub has_drift: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scale {
    Short,
    Long,
}

impl MeshTerm {
    /// With any footprint. With `scales = 2`, this is the short-range field.
    pub(super) fn spde(call: &Syntax) -> Result<(Self, Option<Syntax>)> {
        let optional = [
            "mesh",
            "edge",
            "boundary",
            "sphere",
            "scales",
            "anisotropic",
            "footprint",
        ];
        let (axes, [mesh, edge, boundary, sphere, scales, anisotropic, footprint]) =
            call.arguments(["x", "y"], optional)?;
        let scales = scales.map_or(Ok(1), |scales| scales.count(1, 2))?;
        let term = Self {
            scale: (scales == 2).then_some(Scale::Short),
            is_anisotropic: anisotropic.map_or(Ok(false), Syntax::flag)?,
            ..Self::new(axes, [mesh, edge, boundary, sphere])?
        };
        Ok((term, footprint.cloned()))
    }

    pub(super) fn diffusion(call: &Syntax) -> Result<Self> {
        let optional = ["mesh", "edge", "boundary", "sphere", "step", "drift"];
        let ([x, y, time], [mesh, edge, boundary, sphere, step, drift]) =
            call.arguments(["x", "y", "time"], optional)?;
        Ok(Self {
            time: Some(Axis::new(time, step)),
            has_drift: drift.map_or(Ok(false), Syntax::flag)?,
            ..Self::new([x, y], [mesh, edge, boundary, sphere])?
        })
    }

    fn new(
        axes: [&Syntax; 2],
        [mesh, edge, boundary, sphere]: [Option<&Syntax>; 4],
    ) -> Result<Self> {
        if let Some((_, setting)) = mesh.zip(edge.or(boundary)) {
            return Err(
                setting.error("a mesh from a file is used as it is; remove this, or `mesh =`")
            );
        }
        let length = |edge: &Syntax| match edge.number()? {
            length if length > 0.0 => Ok(length),
            _ => Err(edge.error("expected a positive length")),
        };
        Ok(Self {
            axes: axes.map(Syntax::clone),
            sphere: sphere.map(Syntax::flag).transpose()?,
            file: mesh.cloned(),
            boundary: boundary.cloned(),
            edge: edge.map(length).transpose()?,
            scale: None,
            is_anisotropic: false,
            time: None,
            has_drift: false,
        })
    }
}

impl Formula {
    /// The same formula, with `edge =` written into each of these calls.
    pub(crate) fn with_edges(&self, edges: &[(&Syntax, f64)]) -> Result<Self> {
        let mut insertions = Vec::new();
        self.right.for_each(&mut |inner| {
            let is_this = |own: &&(&Syntax, f64)| {
                inner.function().is_some() && own.0.to_string() == inner.to_string()
            };
            insertions.extend(
                edges
                    .iter()
                    .find(is_this)
                    .map(|own| (inner.place.end() - 1, own.1)),
            );
        });
        let (mut text, settings) = self.settings();
        for (parenthesis, edge) in insertions.into_iter().rev() {
            text.insert_str(parenthesis, &format!(", edge = {edge}"));
        }
        (settings.iter()).try_fold(Self::parse(&text)?, |formula, (key, text)| {
            formula.set(key, text)
        })
    }
}
