//! A frame as a saved fit holds it. These types are the format, so they change only by gaining
//! variants, or fields with defaults.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::files::{File, Files};
use super::times::Times;
use super::{Cells, Column, Factor, Frame, Origin};
use crate::{Error, Graph, Result};

#[derive(Serialize, Deserialize)]
pub(crate) struct FrameRecord<'a> {
    columns: Vec<(Cow<'a, str>, Option<ColumnRecord<'a>>)>,
    /// Each row's line in its file, if it came from one.
    lines: Cow<'a, [u32]>,
    doubts: Vec<(String, String)>,
    graphs: Vec<GraphRecord>,
    /// The name and the text of each.
    files: Vec<(String, String)>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum ColumnRecord<'a> {
    Numbers(Cow<'a, [f64]>),
    Flags(Cow<'a, [f64]>),
    Text(Labels<'a>),
    Spelt(Labels<'a>),
    Categories(Labels<'a>),
    Times {
        local: Cow<'a, [f64]>,
        offsets: Cow<'a, [f64]>,
        counts_months: bool,
    },
}

#[derive(Serialize, Deserialize)]
struct Labels<'a> {
    levels: Cow<'a, [String]>,
    codes: Cow<'a, [u32]>,
}

#[derive(Serialize, Deserialize)]
struct GraphRecord {
    name: String,
    regions: Vec<String>,
    edges: Vec<(usize, usize)>,
}

impl Frame {
    /// The data, without any new rows.
    pub(crate) fn record(&self) -> FrameRecord<'_> {
        let columns = self.names.iter().zip(&self.columns);
        let mut doubts = Vec::from_iter((*self.origin.doubts).clone());
        doubts.sort_unstable();
        let graph = |(name, graph): &(String, Arc<Graph>)| GraphRecord {
            name: name.clone(),
            regions: graph.regions().to_vec(),
            edges: graph.edges().to_vec(),
        };
        FrameRecord {
            columns: columns
                .map(|(name, cells)| (name.into(), cells.as_deref().map(ColumnRecord::of)))
                .collect(),
            lines: if self.origin.header_line.is_some() {
                self.origin.numbers[..].into()
            } else {
                Cow::default()
            },
            doubts,
            graphs: self.graphs.iter().map(graph).collect(),
            files: self
                .files
                .all()
                .iter()
                .map(|file| (file.name.clone(), file.text.to_string()))
                .collect(),
        }
    }
}

impl FrameRecord<'_> {
    pub fn restore(self) -> Result<Frame> {
        let file = |(name, text): (String, String)| File {
            name,
            path: None,
            text: text.into(),
        };
        let mut frame = Frame {
            origin: Origin {
                header_line: (!self.lines.is_empty()).then_some(1),
                numbers: Arc::new(self.lines.into_owned()),
                is_new: false,
                doubts: Arc::new(self.doubts.into_iter().collect()),
            },
            files: Files::new(self.files.into_iter().map(file).collect()),
            ..Frame::default()
        };
        for (name, column) in self.columns {
            match column {
                Some(column) => frame.add(name, Column(column.restore()?))?,
                None => frame.add_unused(name),
            }
        }
        for GraphRecord {
            name,
            regions,
            edges,
        } in self.graphs
        {
            let ends = edges
                .iter()
                .map(|&(a, b)| regions.get(a).zip(regions.get(b)));
            let edges = ends.collect::<Option<Vec<_>>>().ok_or_else(inconsistent)?;
            frame.add_graph(name, Graph::new(edges, &regions)?);
        }
        Ok(frame)
    }
}

impl<'a> ColumnRecord<'a> {
    fn of(cells: &'a Cells) -> Self {
        let labels = |factor: &'a Factor| Labels {
            levels: factor.levels[..].into(),
            codes: factor.codes[..].into(),
        };
        match cells {
            Cells::Numbers(values) => Self::Numbers(values.into()),
            Cells::Flags(values) => Self::Flags(values.into()),
            Cells::Text(factor) => Self::Text(labels(factor)),
            Cells::Spelt(factor) => Self::Spelt(labels(factor)),
            Cells::Categories(factor) => Self::Categories(labels(factor)),
            Cells::Times(Times {
                local,
                offsets,
                counts_months,
            }) => Self::Times {
                local: local.into(),
                offsets: offsets.into(),
                counts_months: *counts_months,
            },
        }
    }

    fn restore(self) -> Result<Cells> {
        Ok(match self {
            Self::Numbers(values) => Cells::Numbers(values.into()),
            Self::Flags(values) => Cells::Flags(values.into()),
            Self::Text(labels) => Cells::Text(labels.restore()?),
            Self::Spelt(labels) => Cells::Spelt(labels.restore()?),
            Self::Categories(labels) => Cells::Categories(labels.restore()?),
            Self::Times { local, offsets, .. } if ![0, local.len()].contains(&offsets.len()) => {
                return Err(inconsistent());
            }
            Self::Times {
                local,
                offsets,
                counts_months,
            } => Cells::Times(Times {
                local: local.into(),
                offsets: offsets.into(),
                counts_months,
            }),
        })
    }
}

impl Labels<'_> {
    fn restore(self) -> Result<Factor> {
        let is_known = |&code: &u32| code == Factor::MISSING || (code as usize) < self.levels.len();
        if !self.codes.iter().all(is_known) {
            return Err(inconsistent());
        }
        Ok(Factor {
            levels: self.levels.into(),
            codes: self.codes.into(),
        })
    }
}

fn inconsistent() -> Error {
    Error::File("the saved fit is damaged: its data are inconsistent".into())
}
