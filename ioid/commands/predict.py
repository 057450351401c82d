"""Find the instances of interest in photos."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="photos, folders, globs or fsspec URLs")
    parser.add_argument("--out", required=True, metavar="DIR", help="where predictions.json and errors.json go")
    parser.add_argument("--model", help="a model folder, or a URI such as models:/ioid@champion (default: the starter)")
    parser.add_argument("--all", action="store_true", help="also write the instances that are not of interest")
    parser.add_argument("--draw", action="store_true", help="draw each result into DIR/pictures")
    parser.add_argument("--device", help="such as cpu or cuda:1 (default: CUDA if there is one)")
    parser.add_argument("--compile", action="store_true", help="use torch.compile, which takes minutes to start")


def run(args: argparse.Namespace) -> int:
    from ioid import outputs, runtime, sources

    photos = sources.list_photos(args.paths)
    runtime.reuse_memory()
    with runtime.loading():
        from ioid.loading import load

        predictor = load(args.model, device=args.device, compile=args.compile)
    results = predictor.stream(photos, only_ioi=not args.all)
    return outputs.exit_status(args.out, outputs.write_results(args.out, results, total=len(photos), draw=args.draw))
