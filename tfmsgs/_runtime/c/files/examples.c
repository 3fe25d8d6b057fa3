/* A batch of serialized Examples to columns. Twin of columns.Columns.from_features. */
#include "statistics.h"

/* What to read: Examples, or a part of SequenceExamples. As in columns.Part. */
typedef enum { FEATURES, CONTEXT, FEATURE_LISTS } Part;
/* What to make of it: columns, tallies of the rows' lengths, or those and statistics. */
typedef enum { COLUMNS, TALLIES, STATISTICS } Job;

typedef struct {
    PyObject *name;
    Span key; /* the name as UTF-8 */
    int kind;
    bool wanted;
    bool settled;        /* by values or by the caller; an empty list only suggests a kind */
    Py_ssize_t last_row; /* where it was last seen */
    Py_ssize_t follower; /* the column that came next then, or -1 */
    Py_ssize_t count, filled, least, most; /* values; rows with any; the extremes of those rows */
    Py_ssize_t total; /* of the rows' lengths, which in a feature list count steps */
    Py_ssize_t blank_count, typed_blanks; /* rows with it but no value; those with a kind */
    bool is_measured;                     /* whether its values go into the statistics */
    PyObject *blanks;  /* a bytearray of int64: the rows that have it, with no value; or NULL */
    PyObject *steps;   /* of a feature list: a bytearray of int64, the count after each step */
    PyObject *values;  /* a list of bytes or a bytearray of numbers; NULL until the first */
    PyObject *offsets; /* a bytearray of int64, at first of lengths; NULL if no values are kept */
    Statistics statistics;
} Column;

typedef struct {
    Part part;
    Job job;
    PyObject *kinds; /* name -> kind, of the features that the caller knows */
    Py_ssize_t room; /* for how many others; if negative they are only checked */
    Py_ssize_t rows;
    PyObject *indexes; /* name -> index in columns */
    Column *columns;
    Py_ssize_t count, capacity;
    Py_ssize_t previous; /* the column last read, or -1 */
} Batch;

static int64_t *offsets_of(Column *column) {
    return (int64_t *)PyByteArray_AS_STRING(column->offsets);
}

static Outcome add_column(Batch *batch, PyObject *name, Span key) {
    Py_ssize_t kind = -1;
    if (look_up(batch->kinds, name, &kind) != DONE) return FAILED;
    bool known = kind >= 0, wanted = known || batch->room >= 0;
    if (kind > INT64_LIST || (wanted && !known && batch->room-- == 0)) return UNUSUAL;
    if (batch->count == batch->capacity) {
        batch->capacity = 2 * batch->capacity + 64;
        Column *grown = PyMem_Realloc(batch->columns, (size_t)batch->capacity * sizeof(Column));
        if (!grown) {
            PyErr_NoMemory();
            return FAILED;
        }
        batch->columns = grown;
    }
    PyObject *index = PyLong_FromSsize_t(batch->count);
    int status = index ? PyDict_SetItem(batch->indexes, name, index) : -1;
    Py_XDECREF(index);
    if (status < 0) return FAILED;
    Column *column = &batch->columns[batch->count++];
    *column = (Column){.name = name, /* kept alive by indexes */
                       .key = key,
                       .kind = known ? (int)kind : NO_KIND,
                       .wanted = wanted,
                       .settled = kind > NO_KIND,
                       .last_row = -1,
                       .follower = -1,
                       .is_measured = wanted && batch->job == STATISTICS,
                       .statistics = NO_STATISTICS};
    if (!wanted || batch->job != COLUMNS) return DONE;
    if (batch->part == FEATURE_LISTS && !(column->steps = PyByteArray_FromStringAndSize(NULL, 0)))
        return FAILED;
    Py_ssize_t size = (batch->rows + 1) * (Py_ssize_t)sizeof(int64_t);
    if (!(column->offsets = PyByteArray_FromStringAndSize(NULL, size))) return FAILED;
    memset(offsets_of(column), 0, (size_t)size);
    return DONE;
}

