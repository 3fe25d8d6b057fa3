#include "statistics.h"

/* As in statistics.py. */
enum { FEW_ENOUGH = 1 << 10, COMMONEST = 32, LONGEST_KEY = 100 };

enum { LANES = 8 };
enum { MOST_HELD = 1 << 14 };

#define GOLDEN_RATIO 0x9e3779b97f4a7c15u /* whose multiples spread well over the high bits */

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

/* A long string has the checksum of its first half above that of the whole. */
uint64_t long_digest(Span string) {
    size_t size = span_size(string);
    uint64_t digest = size * GOLDEN_RATIO, is_long = (uint64_t)1 << 63;
    if (size > LONGEST_KEY) {
        uint32_t half = crc32c_extend(0, string.start, size / 2);
        uint32_t whole = crc32c_extend(half, string.start + size / 2, size - size / 2);
        return (uint64_t)(half ^ (uint32_t)size) << 32 | whole | is_long;
    }
    for (const uint8_t *p = string.start; string.end - p > 8; p += 8) {
        digest = (digest ^ wire_load64(p)) * GOLDEN_RATIO;
        digest ^= digest >> 32;
    }
    digest = (digest ^ wire_load64(string.end - 8)) * GOLDEN_RATIO;
    return (digest ^ digest >> 32) | is_long;
}

/* Add each string's count to its first occurrence, and keep only those. */
static Outcome merge_equals(Statistics *statistics) {
    Counted *strings = statistics->strings;
    uint32_t held = statistics->held, kept = 0;
    int bits = 4;
    while (((uint32_t)1 << bits) < 4 * held) /* then most searches take one step */
        bits++;
    uint16_t *places = PyMem_Calloc((size_t)1 << bits, sizeof *places); /* from 1 */
    if (!places) {
        PyErr_NoMemory();
        return FAILED;
    }
    size_t mask = ((size_t)1 << bits) - 1;
    for (uint32_t i = 0; i < held; i++) {
        Counted string = strings[i];
        size_t at = (size_t)(string.digest * GOLDEN_RATIO >> (64 - bits));
        while (places[at] && strings[places[at] - 1].digest != string.digest)
            at = (at + 1) & mask;
        if (places[at]) {
            strings[places[at] - 1].count += string.count;
        } else {
            strings[kept] = string;
            places[at] = (uint16_t)++kept;
        }
    }
    PyMem_Free(places);
    statistics->held = kept;
    return DONE;
}

/* Move the commonest to the front. Among equals, the earlier wins. */
static void keep_commonest(Counted *strings, size_t count) {
    for (size_t i = 1; i < count; i++) {
        size_t at = Py_MIN(i, COMMONEST);
        Counted next = strings[i];
        for (; at && strings[at - 1].count < next.count; at--)
            strings[at] = strings[at - 1];
        strings[at] = next;
    }
}

/* A long string is known by its start, its checksum and its size. */
static PyObject *key_of(const Counted *string) {
    if (string->size <= LONGEST_KEY)
        return PyBytes_FromStringAndSize((const char *)string->start, string->size);
    uint8_t key[LONGEST_KEY + 8];
    memcpy(key, string->start, LONGEST_KEY);
    for (int i = 0; i < 4; i++) {
        key[LONGEST_KEY + i] = (uint8_t)(string->digest >> 8 * i);
        key[LONGEST_KEY + 4 + i] = (uint8_t)(string->size >> 8 * i);
    }
    return PyBytes_FromStringAndSize((const char *)key, sizeof key);
}

/* Move strings that have been merged into a dict of `counts`. */
static Outcome hand_over(Statistics *statistics) {
    if (statistics->held > FEW_ENOUGH) {
        keep_commonest(statistics->strings, statistics->held);
        statistics->held = COMMONEST;
        statistics->is_exact = false;
    }
    PyObject *counts = PyDict_New();
    for (uint32_t i = 0; counts && i < statistics->held; i++) {
        PyObject *key = key_of(&statistics->strings[i]);
        PyObject *number = key ? PyLong_FromSize_t(statistics->strings[i].count) : NULL;
        if (!number || PyDict_SetItem(counts, key, number) < 0) Py_CLEAR(counts);
        Py_XDECREF(key);
        Py_XDECREF(number);
    }
    statistics->held = 0;
    if (counts && !statistics->counts) statistics->counts = PyList_New(0);
    bool is_added = counts && statistics->counts && !PyList_Append(statistics->counts, counts);
    Py_XDECREF(counts);
    return is_added ? DONE : FAILED;
}

Outcome make_room_for_string(Statistics *statistics) {
    if (statistics->capacity == MOST_HELD) {
        if (merge_equals(statistics) != DONE) return FAILED;
        return statistics->held > FEW_ENOUGH ? hand_over(statistics) : DONE;
    }
    uint32_t capacity = statistics->capacity ? 32 * statistics->capacity : 16;
    Counted *grown = PyMem_Realloc(statistics->strings, capacity * sizeof *grown);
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
    if (merge_equals(statistics) != DONE || hand_over(statistics) != DONE) return NULL;
    return Py_BuildValue("OO", statistics->counts, statistics->is_exact ? Py_True : Py_False);
}

void free_statistics(Statistics *statistics) {
    PyMem_Free(statistics->strings);
    Py_XDECREF(statistics->counts);
}
