// The one entry point. R's errors jump, so they are raised here, after Rust has returned.

#include <stdint.h>

#include <R_ext/Rdynload.h>
#include <Rinternals.h>

SEXP savvy_dispatch__ffi(SEXP name, SEXP arguments);

static SEXP dispatch(SEXP name, SEXP arguments) {
    uintptr_t result = (uintptr_t)savvy_dispatch__ffi(name, arguments);
    // savvy marks a failure in the lowest bit of its message, or of the jump that it held up.
    SEXP value = (SEXP)(result & ~(uintptr_t)1);
    if (result & 1) {
        if (TYPEOF(value) != CHARSXP) R_ContinueUnwind(value);
        SEXP failure = PROTECT(Rf_ScalarString(value));
        Rf_setAttrib(failure, R_ClassSymbol, PROTECT(Rf_mkString("gdag_failure")));
        UNPROTECT(2);
        return failure;
    }
    return value;
}

static const R_CallMethodDef METHODS[] = {{"gdag_dispatch", (DL_FUNC)&dispatch, 2}, {NULL, NULL, 0}};

void R_init_gdag(DllInfo *library) {
    R_registerRoutines(library, NULL, METHODS, NULL, NULL);
    R_useDynamicSymbols(library, FALSE);
}
