//! Vertex separators of irregular graphs (Hendrickson and Rothberg, 1998): merge neighbours into
//! ever larger clusters, cut the graph of the largest, and refine the cut on the way back.

use std::borrow::Cow;

use gdag_sparse::{Graph, NONE, Pattern, mix};

use crate::cut::Cut;
use crate::refine::Refiner;

/// A graph this small is cut directly.
const COARSEST: usize = 60;

/// A cluster may be so many times as large as the average vertex. The first clusters are larger,
/// since the finest graph is the dearest.
const FIRST_GROWTH: usize = 6;
const GROWTH: usize = 4;

/// The most cuts that are refined side by side, while the graph is coarse and that is cheap.
const MOST_CUTS: usize = 8;

/// A graph of clusters.
struct Level<'a> {
    adjacency: Cow<'a, Pattern>,
    /// How many edges each edge stands for, unless each is one.
    strengths: Vec<u32>,
    /// How many vertices each cluster holds.
    weights: Vec<u32>,
}

/// A cheap cut of a connected graph. Each `seed` gives another.
pub fn cut(graph: &Graph, seed: u64) -> Option<Cut> {
    let finest = Level {
        adjacency: Cow::Borrowed(graph.adjacency()),
        strengths: Vec::new(),
        weights: vec![1; graph.len()],
    };
    let budget = finest.ends() / 4;
    finest.cuts(seed, budget).into_iter().next()
}

impl Level<'_> {
    fn ends(&self) -> usize {
        self.adjacency.indices().len()
    }

    /// Cuts from the cheapest up: as many as can be refined for `budget` edge ends.
    fn cuts(&self, seed: u64, budget: usize) -> Vec<Cut> {
        let size = self.weights.len();
        let count = (budget / self.ends().max(1)).clamp(1, MOST_CUTS);
        let mut refiner = Refiner::new(&self.adjacency, &self.weights);
        let clusters = (size > COARSEST).then(|| self.clusters(seed));
        let mut cuts = Vec::new();
        if let Some((cluster_of, len)) = clusters.filter(|clusters| clusters.1 < size - size / 8) {
            cuts = self.merged(&cluster_of, len).cuts(mix(seed + 1), budget);
            cuts.truncate(count);
            for cut in &mut cuts {
                cut.sides = cluster_of
                    .iter()
                    .map(|&own| cut.sides[own as usize])
                    .collect();
                refiner.refine(cut);
            }
        }
        if cuts.is_empty() {
            let start = |attempt| mix(seed.wrapping_add(attempt as u64)) as usize % size;
            cuts.extend((0..count.max(2)).map(|attempt| refiner.grow(start(attempt))));
            cuts.retain(|cut| cut.cost().is_finite());
        }
        cuts.sort_by(Cut::by_cost);
        cuts.dedup_by_key(|cut| (cut.sizes[2], cut.sizes[0].min(cut.sizes[1])));
        cuts
    }

    /// Calls `visit` with each neighbour of `vertex`, and the strength of their edge.
    #[inline(always)]
    fn for_each_edge(&self, vertex: usize, mut visit: impl FnMut(usize, u32)) {
        let neighbours = self.adjacency[vertex].iter().map(|&other| other as usize);
        match self.strengths.get(self.adjacency.range(vertex)) {
            Some(strengths) => neighbours
                .zip(strengths)
                .for_each(|(other, &strength)| visit(other, strength)),
            None => neighbours.for_each(|other| visit(other, 1)),
        }
    }

    /// The cluster of each vertex, and their number. A vertex that is still alone joins the cluster
    /// that it is most strongly tied to for its size, among those with room.
    fn clusters(&self, seed: u64) -> (Vec<u32>, usize) {
        let size = self.weights.len();
        // At first room is measured in edges, so that a hub stays alone and cheap to put in a separator.
        let volume = |vertex: usize| match self.strengths.is_empty() {
            true => self.adjacency[vertex].len() as u32,
            false => self.weights[vertex],
        };
        let mut volumes: Vec<u32> = (0..size).map(volume).collect();
        let growth = if self.strengths.is_empty() {
            FIRST_GROWTH
        } else {
            GROWTH
        };
        let room = volumes.iter().map(|&v| v as usize).sum::<usize>() * growth / size;
        let mut leader: Vec<u32> = (0..size as u32).collect();
        let (mut is_alone, mut ties) = (vec![true; size], Ties::new(size));
        for vertex in shuffled(size, seed) {
            if !is_alone[vertex] {
                continue;
            }
            self.for_each_edge(vertex, |other, strength| ties.add(leader[other], strength));
            let (own, mut best) = (volumes[vertex], (0.0, NONE));
            ties.drain(|cluster, strength| {
                let volume = volumes[cluster as usize] + own;
                let rating = (strength as f32).powi(2) / volume as f32;
                if rating > best.0 && volume as usize <= room {
                    best = (rating, cluster);
                }
            });
            if best.1 != NONE {
                leader[vertex] = best.1;
                volumes[best.1 as usize] += own;
                is_alone[best.1 as usize] = false;
            }
        }
        let (mut numbers, mut count) = (volumes, 0);
        for vertex in (0..size).filter(|&vertex| leader[vertex] as usize == vertex) {
            numbers[vertex] = count;
            count += 1;
        }
        leader
            .iter_mut()
            .for_each(|own| *own = numbers[*own as usize]);
        (leader, count as usize)
    }

    /// The graph of `len` clusters.
    fn merged(&self, cluster_of: &[u32], len: usize) -> Level<'static> {
        let members = Pattern::from_pairs(len, cluster_of.iter().copied().zip(0..));
        let (mut ties, mut neighbours) = (Ties::new(len), Vec::new());
        let mut adjacency = Pattern::with_capacity(len, self.ends() / 4);
        let (mut strengths, mut weights) = (Vec::with_capacity(self.ends() / 4), vec![0; len]);
        for (cluster, members) in members.iter().enumerate() {
            for &member in members {
                weights[cluster] += self.weights[member as usize];
                self.for_each_edge(member as usize, |other, strength| {
                    ties.add(cluster_of[other], strength)
                });
            }
            ties.drain(|other, strength| {
                if other as usize != cluster {
                    neighbours.push(other);
                    strengths.push(strength);
                }
            });
            adjacency.push(neighbours.drain(..));
        }
        Level {
            adjacency: Cow::Owned(adjacency),
            strengths,
            weights,
        }
    }
}

