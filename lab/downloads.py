"""The real files that the lab is made of and that its mirror serves, fetched with this machine's own settings."""

from __future__ import annotations

import os
import shutil
import sys
import tarfile
from pathlib import Path

import tomllib
from huggingface_hub import snapshot_download

from lab import adapter, quantise
from lab.cache import cached
from lab.system import CHECKOUT, LabError, run

DEBIAN_12, DEBIAN_13 = "bookworm", "trixie"
RELEASES = (DEBIAN_12, DEBIAN_13)
HOST_PYTHON = "3.13"

_SERVER = "systemd systemd-sysv dbus libpam-systemd openssh-server sudo python3 ca-certificates curl iproute2 procps"
# Debian 12 is also the base of the engine images, whose torch is built for its Python.
_INSTALLED = {DEBIAN_12: f"{_SERVER} libgomp1 libnuma1 numactl", DEBIAN_13: _SERVER}

_FOR_ROLES = (
    "nginx libnginx-mod-http-js libnginx-mod-stream certbot python3-certbot-nginx python3-certbot-dns-rfc2136"
    " logrotate nftables python3-apt python3-venv ufw earlyoom prometheus-node-exporter"
)
_FOR_SPARKS = "docker.io docker-cli docker-compose git iputils-ping nftables pipx prometheus"
_FOR_SERVICES = "dnsmasq-base docker-registry knot netcat-openbsd pebble"
_OFFERED = {DEBIAN_12: _FOR_ROLES, DEBIAN_13: f"{_FOR_ROLES} {_FOR_SPARKS} {_FOR_SERVICES}"}

CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# By commit, because a branch moves, and the tests know these models' answers.
MODELS = {
    CHAT_MODEL: "12fd25f77366fa6b3b4b768ec3050bf629380bac",
    "HuggingFaceTB/SmolLM2-360M-Instruct": "a10cc1512eabd3dde888204e902eca88bddb4951",
    "cross-encoder/ms-marco-MiniLM-L6-v2": "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    "distilbert/distilgpt2": "2290a62682d06624634c1f46a6ad5be0f47f38aa",
    "openai/whisper-tiny": "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
}
_MODEL_FILES = ["*.json", "*.txt", "model.safetensors"]
_OTHER_FORMATS = ["coreml/*", "onnx/*", "openvino/*", "runs/*"]


def pip(*arguments: str | Path) -> str:
    return run(sys.executable, "-m", "pip", *arguments)


def debian_root(release: str) -> Path:
    """A tar file of a minimal Debian server."""

    def build(folder: Path) -> None:
        run(
            "mmdebstrap",
            "--variant=apt",
            f"--include={_INSTALLED[release]}",
            "--dpkgopt=force-unsafe-io",
            "--dpkgopt=path-exclude=/usr/share/doc/*",
            "--dpkgopt=path-exclude=/usr/share/locale/*",
            release,
            folder / "root.tar",
            *_debian_mirror(),
        )

    return cached(f"debian-{release}", _INSTALLED[release], build) / "root.tar"


def _debian_mirror() -> list[str]:
    """The Debian archive that this machine uses. With none, mmdebstrap takes its default."""
    return run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()[:1]


def debian_packages(release: str) -> Path:
    """A flat apt repository of what a host may install, with every dependency that `debian_root` lacks."""
    root = debian_root(release)

    def build(folder: Path) -> None:
        apt = folder / "apt"
        (apt / "lists" / "partial").mkdir(parents=True)
        with tarfile.open(root) as archive:
            for member in ("./etc/apt/sources.list", "./var/lib/dpkg/status"):
                source = archive.extractfile(member)
                assert source is not None
                (apt / Path(member).name).write_bytes(source.read())
        settings = {
            "Dir::Etc::SourceList": apt / "sources.list",
            "Dir::Etc::SourceParts": "-",
            "Dir::State": apt,
            "Dir::State::status": apt / "status",
            "Dir::Cache": apt,
            "Dir::Cache::Archives": folder,
        }
        apt_get = ["apt-get", *(f"-o{name}={value}" for name, value in settings.items())]
        run(*apt_get, "update")
        run(*apt_get, "install", "--yes", "--download-only", "--no-install-recommends", *_OFFERED[release].split())
        shutil.rmtree(apt)
        (folder / "Packages").write_text(run("env", "--chdir", folder, "apt-ftparchive", "packages", "."))
        (folder / "Release").write_text(run("apt-ftparchive", "release", folder))

    return cached(f"packages-{release}", (root.parent.name, _OFFERED[release]), build)


