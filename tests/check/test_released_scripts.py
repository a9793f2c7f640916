"""What a script or a variant that was written for release 0.1.0 relies on."""

import hashlib
import json
import re

import pytest

RELEASED_VARIANTS = {
    "reference": "cpu",
    "block-loop": "gpu",
    "block-per-perm": "gpu",
    "host-perms": "gpu",
    "warp-scan": "gpu",
    "block-per-prefix": "gpu",
    "tiled": "gpu",
    "tensor": "gpu",
    "cpu-simd": "cpu",
    "cpu-sparse": "cpu",
}

INPUTS = (
    "activation dataset device embeddings jobs model n-permutations npermutations pad-id "
    "permutations sample seed target threads tile vocab-size weights"
)
AXES = (
    "arch device model n-permutations npermutations samples seq-len threads tile variant workload"
)
RELEASED_FLAGS = {
    "list": "json",
    "check": "arch device jobs seed shape timeout variant",
    "trace": f"{INPUTS} against arch prefix shape variant walk",
    "sweep": f"{AXES} budget cache jobs no-profile no-work-counts out preset repetitions resume "
    "shard",
    "occupancy": f"{AXES} verify",
    "plot": "out",
    "compare": "out runs threshold timings",
    "explain": f"{INPUTS} max-error max-permutations out print sampling save-permutations variant",
    "convergence": "into jobs max-permutations model samples seed variant",
}


@pytest.mark.parametrize("command", RELEASED_FLAGS)
def test_every_abbreviation_of_a_flag_keeps_its_meaning(shapbench, command):
    flags = RELEASED_FLAGS[command].split()
    known = [*flags, "help", "usage", "program-name"]

    def meanings(start):
        return {f.replace("npermu", "n-permu") for f in known if f.startswith(start)}

    def reply(name):  # to a value that most flags refuse by name; the second word stops the rest
        return shapbench(command, f"--{name}=", "--stop", status=2).stderr.splitlines()[0]

    for flag in flags:
        whole = reply(flag)
        for start in (flag[:length] for length in range(1, len(flag))):
            if len(meanings(start)) == 1 and start not in flags:
                assert reply(start) == whole, f"--{start} for --{flag}"


def test_the_fixture_is_the_released_template(source):
    digest = hashlib.sha256((source / "tests/check/running_sum.cu").read_bytes()).hexdigest()
    assert digest == "b29e874a2cbebd66103e647ac82514401fc3bf3e960bd8ed56a46a6627f24e5d"


def test_the_released_template_passes_and_is_reported_as_before(program):
    done = program("check", "--variant", "running-sum")
    lines = done.stdout.splitlines()
    assert re.fullmatch(
        r"PASS  running-sum       emu   \d+ shapes, largest error \d\.\d% of the tolerance",
        lines[0],
    )
    assert all(line.startswith("PASS") for line in lines)
    assert lines[-1] == "PASS: 1 of 1 variants agree with the reference."
    assert done.stderr.startswith("Device emu")


def test_trace_keeps_its_device_and_its_lines(program):
    done = program("trace", "--variant", "running-sum", "--shape", "padding", "--walk", 1)
    lines = done.stdout.splitlines()
    assert lines[0] == "Sample 0, walk 1: order 0, backwards"
    assert lines[1].split() == ["checkpoint", "at", "running-sum", "reference", "difference"]
    assert lines[-1] == "PASS: running-sum agrees with reference at every checkpoint."
    assert "running-sum runs on device emu." in done.stderr


def test_list_keeps_its_variants_and_fields(shapbench):
    listed = json.loads(shapbench("list", "--json").stdout)
    kept = [variant for variant in listed if variant["name"] in RELEASED_VARIANTS]
    assert [(v["name"], v["runs_on"]) for v in kept] == list(RELEASED_VARIANTS.items())
    lines = shapbench("list").stdout.splitlines()
    for variant in kept:
        assert isinstance(variant["takes_orders"], bool) and isinstance(variant["tiles"], list)
        assert f"{variant['name']:17} {variant['runs_on']}  {variant['idea']}" in lines


def test_a_variant_that_is_skipped_fails_nothing(shapbench):
    flags = ["--device", "emu", "--arch", "sm_75", "--shape", "small", "--jobs", 1, "--timeout", 60]
    assert (
        "\nSKIP  tensor            emu   0 shapes; 1 did not fit (small: "
        in shapbench("check", *flags).stdout
    )
    shapbench("check", "--variant", "tensor", *flags, status=2)
