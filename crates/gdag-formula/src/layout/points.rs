//! Scattered points, on the plane or on the sphere.

use std::sync::Arc;

use gdag::components::{Correlation, Extension, Matern, Process};
use gdag::mesh::{Point, Surface};
use gdag::{Model, Parameter};

use super::{Coordinate, Dimension, Layout, Marginal, Number, Placed, Site, Values, only};
use crate::formula::{Kind, Syntax, folded};
use crate::frame::Factor;
use crate::{Frame, Result};

/// The Earth's mean radius, in kilometres.
const RADIUS: f64 = 6371.0;

/// The columns that place a point, and how distances follow from them.
#[derive(Clone, Debug)]
pub(crate) struct Space {
    axes: Vec<Syntax>,
    /// On the sphere, which axes are the longitude and the latitude.
    sphere: Option<[usize; 2]>,
}

impl Space {
    /// The space of `axes` and the site of each row. Unless the formula says whether it `is_sphere`,
    /// it is if two are named as longitude and latitude and lie in range.
    pub fn new(
        axes: &[Syntax],
        is_sphere: Option<bool>,
        frame: &Frame,
    ) -> Result<(Self, Vec<Site>)> {
        let mut space = Self {
            axes: axes.to_vec(),
            sphere: None,
        };
        let sites = space.sites(frame)?;
        space.sphere = match (is_sphere, Self::angles(axes)) {
            (Some(true), _) if axes.len() < 2 => {
                return Err(axes[0].error("the sphere needs a longitude and a latitude"));
            }
            (Some(true), named) => named.or(Some([0, 1])),
            (None, Some(named)) if sites.iter().all(|site| is_in_range(site, named)) => Some(named),
            _ => None,
        };
        space.check(&sites, frame)?;
        Ok((space, sites))
    }

    /// Which of `axes` are named as the longitude and the latitude.
    pub fn angles(axes: &[Syntax]) -> Option<[usize; 2]> {
        let named = |names: &[&str]| {
            let is_named = |axis: &Syntax| matches!(&axis.kind, Kind::Name(name) if names.contains(&&folded(name)[..]));
            axes.iter().position(is_named)
        };
        Some([
            named(&[
                "lon",
                "long",
                "lng",
                "longitude",
                "lon_dd",
                "decimallongitude",
            ])?,
            named(&["lat", "latitude", "lat_dd", "decimallatitude"])?,
        ])
    }

    pub fn sites(&self, frame: &Frame) -> Result<Vec<Site>> {
        let mut sites = vec![[0.0; 3]; frame.len()];
        for (index, axis) in self.axes.iter().enumerate() {
            // Adding zero makes the two zeros one.
            (sites.iter_mut().zip(&*frame.numbers(axis)?))
                .for_each(|(site, x)| site[index] = x + 0.0);
        }
        self.check(&sites, frame)?;
        Ok(sites)
    }

    fn check(&self, sites: &[Site], frame: &Frame) -> Result<()> {
        let Some(angles) = self.sphere else {
            return Ok(());
        };
        let Some(row) = sites.iter().position(|site| !is_in_range(site, angles)) else {
            return Ok(());
        };
        let [longitude, latitude] = angles.map(|axis| sites[row][axis]);
        let problem = format!(
            "longitude {longitude} and latitude {latitude} are not on the sphere; \
             correct them, or set `sphere = FALSE`"
        );
        Err(frame.error(row, problem))
    }

    /// A point whose plain distances are the ones meant. On the sphere they are chords, in which a
    /// Matérn correlation of any smoothness is valid (Gneiting, 2013).
    pub fn embed(&self, site: &Site) -> [f64; 4] {
        let Some([longitude, latitude]) = self.sphere else {
            return [site[0], site[1], site[2], 0.0];
        };
        let other = site[3 - longitude - latitude];
        let [(east, front), (north, level)] =
            [longitude, latitude].map(|axis| site[axis].to_radians().sin_cos());
        [
            RADIUS * level * front,
            RADIUS * level * east,
            RADIUS * north,
            other,
        ]
    }

    /// What a mesh in these coordinates covers.
    pub fn surface(&self) -> Surface {
        self.sphere
            .map_or(Surface::Plane, |_| Surface::Sphere { radius: RADIUS })
    }

    /// The first two coordinates as a mesh takes them, with the longitude first.
    pub fn point(&self, site: &Site) -> Point {
        self.sphere.unwrap_or([0, 1]).map(|axis| site[axis])
    }

    /// The inverse of [`Self::point`], which is at most a swap.
    pub fn site(&self, [x, y]: Point) -> Point {
        self.point(&[x, y, 0.0])
    }

    /// The diagonal of the box around `sites`.
    pub fn diameter(&self, sites: &[Site]) -> f64 {
        let (mut lower, mut upper) = ([f64::MAX; 4], [f64::MIN; 4]);
        for point in sites.iter().map(|site| self.embed(site)) {
            lower = std::array::from_fn(|axis| lower[axis].min(point[axis]));
            upper = std::array::from_fn(|axis| upper[axis].max(point[axis]));
        }
        (0..4).fold(0.0, |length, axis| {
            (upper[axis] - lower[axis]).hypot(length)
        })
    }

