// A mask is read in words of 32 flags.

FUNCTION i64 ones(u32 bits) {
    bits -= bits >> 1 & 0x55555555u;
    bits = (bits & 0x33333333u) + (bits >> 2 & 0x33333333u);
    return ((bits + (bits >> 4)) & 0x0F0F0F0Fu) * 0x01010101u >> 24;
}

#if defined(PACK)
KERNEL(GLOBAL u32* words, GLOBAL i64* counts, GLOBAL const u8* mask, i64 first, i64 len) {
    EACH(word, (len + 31) / 32) {
        u32 bits = 0;
        for (i32 bit = 0; bit < least(32, len - 32 * word); bit++) {
            bits |= (u32)mask[first + 32 * word + bit] << bit;
        }
        words[word] = bits;
        counts[word] = ones(bits);
    }
}

#else
#if defined(FIND)
#define OPERANDS
#define CHOSEN k
#elif defined(COMPRESS)
#define OPERANDS , VIEW(T, a), i64 cols
#define CHOSEN AT(a, k / cols, k % cols)
#endif
// `ends` counts the flags that hold, up to the end of each word.
KERNEL(GLOBAL T* out, GLOBAL const u32* words, GLOBAL const i64* ends, i64 len OPERANDS) {
    EACH(k, len) {
        u32 onwards = words[k >> 5] >> (k & 31);
        if (onwards & 1) out[ends[k >> 5] - ones(onwards)] = CHOSEN;
    }
}
#endif
