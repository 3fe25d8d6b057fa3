/* The encoder's output, written in one pass.
 *
 * Small things go into a buffer. Three kinds are noted as splices instead, and meet the rest only
 * in the final copy: long runs of bytes, so that they are copied once; sizes of more than one
 * byte, which are known only after what they measure; and repeats of what was written before. */
#ifndef TFMSGS_OUTPUT_H
#define TFMSGS_OUTPUT_H

#include "messages.h"

PRIVATE_BEGIN

#define LONG_RUN 512

typedef enum {
    SPLICE_RUN,
    SPLICE_SIZE,   /* a varint, in place of one byte of the buffer */
    SPLICE_GROUP,  /* adds nothing, but marks the start of a group as a size marks a payload's */
    SPLICE_REPEAT, /* of what an earlier size or group measures */
} SpliceKind;

typedef struct {
    SpliceKind kind;
    size_t at;   /* the position in the buffer */
    size_t size; /* of the run, or of what it measures or repeats */
    union {
        const uint8_t *run; /* in the final copy, also where a payload or a group went */
        size_t original;    /* the index of the splice that it repeats */
    };
    PyObject *owner; /* keeps a run alive */
} Splice;

typedef struct {
    uint8_t *p, *buffer, *limit;
    Splice *splices;
    size_t splice_count, splice_room;
    size_t spliced; /* what the splices add to the buffer */
    uint8_t first_buffer[4096];
    Splice first_splices[16];
} Output;

/* A payload or a group whose size is not known yet. */
typedef struct {
    size_t splice, total;
} Unsized;

void output_init(Output *out);
void output_free(Output *out);
bool output_grow(Output *out, size_t more);
bool output_grow_splices(Output *out);
PyObject *output_bytes(Output *out);

static inline size_t output_total(const Output *out) {
    return (size_t)(out->p - out->buffer) + out->spliced;
}

/* Return where `more` bytes may be written, or NULL. The caller then moves `out->p`. */
HOT uint8_t *output_reserve(Output *out, size_t more) {
    return (size_t)(out->limit - out->p) >= more || output_grow(out, more) ? out->p : NULL;
}

HOT Splice *output_splice(Output *out, SpliceKind kind) {
    if (out->splice_count == out->splice_room && !output_grow_splices(out)) return NULL;
    Splice *splice = &out->splices[out->splice_count++];
    splice->kind = kind;
    splice->at = (size_t)(out->p - out->buffer);
    return splice;
}

HOT bool output_varint(Output *out, uint64_t value) {
    uint8_t *p = output_reserve(out, WIRE_MAX_VARINT);
    if (p) out->p = wire_put_varint(p, value);
    return p != NULL;
}

/* Write bytes that lie in `owner`, which must be immutable. */
HOT bool output_run(Output *out, Span run, PyObject *owner) {
    if (span_size(run) < LONG_RUN) {
        uint8_t *p = output_reserve(out, LONG_RUN);
        if (p) out->p = put_span(p, run);
        return p != NULL;
    }
    Splice *splice = output_splice(out, SPLICE_RUN);
    if (!splice) return false;
    splice->run = run.start;
    splice->size = span_size(run);
    splice->owner = Py_NewRef(owner);
    out->spliced += splice->size;
    return true;
}

/* Write a whole record of such bytes. */
HOT bool output_delimited(Output *out, uint32_t number, Span run, PyObject *owner) {
    uint8_t *p = output_reserve(out, 2 * WIRE_MAX_VARINT + LONG_RUN);
    if (!p) return false;
    p = wire_put_varint(wire_put_varint(p, TAG(number, WIRE_BYTES)), span_size(run));
    out->p = span_size(run) < LONG_RUN ? put_span(p, run) : p;
    return span_size(run) < LONG_RUN || output_run(out, run, owner);
}

static inline bool output_group(Output *out, uint32_t number, Span run, PyObject *owner) {
    return output_varint(out, TAG(number, WIRE_GROUP)) && output_run(out, run, owner) &&
           output_varint(out, TAG(number, WIRE_END_GROUP));
}

/* Start a record of WIRE_BYTES or WIRE_GROUP, which `output_close` ends. */
HOT bool output_open(Output *out, uint32_t number, uint32_t wire_type, Unsized *unsized) {
    uint8_t *p = output_reserve(out, WIRE_MAX_VARINT + 1);
    if (!p) return false;
    out->p = wire_put_varint(p, TAG(number, wire_type));
    unsized->splice = out->splice_count;
    if (!output_splice(out, wire_type == WIRE_BYTES ? SPLICE_SIZE : SPLICE_GROUP)) return false;
    out->p += wire_type == WIRE_BYTES; /* the size's first byte */
    unsized->total = output_total(out);
    return true;
}

/* Return the size of what the record holds. The caller writes a group's closing tag. */
HOT size_t output_close(Output *out, Unsized unsized) {
    Splice *splice = &out->splices[unsized.splice];
    size_t size = output_total(out) - unsized.total;
    if (size < VARINT_MORE) { /* so it holds no splice, and ours is the last */
        out->splice_count--;
        if (splice->kind == SPLICE_SIZE) out->buffer[splice->at] = (uint8_t)size;
    } else {
        splice->size = size;
        if (splice->kind == SPLICE_SIZE) out->spliced += wire_varint_size(size) - 1;
    }
    return size;
}

/* Write again what a closed splice measures. */
static inline bool output_repeat(Output *out, size_t original) {
    Splice *splice = output_splice(out, SPLICE_REPEAT);
    if (!splice) return false;
    splice->original = original;
    splice->size = out->splices[original].size;
    out->spliced += splice->size;
    return true;
}

PRIVATE_END

#endif
