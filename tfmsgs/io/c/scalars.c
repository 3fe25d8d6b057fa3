/* Serialized Events to rows of scalars, passing over the values that are left out. Twin of
 * RunReader._add_event in _events/series.py.
 *
 * Each reader takes its fields in the order that writers emit them, and all must be used up. */
#include "loops.h"

enum { EVENT_WALL_TIME = 1, EVENT_STEP = 2, EVENT_SUMMARY = 5 };
enum { SUMMARY_VALUE = 1 };
enum { VALUE_TAG = 1, VALUE_SIMPLE = 2, VALUE_TENSOR = 8, VALUE_METADATA = 9 };
enum { METADATA_PLUGIN = 1, METADATA_NAME = 2, METADATA_DESCRIPTION = 3, METADATA_CLASS = 4 };
enum { PLUGIN_NAME = 1, PLUGIN_CONTENT = 2 };
enum { TENSOR_DTYPE = 1, TENSOR_SHAPE = 2, TENSOR_CONTENT = 4, TENSOR_FLOATS, TENSOR_DOUBLES };
enum { DT_FLOAT = 1, DT_DOUBLE = 2 };

enum { FILTERED_OUT = -1, OTHER_PLUGIN = -2, UNKNOWN_TAG = -3 };
enum { REMEMBERED_TAGS = 64 };

/* Laid out as restarts.ROW. */
typedef struct {
    int64_t series;
    uint64_t step;
    double wall_time, value;
} Row;

/* One call. A tag's route is its series, or one of the reasons to leave it out. */
typedef struct {
    PyObject *routes, *rows;
    Py_ssize_t used; /* of `rows`, which has spare room until the call ends */
    const char *plugin;
    unsigned int plugin_field;
    struct {
        Span tag;
        Py_ssize_t route;
    } remembered[REMEMBERED_TAGS];
} Job;

