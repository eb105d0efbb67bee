"""`python -m firn` is the program, for where pip's folder of scripts is not on the PATH."""

import subprocess
import sys

from firn._program import program

sys.exit(subprocess.call([program(), *sys.argv[1:]]))
