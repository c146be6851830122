"""Runs Ansible's modules on a host, each in a fork of one interpreter.

Each line of input is JSON: files to keep, or a request, which gets one line as its answer. An empty
line stops the module that runs. At the end of the input a module may finish, as a command would.
This must parse on any Python 3, so that one that is too old can say so.
"""
import atexit
import base64
import gc
import importlib
import json
import os
import re
import select
import shutil
import signal
import site
import sys
import tempfile
import time
import traceback
import types
import zlib

MAX_OUTPUT = 16 << 20
GRACE_SECONDS = 2


class Refusal(Exception):
    """The request was not carried out. Its arguments are a reason and a detail."""


class Server:
    def __init__(self):
        self.unread = b""
        self.has_input = True
        self.answers = os.fdopen(os.dup(1), "w")
        os.dup2(2, 1)
        self.home = os.environ.get("PWD", "/")
        os.chdir("/")
        self.folder = None
        self.archives = []
        self.compiled = {}
        self.watched = sys.path + [sys.executable, "/etc/group"] + site_folders()
        self.stamps = None
        self.wakeup, self.waker = os.pipe()
        os.set_blocking(self.waker, False)
        signal.set_wakeup_fd(self.waker)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))

    def serve(self):
        try:
            for line in iter(self.read_line, b""):
                message = json.loads(line.decode())
                if "files" in message:
                    self.archives.append(message["files"])
                    continue
                try:
                    answer = self.answer(message)
                except Refusal as refusal:
                    answer = {"refusal": refusal.args[0], "detail": refusal.args[1]}
                self.answers.write(json.dumps(answer) + "\n")
                self.answers.flush()
        finally:
            if self.folder:
                shutil.rmtree(self.folder, ignore_errors=True)

    def read_more(self):
        data = os.read(0, 1 << 16)
        self.has_input = bool(data)
        self.unread += data

    def read_line(self):
        while self.has_input and b"\n" not in self.unread:
            self.read_more()
        line, end, self.unread = self.unread.partition(b"\n")
        return line if end else b""

    def answer(self, request):
        if sys.version_info < (3, request["oldest_python"]):
            raise Refusal("old", "%s is Python %d.%d" % ((sys.executable,) + sys.version_info[:2]))
        if self.folder and (self.stamps != stamps_of(self.watched) or not os.path.isdir(self.folder)):
            raise Refusal("stale", "")
        self.stamps = stamps_of(self.watched)
        cwd = request["cwd"]
        if cwd == "~" or cwd.startswith("~/"):
            cwd = "." + cwd[1:]
        cwd = os.path.join(self.home, cwd)
        if request["cwd"] and not (os.path.isdir(cwd) and os.access(cwd, os.X_OK)):
            raise Refusal("cwd", request["cwd"])
        try:
            self.unpack()
            outputs = [tempfile.TemporaryFile(dir=self.folder) for _ in range(2)]
        except OSError as error:
            raise Refusal("folder", str(error))
        self.prepare(request["import"])
        with outputs[0], outputs[1]:
            child = os.fork()
            if child == 0:
                self.become_module(request, cwd, outputs)
            status = self.wait_for(child)
            return {"status": status, "stdout": text_of(outputs[0]), "stderr": text_of(outputs[1])}

    def unpack(self):
        """Writes real files, which a module needs to start itself again under another interpreter."""
        if self.folder is None:
            self.folder = tempfile.mkdtemp(prefix="starprov-ansible-")
            sys.path.insert(0, self.folder)
        while self.archives:
            for name, text in json.loads(zlib.decompress(base64.b64decode(self.archives[0])).decode()).items():
                self.write(name, text)
            del self.archives[0]
            importlib.invalidate_caches()

    def write(self, name, text):
        folder = self.folder
        for part in name.split("/")[:-1]:
            folder = os.path.join(folder, part)
            if not os.path.isdir(folder):
                os.mkdir(folder, 0o700)
                open(os.path.join(folder, "__init__.py"), "w").close()
        with open(os.path.join(self.folder, name), "wb") as file:
            file.write(text.encode())

    def path_of(self, name):
        return os.path.join(self.folder, *name.split(".")) + ".py"

    def compile(self, name):
        with open(self.path_of(name), "rb") as file:
            return compile(file.read(), file.name, "exec", dont_inherit=True)

    def prepare(self, name):
        """Does once what each fork would repeat. A fork meets any failure again, and reports it."""
        if name in self.compiled:
            return
        try:
            importlib.import_module("ansible.module_utils.basic")
            self.compiled[name] = self.compile(name)
        except Exception:
            return
        if hasattr(gc, "freeze"):
            gc.freeze()

    def wait_for(self, child):
        try:
            while not self.unread:
                ended, status = os.waitpid(child, os.WNOHANG)
                if ended:
                    return os.WEXITSTATUS(status) if os.WIFEXITED(status) else 128 + os.WTERMSIG(status)
                ready = select.select([self.wakeup] + ([0] if self.has_input else []), [], [])[0]
                if self.wakeup in ready:
                    os.read(self.wakeup, 512)
                if 0 in ready:
                    self.read_more()
            sys.exit(1)
        except BaseException:
            end_group(child)
            raise

    def become_module(self, request, cwd, outputs):
        status = 1
        try:
            os.setsid()
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            atexit._clear()
            for source, target in (os.open(os.devnull, os.O_RDONLY), 0), (outputs[0].fileno(), 1), (outputs[1].fileno(), 2):
                os.dup2(source, target)
            for descriptor in self.answers.fileno(), self.wakeup, self.waker:
                os.close(descriptor)
            enter(cwd, request["env"])
            status = self.run_module(request)
            atexit._run_exitfuncs()
            gc.collect()  # files that it left open are flushed
        except BaseException:
            traceback.print_exc()
        finally:
            try:
                sys.stdout.flush()
                sys.stderr.flush()
            finally:
                os._exit(status)

    def run_module(self, request):
        from ansible.module_utils import basic

        name = request["import"]
        basic._ANSIBLE_ARGS = encode({"ANSIBLE_MODULE_ARGS": request["arguments"]})
        basic._ANSIBLE_PROFILE = "legacy"
        main = types.ModuleType("__main__")
        main.__file__ = self.path_of(name)
        main.__package__ = name.rpartition(".")[0]
        main._module_fqn = name
        main._modlib_path = self.folder
        self.own_main = sys.modules["__main__"]
        sys.modules["__main__"] = main
        sys.argv = [main.__file__]
        try:
            exec(self.compiled.get(name) or self.compile(name), main.__dict__)
        except SystemExit as end:
            if isinstance(end.code, int):
                return end.code
            if end.code is not None:
                sys.stderr.write("%s\n" % end.code)
                return 1
        except Exception:
            traceback.print_exc()
            return 1
        return 0


