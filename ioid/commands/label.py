"""Mark the segments that an image's captions refer to."""

import argparse
import os
import sys

from ioid.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--captions", required=True, metavar="FILE", help="a COCO captions file")
    annotations = parser.add_mutually_exclusive_group(required=True)
    annotations.add_argument("--panoptic", metavar="FILE", help="a COCO panoptic file; its PNGs are not needed")
    annotations.add_argument("--instances", metavar="FILE", help="a COCO instances file, of masks or boxes")
    parser.add_argument("--out", required=True, metavar="FILE", help="the interest file to write")
    parser.add_argument(
        "--max-unmatched",
        type=float,
        default=0.2,
        metavar="SHARE",
        help="drop a caption when a larger share of its nouns has no candidate, and an image when no caption is left "
        "(default: 0.2; 1 keeps all)",
    )
    parser.add_argument(
        "--label-from", choices=("all", "kept"), default="all", help="which captions label a kept image (default: all)"
    )
    parser.add_argument("--lexicon", metavar="FILE", help="your own words, on top of the built-in ones")
    parser.add_argument(
        "--links", metavar="FILE", help="also write each noun's segments, rule and confidence (Parquet)"
    )
    parser.add_argument("--unmatched", metavar="FILE", help="also write the nouns that have no candidate (CSV)")


def run(args: argparse.Namespace) -> int:
    from ioid import runtime, tables
    from ioid.coco.annotations import read_annotations
    from ioid.labels.candidates import write_unmatched
    from ioid.labels.labeller import label
    from ioid.labels.resolve import FilterParams
    from ioid.labels.schemas import LINKS

    params = FilterParams(args.max_unmatched, args.label_from)
    _protect(args)
    with runtime.loading():
        annotations = read_annotations(args.panoptic or args.instances, packed=True)
        found = label(annotations, args.captions, params, args.lexicon)
    if args.links:
        tables.write_table(args.links, found.links, LINKS)
    if args.unmatched:
        write_unmatched(args.unmatched, found.matches)
    found.write(args.out)
    print(found.summary(), file=sys.stderr)
    return 0


def _protect(args: argparse.Namespace) -> None:
    """Refuse an output that is also an input, or another output."""
    from ioid import storage

    options: dict[str, str] = {}
    for option in ("captions", "panoptic", "instances", "lexicon", "out", "links", "unmatched"):
        if url := getattr(args, option):
            earlier = options.setdefault(
                os.path.realpath(storage.absolute(url)) if storage.is_local(url) else url, option
            )
            if earlier != option and option in ("out", "links", "unmatched"):
                raise InputError(f"--{option} would overwrite {url}, which is also --{earlier}")
