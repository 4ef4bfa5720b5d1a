import subprocess
import sys

import pytest

FITTING = ["sklearn", "scipy.optimize", "scipy.linalg", "scipy.ndimage", "matplotlib", "onnx"]


@pytest.mark.parametrize(
    ("program", "unneeded"),
    [
        ("from tagsite import cli; sys.argv[1:] = ['--help']; cli.main()", ["django", "numpy"]),
        (
            "import django; django.setup(); import annotation.management.commands.suggest",
            [*FITTING, "celery"],
        ),
        ("import django; django.setup(); import annotation.management.commands.select", FITTING),
        ("import django; django.setup(); import tagsite.urls", [*FITTING, "onnxruntime"]),
    ],
    ids=["help", "suggest", "select", "site"],
)
def test_a_process_starts_without_the_libraries_that_it_may_never_need(program, unneeded):
    script = f"import sys; {program}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "tagsite" in loaded.split()
    assert not set(unneeded) & set(loaded.split())
