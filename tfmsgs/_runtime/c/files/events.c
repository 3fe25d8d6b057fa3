/* Serialized Events to the rows of one plug-in, passing over the values that are left out. Twin of
 * RunReader._add_event in _events/series.py.
 *
 * Each reader takes its fields in the order that writers emit them, and all must be used up. */
#include "summaries.h"

enum { EVENT_WALL_TIME = 1, EVENT_STEP = 2, EVENT_SUMMARY = 5 };
enum { SUMMARY_VALUE = 1, VALUE_METADATA = 9 };
enum { METADATA_PLUGIN = 1, METADATA_NAME = 2, METADATA_DESCRIPTION = 3, METADATA_CLASS = 4 };
enum { PLUGIN_NAME = 1, PLUGIN_CONTENT = 2 };
enum { FILTERED_OUT = -1, OTHER_PLUGIN = -2, UNKNOWN_TAG = -3 };
enum { REMEMBERED_TAGS = 64 };

/* Laid out as restarts.ROW. */
typedef struct {
    int64_t series;
    uint64_t step;
    double wall_time, value;
} Row;

/* What a call remembers of a tag. Its route is its series, or a reason to leave it out. */
typedef struct {
    Span tag;
    Py_ssize_t route;
    Span value, number; /* what followed the tag in its last scalar, and the number in that */
} Known;

typedef struct {
    PyObject *routes, *rows, *values;
    Py_ssize_t used; /* of `rows`, which has spare room until the call ends */
    const char *plugin;
    Py_ssize_t plugin_size;
    unsigned int plugin_field;
    Known known[REMEMBERED_TAGS];
} Job;

