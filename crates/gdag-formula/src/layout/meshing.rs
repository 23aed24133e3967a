//! The mesh of a term: read from a file, or made to suit the observed rows.

use gdag::mesh::{Mesh, Point, Region, Surface};

use crate::formula::{MeshTerm, Scale, Syntax};
use crate::{Error, Frame, Result, Table};

/// By default a mesh has so many vertices for each place with a response, within these bounds.
const VERTICES_PER_PLACE: f64 = 2.0;
const FEWEST_VERTICES: f64 = 900.0;
const MOST_VERTICES: f64 = 50_000.0;
/// The data's own grid may have this many.
const MOST_ON_GRID: f64 = 1e6;
/// A product couples all of a mesh's vertices with those of the next time, so its factorisation
/// takes their cube for each copy. That is kept within so many flops, down to so few vertices.
const MOST_FLOPS: f64 = 3e10;
const FEWEST_IN_PRODUCT: f64 = 150.0;
/// The long-range field's edge is so many times the short one's, but leaves so many vertices.
const COARSENING: f64 = 8.0;
const FEWEST_WHEN_COARSE: f64 = 300.0;
/// A refined mesh has up to so many times the vertices that a default one may have.
const REFINED: f64 = 2.5;

pub(super) struct Meshing {
    pub mesh: Mesh,
    /// Whether the observed places are vertices, but for rounding.
    pub is_own_grid: bool,
    /// The shortest edge to which the mesh may be refined, unless the user chose it.
    pub finest: Option<f64>,
}

impl Meshing {
    /// For these distinct `places`, where the field is repeated in so many `copies`.
    pub fn new(
        call: &Syntax,
        term: &MeshTerm,
        (surface, places): (Surface, &[Point]),
        copies: f64,
        frame: &Frame,
    ) -> Result<Self> {
        if let Some(file) = &term.file {
            let read = |bytes: &[u8]| {
                Mesh::from_wavefront(&String::from_utf8_lossy(bytes), surface).map_err(in_file)
            };
            return Ok(Self {
                mesh: frame.file(file, read)?,
                is_own_grid: false,
                finest: None,
            });
        }
        let blame = |error: gdag::mesh::Error| call.error(error.to_string());
        let region = match &term.boundary {
            Some(file) => frame.file(file, |bytes| {
                Region::within(surface, &read_rings(bytes, term)?).map_err(in_file)
            })?,
            None => Region::around(surface, places).map_err(blame)?,
        };
        let region = if term.is_anisotropic {
            region.equilateral()
        } else {
            region
        };
        let affordable = match copies > 1.0 {
            true => (MOST_FLOPS / copies).cbrt().max(FEWEST_IN_PRODUCT),
            false => f64::INFINITY,
        };
        let fewest = if copies > 1.0 {
            2.0 * FEWEST_IN_PRODUCT
        } else {
            FEWEST_VERTICES
        };
        let wanted = (VERTICES_PER_PLACE * places.len() as f64).clamp(fewest, MOST_VERTICES);
        let grid = region
            .grid_edge()
            .filter(|&edge| edge >= region.edge_for(MOST_ON_GRID.min(affordable)));
        let default = grid.map_or(region.edge_for(wanted.min(affordable)), |edge| {
            edge.min(region.edge_for(fewest / 2.0))
        });
        let mut edge = term.edge.unwrap_or(default);
        if term.scale == Some(Scale::Long) {
            edge = (COARSENING * edge)
                .min(region.edge_for(FEWEST_WHEN_COARSE))
                .max(edge);
        }
        let is_own_grid = region
            .grid_edge()
            .is_some_and(|spacing| edge < 1.5 * spacing);
        let is_open = term.edge.is_none() && term.scale != Some(Scale::Long);
        Ok(Self {
            mesh: region.mesh(edge).map_err(blame)?,
            finest: is_open.then(|| region.edge_for(REFINED * MOST_VERTICES.min(affordable))),
            is_own_grid,
        })
    }
}

fn in_file(error: gdag::mesh::Error) -> Error {
    Error::File(error.to_string())
}

/// A table with the term's two columns. Any other column names each point's ring.
fn read_rings(bytes: &[u8], term: &MeshTerm) -> Result<Vec<Vec<Point>>> {
    let names = term.axes.each_ref().map(Syntax::to_string);
    let table = Table::parse(bytes, &[&names[0], &names[1]])?;
    let axes = [table.column(&names[0])?, table.column(&names[1])?];
    let is_label = |column: &usize| !axes.contains(column) && !table.names()[*column].is_empty();
    let labels = Vec::from_iter((0..table.names().len()).filter(is_label));
    let mut rows = Vec::new();
    table.read(
        |block: &mut Vec<(Vec<String>, Point)>, row| {
            let missing = || Error::File(format!("line {} lacks a coordinate", row.line()));
            let [x, y] = axes.map(|axis| row.number(axis)?.ok_or_else(missing));
            block.push((
                labels.iter().map(|&label| row.text(label).into()).collect(),
                [x?, y?],
            ));
            Ok(())
        },
        |block| {
            rows.extend(block);
            Ok(())
        },
    )?;
    let rings = rows.chunk_by(|a, b| a.0 == b.0);
    Ok(rings
        .map(|ring| ring.iter().map(|row| row.1).collect())
        .collect())
}
