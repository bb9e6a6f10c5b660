// What every routine's kernel starts with. `T`, the element type, comes first, and so does the
// name of the one kernel that is wanted from a file.

// A strided matrix, as parameters.
#define VIEW(type, m) GLOBAL const type* m, i64 m##_first, i64 m##_down, i64 m##_across
#define AT(m, row, col) m[m##_first + (row) * m##_down + (col) * m##_across]

FUNCTION i64 least(i64 a, i64 b) { return a < b ? a : b; }

// Bools saturate, and integers wrap, which only unsigned ones may do in C.
#if defined(IS_BOOL)
FUNCTION T plus(T a, T b) { return a | b; }
FUNCTION T times(T a, T b) { return a & b; }
#elif defined(IS_INTEGER)
FUNCTION T plus(T a, T b) { return (T)((u64)a + (u64)b); }
FUNCTION T times(T a, T b) { return (T)((u64)a * (u64)b); }
#else
FUNCTION T plus(T a, T b) { return a + b; }
FUNCTION T times(T a, T b) { return a * b; }
#endif

