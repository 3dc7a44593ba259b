"""Every error that the edge itself gives, in OpenAI's shape."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence

from .syntax import block

# status: (what nginx calls it, OpenAI's type, code, message)
ERRORS = {
    400: ("400 411 497 501 505", "invalid_request_error", "bad_request", "The request is not valid HTTPS."),
    401: ("401", "authentication_error", "invalid_api_key", "Send a valid key as a Bearer token or in x-api-key."),
    404: ("403 404", "invalid_request_error", "unknown_route", "There is no such route."),
    405: ("405", "invalid_request_error", "method_not_allowed", "The method is not allowed."),
    413: ("413", "invalid_request_error", "request_too_large", "The request body is too large."),
    414: ("414", "invalid_request_error", "url_too_long", "The URL is too long."),
    429: ("429", "rate_limit_error", "rate_limit_exceeded", "This key is over its limit. See Retry-After."),
    431: ("494", "invalid_request_error", "headers_too_large", "The request headers are too large."),
    500: ("500", "server_error", "edge_error", "The edge failed to handle the request."),
    503: ("502 503", "server_error", "engine_unavailable", "The model is not available now. See Retry-After."),
    504: ("504", "server_error", "engine_timeout", "The model did not answer in time."),
}
# Refusals that share a status with one above. name: (status, OpenAI's type, code, message)
REFUSALS = {
    "expired": (401, "authentication_error", "key_expired", "This key has expired. Ask for a new one."),
    "spent": (429, "insufficient_quota", "daily_tokens_spent", "This key has spent its tokens until 00:00 UTC."),
}


def error_pages() -> Iterable[str]:
    for status, (causes, *error) in ERRORS.items():
        unreached = block('if ($upstream_connect_time ~ "-$")', refuse_with("503"))
        yield f"error_page {causes} = /.sparkedge/{status};"
        yield _page(str(status), status, error, unreached if status == 504 else "")
    for name, (status, *error) in REFUSALS.items():
        yield _page(name, status, error)


def refuse_with(page: str) -> str:
    return f"rewrite ^ /.sparkedge/{page} last;"


def _page(name: str, status: int, error: Sequence[str], first: str = "") -> str:
    kind, code, message = error
    body = json.dumps({"error": {"message": message, "type": kind, "param": None, "code": code}})
    return block(f"location = /.sparkedge/{name}", "internal;", first, f"return {status} '{body}\\n';")
