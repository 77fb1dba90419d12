"""Parses the shader statistics that Mesa's V3D, Midgard, Bifrost, Valhall and ir3 (Adreno) compilers print."""

import re
from dataclasses import dataclass

# V3D and Mali print one line per shader. V3D includes the name; Mali prints it earlier, in its optional NIR dump.
SHADER_DB_LINE = re.compile(r"SHADER-DB(?:-(?P<name>.*) -|:) (?P<stage>\w+) shader: (?P<fields>.*)")
NIR_NAME_LINE = re.compile(r"name: (?P<name>.*)")
# ir3 prints a disassembly that ends in statistics.
IR3_LISTING = re.compile(
    r"Native code for unnamed (?P<stage>\w+) shader (?P<name>[^\n]*) with sha1(?P<body>.*?\(sy\), \d+ loops)", re.DOTALL
)
STAGES = {"MESA_SHADER_FRAGMENT", "MESA_SHADER_COMPUTE", "FRAG", "CL"}
COMPILE_FAILURE = re.compile(r"Failed to compile \w+ prog|(compile|assemble) failed!|shader failed to compile")


@dataclass
class ShaderStatistics:
    """One compiled variant of a fragment or compute shader. A value that the compiler does not print is None."""

    program: int | None  # The name of the GL program object.
    instructions: int
    spills: int
    fills: int
    threads: int | None
    registers: int | None  # Scalar registers on V3D, and four-component registers on Midgard and Adreno.


def find_count(text: str, label: str) -> int | None:
    """The integer in front of `label`, which is a regular expression."""
    match = re.search(rf"(\d+) (?:{label})\b", text)
    return int(match[1]) if match else None


def parse_program_name(name: str) -> int | None:
    """None for a shader that the driver generated itself."""
    match = re.fullmatch(r"GLSL(\d+)", name)
    return int(match[1]) if match else None


def parse_shader_db_lines(log: str) -> list[ShaderStatistics]:
    shaders = []
    nir_name = ""
    for line in log.splitlines():
        if name_match := NIR_NAME_LINE.fullmatch(line):
            nir_name = name_match["name"]
        match = SHADER_DB_LINE.search(line)
        if not match or match["stage"] not in STAGES:
            continue
        name, fields = match["name"] or nir_name, match["fields"]
        program = parse_program_name(name)
        if name and program is None:
            continue
        spill_match = re.search(r"(\d+):(\d+) spills:fills", fields)
        instructions = find_count(fields, "inst")
        if not spill_match or instructions is None:
            raise ValueError(f"no instruction or spill count in the statistics line '{line}'")
        spills, fills = map(int, spill_match.groups())
        threads, registers = find_count(fields, "threads"), find_count(fields, "max-temps|registers")
        shaders.append(ShaderStatistics(program, instructions, spills, fills, threads, registers))
    return shaders


def parse_ir3_listings(log: str) -> list[ShaderStatistics]:
    """ir3 spills to private memory, which only the instructions stp and ldp access."""
    shaders = []
    for match in IR3_LISTING.finditer(log):
        program, body = parse_program_name(match["name"]), match["body"]
        if match["stage"] not in STAGES or program is None:
            continue
        instructions = find_count(body, "instr")
        if instructions is None:
            raise ValueError(f"no instruction count in the disassembly of program {program}")
        spills, fills = (len(re.findall(rf"\b{opcode}\.", body)) for opcode in ("stp", "ldp"))
        shaders.append(ShaderStatistics(program, instructions, spills, fills, None, find_count(body, "full")))
    return shaders


def parse_driver_log(log: str) -> list[ShaderStatistics]:
    return parse_shader_db_lines(log) + parse_ir3_listings(log)


def has_compile_failure(log: str) -> bool:
    """Whether the compiler rejected a shader. It then prints no statistics for it, and GL reports no error."""
    return COMPILE_FAILURE.search(log) is not None
