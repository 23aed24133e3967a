//! Tables of draws from Markov chains.
//!
//! A table has the columns `chain` and `draw`, and one for each variable. R's `.chain`,
//! `.iteration` and `.draw` serve too. Rows may come in any order, and columns without a name are
//! skipped. Without `chain` there is one chain, and without `draw` the rows are in order.
//!
//! Stan's files are read too, without their comments, their warm-up and the sampler's own columns,
//! which end in `__`. Of those, `lp__` is kept. [`join`] makes one set of chains from several files.
//!
//! ```
//! let draws = gdag_table::draws::parse(b"chain,draw,sd\n1,1,0.5\n2,1,0.7\n1,2,0.6\n2,2,0.8\n")?;
//! assert_eq!((draws.chains(), draws.length()), (2, 2));
//! assert_eq!(draws.variable("sd").unwrap(), [0.5, 0.6, 0.7, 0.8]);
//! # Ok::<(), gdag_table::Error>(())
//! ```

use std::collections::BTreeMap;
use std::path::Path;

use gdag::sampling::{Draws, Summary};

use crate::error::excerpt;
use crate::table::{NameIndex, is_missing};
use crate::{Error, Result, Row, Table, file, memory, read_file};

const CHAIN: [&str; 3] = ["chain", ".chain", "chain__"];
/// The first of these that the table has orders a chain's rows.
const ORDER: [&str; 6] = [
    "draw",
    ".iteration",
    ".draw",
    "iteration",
    "iter__",
    "draw__",
];
const LOG_DENSITY: &str = "lp__";
/// Any rows above this comment of Stan's are its warm-up.
const END_OF_WARMUP: &str = "\n# Adaptation terminated";

/// Reads the draws in a `.csv` or `.csv.gz` file.
///
/// # Errors
/// If the file cannot be read, or as for [`parse`].
pub fn read(path: impl AsRef<Path>) -> Result<Draws> {
    parse(&read_file(path.as_ref())?)
}

/// Reads the draws in a table. A missing value becomes NaN.
///
/// # Errors
/// If a cell is no number, a draw or a variable is repeated, or the chains differ in length.
pub fn parse(bytes: &[u8]) -> Result<Draws> {
    let text = file::decode(bytes)?;
    let warmup_lines = text
        .find(END_OF_WARMUP)
        .map_or(0, |end| 1 + text[..end].matches('\n').count());
    // If there is no header, the second search words the advice.
    let known = [&CHAIN[..], &ORDER, &[LOG_DENSITY]].concat();
    let table = Table::new(text.as_ref().into(), &known, true)
        .or_else(|_| Table::new(text.as_ref().into(), &["chain", "draw"], true))?;
    let columns = Columns::find(&table)?;
    let (mut chains, mut values, mut rows) = (Chains::new(), Vec::new(), 0);
    table.read(
        |block: &mut Block, row| match row.line() > warmup_lines {
            true => columns.read(row, block),
            false => Ok(()),
        },
        |block| {
            for (chain, draw, line) in block.rows {
                memory::extend(
                    chains.entry(chain).or_default(),
                    [(draw, line, rows)].into_iter(),
                )?;
                rows += 1;
            }
            memory::extend(&mut values, block.values.into_iter())
        },
    )?;
    sort_and_check(&mut chains)?;
    let (width, mut ordered) = (columns.variables.len(), Vec::new());
    memory::reserve(&mut ordered, values.len())?;
    for &(_, _, row) in chains.values().flatten() {
        ordered.extend(&values[row * width..][..width]);
    }
    let names = columns
        .variables
        .iter()
        .map(|&column| table.names()[column].clone());
    Draws::new(names.collect(), chains.len(), ordered)
        .map_err(|error| Error::File(error.to_string()))
}

