"""Checking PDFs with veraPDF."""

import os
import re
import subprocess

QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


def valid_as(program, *files):
    """For each file, those of the standards that it declares which it also meets."""
    command = [program, "--format", "text", *files]
    environment = os.environ | {"JAVA_OPTS": QUICK_START}
    done = subprocess.run(command, capture_output=True, text=True, check=False, env=environment)
    return [re.findall(rf"PASS {re.escape(str(file))} (\w+)", done.stdout) for file in files]
