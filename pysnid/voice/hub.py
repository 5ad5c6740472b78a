"""The default speaker network, CAM++, from Hugging Face."""

import hashlib
import logging
import threading
from functools import cache
from pathlib import Path

from pysnid.errors import UserError

CAMPPLUS = "campplus"
REPOSITORY = "csukuangfj/speaker-embedding-models"
REVISION = "0743f301363dec56491a490f6d6cbc9d67f9a3bf"
FILE = "3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx"
SHA256 = "aa3cfc16963a10586a9393f5035d6d6b57e98d358b347f80c2a30bf4f00ceba2"
PATIENCE = 3.5
"""Seconds within which the hub must answer. Its client alone would keep trying for 24."""
HOW_TO_SUPPLY = (
    f"download https://huggingface.co/{REPOSITORY}/resolve/{REVISION}/{FILE} "
    "on any computer, and give that file as --voice-model"
)

logger = logging.getLogger(__name__)


class UnavailableError(UserError):
    """CAM++ is not in the cache, and cannot be fetched."""

    def __init__(self, cause: str) -> None:
        super().__init__(
            f"the voice model CAM++ cannot be fetched, because {cause}; {HOW_TO_SUPPLY}"
        )
        self.cause = cause


@cache
def fetch_campplus() -> Path:
    """Find CAM++ in Hugging Face's cache, and download it if it is missing or damaged there."""
    from huggingface_hub import hf_hub_download

    if path := cached_campplus():
        return path
    _check_hub()
    logger.info("Fetching the voice model CAM++ (28 MB) from Hugging Face, once")
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # It warns at every retry.
    for _ in range(2):
        try:
            # The model is public, so the user's account is none of the hub's business.
            path = Path(
                hf_hub_download(
                    REPOSITORY, FILE, revision=REVISION, token=False, force_download=True
                )
            )
        except Exception as error:  # Its errors come from several libraries.
            raise UnavailableError(f"the download failed ({_in_words(error)})") from None
        if _is_whole(path):
            return path
    raise UnavailableError("the download was damaged twice, going by its SHA-256 digest")


def cached_campplus() -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    cached = try_to_load_from_cache(REPOSITORY, FILE, revision=REVISION)
    return Path(cached) if isinstance(cached, str) and _is_whole(Path(cached)) else None


def _check_hub() -> None:
    """Ask for the file's headers, in a thread, since no timeout covers the look-up of a name."""
    from huggingface_hub import constants, get_session, hf_hub_url

    if constants.HF_HUB_OFFLINE:
        raise UnavailableError("HF_HUB_OFFLINE is set")
    url, causes = hf_hub_url(REPOSITORY, FILE, revision=REVISION), []

    def ask() -> None:
        try:
            status = get_session().request("HEAD", url, timeout=2 * PATIENCE).status_code
            causes.append(f"the hub answered with HTTP status {status}" if status >= 400 else "")
        except Exception as error:
            causes.append(f"the hub cannot be reached ({_in_words(error)})")

    thread = threading.Thread(target=ask, daemon=True)
    thread.start()
    thread.join(PATIENCE)
    if cause := causes[0] if causes else f"the hub gave no answer within {PATIENCE} seconds":
        raise UnavailableError(cause)


def _in_words(error: BaseException) -> str:
    """The client wraps many faults in one error. The innermost says what happened."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return str(error).strip().partition("\n")[0][:200] or type(error).__name__


def _is_whole(path: Path) -> bool:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == SHA256
