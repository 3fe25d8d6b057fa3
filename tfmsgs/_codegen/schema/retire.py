"""Edits that put a part of an older descriptor into a newer one."""

import copy

from tfmsgs._codegen.schema import descriptors as d


def add_shell(container: d.File | d.Definition, old: d.Definition) -> d.Definition:
    """Add an empty, deprecated copy of a type, and return it."""
    shell: d.Definition
    match container, old:
        case d.File(), d.Service():
            shell = container.service.add()
        case d.File(), d.Message():
            shell = container.message_type.add()
        case d.Message(), d.Message():
            shell = container.nested_type.add()
        case ((d.File() | d.Message()), d.Enum()):
            shell = container.enum_type.add()
    shell.MergeFromString(old.SerializeToString())
    for part, _ in shell.ListFields():
        if part.name not in ("name", "options", "reserved_range", "reserved_name"):
            shell.ClearField(part.name)  # type: ignore[arg-type]
    shell.options.deprecated = True
    return shell


def add_member(owner: d.Definition, old_owner: d.Definition, old: d.Member, name: str) -> d.Member:
    """Add a copy of a member of `old_owner` under the given name, and return it."""
    member = copy.deepcopy(old)
    member.name = name
    match owner, old_owner, member:
        case d.Message(), d.Message(), d.Field():
            _adopt_field(owner, old_owner, member, renamed=name != old.name)
            owner.field.append(member)
        case d.Enum(), _, d.EnumValue():
            owner.value.append(member)
        case d.Service(), _, d.Method():
            owner.method.append(member)
    unreserve(owner, name, d.number(member))
    return d.members(owner)[-1]


def _adopt_field(owner: d.Message, old_owner: d.Message, field: d.Field, *, renamed: bool) -> None:
    if renamed:
        field.ClearField("json_name")
    if oneof := d.oneof_name(old_owner, field):
        if oneof not in (declared.name for declared in owner.oneof_decl):
            owner.oneof_decl.add(name=oneof)
        field.oneof_index = [declared.name for declared in owner.oneof_decl].index(oneof)
    if entry := d.map_entry(old_owner, field):
        owner.nested_type.append(entry)
        # Never printed: it need only differ from the entry of a newer map with the old name.
        field.type_name = owner.nested_type[-1].name = f"{entry.name}_{field.number}"


def unreserve(owner: d.Definition, name: str, number: int | str) -> None:
    """Free a name and a number that upstream reserved when it dropped them."""
    if isinstance(owner, d.Service) or isinstance(number, str):
        return
    owner.reserved_name[:] = [other for other in owner.reserved_name if other != name]
    spans = d.reserved_ranges(owner)
    del owner.reserved_range[:]
    for first, last in spans:
        for start, end in (first, min(last, number - 1)), (max(first, number + 1), last):
            if start <= end:
                owner.reserved_range.add(start=start, end=end + isinstance(owner, d.Message))
