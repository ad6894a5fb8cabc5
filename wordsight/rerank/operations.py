"""Re-ranking lists of readings."""

from functools import lru_cache
from typing import Any

from wordsight.inference.operations import operation
from wordsight.rerank.methods.context import Case
from wordsight.rerank.methods.readings import Lexicon, readings_of
from wordsight.rerank.schemas import Context, Item
from wordsight.rerank.scorers import ranked, score
from wordsight.rerank.senses import StoreSenses
from wordsight.store.store import Store


@lru_cache(maxsize=4)
def lexicon_of(entries: tuple[str, ...]) -> Lexicon:
    return Lexicon(entries)


def case_of(item: Item, lang: str, lexicon: Lexicon) -> Case:
    context = None if item.context == Context() else item.context
    return Case(readings_of(item, lexicon), item.lang or lang, context, item.image)


def _cost_s(_options: dict[str, Any], _item: dict[str, Any]) -> float:
    return 0.005


@operation(_cost_s)
def rerank_lists(store: Store, options: dict[str, Any], items: list[dict[str, Any]]) -> list[list[dict[str, Any]]]:
    """Each item's candidates, best first. Options: `model`, `lang`, `lexicon`, `explain`, `features`."""
    lexicon = lexicon_of(tuple(options["lexicon"]))
    cases = [case_of(Item.model_validate(item), options["lang"], lexicon) for item in items]
    results = score(options["model"], cases, lexicon, StoreSenses(store, options["features"]))
    return [ranked(case, shares, explain=options["explain"]) for case, shares in zip(cases, results, strict=True)]