static double as_double(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static double as_float(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static bool read_tensor(Span tensor, double *value) {
    uint64_t dtype;
    Span shape, data;
    if (!take_number(&tensor, TENSOR_DTYPE, WIRE_VARINT, &dtype)) return false;
    if (dtype != DT_FLOAT && dtype != DT_DOUBLE) return false;
    if (take_bytes(&tensor, TENSOR_SHAPE, &shape) && span_size(shape)) return false;
    if (!take_bytes(&tensor, TENSOR_CONTENT, &data) &&
        !take_bytes(&tensor, dtype == DT_FLOAT ? TENSOR_FLOATS : TENSOR_DOUBLES, &data))
        return false;
    if (span_size(tensor) || span_size(data) != (dtype == DT_FLOAT ? 4u : 8u)) return false;
    *value = dtype == DT_FLOAT ? as_float(wire_load32(data.p)) : as_double(wire_load64(data.p));
    return true;
}

static Outcome skip_text(Span *span, int number) {
    Span bytes;
    if (!take_bytes(span, number, &bytes)) return DONE;
    PyObject *text;
    Outcome outcome = decode_text(bytes, &text);
    Py_XDECREF(text);
    return outcome;
}

static Outcome check_metadata(Span metadata) {
    Span plugin, name, content;
    uint64_t data_class;
    if (take_bytes(&metadata, METADATA_PLUGIN, &plugin)) {
        if (take_bytes(&plugin, PLUGIN_NAME, &name) && !span_equals(name, "scalars", 7))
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
static Outcome find_route(Job *job, Span tag, Py_ssize_t *route) {
    size_t size = span_size(tag);
    size_t slot = (size * 7 + tag.p[0] * 5 + tag.p[size / 2] * 3 + tag.end[-1]) % REMEMBERED_TAGS;
    if (!span_equals(job->remembered[slot].tag, tag.p, size)) {
        PyObject *name;
        Py_ssize_t found = UNKNOWN_TAG;
        Outcome outcome = decode_text(tag, &name);
        if (outcome == DONE) outcome = look_up(job->routes, name, &found);
        Py_XDECREF(name);
        if (outcome != DONE) return outcome;
        job->remembered[slot].tag = tag;
        job->remembered[slot].route = found;
    }
    *route = job->remembered[slot].route;
    return *route == UNKNOWN_TAG ? UNUSUAL : DONE;
}

static bool claims_plugin(const Job *job, uint32_t number, Span payload) {
    Span plugin, name;
    return number == job->plugin_field ||
           (number == VALUE_METADATA && take_bytes(&payload, METADATA_PLUGIN, &plugin) &&
            take_bytes(&plugin, PLUGIN_NAME, &name) &&
            span_equals(name, job->plugin, strlen(job->plugin)));
}

/* A value that claims the job's plug-in under a tag of another needs a warning. */
static Outcome pass_over(const Job *job, Span value, Py_ssize_t route) {
    for (WireRecord field; span_size(value);) {
        if (!(value.p = wire_record(value.p, value.end, &field))) return UNUSUAL;
        bool is_group = field.wire_type == WIRE_GROUP || field.wire_type == WIRE_END_GROUP;
        if (is_group || field.number == VALUE_TAG) return UNUSUAL;
        if (route == OTHER_PLUGIN &&
            claims_plugin(job, field.number, (Span){field.payload, value.p}))
            return UNUSUAL;
    }
    return DONE;
}

static Outcome add_value(Job *job, Span value, Row *row) {
    Span tag, tensor, metadata;
    uint64_t bits;
    Py_ssize_t route;
    if (!take_bytes(&value, VALUE_TAG, &tag) || !span_size(tag)) return UNUSUAL;
    Outcome outcome = find_route(job, tag, &route);
    if (outcome != DONE) return outcome;
    if (route < 0) return pass_over(job, value, route);
    if (take_number(&value, VALUE_SIMPLE, WIRE_FIXED32, &bits))
        row->value = as_float((uint32_t)bits);
    else if (!take_bytes(&value, VALUE_TENSOR, &tensor) || !read_tensor(tensor, &row->value))
        return UNUSUAL;
    if (take_bytes(&value, VALUE_METADATA, &metadata)) outcome = check_metadata(metadata);
    if (outcome != DONE) return outcome;
    if (span_size(value)) return UNUSUAL;

    row->series = route;
    if (job->used == PyByteArray_GET_SIZE(job->rows) &&
        PyByteArray_Resize(job->rows, job->used + 64 * (Py_ssize_t)sizeof *row) < 0)
        return FAILED;
    memcpy(PyByteArray_AS_STRING(job->rows) + job->used, row, sizeof *row);
    job->used += (Py_ssize_t)sizeof *row;
    return DONE;
}

static Outcome add_event(Job *job, Span event) {
    Row row = {0};
    Span summary, value;
    uint64_t bits;
    if (take_number(&event, EVENT_WALL_TIME, WIRE_FIXED64, &bits)) row.wall_time = as_double(bits);
    take_number(&event, EVENT_STEP, WIRE_VARINT, &row.step);
    if (!take_bytes(&event, EVENT_SUMMARY, &summary) || span_size(event)) return UNUSUAL;
    while (take_bytes(&summary, SUMMARY_VALUE, &value)) {
        Outcome outcome = add_value(job, value, &row);
        if (outcome != DONE) return outcome;
    }
    return span_size(summary) ? UNUSUAL : DONE;
}

/* Append the rows of records[start:] up to the first unusual one, and return its index. */
PyObject *add_scalars(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *records;
    Py_ssize_t index;
    Job job = {0};
    if (!PyArg_ParseTuple(args, "O!nO!YyI:add_scalars", &PyList_Type, &records, &index,
                          &PyDict_Type, &job.routes, &job.rows, &job.plugin, &job.plugin_field))
        return NULL;
    Py_ssize_t whole = job.used = PyByteArray_GET_SIZE(job.rows);
    for (; index < PyList_GET_SIZE(records); index++, whole = job.used) {
        Span event;
        Outcome outcome = record_at(records, index, &event);
        if (outcome == DONE) outcome = add_event(&job, event);
        if (outcome == FAILED) return NULL;
        if (outcome == UNUSUAL) break;
    }
    return PyByteArray_Resize(job.rows, whole) < 0 ? NULL : PyLong_FromSsize_t(index);
}
