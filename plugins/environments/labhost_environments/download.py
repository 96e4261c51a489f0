"""Fetches packages. The host checks each against its lock, so nothing here has to be believed."""

import base64
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException
from urllib.parse import unquote, urlsplit
from urllib.request import Request, urlopen

from .job import Job, Refusal

ATTEMPTS = 3
MAX_BYTES = 8 << 30


def run(job: Job, files: list[dict[str, str]]) -> None:
    def fetch(file: dict[str, str]) -> None:
        for attempt in range(1, ATTEMPTS + 1):
            try:
                with open(job.folder / file["sha256"], "wb") as copy:
                    copy.writelines(chunks_of(file["url"], [*job.indexes, *job.channels]))
                return print(f"Downloaded {file['name']} {file['version']}", flush=True)
            except (OSError, HTTPException) as error:
                if attempt == ATTEMPTS or getattr(error, "code", 500) in (401, 403, 404):
                    raise Refusal(f"Cannot download {file['url']}: {error}") from None
                time.sleep(attempt)
        return None

    pool = ThreadPoolExecutor(6)
    try:
        list(pool.map(fetch, files))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def chunks_of(url: str, sources: list[str] | None = None) -> Iterator[bytes]:
    """A lock holds no password, so that comes from the source that has the same origin."""
    place = urlsplit(url)
    host = place.netloc.rpartition("@")[2]
    request = Request(place._replace(netloc=host).geturl(), headers={"User-Agent": "labhost"})
    for source in map(urlsplit, [url, *(sources or ())]):
        login, _, its_host = source.netloc.rpartition("@")
        if login and (source.scheme, its_host) == (place.scheme, host):
            token = base64.b64encode(unquote(login).encode()).decode()
            request.add_unredirected_header("Authorization", f"Basic {token}")
    size = 0
    with urlopen(request, timeout=120) as response:
        while chunk := response.read(1 << 20):
            if (size := size + len(chunk)) > MAX_BYTES:
                raise Refusal(f"{request.full_url} is over 8 GiB.")
            yield chunk
        if getattr(response, "length", None):
            raise OSError("it was cut short")
