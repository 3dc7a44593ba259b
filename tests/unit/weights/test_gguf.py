import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.weights.gguf import choose_gguf

SHARDS = ["Q8_0/m-Q8_0-00001-of-00002.gguf", "Q8_0/m-Q8_0-00002-of-00002.gguf"]
NAMES = [
    *("README.md", "m-Q4_K_M.gguf", "m-IQ4_K_M.gguf", "m-UD-Q4_K_XL.gguf", "m-Q6_K.gguf", "m-UD-Q6_K.gguf"),
    *("m-BF16.gguf", "m.F16.gguf", "mmproj-BF16.gguf", "mmproj-F16.gguf", "mmproj-F32.gguf", "mtp-m-Q8_0.gguf"),
    *SHARDS,
]


@pytest.mark.parametrize(
    ("quant", "files"),
    [
        ("Q4_K_M", ["m-Q4_K_M.gguf"]),
        ("q6_k", ["m-Q6_K.gguf"]),
        ("Q4_K_XL", ["m-UD-Q4_K_XL.gguf"]),
        ("F16", ["m.F16.gguf"]),
        ("Q8_0", SHARDS),
        ("m-Q8_0-00001-of-00002.gguf", SHARDS),
    ],
)
def test_one_quantisation_comes_with_its_shards_and_one_projector(quant, files):
    chosen = choose_gguf("org/m", quant, NAMES)
    assert chosen == [*files, "mmproj-F16.gguf"] == choose_gguf("org/m", quant, chosen)


@pytest.mark.parametrize(
    ("quant", "names", "message"),
    [
        ("Q5_K_M", NAMES, "no file for Q5_K_M. Name one of these after a colon: Q8_0, BF16"),
        ("Q4_0", ["a-Q4_0.gguf", "b-Q4_0.gguf"], "several files for Q4_0.*a-Q4_0.gguf, b-Q4_0.gguf"),
        ("Q8_0", SHARDS[:1], "1 of the 2 shards"),
        ("Q4_0", ["model.safetensors"], "no GGUF file"),
    ],
)
def test_a_choice_that_is_not_one_model_is_refused(quant, names, message):
    with pytest.raises(SparkedgeError, match=message):
        choose_gguf("org/m", quant, names)
