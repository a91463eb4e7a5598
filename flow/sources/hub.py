"""Fetches a tokenizer's files from the Hugging Face Hub, or from its local cache."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath

from huggingface_hub import hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import (
    EntryNotFoundError,
    HfHubHTTPError,
    HFValidationError,
    RevisionNotFoundError,
)

from ..golden.errors import TokrtlError
from ..sim.progress import log

CONNECTIONS = 4


class _Unreachable(Exception):
    pass


class Repository:
    def __init__(self, model: str, revision: str | None, subfolder: str) -> None:
        self._model, self._revision, self._folder = model, revision, PurePosixPath(subfolder)
        self._neither = f"{model} is no file or folder here, and"
        if self._folder.is_absolute() or ".." in self._folder.parts:
            raise TokrtlError(f"--subfolder {subfolder} leads out of {model}")

    def download(
        self,
        choices: Sequence[Sequence[str]],
        others: Sequence[str],
        meanwhile: Callable[[], object] = lambda: None,
    ) -> Path:
        """The first of `choices` that the model has. Any of `others` come to lie beside it.

        `meanwhile` is work to do while the Hub is asked for those.
        """
        log.info("Fetching %s from the Hugging Face Hub", self._model)
        try:
            for names in choices:
                if (first := self._fetch(names[0])) and all(map(self._fetch, names[1:])):
                    self._fetch_at_once(others, meanwhile)
                    return first
        except _Unreachable as error:
            if cached := self._cached(choices, others):
                return cached
            raise TokrtlError(
                f"{self._neither} the Hub cannot be reached: no network connection ({error})"
            ) from None
        raise self.lacks(choices)

    def lacks(self, choices: Sequence[Sequence[str]]) -> TokrtlError:
        wanted = ", ".join(dict.fromkeys(names[0] for names in choices))
        return TokrtlError(
            f"{self._neither} was not found on the Hub as a model that has one of {wanted}. If it "
            "has them in a folder, give --subfolder. A GGUF file must be downloaded, and named"
        )

    def _fetch_at_once(self, names: Sequence[str], meanwhile: Callable[[], object]) -> None:
        """Each costs a round trip to the Hub, even if it is in the cache or does not exist."""
        with ThreadPoolExecutor(CONNECTIONS) as pool:
            answers = pool.map(self._fetch, names)
            meanwhile()
            list(answers)

    def _fetch(self, name: str) -> Path | None:
        model, neither = self._model, self._neither
        try:
            return Path(hf_hub_download(model, str(self._folder / name), revision=self._revision))
        except HFValidationError:
            raise TokrtlError(f"{neither} is no valid Hub name") from None
        except RevisionNotFoundError:
            raise TokrtlError(f"{model} has no revision {self._revision} on the Hub") from None
        except (EntryNotFoundError, HfHubHTTPError) as error:
            # With nothing in its cache, the library wraps the server's answer in its own error.
            answer = error if isinstance(error, HfHubHTTPError) else error.__cause__
            if not isinstance(answer, HfHubHTTPError):
                raise _Unreachable(answer or "offline mode is on") from None
            status = answer.response.status_code
            if status in (401, 403):
                raise TokrtlError(
                    f"{neither} was not found on the Hub (HTTP {status}): the name is unknown, or "
                    "the model is private or gated and needs `hf auth login`"
                ) from None
            if status != 404:
                raise TokrtlError(f"the Hub answered HTTP {status} for {model}") from None
            return None
        except Exception as error:  # its HTTP client differs between releases, and so do its errors
            raise TokrtlError(f"cannot download {model} from the Hub: {error}") from None

    def _cached(self, choices: Sequence[Sequence[str]], others: Sequence[str]) -> Path | None:
        """The first of `choices` that is whole in the cache, if any is."""

        def look(name: str) -> object:
            """A path, or a mark that the model has no such file, or None if that is not known."""
            file = str(self._folder / name)
            return try_to_load_from_cache(self._model, file, revision=self._revision)

        is_sure = None not in map(look, others)
        for names in choices:
            found = list(map(look, names))
            paths = [Path(path) for path in found if isinstance(path, str)]
            if len(paths) == len(names):
                if not is_sure:
                    log.warning("Using the cached %s. Online, other files might count.", names[0])
                return paths[0]
            is_sure &= found.count(None) + len(paths) < len(names)
        return None
