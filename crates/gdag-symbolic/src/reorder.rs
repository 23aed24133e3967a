//! Reorders the columns inside supernodes, which changes no fill, so that the rows of each
//! supernode fall into long runs. This is partition refinement (Jacquelin, Ng and Peyton, 2018).

use gdag_sparse::{LANES, Pattern};

use crate::supernodes::Supernodes;

/// Consecutive positions whose columns no list has told apart yet.
#[derive(Clone, Copy)]
struct Class {
    start: u32,
    end: u32,
    /// How many of its columns are in the list at hand.
    listed: u32,
    /// Where the next of those goes, and its new class.
    next: (u32, u32),
}

struct Partition {
    column_at: Vec<u32>,
    position: Vec<u32>,
    class_of: Vec<u32>,
    classes: Vec<Class>,
    touched: Vec<u32>,
}

/// The columns in their new order, unless all stay in place. Vertices from `variables` on go to the
/// end of their supernode.
pub fn reorder(supernodes: &Supernodes, below: &Pattern, variables: usize) -> Option<Vec<u32>> {
    let vertices = supernodes.order.old_of_new();
    // The lists that carry the most work are served first.
    let mut sources: Vec<usize> = (0..below.len())
        .filter(|&source| below[source].len() > LANES)
        .collect();
    sources.sort_by_key(|&source| {
        std::cmp::Reverse(supernodes.columns(source).len() * below[source].len())
    });
    if sources.is_empty() && variables == vertices.len() {
        return None;
    }
    let class = |supernode| {
        let columns = supernodes.columns(supernode);
        Class {
            start: columns.start,
            end: columns.end,
            listed: 0,
            next: (0, 0),
        }
    };
    let class_of = supernodes.owners();
    let columns: Vec<u32> = (0..class_of.len() as u32).collect();
    let mut partition = Partition {
        column_at: columns.clone(),
        position: columns,
        class_of,
        classes: (0..supernodes.len()).map(class).collect(),
        touched: Vec::new(),
    };
    sources
        .into_iter()
        .for_each(|source| partition.split(&below[source]));
    let mut order = partition.column_at;
    for ends in supernodes.starts.windows(2) {
        order[ends[0] as usize..ends[1] as usize]
            .sort_by_key(|&column| vertices[column as usize] as usize >= variables);
    }
    Some(order)
}

impl Partition {
    /// Splits every class into the columns that are in `list` and the rest.
    fn split(&mut self, list: &[u32]) {
        for &column in list {
            let class = self.class_of[column as usize];
            if self.classes[class as usize].listed == 0 {
                self.touched.push(class);
            }
            self.classes[class as usize].listed += 1;
        }
        self.touched
            .sort_unstable_by_key(|&class| self.classes[class as usize].start);
        let mut run_end = None;
        for index in self.touched.drain(..) {
            let fresh = self.classes.len() as u32;
            let class = &mut self.classes[index as usize];
            let listed = std::mem::take(&mut class.listed);
            // The listed columns continue the run before them if they can, or else start one.
            let start = if run_end == Some(class.start) {
                class.start
            } else {
                class.end - listed
            };
            run_end = Some(start + listed);
            if listed == class.end - class.start {
                class.next = (start, index);
                continue;
            }
            if start == class.start {
                class.start += listed;
            } else {
                class.end = start;
            }
            class.next = (start, fresh);
            self.classes.push(Class {
                start,
                end: start + listed,
                listed: 0,
                next: (0, 0),
            });
        }
        for &column in list {
            let old = self.class_of[column as usize];
            let (to, class) = self.classes[old as usize].next;
            if class != old {
                self.classes[old as usize].next.0 += 1;
                self.class_of[column as usize] = class;
                let (from, displaced) =
                    (self.position[column as usize], self.column_at[to as usize]);
                self.column_at.swap(from as usize, to as usize);
                self.position.swap(column as usize, displaced as usize);
            }
        }
    }
}
