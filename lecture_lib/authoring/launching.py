"""The address that opens a notebook on Binder, or through nbgitpuller on a JupyterHub."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, urlencode, urlsplit

BINDER = "https://mybinder.org"
BINDER_BADGE = f"![Binder]({BINDER}/badge_logo.svg)"
HUB_BADGE = "![JupyterHub](https://img.shields.io/badge/launch-JupyterHub-F37626)"


def ask_git(root: Path, *arguments: str) -> str:
    """git's answer, or nothing if there is no git, no repository or no such thing."""
    try:
        result = subprocess.run(["git", *arguments], cwd=root, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return ""
    return result.stdout.decode("utf-8").strip()


def web_address(address: str) -> str:
    """The http(s) form of an address. A user name, password or token in it is dropped."""
    address = address.strip()
    if "://" not in address:
        if ssh := re.fullmatch(r"(?:[^@/]+@)?([\w-]+(?:\.[\w-]+)+):/?(.+)", address):
            address = f"ssh://{ssh[1]}/{ssh[2]}"
        elif re.match(r"[\w-]+(\.[\w-]+)+(/|$)", address):
            address = f"https://{address}"
    parts = urlsplit(address)
    if parts.scheme not in ("https", "http", "ssh", "git", "git+ssh") or not parts.hostname:
        shown = re.sub(r"[^/]*@", "", address)
        raise ValueError(f"{shown!r} is not a web address, so students could not open it.")
    is_web = parts.scheme.startswith("http")
    host = parts.netloc.rpartition("@")[2].lower() if is_web else parts.hostname
    path = quote(parts.path.rstrip("/"), safe="/%~")
    return f"{parts.scheme if is_web else 'https'}://{host}{path}"


def repository_address(address: str) -> str:
    """As web_address, but for a page inside a GitHub or GitLab project it gives the project."""
    address = web_address(address).replace("://www.github.com/", "://github.com/")
    parts = urlsplit(address)
    folders = parts.path.split("/-/")[0].strip("/").split("/")
    if not folders[0] or (parts.netloc == "github.com" and len(folders) < 2):
        raise ValueError(f"{address} names no repository.")
    if parts.netloc == "github.com":
        folders = folders[:2]
    return f"{parts.scheme}://{parts.netloc}/{'/'.join(folders)}"


@dataclass(frozen=True)
class Launcher:
    repository: str
    ref: str | None = None  # None is the repository's default branch
    hub: str | None = None  # None is Binder
    folder: str = ""  # where the course lies in the repository, ending in a slash

    def url(self, path: str) -> str:
        parts = urlsplit(self.repository)
        project = parts.path.strip("/").removesuffix(".git")
        if self.hub:
            clone = project.rpartition("/")[2]
            query = {"repo": self.repository, "urlpath": f"lab/tree/{clone}/{self.folder}{path}"}
            if self.ref:
                query["branch"] = self.ref
            hub = re.sub(r"/(hub(/(home|login|spawn))?|user/.*)$", "", self.hub)
            return f"{hub}/hub/user-redirect/git-pull?{urlencode(query)}"
        provider = {"github.com": f"gh/{project}", "gitlab.com": f"gl/{quote(project, safe='')}"}
        spec = provider.get(parts.netloc, f"git/{quote(self.repository, safe='')}")
        query = {"urlpath": f"lab/tree/{self.folder}{path}"}
        return f"{BINDER}/v2/{spec}/{quote(self.ref or 'HEAD', safe='')}?{urlencode(query)}"

    def badge(self, path: str) -> str:
        return f"[{HUB_BADGE if self.hub else BINDER_BADGE}]({self.url(path)})"
