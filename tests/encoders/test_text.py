import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from tokenizers import Tokenizer

from wordsight.encoders.runtime import converted
from wordsight.encoders.text import TextEncoder, text_encoder
from wordsight.encoders.tokens import batches
from wordsight.encoders.vocabulary import from_excerpt, tokenize
from wordsight.encoders.weights import model_folder, revision
from wordsight.settings import Settings

TEXTS = [
    "A man is playing a guitar.",
    "Un perro corre por la playa mientras su dueña lo mira desde lejos.",
    "Čovjek svira gitaru",
    "猫が窓辺で寝ている。",
    "?!",
    "🙂",
    "  spaces   and\ttabs ",
]


@pytest.fixture(scope="module")
def encoder():
    return text_encoder(Settings().text_encoder, Settings())


@pytest.fixture(scope="module")
def prepared():
    model = Settings().text_encoder
    folder = converted("sentence", model, revision(model, Settings()), Settings())
    return folder, Tokenizer.from_file(str(folder / "tokenizer.json"))


def test_sentences_and_tokens_match_sentence_transformers(encoder, settings, cosines):
    from sentence_transformers import SentenceTransformer

    reference = SentenceTransformer(str(model_folder(settings.text_encoder, settings)), device="cpu")
    assert cosines(encoder.encode(TEXTS), reference.encode(TEXTS)).min() > 0.999
    expected = reference.encode(TEXTS, output_value="token_embeddings")
    for encoded, tokens in zip(encoder.encode_tokens(TEXTS), expected, strict=True):
        assert cosines(encoded.tokens, tokens[1:-1]).min() > 0.99


def test_a_model_keeps_its_own_prompt_pooling_dense_layer_and_window(tmp_path, cosines):
    import torch
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Dense, Pooling, Transformer
    from transformers import BertConfig, BertModel, BertTokenizer

    torch.manual_seed(0)
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "query", ":", "red", "green", "car", "tree"]
    BertTokenizer(vocab={word: index for index, word in enumerate(words)}).save_pretrained(tmp_path / "bert")
    sizes = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    BertModel(BertConfig(vocab_size=len(words), initializer_range=0.3, **sizes)).save_pretrained(tmp_path / "bert")
    modules = [
        Transformer(str(tmp_path / "bert"), max_seq_length=8),
        Pooling(16, ("max", "mean"), include_prompt=False),
        Dense(32, 6),
    ]
    reference = SentenceTransformer(modules=modules, prompts={"q": "query: "}, default_prompt_name="q", device="cpu")
    reference.save(str(tmp_path / "own"), create_model_card=False)

    encoder = text_encoder(str(tmp_path / "own"), Settings(model_cache=tmp_path / "cache"))
    texts = ["red car", "green tree red car", "tree"]
    assert cosines(encoder.encode(texts), reference.encode(texts)).min() > 0.999
    long = "red car red car green tree green tree"
    halves = reference.encode(["red car red car", "green tree green tree"], normalize_embeddings=True)
    (encoded,) = encoder.encode_tokens([long])
    assert cosines(encoded.vector, halves.mean(0)) > 0.999
    assert [long[start:end] for start, end in encoded.offsets] == long.split()


def test_the_end_of_a_long_text_counts(encoder):
    start = "The weather was mild and nothing happened. " * 20
    texts = [start + "A volcano erupted near Naples. " * 10, start + "She baked a cake. " * 10, "volcano"]
    volcano, cake, probe = encoder.encode_tokens(texts)
    assert volcano.vector @ probe.vector > cake.vector @ probe.vector + 0.1
    assert volcano.offsets[-1, 1] == len(texts[0].rstrip())
    assert len(volcano.tokens) == len(volcano.offsets) > 128


def test_batch_mates_and_other_threads_change_nothing(encoder, cosines):
    with ThreadPoolExecutor(4) as threads:
        alone = np.concatenate(list(threads.map(lambda text: encoder.encode([text]), TEXTS)))
    assert cosines(encoder.encode(TEXTS), alone).min() > 0.9995


