"""The user's SSH settings: host keys, their own keys, jumps, and the choice of transport."""

import getpass
import shlex
import subprocess
import tempfile
from pathlib import Path

import pytest

from platforms.model import Platform
from platforms.transport.base import NeverConnected
from tests.support.daemons import end, spawn
from tests.support.needs import require
from tests.support.sshd import SshHost, make_key
from tests.support.streams import served_by
from tests.support.waiting import wait_until


@pytest.fixture
def sockets():
    """pytest's own folders have names too long for a socket."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


@pytest.fixture
def agent(sockets, monkeypatch):
    path = sockets / "agent"
    process = spawn([require("ssh-agent"), "-D", "-a", path], sockets / "log")
    wait_until(path.exists, "the agent")
    monkeypatch.setenv("SSH_AUTH_SOCK", str(path))
    yield path
    end(process)


def keygen(*arguments):
    subprocess.run(["ssh-keygen", "-q", *arguments], check=True, capture_output=True)


def refusal(platform):
    with pytest.raises(NeverConnected) as caught:
        served_by(platform)
    return caught.value


def test_plain_settings_are_served_by_paramiko(host):
    assert served_by(host.platform()) == "paramiko"
    assert host.logins == 1


def test_an_unknown_host_key_is_refused_with_the_remedy(host, transport):
    host.known_hosts.write_text("")
    error = refusal(host.platform(transport))
    assert error.problem.endswith("is unknown")
    assert "log in once with" in error.remedy
    assert (host.logins, host.known_hosts.read_text()) == (0, "")


@pytest.mark.parametrize("checking", ["ask", "accept-new"])
def test_a_changed_host_key_is_refused_with_a_remedy_that_works(host, transport, checking):
    host.configure(f"StrictHostKeyChecking {checking}")
    host.known_hosts.write_text(f"{host.known_as} {make_key(host.folder / 'old')}\n")
    error = refusal(host.platform(transport))
    assert error.problem.endswith("has changed")
    assert host.logins == 0
    remedy = shlex.split(error.remedy.split("`")[1])
    assert str(host.known_hosts) in remedy
    subprocess.run(remedy, check=True, capture_output=True)
    assert host.known_hosts.read_text() == ""


def test_a_revoked_host_key_is_refused(host, transport):
    with host.known_hosts.open("a") as file:
        file.write(f"@revoked * {host.host_key}\n")
    assert refusal(host.platform(transport)).problem.endswith("is revoked")
    assert host.logins == 0


@pytest.mark.parametrize("form", ["hashed", "wildcard", "alias", "beside-an-authority"])
def test_paramiko_reads_known_hosts_as_openssh_does(host, form):
    if form == "hashed":
        keygen("-H", "-f", host.known_hosts)
    elif form == "wildcard":
        host.known_hosts.write_text(f"[127.0.0.*]:{host.port} {host.host_key} comment\n")
    elif form == "alias":
        host.configure("HostKeyAlias login")
        host.known_hosts.write_text(f"login {host.host_key}\n")
    else:
        with host.known_hosts.open("a") as file:
            file.write(f"@cert-authority *.example {make_key(host.folder / 'authority')}\n")
    assert served_by(host.platform()) == "paramiko"


def test_paramiko_asks_for_the_kind_of_host_key_that_is_on_record(tmp_path):
    key = make_key(tmp_path / "rsa", "rsa")
    with SshHost(tmp_path / "far", server_options=[f"HostKey {tmp_path}/rsa"]) as host:
        host.known_hosts.write_text(f"{host.known_as} {key}\n")
        assert served_by(host.platform()) == "paramiko"


@pytest.mark.parametrize("kind", ["rsa", "ecdsa"])
def test_a_later_key_is_tried_when_the_first_is_refused(host, kind):
    make_key(host.folder / "wrong")
    host.authorized_keys.write_text(make_key(host.folder / "right", kind))
    host.configure(*(f"IdentityFile {host.folder}/{name}" for name in ("none", "wrong", "right")))
    assert served_by(host.platform()) == "paramiko"


def test_a_locked_key_is_taken_from_the_agent(host, agent):
    subprocess.run(["ssh-add", "-q", host.identity], check=True)
    keygen("-p", "-P", "", "-N", "a secret", "-f", host.identity)
    assert served_by(host.platform()) == "paramiko"
    host.configure("IdentityAgent none")
    assert "the login was refused" in refusal(host.platform()).problem


def test_the_agents_other_keys_are_offered_unless_identities_only(host, agent):
    host.authorized_keys.write_text(make_key(host.folder / "other"))
    subprocess.run(["ssh-add", "-q", host.folder / "other"], check=True)
    assert "the login was refused" in refusal(host.platform("paramiko")).problem
    host.configure("IdentitiesOnly no")
    assert served_by(host.platform()) == "paramiko"


def test_a_refused_login_says_what_to_do(host, transport):
    host.authorized_keys.write_text("")
    error = refusal(host.platform(transport))
    assert "the login was refused" in error.problem
    assert "ssh-add" in error.remedy


def test_include_and_match_are_honoured(host):
    included = host.config.rename(host.folder / "included")
    host.config.write_text(f"Match user nobody\nPort 1\nMatch all\nInclude {included}\n")
    assert served_by(host.platform()) == "paramiko"


def test_proxy_jump_goes_through_the_jump_host(host, transport, tmp_path):
    with SshHost(tmp_path / "gate", name="gate") as gate:
        host.configure("ProxyJump gate")
        with host.config.open("a") as file:
            file.write(gate.config.read_text())
        assert served_by(host.platform(transport)) == transport
        assert (gate.logins, host.logins) == (1, 1)
        gate.known_hosts.write_text("")
        assert "Host key verification failed" in str(refusal(host.platform("paramiko")))


def test_a_proxy_command_has_its_tokens_filled_in(host, tmp_path):
    with SshHost(tmp_path / "gate", name="gate") as gate:
        host.configure(f"ProxyCommand {gate.ssh_command} -W %h:%p gate")
        assert served_by(host.platform()) == "paramiko"
        assert gate.logins == 1


def test_an_open_control_master_gets_past_a_login_that_cannot_be_repeated(host, sockets):
    host.configure(f"ControlPath {sockets}/master")
    master = spawn([*shlex.split(host.ssh_command), "-MN", host.name], sockets / "log")
    try:
        wait_until((sockets / "master").exists, "the master")
        host.authorized_keys.write_text("")
        assert served_by(host.platform()) == "openssh"
        assert host.logins == 1
    finally:
        end(master)


def test_a_host_certificate_needs_openssh(tmp_path):
    authority = make_key(tmp_path / "authority")
    make_key(tmp_path / "key")
    keygen("-s", tmp_path / "authority", "-I", "far", "-h", "-n", "127.0.0.1", tmp_path / "key.pub")
    options = [f"HostKey {tmp_path}/key", f"HostCertificate {tmp_path}/key-cert.pub"]
    with SshHost(tmp_path / "far", server_options=options) as host:
        host.known_hosts.write_text(f"@cert-authority {host.known_as} {authority}\n")
        assert served_by(host.platform()) == "openssh"
        assert "ssh transport = openssh" in refusal(host.platform("paramiko")).remedy


def test_a_users_certificate_beside_the_key_is_used(host):
    authority = make_key(host.folder / "authority")
    user = getpass.getuser()
    keygen("-s", host.folder / "authority", "-I", user, "-n", user, f"{host.identity}.pub")
    host.authorized_keys.write_text(f"cert-authority {authority}\n")
    served_by(host.platform())
    assert "ED25519-CERT" in host.log.read_text()


def test_a_new_host_key_is_learnt_only_where_the_user_asks_for_that(host):
    host.known_hosts.write_text("")
    host.configure("StrictHostKeyChecking accept-new")
    assert served_by(host.platform()) == "openssh"
    assert served_by(host.platform()) == "paramiko"


@pytest.mark.parametrize(
    "option",
    [
        "PreferredAuthentications gssapi-with-mic,publickey",
        "GSSAPIDelegateCredentials yes",
        "AddressFamily inet",
        "Ciphers chacha20-poly1305@openssh.com",
    ],
)
def test_settings_beyond_paramiko_choose_openssh(host, option):
    host.configure(option)
    assert served_by(host.platform()) == "openssh"


def test_a_server_beyond_paramiko_chooses_openssh(tmp_path):
    with SshHost(tmp_path, server_options=["Ciphers chacha20-poly1305@openssh.com"]) as host:
        assert served_by(host.platform()) == "openssh"


def test_a_sites_wrapper_is_called_with_no_options_of_ours(host):
    wrapper = host.folder / "ssh"
    wrapper.write_text(f'#!/bin/sh\n[ $# = 2 ] && exec {host.ssh_command} "$@"\n')
    wrapper.chmod(0o755)
    assert served_by(host.platform(ssh_command=str(wrapper))) == "openssh"


@pytest.mark.parametrize(
    ("name", "command", "problem"),
    [
        ("-oProxyCommand=false", "ssh -F /dev/null", "not a host name"),
        ("far", "ssh 'unclosed", "cannot read `ssh command`"),
        ("far", "ssh -F /dev/null -oNoSuchOption=1", "Bad configuration option"),
        ("far..example", "ssh -F /dev/null", "cannot connect to far..example"),
        ("far", "/no/such/ssh", "cannot start /no/such/ssh"),
    ],
)
def test_bad_settings_are_explained(name, command, problem):
    platform = Platform("far", (name,), "far", "background", {"ssh command": command})
    assert problem in refusal(platform).problem
