//! From rows in the order of their nodes to their [`Layout`]. Each chunk arranges its own.

use std::ops::Range;

use gdag_sparse::{Analysis, Buffer, Memory, Pattern, Result, narrow, parallel};

use super::layout::{Chunk, ExactRow, Layout, pairs};
use super::lower::{Kind, Rows, Source};
use super::scatter::{Assignment, Scatter};
use super::{front, tabulate};

/// The least and the most work in a chunk, in products, and the number of chunks to aim for.
const CHUNK_WORK: Range<usize> = 16_384..131_072;
const CHUNKS: usize = 64;

/// What a row costs besides its products.
const ROW_WORK: usize = 4;

/// A slot takes this many additions per entry of the rows that add to it.
const ADDITIONS: u32 = 12;

/// A chunk, and its part of the layout's arrays.
struct Part<'a> {
    chunk: &'a mut Chunk,
    nodes: &'a mut [u32],
    constants: &'a mut [u32],
    columns: &'a mut [u32],
    sources: &'a mut [u32],
}

pub(super) fn arrange(rows: &Rows, analysis: &dyn Analysis, memory: Memory) -> Result<Layout> {
    let (column_of, lower) = (analysis.numbering().new_of_old(), analysis.lower());
    let (count, entries) = (rows.origins.len(), rows.sources.len());
    narrow(
        lower.indices().len().max(entries),
        "entries in the rows or their precision matrix",
    )?;
    let products: usize = rows.variables.iter().map(|row| pairs(row.len())).sum();
    memory.check((6 * products + 16 * entries + 24 * count) as u64, || {
        format!("assembling the {products} products within the model's rows")
    })?;

    let first = |row: usize| {
        let variables = rows.variables[row].iter();
        variables
            .map(|&variable| column_of[variable as usize])
            .min()
            .unwrap_or(0)
    };
    let firsts = tabulate(count, first);
    let by_first = Pattern::from_pairs(column_of.len() + 1, firsts.iter().copied().zip(0..));
    let order = by_first.indices();
    let lengths = order
        .iter()
        .map(|&row| rows.variables.range(row as usize).len());
    let mut chunks = cut(lengths, products + ROW_WORK * count);
    // A chunk owns the columns from the first of its first row to that of the next chunk's.
    let starts = chunks[1..]
        .iter()
        .map(|chunk| firsts[order[chunk.rows.start] as usize] as usize);
    let owned: Vec<usize> = [0]
        .into_iter()
        .chain(starts)
        .chain([column_of.len()])
        .collect();

    let (mut nodes, mut constants) = (Buffer::zeroed(count)?, Buffer::zeroed(count)?);
    let (mut columns, mut sources) = (Buffer::zeroed(entries)?, Buffer::zeroed(entries)?);
    let mut rest = (&mut *nodes, &mut *constants, &mut *columns, &mut *sources);
    let parts = chunks.iter_mut().map(|chunk| Part {
        nodes: front(&mut rest.0, chunk.rows.len()),
        constants: front(&mut rest.1, chunk.rows.len()),
        columns: front(&mut rest.2, chunk.entries.len()),
        sources: front(&mut rest.3, chunk.entries.len()),
        chunk,
    });
    let fill = |(mut part, owned): (Part<'_>, &[usize])| {
        let exact = part.fill(rows, &order[part.chunk.rows.clone()], column_of);
        (exact, part.slots(owned[0]..owned[1], lower))
    };
    let parts = parts.collect::<Vec<_>>().into_iter().zip(owned.windows(2));
    let (exact, (vector, matrix)): (Vec<_>, _) = parallel::map(parts, fill).into_iter().unzip();
    let mut exact: Vec<(u32, ExactRow)> = exact.into_iter().flatten().collect();
    exact.sort_by_key(|&(row, _)| row);
    let mut sites = 0;
    for chunk in &mut chunks {
        let count = chunk.rows_before(Kind::Exact) - chunk.rows_before(Kind::Site);
        (chunk.sites, sites) = (sites..sites + count, sites + count);
    }
    Ok(Layout {
        chunks,
        nodes,
        constants,
        columns,
        sources,
        vector: Scatter::new(vector)?,
        matrix: Scatter::new(matrix)?,
        exact: exact.into_iter().map(|(_, row)| row).collect(),
    })
}

