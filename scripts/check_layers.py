#!/usr/bin/env python3
"""Checks the layering of the C++ sources. Prints each violation as FILE:LINE: MESSAGE, and exits with 1 if any."""

import argparse
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path


@dataclass(frozen=True)
class Layer:
    directory: str
    excluded: tuple[str, ...] = ()  # Earlier layers that it must not include, even through another header.
    may_use_graphics_api: bool = False
    may_name_vendors: bool = False


CLIENT_EXCLUSIONS = ("src/ir", "src/ops", "src/compiler", "src/runtime", "src/session")
# A library of its own can call only the public API.
INTERNAL_LAYERS = (*CLIENT_EXCLUSIONS, "src/base", "src/model", "src/io", "src/target", "src/backends")

# A layer includes only itself and the layers before it.
LAYERS = (
    Layer("include/texelrt", may_name_vendors=True),
    Layer("src/base"),
    Layer("src/model"),
    Layer("src/io"),
    Layer("src/ir"),
    Layer("src/ops"),
    Layer("src/target", may_name_vendors=True),
    Layer("src/texture"),
    Layer("src/shader"),
    Layer("src/glsl"),
    Layer("src/wgsl"),
    Layer("src/plan"),
    Layer("src/manifest"),
    Layer("src/compiler"),
    Layer("src/backends", may_use_graphics_api=True),
    Layer("src/runtime", excluded=("src/compiler", "src/ops")),
    Layer("src/session"),
    Layer("src/export"),
    Layer("src/compare", excluded=CLIENT_EXCLUSIONS),
    Layer("src/c_api", excluded=CLIENT_EXCLUSIONS),
    Layer("src/testing", excluded=CLIENT_EXCLUSIONS, may_use_graphics_api=True),
    Layer("src/cli", excluded=CLIENT_EXCLUSIONS, may_use_graphics_api=True),
    Layer("src/provider", excluded=INTERNAL_LAYERS),
    Layer("python", excluded=CLIENT_EXCLUSIONS, may_name_vendors=True),
)

GRAPHICS_HEADER = re.compile(r"(glad|GL|GLES\d?|EGL|GLFW|KHR|vulkan|webgpu)/|(webgpu|wgpu)\.h$")
VENDOR_NAME = re.compile(
    r"\b(nvidia|ge ?force|quadro|tegra|nouveau|amd|radeon|radv|intel|apple|mali|panfrost|qualcomm|adreno|freedreno"
    r"|power ?vr|broadcom|video ?core|v3d|vc4|vivante|etnaviv|mesa|llvmpipe|lavapipe|softpipe|swift ?shader|zink)\b",
    re.IGNORECASE,
)
# Names that others chose: extensions, their constants and environment variables; and packages.
EXTERNAL_NAME = re.compile(r"\b[A-Z][A-Z0-9]+_\w+|\blib[a-z0-9]+-[a-z0-9-]+|\b[a-z]+-[a-z]+-drivers\b")
WORD_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])|_")
INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)')


@cache
def read_includes(root: Path, file: Path) -> list[tuple[int, Path | str]]:
    """Each include's line number, and its path or, if it is not in the project, its name."""
    includes: list[tuple[int, Path | str]] = []
    for line_number, line in enumerate(file.read_text().splitlines(), 1):
        if match := INCLUDE.match(line):
            candidates = (directory / match[1] for directory in (file.parent, root / "src", root / "include"))
            includes.append((line_number, next((path.resolve() for path in candidates if path.is_file()), match[1])))
    return includes


def collect_headers(root: Path, header: Path | str, headers: set[Path | str]) -> set[Path | str]:
    """Adds `header` and all that it includes to `headers`."""
    if header not in headers:
        headers.add(header)
        for _, included in read_includes(root, header) if isinstance(header, Path) else []:
            collect_headers(root, included, headers)
    return headers


def find_layer(root: Path, file: Path) -> Layer | None:
    return next((layer for layer in LAYERS if file.is_relative_to(root / layer.directory)), None)


def check_includes(root: Path, file: Path, layer: Layer) -> Iterator[tuple[int, str]]:
    for line_number, included in read_includes(root, file):
        own_layer = find_layer(root, included) if isinstance(included, Path) else None
        if own_layer == layer:  # That header's includes are reported at its own lines.
            continue
        if own_layer and LAYERS.index(own_layer) > LAYERS.index(layer):
            yield line_number, f"{layer.directory} must not include {own_layer.directory}, a later layer"
            continue
        for header in collect_headers(root, included, set()):
            if isinstance(header, str):
                if GRAPHICS_HEADER.match(header) and not layer.may_use_graphics_api:
                    yield line_number, f"{layer.directory} must not include the graphics API header {header}"
            elif (other := find_layer(root, header)) and other.directory in layer.excluded:
                yield line_number, f"{layer.directory} must not include {other.directory}"


def check_vendor_names(file: Path) -> Iterator[tuple[int, str]]:
    for line_number, line in enumerate(file.read_text().splitlines(), 1):
        if match := VENDOR_NAME.search(WORD_BOUNDARY.sub(" ", EXTERNAL_NAME.sub("", line))):
            yield line_number, f"the vendor or driver name '{match[0]}' belongs in src/target"


def find_violations(root: Path) -> Iterator[str]:
    files = (file for directory in ("include", "src", "python") for file in (root / directory).rglob("*"))
    for file in sorted(file for file in files if file.suffix in (".h", ".c", ".cpp")):
        if layer := find_layer(root, file):
            violations = set(check_includes(root, file, layer))
            if not layer.may_name_vendors:
                violations.update(check_vendor_names(file))
        else:
            violations = {(1, "the directory is missing from LAYERS in scripts/check_layers.py")}
        for line_number, message in sorted(violations):
            yield f"{file.relative_to(root)}:{line_number}: {message}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", nargs="?", type=Path, default=Path(__file__).parents[1], help="the source tree")
    violations = list(find_violations(parser.parse_args().root.resolve()))
    for violation in violations:
        print(violation)
    return 1 if violations else 0


if __name__ == "__main__":
    sys.exit(main())
