"""The nouns of one phrase, such as "two slices of cheese pizza": which is the head, and how many are meant."""

from typing import NamedTuple

from ioid.labels.vocabulary import NUMBERS, Vocabulary, Word

ROLES = HEAD, ATTRIBUTE, MODIFIER, NEGATED = "head", "attribute", "modifier", "negated"
AMOUNTS = ONE, NUMBER, BARE, PLURAL, FEW, MANY = "one", "number", "bare", "plural", "few", "many"

NEGATIONS = frozenset({"no", "without", "not", "nor", "neither"})
_SINGULAR = frozenset({"a", "an", "one", "another", "this", "each", "every", "single", "lone"})
_DEFINITE = frozenset({"the", "this", "these", "those", "his", "her", "its", "their", "my", "our", "your"})
_VAGUE = {"some": FEW, "several": FEW, "few": FEW, "multiple": FEW, "various": FEW, "assorted": FEW}
_VAGUE |= {"many": MANY, "numerous": MANY, "all": MANY}
DETERMINERS = _DEFINITE | {"a", "an", "another", "some", "each", "every", "any"}
# The words for people that also stand before another noun: "baby elephant", "passenger train".
_PERSONS_THAT_MODIFY = frozenset(
    "baby adult child kid mother passenger pedestrian commuter tourist cowboy family police team group couple youth "
    "infant toddler human chef santa student soldier teen parent guest crew crowd coach clown".split()
)


class Noun(NamedTuple):
    first: int
    last: int
    """The places of its first and last word in the phrase."""
    term: str
    role: str
    amount: str
    count: int
    """How many are meant, or 0 where the amount is vague."""
    definite: bool


class Context(NamedTuple):
    after_verb: bool
    """The phrase follows "to" or a form of "be"."""
    before_determiner: bool
    in_list: bool
    """A comma or "and" follows."""


class _Group:
    """What has been read of a noun group before its nouns."""

    def __init__(self, negated: bool = False, amount: str | None = None, count: int = 0) -> None:
        self.negated, self.amount, self.count = negated, amount, count
        self.singular = self.definite = self.opened = False

    def read(self, word: Word) -> None:
        text, self.opened = word.text, True
        self.singular |= text in _SINGULAR
        self.definite |= text in _DEFINITE
        if text in _VAGUE:
            self.amount, self.count = _VAGUE[text], 0
        elif word.tag == "CD" and self.amount != ONE:
            number = NUMBERS.get(text) or (int(text) if text.isdecimal() and len(text) < 3 else 0)
            if number and not (self.singular and number > 1):  # "a 3 tier cake"
                self.amount, self.count = ONE if number == 1 else NUMBER, number


