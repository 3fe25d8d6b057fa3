"""Tells PyInstaller of the modules that tfmsgs imports by name: the C codec, and every class."""

from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata

# These serve development, and would bring their tools into the program.
_LEFT_OUT = ("_codegen", "pyinstaller", "pytest")

hiddenimports = collect_submodules("tfmsgs", lambda name: not any(x in name for x in _LEFT_OUT))
datas = collect_data_files("tfmsgs", includes=["**/*.txt"]) + copy_metadata("betterproto")
