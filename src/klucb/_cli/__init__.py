"""The `klucb` command."""

import argparse
import errno
import io
import os
import sys
from collections.abc import Sequence

import klucb
from klucb._cli import plan, rank, simulate

_COMMANDS = {"rank": rank, "plan": plan, "simulate": simulate}


def _parser() -> argparse.ArgumentParser:
    """The manual's page of flags is made from this too."""
    parser = argparse.ArgumentParser(prog="klucb", description=klucb.__doc__)
    version = "klucb {version} ({simd})".format(**klucb.build_info())
    parser.add_argument("--version", action="version", version=version)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, command in _COMMANDS.items():
        subparser = commands.add_parser(name, help=command.__doc__, description=command.__doc__)
        command.configure(subparser)
        subparser.set_defaults(run=command.run)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    options = _parser().parse_args(arguments)
    options.arguments = arguments
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A table is for this terminal; CSV and JSON are for programs, whatever the locale.
        if options.format != "table":
            sys.stdout.reconfigure(encoding="utf-8", newline="\n")
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        options.run(options)
        sys.stdout.flush()
    except (ValueError, OSError, ImportError, MemoryError) as error:
        if _is_closed_pipe(error):  # the reader, such as `head`, has had enough
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 141
        print(f"klucb: {str(error) or 'out of memory'}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0


def _is_closed_pipe(error: Exception) -> bool:
    """Windows calls writing to one an invalid argument."""
    codes = errno.EPIPE, errno.EINVAL if os.name == "nt" else errno.EPIPE
    return isinstance(error, OSError) and error.errno in codes and error.filename is None
