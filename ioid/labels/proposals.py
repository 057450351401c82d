"""Proposing words for a dataset's own categories, from WordNet and from its captions."""

import warnings
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import nltk
import numpy as np
import orjson
from nltk.corpus import wordnet

from ioid import arrays
from ioid.coco.categories import COCO_CATEGORIES, plain_name
from ioid.coco.corpus import Corpus
from ioid.errors import InputError
from ioid.labels.lexicon import VERSION, Lexicon, Sense
from ioid.labels.nouns import parse_captions

_LEAST_IMAGES = 3
_MOST_WORDS = 40


@dataclass
class Proposal:
    meaning: str = ""
    """WordNet's definition of the sense that `words` come from."""
    words: list[str] = field(default_factory=list)
    companions: list[str] = field(default_factory=list)
    """Unknown nouns that captions use mostly of images with this category. They may name it, or what goes with it."""


def open_wordnet(folder: str | None) -> Any:
    """From `folder`, an `nltk_data` folder, or else from where NLTK keeps its data. None if it is not there."""
    if folder:
        nltk.data.path.insert(0, folder)  # NLTK reads only from the folders on its path.
        if not any(Path(folder, "corpora").glob("wordnet*")):
            raise InputError(f"{folder}: it has no corpora/wordnet")
    try:
        with warnings.catch_warnings(action="ignore"):  # about the other languages' wordnets
            wordnet.ensure_loaded()
    except (LookupError, OSError) as error:
        if folder:
            raise InputError(f"{folder}: WordNet cannot be read: {error}") from None
        return None
    return wordnet


def propose(corpus: Corpus, lexicon: Lexicon, thesaurus: Any) -> dict[str, Proposal]:
    """For each category that COCO lacks. `thesaurus` is WordNet, or None."""
    coco = {plain_name(category.name) for category in COCO_CATEGORIES}
    nouns = parse_captions(corpus.captions["text"], lexicon)
    images_of = defaultdict(set)
    for term, image in zip(
        nouns["term"].to_pylist(), corpus.captions["image"].take(nouns["caption"]).to_pylist(), strict=True
    ):
        images_of[term].add(image)
    owners, rows = arrays.to_numpy(corpus.segments["image"]), corpus.category_rows()
    proposals = {}
    for row, category in enumerate(corpus.categories):
        if (name := plain_name(category.name)) in coco:
            continue
        holders = set(np.unique(owners[rows == row]).tolist())
        uses = Counter({term: len(images & holders) for term, images in images_of.items()})
        proposal = proposals[name] = _look_up(thesaurus, name, uses) if thesaurus else Proposal()
        proposal.words = [word for word in proposal.words if Sense(name) not in lexicon.senses.get(word, ())]
        # Halfway from chance to always.
        bar = (1 + len(holders) / len(corpus.images)) / 2
        proposal.companions = [
            term
            for term, count in uses.most_common()
            if count >= max(_LEAST_IMAGES, bar * len(images_of[term])) and term not in lexicon.senses
            if term not in proposal.words
        ][:_MOST_WORDS]
    return proposals


def _look_up(thesaurus: Any, name: str, uses: Counter[str]) -> Proposal:
    """The synonyms and kinds of the sense that the captions bear out best, or else of the first that can be seen."""
    physical = thesaurus.synset("physical_entity.n.01")
    options = []
    for sense in thesaurus.synsets(name.replace(" ", "_"), "n"):
        if physical in sense.closure(lambda synset: synset.hypernyms()):
            kinds = sorted(sense.closure(lambda synset: synset.hyponyms()), key=lambda s: (s.min_depth(), s.name()))
            words = dict.fromkeys(plain_name(word) for synset in (sense, *kinds) for word in synset.lemma_names())
            options.append(Proposal(sense.definition(), sorted(words, key=lambda word: -uses[word])[:_MOST_WORDS]))
    return max(options, key=lambda option: sum(uses[word] for word in option.words), default=Proposal())


def to_toml(proposals: dict[str, Proposal]) -> str:
    """A lexicon file, to be read through before it is used."""
    lines = [f"version = {VERSION}", "", "[names]"]
    for name, proposal in proposals.items():
        if proposal.meaning:
            lines.append(f"# {proposal.meaning}")
        if proposal.companions:
            lines.append(f"# Often in its captions, and unknown: {', '.join(proposal.companions)}")
        lines.append(" = ".join(orjson.dumps(text).decode() for text in (name, ", ".join(proposal.words))))
    return "\n".join(lines)
