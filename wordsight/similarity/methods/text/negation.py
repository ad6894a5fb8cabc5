"""Whether one text denies what the other affirms, from each language's negating words."""

from collections.abc import Collection
from functools import cache
from itertools import product
from typing import NamedTuple

import regex

from wordsight.similarity.methods.text.languages import Languages
from wordsight.similarity.methods.text.wording import spelling_distance

_SLAVIC = r"ne|nije\w*|nis[aimut]\w*|nem[ao]\w*|neć\w+|nikad\w*|ništa|nitko|niko|bez"
_NORDIC = r"ikke|inte|ej|ingen|intet|inget|inga|ingenting|aldri|aldrig|uden|uten|utan"
_MALAY = r"tidak\w*|tak|bukan\w*|belum|jangan\w*|tanpa|tiada|n?gak|enggak"
_NEGATORS = {
    "ar": r"[وف]?(?:لا|لم|لن|ليس\w{0,2}|لست\w{0,2}|بدون|بلا|غير|عدم)",
    "bg": r"не|няма\w*|никога|нищо|никой|без",
    "bn": r"না|নয়|নয়|নেই|নই|ছাড়া|\w+(?:ে|য়)নি",
    "ca": r"no|mai|ningú|sense|tampoc",
    "cs": r"ne(?!bo\b|ž\b|j[^sdem]|děl[eií]\b|mocn|be\b|t|rv)\w*|nikdy|nic|nikdo|žádn\w+|bez",
    "da": _NORDIC,
    "de": r"nicht|nichts|kein\w*|nie|niemals|niemand\w*|nirgend\w*|ohne|weder",
    "el": r"δεν?|μην?|όχι|ποτέ|κανένας|κανείς|καμία|τίποτα|χωρίσ|ούτε",
    "en": r"not(?! only)|no(?!\.? ?\d)|\w+n't|cannot|(?:do|does|did|is|was|are|ca|wo|has)nt|never|nobody|nothing|none"
    r"|nowhere|neither|without|unable",
    "es": r"no(?! s[oó]lo| obstante)|nunca|jamás|nadie|ning[uú]n\w*|sin(?! embargo)|tampoco|ni",
    "fa": r"نه|نمی\w*|نیست\w*|ندار\w*|نبود\w*|نشد\w*|نکرد\w*|نکن\w*|نخواه\w*|نباید|هرگز|هیچ\w*|بدون",
    "fi": r"ei|en|et|emme|ette|eivät|eikä|eikö|ettei|älä|älkää|ilman",
    "fr": r"ne|n(?=')|pas|jamais|rien|aucun\w*|sans|non|ni",
    "he": r"[וש]?(?:לא|אין|אינ\w{1,2}|ללא|בלי)",
    "hi": r"नहीं|नही|न|मत|बिना",
    "hr": _SLAVIC,
    "hu": r"nem|ne|sem|nincs\w*|sincs\w*|soha\w*|semmi\w*|senki\w*|nélkül\w*",
    "id": _MALAY,
    "it": r"non(?! solo)|no|nessun\w*|niente|nulla|senza|né|neanche|nemmeno",
    "ja": r"\w*?(?:(?<![少危])な(?:い|かっ|く)|ません|無[いくし]|なし|[らわかさせれえ]ず)\w*",
    "ko": r"안|안[돼됐되된됩됨와왔옴해했함]\w*|못\w*|\w*(?:않|없|아니|아닙|아닌|마세요|마십시오)\w*",
    "lt": r"ne(?!s\b|t\b)\w*|nėra|niek\w+|be",
    "lv": r"ne(?!dēļ)\w*|nav|bez",
    "ms": _MALAY,
    "nl": r"niet|niets|geen|nooit|niemand|nergens|zonder",
    "no": _NORDIC,
    "pl": r"nie|nigdy|nic|nikt|żad\w+|bez|brak",
    "pt": r"não|nao|nunca|jamais|ninguém|nenhum\w*|sem|nem",
    "ro": r"nu|n(?=-)|nici\w*|nimic|nimeni|fără",
    "ru": r"не|нет|ни|никогда|ничего|никто|нельзя|без",
    "sk": r"nie|ne(?!ž\b|deľ|mocn|b[eo]\b|t|rv)\w+|nikdy|nič|nikto|žiad[ne]\w+|bez",
    "sl": r"ne|ni|nis\w+|nima\w*|nikoli|nič|nihče|brez",
    "sv": _NORDIC,
    "tl": r"hindi|di|wala\w*|huwag|ayaw",
    "tr": r"değil\w*|yok\w*|asla|hiç\w*"
    r"|\w{2,}m(?:[ıiuü]yor|[ae](?:z(?!e)|d[ıi]|m[ıi]ş|y[ae]c[ae][kğ]|y[ıi]n|m[ae]l))\w*",
    "uk": r"не|ні|немає?|ніколи|нічого|ніхто|без",
    "ur": r"نہیں|نہ|مت|بغیر",
    "vi": r"không(?! khí| gian)|chưa|chẳng|đừng",
    "zh": r"\w*?(?:不(?![同错錯少久过過断斷仅僅但管])|[没沒]|[无無](?![线線论論])|未(?![来來])|勿|并非|並非)\w*",
}
"""Patterns for whole words in lower case."""
_IMPLIED = regex.compile(
    r"\b(?:(?:un(?!der|i|t[ei])|dis(?!t|c[ou]|p))\w{4,}|i[nmlr]\w*(?:bles?|bil[ei]|valid|correct|legal|active)|non\w*"
    r"|\w*(?:less|free|frei|vrij|s[ıü]z)|nor|nada|mai|ما|out of|fail\w*|lack\w*|refus\w+|den[yi]\w*|hardly|barely)\b"
)
"""Words that may say the same as a negation: "unsafe", "sugar-free", "fails to"."""
_IMPLIED_WEIGHT = 0.5
_CLAUSE = regex.compile(r"[^.,;:!?。，、；！？،]+(?:\. ?\d[^.,;:!?]*)?")
_SENTENCE_END = regex.compile(r"[.!?] |[。！？]")
_BUT = frozenset({"but", "because", "pero", "porque", "aber", "weil", "mais", "ma", "mas", "maar", "ale", "но"})
_SAME_CLAUSE = 0.35
"""The most `spelling_distance` between two wordings of one clause."""
_NEAR_COPY = 0.2
_RELATED_CLAUSE = 0.45
_MOST_COMPARISONS = 400


