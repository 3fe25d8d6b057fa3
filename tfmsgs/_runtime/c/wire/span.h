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

/* Return a number that sorts as the first bytes of a text do. */
static inline uint64_t rank_of_text(Span text) {
    uint64_t rank = 0;
    for (size_t i = 0; i < sizeof rank; i++)
        rank = rank << 8 | (i < span_size(text) ? text.start[i] : 0);
    return rank;
}

static inline int compare_texts(Span a, Span b) {
    size_t a_size = span_size(a), b_size = span_size(b);
    int order = memcmp(a.start, b.start, a_size < b_size ? a_size : b_size);
    return order ? order : (a_size > b_size) - (a_size < b_size);
}

#endif
