"""Compile CUDA with CuPy's options but no driver. Read one JSON request per line; print the response."""

import io
import json
import re
import sys


def compile_source(source, options, architecture):
    # CuPy's public compilation APIs all require a driver.
    from cupy._core.core import assemble_cupy_compiler_options
    from cupy.cuda.compiler import CompileException, _NVRTCProgram

    options = assemble_cupy_compiler_options((*options, "--ptxas-options=-v"))
    cupy_options = (f"-arch=sm_{architecture}", "-ftz=true", "--device-as-default-execution-space")
    log = io.StringIO()
    try:
        _NVRTCProgram(source, "source.cu", method="cubin").compile(options + cupy_options, log)
    except CompileException as error:
        return {"compiled": False, "log": str(error)}
    spills = re.findall(r"(\d+) bytes spill", log.getvalue())
    return {
        "compiled": True,
        "spilled_bytes": sum(map(int, spills)) if spills else None,
        "log": log.getvalue(),
    }


if __name__ == "__main__":
    compile_source("", (), 80)
    print("ready", flush=True)
    for line in sys.stdin:
        print(json.dumps(compile_source(*json.loads(line))), flush=True)
