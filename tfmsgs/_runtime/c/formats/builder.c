#include "builder.h"

bool settle(Pass *pass, size_t slot, size_t pending) {
    size_t shift = pass->pending - pending, end = position(pass);
    if (end + pass->pending > MAX_SIZE || !reserve(pass, shift)) return false;
    pass->p += shift;
    pass->pending = pending;
    while (pass->sizes.used > slot) {
        Size size = *(Size *)(pass->sizes.data + (pass->sizes.used -= sizeof size));
        uint8_t *at = pass->start + size.at;
        memmove(at + 1 + shift, at + 1, end - size.at - 1);
        shift -= wire_varint_size(size.size) - 1;
        wire_put_varint(at + shift, size.size);
        end = size.at;
    }
    return true;
}

bool rewrite(Pass *pass, const Table *table, size_t start) {
    Span data = {pass->start + start, pass->p};
    uint8_t *copy;
    if (!make_canonical(pass, table, &data, &copy)) return false;
    if (!copy) return true;
    pass->p = pass->start + start;
    bool done = reserve(pass, span_size(data));
    if (done) {
        memcpy(pass->p, copy, span_size(data));
        pass->p += span_size(data);
    }
    free(copy);
    return done;
}

bool close_payload(Pass *pass, const Table *table, const Opening *opening) {
    if (!settle(pass, opening->slot + sizeof(Size), opening->pending) ||
        !rewrite(pass, table, opening->payload))
        return false;
    close_record(pass, opening, false);
    return true;
}

const Field *open_extension(Pass *pass, const Table *table, Span name, Given *given,
                            Extension *extension) {
    const Table *holder = table->extendable ? extension_holder(pass, table, 0, name) : NULL;
    if (!holder || holder->fields->number <= given->last_extension) return NULL;
    given->last_extension = holder->fields->number;
    pass->out_of_order = true; /* the codec puts it after the fields */
    *extension = (Extension){holder, position(pass), pass->sizes.used, pass->pending};
    return holder->fields;
}

bool close_extension(Pass *pass, const Extension *extension) {
    if (extension->holder->fields->kind != KIND_MESSAGE) return true;
    return settle(pass, extension->slot, extension->pending) &&
           rewrite(pass, extension->holder, extension->start);
}
