KERNEL(GLOBAL T* out, VIEW(T, a), i64 first, i64 down, i64 rows, i64 cols) {
    EACH(k, rows * cols) {
        i64 row = k / cols, col = k - row * cols;
        out[first + row * down + col] = AT(a, row, col);
    }
}
