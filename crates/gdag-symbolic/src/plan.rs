//! The division of a factorisation into tasks.
//!
//! The factorisation looks left: each panel gathers the updates of earlier ones, so nothing is
//! written twice at once and every sum has a fixed order. Light panels are bundled into *jobs*,
//! mostly whole subtrees. A heavy panel is a job of its own, cut into *tiles* of rows, and each
//! tile gathers in several *stages*, so that it can start before its last sources are finished.

use std::ops::Range;

use gdag_sparse::{NONE, Result, narrow, parallel};

use crate::panel::{PANEL_WIDTH, Panel};
use crate::symbolic::{Block, PLANNING, Symbolic};
use crate::tasks::{TaskGraph, TaskList};
use crate::work;

/// The most windows in a tile, which should stay in a core's own cache.
pub const TILE_WINDOWS: usize = 8192;

/// A task should outweigh waking a thread, and be short enough to balance and to cancel.
const GRAIN: Range<f64> = 1e7..2e8;

/// How many tasks to aim for, within the limits of [`GRAIN`].
const TASKS: f64 = 256.0;

/// The bytes per panel that planning takes, besides the updates.
const PANEL_BYTES: u64 = 96;

/// The product of two sets of rows of a source panel, to be subtracted from a tile.
#[derive(Clone, Copy, Debug)]
pub struct Update {
    /// Where the source's [`Block`] starts in the factor's storage.
    pub offset: usize,
    /// The source's first column.
    pub first: u32,
    /// The source's width.
    pub width: u32,
    /// As in the block.
    pub relative: u32,
    /// The number of the block's rows, which are columns of the tile.
    pub columns: u32,
    /// The source's rows that lie in the tile, counted from the block's first.
    pub rows: (u32, u32),
}

/// Some of the updates of one tile.
#[derive(Clone, Debug)]
pub struct Stage {
    /// The tile's panel.
    pub panel: u32,
    /// The tile's rows. A tile holds either all of the panel's diagonal block or none.
    pub rows: Range<u32>,
    /// Positions in [`Plan::updates`].
    pub updates: Range<u32>,
    /// Whether this is the tile's first stage.
    pub first: bool,
    /// Whether this is the tile's last stage, which finishes it.
    pub last: bool,
}

/// The tasks of a factorisation, and of the sweeps that follow it.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// The updates of all stages.
    pub updates: Vec<Update>,
    /// The stages, in an order that one thread could follow.
    pub stages: Vec<Stage>,
    /// For each panel, the most updates that any of its entries receives.
    pub additions: Vec<u32>,
    /// From the leaves to the root: the factorisation and the forward solve.
    pub ascent: TaskGraph,
    /// The stages of each task of the ascent.
    pub ascent_stages: Vec<Range<u32>>,
    /// From the root to the leaves: the backward solve and the inverse.
    pub descent: TaskGraph,
    /// The panels of each task of the descent.
    pub descent_panels: Vec<Range<u32>>,
}

struct Planner<'a> {
    symbolic: &'a Symbolic,
    /// The blocks that update each panel.
    incoming: Vec<&'a [Block]>,
    work: Vec<f64>,
    grain: f64,
    /// The task after which each panel is finished.
    finished_by: Vec<u32>,
    tasks: TaskList,
    plan: Plan,
}

