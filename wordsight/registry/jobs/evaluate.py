"""`evaluate`: compare models of one task on files with known answers."""

from typing import Annotated, Any

from pydantic import Field, RootModel

from wordsight.jobs.kind import Kind
from wordsight.jobs.run import Run
from wordsight.reading import evaluation as reading
from wordsight.rerank import evaluation as rerank
from wordsight.similarity import evaluation as similarity

EvaluateParams = RootModel[Annotated[similarity.Params | rerank.Params | reading.Params, Field(discriminator="task")]]


def evaluate(run: Run, params: EvaluateParams) -> dict[str, Any]:
    task = params.root
    if isinstance(task, reading.Params):
        return reading.evaluate(run, task)
    return similarity.evaluate(run, task) if isinstance(task, similarity.Params) else rerank.evaluate(run, task)


KIND = Kind(EvaluateParams, finish=evaluate, finish_queue="train")
