//! Dual numbers, on which a function given to `Model.derive` runs.

use gdag::DualNum;
use pyo3::basic::CompareOp;
use pyo3::prelude::*;

/// A number with a derivative. It has the operators of a float, and works in NumPy's elementary
/// functions. It does not become a float, which would lose the derivative, so `math` refuses it.
#[pyclass(frozen, module = "gdag")]
pub struct Dual(pub gdag::Dual);

/// A dual number, or a constant.
pub struct Operand(pub gdag::Dual);

impl FromPyObject<'_, '_> for Operand {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        Ok(Self(match object.cast::<Dual>() {
            Ok(dual) => dual.get().0,
            Err(_) => object.extract::<f64>()?.into(),
        }))
    }
}

fn power(base: gdag::Dual, exponent: gdag::Dual) -> Dual {
    // The general rule takes the logarithm of the base, which may be zero or negative.
    let by_base = if base.eps == 0.0 || exponent.re == 0.0 {
        0.0
    } else {
        exponent.re * base.re.powf(exponent.re - 1.0) * base.eps
    };
    let value = base.re.powf(exponent.re);
    let by_exponent = if exponent.eps == 0.0 || value == 0.0 {
        0.0
    } else {
        value * base.re.ln() * exponent.eps
    };
    Dual(gdag::Dual::new(value, by_base + by_exponent))
}

#[pymethods]
impl Dual {
    #[new]
    fn new(value: f64) -> Self {
        Self(value.into())
    }

    fn __add__(&self, other: Operand) -> Self {
        Self(self.0 + other.0)
    }

    fn __radd__(&self, other: Operand) -> Self {
        Self(other.0 + self.0)
    }

    fn __sub__(&self, other: Operand) -> Self {
        Self(self.0 - other.0)
    }

    fn __rsub__(&self, other: Operand) -> Self {
        Self(other.0 - self.0)
    }

    fn __mul__(&self, other: Operand) -> Self {
        Self(self.0 * other.0)
    }

    fn __rmul__(&self, other: Operand) -> Self {
        Self(other.0 * self.0)
    }

    fn __truediv__(&self, other: Operand) -> Self {
        Self(self.0 / other.0)
    }

    fn __rtruediv__(&self, other: Operand) -> Self {
        Self(other.0 / self.0)
    }

    fn __pow__(&self, other: Operand, _modulus: Option<usize>) -> Self {
        power(self.0, other.0)
    }

    fn __rpow__(&self, other: Operand, _modulus: Option<usize>) -> Self {
        power(other.0, self.0)
    }

    fn __neg__(&self) -> Self {
        Self(-self.0)
    }

    fn __pos__(&self) -> Self {
        Self(self.0)
    }

    fn __abs__(&self) -> Self {
        Self(if self.0.re < 0.0 { -self.0 } else { self.0 })
    }

    fn __bool__(&self) -> bool {
        self.0.re != 0.0
    }

    fn __richcmp__(&self, other: Operand, comparison: CompareOp) -> bool {
        match self.0.re.partial_cmp(&other.0.re) {
            Some(order) => comparison.matches(order),
            None => matches!(comparison, CompareOp::Ne),
        }
    }

    fn __repr__(&self) -> String {
        format!("Dual({:?} + {:?}ε)", self.0.re, self.0.eps)
    }

    // NumPy's functions look for methods of their own names.

    fn sqrt(&self) -> Self {
        Self(self.0.sqrt())
    }

    fn cbrt(&self) -> Self {
        Self(self.0.cbrt())
    }

    fn exp(&self) -> Self {
        Self(self.0.exp())
    }

    fn exp2(&self) -> Self {
        Self(self.0.exp2())
    }

    fn expm1(&self) -> Self {
        Self(self.0.exp_m1())
    }

    fn log(&self) -> Self {
        Self(self.0.ln())
    }

    fn log2(&self) -> Self {
        Self(self.0.log2())
    }

    fn log10(&self) -> Self {
        Self(self.0.log10())
    }

    fn log1p(&self) -> Self {
        Self(self.0.ln_1p())
    }

    fn sin(&self) -> Self {
        Self(self.0.sin())
    }

    fn cos(&self) -> Self {
        Self(self.0.cos())
    }

    fn tan(&self) -> Self {
        Self(self.0.tan())
    }

    fn arcsin(&self) -> Self {
        Self(self.0.asin())
    }

    fn arccos(&self) -> Self {
        Self(self.0.acos())
    }

    fn arctan(&self) -> Self {
        Self(self.0.atan())
    }

    fn sinh(&self) -> Self {
        Self(self.0.sinh())
    }

    fn cosh(&self) -> Self {
        Self(self.0.cosh())
    }

    fn tanh(&self) -> Self {
        Self(self.0.tanh())
    }

    fn arcsinh(&self) -> Self {
        Self(self.0.asinh())
    }

    fn arccosh(&self) -> Self {
        Self(self.0.acosh())
    }

    fn arctanh(&self) -> Self {
        Self(self.0.atanh())
    }
}