/// The numbers below `size`, shuffled only within runs so that their memory is still read in order.
fn shuffled(size: usize, seed: u64) -> impl Iterator<Item = usize> {
    const RUN: usize = 256;
    let (step, start) = ((mix(seed) as usize % RUN) | 1, mix(!seed) as usize % RUN);
    let shuffle = move |index: usize| index - index % RUN + (index % RUN * step + start) % RUN;
    (0..size.next_multiple_of(RUN))
        .map(shuffle)
        .filter(move |&index| index < size)
}

/// Sums of the strengths of edges, by the cluster that they lead to.
struct Ties {
    sums: Vec<u32>,
    /// The clusters with a sum are the first `count`.
    clusters: Vec<u32>,
    count: usize,
}

impl Ties {
    fn new(clusters: usize) -> Self {
        Self {
            sums: vec![0; clusters],
            clusters: vec![0; clusters + 1],
            count: 0,
        }
    }

    /// This has no branch, since none could be predicted.
    #[inline(always)]
    fn add(&mut self, cluster: u32, strength: u32) {
        self.clusters[self.count] = cluster;
        self.count += usize::from(self.sums[cluster as usize] == 0);
        self.sums[cluster as usize] += strength;
    }

    #[inline(always)]
    fn drain(&mut self, mut visit: impl FnMut(u32, u32)) {
        for &cluster in &self.clusters[..std::mem::take(&mut self.count)] {
            visit(cluster, std::mem::take(&mut self.sums[cluster as usize]));
        }
    }
}
