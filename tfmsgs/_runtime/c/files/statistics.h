/* What `show` tells of a feature's values, none of which is kept. Twin of statistics.py. */
#ifndef TFMSGS_STATISTICS_H
#define TFMSGS_STATISTICS_H

#include "loops.h"

#include <math.h>

PRIVATE_BEGIN

/* A string, with how often it has come. */
typedef struct {
    uint64_t digest;
    const uint8_t *start;
    uint32_t size, count;
} Counted;

typedef struct {
    int64_t least_integer, greatest_integer;
    float least_float, greatest_float;
    double sum;
    Py_ssize_t nans;
    Counted *strings; /* in their order; the later ones have not been merged with their equals */
    uint32_t held, capacity;
    PyObject *counts; /* a list of dicts, from a string's key to its count; NULL until the first */
    bool is_exact;    /* whether the counts leave no string out */
} Statistics;

#define NO_STATISTICS                                                                              \
    (Statistics) {                                                                                 \
        .least_integer = INT64_MAX, .greatest_integer = INT64_MIN, .least_float = INFINITY,        \
        .greatest_float = -INFINITY, .is_exact = true                                              \
    }

static inline void note_integer(Statistics *statistics, int64_t value) {
    statistics->least_integer = Py_MIN(statistics->least_integer, value);
    statistics->greatest_integer = Py_MAX(statistics->greatest_integer, value);
    statistics->sum += (double)value;
}

static inline void note_float(Statistics *statistics, const uint8_t *p) {
    uint32_t bits = wire_load32(p);
    float value;
    memcpy(&value, &bits, 4);
    statistics->least_float = value < statistics->least_float ? value : statistics->least_float;
    statistics->greatest_float =
        value > statistics->greatest_float ? value : statistics->greatest_float;
    statistics->nans += value != value;
    statistics->sum += value == value ? value : 0;
}

/* Note packed floats. */
void note_floats(Statistics *statistics, Span packed);
/* Note integers from 0 to 2**28. There are too few for their sum to overflow. */
void note_small_integers(Statistics *statistics, const int64_t *values, size_t count);
/* Return the digest of a string of eight bytes or more. Its highest bit is set.
 * Strings with one digest are taken for equal. */
uint64_t long_digest(Span string);
Outcome make_room_for_string(Statistics *statistics);

/* Strings are counted later and many at a time, when one feature has the cache to itself.
 *
 * The string must last until `finish_statistics`. It lies in an Example, so eight bytes or more
 * come before it. A shorter one than that is its own digest, above its size. */
static inline Outcome note_string(Statistics *statistics, Span string) {
    if (statistics->held == statistics->capacity && make_room_for_string(statistics) != DONE)
        return FAILED;
    size_t size = span_size(string);
    uint64_t digest = size < 8 ? (wire_load64(string.end - 8) >> 1 >> (63 - 8 * size)) << 3 | size
                               : long_digest(string);
    statistics->strings[statistics->held++] = (Counted){digest, string.start, (uint32_t)size, 1};
    return DONE;
}

/* Return the fields of a statistics.Numbers or Strings as a tuple, for `count` values in all. */
PyObject *finish_statistics(Statistics *statistics, int kind, Py_ssize_t count);
void free_statistics(Statistics *statistics);

PRIVATE_END

#endif
