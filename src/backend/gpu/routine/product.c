// The depth may be cut into `parts` of `part_len`, whose products go one after another in `out`.
#define PRODUCT GLOBAL T* out, VIEW(T, a), VIEW(T, b), i64 rows, i64 depth, i64 cols
#define PARTS i64 parts, i64 part_len

#if defined(IS_F32) || defined(IS_F64)
#define ADD_TERM(sum, x, y) (T)fma(x, y, sum)
#else
#define ADD_TERM(sum, x, y) plus(sum, times(x, y))
#endif

#if defined(TILED)
// A group makes a tile of the result, and each thread a square of entries spread over that.
#define SLAB 16
#define ACROSS (GROUP < 16 ? GROUP : 16)
#define DOWN (GROUP / ACROSS)
#define SQUARE 4
#define HEIGHT (SQUARE * DOWN)
#define WIDTH (SQUARE * ACROSS)
#define IN_SQUARE for (i32 i = 0; i < SQUARE; i++) for (i32 j = 0; j < SQUARE; j++)

// Copies `SLAB` steps of the depth for `size` rows or columns, with zeros past either end.
// Neighbouring threads go the way in which the entries are nearer to each other.
FUNCTION void stage(LOCAL T* slab, i32 size, GLOBAL const T* first, i64 apart, i64 step_apart,
                    i64 lanes, i64 steps) {
    bool by_step = step_apart < apart;
    for (i32 at = THREAD; at < size * SLAB; at += GROUP) {
        i32 lane = by_step ? at / SLAB : at % size, step = by_step ? at % SLAB : at / size;
        T entry = lane < lanes && step < steps ? first[lane * apart + step * step_apart] : (T)0;
        slab[step * (size + 1) + lane] = entry;
    }
}

KERNEL(PRODUCT, PARTS) {
    SHARED T of_a[SLAB * (HEIGHT + 1)];
    SHARED T of_b[SLAB * (WIDTH + 1)];
    i64 tiles_across = (cols + WIDTH - 1) / WIDTH;
    i64 tiles = (rows + HEIGHT - 1) / HEIGHT * tiles_across;
    i32 y = THREAD / ACROSS, x = THREAD % ACROSS;
    for (i64 task = GROUP_ID; task < tiles * parts; task += GROUPS) {
        i64 part = task / tiles, tile = task % tiles, end = least((part + 1) * part_len, depth);
        i64 top = tile / tiles_across * HEIGHT, left = tile % tiles_across * WIDTH;
        T sums[SQUARE][SQUARE];
        IN_SQUARE sums[i][j] = 0;
        for (i64 k = part * part_len; k < end; k += SLAB) {
            stage(of_a, HEIGHT, &AT(a, top, k), a_down, a_across, rows - top, end - k);
            stage(of_b, WIDTH, &AT(b, k, left), b_across, b_down, cols - left, end - k);
            BARRIER;
            // Summing each slab apart keeps the last terms of a long `f32` sum.
            T slab[SQUARE][SQUARE];
            IN_SQUARE slab[i][j] = 0;
            for (i32 step = 0; step < SLAB; step++) {
                IN_SQUARE slab[i][j] = ADD_TERM(slab[i][j], of_a[step * (HEIGHT + 1) + y + i * DOWN],
                                                of_b[step * (WIDTH + 1) + x + j * ACROSS]);
            }
            IN_SQUARE sums[i][j] = plus(sums[i][j], slab[i][j]);
            BARRIER;
        }
        IN_SQUARE {
            i64 row = top + y + i * DOWN, col = left + x + j * ACROSS;
            if (row < rows && col < cols) out[(part * rows + row) * cols + col] = sums[i][j];
        }
    }
}

#elif defined(THIN)
// `team` threads, a power of two, share the sum for an entry. They are neighbours if `by_step`;
// if not, neighbours work on neighbouring entries. To `MEND` a product is to redo only its NaNs.
KERNEL(PRODUCT, PARTS, i64 team, i64 by_step, GLOBAL const T* plain) {
    SHARED T sums[GROUP];
#ifdef MEND
    SHARED u8 is_nan[GROUP];
#endif
    i32 size = (i32)team, width = GROUP / size, apart = by_step ? 1 : width;
    i32 member = by_step ? THREAD % size : THREAD / width;
    i32 place = by_step ? THREAD / size : THREAD % width;
    i64 count = rows * cols, tiles = (count + width - 1) / width;
    for (i64 task = GROUP_ID; task < tiles * parts; task += GROUPS) {
        i64 part = task / tiles, entry = task % tiles * width + place;
        i64 row = entry / cols, col = entry - row * cols;
#ifdef MEND
        if (member == 0) is_nan[place] = entry < count && plain[entry] != plain[entry];
        BARRIER;
        bool wanted = is_nan[place];
#else
        bool wanted = entry < count;
#endif
        i64 end = wanted ? least((part + 1) * part_len, depth) : 0;
        T sum = 0;
        for (i64 k = part * part_len + member; k < end; k += size) {
#if defined(OF_PARTS)
            sum = plus(sum, AT(a, row, k));
#elif defined(ZERO_WINS)
            if (ZERO_WINS != 0) sum = ADD_TERM(sum, AT(a, row, k), AT(b, k, col));
#else
            sum = ADD_TERM(sum, AT(a, row, k), AT(b, k, col));
#endif
        }
        sums[THREAD] = sum;
        BARRIER;
        for (i32 gap = size / 2; gap > 0; gap /= 2) {
            if (member < gap) sums[THREAD] = plus(sums[THREAD], sums[THREAD + gap * apart]);
            BARRIER;
        }
        if (member == 0 && wanted) out[part * count + entry] = sums[THREAD];
    }
}
#endif
