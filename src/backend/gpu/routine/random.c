// The streams of the CPU's `random.rs`. A thread takes one counter, which gives two entries.

typedef struct {
    u64 even, odd;
} Words;

FUNCTION Words philox(u64 seed, u64 counter, u32 retry) {
    u32 a = (u32)counter, b = (u32)(counter >> 32), c = retry, d = 0;
    u32 key_low = (u32)seed, key_high = (u32)(seed >> 32);
    for (i32 turn = 0; turn < 10; turn++) {
        u64 p = (u64)0xD2511F53u * a, q = (u64)0xCD9E8D57u * c;
        a = (u32)(q >> 32) ^ b ^ key_low;
        b = (u32)q;
        c = (u32)(p >> 32) ^ d ^ key_high;
        d = (u32)p;
        key_low += 0x9E3779B9u;
        key_high += 0xBB67AE85u;
    }
    Words words = {(u64)b << 32 | a, (u64)d << 32 | c};
    return words;
}

// The top bits, as a number in [0, 1).
#define FRACTION(type, word, digits) \
    ((type)(i64)((word) >> (64 - digits)) * ((type)1 / (type)((i64)1 << digits)))

#if defined(INTEGERS)
#define OPERANDS , u64 low, u64 choices
// Lemire's method: scales the word, and retries the few that would favour some results.
FUNCTION u64 below(u64 choices, u64 word, u64 seed, u64 counter, bool is_odd) {
    for (u32 retry = 1; word * choices < choices && word * choices < -choices % choices; retry++) {
        Words words = philox(seed, counter, retry);
        word = is_odd ? words.odd : words.even;
    }
    return MUL_HIGH(word, choices);
}
#else
#define OPERANDS
#endif

KERNEL(GLOBAL T* out, i64 len, u64 seed, u64 drawn OPERANDS) {
    EACH(k, (len + 1) / 2) {
        Words words = philox(seed, drawn + k, 0);
#if defined(INTEGERS)
        T even = (T)(low + below(choices, words.even, seed, drawn + k, false));
        T odd = (T)(low + below(choices, words.odd, seed, drawn + k, true));
#elif defined(NORMAL)
        f64 radius = sqrt(-2.0 * log(1.0 - FRACTION(f64, words.even, 53)));
        f64 angle = 6.283185307179586 * FRACTION(f64, words.odd, 53);
        T even = (T)(radius * cos(angle)), odd = (T)(radius * sin(angle));
#elif defined(UNIFORM) && defined(IS_F32)
        T even = FRACTION(T, words.even, 24), odd = FRACTION(T, words.odd, 24);
#elif defined(UNIFORM)
        T even = FRACTION(T, words.even, 53), odd = FRACTION(T, words.odd, 53);
#endif
        out[2 * k] = even;
        if (2 * k + 1 < len) out[2 * k + 1] = odd;
    }
}