def wheels() -> Path:
    """What the role installs with pip on a Spark, and what pipx needs to install the command there."""
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())
    command = ["pip", *project["project"]["dependencies"], *project["build-system"]["requires"]]
    wanted = [f"--python-version={HOST_PYTHON}", "--only-binary=:all:", "huggingface_hub", *command]

    def build(folder: Path) -> None:
        pip("download", "--dest", folder, *wanted)

    return cached("wheels", wanted, build)


def client_libraries() -> Path:
    """The official SDKs, installed for the public client's Python."""
    wanted = [f"--python-version={HOST_PYTHON}", "--only-binary=:all:", "anthropic", "openai", "requests"]

    def build(folder: Path) -> None:
        pip("install", "--no-compile", "--target", folder, *wanted)

    return cached("client-libraries", wanted, build)


def coding_agents() -> Path:
    """Its folder bin has claude, codex and opencode, from their makers' packages for this processor."""
    processor = {"x86_64": "x64", "aarch64": "arm64"}[os.uname().machine]
    packages = {
        "claude": f"@anthropic-ai/claude-code-linux-{processor}@2.1.358",
        "codex": f"@openai/codex@0.177.3-linux-{processor}",
        "opencode": f"opencode-linux-{processor}@1.19.5",
    }

    def build(folder: Path) -> None:
        (folder / "bin").mkdir()
        for name, package in packages.items():
            archive = folder / run("npm", "pack", "--silent", "--pack-destination", folder, package).strip()
            run("tar", "--extract", f"--file={archive}", f"--directory={folder}", f"--one-top-level={name}")
            archive.unlink()
            program = next(path for path in (folder / name).rglob(name) if path.is_file())
            (folder / "bin" / name).symlink_to(".." / program.relative_to(folder))

    return cached("coding-agents", packages, build)


def audio_decoder() -> Path:
    """The wheel with which the lab's vLLM could read a recording."""
    wanted = ["--no-deps", "--only-binary=:all:", "soundfile"]

    def build(folder: Path) -> None:
        pip("download", "--dest", folder, *wanted)

    return cached("audio-decoder", wanted, build)


def _download(repo: str, commit: str, cache: Path) -> str:
    try:
        return snapshot_download(
            repo, revision=commit, cache_dir=cache, allow_patterns=_MODEL_FILES, ignore_patterns=_OTHER_FORMATS
        )
    except Exception as error:  # The library lets its HTTP client's errors through, beside its own.
        cause = str(error).strip().partition("\n")[0]
        raise LabError(
            f"{repo} at {commit[:12]} could not be downloaded, so check this machine's access: {cause}"
        ) from None


def models() -> Path:
    """The folder that lab/hub.py serves: <org>/<name>/ holds a model's files and its .commit."""

    def build(folder: Path) -> None:
        downloads = folder / "downloads"
        for repo, commit in MODELS.items():
            shutil.copytree(_download(repo, commit, downloads), folder / repo)
            (folder / repo / ".commit").write_text(commit)
        shutil.rmtree(downloads)
        # Two parts of the first model, each as a repository of its own.
        adapter.write_adapter(folder / CHAT_MODEL, folder / "lab/smollm2-lora")
        not_tokenizer = shutil.ignore_patterns(".commit", "*.safetensors", "train*", "*_results.json")
        shutil.copytree(folder / CHAT_MODEL, folder / "lab/smollm2-tokenizer", ignore=not_tokenizer)
        quantise.write_repository(folder / CHAT_MODEL, folder / "lab/SmolLM2-GGUF")

    makers = [Path(str(module.__file__)).read_bytes() for module in (adapter, quantise)]
    return cached("models", (MODELS, _MODEL_FILES, _OTHER_FORMATS, makers), build)
