"""Usage: embed.py OUTPUT.c NAME.EXTENSION...

Writes each file as the C string sb_script_NAME, so that the program needs no checkout.
"""

import sys
from pathlib import Path


def literal(data: bytes) -> str:
    return '"' + "".join(f"\\{byte:03o}" for byte in data) + '"'


def definition(script: Path) -> str:
    literals = (literal(line + b"\n") for line in script.read_bytes().splitlines())
    return f"const char sb_script_{script.stem}[] =\n" + "\n".join(literals) + ";\n"


if __name__ == "__main__":
    Path(sys.argv[1]).write_text("".join(definition(Path(name)) for name in sys.argv[2:]))
