"""Other people's packages, sound and broken, as pip would leave them."""

import json
import subprocess
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

import evm_platform
from evm_adapters.cli.main import build_app
from evm_adapters.cli.scaffold.templates.detector import MyDetector
from evm_adapters.cli.scaffold.templates.kernel import MyKernel
from evm_adapters.cli.scaffold.templates.matcher import MyMatcher
from evm_platform import EvmError, Host, PluginError
from evm_platform.checks import samples
from evm_platform.registry.plugin import create
from evm_platform.sdk import Kernel, Matches, Reporter, Tracker
from tests.plugin_support import offer

HOOKS = """
from evm_platform import Component, hookimpl
EVM_API = {api}
@hookimpl
def {hook}():
    return [Component({name!r}, {target!r}, "A test.")]
"""
FRAMES = [samples.frame(step=step) for step in range(6)]
MARKS = [{"site": "a", "frame": 2, "x": 200, "y": 200}]


@pytest.fixture
def install(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)

    def write(package, code=None, api=1, hook="evm_kernels", name=None, target=MyKernel.__module__):
        module = package.replace("-", "_")
        code = code or HOOKS.format(api=api, hook=hook, name=name or package, target=target)
        (tmp_path / f"{module}.py").write_text(code)
        (info := tmp_path / f"{module}-1.2.dist-info").mkdir()
        (info / "METADATA").write_text(f"Name: {package}\nVersion: 1.2\n")
        (info / "entry_points.txt").write_text(f"[evm_platform]\n{package} = {module}\n")

    yield write
    for file in tmp_path.glob("*.py"):
        sys.modules.pop(file.stem, None)


def evm(*arguments):
    return CliRunner().invoke(build_app(), arguments, catch_exceptions=False)


def index(host, settings, output=None):
    return evm_platform.index(FRAMES, MARKS, output, method="evm", settings={"views.tries": 0} | settings, host=host)


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ({"code": "import absent_library"}, "absent_library"),
        ({"code": "raise SystemExit(0)"}, "SystemExit"),
        ({"code": "def ("}, "SyntaxError"),
        ({"api": 2}, "EVM_API = 2"),
        ({"hook": "evm_kernals"}, "evm_kernals"),
        ({"name": "ncc"}, "evm-platform has that name"),
    ],
)
def test_a_broken_package_is_reported_and_the_rest_work(install, fault, reason):
    install("a-broken", **fault)
    install("sound")
    listing = evm("plugins", "list", "--json")
    assert listing.exit_code == 0
    assert "a-broken" in listing.stderr
    assert reason in listing.stderr
    packages = {each["name"]: each["package"] for each in json.loads(listing.stdout)}
    assert (packages["sound"], packages["ncc"]) == ("sound", "evm-platform")
    assert "a-broken" not in packages.values()


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        (None, "lazy_kernel"),
        ("def (", "SyntaxError"),
        ("import numpy\nfrom absent.library import x", "'absent'"),
        ("raise ImportError('needs a GPU')", "needs a GPU"),
    ],
)
def test_the_listing_reports_a_component_that_cannot_be_imported(install, tmp_path, code, reason):
    if code:
        (tmp_path / "lazy_kernel.py").write_text(code)
    install("lazy", target="lazy_kernel:Mine")
    install("sound")
    listing = evm("plugins", "list")
    assert "'lazy' (lazy 1.2) cannot be imported" in listing.stderr
    assert reason in listing.stderr
    assert "sound" in listing.stdout
    assert "lazy" not in listing.stdout


def test_a_component_that_cannot_be_imported_is_named_when_it_is_used(install):
    install("lazy", target="absent_library.kernel")
    with pytest.raises(PluginError, match=r"'lazy' \(lazy 1.2\) cannot be imported"):
        create(Host.installed(), Kernel, "lazy")
    assert evm("plugins", "check", "lazy").exit_code == 1