class Negations(NamedTuple):
    """Counts of clauses, since many languages negate one with several words."""

    certain: int
    possible: int
    """Those too that are negated in another language that the text may be in."""
    implied: frozenset[str]
    text: str
    """In lower case."""
    languages: Languages


def negations(text: str, languages: Languages) -> Negations:
    text = text.casefold()
    own, *others = (_NEGATORS.get(lang) for lang in languages.likely)
    certain = possible = 0
    for clause in _CLAUSE.findall(text):
        if _has(own, clause):
            certain += 1
        elif any(_has(other, clause) for other in others) or not (own and (languages.is_known or clause.isascii())):
            possible += 1
    return Negations(certain, certain + possible, frozenset(_IMPLIED.findall(text)), text, languages)


def negation_distance(first: Negations, second: Negations, conjunctions: Collection[str], same_language: bool) -> float:
    """1 if only one text is negated, or only one wording of a clause or sentence that both have."""
    distance = _surplus(first, second)
    if distance == 1 or not (first.possible or second.possible):
        return distance
    if same_language:
        ours, theirs = (_short_clauses(own.text, conjunctions) for own in (first, second))
        return max(distance, _denial(first, ours, second, theirs), _denial(second, theirs, first, ours))
    # A translation keeps the order of its sentences.
    sentences = [_SENTENCE_END.split(own.text.rstrip("。！？")) for own in (first, second)]
    if not distance or len(sentences[0]) != len(sentences[1]):
        return distance
    return max(
        _surplus(negations(one, first.languages), negations(other, second.languages))
        for one, other in zip(*sentences, strict=True)
    )


def _surplus(first: Negations, second: Negations) -> float:
    """1 if only one is negated. If both are, a difference in their counts is weaker evidence, and weighs less."""
    fewer, more = sorted((first, second), key=lambda own: own.certain)
    surplus = max(more.certain - fewer.possible, 0) / max(more.certain, 1) ** 2
    return surplus * (_IMPLIED_WEIGHT if fewer.implied - more.implied else 1)


def _short_clauses(text: str, conjunctions: Collection[str]) -> set[str]:
    """Cut at "and" and "but" as well as at punctuation."""
    marked = " ".join("," if word in conjunctions or word in _BUT else word for word in text.split())
    return {clause.strip() for clause in _CLAUSE.findall(marked)} - {""}


def _denial(denying: Negations, ours: set[str], other: Negations, theirs: set[str]) -> float:
    """Whether a negated clause of `ours` and one of `theirs` that is not negated are each other's closest."""
    ours, theirs = ours - theirs, theirs - ours
    if not 0 < len(ours) * len(theirs) <= _MOST_COMPARISONS:
        return 0.0
    # One of their negations that has no counterpart of its own may be ours, in a sentence that is cut elsewhere.
    # Then only a near copy of our clause counts.
    counterparts = {
        _closest(clause, ours): min(spelling_distance(clause, candidate) for candidate in ours)
        for clause in theirs
        if denying.certain <= other.certain and _has(_NEGATORS.get(other.languages.likely[0]), clause)
    }
    may_have_moved = any(apart > _RELATED_CLAUSE for apart in counterparts.values())
    answered = {clause for clause, apart in counterparts.items() if apart <= _RELATED_CLAUSE}
    is_guessed = denying.languages.is_known or denying.text.isascii()
    found = 0.0
    for clause, lang in product(ours - answered, denying.languages.likely[:1] if is_guessed else _NEGATORS):
        if not _has(_NEGATORS.get(lang), clause):
            continue
        closest = _closest(clause, theirs)
        rest = " ".join(_compiled(_NEGATORS[lang]).sub("", clause).split())
        apart = min(spelling_distance(clause, closest), spelling_distance(rest, closest))
        is_near_copy = apart <= _NEAR_COPY and len(rest.split()) <= len(closest.split())
        if (
            (is_near_copy if may_have_moved else apart <= _SAME_CLAUSE)
            and _closest(closest, ours) == clause
            and not any(_has(_NEGATORS.get(own), closest) for own in (lang, *other.languages.likely))
        ):
            is_implied = set(_IMPLIED.findall(closest)) - set(_IMPLIED.findall(clause))
            found = max(found, _IMPLIED_WEIGHT if is_implied else 1.0)
    return found


def _closest(clause: str, candidates: set[str]) -> str:
    return min(candidates, key=lambda candidate: (spelling_distance(clause, candidate), candidate))


def _has(words: str | None, clause: str) -> bool:
    return words is not None and bool(_compiled(words).search(clause))


@cache
def _compiled(words: str) -> regex.Pattern[str]:
    return regex.compile(rf"\b(?:{words})\b")
