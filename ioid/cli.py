"""The `ioid` command."""

import argparse
import sys
from collections.abc import Sequence

from ioid.commands import coseg, evaluate, label, lexicon, predict, review
from ioid.errors import InputError

COMMANDS = (predict, label, lexicon, evaluate, coseg, review)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="ioid", description="Find what a description of a photo would mention.")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in COMMANDS:
        subparser = subparsers.add_parser(
            command.__name__.rpartition(".")[2], help=command.__doc__, description=command.__doc__
        )
        command.add_arguments(subparser)
        subparser.set_defaults(run=command.run)
    args = parser.parse_args(argv)
    try:
        return args.run(args)
    except InputError as error:
        print(f"ioid: error: {error}", file=sys.stderr)
        return 2
