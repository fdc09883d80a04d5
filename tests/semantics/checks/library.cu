// The math library, whose routines mix many instructions and branch on their operands.
#include "check.cuh"

// A routine in both precisions.
#define ROUTINE(name, ...)                                                  \
    CHECK(name##_f32, real32, float, f32, return name##f(__VA_ARGS__))      \
    CHECK(name##_f64, real64, double, f64, return name(__VA_ARGS__))
ROUTINE(exp, a) ROUTINE(exp2, a) ROUTINE(exp10, a) ROUTINE(expm1, a)
ROUTINE(log, a) ROUTINE(log2, a) ROUTINE(log10, a) ROUTINE(log1p, a) ROUTINE(logb, a)
ROUTINE(pow, a, b) ROUTINE(cbrt, a) ROUTINE(rcbrt, a) ROUTINE(rsqrt, a) ROUTINE(hypot, a, b) ROUTINE(rnorm3d, a, b, c)
ROUTINE(sin, a) ROUTINE(cos, a) ROUTINE(tan, a) ROUTINE(sinpi, a)
ROUTINE(asin, a) ROUTINE(acos, a) ROUTINE(atan, a) ROUTINE(atan2, a, b)
ROUTINE(sinh, a) ROUTINE(cosh, a) ROUTINE(tanh, a) ROUTINE(asinh, a) ROUTINE(acosh, a) ROUTINE(atanh, a)
ROUTINE(erf, a) ROUTINE(erfc, a) ROUTINE(erfinv, a) ROUTINE(erfcx, a) ROUTINE(normcdf, a) ROUTINE(normcdfinv, a)
ROUTINE(tgamma, a) ROUTINE(lgamma, a) ROUTINE(j0, a) ROUTINE(y1, a) ROUTINE(cyl_bessel_i0, a)
ROUTINE(fmod, a, b) ROUTINE(remainder, a, b) ROUTINE(round, a) ROUTINE(nextafter, a, b) ROUTINE(fdim, a, b)
ROUTINE(ldexp, a, int(word(b) % 600) - 300)

CHECK(frexp_f32, real32, float, b64, int exponent; float fraction = frexpf(a, &exponent); return pair(word(fraction), exponent))
CHECK(modf_f64, real64, double, f64, double whole, fraction = modf(a, &whole); return __fma_rn(whole, 3, fraction))
CHECK(llround_f64, real64, double, b64, return llround(a) + ilogb(b))
CHECK(fast_exp, real32, float, f32, return __expf(a))
CHECK(fast_log, real32, float, f32, return __logf(a))
CHECK(fast_pow, real32, float, f32, return __powf(a, b))
CHECK(fast_tan, real32, float, f32, return __tanf(a))
CHECK(rounded_rsqrt, real32, float, f32, return __frsqrt_rn(a))
