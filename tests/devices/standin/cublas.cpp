// The stand-in for libcublas: products of column-major matrices, by plain loops.
#include "driver.h"
#include <list>

namespace {
enum BlasStatus { BLAS_NOT_INITIALIZED = 1, BLAS_INVALID_VALUE = 7, BLAS_EXECUTION_FAILED = 13 };
constexpr int TF32_MATH = 3;

struct Handle {
    Context* context;
    void* stream = nullptr;
    int math = 0;
};

auto& handles = *new std::list<Handle>;

// Gives what the driver refuses a status of cuBLAS.
template <class Body> auto through_driver(int status, Body body) -> decltype(body()) {
    try {
        return body();
    } catch (const Failure& failure) {
        throw Failure{status, failure.rule};
    }
}

Handle& handle_of(void* given) {
    Context* context = &through_driver(BLAS_EXECUTION_FAILED, current_context);
    for (Handle& handle : handles) {
        if (&handle != given) continue;
        require(handle.context == context, BLAS_EXECUTION_FAILED,
                "the handle was made in another context");
        return handle;
    }
    throw Failure{BLAS_NOT_INITIALIZED, "there is no such handle"};
}

// Entry (i, j) is `i * down + j * across` entries from the address.
struct View {
    Address address;
    int64_t rows, cols, down, across;

    size_t span() const { return rows && cols ? (rows - 1) * down + (cols - 1) * across + 1 : 0; }
};

// `rows` by `cols` once the operation is applied.
View matrix(Address address, int operation, int rows, int cols, int leading) {
    require(operation >= 0 && operation <= 2, BLAS_INVALID_VALUE, "there is no such operation");
    require(rows >= 0 && cols >= 0, BLAS_INVALID_VALUE, "a size cannot be negative");
    require(leading >= std::max(1, operation ? cols : rows), BLAS_INVALID_VALUE,
            "a leading dimension must be at least 1, and at least the rows as stored");
    return operation ? View{address, rows, cols, leading, 1} : View{address, rows, cols, 1, leading};
}

View vector(Address address, int length, int increment) {
    require(increment != 0, BLAS_INVALID_VALUE, "an increment cannot be 0");
    require(increment > 0, BLAS_INVALID_VALUE, "the stand-in lacks negative increments");
    return {address, length, 1, increment, 0};
}

template <class T> T* entries(const Handle& handle, const View& view) {
    if (!view.span()) return nullptr;
    require(view.address % sizeof(T) == 0, BLAS_INVALID_VALUE, "a pointer is misaligned");
    auto find = [&] { return resolve(*handle.context, view.address, view.span() * sizeof(T)); };
    return reinterpret_cast<T*>(through_driver(BLAS_EXECUTION_FAILED, find));
}

// TF32 keeps 10 bits of the fraction.
float to_tf32(float x) {
    return __builtin_bit_cast(float, (__builtin_bit_cast(uint32_t, x) + 0x1000) & ~0x1fffu);
}

template <class T> void product(Handle& handle, T alpha, View a, View b, T beta, View c) {
    T *left = entries<T>(handle, a), *right = entries<T>(handle, b), *out = entries<T>(handle, c);
    require(!out || ((out + c.span() <= left || left + a.span() <= out) &&
                     (out + c.span() <= right || right + b.span() <= out)),
            BLAS_INVALID_VALUE, "the result overlaps an operand");
    bool tf32 = sizeof(T) == 4 && (handle.math & 15) == TF32_MATH;
    log_line(string("product ") + (tf32 ? "tf32" : sizeof(T) == 4 ? "f32" : "f64"));
    auto run = [=] {
        for (const View& view : {a, b, c})
            if (view.span()) check_padding(view.address);
        auto read = [&](T x) { return tf32 ? to_tf32(x) : x; };
        for (int64_t j = 0; j < c.cols; j++)
            for (int64_t i = 0; i < c.rows; i++) {
                // A real library adds in blocks, and so loses less than one running sum in T.
                double sum = 0;
                for (int64_t k = 0; k < a.cols; k++)
                    sum += double(read(left[i * a.down + k * a.across])) *
                           read(right[k * b.down + j * b.across]);
                T& entry = out[i * c.down + j * c.across];
                entry = beta == 0 ? alpha * sum : alpha * sum + beta * entry;
            }
    };
    Stream& stream =
        through_driver(BLAS_EXECUTION_FAILED, [&]() -> Stream& { return stream_of(handle.stream); });
    enqueue(stream, run);
}
}

// Property 0 is the major version, and the others are its lesser parts.
API cublasGetProperty(int property, int* value) {
    return *value = property ? 0 : NVRTC_VERSION / 1000, 0;
}

API cublasCreate_v2(Handle** handle) {
    return call([&] {
        *handle = &handles.emplace_back(Handle{&through_driver(BLAS_NOT_INITIALIZED, current_context)});
    });
}

API cublasDestroy_v2(void* given) {
    return call([&] {
        require(handles.remove_if([&](Handle& handle) { return &handle == given; }),
                BLAS_NOT_INITIALIZED, "there is no such handle");
    });
}

API cublasSetStream_v2(void* handle, void* stream) {
    return call([&] { handle_of(handle).stream = stream; });
}

API cublasSetMathMode(void* handle, int mode) {
    return call([&] { handle_of(handle).math = mode; });
}

#define PRODUCTS(Letter, T)                                                                        \
    API cublas##Letter##gemm_v2(void* handle, int op_a, int op_b, int m, int n, int k,             \
                                const T* alpha, Address a, int lda, Address b, int ldb,            \
                                const T* beta, Address c, int ldc) {                               \
        return call([&] {                                                                          \
            if (planted("operands")) std::swap(a, b), std::swap(op_a, op_b), std::swap(lda, ldb);  \
            product(handle_of(handle), *alpha, matrix(a, op_a, m, k, lda),                         \
                    matrix(b, op_b, k, n, ldb), *beta, matrix(c, 0, m, n, ldc));                   \
        });                                                                                        \
    }                                                                                              \
    API cublas##Letter##gemv_v2(void* handle, int op, int m, int n, const T* alpha, Address a,     \
                                int lda, Address x, int incx, const T* beta, Address y, int incy) { \
        return call([&] {                                                                          \
            if (op) std::swap(m, n);                                                               \
            product(handle_of(handle), *alpha, matrix(a, op, m, n, lda), vector(x, n, incx),       \
                    *beta, vector(y, m, incy));                                                    \
        });                                                                                        \
    }
PRODUCTS(S, float)
PRODUCTS(D, double)
