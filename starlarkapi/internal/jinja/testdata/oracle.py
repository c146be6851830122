"""Asks Ansible to render templates, with the settings of its template module.

Standard input holds one case a line: {"text", "values", "folder", "native"}, where values is JSON as text.
Standard output gets one answer a line: {"text"} or {"error"}. With native, the text is the result's repr.
"""

import json
import resource
import signal
import sys

from ansible.parsing.dataloader import DataLoader
from ansible.plugins.loader import init_plugin_loader
from ansible.template import Templar, trust_as_template


def render(templar, case):
    values = {"ansible_managed": "Ansible managed", "ansible_search_path": [case["folder"]], **json.loads(case["values"])}
    if any(word in case["text"] for word in ("include", "import", "extends", "lookup")):
        # An environment is slow to make, but remembers the files that it has read.
        templar = templar.copy_with_new_env(searchpath=[case["folder"]])
    templar.available_variables = values
    text = trust_as_template(case["text"])
    if case["native"]:
        return repr(templar.template(text))
    result = templar.template(text, escape_backslashes=False)
    return "" if result is None else str(result)


def give_up(*_):
    raise TimeoutError("the template takes too long")


def main():
    # A generated template may ask for a number or a list that has no end.
    resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
    signal.signal(signal.SIGVTALRM, give_up)
    init_plugin_loader()
    templar = Templar(loader=DataLoader())
    answers, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin:
        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, 1)
            answer = {"text": render(templar, json.loads(line)).encode().decode()}
        except Exception as error:
            answer = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps(answer), file=answers, flush=True)


main()