def test_packages_off_the_list_are_not_even_imported(install, monkeypatch):
    install("allowed-one")
    install("other-one")
    monkeypatch.setenv("EVM_PLUGINS", " Allowed_One, ")
    assert {each.package for each in Host.installed().registrations()} == {"evm-platform", "allowed-one"}
    assert "other_one" not in sys.modules


def test_a_baseline_names_the_package_that_it_needs(install, host, tmp_path):
    install("far-away", name="measure")
    index(Host.installed(), {"segments.kernel": "measure"}, tmp_path / "baseline.evm")
    with pytest.raises(EvmError, match=r"Install the package far-away \(1.2\)"):
        evm_platform.Baseline.load(tmp_path / "baseline.evm", host)


def test_show_lists_parameters_and_misspellings_get_the_nearest_match(install):
    install("sound")
    assert "side       int   32       >= 4, <= 128  Pictures are scaled" in evm("plugins", "show", "sound").stdout
    assert "[segments]" in evm("plugins", "show", "evm").stdout
    for arguments, nearest in [
        (["show", "suond"], "sound"),
        (["list", "--kind", "kernal"], "kernel"),
    ]:
        with pytest.raises(EvmError, match=f"Did you mean '{nearest}'"):
            evm("plugins", *arguments)
    assert "Did you mean 'side'" in evm("plugins", "check", "sound", "--set", "sid=8").stdout


def test_listing_imports_no_heavy_library(install, tmp_path):
    (tmp_path / "heavy_kernel.py").write_text("import numpy")
    install("heavy", target="heavy_kernel")
    code = f"import sys; sys.path.append({str(tmp_path)!r}); from evm_adapters.cli.main import build_app\n"
    code += "build_app()(['plugins', 'list'], standalone_mode=False); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()[-1].split()
    assert "pluggy" in modules
    assert not {"numpy", "cv2", "pydicom", "av"} & set(modules)


def late(fault):
    class Late(MyKernel):
        def describe(self, picture):
            return fault() if picture.moment.number > len(FRAMES) else super().describe(picture)

    return Late


class Stumbling(Tracker):
    def start(self):
        return lambda picture, informative, look: 1 / 0


class Blind(MyDetector):
    def detect(self, picture):
        return None


class Muddled(MyMatcher):
    def match(self, first, second):
        return Matches(np.array([[0.5, np.nan]]), np.ones(1))


@pytest.mark.parametrize(
    ("stage", "plugin_class"),
    [
        ("segments.kernel", late(lambda: 1 / 0)),
        ("segments.kernel", late(sys.exit)),
        ("segments.kernel", late(lambda: open("absent.weights"))),  # noqa: SIM115
        ("segments.kernel", late(lambda: np.full(1024, np.nan))),
        ("segments.kernel", late(lambda: np.ones(5))),
        ("tracker", Stumbling),
        ("locator.detector", Blind),
        ("locator.matcher", Muddled),
    ],
)
def test_a_failure_in_mid_run_names_the_plugin_and_leaves_no_report(stage, plugin_class, host, monkeypatch, tmp_path):
    offer(host, monkeypatch, plugin_class)
    baseline = index(host, {stage: "trial", "recognition.by": "view", "recognition.classifier": "inverse-distance"})
    with pytest.raises(PluginError, match=rf"{plugin_class.kind} 'trial' \(trial-package 1.2\)"):
        evm_platform.retarget(baseline, 2 * FRAMES, tmp_path / "out", host=host)
    assert not any(tmp_path.iterdir())


def test_a_failing_reporter_takes_the_other_reports_with_it(host, monkeypatch, tmp_path):
    offer(host, monkeypatch, type("Failing", (Reporter,), {"write": lambda self, run, folder: 1 / 0}))
    with pytest.raises(PluginError, match="reporter 'trial'"):
        evm_platform.retarget(index(host, {}), FRAMES[:1], tmp_path / "out", reporters=["json", "trial"], host=host)
    assert not any(tmp_path.iterdir())
