"""Fetch the first layers of Whisper's encoder, and copy them into a model with their licence."""

import logging
from pathlib import Path

import numpy as np

from pysnid.errors import UserError
from pysnid.formats.files import write_text
from pysnid.frontend.whisper import WEIGHTS, read_whisper_weights

REPOSITORY, REVISION = "openai/whisper-tiny", "169d4a4341b33bc18d8881c4b69c2e104e1cc0af"

_NOTICE = f"""\
{WEIGHTS} holds the first two convolutions of the encoder of {REPOSITORY},
with their values unchanged. They come from https://huggingface.co/{REPOSITORY},
which lists them under the Apache License 2.0 (https://www.apache.org/licenses/LICENSE-2.0).
Their makers release them under this licence. Keep this file with any copy of them.

MIT License

Copyright (c) 2022 OpenAI

Permission is hereby granted, free of charge, to any person obtaining a copy
of this software and associated documentation files (the "Software"), to deal
in the Software without restriction, including without limitation the rights
to use, copy, modify, merge, publish, distribute, sublicense, and/or sell
copies of the Software, and to permit persons to whom the Software is
furnished to do so, subject to the following conditions:

The above copyright notice and this permission notice shall be included in all
copies or substantial portions of the Software.

THE SOFTWARE IS PROVIDED "AS IS", WITHOUT WARRANTY OF ANY KIND, EXPRESS OR
IMPLIED, INCLUDING BUT NOT LIMITED TO THE WARRANTIES OF MERCHANTABILITY,
FITNESS FOR A PARTICULAR PURPOSE AND NONINFRINGEMENT. IN NO EVENT SHALL THE
AUTHORS OR COPYRIGHT HOLDERS BE LIABLE FOR ANY CLAIM, DAMAGES OR OTHER
LIABILITY, WHETHER IN AN ACTION OF CONTRACT, TORT OR OTHERWISE, ARISING FROM,
OUT OF OR IN CONNECTION WITH THE SOFTWARE OR THE USE OR OTHER DEALINGS IN THE
SOFTWARE.
"""

logger = logging.getLogger(__name__)


def fetch_encoder() -> Path:
    """Return the encoder's folder in Hugging Face's cache, and download it the first time."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(REPOSITORY, WEIGHTS, revision=REVISION)
    if isinstance(cached, str):
        return Path(cached).parent
    logger.info(
        "Fetching %s (151 MB) from Hugging Face, once, to help tell voices apart", REPOSITORY
    )
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # It warns at every retry.
    try:
        # The model is public, so the user's account is none of the hub's business.
        return Path(hf_hub_download(REPOSITORY, WEIGHTS, revision=REVISION, token=False)).parent
    except Exception as error:  # Its errors come from several libraries, and share no other base.
        raise UserError(
            f"{REPOSITORY} cannot be fetched ({type(error).__name__}); give a copy of it as "
            "--encoder DIR, or do without it with --encoder none"
        ) from None


def write_encoder(source: str, folder: Path) -> None:
    from safetensors.numpy import save

    write_text(folder / "LICENSE.txt", _NOTICE)
    halves = {
        name: weights.astype(np.float16) for name, weights in read_whisper_weights(source).items()
    }
    (folder / WEIGHTS).write_bytes(save(halves))
