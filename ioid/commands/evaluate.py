"""Score predictions against an interest file."""

import argparse
import json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--truth", required=True, metavar="FILE", help="an interest file, as `ioid label` writes")
    parser.add_argument("--masks", metavar="DIR", help="the folder of its PNGs, if it is a panoptic file")
    parser.add_argument("--pred", required=True, metavar="FILE", help="a COCO results list, as `ioid predict` writes")
    parser.add_argument("--json", action="store_true", help="print the five scores as JSON")


def run(args: argparse.Namespace) -> int:
    from ioid.evaluation import metrics
    from ioid.evaluation.files import count_files

    counts = count_files(args.truth, args.masks, args.pred)
    scores = metrics.scores(counts)
    if args.json:
        print(json.dumps(scores))
        return 0
    print(f"{len(counts)} images; percent, with 95% bootstrap intervals")
    for name, (low, high) in metrics.intervals(counts).items():
        print(f"{metrics.TITLES[name]:<10}{scores[name]:6.2f}   {low:.1f} to {high:.1f}")
    return 0