impl Plan {
    /// Plans the work on a factor.
    pub fn new(symbolic: &Symbolic) -> Result<Self> {
        let memory = symbolic.memory;
        memory.check(PANEL_BYTES * symbolic.panels.len() as u64, || {
            PLANNING.into()
        })?;
        let mut incoming = vec![&[][..]; symbolic.panels.len()];
        for blocks in symbolic.blocks.chunk_by(|a, b| a.target == b.target) {
            incoming[blocks[0].target as usize] = blocks;
        }
        let panel_work = |(panel, blocks): (&Panel, &&[Block])| {
            let updates = blocks
                .iter()
                .filter_map(|block| update(symbolic, block, 0..panel.height));
            work::finish(panel.height as usize, panel.width as usize)
                + updates.map(|update| update.work()).sum::<f64>()
        };
        let (work, additions): (Vec<f64>, _) = parallel::join(
            || {
                symbolic
                    .panels
                    .iter()
                    .zip(&incoming)
                    .map(panel_work)
                    .collect()
            },
            || {
                incoming
                    .iter()
                    .map(|blocks| additions(symbolic, blocks))
                    .collect()
            },
        );
        let mut planner = Planner {
            symbolic,
            grain: (work.iter().sum::<f64>() / TASKS).clamp(GRAIN.start, GRAIN.end),
            finished_by: vec![NONE; work.len()],
            tasks: TaskList::default(),
            plan: Self {
                additions,
                stages: Vec::with_capacity(work.len()),
                ..Self::default()
            },
            incoming,
            work,
        };
        let jobs = planner.jobs();
        memory.reserve(&mut planner.plan.updates, symbolic.blocks.len(), PLANNING)?;
        for job in &jobs {
            if planner.is_heavy(job.start as usize) {
                planner.add_heavy(job.start)?;
            } else {
                planner.add_light(job.clone())?;
            }
            narrow(planner.plan.updates.len(), "updates in the factorisation")?;
        }
        let descent = planner.descent(&jobs);
        let descent_panels = jobs.into_iter().rev().collect();
        Ok(Self {
            ascent: planner.tasks.finish(),
            descent,
            descent_panels,
            ..planner.plan
        })
    }

    /// The stages of a task of the ascent.
    pub fn stages_of(&self, task: usize) -> &[Stage] {
        let stages = &self.ascent_stages[task];
        &self.stages[stages.start as usize..stages.end as usize]
    }

    /// The panels of a task of the descent.
    pub fn panels_of(&self, task: usize) -> Range<usize> {
        self.descent_panels[task].start as usize..self.descent_panels[task].end as usize
    }

    /// The memory in use.
    pub fn bytes(&self) -> u64 {
        (size_of_val(&self.updates[..])
            + size_of_val(&self.stages[..])
            + size_of_val(&self.additions[..])) as u64
    }
}

