"""From a similarity model's name to what scores with it. Loads no model."""

from functools import lru_cache
from typing import NamedTuple

from wordsight.errors import BadInput
from wordsight.similarity.methods import paper, recipes
from wordsight.similarity.methods.recipes import Recipe
from wordsight.store import models
from wordsight.store.models import Trained
from wordsight.store.store import Store

BUILT_IN = (*recipes.BUILT_IN, *paper.MODELS)


class Chosen(NamedTuple):
    name: str
    """A built-in model's name, or `name@number`."""
    pinned: str
    version: str
    recipe: Recipe | None
    """None for the paper's models."""
    trained: Trained | None = None

    @property
    def reads_words(self) -> bool:
        return self.recipe is None or self.recipe.sees

    def sentence_encoder(self) -> recipes.View:
        if self.recipe is None:
            raise BadInput(f"model: {self.name} has no sentence vectors. Use default, accurate or a trained model.")
        return self.recipe.views[0]


def choose(store: Store, reference: str) -> Chosen:
    model = models.resolve(store, "similarity", reference, BUILT_IN)
    if isinstance(model, Trained):
        return Chosen(model.reference, model.reference, model.digest[:12], _recorded(model), model)
    return _built_in(store, model)


@lru_cache(maxsize=64)
def _built_in(store: Store, name: str) -> Chosen:
    """Kept, since finding an encoder's revision looks at the disk."""
    recipe = recipes.built_in("default" if name in paper.MODELS else name, store.settings)
    return Chosen(name, models.pinned(name), recipe.version, None if name in paper.MODELS else recipe)


@lru_cache(maxsize=64)
def _recorded(model: Trained) -> Recipe:
    return Recipe.model_validate(model.record["recipe"])