/// Cuts rows of these `lengths` into chunks, as yet without batches. There is always one.
fn cut(lengths: impl Iterator<Item = usize>, total_work: usize) -> Vec<Chunk> {
    let most = (total_work / CHUNKS).clamp(CHUNK_WORK.start, CHUNK_WORK.end);
    let empty_at = |row: usize, entry: usize| Chunk {
        rows: row..row,
        entries: entry..entry,
        sites: 0..0,
        batches: Vec::new(),
    };
    let (mut chunks, mut last, mut work) = (Vec::new(), empty_at(0, 0), 0);
    for len in lengths {
        if work >= most {
            let next = empty_at(last.rows.end, last.entries.end);
            chunks.push(std::mem::replace(&mut last, next));
            work = 0;
        }
        last.rows.end += 1;
        last.entries.end += len;
        work += pairs(len) + ROW_WORK;
    }
    chunks.push(last);
    chunks
}

impl Part<'_> {
    /// Sorts the chunk's `own` rows into batches and copies them. Returns the exact ones, each with
    /// its place in `rows`.
    fn fill(&mut self, rows: &Rows, own: &[u32], column_of: &[u32]) -> Vec<(u32, ExactRow)> {
        let len = |row: u32| rows.variables.range(row as usize).len();
        let lengths = 1 + own.iter().map(|&row| len(row)).max().unwrap_or(0);
        let batch = |row: u32| rows.origins[row as usize].kind as usize * lengths + len(row);
        let batches = own.iter().map(|&row| (batch(row) as u32, row));
        let batches = Pattern::from_pairs(Kind::ALL.len() * lengths, batches);
        self.chunk.batches = (batches.iter().enumerate())
            .filter(|(_, rows)| !rows.is_empty())
            .map(|(batch, rows)| (Kind::ALL[batch / lengths], batch % lengths, rows.len()))
            .collect();

        let (mut exact, mut entries, mut end) = (Vec::new(), Vec::<(u32, Source)>::new(), 0);
        for (index, &row) in batches.indices().iter().enumerate() {
            let (origin, start) = (rows.origins[row as usize], end);
            (self.nodes[index], self.constants[index]) = (origin.node, origin.constants);
            let placed = |(variable, source): (u32, Source)| (column_of[variable as usize], source);
            entries.clear();
            entries.extend(rows.entries(row as usize).map(placed));
            // An exact row lists its multiplier last.
            let last = entries.last().map_or(0, |entry| entry.0);
            entries.sort_unstable_by_key(|&(column, _)| column);
            for &(column, source) in &entries {
                (self.columns[end], self.sources[end]) = (column, source.0);
                end += 1;
            }
            if origin.kind.is_exact() {
                let first = self.chunk.entries.start + start;
                let placed = ExactRow {
                    kind: origin.kind,
                    index: self.chunk.rows.start + index,
                    entries: first..first + entries.len(),
                    multiplier: first + entries.partition_point(|entry| entry.0 < last),
                };
                exact.push((row, placed));
            }
        }
        exact
    }

    /// The slots of a chunk that owns these `columns`, for a vector and for the matrix.
    fn slots(&self, columns: Range<usize>, lower: &Pattern) -> (Assignment, Assignment) {
        let batches = self.chunk.batches.iter();
        let products = batches.map(|&(_, len, count)| count * pairs(len)).sum();
        let entries = lower.starts()[columns.start]..lower.starts()[columns.end];
        let mut matrix = Assignment::new(entries, products);
        let mut vector = Assignment::new(columns, self.columns.len());
        self.chunk.for_each_row(|row| {
            let (own, limit) = (row.of(self.columns), ADDITIONS * (row.len as u32 + 1));
            for (p, &column) in own.iter().enumerate() {
                vector.push(column as usize, limit);
                let mut entries = lower.range(column as usize);
                for &other in &own[p..] {
                    if lower.indices()[entries.start] != other {
                        entries.start +=
                            lower.indices()[entries.clone()].partition_point(|&row| row < other);
                    }
                    matrix.push(entries.start, limit);
                    entries.start += 1;
                }
            }
        });
        (vector.finished(), matrix.finished())
    }
}
