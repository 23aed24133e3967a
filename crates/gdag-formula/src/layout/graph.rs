//! Which regions are neighbours, from a file or from memory.

use std::path::Path;

use gdag::components::Neighbours;

use crate::error::excerpt;
use crate::frame::FactorBuilder;
use crate::table::{is_missing, parse_number};
use crate::{Error, Result, Table, file, read_file};

/// Named regions, and the pairs of them that are neighbours.
///
/// # Examples
/// ```
/// use gdag_formula::Graph;
///
/// let listed = Graph::parse(b"from,to\nKent,Sussex\nSussex,Kent\nWight,\n")?;
/// assert_eq!(listed, Graph::new([("Kent", "Sussex")], ["Wight"])?);
/// let matrix = b",Kent,Sussex,Wight\nKent,0,1,0\nSussex,1,0,0\nWight,0,0,0\n";
/// assert_eq!(listed, Graph::parse(matrix)?);
/// assert_eq!(listed.regions(), ["Kent", "Sussex", "Wight"]);
/// # Ok::<(), gdag_formula::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Graph {
    regions: Vec<String>,
    /// Ascending, and each once with its lesser end first.
    edges: Vec<(usize, usize)>,
}

impl Graph {
    /// The graph with these `edges`, each given once or both ways, and any `others` of its regions,
    /// such as islands. An edge from a region to itself only names the region.
    ///
    /// # Errors
    /// If a name is empty, as a missing value would be.
    pub fn new<S: AsRef<str>>(
        edges: impl IntoIterator<Item = (S, S)>,
        others: impl IntoIterator<Item = S>,
    ) -> Result<Self> {
        let mut names = FactorBuilder::default();
        let ends = edges.into_iter().flat_map(<[S; 2]>::from);
        let count = ends.map(|name| names.push(Some(name.as_ref()))).count();
        for name in others {
            names.push(Some(name.as_ref()));
        }
        let names = names.finish().sorted();
        let edges = names.codes[..count]
            .chunks(2)
            .filter(|ends| ends[0] != ends[1]);
        let mut edges = Vec::from_iter(
            edges.map(|ends| (ends[0].min(ends[1]) as usize, ends[0].max(ends[1]) as usize)),
        );
        edges.sort_unstable();
        edges.dedup();
        if names.levels.iter().any(String::is_empty) {
            let problem = "a region of the graph has no name; list an island apart from the edges";
            return Err(Error::Data(problem.into()));
        }
        Ok(Self {
            edges,
            regions: names.levels,
        })
    }

    /// Reads the file at `path`, which may be compressed, as [`Self::parse`] does.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Self::parse(&read_file(path)?)
    }

    /// Reads GeoDa's GAL format, an adjacency matrix under its regions' names, or a table of edges with
    /// a header and two columns. In the last, a region alone in its row is an island.
    ///
    /// # Errors
    /// If the text is none of these.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let text = file::decode(bytes)?;
        let lines = (1..).zip(text.split(if text.contains('\n') { '\n' } else { '\r' }));
        let mut lines = lines.filter(|(_, line)| !line.trim().is_empty());
        let first: Vec<_> = lines
            .next()
            .map_or(Vec::new(), |(_, line)| line.split_whitespace().collect());
        let count = match first[..] {
            [count] | ["0", count, ..] => count.parse().ok(),
            _ => None,
        };
        match count.map(|count| read_gal(count, lines)) {
            // `0 6` may also be the first edge of a list without a header.
            Some(Err(error)) if first.len() == 2 => Err(Error::File(format!(
                "as a GAL file: {error}; if it is a list of edges, start it with `from to`"
            ))),
            Some(graph) => graph,
            None => read_edge_list(bytes),
        }
    }

    /// The names of the regions, in sorted order.
    pub fn regions(&self) -> &[String] {
        &self.regions
    }

    pub(crate) fn edges(&self) -> &[(usize, usize)] {
        &self.edges
    }

    /// Adds regions without neighbours, after the others.
    pub(crate) fn add_islands(&mut self, names: Vec<String>) {
        self.regions.extend(names);
    }

    pub(crate) fn neighbours(&self) -> Result<Neighbours> {
        Ok(Neighbours::new(
            self.regions.len(),
            self.edges.iter().copied(),
        )?)
    }
}

