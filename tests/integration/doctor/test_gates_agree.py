"""Where the doctor knows that a framework's libraries will not load, its gate is no."""

import py_compile
import shutil

import pytest
from harness import run, tool
from harness.elf import shared_library
from harness.gpu_code import cuda_library, install_torch

CAN_LOAD = 'can_load("torch")'
NCCL = "libnccl.so.2"
WHEELS = "$ORIGIN/../../nvidia/cu13/lib"


def check(env, requirement='gate("torch.gpu_available")', **variables):
    machine = ["--assume", "h100,cuda_driver=13.0", "--python", env.python]
    return env.node.capsctl("check", requirement, *machine, env=variables).stdout


def add_nccl(env, *symbols):
    files = {f"nvidia/cu13/lib/{NCCL}": shared_library(NCCL, defines=symbols)}
    env.add("nvidia-nccl-cu13", "2.28.9", files)


def build(env, name, source, *flags):
    path = env.node.write(name, "")
    done = run(
        tool("cc"), "-shared", "-fPIC", "-xc", "-", "-xnone", "-o", path, *flags, input=source
    )
    assert done.returncode == 0, done.stderr
    return path


def test_an_nccl_that_lacks_a_symbol(env):
    env.add_torch(needs=[NCCL], imports=["ncclCommWindowDeregister"])
    add_nccl(env, "ncclCommWindowDeregister")
    assert check(env, CAN_LOAD).startswith("yes")
    add_nccl(env, "ncclAllReduce")
    assert check(env).startswith("no") and "needs ncclCommWindowDeregister" in check(env)
    assert env.doctor()["verdict"] == "broken"


def test_a_copy_that_is_loaded_second_lends_no_symbols(env):
    env.add_torch(needs=[NCCL], imports=["ncclCommWindowDeregister"])
    add_nccl(env, "ncclCommWindowDeregister")
    (env.site / "torch/lib/libtorch_global_deps.so").write_bytes(
        shared_library("libtorch_global_deps.so", ["libcudart.so.13"], runpath=WHEELS)
    )
    (env.site / "torch/__init__.py").write_text('_preload_cuda_deps("nccl", "libnccl.so.*[0-9]")')
    assert check(env, CAN_LOAD).startswith("yes")
    old = build(env, f"old/{NCCL}", "int ncclAllReduce;", f"-Wl,-soname,{NCCL}")
    env.node.env["ASAN_OPTIONS"] = "verify_asan_link_order=0"  # It would refuse a preload.
    assert check(env, LD_PRELOAD=str(old)).startswith("no")
    assert "ncclCommWindowDeregister" in str(env.doctor(LD_PRELOAD=str(old))["findings"])


def test_a_library_that_lacks_a_symbol_version(env):
    for folder, version in (("old", "CXX_1"), ("new", "CXX_2")):
        script = env.node.write(f"{folder}/map", f"{version} {{ global: *; }};")
        flags = f"-Wl,-soname,libcxx.so.6,--version-script,{script}"
        library = build(env, f"{folder}/libcxx.so.6", "int f(void) { return 1; }", flags)
    user = build(env, "_C.so", "int f(void); int g(void) { return f(); }", library)
    files = {"torch/_C.abi3.so": user.read_bytes()}
    install_torch(env.site, "2.11.0+cu130", files, cuda="13.0")
    new, old = (str(env.node.directory / folder) for folder in ("new", "old"))
    assert check(env, CAN_LOAD, LD_LIBRARY_PATH=new).startswith("yes")
    answer = check(env, CAN_LOAD, LD_LIBRARY_PATH=old)
    assert answer.startswith("no") and f"version CXX_2, which {old}/libcxx.so.6 lacks" in answer


def test_a_build_for_another_python(env):
    files = {"torch/_C.cpython-36m-x86_64-linux-gnu.so": shared_library("_C.so")}
    install_torch(env.site, "2.11.0+cu130", files, cuda="13.0")
    assert "is for another release of Python" in check(env, CAN_LOAD)


@pytest.mark.parametrize("name", ["torch/_C.abi3.so", "torch/lib/libtorch_global_deps.so"])
def test_a_library_of_its_own_that_is_gone(env, name):
    files = {name: shared_library("own.so"), "torch/lib/libtorch_cuda.so": cuda_library("sm_90")}
    install_torch(env.site, "2.11.0+cu130", files, cuda="13.0")
    assert "is gone" not in check(env, CAN_LOAD)
    (env.site / name).unlink()
    assert check(env).startswith("no") and "is gone" in check(env, CAN_LOAD)


@pytest.mark.parametrize("name", ["torch/bin/torch_shm_manager", "torchgen/__init__.py"])
def test_another_file_that_the_import_needs_is_gone(env, name):
    files = {name: b"", "torch/lib/libtorch_cuda.so": cuda_library("sm_90")}
    install_torch(env.site, "2.11.0+cu130", files, cuda="13.0")
    assert check(env, CAN_LOAD).startswith("yes") and "file-missing" not in env.doctor().serious
    (env.site / name).unlink()
    assert check(env).startswith("no") and f"{name} was installed, and is gone" in check(env)
    assert env.doctor().serious["file-missing"] == "error"


