"""The private paths that stored pickles name, and where each thing is today.

A module that is gone is made from this table when a pickle asks for it.
"""

import pkgutil
from importlib.machinery import ModuleSpec
from types import ModuleType

_INDEX = "tfmsgs.io._checkpoint.index"
MOVED = {
    "tfmsgs._runtime.pickles": {
        "restore_enum": "tfmsgs:_restore_enum",
        "restore_message": "tfmsgs:_restore_message",
    },
    "tfmsgs.io._checkpoint_index": {
        "Index": f"{_INDEX}:Index",
        "Piece": f"{_INDEX}:Piece",
        "VariableInfo": "tfmsgs.io:VariableInfo",
    },
    "tfmsgs.io._saved_model": {"SavedModelDir": "tfmsgs.io:SavedModelDir"},
    "tfmsgs.serving._grpcio": {
        "GrpcioConnection": "tfmsgs.serving._transports.grpcio:GrpcioConnection"
    },
    "tfmsgs.serving._grpclib": {
        "GrpclibConnection": "tfmsgs.serving._transports.grpclib:GrpclibConnection"
    },
}


class _Loader:
    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        for name, place in MOVED[module.__name__].items():
            setattr(module, name, pkgutil.resolve_name(place))


def spec_of(module: str) -> ModuleSpec | None:
    return ModuleSpec(module, _Loader()) if module in MOVED else None  # type: ignore[arg-type]
