#include "pass.h"

#define LONG_INPUT 32768
#define FIRST_STACK 512
#define FEW_KEYS 48
/* Beside a busy thread, each return to Python waits for 5 ms. After so many, the GIL is kept. */
#define MOST_RETURNS 32

static void leave_python(Pass *pass) {
    if (pass->product != TO_OBJECTS) {
        if (pass->is_long && pass->returns++ < MOST_RETURNS) pass->thread = PyEval_SaveThread();
        return;
    }
#if PY_VERSION_HEX < 0x030c0000 /* later, no collection starts while C runs */
    /* All that we build stays reachable, so the collector would only search it again and again. */
    pass->paused_collector = PyGC_Disable();
#endif
}

static void enter_python(Pass *pass) {
    if (pass->thread) PyEval_RestoreThread(pass->thread);
    if (pass->paused_collector) PyGC_Enable();
    pass->thread = NULL;
    pass->paused_collector = false;
}

/* The output is written straight into the object that is returned. */
static bool resize(Pass *pass, size_t room) {
    size_t used = pass->p - pass->start;
    bool is_str = pass->product == TO_STR, is_new = !pass->owner;
    if (room > PY_SSIZE_T_MAX) return PyErr_NoMemory();
    if (is_new)
        pass->owner = is_str ? PyUnicode_New(room, LAST_ASCII) : PyBytes_FromStringAndSize(0, room);
    else if ((is_str ? PyUnicode_Resize : _PyBytes_Resize)(&pass->owner, room) < 0)
        return false;
    if (!pass->owner) return false;
    pass->start = is_str ? PyUnicode_DATA(pass->owner) : (void *)PyBytes_AS_STRING(pass->owner);
    if (is_new) memcpy(pass->start, pass->first, used);
    pass->p = pass->start + used;
    pass->limit = pass->start + room;
    return true;
}

bool pass_grow(Pass *pass, size_t more) {
    size_t used = pass->p - pass->start;
    enter_python(pass);
    bool done =
        resize(pass, used + Py_MAX(Py_MAX(used, pass->expected), more + more / 8) + 4 * SLACK);
    leave_python(pass);
    return done;
}

void pass_begin(Pass *pass, PyObject *tables, Product product, size_t input_size) {
    memset(pass, 0, offsetof(Pass, first));
    pass->p = pass->start = pass->first;
    pass->limit = pass->first + sizeof pass->first;
    pass->tables = tables;
    pass->product = product;
    pass->is_long = input_size >= LONG_INPUT;
    leave_python(pass);
}

void pass_end(Pass *pass) {
    free(pass->casings.data);
    free(pass->holders.data);
    free(pass->keys.data);
    free(pass->sizes.data);
    enter_python(pass);
}

PyObject *pass_result(Pass *pass, bool done) {
    size_t used = pass->p - pass->start;
    PyObject *result = NULL;
    if (!PyErr_Occurred() && (!done || resize(pass, used)))
        result = !done ? Py_NewRef(Py_None)
                 : pass->product == TO_STR && pass->not_ascii
                     ? PyUnicode_DecodeUTF8((const char *)pass->start, used, NULL)
                     : Py_NewRef(pass->owner);
    Py_XDECREF(pass->owner);
    return result;
}

bool stack_grow(Stack *stack, size_t more) {
    size_t room = stack->room + stack->room / 2 + more + FIRST_STACK;
    uint8_t *data = realloc(stack->data, room);
    if (data) {
        stack->data = data;
        stack->room = room;
    }
    return data;
}

static int compare_hashes(const void *a, const void *b) {
    uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}

bool pop_distinct_keys(Pass *pass, size_t base) {
    size_t count = (pass->keys.used - base) / sizeof(uint64_t);
    pass->keys.used = base;
    if (count < 2) return true;
    uint64_t *hashes = (uint64_t *)(pass->keys.data + base);
    bool sorted = count > FEW_KEYS, repeated = false;
    if (sorted) qsort(hashes, count, sizeof *hashes, compare_hashes);
    for (size_t i = 1; i < count; i++)
        for (size_t j = sorted ? i - 1 : 0; j < i; j++)
            repeated |= hashes[i] == hashes[j];
    return !repeated;
}

typedef struct {
    const Table *table;
    const Spelling *spellings;
} Casing;

const Spelling *cased_spellings(Pass *pass, const Table *table) {
    const Casing *known = (const Casing *)pass->casings.data;
    for (size_t i = 0; i < pass->casings.used / sizeof *known; i++)
        if (known[i].table == table) return known[i].spellings;
    enter_python(pass);
    PyObject *capsule = PyObject_CallMethod(pass->tables, "spellings", "O", layout_of_table(table));
    const Spelling *spellings = capsule ? spellings_in(capsule) : NULL;
    Py_XDECREF(capsule); /* the tables keep it */
    leave_python(pass);
    Casing *added = spellings ? stack_push(&pass->casings, sizeof *added) : NULL;
    if (added) *added = (Casing){table, spellings};
    return spellings;
}

typedef struct {
    const Table *extended, *holder;
} Holder;

static bool is_called(const Field *field, uint32_t number, Span name) {
    Span own = field->spelling->name;
    if (!name.start) return field->number == number;
    return span_size(own) == span_size(name) && !memcmp(own.start, name.start, span_size(own));
}

const Table *extension_holder(Pass *pass, const Table *extended, uint32_t number, Span name) {
    const Holder *known = (const Holder *)pass->holders.data;
    for (size_t i = 0; i < pass->holders.used / sizeof *known; i++)
        if (known[i].extended == extended && is_called(known[i].holder->fields, number, name))
            return known[i].holder;
    enter_python(pass);
    PyObject *found = PyObject_CallMethod(pass->tables, "extension_holder", "OIy#",
                                          layout_of_table(extended)->cls, number, name.start,
                                          (Py_ssize_t)span_size(name));
    const Table *holder = found && found != Py_None ? &((Layout *)found)->table : NULL;
    pass->raised = PyErr_Occurred();
    Py_XDECREF(found);
    leave_python(pass);
    Holder *added = holder ? stack_push(&pass->holders, sizeof *added) : NULL;
    if (added) *added = (Holder){extended, holder};
    return holder;
}

const Table *payload_table(Pass *pass, Span url, bool in_text) {
    enter_python(pass);
    PyObject *found =
        PyObject_CallMethod(pass->tables, "payload_table", "y#i",
                            span_size(url) ? url.start : pass->first, span_size(url), in_text);
    const Table *table = found && found != Py_None ? &((Layout *)found)->table : NULL;
    pass->raised = PyErr_Occurred();
    Py_XDECREF(found);
    leave_python(pass);
    return table;
}

bool make_canonical(Pass *pass, const Table *table, Span *data, uint8_t **copy) {
    *copy = NULL;
    if (!span_size(*data)) return true;
    enter_python(pass);
    PyObject *found =
        PyObject_CallMethod(pass->tables, "canonical", "Oy#", layout_of_table(table)->cls,
                            data->start, span_size(*data));
    bool done = found && PyBytes_Check(found);
    size_t size = done ? PyBytes_GET_SIZE(found) : 0;
    if (done && (size != span_size(*data) || memcmp(data->start, PyBytes_AS_STRING(found), size))) {
        if ((*copy = malloc(size + 1)))
            *data = span_of(memcpy(*copy, PyBytes_AS_STRING(found), size), size);
        else
            done = PyErr_NoMemory();
    }
    pass->raised = PyErr_Occurred();
    Py_XDECREF(found);
    leave_python(pass);
    return done;
}
