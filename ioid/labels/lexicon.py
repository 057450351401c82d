"""The lexicon: which words name which categories, and what else the parser must know of a word."""

import re
import tomllib
import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from importlib import resources
from typing import Any, NamedTuple

from ioid import storage
from ioid.coco.categories import COCO_CATEGORIES, Category, plain_name
from ioid.errors import InputError

VERSION = 1
_LISTS = (
    *("ignored", "others", "parts", "wholes", "materials", "literal", "covers", "grounds", "pairs", "masses", "bulk"),
    *("minors", "games", "adjectives", "verbs", "actions", "qualifiers"),
)
_SECTIONS = ("names", "fallbacks", "groups", "quantities", "collectives", "plurals", "spellings", "words", "derived")


class Sense(NamedTuple):
    category: str
    """Its `plain_name`."""
    fallback: bool = False


@dataclass(frozen=True)
class Lexicon:
    """A term is a word or phrase in lower case, and in the singular where it has one."""

    senses: dict[str, list[Sense]]
    groups: frozenset[str]
    quantities: dict[str, str]
    collectives: dict[str, str]
    plurals: dict[str, list[str]]
    spellings: dict[str, str]
    derived: dict[str, str]
    words: dict[str, frozenset[str]]

    def plurals_of(self, term: str) -> list[str]:
        if " of " in term:
            head, of, rest = term.partition(" of ")
            return [plural + of + rest for plural in self.plurals_of(head)]
        before, space, word = term.rpartition(" ")
        return [before + space + plural for plural in self.plurals.get(word) or _regular_plurals(word)]


def _regular_plurals(word: str) -> list[str]:
    if word.endswith("man") and word != "human":
        return [word[:-2] + "en"]
    if word.endswith(("s", "x", "ch", "sh")):
        return [word + "es"]
    if word.endswith("y") and word[-2:-1] not in "aeiou":
        return [word[:-1] + "ies", word + "s"]
    if word.endswith(("lf", "af", "ife", "rf")):
        return [word.removesuffix("e")[:-1] + "ves", word + "s"]
    return [word + "s", word + "es"] if word.endswith("o") else [word + "s"]


def load_lexicon(categories: Sequence[Category] = COCO_CATEGORIES, extra: storage.Location | None = None) -> Lexicon:
    """The built-in lexicon, fitted to a dataset's `categories`, with the user's `extra` file on top."""
    present = {plain_name(category.name) for category in categories}
    known = present | {plain_name(category.name) for category in COCO_CATEGORIES}
    built_in = _parse("lexicon.toml", resources.files(__package__).joinpath("lexicon.toml").read_bytes(), known)
    own = _parse(str(extra), storage.read_bytes(extra), known) if extra else {section: {} for section in _SECTIONS}

    def merged(section: str) -> Iterable[tuple[str, str]]:
        return ((key, word) for file in (built_in, own) for key, words in file[section].items() for word in words)

    plurals, words = defaultdict(list), defaultdict(set)
    for term, plural in merged("plurals"):
        plurals[term].append(plural)
    for name, word in merged("words"):
        words[name].add(word)
    senses = _senses(built_in)
    for name in built_in["names"]:
        if Sense(name) not in senses[name]:
            senses[name].insert(0, Sense(name))
    lexicon = Lexicon(
        senses,
        frozenset(term for file in (built_in, own) for terms in file["groups"] for term in _split(terms)),
        {word: amount for amount, word in merged("quantities")},
        {word: amount for amount, word in merged("collectives")},
        dict(plurals),
        {wrong: right for right, wrong in merged("spellings")},
        {adjective: noun for noun, adjective in merged("derived")},
        {name: frozenset(words[name]) for name in _LISTS},
    )
    _adopt(lexicon, sorted(present - built_in["names"].keys()), present)
    for category in categories:
        if (name := plain_name(category.name)) not in built_in["names"]:
            for term in _other_forms(category.name, lexicon):
                senses[term] = senses[term] or [Sense(name)]
    for term, found in _senses(own).items():
        senses[term] = found + [sense for sense in senses.get(term, []) if sense not in found]
    for term in (*own["words"].get("ignored", ()), *own["words"].get("others", ())):
        senses.pop(term, None)
    return Lexicon(**{**vars(lexicon), "senses": dict(senses)})


