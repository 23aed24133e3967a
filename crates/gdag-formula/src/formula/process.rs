//! The terms that name a process, such as `ar1(t)` and `besag(region, graph = "file")`.

use super::algebra::Expansion;
use super::mesh::{MeshTerm, Scale};
use super::points::PointsTerm;
use super::syntax::{Argument, Kind, Syntax};
use crate::Result;

pub(crate) const PROCESSES: [&str; 14] = [
    "iid",
    "ar1",
    "ar",
    "rw1",
    "rw2",
    "seasonal",
    "besag",
    "car",
    "star",
    "matern",
    "spde",
    "diffusion",
    "bym2",
    "s",
];

/// The knots of a smooth, by default. The penalty, and not their number, limits its wiggles.
const KNOTS: usize = 40;

#[derive(Clone, Debug)]
pub(crate) struct ProcessTerm {
    pub syntax: Syntax,
    pub family: Family,
    /// What a row is the mean over: the last time of its period, or the side of its footprint.
    pub extent: Option<Syntax>,
}

#[derive(Clone, Debug)]
pub(crate) enum Family {
    Independent { groups: Vec<Syntax> },
    Series { time: Axis, dynamics: Dynamics },
    Areal(Areal),
    Mesh(Box<MeshTerm>),
    Smooth(Smooth),
    Star { axes: Box<[Axis; 3]> },
    Matern(PointsTerm),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dynamics {
    Autoregression { order: usize },
    RandomWalk { order: usize },
    Seasonal { period: usize },
}

#[derive(Clone, Debug)]
pub(crate) struct Areal {
    pub region: Syntax,
    pub graph: Syntax,
    pub is_intrinsic: bool,
    /// Whether the intrinsic field is mixed with independent values.
    pub is_mixed: bool,
    /// Whether a region that the graph lacks is an island, and not a mistake.
    pub adds_islands: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Smooth {
    pub covariate: Syntax,
    pub knots: usize,
    pub period: Option<f64>,
}

/// A column whose values lie on a grid.
#[derive(Clone, Debug)]
pub(crate) struct Axis {
    pub column: Syntax,
    pub step: Option<Syntax>,
}

impl Dynamics {
    /// The number of earlier values that each depends on.
    pub fn memory(self) -> usize {
        match self {
            Self::Autoregression { order } | Self::RandomWalk { order } => order,
            Self::Seasonal { period } => period - 1,
        }
    }
}

impl Axis {
    pub(super) fn new(column: &Syntax, step: Option<&Syntax>) -> Self {
        let (column, step) = (column.clone(), step.cloned());
        Self { column, step }
    }
}

impl ProcessTerm {
    /// The processes whose product `call` names: none, one, or two for glmmTMB's
    /// `ar1(factor(t) + 0 | g)`.
    pub fn all_of(call: &Syntax) -> Result<Vec<Self>> {
        let calls = grouped_series(call).map_or(vec![call.clone()], Vec::from);
        let terms = calls.iter().map(Self::new);
        terms.filter_map(Result::transpose).collect()
    }

    fn new(call: &Syntax) -> Result<Option<Self>> {
        let mut extent = None;
        let mut series = |time, [step, until]: [Option<&Syntax>; 2], dynamics| {
            extent = until.cloned();
            Family::Series {
                time: Axis::new(time, step),
                dynamics,
            }
        };
        let family = match call.function() {
            Some("iid") => independent(call)?,
            Some(name @ ("ar1" | "rw1" | "rw2")) => {
                let ([time], settings) = call.arguments(["time"], ["step", "until"])?;
                let dynamics = match name {
                    "ar1" => Dynamics::Autoregression { order: 1 },
                    "rw1" => Dynamics::RandomWalk { order: 1 },
                    _ => Dynamics::RandomWalk { order: 2 },
                };
                series(time, settings, dynamics)
            }
            Some("ar") => {
                let ([time, order], settings) =
                    call.arguments(["time", "order"], ["step", "until"])?;
                let order = order.count(1, 50)?;
                series(time, settings, Dynamics::Autoregression { order })
            }
            Some("seasonal") => {
                let ([time, period], settings) =
                    call.arguments(["time", "period"], ["step", "until"])?;
                let period = period.count(2, 10_000)?;
                series(time, settings, Dynamics::Seasonal { period })
            }
            Some(name @ ("besag" | "car" | "bym2")) => {
                let ([region, graph], [islands]) =
                    call.arguments(["region", "graph"], ["islands"])?;
                Family::Areal(Areal {
                    region: region.clone(),
                    graph: graph.clone(),
                    is_intrinsic: name != "car",
                    is_mixed: name == "bym2",
                    adds_islands: islands.map_or(Ok(false), Syntax::flag)?,
                })
            }
            Some("star") => {
                let ([x, y, time], [step]) = call.arguments(["x", "y", "time"], ["step"])?;
                let axes = [
                    Axis::new(x, None),
                    Axis::new(y, None),
                    Axis::new(time, step),
                ];
                Family::Star { axes: axes.into() }
            }
            Some("matern") => Family::Matern(PointsTerm::new(call)?),
            Some("spde") => {
                let (term, footprint) = MeshTerm::spde(call)?;
                extent = footprint;
                Family::Mesh(term.into())
            }
            Some("diffusion") => Family::Mesh(MeshTerm::diffusion(call)?.into()),
            Some("s") => smooth(call)?,
            _ => return Ok(None),
        };
        let syntax = call.clone();
        let term = Self {
            syntax,
            family,
            extent,
        };
        // Other packages group a series with a bar, which here would be a logical "or".
        for coordinate in term.coordinates() {
            if let Kind::Chain(time, rest) = &coordinate.kind
                && let [("|" | "||", group)] = &rest[..]
            {
                let function = call.function().unwrap_or_default();
                return Err(coordinate.error(format!(
                    "for one in each group, write `iid({group}):{function}({time})`"
                )));
            }
        }
        Ok(Some(term))
    }

