"""Builds every C file under this folder into one extension. Only setuptools loads this.

Where no C can be compiled, tfmsgs installs without it. Where a compiler works and our C fails, so
does the install. `TFMSGS_CODEC=c` insists on the C, and `TFMSGS_CODEC=python` leaves it out.
"""

import os
import sys
import sysconfig
import tempfile
from pathlib import Path

from setuptools.command.build_ext import build_ext
from setuptools.errors import BaseError, CCompilerError

FOLDER = Path("tfmsgs/_runtime/c")


class BuildExtension(build_ext):
    def finalize_options(self):
        super().finalize_options()
        for extension in self.extensions:
            extension.sources = sorted(path.as_posix() for path in FOLDER.rglob("*.c"))
            extension.depends = sorted(path.as_posix() for path in FOLDER.rglob("*.h"))

    def build_extension(self, extension):
        wanted = os.environ.get("TFMSGS_CODEC", "").strip().lower()
        if wanted == "python" or (wanted != "c" and not self.can_compile()):
            self.warn("tfmsgs is built without its C, and will use its slow Python codec")
            return
        if self.compiler.compiler_type == "msvc":
            extension.extra_compile_args = ["/std:c11"]
            if sysconfig.get_config_var("Py_GIL_DISABLED"):
                extension.extra_compile_args.append("/experimental:c11atomics")
        elif sys.platform == "linux":
            extension.extra_compile_args = ["-fno-plt"]  # a jump less in each call into Python
        extension.optional = False
        try:
            super().build_extension(extension)
        except CCompilerError as error:
            advice = "set TFMSGS_CODEC=python to install tfmsgs without its C"
            raise type(error)(f"{error}; {advice}") from error

    def can_compile(self):
        """Return whether there is a compiler, and Python's headers are installed."""
        with tempfile.TemporaryDirectory() as folder:
            probe = Path(folder, "probe.c")
            probe.write_text("#include <Python.h>\n", encoding="utf-8")
            try:
                self.compiler.compile([str(probe)], output_dir=folder)
            except (BaseError, CCompilerError):
                return False
        return True
