"""The nouns of one phrase, such as "two slices of cheese pizza": which is the head, and how many are meant."""

from dataclasses import dataclass
from typing import NamedTuple

from ioid.labels.grammar import DEFINITE, NEGATIONS, SINGULAR, Context, NounTest
from ioid.labels.vocabulary import NUMBERS, Vocabulary, Word

HEAD, ATTRIBUTE, MODIFIER, NEGATED = "head", "attribute", "modifier", "negated"
ONE, NUMBER, MASS, PLURAL, FEW, MANY = "one", "number", "mass", "plural", "few", "many"

_VAGUE = dict.fromkeys(("some", "several", "few", "multiple", "various", "assorted"), FEW)
_VAGUE |= dict.fromkeys(("many", "numerous", "all"), MANY)


class Noun(NamedTuple):
    first: int
    last: int
    """The places of its first and last word in the phrase."""
    term: str
    role: str
    amount: str
    number: int
    """How many are meant, or 0 where the amount is vague."""
    definite: bool = False
    minor: bool = False


@dataclass
class _Group:
    """What has been read of a noun group before its nouns."""

    negated: bool = False
    amount: str | None = None
    count: int = 0
    singular: bool = False
    definite: bool = False
    minor: bool = False
    paired: bool = False
    opened: bool = False

    def read(self, word: Word) -> None:
        text, self.opened = word.text, True
        self.singular |= text in SINGULAR
        self.definite = (self.definite or text in DEFINITE) and text not in ("other", "second")
        if text in _VAGUE:
            self.amount, self.count = _VAGUE[text], 0
        elif word.tag == "CD" and self.amount != ONE:
            number = NUMBERS.get(text) or (int(text) if text.isdecimal() and len(text) < 3 else 0)
            if number and not (self.singular and number > 1):  # "a 3 tier cake"
                self.amount, self.count = ONE if number == 1 else NUMBER, number


class PhraseParser:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary, self.lexicon, self.lists = vocabulary, vocabulary.lexicon, vocabulary.lexicon.words
        self._test = NounTest(self.lexicon)

    def parse(self, texts: list[str], context: Context) -> list[Noun]:
        words, places, place = [], [], 0
        for text in self.vocabulary.group(texts):
            words.append(self.vocabulary[text])
            places.append((place, place + text.count(" ")))
            place = places[-1][1] + 1
        nouns: list[Noun] = []
        group, run = _Group(), list[int]()
        for i, word in enumerate(words):
            several = group.amount not in (None, ONE)
            if self._test.is_noun(words, i, context, bool(run), group.singular and not several, several):
                if run and self._test.ends_group(words[run[-1]], word):
                    self._close(words, places, run, group, nouns)
                    group, run = _Group(group.negated), []
                run.append(i)
                continue
            if run:
                group, run = self._close(words, places, run, group, nouns), []
            if word.text in NEGATIONS:
                group = _Group(negated=True)
            elif word.tag in ("VBZ", "VBP", "VB") or (word.tag == "VBG" and not group.opened):
                group = _Group()
            elif word.text == "of":
                group.singular = False
            elif word.text != "or":
                group.read(word)
                group.minor |= word.text in self.lists["minors"]
        if run:
            self._close(words, places, run, group, nouns)
        return nouns

    def _close(
        self, words: list[Word], places: list[tuple[int, int]], run: list[int], group: _Group, nouns: list[Noun]
    ) -> _Group:
        """Add the nouns of a finished run of them. Returns what carries over to the next one."""
        quantities, senses, head = self.lexicon.quantities, self.lexicon.senses, words[run[-1]]
        following = words[run[-1] + 1].text if run[-1] + 1 < len(words) else None
        amount, count = self._amount(head, group)
        if following == "of" and head.term in quantities:
            if (quantity := quantities[head.term]) != "same":
                amount, count = _stated(MANY if head.plural and quantity != FEW else quantity)
            if head.term == "pair" and group.count > 1:  # "two pairs of skis"
                return _Group(group.negated, NUMBER, group.count)
            return _Group(group.negated, amount, count, paired=head.text == "pair")
        if run[1:] and head.plural and quantities.get(words[run[0]].term, "").isdecimal():  # "a couple giraffes"
            (amount, count), run = _stated(quantities[words[run[0]].term]), run[1:]
        while run[1:] and head.term in self.lists["parts"] and words[run[-2]].term in senses:  # "zebra herd"
            if quantities.get(head.term, "same") != "same":
                amount, count = _stated(quantities[head.term])
            run = run[:-1]
            head = words[run[-1]]
        if head.term in self.lists["pairs"] and (amount == PLURAL or group.paired):
            amount, count = (ONE, 1) if group.paired else (MASS, 0)
        for i in run[:-1]:
            if role := self._role_before(words[i], words[i + 1], head):
                term = self.lexicon.derived.get(words[i].text, words[i].term)
                stated = (amount, count) if head.term in self.lists["wholes"] else (MASS, 0)
                nouns.append(Noun(*places[i], term, NEGATED if group.negated else role, *stated))
        if self._names_something(head, group):
            minor = group.minor or any(words[i].term in self.lists["minors"] for i in run)
            role = NEGATED if group.negated else HEAD
            nouns.append(Noun(*places[run[-1]], head.term, role, amount, count, group.definite, minor))
        return _Group(group.negated and following in ("or", "nor", "of"))

    def _role_before(self, word: Word, following: Word, head: Word) -> str | None:
        """The role of a noun that stands before its group's head."""
        term = self.lexicon.derived.get(word.text, word.term)
        covers = (term in self.lists["covers"] or word.text in self.lexicon.derived) and head.term in self.lists[
            "grounds"
        ]
        if covers or f"{term} {following.term}" in self.lists["literal"]:
            return ATTRIBUTE
        if word.term not in self.lexicon.senses:
            return None
        owns = following is head and head.term in self.lists["wholes"] and word.term not in self.lists["materials"]
        return ATTRIBUTE if owns and word.term not in self._test.persons else MODIFIER

    def _names_something(self, head: Word, group: _Group) -> bool:
        if head.term in self.lists["games"] and not (head.plural or group.opened):  # "playing baseball"
            return False
        if head.term in self.lexicon.senses:
            return True
        return not (
            head.term in self.lists["ignored"]
            or head.term in self.lexicon.quantities
            or head.text in self.lexicon.derived
        )

    def _amount(self, head: Word, group: _Group) -> tuple[str, int]:
        if group.count:
            return group.amount or NUMBER, group.count
        if head.term in self.lexicon.collectives:
            return _stated(MANY if head.plural else self.lexicon.collectives[head.term])
        if group.amount in (FEW, MANY, PLURAL) and (head.plural or not group.singular):
            return (group.amount if head.plural or group.amount != FEW else MASS), 0
        if head.plural:
            return (ONE, 1) if group.singular and head.text != "people" else (PLURAL, 0)  # "a young boys" is a slip
        uncounted = head.term in self.lists["masses"] or (head.term in self.lists["bulk"] and not group.definite)
        return (MASS, 0) if uncounted and not group.singular else (ONE, 1)


def _stated(quantity: str) -> tuple[str, int]:
    return (NUMBER, int(quantity)) if quantity.isdecimal() else (quantity, 0)
