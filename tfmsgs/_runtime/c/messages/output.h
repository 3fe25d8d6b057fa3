/* The encoder's output, written in one pass.
 *
 * Small things go into a buffer. Two kinds are noted as splices instead, and meet the rest only in
 * the final copy: long runs of bytes, so that they are copied once; and sizes of more than one
 * byte, which are known only after what they measure. */
#ifndef TFMSGS_OUTPUT_H
#define TFMSGS_OUTPUT_H

#include "messages.h"

PRIVATE_BEGIN

#define LONG_RUN 512

typedef struct {
    size_t at;          /* the position in the buffer */
    size_t size;        /* of the run; or the size to write as a varint */
    const uint8_t *run; /* NULL for a size */
    PyObject *owner;    /* keeps the run alive */
} Splice;

typedef struct {
    uint8_t *buffer;
    size_t used, room;
    Splice *splices;
    size_t splice_count, splice_room;
    size_t spliced; /* what the splices add to `used` */
    uint8_t first_buffer[2048];
    Splice first_splices[16];
} Output;

/* A size that is still to be written. */
typedef struct {
    size_t splice, total;
} Opening;

void output_init(Output *out);
void output_free(Output *out);
bool output_grow(Output *out, size_t more);
bool output_grow_splices(Output *out);
PyObject *output_bytes(const Output *out);

static inline size_t output_total(const Output *out) {
    return out->used + out->spliced;
}

static inline bool output_splice(Output *out, const uint8_t *run, size_t size, PyObject *owner) {
    if (out->splice_count == out->splice_room && !output_grow_splices(out)) return false;
    out->splices[out->splice_count++] = (Splice){out->used, size, run, Py_XNewRef(owner)};
    out->spliced += size;
    return true;
}

/* Return where `more` bytes may be written; `output_advance` then says how many were. */
static inline uint8_t *output_reserve(Output *out, size_t more) {
    return out->room - out->used >= more || output_grow(out, more) ? out->buffer + out->used : NULL;
}

static inline void output_advance(Output *out, const uint8_t *end) {
    out->used = end - out->buffer;
}

static inline bool output_number(Output *out, uint32_t wire_type, uint64_t bits) {
    uint8_t *p = output_reserve(out, WIRE_MAX_VARINT);
    if (p) output_advance(out, wire_put_number(p, wire_type, bits));
    return p != NULL;
}

static inline bool output_tag(Output *out, uint32_t number, uint32_t wire_type) {
    return output_number(out, WIRE_VARINT, (uint64_t)number << 3 | wire_type);
}

/* Write bytes that lie in `owner`, which must be immutable; or, without one, in anything. */
static inline bool output_run(Output *out, const void *run, size_t size, PyObject *owner) {
    if (owner && size >= LONG_RUN) return output_splice(out, run, size, owner);
    uint8_t *p = output_reserve(out, size);
    if (p && size) {
        memcpy(p, run, size);
        out->used += size;
    }
    return p != NULL;
}

/* Start a record whose size `output_close` will supply. */
static inline bool output_open(Output *out, uint32_t number, Opening *opening) {
    uint8_t *p = output_reserve(out, WIRE_MAX_VARINT + 1);
    if (!p) return false;
    output_advance(out, wire_put_varint(p, (uint64_t)number << 3 | WIRE_BYTES));
    opening->splice = out->splice_count;
    if (!output_splice(out, NULL, 0, NULL)) return false;
    out->used++; /* the size's first byte */
    opening->total = output_total(out);
    return true;
}

static inline void output_close(Output *out, Opening opening) {
    Splice *splice = &out->splices[opening.splice];
    splice->size = output_total(out) - opening.total;
    if (splice->size < 0x80) { /* so it holds no splice, and ours is the last */
        out->buffer[splice->at] = (uint8_t)splice->size;
        out->splice_count--;
    } else {
        out->spliced += wire_varint_size(splice->size) - 1;
    }
}

PRIVATE_END

#endif
