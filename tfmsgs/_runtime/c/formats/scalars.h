/* Numbers, times, strings and base64, to and from characters. Knows nothing of Python.
 *
 * A `put_` function writes at `p` and returns the end. A `scan_` function reads a text that ends
 * in a NUL, and returns the position after what it read, or NULL. */
#ifndef TFMSGS_SCALARS_H
#define TFMSGS_SCALARS_H

#include "../wire/floats.h"
#include "../wire/validate.h"

#if defined(__SSE2__) && defined(__GNUC__)
#define HAS_X86_VECTORS
#include <immintrin.h>
#endif

PRIVATE_BEGIN

/* Fill the constant tables. Later calls do nothing. */
void prepare_numbers(void);
void prepare_base64(void);

#define PUT(p, literal) ((uint8_t *)memcpy(p, literal, sizeof literal - 1) + sizeof literal - 1)

static inline bool is_digit(uint8_t c) {
    return (uint8_t)(c - '0') < 10;
}

/* Of a letter. Any other character stays no letter. */
static inline uint8_t to_lower(uint8_t c) {
    return c | ('a' - 'A');
}

/* Each of these writes at most so many bytes. */
#define SHORT_VALUE 40
uint8_t *put_unsigned(uint8_t *p, uint64_t value);
uint8_t *put_double(uint8_t *p, double finite); /* as Python's `repr` */
uint8_t *put_float(uint8_t *p, double finite);  /* as `repr(shortest_float32(...))` */
/* These two return NULL for a time that is not valid. */
uint8_t *put_duration(uint8_t *p, int64_t seconds, int64_t nanos);
uint8_t *put_timestamp(uint8_t *p, int64_t seconds, int64_t nanos);

static inline uint8_t *put_integer(uint8_t *p, uint8_t kind, uint64_t value) {
    if (value < 10) {
        *p = (uint8_t)('0' + value);
        return p + 1;
    }
    if ((int64_t)value < 0 && is_signed(kind)) {
        *p++ = '-';
        value = 0 - value;
    }
    return put_unsigned(p, value);
}

/* As in writing.py. */
double shortest_float32(double finite);

/* These two take JSON's numbers only, and give their bits on the wire. */
const uint8_t *scan_integer(const uint8_t *p, uint8_t kind, uint64_t *bits);
const uint8_t *scan_real(const uint8_t *p, uint8_t kind, uint64_t *bits);
const uint8_t *scan_duration(const uint8_t *p, int64_t *seconds, int64_t *nanos);
const uint8_t *scan_timestamp(const uint8_t *p, int64_t *seconds, int64_t *nanos);

static inline const uint8_t *scan_word(const uint8_t *p, const char *word) {
    while (*word)
        if (*p++ != (uint8_t)*word++) return NULL;
    return p;
}

static inline uint64_t infinity_bits(uint8_t kind, bool negative) {
    if (kind == KIND_FLOAT) return (uint64_t)negative << 31 | FLOAT_INFINITY;
    return (uint64_t)negative << 63 | DOUBLE_INFINITY;
}

static inline uint64_t nan_bits(uint8_t kind) {
    return kind == KIND_FLOAT ? FLOAT_NAN : DOUBLE_NAN;
}

uint8_t *put_base64(uint8_t *p, const uint8_t *data, size_t size);
/* Decode into `*out`, which moves, and has room for as many bytes as the text. */
const uint8_t *scan_base64(const uint8_t *p, const uint8_t *end, uint8_t **out);

/* Copy printable ASCII up to a backslash, a double quote or `quote`, and return how much it was.
 * It may read on from `end` to `readable`, and write 16 bytes too many. */
static inline size_t copy_plain(uint8_t *out, const uint8_t *p, const uint8_t *end,
                                const uint8_t *readable, uint8_t quote) {
    size_t count = 0, size = end - p;
#ifdef HAS_X86_VECTORS
    for (; count < size && (size_t)(readable - p) >= count + sizeof(__m128i);
         count += sizeof(__m128i)) {
        __m128i block = _mm_loadu_si128((const __m128i *)(p + count));
        _mm_storeu_si128((__m128i *)(out + count), block);
        /* Adding 1 makes DEL negative, as all that is not ASCII is then, but for 0xff. */
        __m128i stops =
            _mm_cmplt_epi8(_mm_add_epi8(block, _mm_set1_epi8(1)), _mm_set1_epi8(' ' + 1));
        stops = _mm_or_si128(stops, _mm_cmpeq_epi8(block, _mm_set1_epi8('\\')));
        stops = _mm_or_si128(stops, _mm_cmpeq_epi8(block, _mm_set1_epi8('"')));
        stops = _mm_or_si128(stops, _mm_cmpeq_epi8(block, _mm_set1_epi8((char)quote)));
        unsigned mask = _mm_movemask_epi8(stops);
        if (mask) {
            count += __builtin_ctz(mask);
            return count < size ? count : size;
        }
    }
    if (count >= size) return size;
#endif
    for (uint8_t c; count < size; out[count++] = c)
        if ((c = p[count]) < ' ' || c > '~' || c == '\\' || c == '"' || c == quote) break;
    return count;
}

PRIVATE_END

#endif