class PhraseParser:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary, self.lexicon, self.lists = vocabulary, vocabulary.lexicon, vocabulary.lexicon.words
        self._persons = {
            term for term, senses in self.lexicon.senses.items() if senses and senses[0] == ("person", False)
        }

    def parse(self, texts: list[str], context: Context) -> list[Noun]:
        words, places, place = [], [], 0
        for text in self.vocabulary.group(texts):
            words.append(self.vocabulary[text])
            places.append((place, place + text.count(" ")))
            place = places[-1][1] + 1
        nouns: list[Noun] = []
        group, run = _Group(), list[int]()
        for i, word in enumerate(words):
            if self._is_noun(words, i, run, group, context):
                if run and self._ends_group(words[run[-1]], word, context.in_list and i == len(words) - 1):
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
            elif word.text not in ("of", "or"):
                group.read(word)
        if run:
            self._close(words, places, run, group, nouns)
        return nouns

    def _is_noun(self, words: list[Word], i: int, run: list[int], group: _Group, context: Context) -> bool:
        word, following = words[i], words[i + 1] if i + 1 < len(words) else None
        named = word.term in self.lexicon.senses
        if word.text in self.lexicon.derived:
            return following is not None
        if word.text in self.lists["adjectives"]:
            if following and following.text not in ("of", "'s") and following.tag[:2] in ("NN", "JJ", "CC", ","):
                return False
            if not following and (not group.opened or words[i - 1].tag in ("CC", ",")) and not run:
                return not context.after_verb and context.in_list and not group.opened
        if run and word.verb:
            subject = words[run[-1]]
            has_object = following is None and context.before_determiner
            if subject.plural or subject.term in self.lexicon.collectives:
                return word.plural and named and not has_object
            if word.plural:
                alone = group.singular and group.amount in (None, ONE)
                return not (alone or has_object or subject.term in self._persons) and (named or word.tag == "NNS" and group.amount is not None)
            if self._is_subject(subject) and not named:
                return False
        if i == 0 and word.verb and not word.plural and context.after_verb and following is None:
            return named and not context.before_determiner and word.text not in ("ski", "surf", "skateboard", "snowboard")
        if word.tag.startswith("NN"):
            return word.text.isalpha() or named or " " in word.text
        # A verb's form straight after "a" or an adjective is a noun: "a stand", "wooden stands".
        return word.tag in ("VB", "VBZ") and not run and i > 0 and words[i - 1].tag in ("DT", "JJ", "PRP$") and words[i - 1].text not in ("that", "this", "other", "each")

    def _is_subject(self, word: Word) -> bool:
        return word.term in self._persons and word.term not in _PERSONS_THAT_MODIFY

    def _ends_group(self, noun: Word, following: Word, listed: bool) -> bool:
        """Whether two nouns in a row name two things, as where a comma was left out: "a toilet sink and tub"."""
        if noun.term in self.lexicon.quantities or following.term in self._persons:
            return False
        return (noun.plural and noun.term in self.lexicon.senses) or self._is_subject(noun)

    def _close(
        self, words: list[Word], places: list[tuple[int, int]], run: list[int], group: _Group, nouns: list[Noun]
    ) -> _Group:
        """Add the nouns of a finished group. Returns what carries over to the next one."""
        lexicon, head = self.lexicon, words[run[-1]]
        following = words[run[-1] + 1].text if run[-1] + 1 < len(words) else None
        amount, count = self._amount(head, group)
        if following == "of" and head.term in lexicon.quantities:
            if (quantity := lexicon.quantities[head.term]) != "same":
                amount, count = _stated(MANY if head.plural and quantity != FEW else quantity)
            return _Group(group.negated, amount, count)
        if len(run) > 1 and words[run[0]].term in lexicon.quantities and head.plural:  # "a couple giraffes"
            if (quantity := lexicon.quantities[words[run[0]].term]).isdecimal() or words[run[0]].term == "bunch":
                (amount, count), run = _stated(quantity), run[1:]
        while len(run) > 1 and head.term in self.lists["parts"] and words[run[-2]].term in lexicon.senses:
            if head.term in lexicon.quantities and lexicon.quantities[head.term] != "same":
                amount, count = _stated(lexicon.quantities[head.term])
            run = run[:-1]
            head = words[run[-1]]
        if head.term in self.lists["pairs"] and (amount == PLURAL or count == 2 and group.singular is False and group.amount != NUMBER):
            amount, count = BARE, 0
        for i in run[:-1]:
            term = lexicon.derived.get(words[i].text, words[i].term)
            covers = (term in self.lists["covers"] or words[i].text in lexicon.derived) and head.term in self.lists["grounds"]
            if covers or f"{term} {words[i + 1].term}" in self.lists["literal"]:
                nouns.append(Noun(*places[i], term, NEGATED if group.negated else ATTRIBUTE, BARE, 0, False))
            elif words[i].term in lexicon.senses and not group.negated:
                nouns.append(Noun(*places[i], term, MODIFIER, BARE, 0, False))
        ignored = head.term not in lexicon.senses and (head.term in self.lists["ignored"] or head.term in lexicon.quantities)
        if not ignored and head.text not in lexicon.derived:
            role = NEGATED if group.negated else HEAD
            nouns.append(Noun(*places[run[-1]], head.term, role, amount, count, group.definite))
        if following in ("or", "nor", "of"):
            return _Group(group.negated)
        return _Group()

    def _amount(self, head: Word, group: _Group) -> tuple[str, int]:
        if group.count:
            return group.amount or NUMBER, group.count
        if head.term in self.lexicon.collectives:
            return _stated(MANY if head.plural else self.lexicon.collectives[head.term])
        if group.amount in (FEW, MANY, PLURAL) and (head.plural or not group.singular):
            return (group.amount if head.plural or group.amount != FEW else BARE), 0
        if head.plural:
            return PLURAL, 0
        if group.singular or (head.term not in self.lexicon.groups and (group.definite or head.term in self._persons)):
            return ONE, 1
        return BARE, 0


def _stated(quantity: str) -> tuple[str, int]:
    return (NUMBER, int(quantity)) if quantity.isdecimal() else (quantity, 0)