    pub fn description(&self) -> &'static str {
        match (self.sphere, self.axes.len()) {
            (Some(_), _) => " on the sphere, with the range in kilometres",
            (None, 2) => " on the plane",
            (None, _) => "",
        }
    }
}

fn is_in_range(site: &Site, [longitude, latitude]: [usize; 2]) -> bool {
    (-180.0..=360.0).contains(&site[longitude]) && site[latitude].abs() <= 90.0
}

#[derive(Debug)]
pub(crate) struct Points {
    space: Arc<Space>,
    /// Distinct and ascending.
    sites: Vec<Site>,
    shape: Shape,
}

/// What a Matérn field is made from, but for its points.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    pub range: Parameter,
    pub smoothness: Smoothness,
    pub stretch: Option<[Parameter; 2]>,
    pub neighbours: usize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Smoothness {
    Known(f64),
    Estimated(Parameter),
}

impl Points {
    /// From the site of each row.
    pub fn place(space: Space, sites: &[Site], shape: Shape) -> Placed {
        let bits = sites.iter().map(|site| Some(site.map(f64::to_bits)));
        let distinct = Factor::of_keys(bits).relabelled(|bits| bits.map(f64::from_bits));
        let Factor { levels, codes } = distinct.sorted_by(ascending);
        let points = Self {
            space: space.into(),
            sites: levels,
            shape,
        };
        (Arc::new(points), codes.into())
    }

    pub fn correlation(&self, number: Number<'_>) -> (Matern, Correlation) {
        let Shape {
            range,
            smoothness,
            stretch,
            neighbours,
        } = self.shape;
        let correlation = Correlation::from(number(range)).smoothness(match smoothness {
            Smoothness::Known(known) => known.into(),
            Smoothness::Estimated(own) => number(own),
        });
        let stretched = stretch.map(|own| correlation.stretch(own.map(number)));
        (
            Matern {
                neighbours,
                ..Matern::default()
            },
            stretched.unwrap_or(correlation),
        )
    }

    /// The points with these `offsets`, in coordinates whose distances are the ones meant.
    pub fn at(&self, offsets: &[u32]) -> Vec<[f64; 4]> {
        Vec::from_iter(
            offsets
                .iter()
                .map(|&at| self.space.embed(&self.sites[at as usize])),
        )
    }

    fn embedded(&self, sites: &[Site]) -> Vec<[f64; 4]> {
        sites.iter().map(|site| self.space.embed(site)).collect()
    }
}

fn ascending(a: &Site, b: &Site) -> std::cmp::Ordering {
    a.partial_cmp(b).expect("coordinates are finite")
}

impl Layout for Points {
    fn len(&self) -> usize {
        self.sites.len()
    }

    fn dimensions(&self) -> Vec<Dimension> {
        let coordinate = |(axis, name)| {
            let values = self.sites.iter().map(|site: &Site| site[axis]);
            Coordinate::new(name, Values::Numbers(values.collect()))
        };
        let coordinates = self.space.axes.iter().enumerate().map(coordinate);
        vec![Dimension::unordered(coordinates.collect())]
    }

    fn description(&self) -> String {
        format!("{} points{}", self.len(), self.space.description())
    }

    fn process(&self, model: &mut Model, number: Number<'_>) -> Result<Process> {
        let points = self.embedded(&self.sites);
        let (choices, correlation) = self.correlation(number);
        Ok(Process::matern_with(model, &points, correlation, choices)?)
    }

    fn points(&self) -> Option<&Points> {
        Some(self)
    }

    fn marginal(&self) -> Marginal {
        Marginal::Unit
    }

    fn sites(&self, frame: &Frame, _: &mut Vec<String>) -> Result<Vec<Site>> {
        self.space.sites(frame)
    }

    fn weights(&self, site: &Site) -> Option<Vec<(usize, f64)>> {
        let found = self.sites.binary_search_by(|own| ascending(own, site));
        found.ok().map(only)
    }

    fn extend(&self, sites: &[Site], values: &[f64]) -> Result<Vec<Option<Extension>>> {
        let (old, new) = (self.embedded(&self.sites), self.embedded(sites));
        let (choices, correlation) = self.correlation(&|own| values[own.index()].into());
        let kriged = choices.krige(&old, &new, correlation)?;
        Ok(kriged.into_iter().map(Some).collect())
    }

    fn covering(
        &self,
        held: &[usize],
        sites: &[Site],
        model: &mut Model,
        values: &[f64],
    ) -> Result<(Process, Vec<usize>)> {
        let all = held.iter().map(|&offset| &self.sites[offset]).chain(sites);
        let points = Vec::from_iter(all.map(|site| self.space.embed(site)));
        let (choices, correlation) = self.correlation(&|own| values[own.index()].into());
        let process = Process::matern_with(model, &points, correlation, choices)?;
        Ok((process, (0..points.len()).collect()))
    }

    fn part(&self, offsets: &[u32]) -> Option<(Arc<dyn Layout>, Vec<u32>)> {
        let used = Factor::of_keys(offsets.iter().copied().map(Some)).sorted_by(Ord::cmp);
        let part = Self {
            space: self.space.clone(),
            sites: Vec::from_iter(used.levels.iter().map(|&at| self.sites[at as usize])),
            ..*self
        };
        Some((Arc::new(part), used.codes))
    }
}
