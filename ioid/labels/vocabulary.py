"""What a word is out of context: its spelling, its singular and its part of speech."""

from collections import defaultdict
from typing import NamedTuple

from nltk.metrics import edit_distance
from nltk.tag import RegexpTagger, UnigramTagger
from nltk.tokenize import MWETokenizer
from textblob.en import lexicon as brill

from ioid.labels.lexicon import Lexicon

_UNITS = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
NUMBERS = {word: n for n, word in enumerate(f"{_UNITS} seventeen eighteen nineteen twenty".split(), 1)} | {"both": 2}
_COLOURS = "red orange yellow green blue purple pink brown black white gray grey silver gold tan beige"
COLOURS = _COLOURS.split()
_SUFFIXES = [(r"\d+$", "CD"), (r".*ing$", "VBG"), (r".*ed$", "VBN"), (r".*ly$", "RB"), (r".*(ish|ful|less)$", "JJ")]
_SHORTEST_CORRECTED = 5


class Word(NamedTuple):
    text: str
    term: str
    tag: str
    """A Penn Treebank tag. Any term of the lexicon is a noun here."""
    plural: bool
    verb: bool
    """Whether it can be a verb too."""


class Vocabulary:
    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon = lexicon
        self._tags = dict(brill.items()) | dict.fromkeys(COLOURS, "JJ")
        self._tagger = UnigramTagger(model=self._tags, backoff=RegexpTagger([*_SUFFIXES, (r".*", "NN")]))
        listed = (lexicon.words[name] for name in ("others", "ignored", "parts", "wholes", "grounds"))
        terms = sorted(set(lexicon.senses).union(lexicon.quantities, *listed))
        self._nouns = {term: (term, False) for term in terms}
        for term in terms:
            for plural in lexicon.plurals_of(term):
                self._nouns[plural] = (plural if plural in lexicon.senses else term, True)
        self._phrases = MWETokenizer([tuple(form.split()) for form in self._nouns if " " in form], separator=" ")
        self._openers = {form.split()[0] for form in self._nouns if " " in form}
        self._spelled = {word for form in self._nouns for word in form.split()}
        self._near: dict[str, list[str]] = defaultdict(list)
        for form, (term, _) in self._nouns.items():
            if term in lexicon.senses and " " not in form and len(form) >= _SHORTEST_CORRECTED:
                for key in _deletions(form):
                    self._near[key].append(form)
        self._words: dict[str, Word] = {}

    def correct(self, text: str) -> str:
        """A word that is not English, but one slip away from a word of the lexicon, is taken for that word."""
        if text in self.lexicon.spellings:
            return self.lexicon.spellings[text]
        forms = (text, text.capitalize(), text.removesuffix("s"), text + "s")
        if len(text) < _SHORTEST_CORRECTED or text in self._spelled or any(form in self._tags for form in forms):
            return text
        near = {form for key in _deletions(text) for form in self._near.get(key, ()) if form[0] == text[0]}
        near = {form for form in near if edit_distance(text, form, transpositions=True) == 1}
        return min(near, key=lambda form: (form.endswith("s") != text.endswith("s"), form), default=text)

    def group(self, texts: list[str]) -> list[str]:
        """`texts` with each phrase of the lexicon joined into one."""
        return texts if self._openers.isdisjoint(texts[:-1]) else self._phrases.tokenize(texts)

    def __getitem__(self, text: str) -> Word:
        if text not in self._words:
            self._words[text] = self._describe(text)
        return self._words[text]

    def _describe(self, text: str) -> Word:
        if text in self._nouns:
            term, plural = self._nouns[text]
            if term in self.lexicon.senses:
                verb = not self.lexicon.words["verbs"].isdisjoint((term, text.removesuffix("s")))
                return Word(text, term, "NN", plural, verb)
        else:
            stems = (text[:-3] + "y", text[:-1], text[:-2]) if text.endswith("ies") else (text[:-1], text[:-2])
            plural = text.endswith("s") and not text.endswith(("ss", "us", "is"))
            term = next((stem for stem in stems if plural and stem in self._tags), text)
        tag = "NN" if " " in text else "CD" if text in NUMBERS else self._tagger.tag([text])[0][1]
        if text.endswith("ing") and text not in self._nouns and self._is_verb(text[:-3]):
            tag = "VBG"
        return Word(text, term, tag, plural, self._is_verb(term.rpartition(" ")[2]))

    def _is_verb(self, stem: str) -> bool:
        forms = (stem + "ing", stem.removesuffix("e") + "ing", stem + stem[-1:] + "ing")
        known = self._tags.keys()
        return len(stem) > 2 and not known.isdisjoint(forms) and not known.isdisjoint((stem, stem + "e", stem[:-1]))


def _deletions(text: str) -> set[str]:
    return {text[:i] + text[i + 1 :] for i in range(len(text) + 1)}