/// The chains of `first`, followed by those of `later`, whose variables may be in another order.
///
/// # Errors
/// If the two differ in their variables or their length, or are the same draws.
pub fn join(first: &Draws, later: &Draws) -> Result<Draws> {
    let positions = |wanted: &Draws, among: &Draws| -> Result<Vec<usize>> {
        let index = NameIndex::new(among.names());
        let position = |name: &String| {
            let lacking = || {
                format!(
                    "only some of the files have `{}`; give files from one model",
                    excerpt(name)
                )
            };
            (index
                .position(name)
                .and_then(|found| found.ok_or_else(lacking)))
            .map_err(Error::File)
        };
        wanted.names().iter().map(position).collect()
    };
    let (columns, _) = (positions(first, later)?, positions(later, first)?);
    if later.length() != first.length() {
        return Err(Error::File(format!(
            "its chains have {} draws and the earlier files' have {}; cut the chains to the same length",
            later.length(),
            first.length()
        )));
    }
    let mut values = Vec::new();
    memory::reserve(&mut values, first.values().len() + later.values().len())?;
    values.extend(first.values());
    values.extend(
        later
            .rows()
            .flat_map(|row| columns.iter().map(|&column| row[column])),
    );
    let (earlier, added) = values.split_at(first.values().len());
    if earlier
        .chunks(added.len().max(1))
        .any(|chains| chains == added)
    {
        let problem = "its draws repeat an earlier file's; give each chain once, from its own seed";
        return Err(Error::File(problem.into()));
    }
    Draws::new(
        first.names().to_vec(),
        first.chains() + later.chains(),
        values,
    )
    .map_err(|error| Error::File(error.to_string()))
}

/// The estimates and diagnostics of `draws`.
///
/// # Errors
/// If there is no room to rank and transform the variables, one for each thread at a time.
pub fn summarise(draws: &Draws) -> Result<Summary> {
    const BYTES_PER_DRAW: usize = 200;
    let at_once = draws.names().len().min(rayon::current_num_threads());
    memory::ensure_room(at_once * draws.chains() * draws.length() * BYTES_PER_DRAW)?;
    Ok(Summary::new(draws))
}

/// A chain's label after its length, so that whole numbers sort by value.
type Label = (usize, String);

/// The draw, the line and the index of each chain's rows.
type Chains = BTreeMap<Label, Vec<(f64, usize, usize)>>;

#[derive(Default)]
struct Block {
    /// The chain, the draw and the line.
    rows: Vec<(Label, f64, usize)>,
    values: Vec<f64>,
}

struct Columns {
    chain: Option<usize>,
    order: Option<usize>,
    variables: Vec<usize>,
}

impl Columns {
    fn find(table: &Table<'_>) -> Result<Self> {
        let names = table.names();
        let first = |wanted: &[&str]| {
            let is_present =
                |wanted: &&&str| names.iter().any(|name| name.eq_ignore_ascii_case(wanted));
            wanted
                .iter()
                .find(is_present)
                .map(|name| table.column(name))
                .transpose()
        };
        let is_variable = |&column: &usize| {
            let mut reserved = CHAIN.iter().chain(&ORDER).chain(&[""]);
            let is_samplers = names[column].ends_with("__") && names[column] != LOG_DENSITY;
            !is_samplers && !reserved.any(|name| names[column].eq_ignore_ascii_case(name))
        };
        Ok(Self {
            chain: first(&CHAIN)?,
            order: first(&ORDER)?,
            variables: (0..names.len()).filter(is_variable).collect(),
        })
    }

    fn read(&self, row: &Row<'_>, block: &mut Block) -> Result<()> {
        let lacks =
            |what: &str| Error::on_line(row.line(), format!("the row has no {what}; fill it in"));
        let chain = self.chain.map_or("1", |column| row.text(column));
        if is_missing(chain) {
            return Err(lacks("chain"));
        }
        let draw = self
            .order
            .map_or(Ok(Some(row.line() as f64)), |column| row.number(column))?;
        let draw = draw
            .filter(|draw| draw.is_finite())
            .ok_or_else(|| lacks("number of its draw"))?;
        block
            .rows
            .push(((chain.len(), chain.into()), draw, row.line()));
        for &column in &self.variables {
            block.values.push(row.number(column)?.unwrap_or(f64::NAN));
        }
        Ok(())
    }
}

fn sort_and_check(chains: &mut Chains) -> Result<()> {
    let mut first = None;
    for ((_, label), rows) in chains {
        let label = excerpt(label);
        rows.sort_by(|a, b| a.0.total_cmp(&b.0));
        if let Some(pair) = rows.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            let (draw, earlier, _) = pair[0];
            let problem = format!(
                "draw {draw} of chain `{label}` is also on line {earlier}; \
                 give each chain its own value in the column `chain`"
            );
            return Err(Error::on_line(pair[1].1, problem));
        }
        let (first_label, length) = first.get_or_insert_with(|| (label.clone(), rows.len()));
        if rows.len() != *length {
            return Err(Error::File(format!(
                "chain `{first_label}` has {length} draws and chain `{label}` has {}; \
                 cut the chains to the same length",
                rows.len()
            )));
        }
    }
    Ok(())
}
