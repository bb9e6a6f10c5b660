// Enough of CUDA C for g++ to compile mx's kernels. It has no system header, to stay quick.
#include "entry.h"

namespace standin {
static Running running;

template <class T> constexpr bool is_pointer = false;
template <class T> constexpr bool is_pointer<T*> = true;

template <class... P> struct Signature {
    static_assert(((sizeof(P) == 8) && ...), "every parameter must have 8 bytes");
    static_assert(sizeof...(P) * 8 <= 4096, "a kernel's parameters may take at most 4096 bytes");
    static constexpr int count = sizeof...(P);
    static constexpr bool pointers[] = {is_pointer<P>..., false};

    template <auto kernel, int... at> static void spread(const unsigned long long* params) {
        kernel(__builtin_bit_cast(P, params[at])...);
    }
    template <auto kernel> static constexpr auto run = spread<kernel, __integer_pack(count)...>;
};
template <class... P> Signature<P...> signature(void (*)(P...));
}

// The library has this symbol only if the kernel has a barrier.
extern "C" inline __attribute__((noinline, visibility("default"))) void standin_barrier(int site) {
    standin::running.barrier(site);
}

// The linker marks the ends of a section, if there is one.
extern "C" __attribute__((weak)) char __start_shared[], __stop_shared[];

#define EXPORT_KERNEL(kernel)                                                                      \
    using Params = decltype(standin::signature(kernel));                                           \
    extern "C" __attribute__((visibility("default"))) const Entry standin_entry = {                \
        Params::run<kernel>, Params::count, Params::pointers, standin_most_threads,                \
        __start_shared,      __stop_shared, &standin::running};

#define __global__
#define __device__
#define __forceinline__ inline
#define __noinline__
#define __shared__ static __attribute__((section("shared")))
// It follows `extern "C" __global__ void`, so it must end one declaration and begin another.
#define __launch_bounds__(threads, ...)                                                            \
    standin_unused();                                                                              \
    constexpr unsigned standin_most_threads = threads;                                             \
    static void
#define __syncthreads() standin_barrier(__COUNTER__)
#define threadIdx (standin::running.thread)
#define blockIdx (standin::running.block)
#define blockDim (standin::running.threads)
#define gridDim (standin::running.blocks)

#define __uint_as_float(bits) __builtin_bit_cast(float, (unsigned)(bits))
#define __float_as_uint(x) __builtin_bit_cast(unsigned, (float)(x))
#define __longlong_as_double(bits) __builtin_bit_cast(double, (long long)(bits))
#define __double_as_longlong(x) __builtin_bit_cast(long long, (double)(x))

static inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
    return (unsigned __int128)a * b >> 64;
}

#define MATH(name, params, ...)                                                                    \
    static inline double name params(double) { return __builtin_##name(__VA_ARGS__); }             \
    static inline float name params(float) { return __builtin_##name##f(__VA_ARGS__); }            \
    static inline float name##f params(float) { return __builtin_##name##f(__VA_ARGS__); }
#define ONE_OF(T) (T x)
#define TWO_OF(T) (T x, T y)
#define THREE_OF(T) (T x, T y, T z)
#define UNARY(name) MATH(name, ONE_OF, x)
#define BINARY(name) MATH(name, TWO_OF, x, y)
UNARY(fabs) UNARY(floor) UNARY(ceil) UNARY(trunc) UNARY(round) UNARY(rint) UNARY(sqrt) UNARY(cbrt)
UNARY(exp) UNARY(exp2) UNARY(expm1) UNARY(log) UNARY(log2) UNARY(log10) UNARY(log1p)
UNARY(sin) UNARY(cos) UNARY(tan) UNARY(asin) UNARY(acos) UNARY(atan)
UNARY(sinh) UNARY(cosh) UNARY(tanh) UNARY(asinh) UNARY(acosh) UNARY(atanh)
UNARY(erf) UNARY(erfc) UNARY(lgamma) UNARY(tgamma)
BINARY(pow) BINARY(atan2) BINARY(hypot) BINARY(fmod) BINARY(fmin) BINARY(fmax) BINARY(copysign)
MATH(fma, THREE_OF, x, y, z)
#undef MATH
#undef UNARY
#undef BINARY

template <class T> static inline T ldexp(T x, int power) { return __builtin_ldexp(x, power); }
template <class T> static inline T frexp(T x, int* power) { return __builtin_frexp(x, power); }
template <class T> static inline bool isnan(T x) { return __builtin_isnan(x); }
template <class T> static inline bool isinf(T x) { return __builtin_isinf(x); }
template <class T> static inline bool isfinite(T x) { return __builtin_isfinite(x); }
template <class T> static inline bool signbit(T x) { return __builtin_signbit(x); }
template <class T> static inline T min(T a, T b) { return a < b || b != b ? a : b; }
template <class T> static inline T max(T a, T b) { return a > b || b != b ? a : b; }
