import subprocess

import pytest

from tests.support import ROOT, posix_only


@posix_only("the scripts are for Bash")
@pytest.mark.parametrize(
    ("answer", "extra"),
    [
        ("echo '580.178.04, 9.0'", "cu13"),
        ("echo '575.57.08, 9.0'", "cu12"),
        ("echo '580.65, 12.0'; echo '580.65, 6.1'", "cu12"),
        ("return 9", ""),
    ],
)
def test_the_nvrtc_extra_fits_the_driver_and_the_oldest_gpu(answer, extra):
    script = f"source scripts/setup.sh; nvidia-smi() {{ {answer}; }}; nvrtc_extra"
    process = subprocess.run(["bash", "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert (process.stdout.strip(), process.stderr) == (extra, "")
