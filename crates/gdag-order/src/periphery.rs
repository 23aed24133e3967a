//! The vertices that every good order starts with, such as the levels of the largest of several
//! crossed factors.
//!
//! Minimum degree and dissection are both slow to find them. Eliminating them all at once leaves a
//! far smaller graph to order.

use gdag_sparse::{Graph, NONE, Pattern, Result, Settings};

/// A vertex is peripheral if most of its neighbours have so many times its degree.
const CONTRAST: usize = 2;

/// The core may have up to so many times the edges of the graph.
const GROWTH: usize = 16;

/// A graph without its periphery.
pub struct Core {
    /// The vertices that were eliminated. No two are neighbours, so their order is immaterial.
    pub periphery: Vec<u32>,
    /// The others, which number the graph.
    pub vertices: Vec<u32>,
    /// Their edges, with those that the elimination added.
    pub graph: Graph,
}

/// The core of `graph`, if it has at most half of the vertices.
pub fn core(graph: &Graph, settings: &Settings) -> Result<Option<Core>> {
    let degree = |vertex: u32| graph.neighbours(vertex).len();
    let (mut periphery, mut vertices, mut numbers) = (Vec::new(), Vec::new(), vec![0; graph.len()]);
    for (vertex, neighbours) in (0..).zip(graph.adjacency().iter()) {
        let larger = neighbours
            .iter()
            .filter(|&&other| degree(other) >= CONTRAST * neighbours.len());
        let is_free = || {
            neighbours
                .iter()
                .all(|&other| numbers[other as usize] != NONE)
        };
        if 2 * larger.count() >= neighbours.len() && is_free() {
            numbers[vertex as usize] = NONE;
            periphery.push(vertex);
        } else if 2 * (vertices.len() + 1) > graph.len() {
            return Ok(None);
        } else {
            numbers[vertex as usize] = vertices.len() as u32;
            vertices.push(vertex);
        }
    }
    let ends = graph.adjacency().indices().len();
    let added: usize = periphery.iter().map(|&vertex| degree(vertex).pow(2)).sum();
    if added.min(vertices.len().pow(2)) > GROWTH * ends {
        return Ok(None);
    }
    let what = || format!("ordering {} variables", graph.len());
    settings
        .memory
        .check(8 * (ends + graph.len()) as u64, what)?;
    let mut cliques = Pattern::with_capacity(periphery.len() + ends / 2, ends);
    for (&own, neighbours) in numbers.iter().zip(graph.adjacency().iter()) {
        let others = neighbours.iter().map(|&other| numbers[other as usize]);
        match own {
            NONE => _ = cliques.push(others),
            _ => others
                .filter(|&other| other < own)
                .for_each(|other| _ = cliques.push([own, other])),
        }
    }
    Ok(Some(Core {
        graph: Graph::from_cliques(vertices.len(), &cliques, settings)?,
        periphery,
        vertices,
    }))
}
