load("sshd.star", "harden_sshd")

FACTS = {"os_family": "Debian", "user": "deploy", "home": "/home/deploy"}
CONFIG = {"/etc/ssh/sshd_config": "# Ours\nPasswordAuthentication yes\n"}
FILES = CONFIG | {"/home/deploy/.ssh/authorized_keys": "ssh-ed25519 AAAA\n"}

def harden(settings = {}, facts = FACTS, files = FILES, sshd = 0):
    return apply(harden_sshd(settings), facts = facts, files = files, answers = {"/usr/sbin/sshd -t *": sshd})

def test_its_settings_are_read_first():
    done = harden({"MaxAuthTries": 2})
    assert.contains(done.files["/etc/ssh/sshd_config.d/00-hardening.conf"], "PermitRootLogin no\nX11Forwarding no\nMaxAuthTries 2\n")
    assert.eq(done.files["/etc/ssh/sshd_config"], "# Ours\nInclude /etc/ssh/sshd_config.d/*.conf\nPasswordAuthentication yes\n")
    assert.eq(done.commands[-1], "service ssh")

def test_a_second_run_changes_nothing():
    assert.false(harden(files = harden().files).changed)

def test_it_locks_nobody_out():
    assert.fails(lambda: harden(files = CONFIG), "would lock deploy out")
    assert.fails(lambda: harden(facts = FACTS | {"user": "root"}), "would lock root out")

def test_sshd_must_accept_the_settings():
    assert.fails(lambda: harden({"Colour": "red"}, sshd = {"exit_code": 255, "stderr": "Bad option"}), "refuses these settings: Bad option")
