//! The blocks through which the panels of a factor update each other.

use std::ops::Range;

use gdag_sparse::{Memory, Pattern, Permutation, Result, narrow};

use crate::outline::Outline;
use crate::panel::Panel;

/// What the lists of blocks and updates are for, should they not fit in memory.
pub(crate) const PLANNING: &str = "planning the factorisation";

/// The consecutive rows of a source panel that are columns of one target panel.
#[derive(Clone, Copy, Debug)]
pub struct Block {
    /// The panel that holds the rows.
    pub source: u32,
    /// The later panel that holds them as columns.
    pub target: u32,
    /// The first row, counted within the source.
    pub start: u32,
    /// The number of rows.
    pub count: u32,
    /// Where [`Symbolic::relative`] lists the source's rows from `start` on.
    pub relative: u32,
}

/// The row and column within a panel of an entry of the matrix.
#[derive(Clone, Copy, Debug)]
pub struct Place(u32);

impl Place {
    /// The row and the column.
    #[inline(always)]
    pub fn get(self) -> (usize, usize) {
        ((self.0 >> 8) as usize, (self.0 & 0xff) as usize)
    }
}

/// The structure of a supernodal factor.
#[derive(Clone, Debug)]
pub struct Symbolic {
    /// The final order, which numbers everything else.
    pub order: Permutation,
    /// The sorted columns of the matrix's lower triangle.
    pub lower: Pattern,
    /// Where each entry of `lower` belongs in its panel.
    pub places: Vec<Place>,
    /// Whether each column is a multiplier, whose pivot is negative.
    pub negative: Vec<bool>,
    /// The panels, children before parents.
    pub panels: Vec<Panel>,
    /// All blocks, by target and then by source.
    pub blocks: Vec<Block>,
    /// The blocks of each source.
    pub outgoing: Pattern,
    /// For the rows of each block's source, their positions in the target's supernode. Less the
    /// target's `shift`, they are positions in the target.
    pub relative: Vec<u32>,
    /// The number of values that the panels hold.
    pub storage: usize,
    /// The rows of each supernode.
    rows: Pattern,
    pub(crate) memory: Memory,
}

impl Symbolic {
    /// Works out how the panels of an `outline` update each other.
    pub fn new(outline: Outline) -> Result<Self> {
        let (owner, memory) = (outline.supernodes.owners(), outline.memory);
        let mut symbolic = Self {
            order: outline.supernodes.order,
            lower: outline.lower,
            places: Vec::new(),
            negative: outline.negative,
            panels: outline.panels,
            blocks: Vec::new(),
            outgoing: Pattern::default(),
            relative: Vec::new(),
            storage: outline.storage,
            rows: outline.rows,
            memory,
        };
        symbolic.connect(&owner, &outline.panel_starts)?;
        Ok(symbolic)
    }

    /// The sorted rows of `panel`.
    #[inline(always)]
    pub fn rows(&self, panel: &Panel) -> &[u32] {
        &self.rows.indices()[panel.rows..][..panel.height as usize]
    }

    /// The entries of [`Self::lower`] in the columns of `panel`.
    #[inline(always)]
    pub fn entries(&self, panel: &Panel) -> Range<usize> {
        self.lower.starts()[panel.columns().start]..self.lower.starts()[panel.columns().end]
    }

    /// The memory in use.
    pub fn bytes(&self) -> u64 {
        let lists = size_of_val(&self.places[..])
            + size_of_val(&self.panels[..])
            + size_of_val(&self.blocks[..])
            + size_of_val(&self.relative[..]);
        (lists + 9 * self.negative.len()) as u64
            + self.lower.bytes()
            + self.rows.bytes()
            + self.outgoing.bytes()
    }

    /// Finds the blocks, their relative rows and the places of the matrix's entries.
    fn connect(&mut self, owner: &[u32], panel_starts: &[u32]) -> Result<()> {
        let (memory, mut pairs) = (self.memory, Vec::new());
        memory.reserve(&mut self.places, self.lower.indices().len(), PLANNING)?;
        for (source, rows) in (0..).zip(self.rows.iter()) {
            let by_owner = rows.chunk_by(|&a, &b| owner[a as usize] == owner[b as usize]);
            memory.reserve(&mut pairs, rows.len(), PLANNING)?;
            pairs.extend(
                by_owner
                    .skip(1)
                    .map(|rows| (owner[rows[0] as usize], source)),
            );
        }
        // Each pair has a block or more, which is larger than its entries in two more lists.
        memory.reserve(&mut self.blocks, pairs.len(), PLANNING)?;
        let sources = Pattern::from_pairs(self.rows.len(), pairs.iter().copied());
        drop(pairs);
        let panels_of = |supernode: usize| panel_starts[supernode]..panel_starts[supernode + 1];
        // The list starts with the identity, which serves between panels of one supernode.
        self.relative
            .extend(0..self.rows.iter().map(<[u32]>::len).max().unwrap_or(0) as u32);
        let mut position = vec![0; owner.len()];
        for (target, sources) in sources.iter().enumerate() {
            (0..)
                .zip(&self.rows[target])
                .for_each(|(index, &row)| position[row as usize] = index);
            let first_block = self.blocks.len();
            for source in sources.iter().map(|&source| source as usize) {
                let rows = &self.rows[source];
                let start = rows.partition_point(|&row| row < self.rows[target][0]);
                let relative = self.relative.len();
                memory.reserve(&mut self.relative, rows.len() - start, PLANNING)?;
                self.relative
                    .extend(rows[start..].iter().map(|&row| position[row as usize]));
                narrow(self.relative.len(), "row indices in the factor")?;
                self.add_blocks(
                    panels_of(source),
                    start,
                    relative..self.relative.len(),
                    panels_of(target),
                )?;
            }
            for panel in panels_of(target) {
                let own = self.panels[panel as usize];
                let start = (own.shift + own.width) as usize;
                let relative = start..self.rows[target].len();
                self.add_blocks(
                    panel..panel + 1,
                    start,
                    relative,
                    panel + 1..panel_starts[target + 1],
                )?;
                for (offset, column) in (0..).zip(own.columns()) {
                    let place =
                        |&row: &u32| Place((position[row as usize] - own.shift) << 8 | offset);
                    self.places.extend(self.lower[column].iter().map(place));
                }
            }
            self.blocks[first_block..].sort_by_key(|block| block.target);
        }
        narrow(self.blocks.len(), "blocks in the factor")?;
        let by_source = self.blocks.iter().map(|block| block.source).zip(0..);
        self.outgoing = Pattern::from_pairs(self.panels.len(), by_source);
        Ok(())
    }

    /// Joins `sources` to `targets`, given the `relative` positions of their supernode's rows from
    /// `start` on.
    fn add_blocks(
        &mut self,
        sources: Range<u32>,
        mut start: usize,
        mut relative: Range<usize>,
        targets: Range<u32>,
    ) -> Result<()> {
        for target in targets {
            let end = self.panels[target as usize].shift + self.panels[target as usize].width;
            let count = self.relative[relative.clone()].partition_point(|&position| position < end);
            if count > 0 {
                self.memory
                    .reserve(&mut self.blocks, sources.len(), PLANNING)?;
                self.blocks.extend(sources.clone().map(|source| Block {
                    source,
                    target,
                    start: start as u32 - self.panels[source as usize].shift,
                    count: count as u32,
                    relative: relative.start as u32,
                }));
            }
            start += count;
            relative.start += count;
        }
        Ok(())
    }
}
