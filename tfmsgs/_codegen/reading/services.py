"""Build the model of a service."""

from collections.abc import Callable

from betterproto.plugin.models import ServiceCompiler
from google.protobuf.descriptor_pb2 import FileDescriptorProto, ServiceDescriptorProto
from google.protobuf.descriptor_pool import DescriptorPool

from .. import model, names
from ..comments import Comment
from ..layout import Layout
from ..names import join
from .options import read_options


def read_service(
    file: FileDescriptorProto,
    index: int,
    compiled: ServiceCompiler,
    layout: Layout,
    comment_at: Callable[[tuple[int, ...]], Comment],
    pool: DescriptorPool,
) -> model.Service:
    proto = file.service[index]
    path = (FileDescriptorProto.SERVICE_FIELD_NUMBER, index)
    taken = set(names.STUB_INTERNALS)
    rpcs = []
    for place, declared in enumerate(compiled.methods):
        method = proto.method[place]
        comment = comment_at((*path, ServiceDescriptorProto.METHOD_FIELD_NUMBER, place))
        name = names.unique(declared.py_name or "call", taken)
        taken.add(name)
        rpcs.append(
            model.Rpc(
                name=name,
                route=declared.route,
                doc=comment.doc(method.options.deprecated),
                request=layout.symbols[method.input_type[1:]],
                response=layout.symbols[method.output_type[1:]],
                client_streaming=declared.client_streaming,
                server_streaming=declared.server_streaming,
                options=read_options(method, pool),
            )
        )
    types = layout.names_in(file.package).values()
    return model.Service(
        full_name=join(file.package, proto.name),
        doc=comment_at(path).doc(proto.options.deprecated),
        stub=names.unique(f"{proto.name}Stub", types),
        base=names.unique(f"{proto.name}Base", types),
        rpcs=rpcs,
        options=read_options(proto, pool),
    )
