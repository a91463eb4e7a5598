"""Fetches a tokenizer's files from the Hugging Face Hub, or from its local cache."""

from collections.abc import Sequence
from pathlib import Path

from huggingface_hub import hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError, HFValidationError

from ..golden.errors import TokrtlError
from ..sim.progress import log


def download(model: str, choices: Sequence[Sequence[str]]) -> list[Path]:
    """The files of the first of `choices` that the model has."""
    log.info("Fetching %s from the Hugging Face Hub", model)
    neither = f"{model} is no file or folder here, and"
    for names in choices:
        try:
            return [Path(hf_hub_download(model, name)) for name in names]
        except HFValidationError:
            raise TokrtlError(f"{neither} is no valid Hub name") from None
        except (EntryNotFoundError, HfHubHTTPError) as error:
            # With nothing in its cache, the library wraps the server's answer in its own error.
            answer = error if isinstance(error, HfHubHTTPError) else error.__cause__
            if not isinstance(answer, HfHubHTTPError):
                if paths := _cached(model, choices):
                    return paths
                cause = answer or "offline mode is on"
                raise TokrtlError(
                    f"{neither} the Hub cannot be reached: no network connection ({cause})"
                ) from None
            status = answer.response.status_code
            if status in (401, 403):
                raise TokrtlError(
                    f"{neither} was not found on the Hub (HTTP {status}): the name is unknown, or "
                    "the model is private or gated and needs `hf auth login`"
                ) from None
            if status != 404:
                raise TokrtlError(f"the Hub answered HTTP {status} for {model}") from None
        except Exception as error:  # its HTTP client differs between releases, and so do its errors
            raise TokrtlError(f"cannot download {model} from the Hub: {error}") from None
    wanted = ", ".join(dict.fromkeys(names[0] for names in choices))
    raise TokrtlError(f"{neither} was not found on the Hub as a model that has one of {wanted}")


def _cached(model: str, choices: Sequence[Sequence[str]]) -> list[Path]:
    """The first of `choices` that is whole in the cache, if any is."""
    is_sure = True
    for names in choices:
        # Each is a path, or a mark that the model has no such file, or None if that is not known.
        found = [try_to_load_from_cache(model, name) for name in names]
        paths = [Path(path) for path in found if isinstance(path, str)]
        if len(paths) == len(names):
            if not is_sure:
                log.warning("Using the cached %s. Online, another file might win.", names[0])
            return paths
        is_sure &= found.count(None) + len(paths) < len(names)
    return []
