#include "statistics.h"

/* As in statistics.py. */
enum { COUNTED_AT_ONCE = 1 << 16, FEW_ENOUGH = 1 << 10, COMMONEST = 32, LONGEST_KEY = 100 };

enum { LANES = 8 };

/* Each lane has its own extremes and sum, so that compilers can use vector instructions. */
void note_floats(Statistics *statistics, Span packed) {
    if (span_size(packed) >= 4 * 4 * LANES) {
        float least[LANES], greatest[LANES];
        double sums[LANES] = {0};
        int32_t nans[LANES] = {0};
        for (int lane = 0; lane < LANES; lane++) {
            least[lane] = statistics->least_float;
            greatest[lane] = statistics->greatest_float;
        }
        for (; span_size(packed) >= 4 * LANES; packed.start += 4 * LANES) {
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC unroll 1 /* or it would unroll the loop first, and then fail to vectorize it */
#endif
            for (int lane = 0; lane < LANES; lane++) {
                uint32_t bits = wire_load32(packed.start + 4 * lane);
                float value, number;
                memcpy(&value, &bits, 4);
                least[lane] = value < least[lane] ? value : least[lane];
                greatest[lane] = value > greatest[lane] ? value : greatest[lane];
                int32_t is_nan = value != value;
                nans[lane] += is_nan;
                bits &= (uint32_t)is_nan - 1;
                memcpy(&number, &bits, 4);
                sums[lane] += number;
            }
        }
        for (int lane = 0; lane < LANES; lane++) {
            statistics->least_float = Py_MIN(statistics->least_float, least[lane]);
            statistics->greatest_float = Py_MAX(statistics->greatest_float, greatest[lane]);
            statistics->sum += sums[lane];
            statistics->nans += nans[lane];
        }
    }
    for (; packed.start < packed.end; packed.start += 4)
        note_float(statistics, packed.start);
}

void note_small_integers(Statistics *statistics, const int64_t *values, size_t count) {
    int32_t least = INT32_MAX, greatest = 0;
    int64_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        least = Py_MIN(least, (int32_t)values[i]);
        greatest = Py_MAX(greatest, (int32_t)values[i]);
        sum += values[i];
    }
    if (!count) return;
    statistics->least_integer = Py_MIN(statistics->least_integer, least);
    statistics->greatest_integer = Py_MAX(statistics->greatest_integer, greatest);
    statistics->sum += (double)sum;
}

/* A different string, in the order of their first occurrences. */
typedef struct {
    uint64_t digest;
    uint32_t first, count;
} Distinct;

#define GOLDEN_RATIO 0x9e3779b97f4a7c15u /* whose multiples spread well over the high bits */

/* A string under eight bytes is its own digest, with its size. Others have the highest bit set. */
static inline uint64_t digest_of(Span string) {
    const uint8_t *p = string.start;
    size_t size = span_size(string);
    uint64_t digest = 0;
    if (size < 8) {
        if (size >= 4)
            digest = wire_load32(p) | (uint64_t)wire_load32(string.end - 4) << 8 * (size - 4);
        else if (size)
            digest = p[0] | p[size / 2] << 8 | p[size - 1] << 16;
        return digest | (uint64_t)size << 56;
    }
    if (size > LONGEST_KEY) return crc32c_extend(0, p, size) | (uint64_t)1 << 63;
    for (; string.end - p > 8; p += 8) {
        digest = (digest ^ wire_load64(p)) * GOLDEN_RATIO;
        digest ^= digest >> 32;
    }
    digest = (digest ^ wire_load64(string.end - 8)) * GOLDEN_RATIO;
    return (digest ^ digest >> 32) | (uint64_t)1 << 63;
}

/* Return the number of different strings. `slots` has 2**bits zeros. */
static size_t find_distinct(const Span *strings, size_t count, uint32_t *slots, int bits,
                            Distinct *distinct) {
    uint32_t found = 0, mask = ((uint32_t)1 << bits) - 1;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t digest = digest_of(strings[i]);
        for (uint32_t at = (uint32_t)(digest * GOLDEN_RATIO >> (64 - bits));;
             at = (at + 1) & mask) {
            if (!slots[at]) {
                distinct[found] = (Distinct){digest, i, 1};
                slots[at] = ++found;
                break;
            }
            Distinct *known = &distinct[slots[at] - 1];
            if (known->digest == digest &&
                (!(digest >> 63) ||
                 span_equals(strings[known->first], strings[i].start, span_size(strings[i])))) {
                known->count++;
                break;
            }
        }
    }
    return found;
}

