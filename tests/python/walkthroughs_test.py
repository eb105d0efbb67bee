"""Runs the pages of docs/start from their own text: Python and shell in order, and C saved as classify.c."""

import contextlib
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from firn._program import program

ROOT = Path(__file__).resolve().parents[2]


class Walkthroughs(unittest.TestCase):
    def follow(self, page):
        blocks = re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / "docs/start" / page).read_text(), re.M | re.S)
        self.enterContext(contextlib.chdir(self.enterContext(tempfile.TemporaryDirectory())))
        self.enterContext(mock.patch.dict(os.environ, PATH=f"{Path(program()).parent}:{os.environ['PATH']}"))
        os.symlink(ROOT / "examples", "examples")
        names = {}
        for language, text in blocks:
            if language == "python":
                exec(text, names)
            elif language == "c":
                Path("classify.c").write_text(text)
            else:
                done = subprocess.run(["bash", "-ec", text], capture_output=True, text=True)
                self.assertEqual(done.returncode, 0, done.stderr)
                self.assertNotIn("warning", done.stderr)
        self.assertTrue(list(Path("out").glob("*.c")))

    def test_pytorch(self):
        self.follow("pytorch.md")

    def test_keras(self):
        sys.path.append(str(ROOT / "examples/keyword"))
        self.follow("keras.md")

    def test_tflite(self):
        self.follow("tflite.md")


if __name__ == "__main__":
    unittest.main()
