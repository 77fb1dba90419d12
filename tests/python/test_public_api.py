"""The shared library exports what include/texelrt declares and nothing else, and those headers are C++20."""

import os
import re
import subprocess

from conftest import BUILD, ROOT

HEADERS = sorted((ROOT / "include/texelrt").glob("*.h"))
EXPORTED_REGION = re.compile(r"^#pragma GCC visibility push\(default\)$(.*)^#pragma GCC visibility pop$", re.M | re.S)


def test_only_the_public_api_is_exported():
    declarations = "".join(region for header in HEADERS for region in EXPORTED_REGION.findall(header.read_text()))
    public_names = set(re.findall(r"\w+", re.sub(r"//.*|\b[a-z]+::\w+", "", declarations))) | {"test"}
    command = ["nm", "--dynamic", "--defined-only", "--demangle", "--just-symbols", BUILD / "libtexelrt.so"]
    symbols = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()

    c_functions = set(re.findall(r"\b(texelrt_\w+)\(", (ROOT / "include/texelrt/texelrt_c.h").read_text()))
    assert c_functions <= set(symbols)

    def is_public(symbol):
        # A function's name precedes its parameters. A template's also follows its return type.
        match = re.search(r"(?:^| )texelrt::([\w:~]+)(?:\[abi:\w+\]|<[\w:]+>)*(?:=?\(| float\(|$)", symbol)
        return symbol in c_functions or (match and set(re.findall(r"\w+", match[1])) <= public_names)

    assert [symbol for symbol in symbols if not is_public(symbol)] == []
    assert any(symbol.startswith("texelrt::Session::run(") for symbol in symbols)
    assert any("parseChoice<texelrt::Packing>" in symbol for symbol in symbols)
    assert "typeinfo for texelrt::Error" in symbols


def test_each_header_exports_its_declarations():
    unexported = [header.name for header in HEADERS if not EXPORTED_REGION.search(header.read_text())]
    # The first has only an alias, the second belongs to the static library texelrt::testing, the last only includes.
    assert unexported == ["host_value.h", "testing.h", "texelrt.h"]


def test_each_header_compiles_alone_as_cpp20():
    options = ["-std=c++20", "-pedantic-errors", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", f"-I{ROOT}/include"]
    for header in HEADERS:
        source = f"#include <texelrt/{header.name}>\n"
        subprocess.run([os.environ.get("CXX", "c++"), *options, "-xc++", "-"], input=source, text=True, check=True)