@pytest.mark.parametrize(("version", "answer"), [(None, "no"), ("4.5.0", "no"), ("4.15", "yes")])
def test_a_dependency_that_the_import_needs(env, version, answer):
    env.add_torch(requires=["typing-extensions>=4.10.0", "fsspec"])
    if version:
        env.add("typing_extensions", version, {})
    assert check(env, CAN_LOAD).startswith(answer)
    assert ("needs typing-extensions>=4.10.0" in check(env)) == (answer == "no")


def test_a_dependency_without_metadata_is_not_missing(env):
    env.add_torch(requires=["typing-extensions>=4.10.0"])
    assert check(env, CAN_LOAD).startswith("no")
    (env.site / "typing_extensions.py").write_text("")
    assert check(env, CAN_LOAD).startswith("yes")


@pytest.mark.parametrize(
    ("name", "term"), [("typing_extensions", CAN_LOAD), ("sympy", 'can_compile("inductor")')]
)
def test_a_dependency_that_is_recorded_twice_is_unknown(env, name, term):
    env.add_torch(requires=[f"{name}>=2"])
    env.add(name, "3.0", {})
    assert check(env, term).startswith("yes")
    stale = env.site / f"{name}-1.0.dist-info"
    stale.mkdir()
    (stale / "METADATA").write_text(f"Name: {name}\nVersion: 1.0\n")
    assert check(env, term).startswith("unknown")


@pytest.mark.parametrize(
    ("name", "file", "term"),
    [
        ("typing_extensions", "typing_extensions.py", CAN_LOAD),
        ("sympy", "sympy/__init__.py", 'can_compile("inductor")'),
    ],
)
def test_a_dependency_whose_module_was_deleted(env, name, file, term):
    env.add_torch(requires=[f"{name}>=2"])
    env.add(name, "3.0", {file: ""})
    assert check(env, term).startswith("yes") and file not in env.doctor().text
    (env.site / file).unlink()
    assert check(env, term).startswith("no") and file in check(env, term)
    assert file in env.doctor().text
    other = env.node.write(f"other/{name}.py", "").parent
    env.python.write_text(env.python.read_text().replace(str(env.site), f"{env.site}:{other}"))
    assert check(env, term).startswith("yes")


def test_a_dependency_that_is_only_bytecode_is_not_missing(env):
    env.add_torch(requires=["typing_extensions>=2"])
    env.add("typing_extensions", "3.0", {"typing_extensions.py": ""})
    source = env.site / "typing_extensions.py"
    py_compile.compile(source, cfile=f"{source}c")
    source.unlink()
    assert run(env.python, "-c", "import typing_extensions").returncode == 0
    assert check(env, CAN_LOAD).startswith("yes") and "file-missing" not in env.doctor().serious


def test_a_framework_whose_module_was_deleted(env):
    env.add_torch()
    assert check(env, CAN_LOAD).startswith("yes")
    (env.site / "torch/__init__.py").unlink()
    assert "torch/__init__.py was installed, and is gone" in check(env)
    assert env.doctor().serious["file-missing"] == "error"


@pytest.mark.parametrize("folder", ["cupy", "jax", "jaxlib", "jax_plugins"])
def test_a_framework_whose_folder_has_another_name_and_was_deleted(env, folder):
    env.add("cupy-cuda13x", "14.3.0", {"cupy/__init__.py": ""})
    for name in ("jax", "jaxlib"):
        env.add(name, "0.12.1", {f"{name}/__init__.py": ""})
    env.add("jax-cuda13-pjrt", "0.12.1", {"jax_plugins/xla_cuda13/__init__.py": ""})
    term = 'can_load("cupy")' if folder == "cupy" else 'can_load("jax")'
    assert "is gone" not in check(env, term) and "file-missing" not in env.doctor().serious
    shutil.rmtree(env.site / folder)
    assert check(env, term).startswith("no") and "is gone" in check(env, term)
    assert "file-missing" in env.doctor().serious


def test_a_plugin_alone_is_not_its_framework(env):
    env.add("jax-cuda13-pjrt", "0.12.1", {"jax_plugins/xla_cuda13/__init__.py": ""})
    answer = check(env, 'can_load("jax")')
    assert answer.startswith("no") and "jax is not installed" in answer


def test_inductor_needs_sympy_and_what_that_imports(env):
    inductor = 'can_compile("inductor")'
    env.add_torch(requires=["sympy>=1.13.3"])
    assert check(env, CAN_LOAD).startswith("yes")
    assert check(env, inductor).startswith("no") and "imports sympy" in check(env, inductor)
    env.add("sympy", "1.14.0", {}, requires=["mpmath<1.4,>=1.1.0"])
    assert "imports mpmath" in check(env, inductor) and "imports mpmath" in env.doctor().text
    env.add("mpmath", "1.3.0", {})
    assert check(env, inductor).startswith("yes")


def test_cupy_14_needs_numpy_2(env):
    env.add("cupy-cuda13x", "14.3.0", {"cupy/__init__.py": ""}, requires=["numpy<2.7,>=2.0"])
    env.add("numpy", "1.26.4", {})
    assert "numpy 1.26.4" in check(env, 'gate("cupy.gpu_available")')
    assert env.doctor().serious["version-mismatch"] == "error"