/* Most files list their features in one order, so first try the one that came next last time. */
static Outcome find_column(Batch *batch, Span key, Column **found) {
    Py_ssize_t index = batch->previous < 0 ? -1 : batch->columns[batch->previous].follower;
    if (index < 0 || !span_equals(batch->columns[index].key, key.start, span_size(key))) {
        PyObject *name;
        Outcome outcome = decode_text(key, &name);
        index = batch->count;
        if (outcome == DONE) outcome = look_up(batch->indexes, name, &index);
        if (outcome == DONE && index == batch->count) outcome = add_column(batch, name, key);
        Py_XDECREF(name);
        if (outcome != DONE) return outcome;
        if (batch->previous >= 0) batch->columns[batch->previous].follower = index;
    }
    batch->previous = index;
    *found = &batch->columns[index];
    return DONE;
}

/* Return where the numbers go that were counted last, of which there are `more`. */
static inline char *reserve(Column *column, size_t more, size_t item_size) {
    if (!column->values && !(column->values = PyByteArray_FromStringAndSize(NULL, 0))) return NULL;
    size_t used = ((size_t)column->count - more) * item_size;
    size_t capacity = (size_t)PyByteArray_GET_SIZE(column->values);
    if (more > (PY_SSIZE_T_MAX / 16 - used) / item_size) return (char *)PyErr_NoMemory();
    size_t needed = used + more * item_size;
    if (needed > capacity) {
        /* Expect more rows like these. A buffer that is too large costs fresh pages each batch. */
        double growth = (double)(PyByteArray_GET_SIZE(column->offsets) / 8 - 1) /
                        (double)(column->last_row + 1);
        size_t size = Py_MAX((size_t)(Py_MIN(growth, 16) * (double)needed), needed + used / 8);
        if (PyByteArray_Resize(column->values, (Py_ssize_t)size) < 0) return NULL;
    }
    return PyByteArray_AS_STRING(column->values) + used;
}

static Outcome add_bytes(Column *column, Span item) {
    column->count++;
    if (!column->offsets) return DONE;
    if (!column->values && !(column->values = PyList_New(0))) return FAILED;
    PyObject *bytes =
        PyBytes_FromStringAndSize((const char *)item.start, (Py_ssize_t)span_size(item));
    int status = bytes ? PyList_Append(column->values, bytes) : -1;
    Py_XDECREF(bytes);
    return status < 0 ? FAILED : DONE;
}

/* Take a first string and the rest of its list, whose sizes mostly have one byte. */
static Outcome measure_strings(Column *column, Span item, Span *list) {
    Span rest = *list;
    for (;;) {
        column->count++;
        if (note_string(&column->statistics, item) != DONE) return FAILED;
        const uint8_t *p = rest.start;
        if (rest.end - p < 2 || p[0] != TAG(1, WIRE_BYTES) || p[1] >= 0x80) break;
        if (rest.end - p - 2 < p[1]) break;
        item = (Span){p + 2, p + 2 + p[1]};
        rest.start = item.end;
    }
    *list = rest;
    return DONE;
}

static Outcome add_floats(Column *column, Span packed) {
    if (span_size(packed) % 4) return UNUSUAL;
    column->count += (Py_ssize_t)(span_size(packed) / 4);
    if (column->is_measured && span_size(packed) == 4)
        note_float(&column->statistics, packed.start);
    else if (column->is_measured)
        note_floats(&column->statistics, packed);
    if (!column->offsets) return DONE;
    char *out = reserve(column, span_size(packed) / 4, 4);
    if (!out) return FAILED;
    for (; packed.start < packed.end; packed.start += 4, out += 4) {
        uint32_t bits = wire_load32(packed.start);
        memcpy(out, &bits, 4);
    }
    return DONE;
}

