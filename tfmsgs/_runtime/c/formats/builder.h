/* Wire bytes, for the readers, written in one pass.
 *
 * A size is known only after what it measures, and gets one byte at first. Those that need more
 * wait on a stack, until `settle` makes room for all of them in one sweep from the end. */
#ifndef TFMSGS_BUILDER_H
#define TFMSGS_BUILDER_H

#include "pass.h"

PRIVATE_BEGIN

typedef struct {
    uint32_t at, size;
} Size;

typedef struct {
    size_t tag, payload; /* positions in the output */
    size_t slot, pending;
} Opening;

/* The fields and oneofs that a message has been given. A false alarm costs only speed. */
typedef struct {
    uint64_t fields[8], oneofs;
    uint32_t last_extension;
} Given;

static inline bool give_once(Given *given, const Field *field) {
    uint64_t *word = field->oneof ? &given->oneofs : &given->fields[field->index / 64 % 8];
    uint64_t bit = (uint64_t)1 << (field->oneof ? field->oneof : field->index) % 64;
    return (*word ^= bit) & bit;
}

/* Make room for one value. A string is never longer than the input that is left. */
static inline bool make_room(Pass *pass, const uint8_t *input) {
    return reserve(pass, pass->input_end - input);
}

static inline size_t position(const Pass *pass) {
    return pass->p - pass->start;
}

static inline void add_tag(Pass *pass, uint32_t number, uint32_t wire_type) {
    pass->p = wire_put_varint(pass->p, TAG(number, wire_type));
}

static inline bool keeps_zero(const Field *field) {
    return field->has_presence || is_container(field);
}

/* A number of a packed field goes into a record that the caller has opened. */
static inline void add_number(Pass *pass, const Field *field, uint64_t bits) {
    if (!bits && !keeps_zero(field)) return;
    if (!field->packed) add_tag(pass, field->number, field->item_wire_type);
    pass->p = wire_put_number(pass->p, field->item_wire_type, bits);
}

static inline bool open_record(Pass *pass, const Field *field, Opening *opening) {
    opening->tag = position(pass);
    opening->slot = pass->sizes.used;
    add_tag(pass, field->number, WIRE_BYTES);
    *pass->p++ = 0;
    opening->payload = position(pass);
    opening->pending = pass->pending;
    return stack_push(&pass->sizes, sizeof(Size));
}

static inline void close_record(Pass *pass, const Opening *opening, bool keep_empty) {
    size_t size = position(pass) - opening->payload + pass->pending - opening->pending;
    if (size < VARINT_MORE) { /* so no size waits inside it, and ours is the last */
        pass->start[opening->payload - 1] = (uint8_t)size;
        pass->sizes.used = opening->slot;
        if (!size && !keep_empty) pass->p = pass->start + opening->tag;
    } else {
        Size *slot = (Size *)(pass->sizes.data + opening->slot);
        *slot = (Size){(uint32_t)opening->payload - 1, (uint32_t)size};
        pass->pending += wire_varint_size(size) - 1;
    }
}

/* Write the sizes that have come to wait since `sizes.used` was `slot`, and `pending` was so. */
bool settle(Pass *, size_t slot, size_t pending);

/* Have the codec rewrite the settled message that lies from `start` to the end of the output. */
bool rewrite(Pass *, const Table *, size_t start);

/* Close the `value` of an Any. Its bytes are part of the result, so they must be canonical. */
bool close_payload(Pass *, const Table *, const Opening *);

typedef struct {
    const Table *holder;
    size_t start, slot, pending;
} Extension;

/* Return the field of the extension that a name in brackets means, or NULL. An extension stays the
 * bytes that it is given, so they must come by number, and closing one makes it canonical. */
const Field *open_extension(Pass *, const Table *, Span name, Given *, Extension *);
bool close_extension(Pass *, const Extension *);

static inline const uint8_t *after_byte_order_mark(const uint8_t *p) {
    return scan_word(p, "\xef\xbb\xbf") ? p + 3 : p;
}

static inline int hex_value(uint8_t c) {
    if (is_digit(c)) return c - '0';
    return to_lower(c) >= 'a' && to_lower(c) <= 'f' ? to_lower(c) - 'a' + 10 : -1;
}

/* Copy the UTF-8 sequence at `p`, and return its end. */
static inline const uint8_t *copy_sequence(uint8_t **out, const uint8_t *p, const uint8_t *end) {
    size_t size = sequence_size(p, end);
    for (size_t i = 0; i < size; i++)
        *(*out)++ = p[i];
    return size ? p + size : NULL;
}

PRIVATE_END

#endif
