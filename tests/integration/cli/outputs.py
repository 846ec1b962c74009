"""Reading what capsctl printed."""

import json
import re

STATUS = {"yes": 0, "no": 1, "error": 2, "unknown": 3}


def succeeded(done, status=0):
    assert (done.returncode, done.stderr) == (status, ""), done.stdout + done.stderr
    return done.stdout


def parsed(done, status=0):
    return json.loads(succeeded(done, status))


def refused(done):
    """The message of an error, which comes with no half of an answer."""
    assert (done.returncode, done.stdout) == (2, ""), done.stdout + done.stderr
    assert done.stderr.startswith("capsctl: ")
    return done.stderr


def table(text, first_heading):
    """The rows below a heading line, cut at its columns, so that misaligned cells show."""
    block = re.search(rf"^{first_heading}  .*(\n.+)*", text, re.M)[0].splitlines()
    headings = list(re.finditer(r"\S+( \S+)*", block[0]))
    ends = [heading.start() for heading in headings[1:]] + [None]
    return [
        {heading[0]: line[heading.start() : end].strip() for heading, end in zip(headings, ends)}
        for line in block[1:]
        if "  " in line and not line.startswith(" ")
    ]
