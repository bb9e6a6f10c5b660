// A place is an offset in the target, and the position in the index vector that asked for it.
#define OFFSET(places, p) places[2 * (p)]
#define SOURCE(places, p) places[2 * (p) + 1]

// Whether `p` is the first (`side` -1) or the last (`side` 1) of the sorted places with its offset.
FUNCTION bool ends_repeats(GLOBAL const i64* places, i64 len, i64 p, i64 side) {
    return p + side < 0 || p + side >= len || OFFSET(places, p + side) != OFFSET(places, p);
}

#if defined(LIST)
KERNEL(GLOBAL i64* places, VIEW(i64, i), VIEW(i64, j), i64 len, i64 i_stride, i64 j_stride) {
    EACH(p, len) {
        OFFSET(places, p) = AT(i, p, 0) * i_stride + AT(j, p, 0) * j_stride;
        SOURCE(places, p) = p;
    }
}

#elif defined(MERGE)
// Merges each `ways` sorted runs stably: a place counts those that go before it in the other runs.
KERNEL(GLOBAL i64* merged, GLOBAL const i64* places, i64 len, i64 run, i64 ways) {
    EACH(p, len) {
        i64 first = p & -(run * ways), own = p & -run, end = least(first + run * ways, len);
        i64 offset = OFFSET(places, p), to = first + p - own;
        for (i64 start = first; start < end; start += run) {
            if (start == own) continue;
            i64 low = start, high = least(start + run, len), bound = offset + (start < own);
            while (low < high) {
                i64 middle = (low + high) >> 1;
                if (OFFSET(places, middle) < bound) low = middle + 1;
                else high = middle;
            }
            to += low - start;
        }
        OFFSET(merged, to) = offset;
        SOURCE(merged, to) = SOURCE(places, p);
    }
}

#elif defined(FOLD)
// One level of a tree of sums along an axis. Before it, the first of some repeats, and each at a
// multiple of `run`, holds their sum up to the next multiple; after it, the same for `run * ways`.
KERNEL(GLOBAL T* sums, GLOBAL const i64* places, i64 rows, i64 cols, i64 axis, i64 run, i64 ways) {
    i64 len = axis == 0 ? rows : cols, step = axis == 0 ? cols : 1, span = run * ways;
    EACH(k, rows * cols) {
        i64 row = k / cols, p = axis == 0 ? row : k - row * cols;
        if ((p & (span - 1)) != 0 && !ends_repeats(places, len, p, -1)) continue;
        i64 offset = OFFSET(places, p), q = (p & -run) + run, end = least((p & -span) + span, len);
        if (q >= end || OFFSET(places, q) != offset) continue;
        GLOBAL T* lane = sums + (k - p * step);
        T sum = lane[SOURCE(places, p) * step];
        for (; q < end && OFFSET(places, q) == offset; q += run) {
            sum = plus(sum, lane[SOURCE(places, q) * step]);
        }
        lane[SOURCE(places, p) * step] = sum;
    }
}

#else
// Of several repeats, the first has their sum to add, and the last has the value to put.
#if defined(ADD)
#define SIDE -1
#define WRITTEN(entry, value) plus(entry, value)
#elif defined(PUT)
#define SIDE 1
#define WRITTEN(entry, value) (value)
#endif
KERNEL(GLOBAL T* target, GLOBAL const i64* down, GLOBAL const i64* across, VIEW(T, value),
       i64 first, i64 rows, i64 cols) {
    EACH(k, rows * cols) {
        i64 row = k / cols, col = k - row * cols;
        if (ends_repeats(down, rows, row, SIDE) && ends_repeats(across, cols, col, SIDE)) {
            i64 at = first + OFFSET(down, row) + OFFSET(across, col);
            target[at] = WRITTEN(target[at], AT(value, SOURCE(down, row), SOURCE(across, col)));
        }
    }
}
#endif