/// Each region has a line with its name and its number of neighbours, and then their names.
fn read_gal<'a>(count: usize, mut lines: impl Iterator<Item = (usize, &'a str)>) -> Result<Graph> {
    let (mut regions, mut edges) = (Vec::new(), Vec::new());
    while let Some((line, text)) = lines.next() {
        let words: Vec<_> = text.split_whitespace().collect();
        let (2, Some(Ok(degree))) = (words.len(), words.last().map(|word| word.parse::<usize>()))
        else {
            return Err(Error::on_line(
                line,
                "expected a region's name and its number of neighbours",
            ));
        };
        let mut neighbours = Vec::new();
        while neighbours.len() < degree
            && let Some((_, text)) = lines.next()
        {
            neighbours.extend(text.split_whitespace());
        }
        if neighbours.len() != degree {
            let problem = format!(
                "`{}` should have {degree} neighbours, but {} follow",
                excerpt(words[0]),
                neighbours.len()
            );
            return Err(Error::on_line(line, problem));
        }
        edges.extend(
            neighbours
                .into_iter()
                .map(|neighbour| (words[0], neighbour)),
        );
        regions.push(words[0]);
    }
    let listed = regions.len();
    let graph = Graph::new(edges, regions)?;
    if (listed, graph.regions.len()) != (count, count) {
        return Err(Error::File(format!(
            "the first line promises {count} regions, but {listed} are listed and {} are named; \
             correct the file",
            graph.regions.len()
        )));
    }
    Ok(graph)
}

const SHAPE: &str = "a graph is a GAL file, a square adjacency matrix under its regions' names, or a table \
                     whose two columns name neighbouring regions, with no other column";

/// The last of the `columns` are the regions, in the order of the rows. One before them names the rows.
fn read_matrix(table: &Table<'_>, columns: &[usize]) -> Result<Graph> {
    let mut rows = Vec::new();
    table.read(
        |block: &mut Vec<_>, row| {
            let is_zero = |column: usize| parse_number(row.text(column)).map(|own| own == 0.0);
            let (first, label) = (is_zero(columns[0]), row.text(0).to_owned());
            let rest = columns[1..]
                .iter()
                .map(|&column| is_zero(column))
                .collect::<Option<Vec<_>>>();
            block.push((
                label,
                first,
                rest.ok_or_else(|| Error::on_line(row.line(), SHAPE))?,
            ));
            Ok(())
        },
        |block| {
            rows.extend(block);
            Ok(())
        },
    )?;
    let skipped = columns
        .len()
        .checked_sub(rows.len())
        .filter(|&skipped| skipped <= 1)
        .ok_or(Error::File(SHAPE.into()))?;
    let regions = Vec::from_iter(
        columns[skipped..]
            .iter()
            .map(|&column| &table.names()[column][..]),
    );
    let (is_labelled, mut edges) = (columns[skipped] > 0, Vec::new());
    for (&region, (label, first, rest)) in regions.iter().zip(&rows) {
        if is_labelled && label != region && regions.contains(&&label[..])
            || skipped == 0 && first.is_none()
        {
            return Err(Error::File(format!(
                "the row of `{}` is not in the place of its column; {SHAPE}",
                excerpt(label)
            )));
        }
        let zeros = first.iter().filter(|_| skipped == 0).chain(rest);
        edges.extend(
            regions
                .iter()
                .zip(zeros)
                .filter(|pair| !pair.1)
                .map(|(&other, _)| (region, other)),
        );
    }
    Graph::new(edges, regions)
}

fn read_edge_list(bytes: &[u8]) -> Result<Graph> {
    let table = Table::parse(bytes, &[])?;
    // A column without a name holds row names, or nothing.
    let columns =
        Vec::from_iter((0..table.names().len()).filter(|&c| !table.names()[c].is_empty()));
    if columns.len() > 2 {
        return read_matrix(&table, &columns);
    }
    let ends = |cell: &dyn Fn(usize) -> String| {
        let mut names: Vec<_> = match columns[..] {
            [only] => cell(only).split_whitespace().map(String::from).collect(),
            _ => columns.iter().map(|&column| cell(column)).collect(),
        };
        names.retain(|name| !is_missing(name));
        (names.len() <= 2).then_some(names)
    };
    let header = ends(&|column| table.names()[column].clone());
    let header = header
        .filter(|names| names.len() == 2)
        .ok_or(Error::File(SHAPE.into()))?;
    let mut rows = Vec::new();
    table.read(
        |block: &mut Vec<_>, row| {
            let names = ends(&|column| row.text(column).to_owned());
            block.push(names.ok_or_else(|| Error::on_line(row.line(), SHAPE))?);
            Ok(())
        },
        |block| {
            rows.extend(block);
            Ok(())
        },
    )?;
    // A header that names a region is the first edge of a list without one, unless it is pandas's.
    let names_region = rows.iter().flatten().any(|name| header.contains(name));
    if names_region && header == ["0", "1"] {
        return Err(Error::on_line(
            1,
            "`0,1` could be a header or an edge; start the file with `from,to`",
        ));
    }
    rows.extend(names_region.then_some(header));
    Graph::new(
        rows.iter()
            .filter_map(|names| names.first().zip(names.last())),
        [],
    )
}