impl Planner<'_> {
    fn is_heavy(&self, panel: usize) -> bool {
        let shape = &self.symbolic.panels[panel];
        self.work[panel] > 2.0 * self.grain
            || shape.height as usize * shape.windows() > TILE_WINDOWS
    }

    /// Cuts the panels into runs of about a grain, never joining two branches that are each worth
    /// a task, and never cutting a subtree that is not.
    fn jobs(&self) -> Vec<Range<u32>> {
        let panels = &self.symbolic.panels;
        let mut subtree = self.work.clone();
        let mut first: Vec<usize> = (0..panels.len()).collect();
        let mut large_children = vec![0; panels.len()];
        let (mut must_start, mut may_start) =
            (vec![false; panels.len() + 1], vec![false; panels.len()]);
        for (index, panel) in panels.iter().enumerate() {
            let large = subtree[index] > self.grain;
            must_start[first[index]] |= large;
            must_start[index] |= large_children[index] > 1 || self.is_heavy(index);
            must_start[index + 1] |= self.is_heavy(index);
            if panel.parent != NONE {
                let parent = panel.parent as usize;
                subtree[parent] += subtree[index];
                first[parent] = first[parent].min(first[index]);
                large_children[parent] += u32::from(large);
            }
        }
        for (index, panel) in panels.iter().enumerate() {
            may_start[index] |= subtree[index] > self.grain;
            may_start[first[index]] |= subtree
                .get(panel.parent as usize)
                .is_none_or(|&work| work > self.grain);
        }
        let (mut jobs, mut work) = (Vec::<Range<u32>>::new(), 0.0);
        for index in 0..panels.len() {
            match jobs.last_mut() {
                Some(job)
                    if !(must_start[index] || may_start[index] && work > self.grain / 2.0) =>
                {
                    job.end += 1
                }
                _ => {
                    jobs.push(index as u32..index as u32 + 1);
                    work = 0.0;
                }
            }
            work += self.work[index];
        }
        jobs
    }

    fn add_light(&mut self, job: Range<u32>) -> Result<()> {
        let (panels, first_stage) = (job.start as usize..job.end as usize, self.plan.stages.len());
        for panel in job {
            let rows = 0..self.symbolic.panels[panel as usize].height;
            let blocks = self.incoming[panel as usize].iter();
            self.make_room(blocks.len())?;
            let updates = blocks.filter_map(|block| update(self.symbolic, block, rows.clone()));
            self.plan
                .add_stage(panel, rows.clone(), updates, (true, true));
        }
        self.finished_by[panels.clone()].fill(self.tasks.len());
        let sources = self.incoming[panels.clone()].iter().copied().flatten();
        let after = sources.map(|block| self.finished_by[block.source as usize]);
        self.tasks.push(
            (self.work[panels].iter().sum(), self.entries(first_stage)),
            after,
        );
        self.plan
            .ascent_stages
            .push(first_stage as u32..self.plan.stages.len() as u32);
        Ok(())
    }

    fn make_room(&mut self, updates: usize) -> Result<()> {
        (self.symbolic.memory).reserve(&mut self.plan.updates, updates, PLANNING)
    }

    fn add_heavy(&mut self, panel: u32) -> Result<()> {
        let shape = self.symbolic.panels[panel as usize];
        let diagonal = self.add_tile(panel, 0..shape.width, NONE)?;
        let below = (shape.height - shape.width) as usize;
        let tiles = below.div_ceil(TILE_WINDOWS / shape.windows());
        let boundary = |tile: usize| shape.width + (below * tile / tiles) as u32;
        let mut ends = vec![diagonal];
        for tile in 0..tiles {
            ends.push(self.add_tile(panel, boundary(tile)..boundary(tile + 1), diagonal)?);
        }
        self.finished_by[panel as usize] = self.tasks.push((0.0, 0), ends);
        self.plan.ascent_stages.push(0..0);
        Ok(())
    }

    /// Adds a task per stage and returns the last, which also waits for `diagonal`.
    fn add_tile(&mut self, panel: u32, rows: Range<u32>, diagonal: u32) -> Result<u32> {
        let shape = self.symbolic.panels[panel as usize];
        let with_source =
            |block: &Block| Some((block.source, update(self.symbolic, block, rows.clone())?));
        let updates: Vec<(u32, Update)> = self.incoming[panel as usize]
            .iter()
            .filter_map(with_source)
            .collect();
        self.make_room(updates.len())?;
        let finish = work::finish(rows.len(), shape.width as usize);
        // The last stage is on the critical path, so it is short. Each stage also copies the tile.
        let (mut starts, mut work, mut allowance) = (vec![updates.len()], 0.0, finish);
        for (index, (_, update)) in updates.iter().enumerate().skip(1).rev() {
            work += update.work();
            if work >= allowance {
                starts.push(index);
                (work, allowance) = (0.0, self.grain.max(4.0 * finish).min(8.0 * allowance));
            }
        }
        let (mut start, mut previous) = (0, NONE);
        for (stage, &end) in starts.iter().enumerate().rev() {
            let (own, last) = (&updates[start..end], stage == 0);
            let work = own.iter().map(|(_, update)| update.work()).sum::<f64>()
                + if last { finish } else { 0.0 };
            let sources = own
                .iter()
                .map(|&(source, _)| self.finished_by[source as usize]);
            let after = sources.chain([previous, if last { diagonal } else { NONE }]);
            let index = self.plan.stages.len() as u32;
            self.plan.add_stage(
                panel,
                rows.clone(),
                own.iter().map(|&(_, update)| update),
                (previous == NONE, last),
            );
            self.plan.ascent_stages.push(index..index + 1);
            (start, previous) = (
                end,
                self.tasks.push((work, self.entries(index as usize)), after),
            );
        }
        Ok(previous)
    }

    /// The entries of the factor that the stages from `first` on read and write.
    fn entries(&self, first: usize) -> usize {
        let stage = |stage: &Stage| {
            let updates =
                &self.plan.updates[stage.updates.start as usize..stage.updates.end as usize];
            let read = updates.iter().map(|update| {
                ((update.columns + update.rows.1 - update.rows.0) * update.width) as usize
            });
            read.sum::<usize>()
                + 2 * stage.rows.len() * self.symbolic.panels[stage.panel as usize].width as usize
        };
        self.plan.stages[first..].iter().map(stage).sum()
    }

    /// A task per job, last job first.
    fn descent(&self, jobs: &[Range<u32>]) -> TaskGraph {
        let (mut tasks, mut task_of) = (TaskList::default(), vec![NONE; self.work.len()]);
        for job in jobs.iter().rev() {
            let job = job.start as usize..job.end as usize;
            task_of[job.clone()].fill(tasks.len());
            let panels = self.symbolic.panels[job].iter();
            let entries = panels
                .clone()
                .map(|panel| panel.values(0..panel.height as usize).len())
                .sum();
            let work = panels.clone().map(|panel| {
                work::supernode(panel.width as usize, (panel.height - panel.width) as usize)
            });
            tasks.push(
                (work.sum(), entries),
                panels.filter_map(|panel| task_of.get(panel.parent as usize).copied()),
            );
        }
        tasks.finish()
    }
}

