"""grpcio-tools has no wheel for free-threaded Python, so this runs that of another Python."""

import os
import subprocess
import sys


def main(arguments):
    command = [os.environ["PROTOC_PYTHON"], "-I", "-m", "grpc_tools.protoc", *arguments[1:]]
    return subprocess.run(command).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv))