/* Return a bit for each of eight bytes that ends a varint. */
static uint64_t last_bytes(const uint8_t *p) {
    const uint64_t gather = 0x0102040810204080u; /* moves bit 0 of each byte into the top byte */
    return ((~wire_load64(p) & HIGH_BITS) >> VARINT_BITS) * gather >> 56;
}

/* Read the varints of up to four bytes that start a long list. No processor could predict the
 * lengths in a list of tokens, so one loop gathers the word at each start, 64 bytes at a time.
 * A second, which compilers turn into vector instructions, makes numbers of the words. */
static char *add_short_varints(Span *packed, char *out) {
#ifdef __GNUC__
    enum { BLOCK = 512 };
    for (uint32_t words[BLOCK + 1]; span_size(*packed) >= 68;) {
        const uint8_t *next = packed->start, *stop = next + Py_MIN(span_size(*packed) - 4, BLOCK);
        size_t count = 0;
        words[0] = wire_load32(next);
        for (const uint8_t *base = next; stop - base >= 64; base += 64) {
            uint64_t lasts = 0;
            for (int i = 0; i < 64; i += 8)
                lasts |= last_bytes(base + i) << i;
            for (; lasts; lasts &= lasts - 1)
                words[++count] = wire_load32(next = base + __builtin_ctzll(lasts) + 1);
        }
        uint32_t any_longer = !count;
        for (size_t i = 0; i < count; i++) {
            uint32_t lasts = ~words[i] & (uint32_t)HIGH_BITS, w = words[i] & (lasts ^ (lasts - 1));
            /* Close the gaps between the groups of seven bits: in pairs, and then all four. */
            w = (w & 0x007f007f) | (w >> 1 & 0x3f803f80);
            uint64_t value = (w & 0x3fff) | (w >> 2 & 0xfffc000);
            memcpy(out + 8 * i, &value, 8);
            any_longer |= !lasts;
        }
        if (any_longer) break;
        packed->start = next;
        out += 8 * count;
    }
#endif
    return out;
}

static Outcome measure_int64s(Column *column, Span packed) {
    enum { SHORTEST = 68, LONGEST = 1024 }; /* in bytes, of a piece for add_short_varints */
    while (span_size(packed) >= SHORTEST) {
        int64_t values[LONGEST];
        Span piece = {packed.start, packed.start + Py_MIN(span_size(packed), LONGEST)};
        size_t count = (size_t)(add_short_varints(&piece, (char *)values) - (char *)values) / 8;
        if (!count) break;
        note_small_integers(&column->statistics, values, count);
        column->count += (Py_ssize_t)count;
        packed.start = piece.start;
    }
    for (uint64_t value; packed.start < packed.end; column->count++) {
        if (!(packed.start = wire_varint(packed.start, packed.end, &value))) return UNUSUAL;
        note_integer(&column->statistics, (int64_t)value);
    }
    return DONE;
}

static Outcome add_int64s(Column *column, Span packed) {
    if (column->is_measured) return measure_int64s(column, packed);
    size_t count = 0;
    const uint8_t *p = packed.start;
    for (; packed.end - p >= 64; p += 64) {
        uint8_t some = 0; /* narrow, so that vector instructions add many at a time */
        for (int i = 0; i < 64; i++)
            some += p[i] < VARINT_MORE;
        count += some;
    }
    for (; p < packed.end; p++)
        count += *p < VARINT_MORE;
    column->count += (Py_ssize_t)count;
    char *out = NULL;
    if (column->offsets && !(out = reserve(column, count, 8))) return FAILED;
    if (out) out = add_short_varints(&packed, out);
    for (size_t at = 0; packed.start < packed.end; at += 8) {
        uint64_t value;
        if (!(packed.start = wire_varint(packed.start, packed.end, &value))) return UNUSUAL;
        if (out) memcpy(out + at, &value, 8);
    }
    return DONE;
}