impl Plan {
    fn add_stage(
        &mut self,
        panel: u32,
        rows: Range<u32>,
        updates: impl Iterator<Item = Update>,
        (first, last): (bool, bool),
    ) {
        let start = self.updates.len() as u32;
        self.updates.extend(updates);
        // Like updates run together, so that the processor predicts their short loops.
        self.updates[start as usize..]
            .sort_by_key(|update| (update.width, update.columns, update.rows.1 - update.rows.0));
        self.stages.push(Stage {
            panel,
            rows,
            updates: start..self.updates.len() as u32,
            first,
            last,
        });
    }
}

impl Update {
    /// The columns of the source.
    #[inline(always)]
    pub fn source_columns(&self) -> Range<usize> {
        self.first as usize..(self.first + self.width) as usize
    }

    fn work(&self) -> f64 {
        work::update(
            (self.rows.1 - self.rows.0) as usize,
            self.columns as usize,
            self.width as usize,
        )
    }
}

/// The part of a block's update that lands in these `rows` of its target, if any does.
fn update(symbolic: &Symbolic, block: &Block, rows: Range<u32>) -> Option<Update> {
    let (source, target) = (
        &symbolic.panels[block.source as usize],
        &symbolic.panels[block.target as usize],
    );
    let relative =
        &symbolic.relative[block.relative as usize..][..(source.height - block.start) as usize];
    let before =
        |row: u32| relative.partition_point(|&position| position < target.shift + row) as u32;
    let rows = (before(rows.start), before(rows.end));
    (rows.0 < rows.1).then(|| Update {
        offset: source
            .values(block.start as usize..block.start as usize)
            .start,
        first: source.first,
        width: source.width,
        relative: block.relative,
        columns: block.count,
        rows,
    })
}

/// The most of these blocks that share a column.
fn additions(symbolic: &Symbolic, blocks: &[Block]) -> u32 {
    let mut counts = [0; PANEL_WIDTH];
    let mut most = 0;
    for block in blocks {
        for &position in &symbolic.relative[block.relative as usize..][..block.count as usize] {
            let count = &mut counts[position as usize % PANEL_WIDTH];
            *count += 1;
            most = most.max(*count);
        }
    }
    most
}
