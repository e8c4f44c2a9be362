import ctypes
import doctest
import re
import shlex
import sys
import sysconfig
from pathlib import Path

import pytest

import klucb
from tests.processes import ROOT, python

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_importing_loads_no_extra_and_little_of_our_own():
    loaded = python("-c", "import klucb, sys; print(*sys.modules)").stdout.split()
    extras = {"numba", "river", "pandas", "matplotlib", "tqdm", "torch", "jax"}
    assert not {*extras, "charset_normalizer", "klucb._policies"} & set(loaded)
    numpys = python("-c", "import numpy, sys; print(*sys.modules)").stdout.split()
    assert ("numpy.random" in loaded) == ("numpy.random" in numpys)


@pytest.mark.parametrize(
    ("package", "code", "extra"),
    [
        ("river", "klucb.adapters.river", "river"),
        ("torch", "klucb.adapters.torch", "torch"),
        ("jax", "klucb.adapters.jax", "jax"),
        ("pandas", "result.to_dataframe()", "pandas"),
        ("matplotlib", "klucb.plot_regret({'a': result})", "plot"),
        ("tqdm", "klucb.simulate(klucb.KLUCB(1), [0], 1, progress=True)", "progress"),
    ],
)
def test_a_missing_extra_says_what_to_install(package, code, extra):
    script = (
        f"import sys; sys.modules['{package}'] = None; import klucb;"
        f"result = klucb.simulate(klucb.KLUCB(1), [0], 1); {code}"
    )
    last = python("-c", script, check=False).stderr.splitlines()[-1]
    assert last.startswith("ImportError")
    assert f"klucb[{extra}]" in last


@pytest.mark.parametrize(
    ("code", "cause"),
    [("import its_own_need", "its_own_need"), ("raise ImportError('old ABI')", "old ABI")],
)
def test_a_broken_extra_says_why(code, cause, tmp_path, monkeypatch):
    (tmp_path / "pandas.py").write_text(code, "utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "pandas", raising=False)
    with pytest.raises(ImportError, match=f"pandas is installed, but failed to import: .*{cause}"):
        klucb.simulate(klucb.KLUCB(1), [0], 1).to_dataframe()


def test_the_public_names_are_the_documented_ones():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    for name in [*klucb.__all__, *klucb.theory.__all__]:
        assert re.search(rf"[`.]{name}\b", text), name
    for name in klucb.__all__:
        assert getattr(klucb, name).__doc__
    with pytest.raises(AttributeError):
        klucb.nothing  # noqa: B018


def test_every_public_name_has_a_page():
    listed = set((ROOT / "docs/reference.rst").read_text("utf-8").split())
    names = {f"klucb.{name}" for name in klucb.__all__} - {"klucb.adapters", "klucb.theory"}
    assert names | {f"klucb.theory.{name}" for name in klucb.theory.__all__} <= listed


def test_the_installed_package_carries_its_interfaces():
    folder = Path(klucb.__file__).parent
    assert all((folder / name).exists() for name in ("py.typed", "capi.pxd", "include/klucb.h"))
    compiled = list(folder.rglob("*" + sysconfig.get_config_var("EXT_SUFFIX")))
    assert compiled
    assert all(path.with_name(path.name.split(".")[0] + ".pyi").exists() for path in compiled)


@pytest.mark.skipif(sys.platform == "win32", reason="NumPy marks them for export there")
def test_no_module_exports_numpys_samplers():
    for path in Path(klucb.__file__).parent.rglob("*" + sysconfig.get_config_var("EXT_SUFFIX")):
        library = ctypes.CDLL(str(path))
        assert hasattr(library, "PyInit_" + path.name.split(".")[0])
        assert not hasattr(library, "random_standard_normal")


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="needs free threading")
def test_the_gil_stays_off():
    script = "from klucb import *; import klucb.capi, sys; print(sys._is_gil_enabled())"
    assert python("-c", script).stdout.strip() == "False"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_and_links_in_the_docs(page, tmp_path, monkeypatch):
    text = page.read_text("utf-8")
    assert all((page.parent / link).exists() for link in re.findall(r"\]\((?!http)([^)#]+)", text))
    for extra in ("numba", "pandas", "river", "matplotlib", "distributed", "torch", "jax", "scipy"):
        if re.search(rf"^>>> (import|from) .*{extra}", text, re.MULTILINE):
            pytest.importorskip(extra)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    assert "```python" not in text  # every Python example is a pycon block, and so is run
    sessions = "\n".join(re.findall(r"```pycon\n(.*?)```", text, re.DOTALL))
    test = doctest.DocTestParser().get_doctest(
        sessions, {"__name__": "docs"}, page.name, str(page), 0
    )
    assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test).failed == 0
    for block in re.findall(r"```console\n(.*?)```", text, re.DOTALL):
        for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n|\n)*)", block, re.MULTILINE):
            program, *arguments = shlex.split(command)
            if program == "cat":
                Path(arguments[0]).write_text(shown, "utf-8")
            else:
                printed = python("-m", program, *arguments, cwd=tmp_path).stdout
                assert doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), (
                    printed
                )
