#!/usr/bin/env python3
"""bundle.py BINARY... LIBRARIES PREFIX: copies the pinned libraries that they load, and their licences, to PREFIX.

The libraries find each other by relative paths, so their layout is kept. The absolute paths compiled into them
are rewritten: a copy must not look for plugins or trusted certificates in the folder where it was built.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

# Loaded by name when a server asks for them. The others would bring Kerberos or remote files for no use.
PLUGINS = ["caching_sha2_password", "sha256_password", "client_ed25519", "parsec", "mysql_clear_password", "dialog"]

# The first that matches wins. The dynamic loader reads $ORIGIN as the folder of the library that asks.
NEW_PLACES = [
    (b"/lib/mariadb/plugin", b"$ORIGIN/plugin"),
    (b"/ssl/cacert.pem", b"/etc/ssl/certs/ca-certificates.crt"),
    (b"/ssl", b"/etc/ssl"),
    (b"/etc", b"/etc"),
    (b"/var", b"/var"),
    (b"/lib", b"/usr/lib/lockstep"),
    (b"", b"/usr"),
]


def loaded_by(binaries: list[Path], libraries: Path) -> set[Path]:
    environment = {name: value for name, value in os.environ.items() if name != "LD_LIBRARY_PATH"}
    listing = subprocess.check_output(["ldd", *map(str, binaries)], text=True, env=environment)
    if missing := re.findall(r"(\S+) => not found", listing):
        sys.exit(f"bundle: {', '.join(missing)} not found. Run `make` again.")
    found = {Path(os.path.normpath(path)) for path in re.findall(r"=> (.+) \(0x", listing)}
    return {path for path in found if path.is_relative_to(libraries)}


def relocate(content: bytes, libraries: Path) -> bytes:
    """Each string keeps its place, and may grow into the padding that the package manager left after it."""
    old = bytes(libraries)

    def rewrite(match: re.Match[bytes]) -> bytes:
        text = match[0].rstrip(b"\0")
        for suffix, place in NEW_PLACES:
            text = text.replace(old + suffix, place)
        if len(text) >= len(match[0]):
            sys.exit(f"bundle: no room to rewrite the path {text.decode()}. Build in a folder with a shorter path.")
        return text.ljust(len(match[0]), b"\0")

    return re.sub(re.escape(old) + rb"[^\0]*\0+", rewrite, content)


def copy_licences(files: set[Path], libraries: Path, folder: Path) -> None:
    names = {str(path.resolve().relative_to(libraries)) for path in files}
    lines = ["The libraries in lib/lockstep are conda-forge's builds of these packages.", ""]
    folder.mkdir(parents=True, exist_ok=True)
    for record in sorted((libraries / "conda-meta").glob("*.json")):
        package = json.loads(record.read_text())
        if names.isdisjoint(package["files"]):
            continue
        lines.append(f"{package['name']} {package['version']} (build {package['build']}): {package['license']}")
        texts = Path(package.get("extracted_package_dir", libraries)) / "info/licenses"
        for source in (texts, libraries / "share/licenses" / package["name"]):
            if source.is_dir():
                shutil.copytree(source, folder / package["name"], dirs_exist_ok=True, copy_function=shutil.copyfile)
    (folder / "INDEX").write_text("\n".join(lines) + "\n")


def main() -> None:
    *binaries, libraries, prefix = (Path(argument).resolve() for argument in sys.argv[1:])
    plugins = [libraries / f"lib/mariadb/plugin/{name}.so" for name in PLUGINS]
    plugins.append(libraries / "lib/libmicrohttpd.so.12")  # Loaded by name too.
    files = {*plugins, *loaded_by([*binaries, *plugins], libraries)}
    for source in files:
        target = prefix / "lib/lockstep" / source.relative_to(libraries / "lib")
        target.parent.mkdir(parents=True, exist_ok=True)
        target.unlink(missing_ok=True)  # A running job keeps the old file.
        target.write_bytes(relocate(source.read_bytes(), libraries))
        subprocess.run(["strip", "--strip-unneeded", target], check=True)
    copy_licences(files, libraries, prefix / "share/doc/lockstep/licenses")


if __name__ == "__main__":
    main()
