//! The final order and the shape of the factor, which any back end can start from.

use gdag_sparse::{Error, Graph, LANES, Memory, NONE, Pattern, Permutation, Result, parallel};

use crate::elimination::Elimination;
use crate::panel::{PANEL_HEIGHT, PANEL_WIDTH, Panel};
use crate::reorder::reorder;
use crate::supernodes::Supernodes;

/// The bytes per column that an outline takes while it is made, besides its lists of rows.
const COLUMN_BYTES: u64 = 96;

/// The numbering and the panels of a factor. It is far smaller than the factor, so one process can
/// hold it for a factor that many share.
///
/// Tasks write to panels in parallel, on the strength of this layout, so nothing can change it:
///
/// ```compile_fail,E0616
/// fn overlap(mut outline: gdag_symbolic::Outline) {
///     outline.panels[1].offset = 0;
/// }
/// ```
#[derive(Clone)]
pub struct Outline {
    pub(crate) lower: Pattern,
    pub(crate) negative: Vec<bool>,
    pub(crate) panels: Vec<Panel>,
    pub(crate) storage: usize,
    entries: u64,
    flops: u64,
    /// The rows of each supernode.
    pub(crate) rows: Pattern,
    pub(crate) supernodes: Supernodes,
    /// Where each supernode's panels start.
    pub(crate) panel_starts: Vec<u32>,
    pub(crate) memory: Memory,
}

impl Outline {
    /// Lays out a factor that so many `processes` share. Vertices from `variables` on are
    /// multipliers.
    ///
    /// # Errors
    /// If a share will not fit in `memory`, which is known before anything large is allocated.
    ///
    /// # Panics
    /// If `elimination` does not fit `graph`.
    pub fn new(
        graph: &Graph,
        elimination: Elimination,
        variables: usize,
        memory: Memory,
        processes: usize,
    ) -> Result<Self> {
        assert_eq!(
            graph.len(),
            elimination.counts().len(),
            "another graph's elimination"
        );
        let (entries, flops) = (elimination.entries(), elimination.flops());
        let mut supernodes = Supernodes::new(elimination, &graph.hubs());
        let (panels, panel_starts, storage) = cut_into_panels(&supernodes, memory)?;
        let what = || match processes {
            1 => format!("a Cholesky factor with {entries} entries"),
            _ => format!("one of {processes} shares of a Cholesky factor with {entries} entries"),
        };
        memory.check(((storage / processes) as u64).saturating_mul(8), what)?;
        // The rows below are held twice, and the matrix's own once by share and once whole.
        let below: u64 = supernodes.below.iter().map(|&below| u64::from(below)).sum();
        let lists = 8 * below + 4 * graph.adjacency().indices().len() as u64;
        let what = || format!("the pattern of a Cholesky factor with {entries} entries");
        memory.check(lists + COLUMN_BYTES * graph.len() as u64, what)?;

        let below = supernodes.rows_below(graph);
        let within = reorder(&supernodes, &below, variables).map(Permutation::from_order);
        if let Some(within) = &within {
            supernodes.order = supernodes.order.then(within.old_of_new().to_vec());
        }
        let (rows, lower) = parallel::join(
            || sorted_rows(&supernodes, below, within),
            || lower_triangle(graph, &supernodes.order),
        );
        let vertices = supernodes.order.old_of_new().iter();
        Ok(Self {
            negative: vertices
                .map(|&vertex| vertex as usize >= variables)
                .collect(),
            rows,
            lower,
            panels,
            storage,
            entries,
            flops,
            supernodes,
            panel_starts,
            memory,
        })
    }

    /// The final order, which numbers everything else.
    pub fn order(&self) -> &Permutation {
        &self.supernodes.order
    }

    /// The sorted columns of the matrix's lower triangle.
    pub fn lower(&self) -> &Pattern {
        &self.lower
    }

    /// Whether each column is a multiplier, whose pivot is negative.
    pub fn negative(&self) -> &[bool] {
        &self.negative
    }

    /// The panels, children before parents.
    pub fn panels(&self) -> &[Panel] {
        &self.panels
    }

