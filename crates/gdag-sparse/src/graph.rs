use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::{NONE, Pattern, Result, Settings, narrow, parallel};

/// The bytes per vertex and per edge end that building a graph takes at its peak, or pricing an
/// order of it.
const VERTEX_BYTES: u64 = 112;
const END_BYTES: u64 = 16;

/// The off-diagonal pattern of a symmetric matrix. Every edge is listed once from each end, and no
/// vertex is its own neighbour.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Graph(Pattern);

impl Graph {
    /// The graph in which each list of `cliques` is fully connected: the pattern of `A'A`.
    pub fn from_cliques(vertices: usize, cliques: &Pattern, settings: &Settings) -> Result<Self> {
        narrow(vertices.max(cliques.len()), "variables or rows")?;
        let fixed = VERTEX_BYTES * vertices as u64 + 4 * cliques.indices().len() as u64;
        let what = || format!("ordering a precision matrix of {vertices} variables");
        settings.memory.check(fixed, what)?;
        let joining = (0..)
            .zip(cliques.iter())
            .filter(|(_, members)| members.len() > 1);
        let pairs = joining
            .flat_map(|(clique, members)| members.iter().map(move |&vertex| (vertex, clique)));
        let memberships = Pattern::from_pairs(vertices, pairs);
        let all_ends = AtomicU64::new(0);
        let make_room = |more: usize| {
            let ends = all_ends.fetch_add(more as u64, Relaxed) + more as u64;
            narrow(
                ends as usize,
                "off-diagonal entries in the precision matrix",
            )?;
            let what = || format!("ordering a precision matrix of over {ends} entries");
            settings.cancellation.check()?;
            settings.memory.check(fixed + END_BYTES * ends, what)
        };
        let shares = parallel::map(memberships.shares().into_iter(), |share| {
            neighbours_in(cliques, &memberships, share, &make_room)
        });
        drop(memberships);
        Ok(Self(Pattern::concat(
            shares.into_iter().collect::<Result<_>>()?,
        )))
    }

    /// The number of vertices.
    #[inline]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are no vertices.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The neighbours of `vertex`, in no particular order.
    #[inline]
    pub fn neighbours(&self, vertex: u32) -> &[u32] {
        &self.0[vertex as usize]
    }

    /// The neighbours of every vertex.
    #[inline]
    pub fn adjacency(&self) -> &Pattern {
        &self.0
    }

    /// Which vertices are hubs, such as an intercept: joined to so many others that they would
    /// hide the graph's shape from an ordering, and are best eliminated last.
    pub fn hubs(&self) -> Vec<bool> {
        let average = self.0.indices().len() / self.len().max(1);
        let most = (10 * self.len().isqrt())
            .max(10 * average)
            .min(self.len() / 2)
            .max(32);
        self.0
            .iter()
            .map(|neighbours| neighbours.len() > most)
            .collect()
    }

    /// The graph among `vertices`, numbered as they are listed.
    ///
    /// # Panics
    /// If a vertex is listed twice.
    #[must_use]
    pub fn subgraph(&self, vertices: &[u32]) -> Self {
        self.subgraphs(&[vertices]).remove(0)
    }

    /// The [`Self::subgraph`] of each of some disjoint parts, in time that does not grow with their
    /// number.
    pub fn subgraphs(&self, parts: &[&[u32]]) -> Vec<Self> {
        // Each part's vertices are numbered from where the last part's end.
        let (mut numbers, mut firsts) = (vec![NONE; self.len()], vec![0]);
        for (index, vertices) in parts.iter().enumerate() {
            for (number, &vertex) in (firsts[index]..).zip(*vertices) {
                let earlier = std::mem::replace(&mut numbers[vertex as usize], number);
                assert_eq!(earlier, NONE, "vertex {vertex} is listed twice");
            }
            firsts.push(firsts[index] + vertices.len() as u32);
        }
        parallel::map(parts.iter().zip(firsts), |(vertices, first)| {
            let lists = || vertices.iter().map(|&vertex| self.neighbours(vertex));
            let mut adjacency =
                Pattern::with_capacity(vertices.len(), lists().map(<[u32]>::len).sum());
            for neighbours in lists() {
                let local = neighbours
                    .iter()
                    .map(|&other| numbers[other as usize].wrapping_sub(first));
                adjacency.push_if(local, |other| (other as usize) < vertices.len());
            }
            Self(adjacency)
        })
    }
}

/// The neighbours of a `share` of the vertices. It calls `make_room` as their number grows.
fn neighbours_in(
    cliques: &Pattern,
    memberships: &Pattern,
    share: Range<usize>,
    make_room: &(dyn Fn(usize) -> Result<()> + Sync),
) -> Result<Pattern> {
    let least = memberships.starts()[share.end] - memberships.starts()[share.start];
    let mut adjacency = Pattern::with_capacity(share.len(), least);
    // One more than the vertex that last met each, so that untouched pages need no filling.
    let (mut met_by, mut met) = (vec![0; memberships.len()], Vec::new());
    let mut counted = 0;
    for vertex in share {
        let (mark, mut count) = (vertex as u32 + 1, 0);
        met_by[vertex] = mark;
        for &clique in &memberships[vertex] {
            let members = &cliques[clique as usize];
            if met.len() < count + members.len() {
                met.resize(count + members.len(), 0);
            }
            for &other in members {
                // A branch here could not be predicted.
                met[count] = other;
                count += usize::from(std::mem::replace(&mut met_by[other as usize], mark) != mark);
            }
        }
        let ends = adjacency.indices().len() + count;
        if ends > counted + counted / 4 {
            make_room(ends - std::mem::replace(&mut counted, ends))?;
        }
        adjacency.push(met[..count].iter().copied());
    }
    make_room(adjacency.indices().len() - counted)?;
    Ok(adjacency)
}