def _senses(file: dict[str, Any]) -> dict[str, list[Sense]]:
    senses = defaultdict(list)
    for section in ("names", "fallbacks"):
        for category, terms in file[section].items():
            for term in terms:
                senses[term].append(Sense(category, section == "fallbacks"))
    for terms, members in file["groups"].items():
        for term in _split(terms):
            senses[term] += [Sense(member) for member in members if Sense(member) not in senses[term]]
    return senses


def _adopt(lexicon: Lexicon, names: list[str], present: set[str]) -> None:
    """Give each category that COCO lacks its name as a term. One named "sofa" or "People" also takes over the words
    of the COCO category that it stands in for, though never another category's name."""
    singulars = {plural: term for term in lexicon.senses for plural in lexicon.plurals_of(term)}
    terms = {name: name if name in lexicon.senses else singulars.get(name, name) for name in names}
    heirs = defaultdict(list)
    for name, term in terms.items():
        meant = [sense.category for sense in lexicon.senses.get(term, []) if not sense.fallback]
        for category in meant if term in lexicon.groups else meant[:1]:
            if category not in present:
                heirs[category].append(name)
    for term, senses in lexicon.senses.items():
        if term not in terms.values():
            inherited = [Sense(name, sense.fallback) for sense in senses for name in heirs[sense.category]]
            senses += dict.fromkeys(inherited)
    for name, term in terms.items():
        lexicon.senses[term] = [Sense(name), *(Sense(s.category, True) for s in lexicon.senses.get(term, []))]


def _other_forms(name: str, lexicon: Lexicon) -> list[str]:
    """How captions may write a category's name: `SafetyVests` is also "safety vest", and "vest"."""
    words = plain_name(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)).split()
    forms = [" ".join(words)]
    if words[-1].isalpha() and len(words[-1]) > 2 and words[0] not in ("no", "not", "non", "without"):
        forms.append(words[-1])
    stems = [(stem, form) for form in forms for stem in (form[:-1], form[:-2], form[:-3] + "y") if len(stem) > 2]
    return [stem for stem, form in stems if form in lexicon.plurals_of(stem)] + forms


def _parse(url: str, data: bytes, categories: set[str]) -> dict[str, dict[str, list[str]]]:
    try:
        document = tomllib.loads(data.decode("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{url}: not valid UTF-8 TOML: {error}") from None
    if (version := document.pop("version", VERSION)) != VERSION:
        raise InputError(f"{url}: its version is {version!r}, not {VERSION}")
    parsed: dict[str, dict[str, list[str]]] = {section: {} for section in _SECTIONS}
    for section, entries in document.items():
        if section not in _SECTIONS or not isinstance(entries, dict):
            raise InputError(f"{url}: {section} is not one of the sections {', '.join(f'[{s}]' for s in _SECTIONS)}")
        for key, value in entries.items():
            texts = [value] if isinstance(value, str) else value
            if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
                raise InputError(f"{url}: {section}.{key} must be words separated by commas")
            name, words = plain_name(key), [word for text in texts for word in _split(text)]
            for category in {"names": [name], "fallbacks": [name], "groups": words}.get(section, []):
                if category not in categories:  # No error: one file may serve several datasets.
                    hint = "".join(f". Is it {near!r}?" for near in get_close_matches(category, categories, 1))
                    warnings.warn(f"{url}: {section}.{key}: no category is named {category!r}{hint}", stacklevel=1)
            if section == "words" and name not in _LISTS:
                raise InputError(f"{url}: words.{key} is not one of {', '.join(_LISTS)}")
            amounts = {"quantities": ("few", "many", "same"), "collectives": ("few", "many")}.get(section)
            if amounts and not name.isdecimal() and name not in amounts:
                raise InputError(f"{url}: {section}.{key} is neither a number nor one of {', '.join(amounts)}")
            parsed[section][name] = words
    return parsed


def _split(text: str) -> list[str]:
    return [word for part in text.split(",") if (word := plain_name(part))]
