"""Shows that the stand-in runs correct programs, and that each of its rules fires."""

import ctypes
import os
import sys
import tempfile
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_double, c_size_t, c_void_p
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[3] / "target/standin"
LIBRARIES = {"nvrtc": "libnvrtc.so", "cublas": "libcublas.so", "cu": "libcuda.so"}
COUNT = 32
SIZE = 8 * COUNT
REVERSE = "__shared__ double s[32]; s[t] = x[t]; __syncthreads(); x[t] = s[31 - t];"


class Refused(Exception):
    pass


def call(name: str, *args: object) -> None:
    library = next(file for prefix, file in LIBRARIES.items() if name.startswith(prefix))
    if status := ctypes.CDLL(str(FOLDER / library))[name](*args):
        raise Refused(f"{name} gave {status}")


def made(name: str, *args: object) -> c_void_p:
    handle = c_void_p()
    call(name, byref(handle), *args)
    return handle


class Gpu:
    """A current context, a stream, a cuBLAS handle on it, and x = 0, 1, 2, ..."""

    def __init__(self, device: int = 0) -> None:
        call("cuInit", 0)
        call("cuCtxSetCurrent", made("cuDevicePrimaryCtxRetain", device))
        self.stream = made("cuStreamCreate", 1)
        self.blas = made("cublasCreate_v2")
        call("cublasSetStream_v2", self.blas, self.stream)
        self.x, self.y = self.allocate(), self.allocate()
        self.upload((c_double * COUNT)(*range(COUNT)))

    def allocate(self, size: int = SIZE) -> c_void_p:
        return made("cuMemAlloc_v2", c_size_t(size))

    def upload(self, source: object, size: int = SIZE) -> None:
        call("cuMemcpyHtoDAsync_v2", self.x, source, c_size_t(size), self.stream)
        call("cuStreamSynchronize", self.stream)

    def read(self, memory: c_void_p, wait: bool = True) -> list[float]:
        self.host = (c_double * COUNT)()
        call("cuMemcpyDtoHAsync_v2", self.host, memory, c_size_t(SIZE), self.stream)
        if wait:
            call("cuStreamSynchronize", self.stream)
        return list(self.host)

    def launch(
        self,
        body: str = "",
        grid: Sequence[int] = (1, 1, 1),
        block: Sequence[int] = (COUNT, 1, 1),
        arch: str = "sm_80",
        damage: bytes = b"",
    ) -> "Gpu":
        head = 'extern "C" __global__ void __launch_bounds__(256) mx_kernel(double* x)'
        source = f"{head} {{ int t = threadIdx.x; {body} }}".encode()
        program = made("nvrtcCreateProgram", source, None, 0, None, None)
        call("nvrtcCompileProgram", program, 1, byref(ctypes.c_char_p(f"-arch={arch}".encode())))
        image = ctypes.create_string_buffer(len(source) + 100)
        call("nvrtcGetCUBIN", program, image)
        module = made("cuModuleLoadData", image.value + damage)
        function = made("cuModuleGetFunction", module, b"mx_kernel")
        params = byref(ctypes.pointer(self.x))
        call("cuLaunchKernel", function, *grid, *block, 0, self.stream, params, None)
        return self

    def run(self, body: str) -> list[float]:
        return self.launch(body).read(self.x)

    def gemm(self, op: int = 0, lda: int = 2) -> list[float]:
        one, zero = byref(c_double(1)), byref(c_double(0))
        operands = (one, self.x, lda, self.x, 2, zero, self.y, 2)
        call("cublasDgemm_v2", self.blas, op, 0, 2, 2, 2, *operands)
        return self.read(self.y)[:4]

    def gemv(self, op: int, increment: int) -> list[float]:
        one, zero = byref(c_double(1)), byref(c_double(0))
        call(
            "cublasDgemv_v2",
            self.blas,
            op,
            2,
            3,
            one,
            self.x,
            2,
            self.x,
            increment,
            zero,
            self.y,
            1,
        )
        return self.read(self.y)[: 3 if op else 2]

    def having(self, **fields: object) -> "Gpu":
        vars(self).update(fields)
        return self

    def after(self, name: str, field: str, *args: object) -> "Gpu":
        call(name, getattr(self, field), *args)
        return self


def foreign(field: str) -> Gpu:
    other = Gpu(1)
    return Gpu().having(**{field: getattr(other, field)})


def short() -> Gpu:
    gpu = Gpu()
    return gpu.having(x=gpu.allocate(SIZE - 8))


def in_place() -> Gpu:
    gpu = Gpu()
    return gpu.having(y=gpu.x)


def after_a_fault() -> None:
    gpu = Gpu()
    try:
        gpu.run("x[t + 1] = 0;")
    except Refused:
        gpu.allocate()