static double as_number(Span number) {
    if (span_size(number) == 8) return double_from_bits(wire_load64(number.start));
    uint32_t bits = wire_load32(number.start);
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static bool take_scalar(Span *value, Span *number) {
    uint64_t bits, dtype, sizes[2];
    Span tensor;
    if (take_number(value, VALUE_SIMPLE, WIRE_FIXED32, &bits)) {
        *number = (Span){value->start - 4, value->start};
        return true;
    }
    if (!take_bytes(value, VALUE_TENSOR, &tensor) || take_head(&tensor, &dtype, sizes) != 0 ||
        (dtype != DT_FLOAT && dtype != DT_DOUBLE))
        return false;
    if (!take_bytes(&tensor, TENSOR_CONTENT, number) &&
        !take_bytes(&tensor, dtype == DT_FLOAT ? TENSOR_FLOATS : TENSOR_DOUBLES, number))
        return false;
    return !span_size(tensor) && span_size(*number) == (dtype == DT_FLOAT ? 4u : 8u);
}

/* Most scalars differ from the last of their tag in the number alone, and need no parsing. */
static bool is_like_the_last(const Known *known, Span value, Span *number) {
    if (!known->value.start || span_size(value) != span_size(known->value)) return false;
    number->start = value.start + (known->number.start - known->value.start);
    number->end = number->start + span_size(known->number);
    return starts_with(value.start, (Span){known->value.start, known->number.start}) &&
           starts_with(number->end, (Span){known->number.end, known->value.end});
}

static Outcome skip_text(Span *span, int number) {
    Span bytes;
    if (!take_bytes(span, number, &bytes)) return DONE;
    PyObject *text;
    Outcome outcome = decode_text(bytes, &text);
    Py_XDECREF(text);
    return outcome;
}

static Outcome check_metadata(const Job *job, Span metadata) {
    Span plugin, name, content;
    uint64_t data_class;
    if (take_bytes(&metadata, METADATA_PLUGIN, &plugin)) {
        if (take_bytes(&plugin, PLUGIN_NAME, &name) &&
            !span_equals(name, job->plugin, job->plugin_size))
            return UNUSUAL;
        take_bytes(&plugin, PLUGIN_CONTENT, &content);
        if (span_size(plugin)) return UNUSUAL;
    }
    Outcome outcome = skip_text(&metadata, METADATA_NAME);
    if (outcome == DONE) outcome = skip_text(&metadata, METADATA_DESCRIPTION);
    take_number(&metadata, METADATA_CLASS, WIRE_VARINT, &data_class);
    return outcome == DONE && span_size(metadata) ? UNUSUAL : outcome;
}

/* Making a str of a tag to look it up would cost more than all the rest of an event. */
static Outcome find_tag(Job *job, Span tag, Known **found) {
    size_t size = span_size(tag),
           hash = size * 7 + tag.start[0] * 5 + tag.start[size / 2] * 3 + tag.end[-1];
    Known *known = *found = job->known + hash % REMEMBERED_TAGS;
    if (!span_equals(known->tag, tag.start, size)) {
        PyObject *name;
        *known = (Known){.tag = tag, .route = UNKNOWN_TAG};
        Outcome outcome = decode_text(tag, &name);
        if (outcome == DONE) outcome = look_up(job->routes, name, &known->route);
        Py_XDECREF(name);
        if (outcome != DONE) return outcome;
    }
    return known->route == UNKNOWN_TAG ? UNUSUAL : DONE;
}

static bool claims_plugin(const Job *job, uint32_t number, Span payload) {
    Span plugin, name;
    return number == job->plugin_field ||
           (number == VALUE_METADATA && take_bytes(&payload, METADATA_PLUGIN, &plugin) &&
            take_bytes(&plugin, PLUGIN_NAME, &name) &&
            span_equals(name, job->plugin, job->plugin_size));
}

/* A value that claims the job's plug-in under a tag of another needs a warning. */
static Outcome pass_over(const Job *job, Span value, Py_ssize_t route) {
    for (WireRecord field; span_size(value);) {
        if (!(value.start = wire_record(value.start, value.end, &field))) return UNUSUAL;
        bool is_group = field.wire_type == WIRE_GROUP || field.wire_type == WIRE_END_GROUP;
        if (is_group || field.number == VALUE_TAG) return UNUSUAL;
        if (route == OTHER_PLUGIN &&
            claims_plugin(job, field.number, (Span){field.payload, value.start}))
            return UNUSUAL;
    }
    return DONE;
}

/* Read what follows the tag: into `values`, or else into the number of what is known. */
static Outcome read_value(Job *job, Span value, Known *known) {
    Span metadata;
    if (job->plugin_field == VALUE_SIMPLE) {
        known->value = value; /* if it proves unusual, the call ends */
        if (!take_scalar(&value, &known->number)) return UNUSUAL;
    } else {
        PyObject *content = job->plugin_field == VALUE_HISTO
                                ? read_histogram(&value)
                                : read_items(&value, job->plugin_field == VALUE_IMAGE);
        bool is_added = content && PyList_Append(job->values, content) == 0;
        Py_XDECREF(content);
        if (!is_added) return PyErr_Occurred() ? FAILED : UNUSUAL;
    }
    Outcome outcome = DONE;
    if (take_bytes(&value, VALUE_METADATA, &metadata)) outcome = check_metadata(job, metadata);
    return outcome == DONE && span_size(value) ? UNUSUAL : outcome;
}

static Outcome add_value(Job *job, Span value, Row *row) {
    Span tag, number;
    Known *known;
    if (!take_bytes(&value, VALUE_TAG, &tag) || !span_size(tag)) return UNUSUAL;
    Outcome outcome = find_tag(job, tag, &known);
    if (outcome != DONE) return outcome;
    if (known->route < 0) return pass_over(job, value, known->route);
    if (!is_like_the_last(known, value, &number)) {
        if ((outcome = read_value(job, value, known)) != DONE) return outcome;
        number = known->number;
    }
    row->series = known->route;
    row->value = number.start ? as_number(number) : (double)(PyList_GET_SIZE(job->values) - 1);
    if (job->used == PyByteArray_GET_SIZE(job->rows)) {
        Py_ssize_t room = 64 * sizeof *row;
        while (room <= job->used)
            room *= 2; /* a bytearray keeps its memory until half is unused */
        if (PyByteArray_Resize(job->rows, room) < 0) return FAILED;
    }
    memcpy(PyByteArray_AS_STRING(job->rows) + job->used, row, sizeof *row);
    job->used += (Py_ssize_t)sizeof *row;
    return DONE;
}

static Outcome add_event(Job *job, Span event) {
    Row row = {0};
    Span summary, value;
    uint64_t bits;
    if (take_number(&event, EVENT_WALL_TIME, WIRE_FIXED64, &bits))
        row.wall_time = double_from_bits(bits);
    take_number(&event, EVENT_STEP, WIRE_VARINT, &row.step);
    if (!take_bytes(&event, EVENT_SUMMARY, &summary) || span_size(event)) return UNUSUAL;
    while (take_bytes(&summary, SUMMARY_VALUE, &value)) {
        Outcome outcome = add_value(job, value, &row);
        if (outcome != DONE) return outcome;
    }
    return span_size(summary) ? UNUSUAL : DONE;
}

/* Point `event` at the next record of a list, or of a buffer in the format of a file. */
static Outcome next_record(PyObject *source, Py_ssize_t index, Span *buffer, Span *event) {
    if (PyList_Check(source))
        return index < PyList_GET_SIZE(source) ? record_at(source, index, event) : UNUSUAL;
    if (span_size(*buffer) < HEADER_SIZE + FOOTER_SIZE) return UNUSUAL;
    const uint8_t *header = buffer->start, *data = header + HEADER_SIZE;
    uint64_t size = wire_load64(header);
    if (size > span_size(*buffer) - HEADER_SIZE - FOOTER_SIZE || size > MAX_RECORD_SIZE ||
        masked_checksum(header, LENGTH_SIZE) != wire_load32(header + LENGTH_SIZE) ||
        masked_checksum(data, size) != wire_load32(data + size))
        return UNUSUAL;
    *event = (Span){data, data + size};
    buffer->start = event->end + FOOTER_SIZE;
    return DONE;
}

/* Add records from `index` on, up to the first unusual one. Return its index, and its offset if
 * the source is a buffer. Only the caller holds the lists and the buffer, so none can change. */
PyObject *add_scalars(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *source;
    Py_ssize_t index, offset, rows, values;
    Job job = {0};
    if (!PyArg_ParseTuple(args, "OnO!YO!y#I:add_scalars", &source, &index, &PyDict_Type,
                          &job.routes, &job.rows, &PyList_Type, &job.values, &job.plugin,
                          &job.plugin_size, &job.plugin_field))
        return NULL;
    const uint8_t *start =
        PyByteArray_Check(source) ? (uint8_t *)PyByteArray_AS_STRING(source) : NULL;
    Span event, buffer = {start, start ? start + PyByteArray_GET_SIZE(source) : NULL};
    for (job.used = PyByteArray_GET_SIZE(job.rows);; index++) {
        offset = buffer.start - start;
        rows = job.used;
        values = PyList_GET_SIZE(job.values);
        Outcome outcome = next_record(source, index, &buffer, &event);
        if (outcome == DONE) outcome = add_event(&job, event);
        if (outcome == FAILED) return NULL;
        if (outcome == UNUSUAL) break;
    }
    if (PyByteArray_Resize(job.rows, rows) < 0 ||
        PyList_SetSlice(job.values, values, PY_SSIZE_T_MAX, NULL) < 0)
        return NULL;
    return Py_BuildValue("nn", index, offset);
}
