"""The Hub's metadata, read with the standard library so that a plan needs nothing installed."""

from __future__ import annotations

import json
import os
import re
import socket
import ssl
import time
from collections.abc import Callable
from email.message import Message
from functools import cached_property
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote, urljoin, urlsplit
from urllib.request import HTTPRedirectHandler, HTTPSHandler, OpenerDirector, Request, build_opener

from ..._shared.errors import SparkedgeError
from .files import CHECKSUM, File
from .source import COMMIT, HUB, Source

_TIMEOUT = 30
_PAUSES = (1, 2, 4)
_LONGEST_WAIT = 300  # The Hub counts requests in windows of five minutes.
_TOKEN_OPTION = "`token` (spark_vllm_hf_token in the role)"


class HubError(SparkedgeError):
    """The Hub refused."""


class HubAway(HubError):
    """The Hub gave no answer, and may give one later."""


class Hub:
    def __init__(self, source: Source, warn: Callable[[str], object]) -> None:
        self.source, self._warn = source, warn
        self.resumes_at = 0.0  # on the monotonic clock, the end of the wait that it last asked for
        self._api = f"{source.endpoint}/api/models/{source.repo}"

    @cached_property
    def _opener(self) -> OpenerDirector:
        trust = ssl.create_default_context()
        bundle = os.environ.get("REQUESTS_CA_BUNDLE")
        if bundle and os.access(bundle, os.R_OK):
            trust.load_verify_locations(bundle)
        return build_opener(_Redirects(), HTTPSHandler(context=trust))

    def commit(self) -> str:
        body, _headers = self._ask(f"{self._api}/revision/{quote(self.source.revision, safe='')}")
        commit = str(self._parse(body, dict).get("sha"))
        if not COMMIT.fullmatch(commit):
            raise self._not_a_hub()
        return commit

    def files(self, commit: str) -> list[File]:
        files = []
        url = f"{self._api}/tree/{commit}?recursive=true&expand=false"
        while url:
            body, headers = self._ask(url)
            for entry in self._parse(body, list):
                if entry["type"] == "file":
                    checksum = (entry.get("lfs") or entry)["oid"]
                    if not CHECKSUM.fullmatch(checksum):  # a gated repository hides them from strangers
                        self.check_access(commit, entry["path"])
                    files.append(File(entry["path"], entry["size"], checksum))
            following = re.search(r'<([^>]+)>;\s*rel="next"', headers.get("Link", ""))
            # Only the cursor is taken: a mirror may pass on a link to the Hub itself.
            url = urljoin(url, f"?{urlsplit(following[1]).query}") if following else ""
        return files

    def read(self, commit: str, file: File, snapshot: Path) -> bytes:
        """From the snapshot where it has a sound copy."""
        cached = snapshot / file.name
        return cached.read_bytes() if file.has_content(cached) else self._ask(self._file_url(commit, file.name))[0]

    def check_access(self, commit: str, name: str) -> None:
        """A gated repository lists its files to anyone, so only asking for one shows whether we are let in."""
        self._ask(self._file_url(commit, name), "HEAD")

    def agree_to_wait(self, seconds: int) -> None:
        """Tell the user of a wait that the Hub asks for, or refuse one that is too long."""
        asked = f"{self.source.endpoint} limits requests and asked for a wait of {seconds} s."
        if seconds > _LONGEST_WAIT:
            raise HubAway(f"{asked} Run again after that. A token raises the limit: set {_TOKEN_OPTION}.")
        self.resumes_at = time.monotonic() + seconds
        self._warn(asked)

    def _file_url(self, commit: str, name: str) -> str:
        return f"{self.source.endpoint}/{self.source.repo}/resolve/{commit}/{quote(name)}"

    def _ask(self, url: str, method: str = "GET") -> tuple[bytes, Message]:
        pauses = list(_PAUSES)
        while True:
            request = Request(url, method=method, headers={"User-Agent": "sparkedge.inference"})
            if self.source.token:
                request.add_unredirected_header("Authorization", f"Bearer {self.source.token}")
            try:
                with self._opener.open(request, timeout=_TIMEOUT) as response:
                    return response.read(), response.headers
            except HTTPError as error:
                if method == "HEAD" and error.code < 400:
                    return b"", error.headers
                if error.code < 500 and error.code != 429:
                    raise HubError(self._explain(error)) from None
                if not pauses:
                    advice = "It limits requests, less so with a token." if error.code == 429 else "Try again later."
                    raise HubAway(f"{self.source.endpoint} keeps answering HTTP {error.code}. {advice}") from None
                asked = _asked_wait(error)
                if asked:
                    self.agree_to_wait(asked)
                time.sleep(max(pauses.pop(0), asked + 1))  # One more, in case it has rounded down.
            except (OSError, HTTPException) as error:
                reason = getattr(error, "reason", error)
                if not pauses or not isinstance(reason, (ConnectionResetError, HTTPException)):
                    words = "no answer" if isinstance(reason, socket.timeout) else reason
                    raise HubAway(
                        f"Cannot reach {self.source.endpoint} for {self.source.repo} ({words}). "
                        "Check this host's network and proxy, or set `endpoint` to a mirror."
                    ) from None
                time.sleep(pauses.pop(0))

    def _explain(self, error: HTTPError) -> str:
        repo, endpoint, token = self.source.repo, self.source.endpoint, self.source.token
        code = error.headers.get("X-Error-Code", "")
        words = error.headers.get("X-Error-Message") or error.read(200).decode(errors="replace").strip()
        if token and error.code == 401 and (code != "RepoNotFound" or "credentials" in words):
            return (
                f"{endpoint} rejected the Hugging Face token: it is invalid, expired or revoked. "
                f"Make a new one with read access at {HUB}/settings/tokens and set {_TOKEN_OPTION}."
            )
        if code == "GatedRepo" and token:
            return (
                f"{repo} is gated, and the token's account has not been granted access. Accept the licence at "
                f"{HUB}/{repo} with that account. A fine-grained token also needs the right to read gated repositories."
            )
        if code == "GatedRepo":
            return f"{repo} is gated. Accept its licence at {HUB}/{repo}, then set {_TOKEN_OPTION}."
        if code == "RevisionNotFound":
            return f"{repo} has no revision '{self.source.revision}'. Name one of its branches, tags or commits."
        if code == "EntryNotFound":
            return f"{endpoint} lists a file of {repo} that it does not serve: {error.url}."
        if error.code in (401, 404):
            what = repo if code or self.source.revision == "main" else f"{repo} at revision '{self.source.revision}'"
            access = "a token that may read it" if token else f"a token: set {_TOKEN_OPTION}"
            return f"{what} was not found on {endpoint}. Check the name's spelling. A private one needs {access}."
        words = words.replace(token, "********") if token else words
        return (
            f"{endpoint} refused {repo} with HTTP {error.code} ({words or error.reason}). Check the name, that the "
            "mirror carries it, and for a gated or private model that the token has access."
        )

    def _parse(self, body: bytes, kind: type) -> Any:
        try:
            document = json.loads(body)
        except ValueError:
            document = None
        if not isinstance(document, kind):
            raise self._not_a_hub()
        return document

    def _not_a_hub(self) -> HubError:
        return HubError(f"{self.source.endpoint} does not answer like the Hugging Face Hub. Check `endpoint`.")


def _asked_wait(error: HTTPError) -> int:
    """Seconds, or 0. RateLimit comes with every answer, and counts only where no requests remain."""
    used_up = re.search(r";\s*r=0\s*;\s*t=(\d+)", error.headers.get("RateLimit", ""))
    asked = used_up[1] if used_up else error.headers.get("Retry-After", "").strip()
    return int(asked) if error.code == 429 and asked.isdecimal() else 0


class _Redirects(HTTPRedirectHandler):
    """The token follows a redirect only within the Hub, and a HEAD ends where the Hub hands over to its storage."""

    def redirect_request(self, req: Request, fp: Any, code: int, msg: str, headers: Any, newurl: str) -> Request | None:
        within = urlsplit(newurl)[:2] == urlsplit(req.full_url)[:2]
        if not within and req.get_method() == "HEAD":
            return None
        request = Request(newurl, method=req.get_method(), headers=dict(req.headers))
        authorization = req.get_header("Authorization")
        if within and authorization:
            request.add_unredirected_header("Authorization", authorization)
        return request
