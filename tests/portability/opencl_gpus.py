"""Compiles the OpenCL kernels for GPUs that are not here, and reads their instructions.

It fails on a fused multiply-add or flushed subnormals in a module that sums. Divisions and square
roots are made of such multiply-adds, so those that closely follow a reciprocal or a reciprocal
root pass. To show that this hides no other, it first compiles a sum with contraction allowed,
which must be caught.
"""

import argparse
import glob
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DTYPES = "f16", "bf16", "f32", "f64", "u8", "i32", "i64"  # u8's kernels serve i8
UNTYPED = "INDEX", "SORT", "DIGEST"
NO_SUMS = "COMPARE", "EXTREME", "LOCAL_EXTREME", "TAKE", *UNTYPED
DIVISION_LINES = 150
SKIPPED = 77


def run(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))}\n{done.stdout}{done.stderr}")
    return done.stdout


class Amd:
    architectures = "gfx90a", "gfx1030"
    program = "clang-19"
    # One that adds to a magnitude, |v|, takes the low word of a float that becomes an i64.
    fused = re.compile(r"\bv_(pk_|dual_)?(fma|mad|mac)\w*_f(16|32|64)(?!.*\|$)")
    reciprocal = re.compile(r"\bv_(rcp|rsq)_|0x4f800000")  # 2^32 joins a long divisor's halves
    libraries = next(iter(glob.glob("/usr/lib/*/amdgcn/bitcode")), None)

    def is_installed(self):
        return shutil.which(self.program) and self.libraries

    def kernels(self, architecture, source, options):
        text = run(
            *(self.program, "-xcl", "--target=amdgcn-amd-amdhsa", f"-mcpu={architecture}"),
            *(f"--rocm-device-lib-path={self.libraries}", "-mcode-object-version=4", "-O3", "-S"),
            *("-D__OPENCL_VERSION__=120", *options, source, "-o", "-"),
        )
        return dict(re.findall(r"^(\w+_kernel):(.*?)\.end_amdhsa_kernel", text, re.M | re.S))

    def keeps_subnormals(self, text):
        return re.findall(r"\.amdhsa_float_denorm_mode_\w+ (\d)", text) == ["3", "3"]


class Intel:
    architectures = ("pvc",)
    program = "ocloc"
    fused = re.compile(r"\bmadm? .*:(h|d)?f\b")
    # An integer division refines its reciprocal, which may be far above, with this constant.
    reciprocal = re.compile(r"\bmath\.(inv|rsqt)|0x3FF0000000004000")

    def is_installed(self):
        return shutil.which(self.program)

    def kernels(self, architecture, source, options):
        with tempfile.TemporaryDirectory() as work:
            device = "-device", architecture
            run(
                *(self.program, "compile", "-file", source, *device, "-options", " ".join(options)),
                *("-output", "binary", "-output_no_suffix"),
                cwd=work,
            )
            run(self.program, "disasm", "-file", "binary", *device, "-dump", "text", cwd=work)
            return {path.stem: path.read_text() for path in Path(work).glob("text/*.asm")}

    def keeps_subnormals(self, text):
        """Three bits of the control register do so for f16, f32 and f64."""
        return bool(re.search(r"\bor .*cr0\.0.* 0x4C0\b", text))


def faults(vendor, text):
    found = [] if vendor.keeps_subnormals(text) else ["subnormals are flushed"]
    division_end = 0
    for number, line in enumerate(text.splitlines()):
        if vendor.reciprocal.search(line):
            division_end = number + DIVISION_LINES
        elif vendor.fused.search(line) and number > division_end:
            found.append(" ".join(line.split()))
    return found


def examine(vendor, architecture, module, dtype, root=ROOT):
    """The number of kernels, and a line for each that has a fault."""
    options = [
        *("-w", "-cl-std=CL1.2", "-cl-fp32-correctly-rounded-divide-sqrt", f"-I{root}"),
        *("-DONE_MODULE", f"-DMODULE_{module}", "-DSHAPE_GPU=1", "-DGROUP=256", "-DHAS_F64=1"),
        *("-DHAS_ATOMICS_64=1", "-DHAS_EXACT_DIVISION=1", "-DHAS_PTX=0"),
        *([f"-DELEMENT={dtype}"] if dtype else []),
    ]
    kernels = vendor.kernels(architecture, root / "backend_opencl/kernels.cl", options)
    if not kernels:
        return 0, [f"{architecture} {module} {dtype}: no kernel could be read"]
    sums_floats = module not in NO_SUMS and "f" in dtype
    return len(kernels), [
        f"{architecture} {name} {dtype}: {found[0]}"
        for name, text in kernels.items()
        if sums_floats and (found := faults(vendor, text))
    ]


def catches_contraction(vendor, architecture):
    with tempfile.TemporaryDirectory() as work:
        for folder in "backend_opencl", "common/kernels":
            shutil.copytree(ROOT / folder, Path(work, folder))
        prelude = Path(work, "backend_opencl/prelude.cl")
        prelude.write_text(prelude.read_text().replace("FP_CONTRACT OFF", "FP_CONTRACT ON"))
        combine = Path(work, "common/kernels/store.inc")  # a pragma contracts within a statement
        combine.write_text(
            combine.read_text().replace("combine(old, alpha * x)", "old + alpha * x")
        )
        return bool(examine(vendor, architecture, "REDUCE", "f32", Path(work))[1])


def programs():
    """As list.h has them. A module with no kernel for a dtype is left out."""
    listed = re.findall(r"X\(\w+, ([A-Z_]+),", (ROOT / "common/kernels/list.h").read_text())
    movers = "bf16", "u8", "i32", "i64"
    dtypes = dict.fromkeys(UNTYPED, ("",)) | {
        "EXACT": DTYPES[:4],
        "POINTS": DTYPES[:4],
        "UPDATE": DTYPES[:4],
        "JOINED": DTYPES[2:],
        "LOCAL_EXACT": DTYPES[:4],
        "EXACT_ROWS": ("f32", "f64"),
        "LOCAL_EXTREME": movers,
        "EXTREME": movers,
        "TAKE": movers,
    }
    return [(module, x) for module in dict.fromkeys(listed) for x in dtypes.get(module, DTYPES)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vendor", choices=["amd", "intel"])
    parser.add_argument("--only", nargs=2, metavar=("MODULE", "DTYPE"))
    given = parser.parse_args()
    vendor = Amd() if given.vendor == "amd" else Intel()
    if not vendor.is_installed():
        print(f"skipped: {vendor.program} or its libraries are not installed")
        sys.exit(SKIPPED)
    if not catches_contraction(vendor, vendor.architectures[0]):
        sys.exit("a fused multiply-add that was put in on purpose went unnoticed")
    chosen = [given.only] if given.only else programs()
    jobs = [(vendor, architecture, *x) for architecture in vendor.architectures for x in chosen]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        counts, found = zip(*pool.map(lambda job: examine(*job), jobs), strict=True)
    problems = [line for lines in found for line in lines]
    if problems:
        sys.exit("\n".join(problems))
    print(f"only compiled {sum(counts)} kernels for {', '.join(vendor.architectures)}; none fuses")


if __name__ == "__main__":
    main()
