//! An analysis predicts its memory before it allocates, so that running out is an error.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use gdag_numeric::Native;
use gdag_sparse::{Backend, Error, Graph, Memory, Ordering, Pattern, Problem, Settings, mix};

static HELD: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

struct Counting;

// SAFETY: every call goes to the system's allocator as it is.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        PEAK.fetch_max(
            HELD.fetch_add(layout.size(), Relaxed) + layout.size(),
            Relaxed,
        );
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        HELD.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// A size and cliques for a series, a lattice, a random graph, crossed factors, and no edges at all.
fn shapes() -> [(u32, Pattern); 5] {
    let random = |index: u32, bound: u32| mix(index.into()) as u32 % bound;
    [
        (20_000, (2..20_000).map(|t| [t - 2, t - 1, t]).collect()),
        (
            8000,
            (400..8000).map(|v| [v, v - 1, v - 20, v - 400]).collect(),
        ),
        (
            3000,
            (0..9000)
                .map(|edge| [edge / 3, random(edge, 3000)])
                .collect(),
        ),
        (
            5300,
            (0..20_000)
                .map(|row| [row / 4, 5000 + random(row, 300)])
                .collect(),
        ),
        (20_000, Pattern::default()),
    ]
}

/// Each stage is held to the limit by itself, since the system's free memory already leaves out what
/// earlier stages keep. So the peak may reach twice the limit.
#[test]
fn an_analysis_keeps_to_any_limit_or_refuses() {
    for (size, cliques) in shapes() {
        for ordering in [
            Ordering::Automatic,
            Ordering::MinimumDegree,
            Ordering::Dissection,
        ] {
            let mut limit = 1 << 16;
            loop {
                let memory = Memory {
                    limit: Some(limit as u64),
                    held: 0,
                };
                let settings = &Settings {
                    ordering,
                    memory,
                    ..Settings::default()
                };
                let before = HELD.load(Relaxed);
                PEAK.store(before, Relaxed);
                let outcome = Graph::from_cliques(size as usize, &cliques, settings)
                    .and_then(|graph| Native.analyse(Problem::new(&graph), settings));
                let peak = PEAK.load(Relaxed) - before;
                assert!(
                    peak < 2 * limit,
                    "{size} variables, {ordering:?}: {peak} bytes for {limit}"
                );
                match outcome {
                    Ok(_) => break,
                    Err(Error::OutOfMemory { needed, .. }) => {
                        limit = (needed as usize).max(limit + limit / 4)
                    }
                    Err(error) => panic!("{error}"),
                }
            }
        }
    }
}
