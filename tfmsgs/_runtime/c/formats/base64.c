/* Base64, with AVX2 where the processor has it. Weights make up most of a frozen graph's JSON. */
#include "scalars.h"

static const char ALPHABET[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
static uint8_t values[256]; /* of each digit, plus 1 */

enum { DIGIT_BITS = 6, DIGITS = 1 << DIGIT_BITS, DIGIT_MASK = DIGITS - 1 };

/* A vector converts a block at a time. It loads 16 bytes for each half, which holds 12. */
enum { BLOCK_BYTES = 24, BLOCK_DIGITS = 32, BLOCK_LOAD = BLOCK_BYTES / 2 + 16 };

void prepare_base64(void) {
    for (int i = 0; i < DIGITS; i++)
        values[(uint8_t)ALPHABET[i]] = i + 1;
    values['-'] = values['+'];
    values['_'] = values['/'];
}

#ifdef HAS_X86_VECTORS
#define AVX2 __attribute__((target("avx2")))
#define EACH(byte) _mm256_set1_epi8(byte)
#define IN_BOTH_HALVES(...) _mm256_setr_epi8(__VA_ARGS__, __VA_ARGS__)

/* What is added to a value of each range, to give its digit. */
enum {
    FIRST_SMALL = 26,
    FIRST_NUMERAL = 52,
    TO_CAPITAL = 'A',
    TO_SMALL = 'a' - FIRST_SMALL,
    TO_NUMERAL = '0' - FIRST_NUMERAL,
    TO_PLUS = '+' - (DIGITS - 2),
    TO_SLASH = '/' - (DIGITS - 1),
};

/* Of the four values in a shuffled group of three bytes, one lies in each half of these masks.
 * Multiplying the halves by these shifts each value into a byte of its own. */
#define EVEN_VALUES 0x0fc0fc00
#define EVEN_SHIFTS (1 << 10 << 16 | 1 << 6)
#define ODD_VALUES 0x003f03f0
#define ODD_SHIFTS (1 << 8 << 16 | 1 << 4)

/* Factors that join two values, and then two such pairs. */
#define JOIN_VALUES (1 << 8 | 1 << DIGIT_BITS)
#define JOIN_PAIRS (1 << 16 | 1 << 2 * DIGIT_BITS)

/* These two convert whole blocks, and return how many. */
AVX2 static size_t encode_blocks(uint8_t *out, const uint8_t *p, size_t size) {
    size_t count = 0;
    for (; size - BLOCK_BYTES * count >= BLOCK_LOAD;
         count++, p += BLOCK_BYTES, out += BLOCK_DIGITS) {
        __m256i bytes = _mm256_setr_m128i(_mm_loadu_si128((const __m128i *)p),
                                          _mm_loadu_si128((const __m128i *)(p + BLOCK_BYTES / 2)));
        bytes = _mm256_shuffle_epi8(
            bytes, IN_BOTH_HALVES(1, 0, 2, 1, 4, 3, 5, 4, 7, 6, 8, 7, 10, 9, 11, 10));
        __m256i sixes = _mm256_mulhi_epu16(bytes & _mm256_set1_epi32(EVEN_VALUES),
                                           _mm256_set1_epi32(EVEN_SHIFTS)) |
                        _mm256_mullo_epi16(bytes & _mm256_set1_epi32(ODD_VALUES),
                                           _mm256_set1_epi32(ODD_SHIFTS));
        /* 0 for capitals, 1 for small letters, 2 to 11 for numerals, then + and /. */
        __m256i range = _mm256_sub_epi8(_mm256_subs_epu8(sixes, EACH(FIRST_NUMERAL - 1)),
                                        _mm256_cmpgt_epi8(sixes, EACH(FIRST_SMALL - 1)));
        __m256i offsets = _mm256_shuffle_epi8(
            IN_BOTH_HALVES(TO_CAPITAL, TO_SMALL, TO_NUMERAL, TO_NUMERAL, TO_NUMERAL, TO_NUMERAL,
                           TO_NUMERAL, TO_NUMERAL, TO_NUMERAL, TO_NUMERAL, TO_NUMERAL, TO_NUMERAL,
                           TO_PLUS, TO_SLASH, 0, 0),
            range);
        _mm256_storeu_si256((__m256i *)out, _mm256_add_epi8(sixes, offsets));
    }
    return count;
}

AVX2 static inline __m256i within(__m256i text, char first, char last) {
    return _mm256_cmpgt_epi8(text, EACH(first - 1)) & _mm256_cmpgt_epi8(EACH(last + 1), text);
}

AVX2 static size_t decode_blocks(uint8_t *out, const uint8_t *p, size_t size) {
    size_t count = 0;
    for (; size - BLOCK_DIGITS * count >= BLOCK_DIGITS;
         count++, p += BLOCK_DIGITS, out += BLOCK_BYTES) {
        __m256i text = _mm256_loadu_si256((const __m256i *)p);
        __m256i offsets = (within(text, 'A', 'Z') & EACH(-TO_CAPITAL)) |
                          (within(text, 'a', 'z') & EACH(-TO_SMALL)) |
                          (within(text, '0', '9') & EACH(-TO_NUMERAL)) |
                          (_mm256_cmpeq_epi8(text, EACH('+')) & EACH(-TO_PLUS)) |
                          (_mm256_cmpeq_epi8(text, EACH('/')) & EACH(-TO_SLASH));
        if (_mm256_movemask_epi8(_mm256_cmpeq_epi8(offsets, EACH(0)))) break;
        __m256i pairs =
            _mm256_maddubs_epi16(_mm256_add_epi8(text, offsets), _mm256_set1_epi16(JOIN_VALUES));
        __m256i bytes = _mm256_shuffle_epi8(
            _mm256_madd_epi16(pairs, _mm256_set1_epi32(JOIN_PAIRS)),
            IN_BOTH_HALVES(2, 1, 0, 6, 5, 4, 10, 9, 8, 14, 13, 12, -1, -1, -1, -1));
        bytes = _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 1, 2, 4, 5, 6, 7, 7));
        _mm256_storeu_si256((__m256i *)out, bytes);
    }
    return count;
}
#define BLOCKS(convert, ...) (__builtin_cpu_supports("avx2") ? convert(__VA_ARGS__) : 0)
#else
#define BLOCKS(convert, ...) 0
#endif

