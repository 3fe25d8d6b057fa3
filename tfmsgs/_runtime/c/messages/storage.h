/* What a message object holds, and the ways to look at it. slots.c has those that change it. */
#ifndef TFMSGS_STORAGE_H
#define TFMSGS_STORAGE_H

#include "layout.h"

#include "../wire/runs.h"

PRIVATE_BEGIN

/* While a field's slot is NULL, or it has none, its value is in `data` or it is unset.
 * ABSENT is held without a reference. Slots change only while their message is locked. */
typedef ATOMIC(PyObject *) Slot;
#define ABSENT Py_None

static inline bool is_object(const PyObject *held) {
    return held && held != ABSENT;
}

/* Most messages have only a field or two touched, and walks wait for memory more than for anything
 * else. So the first few slots lie in the message itself, each let to one field for good. */
#define USUAL_NEAR_SLOTS 3 /* lifetime.c gives some two more, or two fewer */
#define MOST_NEAR_SLOTS 5
#define VACANT 0
#define HOLDS_DATA UINT8_MAX /* see `adopt_short` */

#define PLACE_BITS 20
#define BOOKMARK_BITS 12

/* What few messages need. It is allocated on first use, and kept to the end. */
typedef struct {
    Slot unknown; /* a bytearray or store that overrides the unknown fields in `data`, or NULL */
    Slot kept;    /* what must outlive a reader's reference; see attributes.c */
    Slot slots[]; /* by index, for the fields that have no near one */
} Annex;

/* Without the GIL the bit fields stay 0, since threads could not share them. */
typedef struct Storage {
    PyObject_HEAD
    ATOMIC(Layout *) layout; /* NULL until `ensure_layout`: other libraries only allocate */
    ATOMIC(uint64_t) held;   /* the `field_bit` of each slot that may hold an object */
    const uint8_t *data;     /* canonical: see validate.h */
    ATOMIC(uint32_t) size;   /* of `data`. Once it is not 0, these two and `height` never change */
    unsigned int place : PLACE_BITS;       /* in the nursery */
    unsigned int bookmark : BOOKMARK_BITS; /* the offset in `data` where the last search ended */
    uint8_t height;                        /* at least as many levels as `data` holds */
    ATOMIC(uint8_t) marks;                 /* of Mark */
    unsigned char glances : 5;             /* see attributes.c */
    signed char more_near_slots : 3;
    ATOMIC(uint8_t) tenants[MOST_NEAR_SLOTS]; /* the index of each near slot's field, plus 1 */
    ATOMIC(Annex *) annex;
    PyObject *dict; /* attributes that are no fields, or NULL */
    PyObject *weak_references;
    PyObject *source; /* the bytes that `data` lies in; NULL if it lies in the near slots */
    Slot near_slots[];
} Storage;

#define STORAGE_SIZE(near_slots) (sizeof(Storage) + (near_slots) * sizeof(Slot))

/* But for WAITING and WRITTEN, a mark stays for good. The first two say why `data` may no longer
 * stand for a message. */
typedef enum {
    EDITED = 1,       /* it, or something in it, was changed */
    SHARED = 2,       /* a deep copy must go through its objects: some are referred to elsewhere */
    REMEMBERED = 4,   /* a walk has put it in its memo, so a look there may pay */
    UNCOUNTED = 8,    /* see lifetime.c */
    WAITING = 16,     /* it is in the nursery, for now; see collector.c */
    CONSTRUCTED = 32, /* by a call of its class: no mere placeholder */
    LENDER = 64,      /* see loans.c */
    WRITTEN = 128,    /* parsed into or assigned to, unless betterproto says otherwise */
} Mark;

/* Fields from this index on share one bit. */
#define LAST_BIT 63

static inline uint64_t field_bit(const Field *field) {
    return (uint64_t)1 << Py_MIN(field->index, LAST_BIT);
}

#define NO_INDEX UINT32_MAX
uint32_t next_late_index(const Storage *self, uint32_t from); /* in slots.c */

/* Return the least index, from `from` on, of a field in `bits` that may hold an object. */
HOT uint32_t next_index(const Storage *self, uint64_t bits, uint32_t from) {
    bits >>= Py_MIN(from, LAST_BIT);
    if (!bits) return NO_INDEX;
    from += lowest_bit(bits);
    return from < LAST_BIT ? from : next_late_index(self, from);
}

#define FOR_EACH_HELD(i, self)                                                                     \
    for (uint32_t i = next_index(self, (self)->held, 0); i != NO_INDEX;                            \
         i = next_index(self, (self)->held, i + 1))

/* Return the slot of the field with this index, which never moves; or NULL if it has none yet. */
HOT Slot *find_slot(const Storage *self, uint32_t index) {
    for (int i = 0; i < MOST_NEAR_SLOTS && self->tenants[i] != VACANT; i++)
        if (self->tenants[i] == index + 1 && index + 1 != HOLDS_DATA)
            return (Slot *)&self->near_slots[i];
    Annex *annex = self->annex;
    return annex ? &annex->slots[index] : NULL;
}

static inline size_t near_slot_count(const Storage *self) {
    return (size_t)(USUAL_NEAR_SLOTS + self->more_near_slots);
}

static inline bool has_slots(const Storage *self) {
    return self->tenants[0] != VACANT || self->annex;
}

/* Return what a field's slot holds, only to compare it with NULL and ABSENT. */
HOT const PyObject *peek_slot(const Storage *self, const Field *field) {
    const Slot *slot = find_slot(self, field->index);
    return slot ? *slot : NULL;
}

static inline bool has_own_unknown(const Storage *self) {
    const Annex *annex = self->annex;
    return annex && annex->unknown;
}

/* Return what a slot of a message holds, which may be NULL; see extension.h. */
HOT PyObject *pin_slot(const Storage *self, const Slot *slot) {
    PyObject *value;
    BEGIN_LOCKED(self);
    value = pin(*slot);
    END_LOCKED();
    return value;
}

HOT PyObject *pin_field(const Storage *self, const Field *field) {
    const Slot *slot = find_slot(self, field->index);
    return slot && *slot ? pin_slot(self, slot) : NULL;
}

HOT Span whole_span(const Storage *self) {
    uint32_t size = self->size;
    return size ? span_of(self->data, size) : span_of("", 0);
}

/* As `seek_field`, in all of `data`. Programs mostly read fields in order, so the search goes on
 * from the last one where it can. */
HOT bool seek_in_data(Storage *self, const Field *field, Span *rest) {
    *rest = whole_span(self);
    const uint8_t *start = rest->start, *bookmark = start + self->bookmark;
    if (bookmark > start && number_at(bookmark, rest->end) <= field->number) rest->start = bookmark;
    bool found = seek_field(rest, field);
    size_t offset = (size_t)(rest->start - start);
    if (HAS_GIL && offset < 1 << BOOKMARK_BITS) self->bookmark = (unsigned int)offset;
    return found;
}

/* Whether `data` is all of its source. */
static inline bool is_input(const Storage *self) {
    return self->size && self->source && PyBytes_GET_SIZE(self->source) == (Py_ssize_t)self->size;
}

static inline bool has_attributes(const Storage *self) {
    bool has_any;
    BEGIN_LOCKED(self);
    has_any = self->dict && PyDict_GET_SIZE(self->dict);
    END_LOCKED();
    return has_any;
}

static inline bool has_mutable_objects(const Storage *self) {
    return self->held & self->layout->mutable_fields;
}

PRIVATE_END

#endif