static Outcome add_feature(Column *column, Span feature) {
    if (!span_size(feature)) return DONE;
    int kind = *feature.start >> 3;
    Span list, item;
    if (kind < BYTES_LIST || kind > INT64_LIST) return UNUSUAL;
    if (!take_bytes(&feature, kind, &list) || span_size(feature)) return UNUSUAL;
    if (column->kind == NO_KIND) column->kind = kind;
    while (take_bytes(&list, 1, &item)) {
        if (kind != BYTES_LIST && !span_size(item)) continue;
        if (column->wanted && column->settled && column->kind != kind) return UNUSUAL;
        column->kind = kind;
        column->settled = true;
        Outcome outcome = kind == FLOAT_LIST    ? add_floats(column, item)
                          : kind == INT64_LIST  ? add_int64s(column, item)
                          : column->is_measured ? measure_strings(column, item, &list)
                                                : add_bytes(column, item);
        if (outcome != DONE) return outcome;
    }
    return span_size(list) ? UNUSUAL : DONE;
}

static Outcome add_steps(Column *column, Span list, Py_ssize_t *length) {
    for (Span feature; take_bytes(&list, 1, &feature); ++*length) {
        Outcome outcome = add_feature(column, feature);
        if (outcome != DONE) return outcome;
        if (column->steps && !append_int64(column->steps, column->count)) return FAILED;
    }
    return span_size(list) ? UNUSUAL : DONE;
}

static Outcome add_blank(Column *column, Py_ssize_t row) {
    if (!column->blanks && !(column->blanks = PyByteArray_FromStringAndSize(NULL, 0)))
        return FAILED;
    return append_int64(column->blanks, row) ? DONE : FAILED;
}

static Outcome add_entry(Batch *batch, Py_ssize_t row, Span entry) {
    Span key, feature;
    if (!take_bytes(&entry, 1, &key) || !take_bytes(&entry, 2, &feature) || span_size(entry))
        return UNUSUAL;
    Column *column;
    Outcome outcome = find_column(batch, key, &column);
    if (outcome != DONE) return outcome;
    if (column->last_row == row) return UNUSUAL; /* a second entry replaces the first */
    column->last_row = row;
    Py_ssize_t before = column->count, length = 0;
    if (batch->part == FEATURE_LISTS) {
        outcome = add_steps(column, feature, &length);
    } else {
        outcome = add_feature(column, feature);
        length = column->count - before;
    }
    if (column->offsets) {
        offsets_of(column)[row + 1] = length;
        if (!length && outcome == DONE) outcome = add_blank(column, row);
    } else if (!length) {
        column->blank_count++;
        column->typed_blanks += span_size(feature) > 0;
    } else {
        column->total += length;
        column->least = column->filled++ ? Py_MIN(column->least, length) : length;
        column->most = Py_MAX(column->most, length);
    }
    return outcome;
}

/* An Example has its features in field 1. A SequenceExample has its lists in field 2 as well. */
static Outcome add_example(Batch *batch, Py_ssize_t row, Span example) {
    int own = batch->part == FEATURE_LISTS ? 2 : 1;
    Span features, entry;
    while (span_size(example)) {
        if (batch->part != FEATURES && take_bytes(&example, 3 - own, &features)) continue;
        if (!take_bytes(&example, own, &features)) return UNUSUAL;
        while (take_bytes(&features, 1, &entry)) {
            Outcome outcome = add_entry(batch, row, entry);
            if (outcome != DONE) return outcome;
        }
        if (span_size(features)) return UNUSUAL;
    }
    return DONE;
}

