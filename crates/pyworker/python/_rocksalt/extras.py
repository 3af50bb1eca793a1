"""The libraries that `salt-pip` installs for extensions. Run as a program, this is `salt-pip`."""

from __future__ import annotations

import os
import site
import sys

VERSION = "{}.{}".format(*sys.version_info)
# A virtualenv, since a distribution may forbid pip to change its own Python.
FOLDER = f"/var/lib/rocksalt/python-{VERSION}"
LIBRARIES = f"{FOLDER}/lib/python{VERSION}/site-packages"
IS_SYSTEMS = sys.prefix == sys.base_prefix


def make_importable() -> None:
    """They come before the system's libraries, as they did for pip."""
    if IS_SYSTEMS:
        places = [index for index, folder in enumerate(sys.path) if folder in site.getsitepackages()]
        sys.path.insert(min(places, default=len(sys.path)), LIBRARIES)
        site.addsitedir(LIBRARIES)


def run_pip(words: list[str]) -> None:
    import importlib.util
    import venv

    if not importlib.util.find_spec("pip"):
        sys.exit(f"salt-pip: {sys.executable} has no pip. Distributions have it as the package python3-pip")
    os.umask(0o022)  # a master that has given up root reads them too
    python = f"{FOLDER}/bin/python" if IS_SYSTEMS else sys.executable
    if not os.path.exists(python):
        try:
            venv.create(FOLDER, system_site_packages=True, symlinks=True)
        except OSError as error:
            sys.exit(f"salt-pip: could not make {FOLDER}: {error}")
    os.execv(python, [python, *([] if "PYTHONPATH" in os.environ else ["-I"]), "-m", "pip", *words])


if __name__ == "__main__":
    run_pip(sys.argv[1:])
