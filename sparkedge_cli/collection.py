"""What the command takes from the collection that is installed with it."""

from pathlib import Path

from ansible_collections.sparkedge.inference.plugins.module_utils._edge.clients import shapes
from ansible_collections.sparkedge.inference.plugins.module_utils._edge.clients.settings import KEY, first_choice
from ansible_collections.sparkedge.inference.plugins.module_utils._edge.site.network import is_address
from ansible_collections.sparkedge.inference.plugins.module_utils._edge.site.settings import FIRST_CLIENT
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.coerce import suggest
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.files import write_atomic
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.flags import GB10_GIB
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.paths import CONFIG
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.tools.watch import link, recording, screen
from ansible_collections.sparkedge.inference.plugins.plugin_utils._recipes.files import LARGEST_FILE
from ansible_collections.sparkedge.inference.plugins.plugin_utils._recipes.sources import parse_repo, split_quant
from ansible_collections.sparkedge.inference.plugins.plugin_utils._settings import profiles
from ansible_collections.sparkedge.inference.plugins.plugin_utils._settings.models import resolve_models

__all__ = [
    "CONFIG",
    "FIRST_CLIENT",
    "GB10_GIB",
    "KEY",
    "LARGEST_FILE",
    "SparkedgeError",
    "first_choice",
    "is_address",
    "link",
    "parse_repo",
    "profiles",
    "recording",
    "resolve_models",
    "screen",
    "shapes",
    "split_quant",
    "suggest",
    "write_atomic",
]

ROOT = next(path.parent for path in Path(profiles.__file__).parents if path.name == "ansible_collections")
DEFAULT_PROFILE = "qwen3.6-35b-a3b-nvfp4"
