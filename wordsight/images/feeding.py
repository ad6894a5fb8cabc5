"""How a job gets pixels to its networks: from the decode that checked each photo, or else decoded in the pool."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from wordsight.encoders.decoding import Pixels, frame_all
from wordsight.encoders.extract import expected_framings, load_networks
from wordsight.encoders.pixels import Framing
from wordsight.errors import BadInput
from wordsight.images import extraction, handover
from wordsight.jobs.dispatch import count_chunks
from wordsight.jobs.kind import Queue
from wordsight.jobs.run import Run
from wordsight.jobs.task import Task
from wordsight.shared_memory import IS_AVAILABLE, shared_memory
from wordsight.store import images
from wordsight.store.versions import Version


def framings_ahead(run: Run, wanted: Sequence[Version], queue: Queue | None = None) -> list[Framing]:
    """What to frame photos to as they are checked, when the job's chunks in `queue`, or in any, come before them.

    Nothing, where the pixels would not reach the networks: on another machine, or behind too long a queue.
    """
    if not (IS_AVAILABLE and "extract" in run.queues):
        return []
    framings = expected_framings(extraction.network_specs(run.store, wanted), run.settings)
    size = extraction.IMAGES_AT_ONCE * sum(3 * framing.width * framing.height for framing in framings)
    fits = size and size * count_chunks(run.store, run.job_id, queue) <= shared_memory().buffer_bytes * 3 / 4
    return framings if fits else []


def load_networks_early(run: Run, wanted: Sequence[Version]) -> None:
    """Load them while the first photos are fetched. The extracting step does it again if it fails, and reports that."""
    specs = extraction.network_specs(run.store, wanted)
    if "extract" in run.queues and not run.settings.redis_url and expected_framings(specs, run.settings):
        run.enter_context(ThreadPoolExecutor(1)).submit(load_networks, specs, run.settings)


def pixels_of(
    run: Run, tickets: Mapping[str, handover.Tickets], ids: Sequence[str], framings: Sequence[Framing]
) -> Iterator[Pixels]:
    ready = {image_id: handover.take(framings, tickets[image_id]) for image_id in ids if image_id in tickets}
    others = _decoded(run, [image_id for image_id in ids if not ready.get(image_id)], framings)
    return (ready.get(image_id) or next(others) for image_id in ids)


def _decoded(run: Run, ids: list[str], framings: Sequence[Framing]) -> Iterator[Pixels]:
    if not run.pool:
        yield from extraction.decode_stored(run.store, ids, framings)
        return
    results = run.spread(_decode_stored, framings, images.locate(run.store, ids))
    for image_id, result in zip(ids, results, strict=True):
        if isinstance(result, BadInput):
            yield result
        else:
            yield handover.take(framings, result) or next(extraction.decode_stored(run.store, [image_id], framings))


def _decode_stored(
    task: Task, framings: Sequence[Framing], places: list[images.Place]
) -> list[handover.Tickets | BadInput]:
    results = frame_all(images.read_places(task.store, places), framings, task.settings)
    return [pixels if isinstance(pixels, BadInput) else handover.put(framings, pixels) for pixels in results]
