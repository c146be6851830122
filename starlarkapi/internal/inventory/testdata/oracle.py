"""Answers one question a line with Ansible's own code, in one process, since starting it is slow.

A question names an inventory, a playbook folder and patterns. The answer has what
`ansible-inventory --list` prints, and the hosts that `ansible --list-hosts` gives for each pattern.
"""
import contextlib
import io
import json
import os
import sys

from ansible.cli.inventory import InventoryCLI
from ansible.inventory import group


class OrderedSet(dict):
    """Ansible walks nested groups through sets, in an order that depends on where they lie in memory. This fixes one."""

    def __init__(self, items=()):
        self.update(items)

    remove = dict.pop

    def add(self, item):
        self[item] = None

    def update(self, items):
        for item in items:
            self.add(item)

    def difference_update(self, items):
        for item in items:
            self.pop(item, None)


group.set = OrderedSet


def hosts_of(inventory, pattern):
    try:
        return [host.name for host in inventory.list_hosts(pattern)]
    except Exception:
        return []


def answer(question):
    command = InventoryCLI(["ansible-inventory", "--list", "-i", question["inventory"], "--playbook-dir", question["dir"]])
    printed = io.StringIO()
    with contextlib.redirect_stdout(printed), contextlib.suppress(SystemExit):
        command.run()
    return {
        "variables": json.loads(printed.getvalue())["_meta"]["hostvars"],
        "groups": command.inventory.get_groups_dict(),
        "selected": [hosts_of(command.inventory, pattern) for pattern in question["patterns"]],
    }


for line in sys.stdin.readlines():
    if os.fork() == 0:  # a command line can be parsed only once in a process
        try:
            print(json.dumps(answer(json.loads(line))), flush=True)
        except Exception as error:
            print(json.dumps({"error": repr(error)}), flush=True)
        os._exit(0)
    os.wait()
