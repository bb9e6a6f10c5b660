// Each group writes the first position at which it saw a bad entry, or else `count`.

#if defined(INSIDE)
#define OPERAND i64 limit
#define ACCEPT(k, entry) ((u64)(entry) < (u64)limit)
#elif defined(WHOLE)
#define OPERAND GLOBAL i64* out
#define ACCEPT(k, entry) convert(entry, out + (k))
FUNCTION bool convert(T entry, GLOBAL i64* out) {
    T limit = (T)9223372036854775808.0f;
    // Converting NaN, or what is out of range, is undefined.
    i64 whole = entry >= -limit && entry < limit ? (i64)entry : 0;
    *out = whole;
    return (T)whole == entry;
}
#endif

KERNEL(GLOBAL i64* found, VIEW(T, a), i64 count, i64 cols, OPERAND) {
    SHARED i64 firsts[GROUP];
    i64 first = count;
    EACH(k, count) {
        i64 row = k / cols;
        if (!ACCEPT(k, AT(a, row, k - row * cols))) first = least(first, k);
    }
    firsts[THREAD] = first;
    for (i32 apart = GROUP / 2; apart > 0; apart /= 2) {
        BARRIER;
        if (THREAD < apart) firsts[THREAD] = least(firsts[THREAD], firsts[THREAD + apart]);
    }
    if (THREAD == 0) found[GROUP_ID] = firsts[0];
}
