// A `Total` is what a scan carries, in at most 24 bytes. That of `f32` has the digits of two, since
// the host works in `f64`. That of a float product has its own exponent, because a piece of a lane
// may overflow where no product from the lane's start does.

#if defined(IS_INTEGER) || (defined(IS_F64) && defined(SUM))
typedef T Total;
FUNCTION Total total_of(T entry) { return entry; }
FUNCTION T entry_of(Total total) { return total; }
#ifdef SUM
#define joined plus
#else
#define joined times
#endif

#else
typedef struct {
    T high, low;
    i64 exponent;
} Total;

FUNCTION bool is_ordinary(T x) { return x - x == 0 && x != 0; }

// `low` is much the smaller. Leaving out a zero keeps the sign of another.
FUNCTION Total pair(T high, T low) {
    Total total = {high, 0, 0};
    if (is_ordinary(low)) {
        total.high = high + low;
        if (is_ordinary(total.high)) total.low = low - (total.high - high);
    }
    return total;
}

#ifdef SUM
FUNCTION Total total_of(T entry) { return pair(entry, 0); }
FUNCTION T entry_of(Total total) { return total.high; }
FUNCTION Total joined(Total a, Total b) {
    T sum = a.high + b.high, from_b = sum - a.high;
    return pair(sum, (a.high - (sum - from_b)) + (b.high - from_b) + (a.low + b.low));
}
#else
FUNCTION Total scaled(Total total, i64 exponent) {
    i32 shift = 0;
    if (is_ordinary(total.high)) {
        total.high = frexp(total.high, &shift);
        total.low = ldexp(total.low, -shift);
        total.exponent = exponent + shift;
    }
    return total;
}
FUNCTION Total total_of(T entry) { return scaled(pair(entry, 0), 0); }
FUNCTION T entry_of(Total total) {
    return ldexp(total.high, (i32)-least(-least(total.exponent, 2000), 2000));
}
FUNCTION Total joined(Total a, Total b) {
    T high = a.high * b.high;
    T low = (T)fma(a.high, b.high, -high) + (a.high * b.low + a.low * b.high);
    return scaled(pair(high, low), a.exponent + b.exponent);
}
#endif
#endif

#ifdef SUM
// Adding to -0 changes nothing, not even a zero's sign.
#define NOTHING total_of((T)-0.0f)
#else
#define NOTHING total_of((T)1)
#endif

#if defined(ENTRIES)
typedef T Item;
#define TOTAL_OF(item) total_of(item)
#define ITEM_OF(total) entry_of(total)
#elif defined(TOTALS)
typedef Total Item;
#define TOTAL_OF(item) (item)
#define ITEM_OF(total) (total)
#endif

// Along axis 0 neighbouring threads take neighbouring lanes. Along axis 1 they take neighbouring
// runs, and the items pass through shared memory so that access is coalesced there too.
#if defined(TOTALS) || defined(DOWN)
#define ITEM(step) items[start + (step) * stride]
#define RESULT(step) out[start + (step) * stride]
#else
#define STAGED
#define SLOT(at) staged[(at) + (at) / RUN]
#define ITEM(step) SLOT((i32)(start - from + (step)))
#define RESULT(step) ITEM(step)
#endif

// Where a task's run starts, when lanes are rows.
FUNCTION i64 run_start(i64 task, i64 runs, i64 cols) {
    i64 row = task / runs;
    return row * cols + (task - row * runs) * RUN;
}

// A thread takes one run of a lane of a contiguous matrix. It writes the run's total; or, to
// `finish`, its scan, which starts from the scanned total of the runs before it.
KERNEL(GLOBAL Item* out, GLOBAL Total* totals, GLOBAL const Item* buffer, i64 first, i64 rows,
       i64 cols, i64 finish) {
    GLOBAL const Item* items = buffer + first;
#ifdef DOWN
    i64 len = rows, runs = (len + RUN - 1) / RUN, tasks = runs * cols, stride = cols;
#else
    i64 len = cols, runs = (len + RUN - 1) / RUN, tasks = runs * rows, stride = 1;
#endif
#ifdef STAGED
    SHARED Item staged[GROUP * (RUN + 1)];
#endif
    for (i64 base = GROUP_ID * GROUP; base < tasks; base += GROUPS * GROUP) {
#ifdef STAGED
        i64 from = run_start(base, runs, cols);
        i32 count = (i32)(run_start(least(base + GROUP, tasks), runs, cols) - from);
        BARRIER;
        for (i32 at = THREAD; at < count; at += GROUP) SLOT(at) = items[from + at];
        BARRIER;
#endif
        i64 task = base + THREAD;
        if (task < tasks) {
#ifdef DOWN
            i64 run = task / cols, start = task + run * (RUN - 1) * cols;
#else
            i64 run = task % runs, start = run_start(task, runs, cols);
#endif
            Total total = NOTHING;
            if (finish && run > 0) total = totals[task - stride];
            for (i64 step = 0; step < least(RUN, len - run * RUN); step++) {
                total = joined(total, TOTAL_OF(ITEM(step)));
                if (finish) {
                    Item result = ITEM_OF(total);
                    RESULT(step) = result;
#ifdef IS_F64
                    // As on the host, the next step sees what this one rounded to.
                    total = TOTAL_OF(result);
#endif
                }
            }
            if (!finish) totals[task] = total;
        }
#ifdef STAGED
        BARRIER;
        for (i32 at = THREAD; finish && at < count; at += GROUP) out[from + at] = SLOT(at);
#endif
    }
}
