"""What a model can be for. All that differs from one task to the next is in this table."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from ..http import Endpoint
from .answers import ask_chat, ask_embedding
from .samples import DOCUMENTS, QUERY, RECORDING, ask_ranking, ask_transcript

REALTIME = "/v1/realtime"  # a WebSocket, whose query names the model


@dataclass(frozen=True)
class Task:
    name: str
    spellings: tuple[str, ...]  # other words that people type for it
    routes: tuple[str, ...]  # what the edge forwards; the first takes `request`
    request: Mapping[str, object]  # the plainest one, without its model
    proof: str  # a pattern that only a whole answer to it holds
    ask: Callable[[Endpoint, str], str]  # for the gate and the status
    probe: tuple[str, Mapping[str, object]]  # the route and body of the cheapest sign of life
    benchmark: tuple[str, ...]  # flags of `vllm bench serve`
    generates: bool = False  # whether it continues a prompt, token by token
    concurrency: int | None = None  # sizes an entry that says nothing of its size

    @property
    def route(self) -> str:
        return self.routes[0]

    def greeting(self, model: str) -> dict[str, object]:
        return {"model": model, **self.request}


GENERATE = Task(
    name="generate",
    spellings=("chat",),
    routes=(
        "/v1/chat/completions",
        "/v1/completions",
        "/v1/responses",
        "/v1/responses/*",
        "/v1/responses/*/cancel",
        "/v1/messages",
        "/v1/messages/count_tokens",
    ),
    request={"messages": [{"role": "user", "content": "Hello"}]},
    proof=r'"finish_reason":\s*"(stop|length|tool_calls)"',
    ask=ask_chat,
    probe=("/v1/completions", {"prompt": "ping", "max_tokens": 1}),
    benchmark=("--backend=openai", "--endpoint=/v1/completions", "--ignore-eos"),
    generates=True,
)
EMBED = Task(
    name="embed",
    spellings=("embedding", "embeddings"),
    routes=("/v1/embeddings", "/pooling"),
    request={"input": "Hello"},
    proof=r'"embedding":\s*\[\s*-?\d',
    ask=ask_embedding,
    probe=("/v1/embeddings", {"input": "ping"}),
    benchmark=("--backend=openai-embeddings", "--endpoint=/v1/embeddings"),
    concurrency=4,
)
RERANK = Task(
    name="rerank",
    spellings=("reranker", "reranking", "score"),
    routes=("/v1/rerank", "/v2/rerank", "/rerank", "/v1/score", "/score", "/classify", "/pooling"),
    request={"query": QUERY, "documents": DOCUMENTS},
    proof=r'"relevance_score":\s*-?\d',
    ask=ask_ranking,
    probe=("/v1/rerank", {"query": "ping", "documents": ["ping"]}),
    benchmark=("--backend=vllm-rerank", "--endpoint=/v1/rerank", "--dataset-name=random-rerank"),
    concurrency=4,
)
TRANSCRIBE = Task(
    name="transcribe",
    spellings=("transcription", "transcriptions", "asr", "stt"),
    routes=("/v1/audio/transcriptions", "/v1/audio/translations", REALTIME),
    request=RECORDING,
    proof=r'"text":\s*"',
    ask=ask_transcript,
    probe=("/v1/audio/transcriptions", RECORDING),
    benchmark=(),  # vLLM's own needs packages that its images lack
    concurrency=4,
)
TASKS = {task.name: task for task in (GENERATE, EMBED, RERANK, TRANSCRIBE)}
