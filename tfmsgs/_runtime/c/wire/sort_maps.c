/* Sorts the maps of canonical bytes in place, which changes no size. Knows nothing of Python.
 *
 * The order is that of `values.sorted_map`: by number, or by UTF-8 bytes. */
#include "runs.h"
#include "validate.h"

#include <stdlib.h>

#define FEW_ENTRIES 48

typedef struct {
    uint64_t rank; /* sorts as the key does; strings of one rank need a closer look */
    Span text;     /* of a key that is a string; else empty */
    Span record;
} Entry;

static uint64_t rank_of(uint8_t kind, const WireRecord *key) {
    if (kind == KIND_STRING) return rank_of_text(payload_of(key));
    uint64_t value = key->value;
    if (kind == KIND_SINT32 || kind == KIND_SINT64) value = unzigzag(value);
    if (kind == KIND_SFIXED32) value = (uint64_t)(int32_t)value;
    return value ^ (uint64_t)is_signed(kind) << 63;
}

static inline int compare_entries(const void *left, const void *right) {
    const Entry *a = left, *b = right;
    if (a->rank != b->rank) return a->rank < b->rank ? -1 : 1;
    return compare_texts(a->text, b->text);
}

/* Return whether any entry moved. */
static bool sort_entries(Entry *entries, size_t count) {
    if (count > FEW_ENTRIES) {
        qsort(entries, count, sizeof *entries, compare_entries);
        return true;
    }
    bool moved = false;
    for (size_t i = 1; i < count; i++) {
        Entry entry = entries[i];
        size_t place = i;
        for (; place && compare_entries(&entries[place - 1], &entry) > 0; place--)
            entries[place] = entries[place - 1];
        entries[place] = entry;
        moved |= place != i;
    }
    return moved;
}

/* Note the entries of a run, after sorting the maps in their values. */
static bool read_entries(const Field *field, Span run, Entry *entries, size_t count) {
    for (Entry *entry = entries; entry < entries + count; entry++) {
        WireRecord record, key, value;
        const uint8_t *end = wire_record(run.start, run.end, &record);
        const uint8_t *p = end ? wire_record(record.payload, end, &key) : NULL;
        if (!p || !wire_record(p, end, &value)) return false;
        if (field->kind == KIND_MESSAGE && !sort_maps(field->child, payload_of(&value)))
            return false;
        entry->rank = rank_of(field->key_kind, &key);
        entry->text = field->key_kind == KIND_STRING ? payload_of(&key) : span_of("", 0);
        entry->record = (Span){run.start, end};
        run.start = end;
    }
    return true;
}

static bool write_entries(Span run, const Entry *entries, size_t count) {
    uint8_t *sorted = malloc(span_size(run)), *p = sorted;
    if (!sorted) return false;
    for (size_t i = 0; i < count; i++)
        p = put_span(p, entries[i].record);
    memcpy((uint8_t *)run.start, sorted, span_size(run));
    free(sorted);
    return true;
}

static bool sort_map(const Field *field, Span run) {
    Span rest = run;
    size_t count = skip_run(&rest, field);
    Entry few[FEW_ENTRIES], *entries = count > FEW_ENTRIES ? calloc(count, sizeof(Entry)) : few;
    bool done = entries && read_entries(field, run, entries, count) &&
                (!sort_entries(entries, count) || write_entries(run, entries, count));
    if (entries != few) free(entries);
    return done;
}

static bool sort_in_children(const Field *field, Span run) {
    WireRecord record;
    while (span_size(run)) {
        run.start = wire_record(run.start, run.end, &record);
        if (!run.start || !sort_maps(field->child, payload_of(&record))) return false;
    }
    return true;
}

bool sort_maps(const Table *table, Span span) {
    Span run;
    for (const Field *field; (field = take_run(table, &span, &run));) {
        if (field->key_kind && !sort_map(field, run)) return false;
        if (!field->key_kind && field->kind == KIND_MESSAGE && !sort_in_children(field, run))
            return false;
    }
    return true;
}
