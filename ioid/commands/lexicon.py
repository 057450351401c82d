"""Propose words for your own categories, as a lexicon file on standard output."""

import argparse
import sys

from ioid.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("annotations", metavar="FILE", help="a COCO panoptic or instances file")
    parser.add_argument("--captions", metavar="FILE", help="its captions, whose nouns are proposed too")
    parser.add_argument("--wordnet", metavar="DIR", help="an nltk_data folder with WordNet (default: NLTK's own)")


def run(args: argparse.Namespace) -> int:
    from ioid.coco.annotations import read_annotations
    from ioid.coco.captions import read_captions
    from ioid.coco.corpus import Corpus
    from ioid.labels.lexicon import load_lexicon
    from ioid.labels.proposals import open_wordnet, propose, to_toml

    annotations = read_annotations(args.annotations)
    corpus = Corpus.of(annotations, read_captions(args.captions, annotations) if args.captions else None)
    thesaurus = open_wordnet(args.wordnet)
    if thesaurus is None:
        advice = "WordNet is not installed: run `python -m nltk.downloader wordnet`, or give --wordnet"
        if not args.captions:
            raise InputError(f"{advice} or --captions")
        print(f"ioid: proposing from the captions alone. {advice}", file=sys.stderr)
    proposals = propose(corpus, load_lexicon(corpus.categories), thesaurus)
    if not proposals:
        print("ioid: every category is one of COCO's, which the built-in lexicon covers", file=sys.stderr)
    print(to_toml(proposals))
    return 0
