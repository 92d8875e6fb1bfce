"""From a checkpoint's name to a folder with its files: the user's own, the cache, or the hub."""

import os
from collections.abc import Sequence
from concurrent.futures import Future
from pathlib import Path
from threading import Thread

import huggingface_hub as hub

from lecture_lib.language import tr

Name = str | os.PathLike[str]
PATIENCE_S = 10  # for the hub's first answer


class HubUnreachable(ConnectionError):
    def __init__(self, name: str, cause: BaseException) -> None:
        from huggingface_hub.constants import ENDPOINT

        reason = f"{type(cause).__name__}: {cause}".splitlines()[0]
        super().__init__(
            tr(
                f"{name} is not in the cache, and the hub at {ENDPOINT} cannot be reached "
                f"({reason}).\n"
                "- To use a mirror, set the environment variable HF_ENDPOINT to its address, then "
                "start Python or JupyterLab again.\n"
                "- Or run `lecture download --to FOLDER` on a connected machine, copy the result "
                "here, and give a checkpoint's local folder in place of its name.",
                f"缓存里没有 {name}，也连不上模型仓库 {ENDPOINT}（{reason}）。\n"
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
    folder = local_folder(name)
    if folder is not None:
        return folder
    name = str(name)
    for files in choices:
        found = [hub.try_to_load_from_cache(name, file) for file in ["config.json", *files]]
        if all(isinstance(path, str) for path in found):
            return Path(str(found[0])).parent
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


def local_folder(name: Name) -> Path | None:
    """The folder that the name stands for, or None if it can only be a name on the hub."""
    path = Path(name).expanduser()
    if name != "" and path.is_dir():
        return path
    if path.is_file():
        raise NotADirectoryError(f"{name} is a file. Give the checkpoint's folder instead.")
    from huggingface_hub.utils import HFValidationError, validate_repo_id

    try:
        validate_repo_id(name)  # type: ignore[arg-type]  # a Path is refused too
    except HFValidationError:
        raise FileNotFoundError(
            f"There is no folder '{name}', and it is not a hub name such as openai-community/gpt2."
        ) from None
    return None


def knock(name: str) -> None:
    """Ask the hub once, with a deadline. A download would retry for minutes before giving up."""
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
    return getattr(getattr(error, "response", None), "status_code", None)
