// The words that make one text both CUDA C and OpenCL C. GROUP, the threads in a group, comes first.
#ifdef MX_CUDA
typedef unsigned char u8;
typedef int i32;
typedef unsigned int u32;
typedef long long i64;
typedef unsigned long long u64;
#define KERNEL extern "C" __global__ void __launch_bounds__(GROUP) mx_kernel
#define FUNCTION static __device__ inline
#define GLOBAL
#define LOCAL
#define SHARED __shared__
#define UNROLLED _Pragma("unroll")
#define BARRIER __syncthreads()
#define THREAD ((i32)threadIdx.x)
#define GROUP_ID ((i64)blockIdx.x)
#define GROUPS ((i64)gridDim.x)
#define F32_OF(bits) __uint_as_float((u32)(bits))
#define F64_OF(bits) __longlong_as_double((i64)(bits))
#define F32_BITS(x) __float_as_uint(x)
#define F64_BITS(x) ((u64)__double_as_longlong(x))
#define MUL_HIGH(a, b) __umul64hi(a, b)
#else
#pragma OPENCL FP_CONTRACT OFF
#ifdef HAS_F64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
typedef uchar u8;
typedef int i32;
typedef uint u32;
typedef long i64;
typedef ulong u64;
#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void mx_kernel
#define FUNCTION static inline
#define GLOBAL __global
#define LOCAL __local
#define SHARED __local
#define UNROLLED
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define THREAD ((i32)get_local_id(0))
#define GROUP_ID ((i64)get_group_id(0))
#define GROUPS ((i64)get_num_groups(0))
#define F32_OF(bits) as_float((u32)(bits))
#define F64_OF(bits) as_double((u64)(bits))
#define F32_BITS(x) as_uint(x)
#define F64_BITS(x) as_ulong(x)
#define MUL_HIGH(a, b) mul_hi((u64)(a), (u64)(b))
#endif

// A bool is a u8 that holds 0 or 1.
typedef float f32;
#ifdef HAS_F64
typedef double f64;
#endif

// Neighbouring threads take neighbouring positions.
#define EACH(k, count) for (i64 k = GROUP_ID * GROUP + THREAD; k < (count); k += GROUPS * GROUP)
