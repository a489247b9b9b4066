import subprocess
import sys


def test_a_job_that_is_killed_leaves_nothing_to_clean_up():
    code = """
import os
from tddl_nb.base.progress import progress_bar
progress_bar(1, "Working", "step")
os._exit(0)
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).stderr == b""
