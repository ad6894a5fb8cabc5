"""The paper's scorers. Each multiplies the recogniser's score by a probability of its own."""

from collections.abc import Sequence

import numpy as np

from wordsight.encoders.arrays import Floats, unit
from wordsight.rerank.methods.belief import revised
from wordsight.rerank.methods.combined import Network, Shares
from wordsight.rerank.methods.context import Case, labels
from wordsight.rerank.methods.language import language
from wordsight.rerank.methods.listwise import Array
from wordsight.rerank.methods.text import key
from wordsight.rerank.schemas import Context
from wordsight.rerank.senses import StoreSenses
from wordsight.words import vectors

# The formula needs a P(c) for a caption, and for a label without a score.
_UNSCORED = 0.5


def unigram(cases: Sequence[Case]) -> list[Shares]:
    return [{"recogniser": case.readings.log_scores, "language": _log_priors(case)} for case in cases]


def belief_revision(cases: Sequence[Case], senses: StoreSenses, *, caption: bool) -> list[Shares]:
    """Over word vectors of the objects and places, or over the sentence vector of the caption."""
    terms = [
        dict.fromkeys(filter(None, [context.caption]), _UNSCORED) if caption else labels(context, _UNSCORED)
        for context in _contexts(cases, senses)
    ]
    results = unigram(cases)
    for lang in {case.lang for case in cases}:
        own = [index for index, case in enumerate(cases) if case.lang == lang and terms[index]]
        keys = {index: [key(text) for text in cases[index].readings.texts] for index in own}
        words, named = [word for at in own for word in keys[at]], [term for at in own for term in terms[at]]
        of_word, of_term = _vectors(senses, lang, words, named, imported=not caption)
        for index in own:
            similarities = [
                [
                    float(of_word[word] @ of_term[term]) if word in of_word and term in of_term else 0.0
                    for term in terms[index]
                ]
                for word in keys[index]
            ]
            prior = results[index]["language"]
            results[index]["context"] = (
                revised(prior, np.array(similarities), np.array([*terms[index].values()])) - prior
            )
    return results


def relatedness(cases: Sequence[Case], senses: StoreSenses, network: Network, *, lexicon: bool) -> list[Shares]:
    """FDCLSTM, and with `lexicon` the unigram model as well."""
    results: list[Shares] = unigram(cases) if lexicon else [{"recogniser": case.readings.log_scores} for case in cases]
    asked = [(context, case.readings.texts) for context, case in zip(_contexts(cases, senses), cases, strict=True)]
    for shares, logits in zip(results, network(asked), strict=True):
        shares["relatedness"] = -np.logaddexp(0, -logits)
    return results


def _log_priors(case: Case) -> Array:
    return np.array([language(case.lang).log_probability(text) for text in case.readings.texts])


def _contexts(cases: Sequence[Case], senses: StoreSenses) -> list[Context]:
    unseen = [case.image for case in cases if case.image and not case.context and len(case.readings.texts) > 1]
    sights = senses.sights(list(dict.fromkeys(unseen)))
    return [case.context or (sights[case.image].context if case.image in sights else Context()) for case in cases]


def _vectors(
    senses: StoreSenses, lang: str, words: list[str], terms: list[str], *, imported: bool
) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """Unit vectors of the known words and terms: imported ones if the language has them, or else the encoder's."""
    spaces = vectors.spaces(senses.store) if imported else {}
    if lang not in spaces:
        known = [word for word in words if any(map(language(lang).zipf, word.split()))]
        found = {text: unit(vector) for text, vector in senses.word_vectors([*known, *terms]).items()}
        return {word: found[word] for word in known}, {term: found[term] for term in terms}

    def means(texts: list[str], space: vectors.Space) -> dict[str, Floats]:
        found = vectors.get(senses.store, space, list({part for text in texts for part in text.split()}))
        held = {text: [found[part] for part in text.split() if part in found] for text in texts}
        return {text: unit(np.mean(rows, axis=0)) for text, rows in held.items() if rows}

    # Extracted labels are English, so English vectors serve them once the two languages are aligned.
    aligned = "en" in spaces and spaces["en"].id == spaces[lang].id
    return means(words, spaces[lang]), means(terms, spaces[lang]) | (means(terms, spaces["en"]) if aligned else {})
