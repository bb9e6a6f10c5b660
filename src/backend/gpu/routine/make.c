// Matrices in which each entry is a formula of its row and column.

#if defined(IOTA)
#define OPERANDS
#define ENTRY row
#elif defined(DIAG)
#define OPERANDS , VIEW(T, a)
#define ENTRY (row == col ? AT(a, row, 0) : (T)0)
#elif defined(BAND)
#define OPERANDS , VIEW(T, a), i64 lowest, i64 highest
#define ENTRY (lowest <= col - row && col - row <= highest ? AT(a, row, col) : (T)0)
#elif defined(FLIP)
#define OPERANDS , VIEW(T, a), i64 axis
#define ENTRY AT(a, axis == 0 ? rows - 1 - row : row, axis == 1 ? cols - 1 - col : col)
#elif defined(ONE_HOT)
#define OPERANDS , VIEW(i64, labels)
#define ENTRY (T)(AT(labels, row, 0) == col)
#elif defined(GATHER_ALONG)
#define OPERANDS , VIEW(T, a), VIEW(i64, at), i64 axis
#define ENTRY (axis == 0 ? AT(a, AT(at, row, col), col) : AT(a, row, AT(at, row, col)))
#elif defined(GATHER_AT)
#define OPERANDS , VIEW(T, a), VIEW(i64, i), VIEW(i64, j)
#define ENTRY AT(a, AT(i, row, 0), AT(j, row, 0))
#endif

KERNEL(GLOBAL T* out, i64 rows, i64 cols OPERANDS) {
    EACH(k, rows * cols) {
        i64 row = k / cols, col = k - row * cols;
        out[k] = ENTRY;
    }
}