uint8_t *put_base64(uint8_t *p, const uint8_t *data, size_t size) {
    size_t blocks = size >= BLOCK_LOAD ? BLOCKS(encode_blocks, p, data, size) : 0;
    p += BLOCK_DIGITS * blocks;
    for (size_t i = BLOCK_BYTES * blocks; i < size; i += 3, p += 4) {
        bool two = i + 1 < size, three = i + 2 < size;
        uint32_t bits = data[i] << 16 | (two ? data[i + 1] << 8 : 0) | (three ? data[i + 2] : 0);
        p[0] = ALPHABET[bits >> 3 * DIGIT_BITS];
        p[1] = ALPHABET[bits >> 2 * DIGIT_BITS & DIGIT_MASK];
        p[2] = two ? ALPHABET[bits >> DIGIT_BITS & DIGIT_MASK] : '=';
        p[3] = three ? ALPHABET[bits & DIGIT_MASK] : '=';
    }
    return p;
}

const uint8_t *scan_base64(const uint8_t *p, const uint8_t *end, uint8_t **out) {
    size_t blocks = BLOCKS(decode_blocks, *out, p, end - p);
    uint8_t *byte = *out + BLOCK_BYTES * blocks;
    int count = 4;
    for (p += BLOCK_DIGITS * blocks; count == 4; p += count) {
        uint32_t bits = 0;
        for (count = 0; count < 4 && values[p[count]]; count++)
            bits |= (values[p[count]] - 1) << DIGIT_BITS * (3 - count);
        byte[0] = (uint8_t)(bits >> 16);
        byte[1] = (uint8_t)(bits >> 8);
        byte[2] = (uint8_t)bits;
        byte += 3 * count / 4;
    }
    while (*p == '=')
        p++;
    *out = byte;
    return count == 1 ? NULL : p;
}