    /// The number of values that the panels hold.
    pub fn storage(&self) -> usize {
        self.storage
    }

    /// The number of nonzeros of the factor.
    pub fn entries(&self) -> u64 {
        self.entries
    }

    /// The floating-point operations of a factorisation.
    pub fn flops(&self) -> u64 {
        self.flops
    }

    /// The memory in use.
    pub fn bytes(&self) -> u64 {
        (size_of_val(&self.panels[..]) + 9 * self.negative.len()) as u64
            + self.lower.bytes()
            + self.rows.bytes()
    }
}

/// The panels, where each supernode's start among them, and the number of values that they hold.
fn cut_into_panels(
    supernodes: &Supernodes,
    memory: Memory,
) -> Result<(Vec<Panel>, Vec<u32>, usize)> {
    let mut starts = vec![0];
    for supernode in 0..supernodes.len() {
        starts.push(
            starts[supernode] + supernodes.columns(supernode).len().div_ceil(PANEL_WIDTH) as u32,
        );
    }
    let (mut panels, mut offset, mut rows) = (Vec::new(), 0usize, 0);
    memory.reserve(
        &mut panels,
        starts[supernodes.len()] as usize,
        "listing the factor's panels",
    )?;
    for supernode in 0..supernodes.len() {
        let columns = supernodes.columns(supernode);
        let height = columns.len() + supernodes.below[supernode] as usize;
        if height >= PANEL_HEIGHT {
            return Err(Error::TooLarge {
                what: "entries in a column of the factor",
                limit: PANEL_HEIGHT as u64,
            });
        }
        let count = (starts[supernode + 1] - starts[supernode]) as usize;
        let even = columns.len().div_ceil(count).next_multiple_of(LANES);
        for shift in (0..columns.len()).step_by(even) {
            let width = even.min(columns.len() - shift);
            if width.is_multiple_of(LANES) {
                offset = offset.next_multiple_of(LANES);
            }
            let above = starts
                .get(supernodes.parent[supernode] as usize)
                .copied()
                .unwrap_or(NONE);
            panels.push(Panel {
                first: columns.start + shift as u32,
                width: width as u32,
                height: (height - shift) as u32,
                shift: shift as u32,
                parent: if shift + width < columns.len() {
                    panels.len() as u32 + 1
                } else {
                    above
                },
                offset,
                rows: rows + shift,
            });
            // Kernels read whole windows, so the last row's may reach into this padding.
            offset += width * (height - shift) + (width.next_multiple_of(LANES) - width);
        }
        rows += height;
    }
    Ok((panels, starts, offset))
}

/// Each supernode's own columns and the rows `below` them, once those have moved `within` theirs.
fn sorted_rows(supernodes: &Supernodes, below: Pattern, within: Option<Permutation>) -> Pattern {
    let columns = supernodes.order.old_of_new().len();
    let mut rows = Pattern::with_capacity(below.len(), columns + below.indices().len());
    let moved = |&row: &u32| {
        within
            .as_ref()
            .map_or(row, |within| within.new_of_old()[row as usize])
    };
    for (supernode, below) in below.iter().enumerate() {
        let own = supernodes.columns(supernode);
        rows.push(own.clone().chain(below.iter().map(moved)))[own.len()..].sort_unstable();
    }
    rows
}

fn lower_triangle(graph: &Graph, order: &Permutation) -> Pattern {
    let shares = graph.adjacency().shares();
    let entries = (graph.len() + graph.adjacency().indices().len() / 2) / shares.len();
    Pattern::concat(parallel::map(shares.into_iter(), |columns| {
        let mut lower = Pattern::with_capacity(columns.len(), entries + entries / 4);
        for (column, &vertex) in (columns.start as u32..).zip(&order.old_of_new()[columns]) {
            let rows = graph
                .neighbours(vertex)
                .iter()
                .map(|&other| order.new_of_old()[other as usize]);
            lower.push_if([column].into_iter().chain(rows), |row| row >= column)[1..]
                .sort_unstable();
        }
        lower
    }))
}