def test_nothing_to_encode(encoder):
    assert encoder.encode([]).shape == (0, encoder.dim)
    (erased,) = encoder.encode_tokens(["\u200b"])
    assert (len(erased.tokens), erased.offsets.shape) == (0, (0, 2))
    assert np.linalg.norm(erased.vector) == pytest.approx(1)


@given(st.lists(st.integers(0, 200)), st.integers(1, 8))
def test_batches_hold_each_text_once_and_little_padding(lengths, streams):
    made = list(batches(lengths, 1024, streams))
    assert sorted(index for batch in made for index in batch) == list(range(len(lengths)))
    for batch in made:
        own = [lengths[index] for index in batch]
        assert own[0] == max(own)
        assert own[0] * len(own) <= min(sum(own) + 64, 1024 + own[0])


@given(st.lists(st.text(max_size=30) | st.sampled_from(TEXTS), min_size=1, max_size=3))
@example(["a\0b ﬁn ＡＢＣ e\u0301 \U0010fffd\U0010fffdx", "Donaudampfschifffahrtsgesellschaft", ""])
def test_an_excerpt_of_the_vocabulary_tokenizes_like_the_whole(prepared, texts):
    folder, whole = prepared
    assert from_excerpt(folder, texts) == tokenize(whole, texts)


@pytest.mark.parametrize("text", ["a </s> b", "<unk>", "x<mask>", "＜s＞"])
def test_an_excerpt_declines_special_tokens(prepared, text):
    assert from_excerpt(prepared[0], [text]) is None


def test_a_warm_start_is_silent_and_needs_no_torch_hub_or_telemetry(prepared, settings, tmp_path):
    script = (
        "import sys; from wordsight.encoders.text import text_encoder; from wordsight.settings import Settings;"
        "text_encoder(Settings().text_encoder, Settings()).encode(['a dog']);"
        "print(*(name for name, module in sys.modules.items() if module))"
    )
    (home := tmp_path / "user").mkdir()
    variables = {"HOME": str(home), "WORDSIGHT_MODEL_CACHE": str(settings.model_cache), "WORDSIGHT_DEVICE": "cpu"}
    ran = subprocess.run([sys.executable, "-c", script], env=variables, capture_output=True, text=True)
    assert (ran.returncode, ran.stderr) == (0, "")
    assert not {"torch", "transformers", "timm", "huggingface_hub", "openvino_telemetry"} & set(ran.stdout.split())
    assert not list(home.iterdir())


def test_a_prompt_replaces_the_models_own_and_is_no_part_of_the_text(encoder, cosines):
    (prompted,) = TextEncoder(encoder.network, "query: ").encode_tokens(["red car"])
    assert cosines(prompted.vector, encoder.encode(["query: red car"])[0]) > 0.999
    assert ["red car"[start:end].strip() for start, end in prompted.offsets] == ["red", "car"]


def test_a_static_embedding_model_is_an_encoder(tmp_path, cosines):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding
    from tokenizers import Tokenizer, models, pre_tokenizers

    tokenizer = Tokenizer(models.WordLevel({"[UNK]": 0, "red": 1, "green": 2, "car": 3, "tree": 4}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    table = np.random.default_rng(0).normal(size=(5, 16)).astype(np.float32)
    reference = SentenceTransformer(modules=[StaticEmbedding(tokenizer, table)], device="cpu")
    reference.save(str(tmp_path / "static"), create_model_card=False)

    encoder = text_encoder(str(tmp_path / "static"), Settings(model_cache=tmp_path / "cache"))
    texts = ["red car", "green tree red car", "tree"]
    assert cosines(encoder.encode(texts), reference.encode(texts)).min() > 0.999
    (encoded,) = encoder.encode_tokens(["red bus"])
    assert cosines(encoded.tokens, table[[1, 0]]).min() > 0.999
    assert encoded.unknown.tolist() == [False, True]
