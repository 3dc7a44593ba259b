"""What follows from an image's entry point, version and flags. The probe itself is tested under integration."""

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.engines.vllm import VLLM
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.image.images import Image
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.image.pairs import pair_warnings

NGC = ("/opt/nvidia/nvidia_entrypoint.sh",)
WRAPPER = ("/bin/bash", "-c", 'source /etc/profile && exec "$@"', "--")


@pytest.mark.parametrize(
    ("entrypoint", "command", "wrapper"),
    [
        ((), ["vllm", "serve"], ()),
        (NGC, ["vllm", "serve"], NGC),
        (WRAPPER, ["vllm", "serve"], WRAPPER),
        (("bash", "/entry.sh"), ["vllm", "serve"], ("bash", "/entry.sh")),
        (("vllm", "serve"), [], ()),
        (("tini", "--", "/opt/venv/bin/vllm", "serve"), [], ()),
        (("vllm",), ["serve"], ()),
        (("python3", "-m", "vllm.entrypoints.openai.api_server"), ["--model"], ()),
    ],
)
def test_the_command_suits_the_entry_point(entrypoint, command, wrapper):
    image = Image("x", "sha256:0", entrypoint)
    assert (image.command_for(VLLM), image.wrapper) == (command, wrapper)


@pytest.mark.parametrize("entrypoint", [("/bin/bash",), ("bash", "-lc"), ("/bin/sh", "-c", "vllm serve $MODEL")])
def test_an_entry_point_that_drops_arguments_is_refused(entrypoint):
    with pytest.raises(SparkedgeError, match="ENTRYPOINT"):
        _ = Image("x", "sha256:0", entrypoint).command_for(VLLM)


@pytest.mark.parametrize(
    ("version", "flags", "declared", "vllm_args", "expected"),
    [
        ("0.21.0", {}, {"quant_method": "mxfp4"}, {}, "MXFP4"),
        ("0.21.0", {}, None, {"quantization": "mxfp4"}, "MXFP4"),
        ("0.1.dev1+g4f3c2", {"--mxfp4-layers": "--mxfp4-layers"}, {"quant_method": "mxfp4"}, {}, None),
        ("0.21.0", {}, {"quant_method": "fp8"}, {}, None),
        ("0.21.0", {}, {"quant_method": "modelopt", "quant_algo": "NVFP4"}, {}, "NVFP4"),
        ("0.26.0", {}, {"quant_method": "modelopt", "quant_algo": "NVFP4"}, {}, None),
        ("0.1.dev1+g4f3c2", {}, {"format": "nvfp4-pack-quantized"}, {}, None),
    ],
)
def test_known_bad_pairs_are_warned_of(version, flags, declared, vllm_args, expected):
    warnings = pair_warnings(version, flags, {"quantization_config": declared}, vllm_args)
    assert [expected in warning for warning in warnings] == ([True] if expected else [])
