"""Makes the built files independent of the cache, by gathering the libraries that they need.

Usage, by cmake/products.cmake: bundle.py stage BUILD_FOLDER | stage-all BUILD_FOLDER | install BUILD_FOLDER PREFIX
"""

import functools
import inspect
import itertools
import os
import shutil
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path

from tools import elf, licences, packages
from tools.cache import cached_folder
from tools.process import ROOT, DevError, run_quietly, say
from tools.toolchain import toolchain

# The parts of glibc, which every system has.
_SYSTEM = ("ld-linux-x86-64", "libc", "libdl", "libm", "libpthread", "libresolv", "librt", "libutil")
# The libraries remember the prefix that they were installed in. The first of these that fits takes its place.
_SYSTEM_PATHS = {
    "/ssl/cacert.pem": "/etc/ssl/certs/ca-certificates.crt",
    "/ssl/cert": "/etc/ssl/cert",
    "/etc/": "/etc/",
    "/share/zoneinfo": "/usr/share/zoneinfo",
    "": "/nonexistent",
}
# What a library loads by itself, below the toolchain's lib/. Its module looks for the named folder beside the library.
_PLUGINS = {
    "libmariadb": (
        "mariadb-plugins",
        [
            f"mariadb/plugin/{name}.so"
            for name in ("caching_sha2_password", "sha256_password", "client_ed25519", "parsec")
        ],
    ),
}


def products(build: Path) -> tuple[list[Path], list[Path]]:
    """The programs and the modules."""
    files = [Path(line) for line in (build / "products.txt").read_text().splitlines()]
    return [file for file in files if file.suffix != ".so"], [file for file in files if file.suffix == ".so"]


def _own_libraries(file: Path) -> list[str]:
    return [name for name in elf.needed(file) if name.split(".")[0] not in _SYSTEM]


def _find_library(name: str) -> Path:
    folder = toolchain().prefix / "lib"
    for file in itertools.chain([folder / name], folder.glob(f"*/{name}")):
        if file.exists():
            return file
    raise DevError(f"{name} is needed, and is neither in the toolchain nor a part of glibc")


def _plugins_of(libraries: Iterable[str]) -> dict[Path, Path]:
    """By their place below the folder of the libraries."""
    folders = (_PLUGINS[stem] for name in libraries if (stem := name.split(".")[0]) in _PLUGINS)
    return {
        Path(folder, Path(file).name): toolchain().prefix / "lib" / file for folder, files in folders for file in files
    }


