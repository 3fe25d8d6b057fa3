/* One pass from an input to an output. A long one runs without the GIL.
 *
 * Every function of a pass returns false or NULL to give up. Unless that has raised an exception,
 * the Python code then does the job, or words the error. */
#ifndef TFMSGS_PASS_H
#define TFMSGS_PASS_H

#include "names.h"
#include "scalars.h"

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
    PyObject *owner;
    PyObject *tables;      /* a `Tables` of tables.py */
    bool has_own_casing;   /* its keys are not those of `Field.spelling` */
    Stack casings;         /* the spellings that it has given so far */
    Stack holders;         /* of the extensions that it has given so far */
    PyThreadState *thread; /* while the GIL is released */
    size_t expected;       /* a guess at the size of the output */
    bool is_long, paused_collector, raised;
    int returns; /* to Python */
    uint8_t first[8192];
} Pass;

/* Return the table of a call `(tables, layout, ...)` that should have `wanted` arguments. */
const Table *table_of_call(PyObject *module, PyObject *const *args, Py_ssize_t count,
                           Py_ssize_t wanted);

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

/* Take what was written up to `end`, unless that is NULL. */
static inline bool advance(Pass *pass, uint8_t *end) {
    if (end) pass->p = end;
    return end != NULL;
}

static inline bool add_character(Pass *pass, char character) {
    uint8_t *p = reserve(pass, 1);
    if (p) *p = (uint8_t)character;
    return p && advance(pass, p + 1);
}

/* Write spaces a block at a time, which may run into the slack. */
static inline uint8_t *put_spaces(uint8_t *p, size_t count) {
    for (size_t i = 0; i < count; i += SLACK / 2)
        memset(p + i, ' ', SLACK / 2);
    return p + count;
}

static inline void *stack_push(Stack *stack, size_t size) {
    if (stack->room - stack->used < size && !stack_grow(stack, size)) return NULL;
    return stack->data + (stack->used += size) - size;
}

static inline bool push_key(Pass *pass, uint64_t hash) {
    uint64_t *slot = stack_push(&pass->keys, sizeof hash);
    if (slot) *slot = hash;
    return slot != NULL;
}

/* Drop the hashes that were pushed since `keys.used` was `base`; return whether all differed. */
bool pop_distinct_keys(Pass *, size_t base);

const Spelling *cased_spellings(Pass *, const Table *);

/* Return how the fields of a message are written in this pass, by index; or NULL. */
static inline const Spelling *spellings_of(Pass *pass, const Table *table) {
    static const Spelling none;
    if (!table->count) return &none;
    return pass->has_own_casing ? cased_spellings(pass, table) : table->fields->spelling;
}

/* Return the holder of a known extension: a message whose only field it is. It is found by its
 * name in brackets, or if that is NO_SPAN by its number. */
const Table *extension_holder(Pass *, const Table *extended, uint32_t number, Span name);

/* Return the type that an Any's URL names, if it is known and the format can show it. */
const Table *payload_table(Pass *, Span url, bool in_text);

/* Have the codec rewrite a message. `*data` stays if it was canonical; else it then lies in
 * `*copy`, which the caller frees. Returns false for damage. */
bool make_canonical(Pass *, const Table *, Span *data, uint8_t **copy);

/* Copy a member's label or name. One copy of fixed size is faster than a call. */
static inline uint8_t *put_name(uint8_t *p, Span name) {
    size_t size = span_size(name);
    if (size <= SLACK / 2)
        memcpy(p, name.start, SLACK / 2);
    else
        memcpy(p, name.start, size);
    return p + size;
}

typedef struct {
    Span indent; /* it starts at NULL for one line */
    bool defaults;
} JsonOptions;

bool write_json(Pass *, const Table *, Span data, JsonOptions);
bool write_objects(Pass *, const Table *, Span data, JsonOptions, PyObject *list);
void prepare_escapes(void); /* once, before `write_text` */
bool write_text(Pass *, const Table *, Span data);
/* A NUL must follow the input of these two, as it does in `bytes` and `str`. */
bool read_json(Pass *, const Table *, Span input);
bool read_text(Pass *, const Table *, Span input);

PRIVATE_END

#endif
