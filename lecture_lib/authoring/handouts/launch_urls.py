"""The address that opens a notebook on Binder or Colab, or through nbgitpuller on a JupyterHub."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote, urlencode, urlsplit

BINDER = "https://mybinder.org"
BINDER_BADGE = f"![Binder]({BINDER}/badge_logo.svg)"
COLAB = "https://colab.research.google.com"
COLAB_BADGE = f"![Colab]({COLAB}/assets/colab-badge.svg)"
COLAB_FOLDER = "colab"  # for the copies that Colab opens
FONT = "noto-cjk-sans-jp-regular"
COLAB_MAY_LACK = [FONT, "lazy-loader"]  # of the packages that the lessons need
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


def split_page(address: str) -> tuple[str, list[str]]:
    """A repository, and for a page of its files the names after /tree/ or /blob/."""
    address = web_address(address).replace("://www.github.com/", "://github.com/")
    parts = urlsplit(address)
    project, _, page = parts.path.strip("/").partition("/-/")
    folders, inside = project.split("/"), page.split("/")
    if not folders[0] or (parts.netloc == "github.com" and len(folders) < 2):
        raise ValueError(f"{address} names no repository.")
    if parts.netloc in ("github.com", "gitee.com") or folders[2:3] in (["tree"], ["blob"]):
        folders, inside = folders[:2], folders[2:]
    if inside[:1] not in ([], [""], ["tree"], ["blob"]):
        raise ValueError(f"{address} is no page of files. Give the repository, and --ref BRANCH.")
    return f"{parts.scheme}://{parts.netloc}/{'/'.join(folders)}", list(map(unquote, inside[1:]))


def repository_address(address: str) -> str:
    """As web_address, but for a page inside a GitHub or GitLab project it gives the project."""
    return split_page(address)[0]


def branch_and_folder(names: list[str], root: Path, ref: str | None) -> tuple[str, str]:
    """Of /tree/a/b/c, which is the branch and which the course's folder.

    A branch may have a slash in its name. It is --ref, or one that git knows, or else `a`.
    """
    listed = ask_git(root, "for-each-ref", "--format=%(refname)").split()
    known = {re.sub(r"^refs/(heads|tags|remotes/[^/]+)/", "", name) for name in listed}
    starts = ["/".join(names[:n]) for n in range(1, len(names) + 1)]
    if ref and ref not in starts:
        raise ValueError(f"The address names the branch {names[0]}, but --ref says {ref}.")
    branch = ref or next((start for start in starts if start in known), names[0])
    path = names[branch.count("/") + 1 :]
    # The page may show a part of the course, such as its notebooks, rather than the whole.
    n = next(n for n in range(len(path) + 1) if root.joinpath(*path[n:]).exists())
    return branch, "".join(f"{name}/" for name in path[:n])


def default_branch(root: Path) -> str:
    """Colab has no word for it."""
    remote = ask_git(root, "symbolic-ref", "--short", "refs/remotes/origin/HEAD")
    return remote.removeprefix("origin/") or ask_git(root, "branch", "--show-current") or "main"


@dataclass(frozen=True)
class Launcher:
    repository: str
    ref: str | None = None  # None is the repository's default branch
    hub: str | None = None  # None is Binder
    folder: str = ""  # where the course lies in the repository, ending in a slash
    colab_ref: str | None = None  # None is no badge for Colab

    @property
    def project(self) -> str:
        return urlsplit(self.repository).path.strip("/").removesuffix(".git")

    def url(self, path: str) -> str:
        if self.hub:
            clone = unquote(self.project.rpartition("/")[2])
            query = {
                "repo": self.repository,
                "targetPath": clone,  # or nbgitpuller keeps the .git in the folder's name
                "urlpath": f"lab/tree/{clone}/{self.folder}{path}",
            }
            if self.ref:
                query["branch"] = self.ref
            hub = re.sub(r"/(hub(/(home|login|spawn))?|user/.*)$", "", self.hub)
            return f"{hub}/hub/user-redirect/git-pull?{urlencode(query)}"
        spec = {
            "github.com": f"gh/{self.project}",
            "gitlab.com": f"gl/{quote(self.project, safe='')}",
        }.get(urlsplit(self.repository).netloc, f"git/{quote(self.repository, safe='')}")
        query = {"urlpath": f"lab/tree/{self.folder}{path}"}
        return f"{BINDER}/v2/{spec}/{quote(self.ref or 'HEAD', safe='')}?{urlencode(query)}"

    def badge(self, path: str) -> str:
        badge = f"[{HUB_BADGE if self.hub else BINDER_BADGE}]({self.url(path)})"
        if self.colab_ref is None:
            return badge
        return f"{badge} [{COLAB_BADGE}]({self.colab_url(path)})"

    def file_url(self, path: str, site: str = "https://github.com") -> str:
        return f"{site}/{self.project}/blob/{quote(f'{self.colab_ref}/{self.folder}{path}')}"

    def colab_url(self, path: str) -> str:
        return self.file_url(f"{COLAB_FOLDER}/{path}", f"{COLAB}/github")

    def colab_install(self, language: str) -> str:
        """A notebook's first cell. Without --no-deps, pip would replace Colab's IPython."""
        source = f"git+{self.repository}@{quote(self.colab_ref or '')}"
        source += f"#subdirectory={quote(self.folder[:-1])}" if self.folder else ""
        comment = {
            "en": "On Colab this installs the course. Anywhere else it does nothing.",
            "zh": "在 Colab 上，这个单元格负责安装本课程；在别处，它什么也不做。",
        }[language]
        return (
            f"# {comment}\n"
            "import importlib.util\nimport subprocess\nimport sys\n\n"
            'if "google.colab" in sys.modules and not importlib.util.find_spec("lecture_lib"):\n'
            f"    _packages = {[source, *COLAB_MAY_LACK]!r}\n"
            '    _pip = [sys.executable, "-m", "pip", "install", "--no-deps", *_packages]\n'
            "    _done = subprocess.run(_pip, capture_output=True, text=True)\n"
            "    if _done.returncode:\n"
            "        raise RuntimeError(_done.stderr)\n"
            "    importlib.invalidate_caches()"
        )
