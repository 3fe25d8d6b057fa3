/* A run of bytes that something else owns. Knows nothing of Python. */
#ifndef TFMSGS_SPAN_H
#define TFMSGS_SPAN_H

#include "compiler.h"

typedef struct {
    const uint8_t *start, *end;
} Span;

#define NO_SPAN ((Span){NULL, NULL})

/* `start` must not be NULL. */
static inline Span span_of(const void *start, size_t size) {
    return (Span){start, (const uint8_t *)start + size};
}

static inline size_t span_size(Span span) {
    return (size_t)(span.end - span.start);
}

#endif
