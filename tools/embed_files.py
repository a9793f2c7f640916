"""Usage: embed_files.py OUTPUT.c DEPFILE ROOT PATH...

Writes files of the tree, and all those in its folders, as the table of bench/kernel/embedded.h.
"""

import hashlib
import sys
from pathlib import Path

from embed import literal


def main(output: str, depfile: str, root: str, *paths: str) -> None:
    named = [Path(root, path) for path in paths]
    everything = sorted({*named, *(inner for path in named for inner in path.rglob("*"))})
    rows = "".join(
        f'    {{"{path.relative_to(root)}", {literal(path.read_bytes())}}},\n'
        for path in everything
        if path.is_file()
    )
    Path(output).write_text(
        '#include "bench/kernel/embedded.h"\n\n'
        f"const sb_embedded_file sb_embedded_files[] = {{\n{rows}    {{0}},\n}};\n"
        f'const char sb_embedded_hash[] = "{hashlib.sha256(rows.encode()).hexdigest()}";\n'
    )
    # A folder is listed too, so that a new file in it is noticed.
    inputs = " ".join(str(path).replace(" ", "\\ ") for path in everything)
    Path(depfile).write_text(f"{output}: {inputs}\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
