"""Segment each instance of the one category that a folder of photos shares."""

import argparse
from dataclasses import replace

from ioid.coseg.settings import METHODS, PUBLISHED, Training


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="a folder, glob or fsspec URL with at least 2 photos")
    parser.add_argument("--out", required=True, metavar="DIR", help="for predictions.json, boxes.json and pictures")
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--method",
        choices=METHODS,
        default="default",
        help="default: DINOv2 and SAM; fast: without SAM; deepco3: the paper's; the others are baselines",
    )
    source.add_argument("--results", metavar="FILE", help="take another method's masks from a COCO results file")
    parser.add_argument("--truth", metavar="FILE", help="a COCO instances file of the category: print mAP and CorLoc")
    parser.add_argument("--no-draw", dest="draw", action="store_false", help="write no pictures")
    parser.add_argument("--device", help="such as cpu or cuda:1 (default: CUDA if there is one)")
    paper = parser.add_argument_group("deepco3")
    paper.add_argument(
        "--published", action="store_true", help="train every layer as the paper does; needs a GPU's speed"
    )
    paper.add_argument("--epochs", type=int, help=f"default: {Training().epochs}, or {PUBLISHED.epochs} as published")
    paper.add_argument("--proposals", metavar="PATH", help="a COCO results file, or a folder of MCG's .mat files")


def run(args: argparse.Namespace) -> int:
    from ioid import outputs, runtime, sources, storage
    from ioid.coseg import files, groups, report

    photos = sources.list_photos([args.folder])
    members = groups.read_truth(args.truth, photos) if args.truth else None
    theirs = files.ResultsFile(args.results).require_any(photos) if args.results else None
    training = PUBLISHED if args.published else Training()
    training = training if args.epochs is None else replace(training, epochs=args.epochs)
    runtime.reuse_memory()
    with runtime.loading():
        from ioid.coseg.api import Cosegmenter
    results = Cosegmenter(args.method, training, args.proposals, theirs, device=args.device).run(photos)
    failures = outputs.write_results(args.out, results, total=len(photos), draw=args.draw)
    storage.write_json(storage.join(args.out, "boxes.json"), report.boxes(results), indent=True)
    if members:
        scores = report.score(members, results)
        storage.write_json(storage.join(args.out, "scores.json"), scores, indent=True)
        print(report.summary(scores))
    return outputs.exit_status(args.out, failures)
