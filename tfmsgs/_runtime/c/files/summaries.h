/* The plain forms of a histogram, an image and a text, as the objects that their twins in
 * _events/plugins.py return. Each reader gives NULL with no exception for an unusual form. */
#include "loops.h"

enum { VALUE_TAG = 1, VALUE_SIMPLE = 2, VALUE_IMAGE = 4, VALUE_HISTO = 5, VALUE_TENSOR = 8 };
enum { TENSOR_DTYPE = 1, TENSOR_SHAPE = 2, TENSOR_CONTENT = 4, TENSOR_FLOATS, TENSOR_DOUBLES };
enum { TENSOR_STRINGS = 8, SHAPE_DIM = 2, DIM_SIZE = 1 };
enum { DT_FLOAT = 1, DT_DOUBLE = 2, DT_STRING = 7 };
enum { HISTO_MIN = 1, HISTO_MAX = 2, HISTO_SQUARES = 5, HISTO_LIMITS = 6, HISTO_COUNTS = 7 };
enum { BUCKET_RIGHT = 8, BUCKET_COUNT = 16, BUCKET = 24 }; /* in bytes */
enum { IMAGE_HEIGHT = 1, IMAGE_WIDTH = 2, IMAGE_COLOURS = 3, IMAGE_DATA = 4 };

/* Move past a tensor's dtype and shape. Return its rank, at most 2, or -1. */
static int take_head(Span *tensor, uint64_t *dtype, uint64_t sizes[2]) {
    Span shape = {0}, dim;
    int rank = 0;
    if (!take_number(tensor, TENSOR_DTYPE, WIRE_VARINT, dtype)) return -1;
    take_bytes(tensor, TENSOR_SHAPE, &shape);
    for (; rank < 2 && take_bytes(&shape, SHAPE_DIM, &dim); rank++)
        if (!take_number(&dim, DIM_SIZE, WIRE_VARINT, sizes + rank) || span_size(dim)) return -1;
    return span_size(shape) ? -1 : rank;
}

/* The edges and then the counts of `size` buckets, whose numbers lie `stride` bytes apart. */
static PyObject *pack_buckets(uint64_t first, uint64_t last, const uint8_t *rights,
                              const uint8_t *counts, size_t size, size_t stride) {
    PyObject *packed =
        PyBytes_FromStringAndSize(NULL, (Py_ssize_t)((2 * size + 1) * sizeof(double)));
    if (!packed) return NULL;
    uint8_t *out = (uint8_t *)PyBytes_AS_STRING(packed);
    for (size_t i = 0; i < size; i++) {
        memcpy(out + 8 * (i + 1), rights + stride * i, 8);
        memcpy(out + 8 * (size + i + 1), counts + stride * i, 8);
    }
    wire_put_number(out, WIRE_FIXED64, first);
    wire_put_number(out + 8 * size, WIRE_FIXED64, last);
    return packed;
}

static PyObject *read_histogram(Span *value) {
    Span inner, limits, counts;
    uint64_t dtype, sizes[2], numbers[HISTO_SQUARES + 1] = {0};
    if (take_bytes(value, VALUE_HISTO, &inner)) {
        for (int field = HISTO_MIN; field <= HISTO_SQUARES; field++)
            take_number(&inner, field, WIRE_FIXED64, numbers + field);
        if (!take_bytes(&inner, HISTO_LIMITS, &limits) ||
            !take_bytes(&inner, HISTO_COUNTS, &counts) || span_size(inner) ||
            span_size(limits) != span_size(counts) || span_size(counts) % 8)
            return NULL;
        while (span_size(counts) && !(double_from_bits(wire_load64(counts.start)) > 0)) {
            counts.start += 8;
            limits.start += 8;
        }
        while (span_size(counts) && !(double_from_bits(wire_load64(counts.end - 8)) > 0))
            counts.end -= 8;
        if (!span_size(counts)) return NULL;
        return pack_buckets(numbers[HISTO_MIN], numbers[HISTO_MAX], limits.start, counts.start,
                            span_size(counts) / 8, 8);
    }
    if (!take_bytes(value, VALUE_TENSOR, &inner) || take_head(&inner, &dtype, sizes) != 2 ||
        dtype != DT_DOUBLE || !take_bytes(&inner, TENSOR_CONTENT, &counts) || span_size(inner) ||
        sizes[1] != 3 || !sizes[0] || span_size(counts) % BUCKET ||
        span_size(counts) / BUCKET != sizes[0])
        return NULL;
    for (const uint8_t *left = counts.start + BUCKET; left < counts.end; left += BUCKET)
        if (memcmp(left, left - BUCKET + BUCKET_RIGHT, sizeof(double))) return NULL; /* a gap */
    return pack_buckets(wire_load64(counts.start), wire_load64(counts.end - BUCKET + BUCKET_RIGHT),
                        counts.start + BUCKET_RIGHT, counts.start + BUCKET_COUNT, sizes[0], BUCKET);
}

static PyObject *new_image(uint64_t width, uint64_t height, Span data) {
    if (!width || !height || width > INT32_MAX || height > INT32_MAX || !span_size(data))
        return NULL;
    return Py_BuildValue("iiy#", (int)width, (int)height, data.start, (Py_ssize_t)span_size(data));
}

/* Take a string of up to nine digits. Anything else counts as 0. */
static uint64_t take_digits(Span *tensor) {
    Span digits;
    uint64_t number = 0;
    if (!take_bytes(tensor, TENSOR_STRINGS, &digits) || span_size(digits) > 9) return 0;
    for (; span_size(digits) && Py_ISDIGIT(*digits.start); digits.start++)
        number = 10 * number + *digits.start - '0';
    return span_size(digits) ? 0 : number;
}

/* Return a list of images, or else of texts. */
static PyObject *read_items(Span *value, bool are_images) {
    Span inner, data;
    uint64_t dtype, sizes[2] = {1, 1}, width = 0, height = 0, colours;
    PyObject *item = NULL;
    if (are_images && take_bytes(value, VALUE_IMAGE, &inner)) {
        take_number(&inner, IMAGE_HEIGHT, WIRE_VARINT, &height);
        take_number(&inner, IMAGE_WIDTH, WIRE_VARINT, &width);
        take_number(&inner, IMAGE_COLOURS, WIRE_VARINT, &colours);
        if (take_bytes(&inner, IMAGE_DATA, &data) && !span_size(inner))
            item = new_image(width, height, data);
        return item ? Py_BuildValue("[N]", item) : NULL;
    }
    if (!take_bytes(value, VALUE_TENSOR, &inner) || take_head(&inner, &dtype, sizes) < 0 ||
        dtype != DT_STRING || sizes[1] != 1)
        return NULL;
    if (are_images && (!(width = take_digits(&inner)) || !(height = take_digits(&inner))))
        return NULL;
    PyObject *items = PyList_New(0);
    while (items && take_bytes(&inner, TENSOR_STRINGS, &data)) {
        if (are_images)
            item = new_image(width, height, data);
        else
            decode_text(data, &item);
        if (!item || PyList_Append(items, item) < 0) Py_CLEAR(items);
        Py_XDECREF(item);
    }
    if (items &&
        (span_size(inner) || (uint64_t)PyList_GET_SIZE(items) + 2 * are_images != sizes[0]))
        Py_CLEAR(items);
    return items;
}