def _libraries_behind(files: Iterable[Path]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    pending = list(files)
    while pending:
        for name in _own_libraries(pending.pop()):
            if name not in found:
                found[name] = _find_library(name)
                pending += [found[name], *_plugins_of([name]).values()]
    return found


def licence_texts(build: Path) -> dict[str, bytes]:
    """Of all that an install may bundle."""
    programs, modules = products(build)
    return licences.texts_for(_libraries_behind([*programs, *modules]).values())


def _private_name(name: str) -> str:
    """The loader would take any library of the usual name that the process has loaded, however old."""
    return name.replace(".so", "-lakelet.so", 1)


def _forget_prefix(file: Path) -> None:
    prefix = os.fsencode(toolchain().prefix)
    with elf.mapped(file, writes=True) as image:
        start = 0
        while (start := image.find(prefix, start)) >= 0:
            end = image.find(b"\0", start)
            text = image[start:end]
            for old, new in _SYSTEM_PATHS.items():
                text = text.replace(prefix + old.encode(), new.encode())
            image[start:end] = text.ljust(end - start, b"\0")[: end - start]
            start = end


def _relocate(source: Path, target: Path, search_path: str, is_private: bool) -> None:
    """Replaces `target` in one step, since a process may be running it."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{os.getpid()}")
    shutil.copyfile(source, draft)
    draft.chmod(0o755)
    patchelf = toolchain().prefix / "bin/patchelf"
    # Unlike a RUNPATH, an RPATH comes before LD_LIBRARY_PATH.
    run_quietly([patchelf, "--force-rpath", "--set-rpath", search_path, draft])
    _forget_prefix(draft)
    if is_private:
        renamings = [word for name in _own_libraries(draft) for word in ("--replace-needed", name, _private_name(name))]
        if renamings:
            run_quietly([patchelf, *renamings, draft])
        if target.name != source.name and target.name.startswith("lib"):
            run_quietly([patchelf, "--set-soname", target.name, draft])
        with elf.mapped(draft, writes=True) as image:
            elf.weaken_unique_symbols(image)
    draft.replace(target)


@functools.cache
def _private_folder() -> Path:
    """All clones share the libraries' private copies, since they take seconds to make."""
    recipe = [inspect.getsource(part) for part in (_private_name, _forget_prefix, _relocate, elf.weaken_unique_symbols)]
    return cached_folder("private-libraries", [*packages.TOOLCHAIN, *recipe, repr(_SYSTEM_PATHS)], lambda _: None)


def _private_copy(name: str, source: Path) -> Path:
    copy = _private_folder() / _private_name(name)
    if not copy.exists():
        _relocate(source, copy, "$ORIGIN", is_private=True)
    return copy


def _link(link: Path, target: Path) -> None:
    if not link.is_symlink() or link.readlink() != target:
        link.unlink(missing_ok=True)
        link.symlink_to(target)


def stage(build: Path, with_programs: bool) -> None:
    """Fills python/ in the build folder as a wheel would. It may be in use, so only what changed is touched."""
    folder = build / "python"
    package = folder / "lakelet"
    programs, modules = products(build)
    copies = {
        package / f"_native{sysconfig.get_config_var('EXT_SUFFIX')}": (build / "lib/_native.so", "$ORIGIN/lib"),
        **{package / "bin" / file.name: (file, "$ORIGIN/../lib") for file in programs if with_programs},
        **{package / "lib" / file.name: (file, "$ORIGIN") for file in modules},
    }
    libraries = _libraries_behind(source for source, _ in copies.values())
    copies |= {package / "lib" / place: (file, "$ORIGIN/..") for place, file in _plugins_of(libraries).items()}
    links = {
        folder / "_lakelet_command.py": ROOT / "python/_lakelet_command.py",
        **{package / entry.name: entry for entry in (ROOT / "python/lakelet").iterdir() if entry.name != "__pycache__"},
        **{package / "lib" / _private_name(name): _private_copy(name, file) for name, file in libraries.items()},
    }
    for target, (source, search_path) in copies.items():
        if not target.exists() or target.stat().st_mtime < max(source.stat().st_mtime, Path(__file__).stat().st_mtime):
            _relocate(source, target, search_path, is_private=True)
    for link, target in links.items():
        _link(link, target)
    for entry in [*package.iterdir(), *([*package.glob("bin/*"), *package.glob("lib/*")] if with_programs else [])]:
        if entry not in copies and entry not in links and (entry.is_symlink() or entry.is_file()):
            entry.unlink()


def install(build: Path, prefix: Path) -> None:
    """A C++ program shares its standard library with Lakelet, so here the libraries keep their names."""
    programs, modules = products(build)
    modules.append(build / "lib/liblakelet.so")
    if missing := [file for file in (*programs, *modules) if not file.exists()]:
        raise DevError(f"{missing[0]} is not built yet; run ./dev build")
    for file in programs:
        _relocate(file, prefix / "bin" / file.name, "$ORIGIN/../lib/lakelet", is_private=False)
    for file in modules:
        _relocate(file, prefix / "lib" / file.name, "$ORIGIN/lakelet", is_private=False)
    folder = prefix / "lib/lakelet"
    libraries = _libraries_behind([*programs, *modules])
    for place, file in _plugins_of(libraries).items():
        _relocate(file, folder / place, "$ORIGIN/..", is_private=False)
    for name, text in licence_texts(build).items():
        copy = prefix / "share/licenses/lakelet" / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(text)
    for name, file in libraries.items():
        if name not in ("libstdc++.so.6", "libgcc_s.so.1"):
            _relocate(file, folder / name, "$ORIGIN", is_private=False)
            continue
        # cmake/lakeletConfig.cmake gives a program these, and reads the version from the real name.
        real = file.resolve().name
        _relocate(file, folder / "standard" / real, "$ORIGIN", is_private=False)
        if real != name:
            _link(folder / "standard" / name, Path(real))
        _link(folder / name, Path("standard", name))


if __name__ == "__main__":
    try:
        if sys.argv[1] != "install":
            stage(Path(sys.argv[2]), with_programs=sys.argv[1] == "stage-all")
        else:
            install(Path(sys.argv[2]), Path(sys.argv[3]))
    except DevError as error:
        say(str(error))
        sys.exit(1)