def site_folders():
    """Lists where packages may come to be, also if there are none yet."""
    if not hasattr(site, "getsitepackages"):
        return []
    return site.getsitepackages() + [site.getusersitepackages()]


def stamps_of(paths):
    return [os.stat(path).st_mtime_ns if os.path.exists(path) else None for path in paths]


def enter(cwd, env):
    if os.access(cwd, os.X_OK):
        os.chdir(cwd)
    os.environb.update((name.encode(), text.encode()) for name, text in env.items())
    sys.path[1:1] = filter(None, env.get("PYTHONPATH", "").split(":"))
    time.tzset()


def encode(arguments):
    """Writes JSON whose only escape is \\u: older releases paste it into a literal when a module starts itself again."""
    def as_code_point(escape):
        return "\\u%04x" % ord(json.loads('"%s"' % escape.group()))

    return re.sub(r"\\[^u]", as_code_point, json.dumps(arguments)).encode()


def text_of(file):
    file.seek(0)
    data = file.read(MAX_OUTPUT + 1)
    if len(data) > MAX_OUTPUT:
        raise Refusal("long", "%d MiB" % (MAX_OUTPUT >> 20))
    return data.decode(errors="replace")


def end_group(leader):
    def send(number):
        try:
            os.killpg(leader, number)
            return True
        except OSError:
            return False

    if not send(signal.SIGTERM):  # it has no group of its own yet
        os.kill(leader, signal.SIGKILL)
    is_reaped = False
    deadline = time.monotonic() + GRACE_SECONDS
    while send(0) and time.monotonic() < deadline:
        is_reaped = is_reaped or os.waitpid(leader, os.WNOHANG)[0] != 0
        time.sleep(0.02)
    send(signal.SIGKILL)


Server().serve()
