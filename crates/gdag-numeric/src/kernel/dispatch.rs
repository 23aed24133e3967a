//! Which copies of the kernels are compiled: one for each arithmetic and set of instructions.

use gdag_sparse::Scalar;
use pulp::Simd;

/// This processor's best instructions. The thread sanitiser cannot see wide vectors, so its build
/// asks for none.
#[inline(always)]
pub fn instructions() -> pulp::Arch {
    if cfg!(scalar_kernels) {
        pulp::Arch::Scalar
    } else {
        pulp::Arch::new()
    }
}

/// Evaluates `$body` with the generic `$simd` bound to this processor's best instructions.
macro_rules! with_simd {
    (|$simd:ident| $body:expr) => {
        match $crate::kernel::instructions() {
            #[cfg(target_arch = "x86_64")]
            pulp::Arch::V4($simd) => $crate::kernel::enable(
                $simd,
                #[inline(always)]
                || $body,
            ),
            #[cfg(target_arch = "x86_64")]
            pulp::Arch::V3($simd) => $crate::kernel::enable(
                $simd,
                #[inline(always)]
                || $body,
            ),
            #[cfg(target_arch = "aarch64")]
            pulp::Arch::Neon($simd) => $crate::kernel::enable(
                $simd,
                #[inline(always)]
                || $body,
            ),
            _ => {
                let $simd = pulp::Scalar::new();
                $body
            }
        }
    };
}
pub(crate) use with_simd;

/// The `FnOnce` bound matters: any other closure is called through a shim that is not inlined.
#[inline(always)]
pub fn enable<S: Simd, R>(simd: S, work: impl FnOnce() -> R) -> R {
    simd.vectorize(work)
}

/// Whether loops cost as much as the arithmetic in them, so that it pays to write them out. In
/// double-double, or without vector instructions, that would only take long to compile.
pub const fn is_fast<T: Scalar, S: Simd>() -> bool {
    !S::IS_SCALAR && size_of::<T>() == size_of::<f64>()
}

/// Evaluates `$body` in place where the caller's `T` and `S` are [fast](is_fast), and otherwise in a
/// function of its own. The time to compile a function grows faster than its size.
macro_rules! apart {
    ($simd:ident, $body:expr) => {
        if const { $crate::kernel::is_fast::<T, S>() } {
            $body
        } else {
            $crate::kernel::call(
                $simd,
                #[inline(always)]
                || $body,
            )
        }
    };
}
pub(crate) use apart;

#[inline(never)]
pub fn call<S: Simd, R>(simd: S, work: impl FnOnce() -> R) -> R {
    simd.vectorize(work)
}

/// Evaluates `$body`, in a copy of its own if `$panel` is exactly one window wide. Thin models
/// consist of such panels, and there the loops over windows would outweigh the arithmetic.
macro_rules! by_width {
    ($simd:ident, |$panel:ident| $body:expr) => {
        if const { $crate::kernel::is_fast::<T, S>() } && $panel.width as usize == LANES {
            let mut copy = *$panel;
            copy.width = LANES as u32;
            let $panel = &copy;
            $body
        } else {
            $crate::kernel::call(
                $simd,
                #[inline(always)]
                || $body,
            )
        }
    };
}
pub(crate) use by_width;

/// A loop over the lanes below `$count`, up or down. Where the caller's `T` and `S` are
/// [fast](is_fast) it is written out, so that its arrays stay in registers.
macro_rules! for_lanes {
    ($lane:ident < $count:expr, $body:block) => {
        for_lanes!(@ $lane, $count, $body, 0..LANES, 0 1 2 3 4 5 6 7)
    };
    (rev $lane:ident < $count:expr, $body:block) => {
        for_lanes!(@ $lane, $count, $body, (0..LANES).rev(), 7 6 5 4 3 2 1 0)
    };
    (@ $lane:ident, $count:expr, $body:block, $lanes:expr, $($index:literal)*) => {{
        let count: usize = $count;
        if const { $crate::kernel::is_fast::<T, S>() } {
            $(let $lane: usize = $index; if $lane < count $body)*
        } else {
            for $lane in $lanes {
                if $lane < count $body
            }
        }
    }};
}
pub(crate) use for_lanes;