/* Move the commonest to the front. Among equals, the earlier wins. */
static void keep_commonest(Distinct *distinct, size_t count) {
    for (size_t i = 1; i < count; i++) {
        size_t at = Py_MIN(i, COMMONEST);
        Distinct next = distinct[i];
        for (; at && distinct[at - 1].count < next.count; at--)
            distinct[at] = distinct[at - 1];
        distinct[at] = next;
    }
}

/* A long string is known by its start, its checksum and its size. */
static PyObject *key_of(Span string, uint64_t digest) {
    size_t size = span_size(string);
    if (size <= LONGEST_KEY)
        return PyBytes_FromStringAndSize((const char *)string.start, (Py_ssize_t)size);
    uint8_t key[LONGEST_KEY + 8];
    memcpy(key, string.start, LONGEST_KEY);
    for (int i = 0; i < 4; i++) {
        key[LONGEST_KEY + i] = (uint8_t)(digest >> 8 * i);
        key[LONGEST_KEY + 4 + i] = (uint8_t)(size >> 8 * i);
    }
    return PyBytes_FromStringAndSize((const char *)key, sizeof key);
}

static PyObject *counts_of(const Span *strings, const Distinct *distinct, size_t count) {
    PyObject *counts = PyDict_New();
    for (size_t i = 0; counts && i < count; i++) {
        PyObject *key = key_of(strings[distinct[i].first], distinct[i].digest);
        PyObject *number = key ? PyLong_FromSize_t(distinct[i].count) : NULL;
        if (!number || PyDict_SetItem(counts, key, number) < 0) Py_CLEAR(counts);
        Py_XDECREF(key);
        Py_XDECREF(number);
    }
    return counts;
}

static Outcome count_strings(Statistics *statistics) {
    size_t count = statistics->waiting;
    int bits = 4;
    while (((size_t)1 << bits) < 2 * count)
        bits++;
    uint32_t *slots = PyMem_Calloc((size_t)1 << bits, sizeof *slots);
    Distinct *distinct = PyMem_Malloc((count + 1) * sizeof *distinct);
    PyObject *counts = NULL;
    if (slots && distinct) {
        size_t found = find_distinct(statistics->strings, count, slots, bits, distinct);
        if (found > FEW_ENOUGH) {
            keep_commonest(distinct, found);
            found = COMMONEST;
            statistics->is_exact = false;
        }
        counts = counts_of(statistics->strings, distinct, found);
    } else {
        PyErr_NoMemory();
    }
    PyMem_Free(slots);
    PyMem_Free(distinct);
    statistics->waiting = 0;
    if (counts && !statistics->counts) statistics->counts = PyList_New(0);
    bool is_added = counts && statistics->counts && !PyList_Append(statistics->counts, counts);
    Py_XDECREF(counts);
    return is_added ? DONE : FAILED;
}

Outcome make_room_for_string(Statistics *statistics) {
    if (statistics->capacity == COUNTED_AT_ONCE) return count_strings(statistics);
    size_t capacity = statistics->capacity ? 4 * statistics->capacity : 16;
    Span *grown = PyMem_Realloc(statistics->strings, capacity * sizeof *grown);
    if (!grown) {
        PyErr_NoMemory();
        return FAILED;
    }
    statistics->strings = grown;
    statistics->capacity = capacity;
    return DONE;
}

PyObject *finish_statistics(Statistics *statistics, int kind, Py_ssize_t count) {
    Py_ssize_t nans = statistics->nans;
    if (!count) return Py_NewRef(Py_None);
    if (kind == INT64_LIST)
        return Py_BuildValue("nLLdn", count, (long long)statistics->least_integer,
                             (long long)statistics->greatest_integer, statistics->sum, nans);
    if (kind == FLOAT_LIST)
        return Py_BuildValue("ndddn", count - nans, (double)statistics->least_float,
                             (double)statistics->greatest_float, statistics->sum, nans);
    if (count_strings(statistics) != DONE) return NULL;
    return Py_BuildValue("OO", statistics->counts, statistics->is_exact ? Py_True : Py_False);
}

void free_statistics(Statistics *statistics) {
    PyMem_Free(statistics->strings);
    Py_XDECREF(statistics->counts);
}
