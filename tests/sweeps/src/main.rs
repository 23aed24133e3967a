//! Runs every parallel sweep of the solver on matrices with many tasks, and checks the answers.
//!
//! It depends on little, since `cargo xtask races` builds it afresh under the thread sanitiser.

use std::hint::black_box;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use gdag_numeric::Native;
use gdag_sparse::{
    Analysis, Backend, Cancellation, Factor, Graph, LANES, Pattern, Problem, Result, Scalar,
    Settings,
};

fn main() -> Result<()> {
    if std::env::args().any(|argument| argument == "--race") {
        race();
        return Ok(());
    }
    let series = (1..30_000).map(|t| vec![t - 1, t]);
    let image = (70..4900).map(|v| vec![v, v - 1, v - 70]);
    // Three dense blocks joined by a fourth make panels of several tiles and stages.
    let blocks = (0..3).map(|block| (block * 130..block * 130 + 130).chain(390..810).collect());
    let shapes: [(usize, Pattern); 3] = [
        (30_000, series.collect()),
        (4900, image.collect()),
        (810, blocks.collect::<Vec<Vec<u32>>>().into_iter().collect()),
    ];
    let pool = rayon::ThreadPoolBuilder::new().num_threads(4).build();
    pool.expect("four threads can start").install(|| {
        for (size, cliques) in shapes {
            let settings = &Settings::default();
            let graph = &Graph::from_cliques(size, &cliques, settings)?;
            let analysis = Native.analyse(Problem::new(graph), settings)?;
            check(graph, &*analysis, analysis.clone().factor()?)?;
            if analysis.cost().flops < 20_000_000 {
                check(graph, &*analysis, analysis.clone().precise_factor()?)?;
            }
        }
        println!("All sweeps are right");
        Ok(())
    })
}

/// The matrix is the identity plus the graph's Laplacian, so a constant side is its own solution.
fn check<T: Scalar>(
    graph: &Graph,
    analysis: &dyn Analysis,
    mut factor: Box<dyn Factor<T>>,
) -> Result<()> {
    let (size, one, proceed) = (graph.len(), T::from(1.0), &Cancellation::new());
    let degree = |column: u32| {
        graph
            .neighbours(analysis.numbering().old_of_new()[column as usize])
            .len()
    };
    let entry = |(column, row)| {
        if column == row {
            1.0 + degree(row) as f64
        } else {
            -1.0
        }
    };
    let matrix: Vec<T> = analysis.lower().pairs().map(entry).map(T::from).collect();
    let expect = |got: &[T], expected: f64| {
        let is_close =
            |&got: &T| (got - expected.into()).rounded().abs() < 1e6 * T::ROUNDOFF * expected;
        assert!(
            got.iter().all(is_close),
            "a wrong answer for {size} variables"
        );
    };
    let mut sides = vec![[one; 2]; size];
    factor.refactorise(&matrix, &mut sides, proceed)?;
    expect(sides.as_flattened(), 1.0);

    let solve = || {
        let mut sides = vec![[one; LANES]; size];
        factor.solve(&mut sides, proceed)?;
        expect(sides.as_flattened(), 1.0);
        let forms = factor.quadratic_forms(&mut vec![[one; LANES]; size], proceed)?;
        expect(&forms, size as f64);
        Ok(())
    };
    let mut inverse = matrix.clone();
    let invert = || factor.invert(&mut inverse, &mut vec![0.0; size], proceed);
    let (solved, inverted) = rayon::join(solve, invert);
    solved.and(inverted)?;
    // The diagonal of the matrix times its inverse.
    let mut diagonal = vec![T::ZERO; size];
    for ((column, row), (&a, &z)) in analysis.lower().pairs().zip(matrix.iter().zip(&inverse)) {
        diagonal[column as usize] += a * z;
        if row != column {
            diagonal[row as usize] += a * z;
        }
    }
    expect(&diagonal, 1.0);
    Ok(())
}

/// Two threads write one number, to show that a sanitiser is watching.
fn race() {
    static mut NUMBER: f64 = 0.0;
    // Relaxed turns keep the writes apart in time, but do not order them.
    let turn = AtomicUsize::new(0);
    let wait_for = |own: usize| {
        while turn.load(Relaxed) < own {
            thread::yield_now();
        }
    };
    let write = |own: usize| {
        wait_for(own);
        // SAFETY: none. This is the fault that must be reported.
        unsafe { *black_box(&raw mut NUMBER) = 1.0 };
        turn.store(own + 1, Relaxed);
        wait_for(2);
    };
    thread::scope(|scope| {
        scope.spawn(|| write(1));
        write(0);
    });
}
