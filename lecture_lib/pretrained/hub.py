"""From a checkpoint's name to a folder with its files: the user's own, the cache, or the hub."""

import os
import re
from collections.abc import Sequence
from concurrent.futures import Future
from pathlib import Path
from threading import Thread

import huggingface_hub as hub
from huggingface_hub import constants

from lecture_lib.language import tr

Name = str | os.PathLike[str]
HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
PATIENCE_S = 10  # for the hub's first answer


class HubUnreachable(ConnectionError):
    def __init__(self, name: str, cause: BaseException) -> None:
        reason = f"{type(cause).__name__}: {cause}".splitlines()[0]
        super().__init__(
            tr(
                f"{name} is not in the cache, and the hub at {constants.ENDPOINT} cannot be "
                f"reached ({reason}).\n"
                "- To use a mirror, set the environment variable HF_ENDPOINT to its address, then "
                "start Python or JupyterLab again.\n"
                "- Or run `lecture download --to FOLDER` on a connected machine, copy the result "
                "here, and give a checkpoint's local folder in place of its name.",
                f"缓存里没有 {name}，也连不上模型仓库 {constants.ENDPOINT}（{reason}）。\n"
                "- 要使用镜像站，请把环境变量 HF_ENDPOINT 设为它的地址，"
                "再重新启动 Python 或 JupyterLab。\n"
                "- 或者在能联网的电脑上运行 `lecture download --to 文件夹`，把结果复制过来，"
                "再用检查点的本地文件夹代替它的名字。",
            )
        )


def locate(name: Name, choices: Sequence[Sequence[str]], extras: Sequence[str] = ()) -> Path:
    """The checkpoint's folder, after fetching the first choice of files that the hub has.

    A choice that is already cached is used without touching the network. Extras are optional
    files. The caller says what is wrong if the folder holds none of the choices.
    """
    path = Path(name).expanduser()
    if name != "" and path.is_dir():
        return path
    if path.is_file():
        raise NotADirectoryError(f"{name} is a file. Give the checkpoint's folder instead.")
    if not isinstance(name, str) or not HUB_NAME.fullmatch(name):
        raise FileNotFoundError(
            f"There is no folder '{name}', and it is not a hub name such as openai-community/gpt2."
        )
    if cached := cached_folder(name):
        for files in choices:
            if all((cached / file).is_file() for file in ["config.json", *files]):
                return cached
    knock(name)
    config = download(name, "config.json")
    if config is None:
        raise FileNotFoundError(f"{name} on the hub has no config.json.")
    for file in extras:  # first, so that a cached choice implies its extras
        download(name, file)
    for files in choices:
        if all(download(name, file) for file in files):
            break
    return config.parent


def cached_folder(name: str) -> Path | None:
    """From the cache's documented layout: importing the hub's client would slow every start."""
    repository = Path(constants.HF_HUB_CACHE) / f"models--{name.replace('/', '--')}"
    main = repository / "refs" / "main"
    if not main.is_file():
        return None
    return repository / "snapshots" / main.read_text(encoding="utf-8").strip()


def knock(name: str) -> None:
    """Ask the hub once, with a deadline. A download would retry for minutes before giving up."""
    from huggingface_hub.errors import HFValidationError

    answer: Future[object] = Future()

    def ask() -> None:
        try:
            url = hub.hf_hub_url(name, "config.json")
            answer.set_result(hub.get_hf_file_metadata(url, timeout=PATIENCE_S))
        except Exception as error:
            answer.set_exception(error)

    # In a thread, since the timeout covers no name look-up and starts anew for each address.
    Thread(target=ask, daemon=True).start()
    try:
        answer.result(PATIENCE_S)
    except TimeoutError:
        raise HubUnreachable(name, TimeoutError(f"no answer in {PATIENCE_S} s")) from None
    except Exception as error:
        if isinstance(error, HFValidationError):
            raise FileNotFoundError(f"There is no folder '{name}'. {error}") from None
        if status(error) in (401, 403, 404):
            raise FileNotFoundError(
                f"There is no folder '{name}', and the hub gave no config.json for that name "
                f"(HTTP {status(error)}). Check the spelling. A private or gated checkpoint needs "
                "HF_TOKEN; if the network blocks the hub, set HF_ENDPOINT or give a local folder."
            ) from error
        raise HubUnreachable(name, error) from error


def download(name: str, file: str) -> Path | None:
    """The file's place in the cache, or None if the checkpoint has no such file."""
    try:
        return Path(hub.hf_hub_download(name, file))
    except Exception as error:  # the client's errors have no common base
        if status(error) == 404:
            return None
        if isinstance(error, OSError) and error.errno is not None:
            raise  # such as a full disk
        raise HubUnreachable(f"{name}/{file}", error) from error


def status(error: Exception) -> int | None:
    """The HTTP status behind an error. The client wraps a mirror's plain 404 in another error."""
    response = getattr(error, "response", getattr(error.__cause__, "response", None))
    return getattr(response, "status_code", None)