/* Return a columns.Found or a columns.Tally as a plain tuple; or None, if it is not wanted. */
static PyObject *finish_column(Column *column, Py_ssize_t rows) {
    if (!column->wanted) return Py_NewRef(Py_None);
    if (!column->offsets) {
        Py_ssize_t measured = column->is_measured ? column->count : 0;
        PyObject *values = finish_statistics(&column->statistics, column->kind, measured);
        if (!values) return NULL;
        return Py_BuildValue("innnnnnnN", column->kind, column->count, column->filled,
                             column->least, column->most, column->total, column->blank_count,
                             column->typed_blanks, values);
    }
    int64_t *offsets = offsets_of(column);
    for (Py_ssize_t row = 0; row < rows; row++)
        offsets[row + 1] += offsets[row];
    PyObject *steps = column->steps ? column->steps : Py_None;
    PyObject *blanks = column->blanks ? column->blanks : Py_None;
    if (!column->values)
        return Py_BuildValue("i()OOO", column->kind, column->offsets, steps, blanks);
    Py_ssize_t size = column->count * (column->kind == FLOAT_LIST ? 4 : 8);
    if (column->kind != BYTES_LIST && PyByteArray_Resize(column->values, size) < 0) return NULL;
    return Py_BuildValue("iOOOO", column->kind, column->values, column->offsets, steps, blanks);
}

static PyObject *finish_batch(Batch *batch) {
    PyObject *result = PyDict_New();
    for (Py_ssize_t i = 0; result && i < batch->count; i++) {
        Column *column = &batch->columns[i];
        PyObject *parts = finish_column(column, batch->rows);
        if (!parts || PyDict_SetItem(result, column->name, parts) < 0) Py_CLEAR(result);
        Py_XDECREF(parts);
    }
    return result;
}

/* After a shuffle, the next records lie anywhere in memory. */
static void fetch_ahead(PyObject *records, Py_ssize_t row) {
    enum { AHEAD = 4, LINES = 6 };
    if (row + AHEAD >= PyList_GET_SIZE(records)) return;
    uintptr_t record = (uintptr_t)PyList_GET_ITEM(records, row + AHEAD);
    for (int line = 0; line < LINES; line++)
        PREFETCH(record + CACHE_LINE * line);
}

/* Return a dict by the features' names, or None if any record is unusual. */
static PyObject *read_batch(PyObject *args, Job job, int part) {
    PyObject *records;
    int with_statistics = false;
    Batch batch = {.previous = -1};
    if (!PyArg_ParseTuple(args, job == COLUMNS ? "O!O!n" : "O!O!n|ip", &PyList_Type, &records,
                          &PyDict_Type, &batch.kinds, &batch.room, &part, &with_statistics))
        return NULL;
    batch.part = (Part)part;
    batch.job = with_statistics ? STATISTICS : job;
    batch.rows = PyList_GET_SIZE(records);
    Outcome outcome = (batch.indexes = PyDict_New()) ? DONE : FAILED;
    for (Py_ssize_t row = 0; outcome == DONE && row < batch.rows; row++) {
        Span example;
        fetch_ahead(records, row);
        outcome = record_at(records, row, &example);
        if (outcome == DONE) outcome = add_example(&batch, row, example);
    }
    PyObject *result = outcome == DONE      ? finish_batch(&batch)
                       : outcome == UNUSUAL ? Py_NewRef(Py_None)
                                            : NULL;
    for (Py_ssize_t i = 0; i < batch.count; i++) {
        Py_XDECREF(batch.columns[i].values);
        Py_XDECREF(batch.columns[i].offsets);
        Py_XDECREF(batch.columns[i].steps);
        Py_XDECREF(batch.columns[i].blanks);
        free_statistics(&batch.columns[i].statistics);
    }
    PyMem_Free(batch.columns);
    Py_XDECREF(batch.indexes);
    return result;
}

#define LOOP(name, job, part)                                                                      \
    PyObject *name(PyObject *Py_UNUSED(module), PyObject *args) {                                  \
        return read_batch(args, job, part);                                                        \
    }

LOOP(example_columns, COLUMNS, FEATURES)
LOOP(example_tallies, TALLIES, FEATURES)
LOOP(context_columns, COLUMNS, CONTEXT)
LOOP(list_columns, COLUMNS, FEATURE_LISTS)
