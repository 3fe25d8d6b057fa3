/* Whether canonical bytes hold the same value. Knows nothing of Python.
 *
 * Equal values have the same size, and differ at most in the order of maps and the bits of NaNs.
 * Each function returns 1 or 0; or -1 if it is out of memory. */
#include "floats.h"
#include "validate.h"

#include <stdlib.h>

/* Compare two records of one field that end at `a_end` and `b_end`. */
static int same_value(const Field *field, const WireRecord *a, const uint8_t *a_end,
                      const WireRecord *b, const uint8_t *b_end) {
    size_t size = a_end - a->payload, step = field->kind == KIND_FLOAT ? 4 : 8;
    if (size != (size_t)(b_end - b->payload)) return 0;
    if (field->kind == KIND_MESSAGE) return same_bytes(field->child, a->payload, b->payload, size);
    if (!memcmp(a->payload, b->payload, size)) return 1;
    if (field->kind != KIND_FLOAT && field->kind != KIND_DOUBLE) return 0;
    for (size_t i = 0; i + step <= size; i += step)
        if (step == 4
                ? one_nan32(wire_load32(a->payload + i)) != one_nan32(wire_load32(b->payload + i))
                : one_nan64(wire_load64(a->payload + i)) != one_nan64(wire_load64(b->payload + i)))
            return 0;
    return 1;
}

/* An entry starts with its key, and no key's record starts with another's. */
static int by_key(const void *first, const void *second) {
    const WireRecord *a = first, *b = second;
    return memcmp(a->payload, b->payload, (size_t)(a->value < b->value ? a->value : b->value));
}

/* Return how many entries a map has from `*p` on, and move past them. */
static size_t read_entries(const Field *field, const uint8_t **p, const uint8_t *end,
                           WireRecord *entries) {
    size_t count = 0;
    WireRecord entry;
    for (const uint8_t *next;
         (next = wire_record(*p, end, &entry)) && entry.number == field->number; *p = next, count++)
        if (entries) entries[count] = entry;
    if (entries) qsort(entries, count, sizeof *entries, by_key);
    return count;
}

static int same_entry(const Field *field, const WireRecord *a, const WireRecord *b) {
    WireRecord x = {0}, y = {0};
    const uint8_t *a_end = a->payload + a->value, *b_end = b->payload + b->value;
    const uint8_t *value = a->value == b->value ? wire_record(a->payload, a_end, &x) : NULL;
    return value && !memcmp(a->payload, b->payload, value - a->payload) &&
                   wire_record(value, a_end, &x) &&
                   wire_record(b->payload + (value - a->payload), b_end, &y)
               ? same_value(field, &x, a_end, &y, b_end)
               : 0;
}

/* Compare the maps that start at `a` and `b`, within `size` bytes, and set the size of both. */
static int same_map(const Field *field, const uint8_t *a, const uint8_t *b, size_t *size) {
    const uint8_t *a_end = a, *b_end = b;
    size_t count = read_entries(field, &a_end, a + *size, NULL);
    if (count != read_entries(field, &b_end, b + *size, NULL) || a_end - a != b_end - b) return 0;
    *size = a_end - a;
    if (!memcmp(a, b, *size)) return 1;
    WireRecord *entries = calloc(2 * count, sizeof *entries);
    if (!entries) return -1;
    read_entries(field, &a, a_end, entries);
    read_entries(field, &b, b_end, entries + count);
    int same = 1;
    for (size_t i = 0; same == 1 && i < count; i++)
        same = same_entry(field, &entries[i], &entries[count + i]);
    free(entries);
    return same;
}

int same_bytes(const Table *table, const uint8_t *a, const uint8_t *b, size_t size) {
    if (!size || a == b || !memcmp(a, b, size)) return 1;
    int same = 1;
    for (size_t step; same == 1 && size; a += step, b += step, size -= step) {
        WireRecord x = {0}, y = {0};
        const uint8_t *a_next = wire_record(a, a + size, &x),
                      *b_next = wire_record(b, b + size, &y);
        if (!a_next || !b_next || x.number != y.number) return 0;
        const Field *field = table_find(table, x.number);
        if (!field) return !memcmp(a, b, size);
        step = field->key_kind ? size : (size_t)(a_next - a);
        same = field->key_kind ? same_map(field, a, b, &step)
                               : same_value(field, &x, a_next, &y, b_next);
    }
    return same;
}
