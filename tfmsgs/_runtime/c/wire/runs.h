/* The runs of canonical bytes, in which each field is one run of records. Knows nothing of Python.
 *
 * The bytes were validated. Were they not, these would end early, and never read out of bounds. */
#ifndef TFMSGS_RUNS_H
#define TFMSGS_RUNS_H

#include "schema.h"

#define NO_NUMBER UINT32_MAX

/* Return the field number at `p`. A group is never a known field here, so it has none. */
HOT uint32_t number_at(const uint8_t *p, const uint8_t *end) {
    uint64_t tag;
    if (!wire_varint(p, end, &tag) || tag_wire_type(tag) == WIRE_GROUP) return NO_NUMBER;
    return tag_number(tag);
}

/* Return the end of the record at `p`. */
HOT const uint8_t *record_end(const uint8_t *p, const uint8_t *end) {
    if (end - p >= 2 && p[1] < VARINT_MORE) { /* nearly all are a byte of tag, and one more */
        if ((p[0] & SHORT_TAG_TYPE) == WIRE_VARINT) return p + 2;
        if ((p[0] & SHORT_TAG_TYPE) == WIRE_BYTES && p[1] <= end - p - 2) return p + 2 + p[1];
    }
    uint64_t tag, size;
    if (!(p = wire_varint(p, end, &tag))) return end;
    if (tag_wire_type(tag) == WIRE_BYTES) {
        p = wire_varint(p, end, &size);
        return p && size <= (uint64_t)(end - p) ? p + size : end;
    }
    p = wire_number(p, end, tag_wire_type(tag), &size);
    return p ? p : end;
}

/* Move `rest` on to the first record of a field or of a later one. Return whether it has any. */
HOT bool seek_field(Span *rest, const Field *field) {
    uint32_t number;
    while ((number = number_at(rest->start, rest->end)) < field->number)
        rest->start = record_end(rest->start, rest->end);
    return number == field->number;
}

/* Move past the records of a field that start `rest`, and return how many they are. */
HOT size_t skip_run(Span *rest, const Field *field) {
    size_t count = 0;
    do {
        rest->start = record_end(rest->start, rest->end);
        count++;
    } while (is_container(field) && number_at(rest->start, rest->end) == field->number);
    return count;
}

/* Take the run that starts `rest`, and return its field. After the last field, return NULL and
 * take the unknown fields. */
HOT const Field *take_run(const Table *table, Span *rest, Span *run) {
    uint32_t number = number_at(rest->start, rest->end);
    const Field *field = number == NO_NUMBER ? NULL : table_find(table, number);
    run->start = rest->start;
    if (field)
        skip_run(rest, field);
    else
        rest->start = rest->end;
    run->end = rest->start;
    return field;
}

static inline Span unknown_run(const Table *table, Span data) {
    Span run;
    while (take_run(table, &data, &run)) {}
    return run;
}

#endif
