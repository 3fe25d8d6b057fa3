/* One pass from an input to an output. A long one runs without the GIL.
 *
 * Every function of a pass returns false or NULL to give up. Unless that has raised an exception,
 * the Python code then does the job, or words the error. */
#ifndef TFMSGS_PASS_H
#define TFMSGS_PASS_H

#include "scalars.h"
#include "types.h"

PRIVATE_BEGIN

typedef struct {
    uint8_t *data;
    size_t used, room;
} Stack;

typedef enum { TO_STR, TO_BYTES, TO_OBJECTS } Product;

typedef struct {
    uint8_t *p, *start, *limit; /* the output: in `first`, and once it has grown in `owner` */
    const uint8_t *input_end;
    Stack keys;     /* of the maps that are open */
    Stack sizes;    /* see builder.h */
    size_t pending; /* the bytes that those sizes will add */
    bool not_ascii, skipped_unknown, out_of_order;
    Product product;
    PyObject *owner, *tables;
    PyThreadState *thread; /* while the GIL is released */
    size_t expected;       /* a guess at the size of the output */
    bool is_long, paused_collector, raised;
    int returns; /* to Python */
    uint8_t first[8192];
} Pass;

/* Only after `pass_begin` may the GIL be gone; `pass_end` takes it back. */
void pass_begin(Pass *, PyObject *tables, Product, size_t input_size);
void pass_end(Pass *);
/* Return the output if the pass is `done`, else None; NULL after an exception. */
PyObject *pass_result(Pass *, bool done);

bool pass_grow(Pass *, size_t more);
bool stack_grow(Stack *, size_t more);

/* Return where `more` bytes may be written. The caller then moves `pass->p`. */
static inline uint8_t *reserve(Pass *pass, size_t more) {
    return (size_t)(pass->limit - pass->p) >= more + SLACK || pass_grow(pass, more) ? pass->p
                                                                                    : NULL;
}

static inline void *stack_push(Stack *stack, size_t size) {
    if (stack->room - stack->used < size && !stack_grow(stack, size)) return NULL;
    return stack->data + (stack->used += size) - size;
}

static inline bool push_key(Pass *pass, uint64_t hash) {
    uint64_t *slot = stack_push(&pass->keys, sizeof hash);
    return slot && (*slot = hash, true);
}

/* Drop the hashes that were pushed since `keys.used` was `base`; return whether all differed. */
bool pop_distinct_keys(Pass *, size_t base);

/* Return the type that an Any's URL names, if it is known and the format can show it. */
const Type *payload_type(Pass *, Text url, bool in_text);

/* Have the codec rewrite a message. `*data` stays if it was canonical; else it then lies in
 * `*copy`, which the caller frees. Returns false for damage. */
bool make_canonical(Pass *, const Type *, Text *data, uint8_t **copy);

/* Copy a member's label or name. One copy of fixed size is faster than a call. */
static inline uint8_t *put_name(uint8_t *p, Text name) {
    if (name.size <= 32) memcpy(p, name.data, 32);
    else memcpy(p, name.data, name.size);
    return p + name.size;
}

typedef struct {
    Text indent; /* its data is NULL for one line */
    bool defaults;
} JsonOptions;

bool write_json(Pass *, const Type *, Text data, JsonOptions);
bool write_objects(Pass *, const Type *, Text data, JsonOptions, PyObject *list);
void prepare_escapes(void); /* once, before `write_text` */
bool write_text(Pass *, const Type *, Text data);
/* A NUL must follow the input of these two, as it does in `bytes` and `str`. */
bool read_json(Pass *, const Type *, Text input);
bool read_text(Pass *, const Type *, Text input);

PRIVATE_END

#endif