    pub fn independent_groups(&self) -> Option<&[Syntax]> {
        match &self.family {
            Family::Independent { groups } => Some(groups),
            _ => None,
        }
    }

    /// Whether its coordinates are names, and not numbers.
    pub fn has_labels(&self) -> bool {
        matches!(self.family, Family::Independent { .. } | Family::Areal(_))
    }

    /// The columns that say where in the process a row lies.
    pub fn coordinates(&self) -> Vec<&Syntax> {
        match &self.family {
            Family::Independent { groups: all } | Family::Matern(PointsTerm { axes: all, .. }) => {
                all.iter().collect()
            }
            Family::Series { time, .. } => vec![&time.column],
            Family::Areal(areal) => vec![&areal.region],
            Family::Mesh(mesh) => mesh
                .axes
                .iter()
                .chain(mesh.time.iter().map(|time| &time.column))
                .collect(),
            Family::Smooth(smooth) => vec![&smooth.covariate],
            Family::Star { axes } => axes.iter().map(|axis| &axis.column).collect(),
        }
    }

    /// The call without its settings, such as `seasonal(t)`.
    pub fn name(&self) -> String {
        let coordinates: Vec<_> = self.coordinates().iter().map(|c| c.to_string()).collect();
        let function = self.syntax.function().unwrap_or_default();
        let scale = match &self.family {
            Family::Mesh(mesh) if mesh.scale == Some(Scale::Short) => ", short",
            Family::Mesh(mesh) if mesh.scale == Some(Scale::Long) => ", long",
            _ => "",
        };
        format!("{function}({}{scale})", coordinates.join(", "))
    }

    /// Makes the short-range field of two the long-range one, and says whether it was that.
    pub fn lengthen(&mut self) -> bool {
        match &mut self.family {
            Family::Mesh(mesh) if mesh.scale == Some(Scale::Short) => {
                mesh.scale = Some(Scale::Long)
            }
            _ => return false,
        }
        true
    }
}

/// `iid(g)` and `ar1(t)`, if `call` is `ar1(factor(t) + 0 | g)`.
fn grouped_series(call: &Syntax) -> Option<[Syntax; 2]> {
    let ([bar], [step]) = call.arguments(["time"], ["step"]).ok()?;
    let (Some("ar1"), Kind::Chain(times, rest)) = (call.function(), &bar.kind) else {
        return None;
    };
    let (times, [("|", group)]) = (Expansion::new(times, &[]).ok()?, &rest[..]) else {
        return None;
    };
    let ([time], false) = (&times.used()[..], times.has_intercept) else {
        return None;
    };
    let time = match (time.function(), time.arguments(["x"], [])) {
        (Some("factor" | "as.factor"), Ok(([inner], []))) => inner,
        _ => time,
    };
    let called = |function: &str, values: Vec<&Syntax>| {
        let argument = |value: &Syntax| Argument {
            name: None,
            value: value.clone(),
        };
        Syntax {
            kind: Kind::Call(function.into(), values.into_iter().map(argument).collect()),
            place: call.place.clone(),
        }
    };
    let series = [time].into_iter().chain(step).collect();
    Some([called("iid", vec![group]), called("ar1", series)])
}

fn independent(call: &Syntax) -> Result<Family> {
    let ([group], []) = call.arguments(["group"], [])?;
    let expansion = Expansion::new(group, &[])?;
    let [term] = &expansion.terms[..] else {
        return Err(group.error("expected one column of groups, or an interaction such as `a:b`"));
    };
    let groups = expansion.variables_of(term).into_iter().cloned().collect();
    Ok(Family::Independent { groups })
}

fn smooth(call: &Syntax) -> Result<Family> {
    let ([covariate], [second, period, knots, by]) =
        call.arguments(["x"], ["y", "period", "k", "by"])?;
    if let Some(second) = second {
        return Err(second.error("`s` takes one covariate; for a surface use `spde`, and name any setting, as in `k = 20`"));
    }
    if let Some(by) = by {
        return Err(by.error(format!(
            "for a curve in each group, write `{by} + iid({by}):s({covariate})`"
        )));
    }
    Ok(Family::Smooth(Smooth {
        covariate: covariate.clone(),
        knots: knots.map_or(Ok(KNOTS), |knots| knots.count(3, 300))?,
        period: period.map(Syntax::number).transpose()?,
    }))
}
