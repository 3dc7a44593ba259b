"""Any container that speaks the OpenAI API. The entry's `command` says how it starts."""

from __future__ import annotations

import re
from collections.abc import Mapping

from ..flags import to_argv
from .kind import LOOPBACK, OWNED, PORT, EngineKind, Launch

PLACEHOLDER = re.compile(r"\{(chat_template|host|model|name|port|projector)\}")


class Other(EngineKind):
    name, title = "other", "an unknown engine"
    limits = (
        f"{EngineKind.limits} Its flags are not checked. If it reports no usage, its tokens are estimated. Unless it "
        "streams or has token counters, an answer that takes longer than spark_vllm_hang_seconds may count as a hang."
    )
    owned = {name: OWNED[name] for name in ("api_key", "hf_token", "HF_TOKEN", "HUGGING_FACE_HUB_TOKEN")}

    def arguments(self, launch: Launch) -> list[str]:
        return [_filled(word, launch) for word in (*launch.words, *to_argv(launch.flags))]

    def variables(self, launch: Launch, own: Mapping[str, str]) -> dict[str, str]:
        return {name: _filled(value, launch) for name, value in own.items()}


def _filled(text: str, launch: Launch) -> str:
    values = {**vars(launch), "host": LOOPBACK, "name": launch.names[0], "port": PORT}
    return PLACEHOLDER.sub(lambda found: str(values[found[1]]), text)


OTHER = Other()
