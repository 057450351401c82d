"""Whether a word is a noun where it stands. Its usual tag is wrong for "sinks", "bears", "orange" and "skis"."""

from typing import NamedTuple

from ioid.labels.lexicon import Lexicon, Sense
from ioid.labels.vocabulary import Word

NEGATIONS = frozenset({"no", "without", "not", "nor", "neither"})
SINGULAR = frozenset({"a", "an", "one", "another", "this", "each", "every", "single", "lone"})
DEFINITE = frozenset({"the", "this", "these", "those", "his", "her", "its", "their", "my", "our", "your"})
DETERMINERS = DEFINITE | {"a", "an", "another", "some", "each", "every", "any"}


class Context(NamedTuple):
    after_verb: bool
    """The phrase follows "to" or a form of "be"."""
    before_determiner: bool
    in_list: bool
    """A comma or "and" follows."""


class NounTest:
    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon, self.lists = lexicon, lexicon.words
        self.persons = {term for term, senses in lexicon.senses.items() if senses[:1] == [Sense("person")]}
        self._subjects = self.persons - self.lists["qualifiers"]

    def is_noun(self, words: list[Word], i: int, context: Context, after_noun: bool, one: bool, several: bool) -> bool:
        """`one` and `several` say what the words before have told of the group's number."""
        word, last = words[i], i == len(words) - 1
        named = word.term in self.lexicon.senses
        if word.term in self.lexicon.quantities and word.text != "few" and not last and words[i + 1].text == "of":
            return True
        if word.text in self.lexicon.derived:
            return not last
        if word.text in self.lists["adjectives"] and self._is_adjective(words, i, context, after_noun):
            return False
        if after_noun and word.verb:
            has_object = last and context.before_determiner
            if (verdict := self._after_noun(words[i - 1], word, has_object, one, several)) is not None:
                return verdict
        if i == 0 and last and word.verb and not word.plural and context.after_verb:
            return named and not context.before_determiner and word.text not in self.lists["actions"]
        if word.tag.startswith("NN"):
            return named or " " in word.text or (word.text.isalpha() and len(word.text) > 2)
        # A verb's form straight after "a" or an adjective is a noun: "a stand", "wooden stands".
        introduced = i > 0 and words[i - 1].tag in ("DT", "JJ", "PRP$")
        return word.tag in ("VB", "VBZ") and introduced and words[i - 1].text not in ("this", "other", "each")

    def ends_group(self, noun: Word, following: Word) -> bool:
        """Whether two nouns in a row name two things, as where a comma was left out: "cars people and a bus"."""
        if noun.term in self.lexicon.quantities:
            return False
        if following.term in self.persons and not (noun.plural and following.plural and noun.term not in self.persons):
            return False
        return (noun.plural and noun.term in self.lexicon.senses) or noun.term in self._subjects

    def _is_adjective(self, words: list[Word], i: int, context: Context, after_noun: bool) -> bool:
        if i + 1 < len(words):
            return words[i + 1].text not in ("of", "'s") and words[i + 1].tag[:2] in ("NN", "JJ", "CC", ",")
        if after_noun:
            return False
        if i == 0:  # "is orange", against "an apple, orange, and banana"
            return context.after_verb or not context.in_list
        return words[i - 1].tag in ("CC", ",")

    def _after_noun(self, subject: Word, word: Word, has_object: bool, one: bool, several: bool) -> bool | None:
        """For a word that can be a verb, by its agreement with the noun before. None leaves it to the tag."""
        named = word.term in self.lexicon.senses
        if subject.plural or subject.term in self.lexicon.collectives:
            return word.plural and named and not has_object
        if word.plural:
            if one or has_object or subject.term in self.persons:
                return False
            return named or (word.tag == "NNS" and (several or subject.term not in self.lexicon.senses))
        return False if subject.term in self._subjects and not named else None
