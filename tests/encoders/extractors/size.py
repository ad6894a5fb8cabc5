"""An extractor with no network, JSON values and a spec field of its own."""

from wordsight.encoders.extractor import ExtractorSpec
from wordsight.formats.images import probe
from wordsight.images.extraction import FileExtractor


class SizeSpec(ExtractorSpec):
    unit: int


def extract(store, spec, data):
    width, height, _ = probe(data, store.settings)
    return {"width": width // spec.unit, "height": height // spec.unit}


EXTRACTOR = FileExtractor(
    features=("size",),
    configure=lambda name, _settings: SizeSpec(name=name, method="size", model="none", revision="1", unit=10),
    spec_type=SizeSpec,
    output="json",
    parquet_type=lambda arrow: arrow.struct([("width", arrow.int32()), ("height", arrow.int32())]),
    extract=extract,
)