RULES: list[tuple[str, Callable[[], object]]] = [
    ("cuInit must be called first", lambda: made("cuDeviceGetCount")),
    ("no current context", lambda: ThreadPoolExecutor().submit(Gpu().allocate).result()),
    ("released", lambda: Gpu().having(n=0).after("cuDevicePrimaryCtxRelease_v2", "n").allocate()),
    ("an allocation cannot be empty", lambda: Gpu().allocate(0)),
    ("within one allocation", lambda: Gpu().upload(bytes(SIZE + 1), SIZE + 1)),
    ("the host's memory is needed", lambda: Gpu().upload(Gpu().y)),
    ("not into a live allocation", lambda: Gpu().after("cuMemFree_v2", "x").launch()),
    ("a live allocation", lambda: Gpu().after("cuMemFree_v2", "y").after("cuMemFree_v2", "y")),
    ("queued work", lambda: (g := Gpu()).launch().after("cuMemFree_v2", "x").read(g.y)),
    ("the memory is another context's", lambda: foreign("x").launch()),
    ("the stream is another context's", lambda: foreign("stream").launch()),
    ("no such stream", lambda: Gpu().after("cuStreamDestroy_v2", "stream").launch()),
    ("not one that NVRTC made", lambda: Gpu().launch(damage=b"?")),
    ("another compute capability", lambda: Gpu().launch(arch="sm_90")),
    ("a launch cannot be empty", lambda: Gpu().launch(grid=(0, 1, 1))),
    ("a grid is at most", lambda: Gpu().launch(grid=(1, 65536, 1))),
    ("a grid is at most", lambda: Gpu().launch(grid=(1 << 31, 1, 1))),
    ("at most 1024 threads", lambda: Gpu().launch(block=(1025, 1, 1))),
    ("launch bounds", lambda: Gpu().launch(block=(257, 1, 1))),
    ("48 KB", lambda: Gpu().launch("__shared__ double s[6145]; s[t] = 1; x[t] = s[0];")),
    ("outside its allocation", lambda: Gpu().run("x[t + 1] = 0;")),
    ("outside its allocation", lambda: short().launch("x[t] = 0;").gemm()),
    ("outside its allocation", after_a_fault),
    ("undefined", lambda: Gpu().run("__shared__ double s[31]; s[t] = 1; x[t] = s[0];")),
    ("undefined", lambda: Gpu().run("x[t] = 1 + 7 / t;")),
    ("the same barrier", lambda: Gpu().run("if (t) __syncthreads();")),
    ("the same barrier", lambda: Gpu().run("if (t) __syncthreads(); else __syncthreads();")),
    ("leading dimension", lambda: Gpu().gemm(lda=1)),
    ("within one allocation", lambda: Gpu().gemm(lda=COUNT)),
    ("no such operation", lambda: Gpu().gemm(op=3)),
    ("an increment cannot be 0", lambda: Gpu().gemv(0, 0)),
    ("overlaps an operand", lambda: in_place().gemm()),
    ("no such handle", lambda: Gpu().after("cublasDestroy_v2", "blas").gemm()),
    ("made in another context", lambda: foreign("blas").gemm()),
]

REVERSED = list(range(COUNT))[::-1]
FACTS: dict[str, Callable[[], bool]] = {
    "a barrier orders threads": lambda: Gpu().run(REVERSE) == REVERSED,
    "a missing one shows": lambda: Gpu().run(REVERSE.replace("__syncthreads()", "")) != REVERSED,
    "fresh memory is poisoned": lambda: min((g := Gpu()).read(g.y)) > 1e300,
    "a download needs a wait": lambda: not any((g := Gpu()).read(g.x, wait=False)),
    "matrices go column by column": lambda: Gpu().gemm() == [2, 3, 6, 11],
    "an operand can be transposed": lambda: Gpu().gemm(op=1) == [1, 3, 3, 13],
    "a leading dimension skips entries": lambda: Gpu().gemm(lda=3) == [3, 4, 9, 14],
    "so does an increment": lambda: Gpu().gemv(0, 2) == [20, 26] and Gpu().gemv(1, 1) == [1, 3, 5],
    "streams have no order": lambda: Gpu().after("cublasSetStream_v2", "blas", None).gemm()[0] > 2,
}


def apart(action: Callable[[], object]) -> tuple[int, str]:
    """In a process of its own: 0 for true, 1 for a refused call, else 2; and what was said."""
    with tempfile.TemporaryFile("w+") as said:
        if (child := os.fork()) == 0:
            os.dup2(said.fileno(), 2)
            try:
                os._exit(0 if action() is True else 2)
            except Refused:
                os._exit(1)
            finally:
                traceback.print_exc()
                os._exit(2)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        said.seek(0)
        return status, said.read()


def main() -> None:
    os.environ["STANDIN_DEVICES"] = "2"
    faults = []
    for phrase, action in RULES:
        status, said = apart(action)
        if status != 1 or phrase not in said:
            faults.append(f"the rule does not fire: {phrase}: {status} {said}")
    for fact, holds in FACTS.items():
        if (outcome := apart(holds)) != (0, ""):
            faults.append(f"not so: {fact}: {outcome}")
    if apart(lambda: ctypes.string_at(Gpu().x, 1))[0] >= 0:
        faults.append("the host can read through a device pointer")
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
